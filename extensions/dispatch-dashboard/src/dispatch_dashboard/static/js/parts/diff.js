// A session's changes, file by file. A file's lines are fetched only while it is open.

import { h } from "../lib/dom.js";
import { withQuery } from "../lib/server.js";
import { load, memo, viewState } from "../lib/store.js";
import { growingLimit, whenLoaded } from "./frames.js";
import { lineCounts } from "./marks.js";

const OPEN_AT_FIRST = { files: 8, lines: 400 };
const SIGNS = { added: "+", removed: "−" };

export function diff(record) {
  const [limit, more] = growingLimit(`files ${record.id}`, 100);
  const files = record.files.slice(0, limit).map((file, index) => fileDiff(record, file, index));
  return h(".diff", files, record.files.length > limit && more);
}

function fileDiff(record, file, index) {
  const isSmall = index < OPEN_AT_FIRST.files && (file.added ?? 0) + (file.removed ?? 0) <= OPEN_AT_FIRST.lines;
  const [state, change] = viewState(`file ${record.id} ${file.path}`, { open: isSmall, skips: [0] });

  function page(skip) {
    const url = withQuery(`sessions/${record.id}/diff`, { path: file.path, skip });
    return whenLoaded(load(url, { version: `${record.base} ${record.commit}` }), ({ lines, more }) => {
      const onclick = () => change({ skips: [...state.skips, skip + lines.length] });
      return [
        memo(url, [lines], () => (lines.length ? h(".lines", lines.map(line)) : h("p.line.note", "No lines changed."))),
        more && skip === state.skips.at(-1) && h("button.more", { onclick }, "Show more lines"),
      ];
    });
  }

  return h(
    "details.file",
    { key: file.path, open: state.open, ontoggle: ({ target }) => change({ open: target.open }) },
    h(
      "summary",
      h("span.status", { class: file.status, title: file.status }, file.status[0].toUpperCase()),
      h("span.path", file.old_path && `${file.old_path} → `, file.path),
      record.flagged.includes(file.path) && h("span.tag.warn", "flagged"),
      record.hazards.filter(({ path }) => path === file.path).map(({ reason }) => h("span.tag.warn", reason)),
      file.added == null ? h("span.muted", "binary") : lineCounts(file),
    ),
    state.open && state.skips.map(page),
  );
}

function line({ kind, text, old, new: now, colours }) {
  if (kind === "hunk" || kind === "note") return h(".line", { class: kind }, text);
  return h(
    ".line",
    { class: kind },
    h("span.gutter", old),
    h("span.gutter", now),
    h("span.sign", SIGNS[kind]),
    h("code", colours?.map(([name, piece]) => (name ? h("span", { class: name }, piece) : piece)) ?? text),
  );
}
