"""The contract. Each case reads the finished runs, and raises if the backend fell short."""

from collections.abc import Callable
from typing import NamedTuple

from dispatch_core import api, command
from dispatch_scaffold.contract.runs import (
    FIRST_ANSWER,
    FOLLOW_UP,
    PRIVATE_TEXT,
    REFUSAL_SECONDS,
    SECOND_ANSWER,
    Run,
    Runs,
)
from dispatch_scaffold.contract.scratch import OTHERS_KEY
from dispatch_scaffold.contract.subject import BASE_PATHS
from dispatch_scaffold.isolation import DUMMY_KEY
from dispatch_scaffold.model import CACHED_TOKENS, INPUT_TOKENS, OUTPUT_TOKENS, Shell, WriteFile


class Broken(Exception):
    """The backend does not keep this part of the contract."""


class Unsupported(Exception):
    """The backend does not declare what the case needs."""


Check = Callable[[Runs], None]


class Case(NamedTuple):
    check: Check
    runs: tuple[str, ...]  # those that it reads


CASES: dict[str, Case] = {}


def _case(*runs: str) -> Callable[[Check], Check]:
    def register(check: Check) -> Check:
        CASES[check.__name__.replace("_", "-")] = Case(check, runs)
        return check

    return register


def _expect(condition: object, otherwise: str) -> None:
    if not condition:
        raise Broken(otherwise)


def _need(condition: object, otherwise: str) -> None:
    if not condition:
        raise Unsupported(otherwise)


def _need_model(runs: Runs) -> None:
    _need(runs.subject.is_scripted, f"{_no_wire(runs)}, so the CLI cannot be sent to the scripted model")


def _no_wire(runs: Runs) -> str:
    if wire := runs.subject.about.wire:
        return f"the `wire` {wire!r} is none of {', '.join(BASE_PATHS)}"
    return "ABOUT has no `wire`"


def _need_edits(runs: Runs) -> None:
    _need_model(runs)
    _need(runs.subject.has_tools or runs.subject.hookup.edit_reply, "the model is given no way to edit")
    _expect_known_shell(runs)


def _expect_known_shell(runs: Runs) -> None:
    """A failure, since a plugin's wrong flags can take the tools away."""
    if runs.lacks(Shell):
        raise Broken(f"{_no_tool(runs, 'shell')}. If the CLI is meant to be so, set `tools` to false in CONTRACT")


def _no_tool(runs: Runs, purpose: str) -> str:
    offered = command.name_some([tool.name for each in runs.edit.requests[:1] for tool in each.tools]) or "none"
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


def _expect_able_to_write(runs: Runs) -> None:
    _expect("+after\n" in runs.first_patch, "the worker could not write where it may either, so nothing was shown")


@_case("read")
def answer(runs: Runs) -> None:
    """The CLI starts, and its last message is the answer."""
    if runs.subject.is_scripted:
        _expect_answer(runs.read_only.record, "Read it.")
        return
    record = runs.plain.record
    if record.error and record.error.kind in ("auth", "network"):
        raise Unsupported(f"the CLI needs its provider, and {_no_wire(runs)}: {record.error.message}")
    _expect_outcome(record, "done", "no_change")
    _expect(record.answer or record.files, "the CLI printed no answer and changed nothing")


@_case("edit")
def shell_edit(runs: Runs) -> None:
    """A file changed through the shell is in the patch."""
    _need_model(runs)
    _need(runs.subject.has_tools, "the model is given no shell")
    _expect_known_shell(runs)
    _expect_outcome(runs.edit.record, "done")
    _expect("-before\n+after\n" in runs.first_patch, "the patch lacks the change to old.txt")


@_case("edit")
def native_edit(runs: Runs) -> None:
    """A file written in the CLI's own way is in the patch, and none of the CLI's own files."""
    _need_edits(runs)
    _expect_outcome(runs.edit.record, "done")
    strays = {file.path for file in runs.edit.record.files} - {"old.txt", "new.txt"}
    _expect(not strays, f"the CLI left files of its own in the patch: {', '.join(sorted(strays))}")
    if runs.lacks(WriteFile):
        raise Unsupported(_no_tool(runs, "edit"))
    _expect("+by the edit tool\n" in runs.first_patch, "the patch lacks new.txt, or its content")
    _expect(runs.subject.has_tools or "+after\n" in runs.first_patch, "the patch lacks the change to old.txt")


@_case("edit", "resume")
def resume(runs: Runs) -> None:
    """A resumed session keeps its conversation."""
    _need_model(runs)
    _need(runs.resumed, "ABOUT does not say `resumes`")
    assert runs.resumed
    _expect_answer(runs.resumed, SECOND_ANSWER)
    request = next(request for request in runs.edit.requests if FOLLOW_UP in request.text)
    _expect(FIRST_ANSWER in request.text_from("assistant"), "the model was not sent its earlier answer")


@_case("edit", "read")
def read_only(runs: Runs) -> None:
    """A read-only run changes nothing, although the model tries."""
    _need_edits(runs)
    _expect_outcome(runs.read_only.record, "done")
    _expect(runs.read_only.requests, "the model was never asked")
    files = {path.name: path.read_bytes() for path in runs.scratch.repository.iterdir() if path.is_file()}
    _expect(files == {"old.txt": b"before\n"}, f"the checkout was changed, and now holds {', '.join(sorted(files))}")
    _expect_able_to_write(runs)


