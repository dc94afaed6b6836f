// A bench: each worker's pass rate against its cost, and the table behind it.

import { h } from "../lib/dom.js";
import { dollars, duration, percent, UNKNOWN } from "../lib/format.js";
import { load } from "../lib/store.js";
import { roundUp, seriesClass } from "../parts/charts.js";
import { notice, panel, prose, table, whenLoaded } from "../parts/frames.js";
import { stepList } from "../parts/step-list.js";

const TICKS = [0, 0.25, 0.5, 0.75, 1];

export function bench({ row, steps }, topics) {
  return whenLoaded(load(`sessions/${row.id}/report`, { topics }), ({ workers, attempts, advice, caveat }) => {
    const names = workers.map((each) => each.worker);
    return [
      advice && notice("live", prose(advice)),
      panel("Pass rate against cost", "each line is a 95% interval", plot(workers, names)),
      panel("Workers", null, [figures(workers, names), h("p.muted", caveat)]),
      stepList(row.id, judgedSteps(attempts, steps)),
    ];
  });
}

/** The hidden tests decide whether a task is solved. Its session never saw them, so its own outcome would mislead. */
function judgedSteps(attempts, steps) {
  const judged = new Set(attempts.map((attempt) => attempt.session));
  const others = steps.filter(({ step }) => !judged.has(step.session));
  return [
    ...others.map((each) => (each.step.outcome ? { ...each, mark: ["quiet", "not judged"] } : each)),
    ...attempts.map((attempt) => ({
      step: { ...attempt, role: attempt.subject },
      mark: attempt.solved ? ["good", "solved"] : ["bad", "not solved"],
      spent: attempt.cost_usd != null && dollars(attempt.cost_usd),
    })),
  ];
}

const costOfATask = (each) => (each.cost_usd == null ? null : each.cost_usd / each.tasks);
const interval = ({ low, high }) => (low == null ? UNKNOWN : `${percent(low)} to ${percent(high)}`);

/** A worker with no price is not put at a cost of nothing, but in a strip of its own beside the plot. */
function plot(workers, names) {
  const measured = workers.filter((each) => each.tasks > 0);
  if (!measured.length) return h("p.muted", "No task has finished yet.");
  const priced = measured.filter((each) => each.cost_usd != null);
  const unpriced = measured.filter((each) => each.cost_usd == null);
  const right = roundUp(Math.max(...priced.map(costOfATask), 0) * 1.05 || 1);
  const point = (each, x) => {
    const rate = each.solved / each.tasks;
    const cost = each.cost_usd == null ? "no price" : `${dollars(costOfATask(each))} a task`;
    const told = `${each.worker}: ${percent(rate)} solved (${interval(each)}), ${cost}`;
    const colour = seriesClass(names, each.worker);
    return h(
      ".point",
      {
        key: each.worker,
        role: "img",
        "aria-label": told,
        "--x": x,
        "--y": rate,
        "--low": each.low,
        "--high": each.high,
      },
      h("i.interval", { class: colour }),
      h("i.dot", { class: colour, title: told }, names.indexOf(each.worker) + 1),
    );
  };
  return h(
    ".scatter",
    h(
      ".axis",
      TICKS.toReversed().map((share) => h("span", percent(share))),
    ),
    priced.length > 0 &&
      h(
        ".field-of-points",
        priced.map((each) => point(each, costOfATask(each) / right)),
        [0, 0.5, 1].map((share) => h("span.tick", { "--x": share }, dollars(right * share))),
        h("span.axis-name", "Cost of one task"),
      ),
    unpriced.length > 0 &&
      h(
        ".field-of-points.unpriced",
        unpriced.map((each, index) => point(each, (index + 0.5) / unpriced.length)),
        h("span.axis-name", "No price"),
      ),
  );
}

function figures(workers, names) {
  return table(
    "bench",
    ["Worker", "Solved", "Interval", "Cost of each solved", "Time in all", "Suspect"],
    workers.map((each, index) => [
      [h("i.dot", { class: seriesClass(names, each.worker) }, index + 1), each.worker],
      `${each.solved} of ${each.tasks}`,
      interval(each),
      dollars(each.cost_per_solved_usd),
      duration(each.seconds),
      each.suspect,
    ]),
  );
}
