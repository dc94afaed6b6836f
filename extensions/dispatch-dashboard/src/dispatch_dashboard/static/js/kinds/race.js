// A race's candidates side by side, as they were when it was decided.

import { h } from "../lib/dom.js";
import { counted, timeTaken, UNKNOWN } from "../lib/format.js";
import { jobHref } from "../lib/route.js";
import { load } from "../lib/store.js";
import { facts, whenLoaded } from "../parts/frames.js";
import { lineCounts, stateMark, verifyMark } from "../parts/marks.js";
import { actions } from "../review/actions.js";
import { diff } from "../review/diff.js";

export function race({ row }, topics) {
  return whenLoaded(load(`races/${row.id}`, { topics }), ({ winner, candidates }) =>
    h(
      ".lanes",
      candidates.map((each) => lane(each, each.row.id === winner, topics)),
    ),
  );
}

function lane({ row, since, has_its_change: isAsItRaced }, isWinner, topics) {
  // A session whose change is gone, or is no longer the one that raced, is not shown in its place.
  const source = isAsItRaced ? load(`sessions/${row.id}`, { topics }) : null;
  const job = source?.data;
  const said = isAsItRaced
    ? (row.step ?? job?.work.summary[0])
    : `Its session has been ${since} since the race, and no longer holds this change.`;
  return h(
    "section.lane",
    { key: row.id, class: isWinner && "winner" },
    h(
      "header",
      h("h3", h("a", { href: since !== "pruned" && jobHref(row.id) }, row.worker)),
      isWinner && h("span.tag.good", "winner"),
    ),
    h(".marks", stateMark(row), verifyMark(row), since && h("span.tag", `since ${since}`)),
    facts({
      Time: timeTaken(row.started_at, row.finished_at),
      Spent: row.spent ?? UNKNOWN,
      Changes: row.files ? [counted(row.files, "file"), " ", lineCounts(row)] : UNKNOWN,
    }),
    h("p.muted", said),
    h(".controls", job && actions({ ...job, record: job.work.record }, source, isWinner)),
    h("div", job && diff(job.work)),
  );
}
