// Bars, drawn as plain elements so that they fit any width.

import { h } from "../lib/dom.js";
import { percent } from "../lib/format.js";

const COLOURS = 8;
const dayName = new Intl.DateTimeFormat([], { day: "numeric", month: "short", timeZone: "UTC" });
export const seriesClass = (backends, backend) => `series-${backends.indexOf(backend) % COLOURS}`;

export function swatch(backends, backend) {
  return h("span.swatch", h("i", { class: seriesClass(backends, backend) }), backend);
}

/** A column for each day, stacked by backend, of the cells' `field`. */
export function dailyChart({ days, cells }, backends, field, format) {
  const known = cells.filter((cell) => cell[field] != null);
  const columns = days.map((day) => {
    const parts = known.filter((cell) => cell.day === day);
    return { label: dayName.format(new Date(day)), parts, total: parts.reduce((sum, cell) => sum + cell[field], 0) };
  });
  const most = Math.max(...columns.map((column) => column.total));
  if (!most) return h("p.muted", "None reported in these days.");

  const top = roundUp(most);
  const every = Math.ceil(days.length / 7);
  return h(
    ".chart",
    h(
      ".axis",
      [1, 0.5, 0].map((share) => h("span", format(top * share))),
    ),
    h(
      ".plot",
      columns.map(({ label, parts, total }, index) => {
        const told = parts.map((cell) => `${cell.backend} ${format(cell[field])}`).join(", ");
        const props = {
          tabindex: total > 0 && "0",
          role: total > 0 && "img",
          "aria-label": total > 0 && `${label}: ${told}`,
        };
        return h(
          ".column",
          { ...props, class: index > days.length / 2 && "late" },
          parts.map((cell) => h("i", { class: seriesClass(backends, cell.backend), "--share": cell[field] / top })),
          (days.length - 1 - index) % every === 0 && h("span.day", label),
          total > 0 &&
            h(
              ".tip",
              h("b", label),
              h("b", format(total)),
              parts.map((cell) => [swatch(backends, cell.backend), h("span", format(cell[field]))]),
            ),
        );
      }),
    ),
  );
}

export function roundUp(number) {
  const power = 10 ** Math.floor(Math.log10(number));
  return [1, 1.5, 2, 3, 4, 5, 6, 8, 10].map((step) => step * power).find((round) => round >= number);
}

export function meter(share, tone) {
  const props = { role: "img", "aria-label": percent(share), class: tone };
  return h(".meter", props, h("i", { "--share": Math.min(1, Math.max(0, share ?? 0)) }));
}
