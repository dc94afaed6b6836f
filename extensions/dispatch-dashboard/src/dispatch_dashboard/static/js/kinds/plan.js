// A plan's run: what waits for approval, the graph, and each task.

import { h } from "../lib/dom.js";
import { counted, words } from "../lib/format.js";
import { jobHref } from "../lib/route.js";
import { request, withQuery } from "../lib/server.js";
import { load } from "../lib/store.js";
import { openDialog } from "../parts/dialog.js";
import { growingLimit, notice, panel, prose, rowLink, whenLoaded } from "../parts/frames.js";
import { graph, taskLink, taskMark } from "./graph.js";

export function plan({ row }, topics) {
  return whenLoaded(load(`plans/${row.id}`, { topics }), (status) => {
    const { tasks, file, approvals, partial } = status;
    const passed = tasks.filter((task) => task.state === "passed").length;
    return [
      status.file_changed && notice("quiet", prose(`\`${file}\` has changed or gone. This is the plan as it ran.`)),
      approvals.map((approval) => approvalBox(row, approval)),
      partial && notice("quiet", `The change below is partial: only ${passed} of ${tasks.length} tasks passed.`),
      panel("Graph", status.critical_path.length > 1 && "the heavy line is the longest path left", graph(status)),
      panel("Tasks", `${passed} of ${counted(tasks.length, "task")} passed`, taskList(status)),
    ];
  });
}

function approvalBox(row, { task, stamp, action }) {
  const onclick = () =>
    openDialog({
      title: `Approve “${task}”?`,
      about: row,
      prepare: () => request(withQuery(`plans/${row.id}/approval-patch`, { task })),
      body: ({ patch }) => [h("pre.command", action), patch && [h("p", "It builds on this change:"), patchBox(patch)]],
      confirm: "Approve",
      danger: true,
      act: () => request(`plans/${row.id}/approve`, { task, stamp }).then(() => ({ content: `Approved “${task}”.` })),
    });
  return h(
    ".notice.warn.offer",
    { key: task },
    h("p", h("b", task), " waits for your approval."),
    h("button.primary", { onclick }, "Review and approve"),
  );
}

function patchBox(patch) {
  const kinds = { "+": "plus", "-": "minus" };
  const lines = patch.split(/(?<=\n)/).map((line) => h("span", { class: kinds[line[0]] }, line));
  return h("pre.log", { tabindex: 0 }, lines);
}

function taskList({ id, tasks }) {
  const [limit, more] = growingLimit(`tasks ${id}`, 100);
  return h(".rows.boxed", tasks.slice(0, limit).map(taskRow), tasks.length > limit && more);
}

function taskRow(task) {
  const { name, title, reason, step, worker, host, kind } = task;
  const note = reason ?? step ?? (title !== name && title);
  const doer = [kind !== "worker" && kind, kind !== "shell" && kind !== "approval" && worker, host && `on ${host}`];
  const cells = h(
    ".task",
    taskMark(task),
    h("span.title", h("span.name", name), h("span.now", note && prose(note))),
    h("span.muted", doer.filter(Boolean).join(" ")),
  );
  const stepLinks = task.steps.map(({ session, role, worker, outcome }) =>
    h("span", h("a", { href: jobHref(session) }, `${role} ${worker}`), ` ${words(outcome ?? "running")}`),
  );
  return [rowLink(taskLink(task), name, false, cells), stepLinks.length > 1 && h("p.task-steps", stepLinks)];
}
