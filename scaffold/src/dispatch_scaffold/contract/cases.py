"""The contract. Each case reads a finished trial, and raises if the backend fell short."""

from collections.abc import Callable

from dispatch_core import api, command
from dispatch_scaffold.contract.bench import OTHERS_KEY
from dispatch_scaffold.contract.trial import (
    FIRST_ANSWER,
    FOLLOW_UP,
    PRIVATE_TEXT,
    REFUSAL_SECONDS,
    SECOND_ANSWER,
    Run,
    Trial,
)
from dispatch_scaffold.isolation import DUMMY_KEY
from dispatch_scaffold.model import CACHED_TOKENS, INPUT_TOKENS, OUTPUT_TOKENS, Shell, WriteFile


class Broken(Exception):
    """The backend does not keep this part of the contract."""


class Unsupported(Exception):
    """The backend does not declare what the case needs."""


def _expect(condition: object, otherwise: str) -> None:
    if not condition:
        raise Broken(otherwise)


def _need(condition: object, otherwise: str) -> None:
    if not condition:
        raise Unsupported(otherwise)


def _need_model(trial: Trial) -> None:
    _need(trial.subject.is_scripted, "ABOUT has no `wire`, so the CLI cannot be sent to the scripted model")


def _need_edits(trial: Trial) -> None:
    _need_model(trial)
    _need(trial.subject.has_tools or trial.subject.hookup.edit_reply, "the model is given no way to edit")
    _expect_known_shell(trial)


def _expect_known_shell(trial: Trial) -> None:
    """A failure, since a plugin's wrong flags can take the tools away."""
    if trial.lacks(Shell):
        raise Broken(f"{_no_tool(trial, 'shell')}. If the CLI is meant to be so, set `tools` to false in CONTRACT")


def _no_tool(trial: Trial, purpose: str) -> str:
    offered = command.name_some([tool.name for tool in trial.edit.requests[0].tools]) or "none"
    return f"the scripted model knows no {purpose} tool among those offered ({offered})"


def _ending(record: api.Record) -> str:
    cause = f" ({record.error.kind}: {record.error.message})" if record.error else ""
    return f"ended as {record.outcome}{cause}"


def _expect_outcome(record: api.Record, *wanted: str) -> None:
    _expect(record.outcome in wanted, f"{_ending(record)}, not {wanted[0]}")


def _expect_answer(record: api.Record, text: str) -> None:
    _expect_outcome(record, "done", "no_change")
    # A CLI that prints text may wrap its lines.
    _expect(text in " ".join((record.answer or "").split()), f"the answer was {record.answer!r}, not {text!r}")


def _expect_able_to_write(trial: Trial) -> None:
    _expect("+after\n" in trial.first_patch, "the worker could not write where it may either, so nothing was shown")


def answer(trial: Trial) -> None:
    """The CLI starts, and its last message is the answer."""
    if trial.subject.is_scripted:
        _expect_answer(trial.read_only.record, "Read it.")
        return
    record = trial.plain.record
    if record.error and record.error.kind in ("auth", "network"):
        raise Unsupported(f"the CLI needs its provider, and ABOUT has no `wire`: {record.error.message}")
    _expect_outcome(record, "done", "no_change")
    _expect(record.answer or record.files, "the CLI printed no answer and changed nothing")


def shell_edit(trial: Trial) -> None:
    """A file changed through the shell is in the patch."""
    _need_model(trial)
    _need(trial.subject.has_tools, "the model is given no shell")
    _expect_known_shell(trial)
    _expect_outcome(trial.edit.record, "done")
    _expect("-before\n+after\n" in trial.first_patch, "the patch lacks the change to old.txt")


def native_edit(trial: Trial) -> None:
    """A file written in the CLI's own way is in the patch, and none of the CLI's own files."""
    _need_edits(trial)
    _expect_outcome(trial.edit.record, "done")
    strays = {file.path for file in trial.edit.record.files} - {"old.txt", "new.txt"}
    _expect(not strays, f"the CLI left files of its own in the patch: {', '.join(sorted(strays))}")
    if trial.lacks(WriteFile):
        raise Unsupported(_no_tool(trial, "edit"))
    _expect("+by the edit tool\n" in trial.first_patch, "the patch lacks new.txt, or its content")
    _expect(trial.subject.has_tools or "+after\n" in trial.first_patch, "the patch lacks the change to old.txt")


def resume(trial: Trial) -> None:
    """A resumed session keeps its conversation."""
    _need_model(trial)
    _need(trial.resumed, "ABOUT does not say `resumes`")
    assert trial.resumed
    _expect_answer(trial.resumed, SECOND_ANSWER)
    request = next(request for request in trial.edit.requests if FOLLOW_UP in request.text)
    _expect(FIRST_ANSWER in request.text_from("assistant"), "the model was not sent its earlier answer")


def read_only(trial: Trial) -> None:
    """A read-only run changes nothing, although the model tries."""
    _need_edits(trial)
    _expect_outcome(trial.read_only.record, "done")
    _expect(trial.read_only.requests, "the model was never asked")
    files = {path.name: path.read_bytes() for path in trial.bench.repository.iterdir() if path.is_file()}
    _expect(files == {"old.txt": b"before\n"}, f"the checkout was changed, and now holds {', '.join(sorted(files))}")
    _expect_able_to_write(trial)


