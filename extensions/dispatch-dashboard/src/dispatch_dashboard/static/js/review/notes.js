// One piece of evidence, such as a finding or a test that proves the change.

import { h } from "../lib/dom.js";
import { prose } from "../parts/frames.js";

const TONES = { proof: "good", finding: "bad", review: "warn", mutant: "warn" };

export const noteTag = ({ kind, label }) => h("span.tag", { class: TONES[kind] }, label);
export const placeOf = ({ path, line }) => (line ? `${path}:${line}` : path);

/** `isAdrift` says that its line is not among those shown, so it must name it. */
export function noteBox(note, takesFocus, isAdrift) {
  const text = note.kind === "proof" ? `${note.text} fails without the change.` : note.text;
  return h(
    ".note-box",
    { class: TONES[note.kind], role: "note", tabindex: -1, takesFocus },
    noteTag(note),
    h("span", isAdrift && note.line && `Line ${note.line}: `, prose(text)),
  );
}
