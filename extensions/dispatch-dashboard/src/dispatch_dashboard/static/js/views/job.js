// One job of any kind. Its `work` is the session that holds its result; a session is its own.

import { bench } from "../kinds/bench.js";
import { plan } from "../kinds/plan.js";
import { race } from "../kinds/race.js";
import { h } from "../lib/dom.js";
import { baseName, counted, dollars, relative, short, timeTaken } from "../lib/format.js";
import { href, jobHref } from "../lib/route.js";
import { load } from "../lib/store.js";
import { facts, heading, notice, panel, prose } from "../parts/frames.js";
import { fateTag, lineCounts, stateMark, verifyMark } from "../parts/marks.js";
import { stepList } from "../parts/step-list.js";
import { timeline } from "../parts/timeline.js";
import { actions, offeredNote, SUCCESSES } from "../review/actions.js";
import { takesComments } from "../review/comments.js";
import { diff } from "../review/diff.js";
import { evidence } from "../review/evidence.js";
import { terminal } from "../review/terminal.js";

// The kinds that show their steps in a way of their own.
const KINDS = { plan, race, bench };
const FAULTS = ["worker_failed", "lost", "rejected", "verify_failed", "suspect"];

export function job(route) {
  const topics = { session: route.id };
  const source = load(`sessions/${route.id}`, { topics });
  const { data, error } = source;
  // What was loaded before an error is not shown, as the job may be gone.
  if (error) return [heading(route, route.id), notice("bad", prose(error))];
  if (!data) return heading(route, "");

  const { row, steps } = data;
  const record = data.record ?? data.work.record;
  const work = row.kind === "race" ? null : data.work; // its lanes show every candidate's
  return [
    heading(route, row.title, actions({ ...data, record, work }, source)),
    h(
      ".marks",
      stateMark(row),
      verifyMark(row),
      steps && h("span.tag.kind", row.kind),
      fateTag(row),
      h("code.muted", row.id),
      links(data, record),
    ),
    about(row, record),
    h("p.muted", !record.outcome && row.step),
    notices(data, record),
    work && offeredNote(row, work.record),
    work?.terminal && terminal(work.record, work.terminal, source),
    [steps && (KINDS[row.kind] ? KINDS[row.kind](data, topics) : stepList(row.id, steps))],
    work && workPanels(work, data, topics),
    data.notes?.length > 0 && panel("Notes", null, h("pre.words", { tabindex: 0 }, data.notes.join("\n"))),
  ];
}

function about(row, record) {
  const { sandbox, usage } = record;
  const partial = usage.partial && h("span.tag.warn", { title: "More was used than was reported" }, "partial");
  const cached = usage.cached_tokens > 0 && ` (${short(usage.cached_tokens)} cached)`;
  const tokens = [`${short(usage.input_tokens)} in`, cached, `, ${short(usage.output_tokens)} out`];
  const confinement = sandbox.enforced_by
    ? h("span", { title: sandbox.mode }, sandbox.enforced_by)
    : h("span.tag.warn", "none");
  return facts({
    Worker: row.worker,
    Repository: h("span", { title: row.repository }, baseName(row.repository), record.in_place && " (in place)"),
    Time: [timeTaken(row.started_at, row.finished_at), row.finished_at && [", ", relative(row.finished_at)]],
    Tokens: usage.input_tokens == null ? row.kind === "session" && "not reported" : [tokens, " ", partial],
    Cost: usage.cost_usd != null ? dollars(usage.cost_usd) : usage.billing === "subscription" && "subscription",
    "Premium requests": usage.premium_requests,
    Sandbox: record.workspace && confinement,
  });
}

function links({ job: owner, steps, work }, { parent, verifies, sent_to: sentTo }) {
  return [
    owner && h("a", { href: jobHref(owner) }, "its job"),
    steps && work && h("a", { href: jobHref(work.record.id) }, "its result"),
    /^\w+$/.test(verifies ?? "") && h("a", { href: jobHref(verifies) }, "the session that it verified"),
    parent && h("a", { href: href("claude", parent) }, "its conversation"),
    sentTo?.startsWith("https://") && h("a", { href: sentTo, target: "_blank", rel: "noreferrer" }, "its pull request"),
  ];
}

function notices({ problems, refusal, work, row }, record) {
  const { outcome, hazards, warnings, apply_error: applyError } = record;
  const named = hazards.map(({ path, reason }) => `${path} (${reason})`);
  const hasMovedOn = work && row.kind !== "race" && work.record.commit !== record.commit;
  const hasOwnBox = record.error?.kind === "approval" && problems.length === 1;
  const isAsking = outcome === "needs_input" && work?.record.outcome === outcome && work.record.answer;
  return [
    problems.length > 0 &&
      !hasOwnBox &&
      notice(applyError || FAULTS.includes(outcome) ? "bad" : "warn", prose(problems.join("\n"))),
    refusal && SUCCESSES.includes(outcome) && notice("warn", prose(refusal)),
    isAsking && notice("warn", "The worker asks a question, under Answer. Reply with Resume."),
    hasMovedOn && notice("warn", "Its result has changed since this verdict. The change below is as it is now."),
    named.length > 0 && notice("warn", "Read these before you apply: ", named.join(", ")),
    warnings.map((warning) => notice("warn", prose(warning))),
  ];
}

function workPanels(work, { row, refusal }, topics) {
  const { record, prompt, verify_log: log } = work;
  const { id, files, verify } = record;
  const isLive = record.state !== "finished";
  const hasWorker = record.backend !== "none";
  const sum = (side) => files.reduce((total, file) => total + (file[side] ?? 0), 0);
  const size = [counted(files.length, "file"), " ", lineCounts({ added: sum("added"), removed: sum("removed") })];
  return [
    hasWorker && panel("Prompt", null, h("pre.words", { tabindex: 0 }, prompt)),
    record.answer && panel("Answer", null, h("pre.words", { tabindex: 0 }, record.answer)),
    evidence(work, row.kind === "plan" && refusal && "of the part that was merged, and not of the plan"),
    files.length > 0 &&
      panel("Changes", [size, takesComments(record) && " · a line’s number opens a comment"], diff(work)),
    panel(
      "Timeline",
      hasWorker && `${counted(record.turns, "turn")}, ${counted(record.steps, "tool call")}`,
      timeline(`sessions/${id}/events`, { topics, isLive, folder: record.workspace }),
    ),
    log &&
      panel(
        "Verify output",
        verify.status ?? (!isLive && "until it was stopped"),
        h(".log.follows", { tabindex: 0 }, h("pre", log)),
      ),
  ];
}
