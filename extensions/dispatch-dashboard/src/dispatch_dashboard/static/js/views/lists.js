// The list of sessions, and the list of the jobs that are made of them. Either opens a job beside it.

import { h } from "../lib/dom.js";
import { baseName } from "../lib/format.js";
import { setQuery } from "../lib/route.js";
import { withQuery } from "../lib/server.js";
import { load } from "../lib/store.js";
import { choices, empty, growingLimit, split, whenLoaded } from "../parts/frames.js";
import { jobRow } from "../parts/job-row.js";
import { job } from "./job.js";

const GROUPS = { running: "Running", waiting: "Needs you", failed: "Failed", closed: "Closed" };
const EVERYTHING = { backend: "All backends", kind: "All kinds", repository: "All repositories" };

export function workers(route) {
  const hint = 'Start one with `dispatch run WORKER "TASK"`, and it shows up here.';
  return list(route, "sessions", ["backend", "repository"], empty("No workers yet", hint));
}

export function jobs(route) {
  const hint = "Flows such as `dispatch solve` and `dispatch race`, plans and benches show up here, with their steps.";
  return list(route, "jobs", ["kind", "repository"], empty("No jobs yet", hint));
}

function list(route, name, menus, whenEmpty) {
  const filters = Object.fromEntries(["search", "group", ...menus].map((field) => [field, route.query[field]]));
  const [limit, more] = growingLimit(name);
  const source = load(withQuery(name, { ...filters, limit }), { name, topics: { [name]: "all" } });
  const isFiltered = Object.values(filters).some(Boolean);
  const rows = whenLoaded(source, (data) => [
    data.rows.map((row) => jobRow(row, route)),
    data.more && more,
    !data.rows.length && (isFiltered ? empty("Nothing matches", "Try fewer words or another filter.") : whenEmpty),
  ]);
  return split(route, toolbar(filters, source.data), rows, route.id && job(route));
}

function toolbar(filters, data) {
  const { groups = {}, menus = {} } = data ?? {};
  const options = Object.entries(GROUPS).map(([name, label]) => [
    name,
    [label, groups[name] && h("small", groups[name])],
  ]);
  return [
    h("input", {
      type: "search",
      value: filters.search ?? "",
      placeholder: "Search titles, files, models",
      "aria-label": "Search",
      "aria-keyshortcuts": "/",
      oninput: ({ target }) => setQuery({ search: target.value }),
    }),
    Object.entries(menus).map(([name, values]) => menu(name, filters[name], values)),
    choices("group", filters.group ?? "", [["", "All"], ...options]),
  ];
}

function menu(name, chosen, known) {
  const values = chosen && !known.includes(chosen) ? [chosen, ...known] : known;
  const onchange = ({ target }) => setQuery({ [name]: target.value });
  const isAmbiguous = (value) => values.some((other) => other !== value && baseName(other) === baseName(value));
  return (
    (chosen || values.length > 1) &&
    h(
      "select",
      { "aria-label": name, value: chosen ?? "", onchange },
      h("option", { value: "" }, EVERYTHING[name]),
      values.map((value) => h("option", { key: value, value }, isAmbiguous(value) ? value : baseName(value))),
    )
  );
}
