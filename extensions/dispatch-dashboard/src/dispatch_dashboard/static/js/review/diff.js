// A session's change, file by file, with the evidence and the comments at their lines.
// A file's lines are fetched only while it is open.

import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { withQuery } from "../lib/server.js";
import { load, memo, viewState } from "../lib/store.js";
import { growingLimit, whenLoaded } from "../parts/frames.js";
import { lineCounts } from "../parts/marks.js";
import { commentsOn, takesComments } from "./comments.js";
import { noteBox } from "./notes.js";

const OPEN_AT_FIRST = { files: 8, lines: 400 };
const SIGNS = { added: "+", removed: "−" };

/** The note or line that the user has asked to see, and a function that asks for another. */
export function pointer(id) {
  const [{ target }, change] = viewState(`pointer ${id}`, { target: null });
  return [target, (place) => change({ target: { ...place, at: performance.now() } })];
}

export function diff(work) {
  const { record } = work;
  const [limit, more] = growingLimit(`files ${record.id}`, 100);
  const [target] = pointer(record.id);
  const comments = commentsOn(work);
  const commented = new Set(comments.shown.map((comment) => comment.path));
  const files = record.files.filter(({ path }, index) => index < limit || path === target?.path || commented.has(path));
  const homeless = comments.shown.filter((comment) => !files.some((file) => file.path === comment.path));
  return h(
    ".diff",
    homeless.map((comment) => comments.box(comment, true)),
    files.map((file, index) => fileDiff(work, file, index, comments, target?.path === file.path ? target : null)),
    record.files.length > files.length && more,
  );
}

function fileDiff(work, file, index, comments, target) {
  const { record } = work;
  const { path } = file;
  const notes = work.notes.filter((note) => note.path === path || (note.side === "old" && note.path === file.old_path));
  const uncovered = record.evidence?.uncovered?.find((each) => each.path === path)?.lines ?? [];
  const own = comments.shown.filter((comment) => comment.path === path);
  const findings = notes.filter((note) => note.kind !== "proof");

  const isSmall = index < OPEN_AT_FIRST.files && (file.added ?? 0) + (file.removed ?? 0) <= OPEN_AT_FIRST.lines;
  const [state, change] = viewState(`file ${record.id} ${path}`, { open: isSmall, skips: [0], target: null });
  if (target && target !== state.target) Object.assign(state, { open: true, target, isSeeking: true });

  return h(
    "details.file",
    { key: path, open: state.open, ontoggle: ({ target }) => change({ open: target.open }) },
    h(
      "summary",
      h("span.status", { class: file.status, title: file.status }, file.status[0].toUpperCase()),
      h("span.path", file.old_path && `${file.old_path} → `, path),
      findings.length > 0 && h("span.tag.bad", counted(findings.length, "finding")),
      !findings.length && record.flagged.includes(path) && h("span.tag.warn", "flagged"),
      record.hazards.filter((hazard) => hazard.path === path).map(({ reason }) => h("span.tag.warn", reason)),
      uncovered.length > 0 && h("span.tag.warn", `${counted(uncovered.length, "line")} not run`),
      own.length > 0 && h("span.tag.live", counted(own.length, "comment")),
      file.added == null ? h("span.muted", "binary") : lineCounts(file),
    ),
    state.open && fileBody({ work, path, notes, uncovered, own, comments, target }, state, change),
  );
}

function fileBody(context, state, change) {
  const { work, path, comments, target } = context;
  const { id, base, commit } = work.record;
  const pages = state.skips.map((skip) =>
    load(withQuery(`sessions/${id}/diff`, { path, skip }), { version: `${base} ${commit}` }),
  );
  const last = pages.at(-1).data;
  const showMore = () => change({ skips: [...state.skips, state.skips.at(-1) + last.lines.length] });
  const lines = pages.flatMap((page) => page.data?.lines ?? []);
  if (state.isSeeking && last) {
    const side = target.side ?? "new";
    state.isSeeking = last.more && target.line > 0 && !lines.some((line) => line[side] >= target.line);
    if (state.isSeeking) showMore();
  }

  const marks = { ...context, target: last && !state.isSeeking ? target : null };
  const version = JSON.stringify([context.notes, context.uncovered, marks.target, takesComments(work.record)]);
  const drawPage = (page, index) =>
    whenLoaded(page, (data) =>
      memo(`lines ${id} ${path} ${index}`, [data, version, comments.versionIn(path)], () => pageOf(data.lines, marks)),
    );
  return [
    pages[0].data && adrift(lines, marks),
    pages.map(drawPage),
    last?.more && h("button.more", { onclick: showMore }, "Show more lines"),
  ];
}

const isAt = (line, { side, line: number }) => number != null && line[side] === number;
const isOn = (line, comment) => isAt(line, comment) && line.text === comment.code;
const pointsAt = (target, note) => target?.text === note.text && target.line === note.line && target.at;

/** What belongs to the file, but to none of the lines that are shown. */
function adrift(lines, { notes, own, comments, target }) {
  const looseNotes = notes.filter((note) => !lines.some((line) => isAt(line, note)));
  const looseComments = own.filter((comment) => !lines.some((line) => isOn(line, comment)));
  return [
    looseNotes.map((note) => noteBox(note, pointsAt(target, note), true)),
    looseComments.map((comment) => comments.box(comment, true)),
  ];
}

function pageOf(lines, marks) {
  if (!lines.length) return h("p.line.note", "No lines changed.");
  const notRun = new Set(marks.uncovered);
  return h(
    ".lines",
    lines.map((line) => annotated(line, marks, notRun)),
  );
}

function annotated(line, { work, path, notes, own, comments, target }, notRun) {
  const { kind, text, colours } = line;
  if (kind === "hunk" || kind === "note") return h(".line", { class: kind }, text);

  const side = kind === "removed" ? "old" : "new";
  const numbers = [h("span.gutter", line.old), h("span.gutter", line.new), h("span.sign", SIGNS[kind])];
  const opener = {
    tabindex: -1, // the arrows walk these
    "aria-label": `Comment on ${side === "old" ? "removed " : ""}line ${line[side]}`,
    onclick: () => comments.open({ path, side, line: line[side], code: text }),
  };
  const isTarget = target && !target.kind && line.new === target.line;
  return h(
    ".annotated",
    h(
      ".line",
      {
        class: `${kind} ${notRun.has(line.new) ? "not-run" : ""}`,
        tabindex: isTarget && -1,
        takesFocus: isTarget && target.at,
      },
      takesComments(work.record) ? h("button.gutters", opener, numbers) : h("span.gutters", numbers),
      h("code", colours?.map(([name, piece]) => (name ? h("span", { class: name }, piece) : piece)) ?? text),
      notRun.has(line.new) && h("span.tag.warn", { title: "No test ran this line" }, "not run"),
    ),
    notes.filter((note) => isAt(line, note)).map((note) => noteBox(note, pointsAt(target, note))),
    own.filter((comment) => isOn(line, comment)).map((comment) => comments.box(comment)),
  );
}
