// A question that needs an answer before anything else. It is about what the page shows, so it closes on navigation.

import { h, patch } from "../lib/dom.js";
import { returnFocus } from "../lib/focus.js";
import { notice, prose } from "./frames.js";
import { announce } from "./toasts.js";

const UNDER_WAY = "This is under way, and goes on if you close the dialog. Its result will be shown.";

/**
 * `about` is the job that it acts on. If there is a `prepare`, the dialog waits for it, and `body` is a function of its
 * result. A confirmation that comes sooner counts only if `isRoutine` finds nothing in that result to read first.
 * `act` gets the form's fields and that result, and may return what to announce and the `next` address. If it throws,
 * the dialog stays open, with the reason and whatever was typed.
 */
export function openDialog({ title, about, prepare, isRoutine, body, confirm, danger, act }) {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  const state = { isReady: !prepare, prepared: null, wasConfirmedEarly: false, isBusy: false, error: null };
  const close = () => dialog.close();
  dialog.ariaLabel = title;
  addEventListener("hashchange", close);
  dialog.onclose = () => {
    removeEventListener("hashchange", close);
    dialog.remove();
    if (document.activeElement === document.body) returnFocus();
  };
  dialog.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) dialog.querySelector("[type=submit]")?.click();
  };

  async function onsubmit(event) {
    event.preventDefault();
    if (!state.isReady) state.wasConfirmedEarly = true;
    if (state.isBusy || !state.isReady) return;
    const subject = about?.title ?? title;
    draw({ isBusy: true, error: null });
    try {
      const result = await act(Object.fromEntries(new FormData(event.target)), state.prepared);
      if (result?.content) announce({ subject, ...(!dialog.open && { stays: true }), ...result });
      if (result?.next && dialog.open) location.hash = result.next;
      close();
    } catch (error) {
      if (dialog.open) draw({ isBusy: false, error: error.message });
      else announce({ tone: "bad", subject, content: prose(`${confirm} failed. ${error.message}`) });
    }
  }

  function draw(changes) {
    const { isReady, prepared, isBusy, error } = Object.assign(state, changes);
    // Disabled outright, the button would lose the focus.
    const submit = {
      type: "submit",
      class: danger ? "danger" : "primary",
      "aria-disabled": String(isBusy || !isReady),
    };
    patch(dialog, [
      h(
        "form",
        { onsubmit },
        h("h2", title),
        about && h("p.subject", h("b", about.title), " ", h("code.muted", `${about.id} ${about.worker}`)),
        isReady ? [prepare ? body(prepared) : body] : !error && h("p.muted", "One moment…"),
        error && notice("bad", prose(error)),
        isBusy && h("p.muted", UNDER_WAY),
        h(
          "footer",
          act && h("button", submit, confirm),
          h("button", { type: "button", autofocus: danger, onclick: close }, act && !isBusy ? "Cancel" : "Close"),
        ),
      ),
    ]);
  }

  draw({});
  dialog.showModal();
  prepare?.().then(
    (prepared) => {
      draw({ isReady: true, prepared });
      if (state.wasConfirmedEarly && dialog.open && isRoutine?.(prepared)) dialog.firstChild.requestSubmit();
    },
    (error) => draw({ error: error.message }),
  );
}
