import { h } from "../lib/dom.js";
import {
  counted,
  dollars,
  epoch,
  localTime,
  percent,
  relative,
  short,
  tokensOf,
  UNKNOWN,
  workerName,
} from "../lib/format.js";
import { loadSlowly } from "../lib/queue.js";
import { load } from "../lib/store.js";
import { dailyChart, meter, swatch } from "../parts/charts.js";
import { card, choices, empty, facts, prose, sheet, table, whenLoaded } from "../parts/frames.js";

const PERIODS = ["7", "30", "90"];

export function usage(route) {
  const days = PERIODS.includes(route.query.days) ? route.query.days : "30";
  const source = load(`usage?days=${days}`, { name: "usage", topics: { sessions: "all" }, rest: 1000 });
  const periods = PERIODS.map((each) => [each, `${each} days`]);
  return sheet(
    "Usage",
    choices("days", days, periods),
    whenLoaded(source, (data) =>
      data.report.total.sessions || data.cells.length
        ? history(data)
        : empty("Nothing finished in these days", "Tokens, cost and pass rates show up here as turns end."),
    ),
    card("Balances", null, whenLoaded(load("backends"), balances)),
  );
}

function history(data) {
  const { total, by_backend: byBackend, by_model: byModel } = data.report;
  const backends = byBackend.map((row) => row.backend);
  const legend = (field) =>
    h(
      ".legend",
      backends
        .filter((name) => data.cells.some((cell) => cell.backend === name && cell[field]))
        .map((name) => swatch(backends, name)),
    );
  const gaps = [
    total.unreported && `${counted(total.unreported, "session")} reported no tokens.`,
    total.partial && `${counted(total.partial, "turn")} reported only part of the tokens used.`,
    total.unpriced && `${counted(total.unpriced, "turn")} had no known price.`,
    total.subscription && `${counted(total.subscription, "session")} ran on a subscription, at no cost here.`,
  ].filter(Boolean);
  return [
    h(
      ".totals",
      facts({
        Sessions: total.sessions.toLocaleString("en"),
        "Passed, of those verified": percent(total.pass_rate),
        "Tokens offloaded": short(tokensOf(total)),
        Cost: dollars(total.cost_usd),
      }),
    ),
    gaps.length > 0 && h("p.muted", gaps.join(" ")),
    h(
      ".pair",
      card("Tokens by day", legend("tokens"), dailyChart(data, backends, "tokens", short)),
      card("Cost by day", legend("cost"), dailyChart(data, backends, "cost", dollars)),
    ),
    card("Totals by backend", null, backendTotals(byBackend)),
    card("Pass rate by model", null, passRates(byModel)),
  ];
}

const cost = (row) => (row.cost_usd == null && row.subscription ? "subscription" : dollars(row.cost_usd));

function backendTotals(rows) {
  const backends = rows.map((row) => row.backend);
  return table(
    "backend-totals",
    ["Backend", "Sessions", "Tokens in", "Cached", "Tokens out", "Cost"],
    rows.map((row) => [
      swatch(backends, row.backend),
      row.sessions,
      ...[row.input_tokens, row.cached_tokens, row.output_tokens].map(short),
      cost(row),
    ]),
  );
}

function passRates(rows) {
  const ranked = rows.toSorted((a, b) => (b.pass_rate ?? -1) - (a.pass_rate ?? -1));
  return table(
    "rates",
    ["Model", "", "Passed", "Sessions", "Tokens", "Cost"],
    ranked.map((row) => [
      workerName(row),
      row.verified > 0 && meter(row.pass_rate, "good"),
      [percent(row.pass_rate), row.verified > 0 && h("span.muted", ` of ${row.verified}`)],
      row.sessions,
      short(tokensOf(row)),
      cost(row),
    ]),
  );
}

function balances(backends) {
  const asked = backends.filter((backend) => backend.hooks.includes("balance") && backend.executable);
  if (!asked.length) return h("p.muted", "No installed backend can tell its balance.");
  return h(
    ".balances",
    asked.map(({ name }) =>
      h("div", { key: name }, h("h4", name), whenLoaded(loadSlowly(`backends/${name}/balance`), balance, "Asking…")),
    ),
  );
}

function balance({ money, windows, as_of: asOf, unknown }) {
  return [
    money.map(({ label, amount, currency }) =>
      h(
        "p.between",
        h("span", label),
        h("b", currency === "USD" ? dollars(amount) : `${amount.toFixed(2)} ${currency}`),
      ),
    ),
    windows.map(quota),
    unknown && h("p.muted", prose(unknown)),
    asOf && h("p.muted", "As of ", relative(asOf)),
  ];
}

function quota({ label, used_percent: used, resets_at: resets }) {
  const isPast = resets && epoch(resets) < Date.now() / 1000;
  const isKnown = used != null && !isPast;
  return h(
    ".window",
    h("p.between", h("span", label), h("b", isKnown ? `${Math.round(used)}% used` : UNKNOWN)),
    isKnown && meter(used / 100, used >= 90 ? "bad" : used >= 75 && "warn"),
    resets && h("p.muted", isPast ? "Was reset " : "Resets ", relative(resets), `, ${localTime(resets)}`),
  );
}
