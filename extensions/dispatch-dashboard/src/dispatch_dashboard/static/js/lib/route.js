// The address after "#" holds the view, the selection and the filters: #/workers/ID?search=parser

import { withQuery } from "./server.js";
import { redraw } from "./store.js";

export function currentRoute() {
  const [path, search] = location.hash.split("?");
  const [, view, id] = path.split("/");
  return {
    view,
    id: /^[\w-][\w.-]*$/.test(id ?? "") ? id : null,
    query: Object.fromEntries(new URLSearchParams(search)),
  };
}

export function href(view, id, query) {
  return withQuery(id ? `#/${view}/${encodeURIComponent(id)}` : `#/${view}`, query);
}

/** A session is shown beside the other sessions, and a job that is made of them beside the other jobs. */
export function jobHref(id) {
  return href(id.includes("-") ? "jobs" : "workers", id);
}

/** Changes the filters without adding to the browser's history. */
export function setQuery(changes) {
  const { view, id, query } = currentRoute();
  history.replaceState(null, "", href(view || "workers", id, { ...query, ...changes }));
  redraw();
}
