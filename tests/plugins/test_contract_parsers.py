"""The parsers of Codex and Claude Code, on output that the real CLIs cannot be made to print."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dispatch_core import api
from dispatch_core.plugin import Failure, Finished, Notice, Started, Text, Tokens, ToolFinished, Turn, WorkerEvent

WORDS = (
    "type", "subtype", "item", "id", "text", "message", "content", "usage", "error", "errors", "result", "is_error",
    "event", "input", "status", "changes", "path", "thread_id", "rate_limit_info", "resetsAt", "retry_delay_ms",
    "error_status", "attempt", "input_tokens", "output_tokens", "assistant", "user", "init", "api_retry", "tool_use",
    "tool_result", "message_delta", "rejected", "thread.started", "turn.completed", "turn.failed", "item.started",
    "item.completed", "agent_message", "file_change", "command_execution",
)  # fmt: skip
words = st.sampled_from(WORDS)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=4),
    max_leaves=8,
)
records = st.builds(
    lambda kind, rest: json.dumps(rest | {"type": kind}), words, st.dictionaries(words, values, max_size=3)
)
counts = st.integers(1, 10**9)


def parse(backend, *lines, state=Path("/nonexistent")):
    turn = Turn(prompt="", directory=state, root=state, state=state, cache=state)
    parser = api.load_backend(backend).parser(turn)
    texts = [line if isinstance(line, str) else json.dumps(line) for line in lines]
    return parser(texts, "stdout", None) + parser([""], "exit", 0)


@pytest.mark.parametrize("backend", ["codex", "claude"])
@given(lines=st.lists(records | st.text(), max_size=5))
def test_no_output_breaks_a_parser(backend, lines):
    assert all(isinstance(event, WorkerEvent) for event in parse(backend, *lines))


@given(text=st.text() | st.sampled_from(["401 Unauthorized", "You've hit your usage limit", '{"type":"error"}']))
def test_what_the_model_says_is_only_ever_text(text):
    assert parse("codex", {"type": "item.completed", "item": {"type": "agent_message", "text": text}}) == [Text(text)]
    said = {"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}}
    assert parse("claude", said, {"type": "result", "result": text}) == [Text(text), Finished(text or None)]


@given(calls=st.lists(st.tuples(counts, counts, counts, counts, st.integers(1, 3)), min_size=1, max_size=5))
def test_claudes_running_count_agrees_with_its_total_however_many_blocks_a_message_has(calls):
    lines, by_model = [], {}
    for number, (fresh, read, written, output, blocks) in enumerate(calls):
        usage = {"input_tokens": fresh, "cache_read_input_tokens": read, "cache_creation_input_tokens": written}
        lines += [{"type": "assistant", "message": {"id": str(number), "usage": usage | {"output_tokens": 1}}}] * blocks
        lines += [{"type": "stream_event", "event": {"type": "message_delta", "usage": {"output_tokens": output}}}]
        names = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens", "outputTokens")
        by_model[f"model-{number}"] = dict(zip(names, (fresh, read, written, output), strict=True))

    *events, _ = parse("claude", *lines, {"type": "result", "model_usage_since_last_result": by_model})

    running, totals = events[: -len(calls)], events[-len(calls) :]
    assert [total.covers for total in totals] == ["turn", *["call"] * (len(calls) - 1)]
    assert {total.model: total.input_tokens for total in totals} == dict(
        zip(by_model, (sum(call[:3]) for call in calls), strict=True)
    )
    for field in ("input_tokens", "cached_tokens", "cache_write_tokens", "output_tokens"):
        assert sum(getattr(event, field) or 0 for event in running) == sum(getattr(total, field) for total in totals)


def test_claudes_second_result_adds_to_the_first():
    result = {"type": "result", "usage": {"input_tokens": 10, "output_tokens": 2}}
    assert parse("claude", result, result)[-3:-1] == [Tokens(10, 0, 2, 0, covers="turn"), Tokens(10, 0, 2, 0)]


def test_claude_may_wait_out_a_short_limit_but_not_a_long_one():
    def retry(milliseconds):
        fields = {"attempt": 1, "error_status": 429, "retry_delay_ms": milliseconds}
        return parse("claude", {"type": "system", "subtype": "api_retry", **fields})[0]

    assert isinstance(retry(5000), Notice)
    assert abs(retry(600_000).retry_at - datetime.now(UTC) - timedelta(minutes=10)) < timedelta(minutes=1)


def test_claudes_failed_tool_and_failed_start_keep_their_words():
    block = {"type": "tool_result", "tool_use_id": "1", "is_error": True, "content": [{"type": "text", "text": "No."}]}
    start = {"type": "result", "subtype": "error_during_execution", "is_error": True, "errors": ["No conversation"]}
    events = parse("claude", {"type": "user", "message": {"content": [block]}}, start)
    assert events == [ToolFinished("1", False, "No."), Failure("crash", "No conversation")]


def test_codex_may_fall_back_from_a_blocked_websocket():
    message = "Reconnecting... 1/5 (unexpected status 403 Forbidden, url: wss://example.com)"
    assert parse("codex", {"type": "error", "message": message}) == [Notice(message)]


def test_a_key_that_codex_is_refused_does_not_read_as_a_retry():
    events = parse("codex", {"type": "error", "message": "Reconnecting... 1/5 (unexpected status 401: Bad (old) key)"})
    assert events == [Failure("auth", "unexpected status 401: Bad (old) key")]


def test_codexs_log_gives_the_model_but_never_overrules_the_turns_total(tmp_path):
    entries = [
        {"type": "turn_context", "payload": {"model": "the-model"}},
        {"type": "event_msg", "payload": {"type": "token_count", "info": {"total_token_usage": {"input_tokens": 5}}}},
    ]
    log = tmp_path / "sessions/2026/01/02/rollout-time-thread.jsonl"
    log.parent.mkdir(parents=True)
    log.write_text("".join(json.dumps(entry) + "\n" for entry in entries))
    started = {"type": "thread.started", "thread_id": "thread"}

    assert parse("codex", started, state=tmp_path)[1:] == [Started(model="the-model"), Tokens(5, covers="conversation")]
    events = parse("codex", started, {"type": "turn.completed", "usage": {"input_tokens": 9}}, state=tmp_path)
    assert [event.input_tokens for event in events if isinstance(event, Tokens)] == [9]
