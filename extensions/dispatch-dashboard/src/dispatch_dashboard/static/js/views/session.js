import { h } from "../lib/dom.js";
import { baseName, counted, dollars, relative, short, timeTaken, workerName } from "../lib/format.js";
import { href } from "../lib/route.js";
import { load } from "../lib/store.js";
import { actions } from "../parts/actions.js";
import { diff } from "../parts/diff.js";
import { facts, heading, notice, panel, prose } from "../parts/frames.js";
import { fateTag, lineCounts, verifyMark, workerMark } from "../parts/marks.js";
import { timeline } from "../parts/timeline.js";

export function session(route) {
  const topics = { session: route.id };
  const { data, error } = load(`sessions/${route.id}`, { topics });
  // What was loaded before an error is not shown, as the session may be gone.
  if (error) return [heading(route, route.id), notice("bad", prose(error))];
  if (!data) return heading(route, "");

  const { record, row, evidence, problems, prompt, verify_log: log, refusal, job, steps } = data;
  const { files, verify } = record;
  const isLive = record.state !== "finished";
  return [
    heading(route, record.title, actions(record, { refusal, hasSteps: Boolean(steps) })),
    h(".marks", workerMark(row), verifyMark(row), fateTag(row), h("code.muted", record.id), origins(record, job)),
    facts({
      Worker: workerName(record),
      Repository: h(
        "span",
        { title: record.repository },
        baseName(record.repository),
        record.in_place && " (in place)",
      ),
      Time: [timeTaken(record.started_at, record.finished_at), !isLive && [", ", relative(record.finished_at)]],
      ...usageFacts(record.usage),
      Sandbox: record.sandbox.enforced_by
        ? h("span", { title: record.sandbox.mode }, record.sandbox.enforced_by)
        : h("span.tag.warn", "none"),
    }),
    evidence.map((line) => h("p.muted", line)),
    notices(record, problems),
    steps && panel("Steps", counted(steps.length, "session"), steps.map(stepLine)),
    panel("Prompt", null, h("pre.words", { tabindex: 0 }, prompt)),
    panel(
      "Timeline",
      `${counted(record.turns, "turn")}, ${counted(record.steps, "tool call")}`,
      timeline(`sessions/${record.id}/events`, { topics, isLive, folder: record.workspace }),
    ),
    record.answer && panel("Answer", null, h("pre.words", { tabindex: 0 }, record.answer)),
    files.length > 0 && panel("Changes", [counted(files.length, "file"), " ", lineCounts(row)], diff(record)),
    log && panel("Verify output", verify.status, h(".log.follows", { tabindex: 0 }, h("pre", log))),
  ];
}

function stepLine({ session: id, role, worker, outcome }) {
  return h("p", h("a", { href: href("workers", id) }, `${role} ${worker}`), " ", h("span.muted", outcome ?? "running"));
}

function origins({ parent, tags }, job) {
  return [
    job && !tags.plan && h("a", { href: href("workers", job) }, "its job"),
    parent && h("a", { href: href("claude", parent) }, "its conversation"),
    tags.plan && h("a", { href: href("plans", tags.plan) }, "its plan"),
    tags.flow_kind === "race" && h("a", { href: href("races", tags.flow) }, "its race"),
  ];
}

function usageFacts(usage) {
  const partial = usage.partial && h("span.tag.warn", { title: "More was used than was reported" }, "partial");
  const cached = usage.cached_tokens > 0 && ` (${short(usage.cached_tokens)} cached)`;
  const tokens = [`${short(usage.input_tokens)} in`, cached, `, ${short(usage.output_tokens)} out`];
  return {
    Tokens: usage.input_tokens == null ? "not reported" : [tokens, " ", partial],
    Cost: usage.cost_usd != null ? dollars(usage.cost_usd) : usage.billing === "subscription" && "subscription",
    "Premium requests": usage.premium_requests,
  };
}

function notices({ outcome, hazards, warnings, apply_error: applyError }, problems) {
  const isFault = applyError || ["worker_failed", "lost", "rejected", "verify_failed", "suspect"].includes(outcome);
  const named = hazards.map(({ path, reason }) => `${path} (${reason})`);
  return [
    problems.length > 0 && notice(isFault ? "bad" : "warn", prose(problems.join("\n"))),
    outcome === "needs_input" && notice("warn", "The worker asks a question, under Answer. Reply with Resume."),
    named.length > 0 && notice("warn", "Read these before you apply: ", named.join(", ")),
    warnings.map((warning) => notice("warn", prose(warning))),
  ];
}
