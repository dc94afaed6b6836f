// What the checks and the reviewers showed. Each piece that has a place leads to it in the diff.

import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { growingLimit, panel, prose } from "../parts/frames.js";
import { pointer } from "./diff.js";
import { noteTag, placeOf } from "./notes.js";

export function evidence({ record, summary, notes }, aside) {
  if (!summary.length && !notes.length) return null;
  const [, pointAt] = pointer(record.id);
  const changed = new Set(record.files.map((file) => file.path));
  const link = (target, text) =>
    changed.has(target.path) ? h("button.link", { onclick: () => pointAt(target) }, text) : h("span.muted", text);

  const noteItem = (note) =>
    h("li", noteTag(note), h("span", prose(note.text), " ", note.path && link(note, placeOf(note))));
  const gapItem = ({ path, lines }) =>
    h(
      "li",
      h("span.tag.warn", "not run"),
      h("span", `No test ran ${counted(lines.length, "changed line")}: `, link({ path, line: lines[0] }, path)),
    );
  const proofs = notes.filter((note) => note.kind === "proof");
  const findings = notes.filter((note) => note.kind !== "proof");
  return panel("Evidence", aside, [
    summary.map((line) => h("p", line)),
    list(`findings ${record.id}`, findings, noteItem),
    list(`gaps ${record.id}`, record.evidence?.uncovered ?? [], gapItem),
    list(`proofs ${record.id}`, proofs, noteItem),
  ]);
}

function list(name, items, draw) {
  const [limit, more] = growingLimit(name, 8);
  return items.length > 0 && [h("ul.evidence", items.slice(0, limit).map(draw)), items.length > limit && more];
}
