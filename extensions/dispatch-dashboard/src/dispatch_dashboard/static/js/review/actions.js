// The buttons that act on a job. Each asks first, since one key can press it.
// A dialog keeps the job as it was when it opened, and the server refuses to act on one that has changed since.

import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { jobHref } from "../lib/route.js";
import { request } from "../lib/server.js";
import { load } from "../lib/store.js";
import { openDialog } from "../parts/dialog.js";
import { notice, prose } from "../parts/frames.js";
import { commentsOn, takesComments } from "./comments.js";

export const SUCCESSES = ["passed", "unproven", "done"];

/** `source` is where the job's data came from. Where several jobs are in view, only the main one takes the keys. */
export function actions(job, source, isMain = true) {
  const { record, refusal, work, row, steps } = job;
  const result = work?.record;
  const isFinished = record.state === "finished" && (result?.state ?? "finished") === "finished";
  const isOpen = isFinished && !record.discarded;
  const hasChange = isOpen && result?.files.length > 0 && !result.verifies && !result.discarded;
  const hasWorker = Boolean(result) && takesComments(result);
  const comments = hasWorker ? commentsOn(work) : null;
  const count = comments?.written.length;
  const awaitsApproval = record.error?.kind === "approval";
  const canGoOn = steps && !SUCCESSES.includes(record.outcome) && !awaitsApproval;
  const canDiscard = result ? !result.applied : row.kind === "plan";
  const hasGitHub = load("features").data?.github;

  function button(label, key, dialog, isPrimary) {
    const shortcut = isMain && { "aria-keyshortcuts": key, title: `${label} (${key})` };
    const onclick = () => openDialog({ about: row, ...dialog(job, { source, comments }) });
    return h("button", { ...shortcut, class: isMain && isPrimary && "primary", onclick }, label);
  }

  const resumeLabel = count ? `Send ${counted(count, "comment")}` : "Resume";
  const isAsking = record.outcome === "needs_input" && !awaitsApproval;
  return [
    hasChange && !result.applied && button("Apply", "a", apply, !refusal && !count),
    hasChange && !result.in_place && hasGitHub && button("Pull request", "p", pullRequest),
    isOpen && (hasWorker || canGoOn) && button(resumeLabel, "r", resume, count || isAsking),
    !isFinished && !steps && hasWorker && record.state !== "attached" && button("Tell", "r", tell),
    hasChange && button("Verify again", "v", verify),
    hasWorker && result.state !== "attached" && button("Take over", "t", takeOver),
    !isFinished && button("Kill", "x", kill),
    isOpen && canDiscard && button("Discard", "d", discard),
  ];
}

/** The note for later workers that a repair has left, with the button that keeps it. */
export function offeredNote(row, { id, outcome, offered_note: note }) {
  const onclick = () =>
    openDialog({
      title: "Tell every later worker in this project?",
      about: row,
      body: h("pre.command", note),
      confirm: "Remember",
      act: () => send(id, "remember", { note }).then(({ file }) => ({ content: prose(`Noted in \`${file}\`.`) })),
    });
  return (
    note &&
    SUCCESSES.includes(outcome) &&
    h(".notice.quiet.offer", h("p", "A note for later workers: ", prose(note)), h("button", { onclick }, "Remember"))
  );
}

const send = (id, action, body = {}) => request(`sessions/${id}/${action}`, body);
const doubt = (refusal) => refusal && notice("warn", prose(`${refusal} Read the diff first.`));

/** News that stays, in a warning's colour, if there are warnings. */
function withWarnings(content, warnings) {
  return {
    content: [content, prose(warnings.map((each) => `\n${each}`).join(""))],
    tone: warnings.length ? "warn" : "good",
  };
}

function apply({ row, refusal, seen, work: { record } }) {
  const files = counted(record.files.length, "file");
  const toRead = [...new Set([...record.flagged, ...record.hazards.map(({ path }) => path)])];
  return {
    title: `Apply ${files}?`,
    prepare: () => request(`sessions/${row.id}/apply-warnings`),
    isRoutine: (warnings) => !warnings.length && !toRead.length,
    body: (warnings) => [
      h("p", "The change is merged, uncommitted, into ", h("code", record.repository), "."),
      doubt(refusal) || (toRead.length > 0 && notice("warn", `Read these first: ${toRead.join(", ")}`)),
      warnings.map((warning) => notice("warn", prose(warning))),
    ],
    confirm: refusal ? "Apply anyway" : "Apply",
    danger: Boolean(refusal),
    async act() {
      const { warnings } = await send(row.id, "apply", { seen, force: Boolean(refusal) });
      const fresh = warnings.filter((warning) => !record.warnings.includes(warning));
      return withWarnings(prose(`Applied ${files}. To undo that, run \`dispatch rewind ${row.id}\`.`), fresh);
    },
  };
}

