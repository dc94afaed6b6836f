// The boxes that views are made of.

import { h } from "../lib/dom.js";
import { relative } from "../lib/format.js";
import { href, setQuery } from "../lib/route.js";
import { viewState } from "../lib/store.js";

/** Messages put commands in backticks. */
export function prose(text) {
  return text.split(/`([^`\n]+)`/).map((piece, index) => (index % 2 ? h("code", piece) : piece));
}

export function notice(tone, ...content) {
  return h("p.notice", { class: tone, role: tone === "bad" && "alert" }, content);
}

/** `draw(data)` once there is any, below the error if the last request failed. */
export function whenLoaded({ data, error }, draw, waiting) {
  return [error && notice("bad", prose(error)), data ? draw(data) : !error && waiting && h("p.muted", waiting)];
}

export function empty(heading, hint) {
  return h(".empty", h("h2", heading), h("p", prose(hint)));
}

export function panel(name, aside, content) {
  return h(
    "details.panel",
    { key: name, open: true, "aria-label": name },
    h("summary", h("h3", name), h("span.muted", aside)),
    content,
  );
}

export function card(name, aside, content) {
  return h("section.card", { "aria-label": name }, h("header", h("h3", name), aside), content);
}

/** Labelled values. Those without a value are left out. */
export function facts(values) {
  const known = Object.entries(values).filter(([, value]) => value);
  return h(
    "dl.facts",
    known.map(([name, value]) => h("div", { key: name }, h("dt", name), h("dd", value))),
  );
}

/** A table of figures, whose first column names each row. */
export function table(kind, headings, rows) {
  const row = (tag, cells) =>
    h(
      "tr",
      cells.map((cell) => h(tag, cell)),
    );
  return h(
    "table.figures",
    { class: kind },
    row("th", headings),
    rows.map((cells) => row("td", cells)),
  );
}

/** A list, beside what is selected in it. A narrow window shows one or the other. */
export function split(route, toolbar, list, detail) {
  return h(
    "main.split",
    { key: route.view, class: detail ? `${route.view} has-detail` : route.view },
    h("section.list", toolbar && h(".toolbar", toolbar), h(".rows", list)),
    detail && h("article.detail", { key: route.id, tabindex: -1 }, detail),
  );
}

/** A view that has no list. */
export function sheet(title, controls, ...content) {
  const header = h("header.heading", h("h2", title), controls);
  return h("main.page", { key: title, tabindex: -1 }, h(".sheet", header, content));
}

export function heading(route, title, ...controls) {
  const back = { href: href(route.view, null, { ...route.query, agent: null }), "aria-keyshortcuts": "Escape" };
  return h(
    "header.heading",
    h("h2", title),
    h(".controls", controls),
    h("a.button.flat.close", { ...back, "aria-label": "Close", title: "Close (Esc)" }, "✕"),
  );
}

export function rowLink(link, id, isCurrent, ...cells) {
  return h("a.row", { key: id, href: link, "aria-current": isCurrent && "true" }, cells);
}

/** A row of the view's own list: a name and its age, above a few short facts. */
export function briefRow(route, { id, name, time }, ...about) {
  const cells = h(".brief", h("span.name", name), h("span.age", relative(time)), h("span.about", about));
  return rowLink(href(route.view, id), id, id === route.id, cells);
}

/** How many rows to show, and a button that raises it. */
export function growingLimit(name, step = 50) {
  const [{ limit }, change] = viewState(`limit ${name}`, { limit: step });
  const onclick = () => change({ limit: limit * 2 });
  return [limit, h("button.more", { key: "more", onclick }, "Show more")];
}

/** Buttons that choose the value of one filter, from [value, label] pairs. */
export function choices(name, chosen, options) {
  return h(
    ".choices",
    { role: "group", "aria-label": name },
    options.map(([value, label]) =>
      h("button", { "aria-pressed": String(value === chosen), onclick: () => setQuery({ [name]: value }) }, label),
    ),
  );
}
