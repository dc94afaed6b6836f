// The focus is never left nowhere. When its element goes, it returns to the row that was open, or to that row's place.

let lastOpen = { row: null, index: 0 };

const listRows = () => [...document.querySelectorAll(".list .row")];

/** Runs `change`, which may move, hide or remove the element that has the focus. */
export function keepingFocus(change) {
  const focused = document.activeElement;
  const rows = listRows();
  const row = rows.find((each) => each.ariaCurrent) ?? rows.find((each) => each === focused);
  if (row) lastOpen = { row, index: rows.indexOf(row) };
  change();
  if (!focused.checkVisibility()) returnFocus();
  else if (document.activeElement === document.body) focused.focus({ preventScroll: true }); // moving it blurred it
}

export function returnFocus() {
  const rows = listRows();
  const candidates = [
    rows.find((each) => each.ariaCurrent),
    lastOpen.row,
    rows[lastOpen.index] ?? rows.at(-1),
    document.querySelector(".detail, .page"),
  ];
  candidates.find((each) => each?.checkVisibility())?.focus({ preventScroll: true });
}