// dispatch marks its own parts of a body with comments, which GitHub does not show either.
const withoutMarkers = (body) => body.replace(/^<!-- \/?dispatch:\w+ -->\n*/gm, "");

function pullRequest({ row, refusal, seen }) {
  return {
    title: "Push the change, and open a draft pull request?",
    prepare: () => request(`sessions/${row.id}/proposal`),
    body: ({ title, body, remote, branch, base, url, unpushed, verifies_again: verifiesAgain }) => [
      h("p", prose(`It goes to \`${branch}\` on \`${remote}\`, to be merged into \`${base}\`.`)),
      url ? h("p", `This updates ${url}.`) : h("pre.log", { tabindex: 0 }, h("b", title), "\n\n", withoutMarkers(body)),
      verifiesAgain && h("p.muted", "It is verified again first, without your uncommitted files."),
      doubt(refusal),
      Object.keys(unpushed).length > 0 &&
        h(
          "label.notice.warn",
          h("input", { type: "checkbox", name: "agrees", required: true }),
          ` Publish my unpushed commits too:\n${Object.values(unpushed).join("\n")}`,
        ),
    ],
    confirm: refusal ? "Push anyway" : "Push",
    danger: true, // a push cannot be taken back
    async act({ agrees }, { unpushed }) {
      const agreed = agrees ? Object.keys(unpushed) : [];
      const { url, opened, warnings } = await send(row.id, "pull-request", { seen, agreed, force: Boolean(refusal) });
      const link = url.startsWith("https://") ? h("a", { href: url, target: "_blank", rel: "noreferrer" }, url) : url;
      return { ...withWarnings([opened ? "Opened " : "Updated ", link], warnings), stays: true };
    },
  };
}

function messageField(required, placeholder = "Ctrl+Enter sends") {
  return h("textarea", { name: "text", required, rows: 5, "aria-label": "Message", placeholder, autofocus: true });
}

function resume({ row, seen, steps, work }, { comments }) {
  const written = comments?.written ?? [];
  const quoted = ({ path, line, text }) => h("li", h("code.muted", `${path}:${line}`), " ", text);
  let field = messageField(true);
  if (written.length) field = messageField(false, "Anything to add? Ctrl+Enter sends");
  else if (steps) field = messageField(false, "Leave this empty to go on from the last finished step");
  return {
    title: written.length ? `Send ${counted(written.length, "comment")} to the worker?` : "Send another message",
    body: [written.length > 0 && h("ul.words", written.map(quoted)), field],
    confirm: "Resume",
    async act({ text }) {
      const id = written.length ? work.record.id : row.id;
      const deliver = () => send(id, "resume", { seen, text: text || null, comments: written });
      const resumed = await (written.length ? comments.send(written, deliver) : deliver());
      return { content: "Resumed.", next: resumed.id !== row.id && jobHref(resumed.id) };
    },
  };
}

function tell({ row }) {
  return {
    title: "Tell the worker something while it runs",
    body: messageField(true),
    confirm: "Send",
    act: ({ text }) => send(row.id, "tell", { text }).then(() => ({ content: "The message is on its way." })),
  };
}

function verify({ row, seen }) {
  return {
    title: "Verify again?",
    body: h("p", "The change is verified on top of your checkout as it is now. This uses no worker."),
    confirm: "Verify",
    async act() {
      const next = jobHref((await send(row.id, "verify", { seen })).id);
      return { content: ["Verify has started, as ", h("a", { href: next }, "a session of its own"), "."], next };
    },
  };
}

function takeOver({ row, work: { record } }, { source }) {
  return {
    title: "Take over in a terminal?",
    body: [
      h("p", "This stops the worker if it is running, and opens its CLI here, in the same sandbox."),
      h("p.muted", "To use a terminal of your own instead:"),
      h("pre.command", `dispatch attach ${record.id}`),
    ],
    confirm: "Take over",
    async act() {
      await send(record.id, "take-over");
      source.refresh();
      const isElsewhere = record.id !== row.id || !location.hash.includes(record.id);
      return { next: isElsewhere && jobHref(record.id) };
    },
  };
}

function kill({ row, record, work }) {
  const id = record.state === "finished" ? work.record.id : row.id; // a job's result can be resumed on its own
  return {
    title: `Stop this ${row.kind}?`,
    body: h("p", "Its work so far is saved, and it can be resumed."),
    confirm: "Kill",
    danger: true,
    act: () => send(id, "kill").then(() => ({ content: "Stopped." })),
  };
}

function discard({ row, seen }) {
  return {
    title: `Discard this ${row.kind}?`,
    body: h("p", "Its workspace, commits and conversation go. The record and the patch stay until they are pruned."),
    confirm: "Discard",
    danger: true,
    act: () => send(row.id, "discard", { seen }).then(() => ({ content: "Discarded." })),
  };
}
