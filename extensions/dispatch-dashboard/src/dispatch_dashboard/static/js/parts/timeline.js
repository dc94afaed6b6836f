// Turns, tool calls and what the model said, in order.

import { h } from "../lib/dom.js";
import { clockTime, timeTaken, words } from "../lib/format.js";
import { keep, memo } from "../lib/store.js";
import { whenLoaded } from "./frames.js";
import { steps } from "./steps.js";
import { Transcript } from "./transcript.js";

const LONGEST_BRIEF = 200;
const isLong = (detail) => detail.length > LONGEST_BRIEF || detail.trimEnd().includes("\n");

/** Paths are shown relative to `folder`. `links` leads from a tool call's id to the subagent that it started. */
export function timeline(path, { query, topics, isLive, folder, links = {} }) {
  const name = `${path} ${JSON.stringify(query)}`;
  const transcript = keep(name, () => new Transcript(path, query, topics));
  const pager = (...moves) =>
    h(
      ".pager",
      moves.map(([move, label]) => h("button.flat", { onclick: () => transcript.go(move) }, label)),
    );

  return whenLoaded(transcript, (pages) =>
    memo(name, [pages, isLive, Object.keys(links).length], () => {
      const rows = steps(pages).map((step) => row(step, isLive && transcript.following, folder, links[step.id]));
      const props = { key: `${name} ${transcript.fromStart}`, class: !transcript.fromStart && "follows", tabindex: 0 };
      return h(
        ".timeline",
        props,
        h(
          "div",
          pages[0].start > 0 && pager(["earlier", "Earlier"], ["start", "Go to the start"]),
          rows.length ? rows : h("p.muted", "Nothing yet."),
          !transcript.following && pager(["later", "Later"], ["end", "Go to the end"]),
        ),
      );
    }),
  );
}

function row(step, isLive, folder, link) {
  const { key, kind, at, ended, text } = step;
  const isRunning = isLive && step.isOpen;
  const isTimed = at && !step.untimed && (ended || isRunning);
  const when = h("span.when", clockTime(at));
  const took = h("span.took", isTimed ? timeTaken(at, ended) : null);
  // Verify also runs on other trees, such as the base, where a failure is no fault but what a proof needs.
  if (kind === "command" && !["verify", "setup"].includes(step.name)) {
    // Of several commands, the last tells the result of them all.
    const result = "failed" in step && `, it ${step.failed ? "does not pass" : "passes"}`;
    return expandable(
      key,
      "comparison",
      [when, h("b", "compare"), h("span.what", step.name, result), took],
      step.detail,
    );
  }
  if (kind === "call" || kind === "command") {
    const state = step.failed ? "failed" : isRunning ? "live" : "";
    const cells = [when, h("b", step.failed && "✕ ", step.name), h("span.what", briefly(step, folder, link)), took];
    return expandable(key, `${kind} ${state}`, cells, inFull(step));
  }
  if (kind === "turn" && step.turn) {
    const cells = [when, h("b", `Turn ${step.turn}`), h("span.what", words(step.outcome ?? "")), took];
    return expandable(key, "turn", cells, text);
  }
  // The turns of a conversation have no number, and show their prompt.
  return text.trim() && h(".step", { key, class: kind === "turn" ? "prompt" : kind }, when, h("p", text.trim()));
}

function briefly({ detail = "" }, folder, link) {
  const start = isLong(detail) ? `${detail.slice(0, LONGEST_BRIEF).split("\n")[0]} …` : detail;
  const brief = folder?.length > 1 ? start.replaceAll(`${folder}/`, "") : start;
  return link ? h("a", { href: link }, brief) : brief;
}

function inFull({ detail = "", output = "" }) {
  return [isLong(detail) && detail, output.trimEnd()].filter(Boolean).join("\n\n");
}

function expandable(key, kind, cells, text) {
  if (!text) return h(".step", { key, class: kind }, cells);
  return h("details", { key }, h("summary.step", { class: kind }, cells), h("pre", text));
}
