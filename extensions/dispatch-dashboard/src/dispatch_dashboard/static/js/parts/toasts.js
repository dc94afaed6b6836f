// How an action ended. It is shown wherever the user has gone meanwhile.

import { h } from "../lib/dom.js";
import { redraw } from "../lib/store.js";

const GOOD_NEWS_SECONDS = 8;
const shown = new Set();
let count = 0;

/** Good news goes by itself, unless it `stays`. Anything else waits to be dismissed. */
export function announce({ tone = "good", subject, content, stays = tone !== "good" }) {
  const toast = { key: count++, tone, subject, content };
  shown.add(toast);
  redraw();
  if (!stays) setTimeout(dismiss, GOOD_NEWS_SECONDS * 1000, toast);
}

function dismiss(toast) {
  shown.delete(toast);
  redraw();
}

export function toasts() {
  return h(
    ".toasts",
    { role: "log", "aria-label": "Results" },
    [...shown].map((toast) =>
      h(
        ".toast",
        { key: toast.key, class: toast.tone },
        h("div", h("b", toast.subject), h("p", toast.content)),
        h("button.flat", { onclick: () => dismiss(toast), "aria-label": "Dismiss" }, "✕"),
      ),
    ),
  );
}
