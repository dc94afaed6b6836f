// The buttons that act on a session. Each asks first, since one key can press it.

import { h } from "../lib/dom.js";
import { counted, words } from "../lib/format.js";
import { request } from "../lib/server.js";
import { openDialog } from "./dialog.js";
import { succeeded } from "./marks.js";

/**
 * Where several sessions are in view, only the main one takes the keys and the colour.
 * `refusal` says why the work applies only by force. `hasSteps` marks a job that is made of sessions.
 */
export function actions(record, { isMain = true, refusal = null, hasSteps = false } = {}) {
  const { id, outcome, files, commit } = record;
  const send = (action, body = {}) => request(`sessions/${id}/${action}`, body);
  const isFinished = record.state === "finished";
  const canContinue = !record.discarded && record.backend !== "none";
  const hasWork = isFinished && files.length > 0 && !record.applied && !record.discarded;
  const isSound = succeeded(outcome) && !refusal;
  const doubt = () => (succeeded(outcome) ? refusal : `This session ended as “${words(outcome)}”.`);
  const attach = `dispatch attach ${id}`;

  function button(label, key, style, dialog) {
    const shortcut = isMain && { "aria-keyshortcuts": key, title: `${label} (${key})` };
    return h("button", { ...shortcut, class: isMain && style, onclick: () => openDialog(dialog) }, label);
  }

  return [
    hasWork &&
      button("Apply", "a", isSound && "primary", {
        title: `Apply ${counted(files.length, "file")}?`,
        body: [
          h("p", "The changes are merged, uncommitted, into ", h("code", record.repository), "."),
          !isSound && h("p.notice.warn", `${doubt()} Read the diff first.`),
        ],
        confirm: isSound ? "Apply" : "Apply anyway",
        danger: !isSound,
        act: () => send("apply", { commit, force: !isSound }),
      }),
    isFinished &&
      (canContinue || hasSteps) &&
      button("Resume", "r", outcome === "needs_input" && "primary", {
        title: "Send another message",
        body: h("textarea", {
          name: "text",
          required: !hasSteps,
          rows: 6,
          "aria-label": "Message",
          placeholder: hasSteps ? "Leave this empty to go on from the last finished step" : "Ctrl+Enter sends",
        }),
        confirm: "Resume",
        act: ({ text }) => send("resume", { text: text || null }),
      }),
    canContinue &&
      record.state !== "attached" &&
      button("Take over", "t", null, {
        title: "Take over in a terminal",
        body: [h("p", "This stops the worker if it is running, and opens its conversation."), h("pre.command", attach)],
        confirm: "Copy",
        act: () => navigator.clipboard.writeText(attach),
      }),
    !isFinished &&
      button("Kill", "x", null, {
        title: "Stop this worker?",
        body: h("p", "Its work so far is saved, and the session can be resumed."),
        confirm: "Kill",
        danger: true,
        act: () => send("kill"),
      }),
    isFinished &&
      !record.discarded &&
      !record.applied &&
      button("Discard", "d", null, {
        title: "Discard this session?",
        body: h(
          "p",
          "Its workspace, commits and conversation go. The record and the patch stay until they are pruned.",
        ),
        confirm: "Discard",
        danger: true,
        act: () => send("discard", { commit }),
      }),
  ];
}
