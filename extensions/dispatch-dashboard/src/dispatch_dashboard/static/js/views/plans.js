import { h } from "../lib/dom.js";
import { baseName, counted, words } from "../lib/format.js";
import { request } from "../lib/server.js";
import { load } from "../lib/store.js";
import { openDialog } from "../parts/dialog.js";
import {
  briefRow,
  empty,
  facts,
  growingLimit,
  heading,
  notice,
  panel,
  prose,
  rowLink,
  split,
  whenLoaded,
} from "../parts/frames.js";
import { graph, taskLink, taskMark } from "../parts/graph.js";
import { mark, spent, succeeded } from "../parts/marks.js";
import { workerRows } from "../parts/worker-row.js";

export function plans(route) {
  const rows = whenLoaded(load("plans", { topics: { plans: "all" } }), (all) =>
    all.length
      ? all.map((each) => planRow(each, route))
      : empty("No plans yet", "`dispatch plan run FILE` runs a graph of tasks, and it is drawn here."),
  );
  return split(route, null, rows, route.id && plan(route));
}

function planRow({ id, name, repository, running, total, passed, updated_at: time }, route) {
  const tone = running ? "live" : passed === total ? "good" : "warn";
  const state = mark(tone, `${passed} of ${total} passed`);
  return briefRow(route, { id, name, time }, state, h("span", baseName(repository)));
}

function plan(route) {
  const source = load(`plans/${route.id}`, { topics: { plans: "all", sessions: "all" } });
  const stop = () =>
    openDialog({
      title: "Stop this plan?",
      body: h("p", "Its workers are stopped. Tasks that have passed are kept for the next run."),
      confirm: "Stop",
      danger: true,
      act: () => request(`plans/${route.id}/stop`, {}),
    });
  return [
    heading(
      route,
      source.data?.plan.name,
      source.data?.plan.running && h("button", { onclick: stop, "aria-keyshortcuts": "x" }, "Stop"),
    ),
    whenLoaded(source, ({ plan, result }) => [
      h(".marks", outcomeMark(plan)),
      facts({ File: plan.file, Spent: spent(plan.usage) }),
      plan.reason && notice("bad", prose(plan.reason)),
      result && panel("Result", null, workerRows([result])),
      panel("Graph", plan.critical_path.length > 1 && "the heavy line is the longest path left", graph(plan)),
      panel("Tasks", counted(plan.tasks.length, "task"), taskList(plan)),
    ]),
  ];
}

function outcomeMark({ running, outcome }) {
  if (running) return mark("live", "running");
  if (!outcome) return mark("quiet", "unfinished");
  if (outcome === "unproven") return mark("warn", "unproven");
  return mark(succeeded(outcome) ? "good" : "bad", words(outcome));
}

function taskList({ id, tasks }) {
  const [limit, more] = growingLimit(`tasks ${id}`, 100);
  return h(".rows.boxed", tasks.slice(0, limit).map(taskRow), tasks.length > limit && more);
}

function taskRow(task) {
  const { name, title, reason, step, worker, host } = task;
  const note = reason ?? step ?? (title !== name && title);
  const cells = h(
    ".task",
    taskMark(task),
    h("span.title", h("span.name", name), h("span.now", { title: reason }, note)),
    h("span.muted", worker, host && ` on ${host}`),
  );
  return rowLink(taskLink(task), name, false, cells);
}
