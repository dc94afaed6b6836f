// A plan's tasks, a column for each wave. The tasks that one `each` made share a node.

import { h } from "../lib/dom.js";
import { duration, words } from "../lib/format.js";
import { jobHref } from "../lib/route.js";
import { mark } from "../parts/marks.js";

const [WIDTH, HEIGHT, ACROSS, DOWN] = [184, 56, 232, 72];
const MOST_NODES = 400;
// In the order in which they speak for a group.
const TONES = {
  running: "live",
  needs_approval: "warn",
  needs_input: "warn",
  failed: "bad",
  blocked: "quiet",
  ready: "quiet",
  waiting: "quiet",
  passed: "good",
};

export function taskMark({ state, outcome }) {
  if (state === "passed" && outcome === "unproven") return mark("warn", "unproven");
  return mark(TONES[state], state === "passed" && outcome === "done" ? "not verified" : words(state));
}

export function graph({ tasks, critical_path: criticalPath }) {
  const groups = Map.groupBy(tasks, (task) => task.group);
  if (groups.size > MOST_NODES) return h("p.muted", `A plan of over ${MOST_NODES} steps is listed, not drawn.`);
  const places = layOut(groups);
  const edges = [...groups].flatMap(([name, [{ needs }]]) =>
    needs
      .filter((need) => places.has(need))
      .map((need) => {
        const d = edge(places.get(need), places.get(name));
        const at = criticalPath.indexOf(need);
        return h("path", { d, class: at >= 0 && criticalPath[at + 1] === name && "critical" });
      }),
  );
  const extent = (axis, size) => Math.max(0, ...[...places.values()].map((place) => place[axis])) + size;
  return h(
    ".graph",
    { tabindex: 0 },
    h(
      "div",
      { "--width": `${WIDTH}px`, "--height": `${HEIGHT}px` },
      h("svg", { width: extent("x", WIDTH), height: extent("y", DOWN), "aria-hidden": "true" }, edges),
      [...groups].map(([name, members]) => node(name, members, places.get(name))),
    ),
  );
}

/** Each node sits as near as it can to those that it needs, so that few edges cross. */
function layOut(groups) {
  const places = new Map();
  const waves = Map.groupBy(groups.values(), ([task]) => task.wave);
  const heightOf = (name) => places.get(name)?.y ?? 0;
  const pull = ({ needs }) => needs.reduce((sum, need) => sum + heightOf(need), 0) / (needs.length || 1);
  const inOrder = [...waves.keys()].sort((a, b) => a - b);
  for (const [column, wave] of inOrder.entries()) {
    const tasks = waves.get(wave).map(([first]) => first);
    tasks.sort((a, b) => pull(a) - pull(b));
    tasks.forEach((task, row) => places.set(task.group, { x: column * ACROSS, y: row * DOWN }));
  }
  return places;
}

function edge(from, to) {
  const [x1, y1, x2, y2] = [from.x + WIDTH, from.y + HEIGHT / 2, to.x, to.y + HEIGHT / 2];
  const bend = (ACROSS - WIDTH) / 2;
  const curve = (x, yFrom, yTo) => `C${x + bend},${yFrom} ${x + bend},${yTo} ${x + 2 * bend},${yTo}`;
  if (x2 - x1 < ACROSS) return `M${x1},${y1} ${curve(x1, y1, y2)}`;
  // One that skips a wave runs in the gap between two rows, not behind a node.
  const gap = Math.max(from.y, to.y) + (HEIGHT + DOWN) / 2 - (from.y === to.y ? 0 : DOWN);
  return `M${x1},${y1} ${curve(x1, y1, gap)} H${x2 - 2 * bend} ${curve(x2 - 2 * bend, gap, y2)}`;
}

function node(name, members, { x, y }) {
  const [task] = members;
  const state = Object.keys(TONES).find((each) => members.some((member) => member.state === each));
  const passed = members.filter((member) => member.state === "passed").length;
  const link = members.length === 1 && taskLink(task);
  const aside =
    members.length > 1
      ? `${passed} of ${members.length}`
      : task.seconds != null && state !== "running" && duration(task.seconds);
  return h(
    "a.node",
    { key: name, class: TONES[state], href: link, title: task.title, "--x": `${x}px`, "--y": `${y}px` },
    h("b", name),
    h("span.between", taskMark({ state, outcome: task.outcome }), h("span.muted", aside)),
  );
}

export function taskLink({ session, host }) {
  return session && !host && jobHref(session);
}
