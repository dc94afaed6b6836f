// Small signs of state. Each has a shape and a word as well as a colour.

import { h } from "../lib/dom.js";

const SHAPES = { live: "●", good: "✓", plain: "✓", bad: "✕", warn: "▲", quiet: "○" };

export function mark(tone, text, kind) {
  return h("span.mark", { class: `${tone} ${kind ?? ""}` }, h("i", { "aria-hidden": "true" }, SHAPES[tone]), text);
}

export const stateMark = (row) => mark(...row.state_mark, "worker");
export const verifyMark = (row) => row.verify_mark && mark(...row.verify_mark, "verify");
export const fateTag = (row) => row.fate && h("span.tag", row.fate);

export function lineCounts({ added, removed }) {
  return h("span.counts", h("span.plus", `+${added}`), " ", h("span.minus", `−${removed}`));
}
