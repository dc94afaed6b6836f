import { h } from "./lib/dom.js";
import { tick } from "./lib/format.js";
import { onKey } from "./lib/keyboard.js";
import { currentRoute, href } from "./lib/route.js";
import { connection } from "./lib/server.js";
import { load, mount } from "./lib/store.js";
import { openDialog } from "./parts/dialog.js";
import { notice, prose } from "./parts/frames.js";
import { toasts } from "./parts/toasts.js";
import { claude } from "./views/claude.js";
import { jobs, workers } from "./views/lists.js";
import { settings } from "./views/settings.js";
import { usage } from "./views/usage.js";

const VIEWS = [
  { name: "workers", label: "Workers", draw: workers },
  { name: "jobs", label: "Jobs", draw: jobs },
  { name: "usage", label: "Usage", draw: usage },
  { name: "claude", label: "Claude Code", draw: claude },
  { name: "settings", label: "Settings", draw: settings },
];
const KEYS = {
  "1 2 3 …": "Change view",
  "j k": "Next and previous row",
  Enter: "Open the row",
  Esc: "Close it",
  "/": "Search",
  c: "Go to the diff, where the arrows choose a line and Enter comments on it",
  a: "Apply",
  p: "Open a pull request",
  r: "Resume, with your comments",
  v: "Verify again",
  t: "Take over",
  F6: "Step out of the terminal",
  x: "Kill",
  d: "Discard",
};
const DISCONNECTED =
  "This page is disconnected, and no longer updates. Each `dispatch dashboard` prints a new URL: open that one.";

function page() {
  load("features"); // so that it is kept from one view to the next
  const route = currentRoute();
  const current = VIEWS.find((view) => view.name === route.view) ?? VIEWS[0];
  document.title = `${current.label} · dispatch`;
  return [
    h(
      "header.top",
      h("span.brand", h("img", { src: "icon.svg", alt: " " }), h("span", "dispatch")),
      h(
        "nav",
        VIEWS.map(({ name, label }, index) =>
          h(
            "a",
            {
              key: name,
              href: href(name),
              "aria-current": name === current.name && "page",
              "aria-keyshortcuts": index + 1,
            },
            label,
          ),
        ),
      ),
      h("button.flat", { onclick: switchTheme, "aria-label": "Switch theme", title: "Light or dark" }, "◐"),
      h("button.flat", { onclick: showKeys, "aria-label": "Keys", "aria-keyshortcuts": "?", title: "Keys (?)" }, "?"),
    ),
    h(".connection", { role: "status" }, connection.lost && notice("warn", prose(DISCONNECTED))),
    current.draw({ ...route, view: current.name }),
    toasts(),
  ];
}

function showKeys() {
  const rows = Object.entries(KEYS).map(([keys, meaning]) => [
    h(
      "dt",
      keys.split(" ").map((key) => h("kbd", key)),
    ),
    h("dd", meaning),
  ]);
  openDialog({ title: "Keys", body: h("dl.keys", rows) });
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = localStorage.theme = isDark ? "light" : "dark";
}

document.documentElement.dataset.theme = localStorage.theme ?? "";
addEventListener("keydown", onKey);
setInterval(() => connection.lost || tick(), 1000); // a moving clock would say that the worker still runs
mount(document.getElementById("app"), page);
