// A key presses whichever control names it in `aria-keyshortcuts`; j and k walk the list, and c and the arrows a diff.

const STEPS = { j: 1, k: -1 };
const PAGING = ["PageDown", "PageUp", "Home", "End"];
const ARROWS = { ArrowDown: 1, ArrowUp: -1 };

export function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (target.matches("input[type=search]") && (key === "Enter" || key === "ArrowDown")) {
    document.querySelector(".list .row")?.focus();
  } else if (target.matches("input, textarea, select")) {
    if (key !== "Escape") return;
    target.blur();
  } else if (PAGING.includes(key)) {
    // The page itself never scrolls, so the key must be given to the pane that does.
    const pane = document.querySelector(".detail, .page");
    if (pane && !pane.contains(target)) pane.focus();
    return;
  } else if (key in STEPS || (key in ARROWS && target.matches(".list .row"))) {
    walk(STEPS[key] ?? ARROWS[key]);
  } else if (key === "c" || (key in ARROWS && target.matches("button.gutters"))) {
    walkLines(ARROWS[key] ?? 1);
  } else {
    const control = document.querySelector(`[aria-keyshortcuts="${CSS.escape(key)}"]`);
    if (!control) return;
    if (!control.matches("button")) control.focus(); // a button's dialog gives the focus back to where it is now
    control.click();
  }
  event.preventDefault();
}

function walkLines(step) {
  const lines = [...document.querySelectorAll("button.gutters")];
  lines[lines.indexOf(document.activeElement) + step]?.focus();
}

function walk(step) {
  const rows = [...document.querySelectorAll(".list .row")];
  const selected = rows.findIndex((row) => row.ariaCurrent);
  const focused = rows.indexOf(document.activeElement);
  const next = rows[Math.min(rows.length - 1, Math.max(0, (focused < 0 ? selected : focused) + step))];
  next?.focus();
  if (document.querySelector(".detail")) next?.click(); // even if its row has left the filter
}
