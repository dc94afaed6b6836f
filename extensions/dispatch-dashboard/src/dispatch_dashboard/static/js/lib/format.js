// Numbers and times for people. Unknown is a dash, never 0.

import { h } from "./dom.js";

export const UNKNOWN = "–";
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const moment = new Intl.DateTimeFormat([], {
  weekday: "short",
  day: "numeric",
  month: "short",
  hour: "2-digit",
  minute: "2-digit",
});
const timeOfDay = new Intl.DateTimeFormat([], { timeStyle: "medium", hourCycle: "h23" });

export const short = (number) => (number == null ? UNKNOWN : compact.format(number).replace("K", "k"));
export const dollars = (amount) => (amount == null ? UNKNOWN : `$${amount.toFixed(amount && amount < 0.1 ? 4 : 2)}`);
export const percent = (share) => (share == null ? UNKNOWN : `${Math.round(share * 100)}%`);
export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const words = (name) => name.replaceAll("_", " ");
export const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);
export const workerName = ({ backend, model }) => [backend, model].filter(Boolean).join(":");
export const tokensOf = (usage) =>
  usage.input_tokens == null ? null : usage.input_tokens + (usage.output_tokens ?? 0);

/** The server gives times as ISO text or as seconds since the epoch. */
export const epoch = (time) => (typeof time === "string" ? Date.parse(time) / 1000 : time);
export const localTime = (time) => moment.format(epoch(time) * 1000);
export const clockTime = (time) => (time ? timeOfDay.format(time * 1000) : "");

const [MINUTE, HOUR, DAY] = [60, 3600, 86400];
const twoDigits = (number) => String(Math.floor(number)).padStart(2, "0");

export function duration(seconds) {
  if (seconds == null) return UNKNOWN;
  if (seconds < 0.1) return `${Math.max(0, Math.round(seconds * 1000))}ms`;
  if (seconds < 10) return `${seconds.toFixed(1)}s`;
  const whole = Math.round(seconds);
  if (whole < MINUTE) return `${whole}s`;
  if (whole < HOUR) return `${roughly(whole)}${twoDigits(whole % MINUTE)}s`;
  if (whole < 2 * DAY) return `${roughly(whole)}${twoDigits((whole % HOUR) / MINUTE)}m`;
  return roughly(whole);
}

function roughly(seconds) {
  if (seconds < HOUR) return `${Math.floor(seconds / MINUTE)}m`;
  return seconds < 2 * DAY ? `${Math.floor(seconds / HOUR)}h` : `${Math.floor(seconds / DAY)}d`;
}

const CLOCKS = {
  elapsed: (seconds) => (seconds < 10 ? `${Math.max(0, Math.floor(seconds))}s` : duration(seconds)),
  relative(seconds) {
    if (Math.abs(seconds) < 60) return "just now";
    return seconds > 0 ? `${roughly(seconds)} ago` : `in ${roughly(-seconds)}`;
  },
};
const reading = (kind, since) => CLOCKS[kind](Date.now() / 1000 - since);
const clock = (kind, time) =>
  h("time", { "data-clock": kind, "data-since": epoch(time), title: localTime(time) }, reading(kind, epoch(time)));

export const relative = (time) => clock("relative", time);
export const timeTaken = (start, end) => (end ? duration(epoch(end) - epoch(start)) : clock("elapsed", start));

/** Moves the clocks on without drawing the page again. */
export function tick() {
  if (document.hidden) return;
  for (const { dataset, firstChild } of document.querySelectorAll("time[data-clock]")) {
    const text = reading(dataset.clock, dataset.since);
    if (firstChild.data !== text) firstChild.data = text;
  }
}
