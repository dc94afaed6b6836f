// The user's comments on lines. Each is saved as it is typed, and all are sent to the worker as one resume.

import { h } from "../lib/dom.js";
import { request } from "../lib/server.js";
import { keep, redraw } from "../lib/store.js";
import { announce } from "../parts/toasts.js";

const keyOf = ({ path, side, line, code }) => JSON.stringify([path, side, line, code]);

/** Whether the session has a worker that could be told of them. */
export const takesComments = (record) => record.backend !== "none" && !record.discarded;

export function commentsOn(work) {
  const comments = keep(`comments ${work.record.id}`, () => new Comments(work.record));
  comments.stored = work.comments;
  return comments;
}

class Comments {
  stored = [];
  #record;
  #edited = new Map(); // these lie over the stored ones
  #unsaved = new Map();
  #saving = Promise.resolve();
  #opened = null;
  #hasFailed = false; // so that it is said once, and not for every key

  constructor(record) {
    this.#record = record;
  }

  /** Those that have text, and the one that is being written. */
  get shown() {
    const all = new Map([...this.stored.map((comment) => [keyOf(comment), comment]), ...this.#edited]);
    return [...all].filter(([key, { text }]) => text.trim() || key === this.#opened?.key).map(([, each]) => each);
  }

  get written() {
    return this.shown.filter(({ text }) => text.trim());
  }

  /** Differs whenever the boxes in a file would. */
  versionIn(path) {
    return JSON.stringify([this.shown.filter((comment) => comment.path === path), this.#opened]);
  }

  open(place) {
    const key = keyOf(place);
    if (!this.shown.some((comment) => keyOf(comment) === key)) this.#edited.set(key, { ...place, text: "" });
    this.#opened = { key, at: performance.now() };
    redraw();
  }

  /** Calls `deliver` once they are all saved. The server forgets those that it has delivered. */
  async send(comments, deliver) {
    await this.#saving;
    const reply = await deliver();
    for (const comment of comments) this.#edited.set(keyOf(comment), { ...comment, text: "" });
    return reply;
  }

  /** `isAdrift` says that its line is not among those shown, so it must quote it. */
  box(comment, isAdrift) {
    const key = keyOf(comment);
    const isOpened = key === this.#opened?.key;
    const field = h("textarea", {
      value: comment.text,
      rows: 2,
      "aria-label": `Comment on ${comment.path}:${comment.line}`,
      placeholder: "What should the worker change here? Resume sends all your comments.",
      takesFocus: isOpened && this.#opened.at,
      oninput: ({ target }) => this.#write({ ...comment, text: target.value }),
      onfocus: () => isOpened || (this.#opened = { key }),
      onblur: () => this.#leave(key),
      onkeydown,
    });
    const onclick = ({ target }) => {
      backToTheLine(target);
      this.#write({ ...comment, text: "" });
    };
    return h(
      ".comment-box",
      { key },
      isAdrift && h("p.muted", `On what was ${comment.path}:${comment.line}: `, h("code", comment.code)),
      field,
      h("button.flat", { onclick, "aria-label": "Delete comment", title: "Delete" }, "✕"),
    );
  }

  #leave(key) {
    if (this.#opened?.key === key) this.#opened = null;
    redraw();
  }

  #write(comment) {
    const key = keyOf(comment);
    const isQueued = this.#unsaved.has(key);
    this.#edited.set(key, comment);
    this.#unsaved.set(key, comment);
    if (!isQueued) this.#saving = this.#saving.then(() => this.#save(key));
    redraw();
  }

  async #save(key) {
    const comment = this.#unsaved.get(key);
    this.#unsaved.delete(key);
    try {
      await request(`sessions/${this.#record.id}/comment`, { comment });
      this.#hasFailed = false;
    } catch (error) {
      const content = `Your comment is not saved. ${error.message}`;
      if (!this.#hasFailed) announce({ tone: "bad", subject: this.#record.title, content });
      this.#hasFailed = true;
    }
  }
}

function onkeydown(event) {
  if (event.key !== "Escape" && !(event.key === "Enter" && (event.ctrlKey || event.metaKey))) return;
  event.stopPropagation();
  backToTheLine(event.target);
}

function backToTheLine(from) {
  from.closest(".annotated, .diff").querySelector("button.gutters")?.focus();
}
