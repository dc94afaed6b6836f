// The sessions that a job is made of.

import { h } from "../lib/dom.js";
import { counted, duration } from "../lib/format.js";
import { jobHref } from "../lib/route.js";
import { growingLimit, panel, rowLink } from "./frames.js";
import { mark } from "./marks.js";

export function stepList(id, steps) {
  const [limit, more] = growingLimit(`steps ${id}`);
  const rows = steps.slice(0, limit).map(({ step, mark: outcome, spent }) => {
    const used = [step.outcome && duration(step.seconds), spent].filter(Boolean).join(", ");
    const title = h("span.title", h("span.name", step.role), h("span.now", step.worker));
    const cells = h(".task", mark(...outcome), title, h("span.muted", used));
    return rowLink(jobHref(step.session), step.session, false, cells);
  });
  return (
    steps.length > 0 &&
    panel("Steps", counted(steps.length, "session"), h(".rows.boxed", rows, steps.length > limit && more))
  );
}
