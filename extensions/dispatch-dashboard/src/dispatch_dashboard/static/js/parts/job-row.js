// A job of any kind as one line of a list.

import { h } from "../lib/dom.js";
import { baseName, relative, timeTaken } from "../lib/format.js";
import { href, jobHref } from "../lib/route.js";
import { rowLink } from "./frames.js";
import { fateTag, lineCounts, stateMark, verifyMark } from "./marks.js";

/** With a `route`, it is a row of that view's own list. */
export function jobRow(row, route) {
  return rowLink(
    route ? href(route.view, row.id, route.query) : jobHref(row.id),
    row.id,
    row.id === route?.id,
    h(
      ".cells",
      { class: row.group },
      h("span.state", stateMark(row)),
      h("span.verdict", row.kind === "session" ? verifyMark(row) : h("span.tag.kind", row.kind)),
      h("span.title", h("span.name", row.title), fateTag(row), row.step && h("span.now", row.step)),
      h("span.who", row.worker),
      h("span.where", { title: row.repository }, baseName(row.repository)),
      h("span.size", row.files > 0 && lineCounts(row)),
      h("span.spent", row.spent),
      h("span.took", timeTaken(row.started_at, row.finished_at)),
      h("span.age", row.finished_at ? relative(row.finished_at) : h("span.only-narrow", timeTaken(row.started_at))),
    ),
  );
}

/** Sessions that belong to something else, such as a conversation. */
export function jobRows(rows) {
  const links = rows.map((row) => jobRow(row));
  return h(".rows.boxed", links);
}
