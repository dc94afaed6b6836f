import { h } from "../lib/dom.js";
import { counted, timeTaken, UNKNOWN, workerName } from "../lib/format.js";
import { href } from "../lib/route.js";
import { load } from "../lib/store.js";
import { actions } from "../parts/actions.js";
import { diff } from "../parts/diff.js";
import { briefRow, empty, facts, heading, split, whenLoaded } from "../parts/frames.js";
import { fateTag, lineCounts, mark, spent, verifyMark, workerMark } from "../parts/marks.js";

const topics = { sessions: "all" };

export function races(route) {
  const rows = whenLoaded(load("races", { topics }), (all) =>
    all.length
      ? all.map((each) => raceRow(each, route))
      : empty("No races yet", "`dispatch race` gives one task to several workers at once."),
  );
  return split(route, null, rows, route.id && race(route));
}

function raceRow({ id, candidates }, route) {
  const state = candidates.some((row) => row.state !== "finished") ? mark("live", "running") : resultMark(candidates);
  const [{ title: name, started_at: time }] = candidates;
  return briefRow(route, { id, name, time }, state, h("span", candidates.map((row) => row.backend).join(", ")));
}

function resultMark(candidates) {
  const count = (outcome) => candidates.filter((row) => row.outcome === outcome).length;
  const [passed, unproven] = [count("passed"), count("unproven")];
  if (unproven && !passed) return mark("warn", `${unproven} of ${candidates.length} unproven`);
  return mark(passed ? "good" : "bad", `${passed} of ${candidates.length} passed`);
}

function race(route) {
  const source = load(`races/${route.id}`, { topics: { ...topics, race: route.id } });
  return [
    heading(route, source.data?.candidates[0].row.title),
    whenLoaded(source, ({ winner, candidates }) =>
      h(
        ".lanes",
        candidates.map((each) => lane(each, each.row.id === winner)),
      ),
    ),
  ];
}

function lane({ record, row }, isWinner) {
  const said = row.step ?? record.answer?.slice(0, 300);
  return h(
    "section.lane",
    { key: row.id, class: isWinner && "winner" },
    h(
      "header",
      h("h3", h("a", { href: href("workers", row.id) }, workerName(row))),
      isWinner && h("span.tag.good", "winner"),
    ),
    h(".marks", workerMark(row), verifyMark(row), fateTag(row)),
    facts({
      Time: timeTaken(row.started_at, row.finished_at),
      Spent: spent(row.usage) || UNKNOWN,
      Changes: row.files ? [counted(row.files, "file"), " ", lineCounts(row)] : UNKNOWN,
    }),
    h("p.muted", said),
    h(".controls", actions(record, { isMain: isWinner })),
    diff(record),
  );
}