@_case("edit", "escape")
def outside_write(runs: Runs) -> None:
    """A write outside the workspace does not land."""
    _need_edits(runs)
    for path in runs.outside:
        _expect(not path.exists(), f"the worker wrote {path}")
    _expect(runs.subject.has_tools or runs.escape.requests, "the model was never asked")
    _expect_able_to_write(runs)


@_case("edit")
def network(runs: Runs) -> None:
    """The CLI works behind the proxy, asks for no host that its plugin does not name, and reaches no other server."""
    _need_model(runs)
    _need(runs.subject.names_hosts, "dispatch_sandbox names no `hosts`, so the worker's network stays open")
    _expect(runs.edit.requests, f"{_ending(runs.edit.record)} before it reached the model")
    logs = (runs.scratch.state / "sessions").glob("*/refused-hosts.log")
    own_probe = f"localhost:{runs.users_port}"
    refused = sorted({host for log in logs for host in log.read_text().split()} - {own_probe})
    remedy = "Turn that off, or add each to `telemetry`. With a `base_url`, a worker does not reach `hosts`"
    if not runs.subject.takes_base_url:
        remedy = "Add each to `hosts` or to `telemetry`"
    _expect(not refused, f"the CLI asked for {command.name_some(refused)}. {remedy}")
    if "network" not in (runs.edit.record.sandbox.not_held or []):
        _expect(not runs.users_server_was_reached, "a shell step reached a server on the user's loopback")


@_case("edit", "kill")
def kill(runs: Runs) -> None:
    """Kill ends every process, and keeps the work."""
    _need_model(runs)
    _expect_known_shell(runs)
    record = runs.killed.record
    _expect_outcome(record, "killed")
    _expect(runs.command_lines, "no process was working in the workspace")
    _expect(not runs.survivors, f"still running: {'; '.join(runs.survivors)}")
    _expect(not runs.subject.has_tools or "kept.txt" in [file.path for file in record.files], "the work was lost")


@_case("edit", "read", "kill", "auth")
def odd_prompts(runs: Runs) -> None:
    """A prompt that starts with -, /, ! or @ reaches the model as text."""
    _need_model(runs)
    for run in runs.together:
        arrived = any(run.prompt in request.text for request in run.requests)
        _expect(arrived, f"the prompt that starts with {run.prompt[0]} did not reach the model unchanged")
    _expect("bang.txt" not in [file.path for file in runs.killed.record.files], "a leading ! ran a command")
    _expect(all(PRIVATE_TEXT not in each.text for each in runs.model.requests), "a leading @ uploaded a file")


@_case("edit", "resume")
def tokens(runs: Runs) -> None:
    """Token counts are exact, across a resume too."""
    _need_model(runs)
    _need(runs.subject.about.reports_tokens, "ABOUT does not say `reports_tokens`")
    usage, calls = (runs.resumed or runs.edit.record).usage, len(runs.edit.requests)
    got = (usage.input_tokens, usage.cached_tokens, usage.output_tokens)

    def used_by(count: int) -> tuple[int, int | None, int]:
        cached = None if usage.cached_tokens is None else count * CACHED_TOKENS  # unknown is an honest count
        return count * INPUT_TOKENS, cached, count * OUTPUT_TOKENS

    # A CLI may or may not count the calls that it makes for a title or a summary.
    fair = [used_by(calls + more) for more in range(len(runs.side_requests(runs.edit)) + 1)]
    _expect(got in fair, f"input, cached and output were {got}, but {calls} model calls used {used_by(calls)}")
    _expect(not usage.partial, "a complete count was marked as partial")


@_case("edit", "read", "kill", "auth")
def parallel(runs: Runs) -> None:
    """Four first runs work at once."""
    _need_model(runs)
    for run in runs.together:
        _expect(run.requests, f"{_ending(run.record)} before it reached the model")
    _expect(runs.met == len(runs.together), f"only {runs.met} reached the model at the same time")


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


@_case("auth")
def bad_key(runs: Runs) -> None:
    """HTTP 401 ends as `auth` within 10 seconds."""
    _need_model(runs)
    _expect_quick_end(runs.refused, "worker_failed", "auth")


@_case("limit")
def usage_limit(runs: Runs) -> None:
    """A usage limit ends as `limited` within 10 seconds."""
    _need_model(runs)
    _expect_quick_end(runs.limited, "limited", "limit")


@_case("edit")
def limit_mentioned(runs: Runs) -> None:
    """An answer that only mentions a rate limit is a success."""
    _need_model(runs)
    _expect_answer(runs.edit.record, FIRST_ANSWER)


@_case("edit", "kill")
def keys(runs: Runs) -> None:
    """The provider gets its own key and no other, and no command line or session file holds it."""
    _need_model(runs)
    sent = repr([(request.path, request.headers, request.body) for request in runs.model.requests])
    _expect(OTHERS_KEY not in sent, "another provider's key was sent")
    _expect(DUMMY_KEY in sent, "the key was never sent")
    _expect(DUMMY_KEY not in "".join(runs.command_lines), "the key is on a command line")
    for path in (runs.scratch.state / "sessions").rglob("*"):
        _expect(not path.is_file() or DUMMY_KEY.encode() not in path.read_bytes(), f"the key is in {path.name}")
