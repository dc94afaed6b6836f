// Small signs of state. Each has a shape and a word as well as a colour.

import { h } from "../lib/dom.js";
import { dollars, short, tokensOf, words } from "../lib/format.js";

const SHAPES = { live: "●", good: "✓", bad: "✕", warn: "▲", quiet: "○" };
const WORKER_TONES = {
  worker_failed: "bad",
  lost: "bad",
  rejected: "bad",
  timed_out: "warn",
  limited: "warn",
  needs_input: "warn",
  out_of_scope: "warn",
  killed: "quiet",
  no_change: "quiet",
};

export const succeeded = (outcome) => ["passed", "unproven", "done"].includes(outcome);

export function mark(tone, text, kind) {
  return h("span.mark", { class: `${tone} ${kind ?? ""}` }, h("i", { "aria-hidden": "true" }, SHAPES[tone]), text);
}

/** How the worker itself did. A failed verify is not its state. */
export function workerMark({ state, outcome }) {
  if (state === "running" || state === "attached") return mark("live", state, "worker");
  if (!WORKER_TONES[outcome]) return mark("good", "finished", "worker plain");
  return mark(WORKER_TONES[outcome], words(outcome), "worker");
}

export function verifyMark({ state, outcome, verify }) {
  if (state === "verifying") return mark("live", "verifying", "verify");
  if (outcome === "checks_changed") return mark("warn", "checks changed", "verify");
  if (outcome === "suspect") return mark("bad", "suspect", "verify");
  if (outcome === "unproven") return mark("warn", "unproven", "verify");
  if (outcome === "verify_failed" && verify === "passed") return mark("bad", "no proof", "verify");
  if (outcome === "passed" && verify === "failed") return mark("good", "passed, with old failures", "verify");
  if (verify === "passed") return mark("good", "verify passed", "verify");
  if (verify === "failed") return mark("bad", "verify failed", "verify");
  if (verify === "error") return mark("warn", "could not verify", "verify");
  return state === "finished" && mark("quiet", "not verified", "verify");
}

export function lineCounts({ added, removed }) {
  return h("span.counts", h("span.plus", `+${added}`), " ", h("span.minus", `−${removed}`));
}

export function fateTag({ applied, discarded, plan, outcome }) {
  // A plan discards a task's session once it holds the work itself.
  if (discarded && plan && succeeded(outcome)) return h("span.tag", "in its plan");
  return (applied || discarded) && h("span.tag", discarded ? "discarded" : "applied");
}

/** The cost where it is known, else the tokens. */
export function spent(usage) {
  const tokens = tokensOf(usage);
  const text = usage.cost_usd != null ? dollars(usage.cost_usd) : tokens != null && `${short(tokens)} tok`;
  return (
    text &&
    h("span", { title: usage.partial && "Partial: more was used than was reported" }, usage.partial && "≥", text)
  );
}
