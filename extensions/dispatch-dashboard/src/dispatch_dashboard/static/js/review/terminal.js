// The vendor's CLI, in a frame of its own. The server keeps it running while the page shows something else.

import { h } from "../lib/dom.js";
import { request, withQuery } from "../lib/server.js";
import { panel } from "../parts/frames.js";
import { announce } from "../parts/toasts.js";

export function terminal({ id, title, state }, launch, source) {
  const close = () =>
    request(`sessions/${id}/close-terminal`, {}).then(
      () => source.refresh(),
      (error) => announce({ tone: "bad", subject: title, content: error.message }),
    );
  return panel("Terminal", state === "attached" && "Leave the CLI to have your edits saved and verified.", [
    h("iframe.terminal", { key: launch, src: withQuery("terminal.html", { session: id }), title: "Terminal" }),
    state === "finished" && h("button.more", { onclick: close }, "Close the terminal"),
  ]);
}
