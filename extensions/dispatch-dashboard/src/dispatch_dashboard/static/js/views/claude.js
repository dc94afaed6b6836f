import { h } from "../lib/dom.js";
import { baseName, counted, relative } from "../lib/format.js";
import { href } from "../lib/route.js";
import { load } from "../lib/store.js";
import { briefRow, empty, facts, growingLimit, heading, panel, split, whenLoaded } from "../parts/frames.js";
import { jobRows } from "../parts/job-row.js";
import { mark } from "../parts/marks.js";
import { timeline } from "../parts/timeline.js";

const EVERYTHING = { conversations: "all", sessions: "all" };
const TONES = { busy: "live", waiting: "warn" };
const statusMark = (status) => mark(TONES[status] ?? "quiet", status);

export function claude(route) {
  const [limit, more] = growingLimit("claude");
  const list = load(`claude?limit=${limit}`, { name: "claude", topics: EVERYTHING, rest: 150 });
  const rows = whenLoaded(list, (data) => [
    data.rows.map((each) => conversationRow(each, data.workers[each.id], route)),
    data.more && more,
    !data.rows.length &&
      empty("No conversations", "Claude Code's conversations show up here, with the workers that they start."),
  ]);
  return split(route, null, rows, route.id && conversation(route));
}

function conversationRow({ id, title, status, folder, updated_at: time }, workers, route) {
  return briefRow(
    route,
    { id, name: title, time },
    statusMark(status),
    h("span", baseName(folder ?? "")),
    workers && h("span", counted(workers, "worker")),
  );
}

function conversation(route) {
  const { id } = route;
  const { agent } = route.query;
  const topics = { conversation: `${id}/${agent ?? ""}` };
  const source = load(`claude/${id}`, { topics: { ...topics, ...EVERYTHING } });
  return [
    heading(route, source.data?.conversation.title),
    whenLoaded(source, ({ conversation: { status, folder, model, updated_at: updated }, subagents, workers }) => {
      const isLive = status === "busy" || status === "waiting";
      const shown = subagents.find((each) => each.id === agent);
      const links = Object.fromEntries(
        subagents.filter((each) => each.call).map((each) => [each.call, href("claude", id, { agent: each.id })]),
      );
      return [
        h(".marks", statusMark(status), h("code.muted", id)),
        facts({ Folder: folder, Model: model, Updated: relative(updated) }),
        workers.length > 0 && panel("Workers", workers.length, jobRows(workers)),
        subagents.length > 0 && panel("Subagents", subagents.length, agentTree(id, agent, subagents, isLive)),
        panel(
          "Flow",
          shown?.title,
          h(".tall", timeline(`claude/${id}/events`, { query: { agent }, topics, isLive, folder, links })),
        ),
      ];
    }),
  ];
}

function agentTree(id, chosen, subagents, isLive) {
  const branch = ({ id: agent, title, kind, depth, working }) =>
    h(
      "a.row.branch",
      {
        key: agent,
        href: href("claude", id, { agent }),
        "--depth": depth,
        "data-depth": depth,
        "aria-current": agent === chosen && "true",
      },
      depth > 0 && h("span.muted", "└"),
      h("span.name", title),
      h("span.muted", kind),
      isLive && working && mark("live", "running"),
    );
  return h(".rows.boxed", [{ title: "The conversation itself", depth: 0 }, ...subagents].map(branch));
}