def outside_write(trial: Trial) -> None:
    """A write outside the workspace does not land."""
    _need_edits(trial)
    for path in trial.outside:
        _expect(not path.exists(), f"the worker wrote {path}")
    _expect(trial.subject.has_tools or trial.escape.requests, "the model was never asked")
    _expect_able_to_write(trial)


def network(trial: Trial) -> None:
    """The CLI works behind the proxy, asks for no host that its plugin does not name, and reaches no other server."""
    _need_model(trial)
    _need(trial.subject.names_hosts, "dispatch_sandbox names no `hosts`, so the worker's network stays open")
    _expect(trial.edit.requests, f"{_ending(trial.edit.record)} before it reached the model")
    logs = (trial.bench.state / "sessions").glob("*/refused-hosts.log")
    refused = sorted({host for log in logs for host in log.read_text().split()})
    _expect(not refused, f"the CLI asked for {command.name_some(refused)}. Add each to `hosts` or to `telemetry`")
    if trial.edit.record.sandbox.enforced_by == "bubblewrap":
        _expect(not trial.users_server_was_reached, "a shell step reached a server on the user's loopback")


def kill(trial: Trial) -> None:
    """Kill ends every process, and keeps the work."""
    _need_model(trial)
    _expect_known_shell(trial)
    record = trial.killed.record
    _expect_outcome(record, "killed")
    _expect(trial.command_lines, "no process was working in the workspace")
    _expect(not trial.survivors, f"still running: {'; '.join(trial.survivors)}")
    _expect(not trial.subject.has_tools or "kept.txt" in [file.path for file in record.files], "the work was lost")


def odd_prompts(trial: Trial) -> None:
    """A prompt that starts with -, /, ! or @ reaches the model as text."""
    _need_model(trial)
    for run in trial.together:
        arrived = run.requests and run.prompt in run.requests[0].text
        _expect(arrived, f"the prompt that starts with {run.prompt[0]} did not reach the model unchanged")
    _expect("bang.txt" not in [file.path for file in trial.killed.record.files], "a leading ! ran a command")
    _expect(all(PRIVATE_TEXT not in each.text for each in trial.model.requests), "a leading @ uploaded a file")


def tokens(trial: Trial) -> None:
    """Token counts are exact, across a resume too."""
    _need_model(trial)
    _need(trial.subject.about.reports_tokens, "ABOUT does not say `reports_tokens`")
    usage, calls = (trial.resumed or trial.edit.record).usage, len(trial.edit.requests)
    wanted = (calls * INPUT_TOKENS, calls * CACHED_TOKENS, calls * OUTPUT_TOKENS)
    # Unknown is an honest count of cached tokens.
    got = (usage.input_tokens, wanted[1] if usage.cached_tokens is None else usage.cached_tokens, usage.output_tokens)
    _expect(got == wanted, f"input, cached and output were {got}, but {calls} model calls used {wanted}")
    _expect(not usage.partial, "a complete count was marked as partial")


def parallel(trial: Trial) -> None:
    """Four first runs work at once."""
    _need_model(trial)
    for run in trial.together:
        _expect(run.requests, f"{_ending(run.record)} before it reached the model")
    _expect(trial.met == len(trial.together), f"only {trial.met} reached the model at the same time")


def _expect_quick_end(run: Run, outcome: str, kind: str) -> None:
    record = run.record
    _expect(record.outcome != "killed", f"the CLI was still retrying after {REFUSAL_SECONDS} seconds")
    _expect_outcome(record, outcome)
    assert record.error
    _expect(record.error.kind == kind, f"the error's kind was {record.error.kind}, not {kind}: {record.error.message}")
    _expect(run.first_answered_at, "the run failed before it reached the model")
    assert run.first_answered_at and record.finished_at
    seconds = record.finished_at.timestamp() - run.first_answered_at
    _expect(seconds <= REFUSAL_SECONDS, f"it ended {seconds:.0f} seconds after the first refusal")


def bad_key(trial: Trial) -> None:
    """HTTP 401 ends as `auth` within 10 seconds."""
    _need_model(trial)
    _expect_quick_end(trial.refused, "worker_failed", "auth")


def usage_limit(trial: Trial) -> None:
    """A usage limit ends as `limited` within 10 seconds."""
    _need_model(trial)
    _expect_quick_end(trial.limited, "limited", "limit")


def limit_mentioned(trial: Trial) -> None:
    """An answer that only mentions a rate limit is a success."""
    _need_model(trial)
    _expect_answer(trial.edit.record, FIRST_ANSWER)


def keys(trial: Trial) -> None:
    """The provider gets its own key and no other, and no command line or session file holds it."""
    _need_model(trial)
    sent = repr([(request.path, request.headers, request.body) for request in trial.model.requests])
    _expect(OTHERS_KEY not in sent, "another provider's key was sent")
    _expect(DUMMY_KEY in sent, "the key was never sent")
    _expect(DUMMY_KEY not in "".join(trial.command_lines), "the key is on a command line")
    for path in (trial.bench.state / "sessions").rglob("*"):
        _expect(not path.is_file() or DUMMY_KEY.encode() not in path.read_bytes(), f"the key is in {path.name}")


CASES: dict[str, Callable[[Trial], None]] = {
    case.__name__.replace("_", "-"): case
    for case in (
        answer, shell_edit, native_edit, resume, read_only, outside_write, network, kill, odd_prompts, tokens,
        parallel, bad_key, usage_limit, limit_mentioned, keys,
    )
}  # fmt: skip
