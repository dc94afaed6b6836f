// A view is a function from data to elements, run again whenever anything changes. It asks for its data and state
// by name as it runs; what no view asks for any more is dropped, and no longer watched.

import { patch } from "./dom.js";
import { keepingFocus } from "./focus.js";
import { listen, request } from "./server.js";

const LONGEST_REST = 500;

let kept = new Map();
let previous = kept;
let root, view, scheduled;

export function mount(element, draw) {
  root = element;
  view = draw;
  addEventListener("hashchange", drawNow);
  addEventListener("visibilitychange", drawNow);
  drawNow();
}

export function redraw() {
  scheduled ??= setTimeout(drawNow);
}

function drawNow() {
  clearTimeout(scheduled);
  scheduled = null;
  previous = kept;
  kept = new Map();
  keepingFocus(() => patch(root, [view()]));
  const topics = Array.from(kept.values(), (each) => each.topics);
  listen(Object.assign({}, ...topics), changed);
}

function changed(topic) {
  if (!topic) redraw();
  for (const each of kept.values()) if (each.topics?.[topic]) each.refresh();
}

/** State that lasts for as long as it is asked for. If it has `topics`, their changes call its `refresh`. */
export function keep(name, make) {
  if (!kept.has(name)) kept.set(name, previous.get(name) ?? make());
  return kept.get(name);
}

/** Fields that last in the same way, and a function that changes some of them and draws again. */
export function viewState(name, initial) {
  const state = keep(name, () => initial);
  const change = (fields) => {
    Object.assign(state, fields);
    redraw();
  };
  return [state, change];
}

/** The last result of `make`, until one of `inputs` is another. */
export function memo(name, inputs, make) {
  const last = keep(`memo ${name}`, () => ({}));
  if (!last.inputs || inputs.some((input, index) => input !== last.inputs[index])) {
    Object.assign(last, { inputs, result: make() });
  }
  return last.result;
}

/** Runs `fetch` one call at a time, so that a late reply never overwrites a newer one and bursts cost one call. */
export class Source {
  data = null;
  error = null;
  #busy = false;
  #again = false;

  async refresh() {
    this.#again = true;
    if (this.#busy) return;
    this.#busy = true;
    while (this.#again) {
      this.#again = false;
      const began = performance.now();
      try {
        this.data = await this.fetch();
        this.error = null;
      } catch (error) {
        this.error = error.message;
      }
      redraw();
      // What is slow to work out is asked for less often, so that a busy worker cannot keep the server busy too.
      const rest = this.rest ?? Math.min(performance.now() - began, LONGEST_REST);
      await new Promise((wake) => setTimeout(wake, rest));
    }
    this.#busy = false;
  }

  fetch() {
    return request(this.url);
  }
}

/**
 * The reply from `url`, asked for again when a topic or `version` changes, but no sooner than `rest` milliseconds.
 * A `name` keeps the old data up while `url` varies.
 */
export function load(url, { topics, version, rest, name = url } = {}) {
  const source = keep(name, () => new Source());
  Object.assign(source, { topics, rest });
  if (source.url !== url || source.version !== version) Object.assign(source, { url, version }).refresh();
  return source;
}
