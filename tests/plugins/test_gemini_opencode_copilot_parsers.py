"""The parsers of these backends and of Antigravity, given lines that no CLI should print."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dispatch_core import api
from dispatch_core.plugin import Failure, Finished, Text, Tokens, Turn, WorkerEvent

COUNT = st.integers(0, 10**9)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner, max_size=2),
    max_leaves=4,
)


def gemini_turn(words, fresh, cached, output):
    stats = {"input_tokens": fresh + cached, "cached": cached, "total_tokens": fresh + cached + output}
    return [
        {"type": "init", "session_id": "c"},
        {"type": "tool_use", "tool_id": "1", "tool_name": "run_shell_command", "parameters": {"command": words}},
        {"type": "tool_result", "tool_id": "1", "status": "error", "error": {"message": words}},
        {"type": "message", "role": "assistant", "content": words},
        {"type": "result", "status": "success", "stats": stats | {"models": {"m": stats}}},
    ]


def antigravity_turn(words, fresh, cached, output):
    tool = {"parameters": {"CommandLine": words}, "error": {"message": words}}
    usage = {"input_tokens": fresh, "cache_read_tokens": cached, "output_tokens": output}
    reply = {"step_index": 2, "state": "DONE", "step_type": "agent_response", "text_delta": words, "usage": usage}
    return [
        {"event": "init", "conversation_id": "c", "init": {"model": "m"}},
        {"event": "step_update", "step_update": {"state": "ERROR", "step_type": "tool", "tool_info": tool}},
        {"event": "step_update", "step_update": reply},
        {"event": "result", "result": {"status": "SUCCESS", "response": words}},
    ]


def opencode_turn(words, fresh, cached, output):
    tokens = {"input": fresh, "output": output // 2, "reasoning": output - output // 2, "cache": {"read": cached}}
    call = {"status": "error", "input": {"command": words}, "error": words, "metadata": {"exit": 1}}
    return [
        {"type": "tool_use", "sessionID": "c", "part": {"tool": "bash", "callID": "1", "state": call}},
        {"type": "text", "part": {"text": words}},
        {"type": "step_finish", "part": {"reason": "stop", "tokens": tokens}},
    ]


def copilot_turn(words, *_):
    return [
        {"type": "tool.execution_start", "data": {"toolCallId": "1", "toolName": "apply_patch", "arguments": words}},
        {"type": "tool.execution_complete", "data": {"toolCallId": "1", "success": False, "error": {"message": words}}},
        {"type": "assistant.message", "data": {"content": words, "model": "m"}},
        {"type": "assistant.message", "agentId": "helper", "data": {"content": "A subagent's words."}},
        {"type": "assistant.reasoning", "data": {"content": "A late thought."}},
        {"type": "result", "exitCode": 0},
    ]


TURNS = {"gemini": gemini_turn, "antigravity": antigravity_turn, "opencode": opencode_turn, "copilot": copilot_turn}


@pytest.fixture(scope="module", params=TURNS)
def backend(request):
    return api.load_backend(request.param)


@pytest.fixture(scope="module")
def turn(tmp_path_factory):
    folder = tmp_path_factory.mktemp("state")
    return Turn(prompt="", directory=folder, root=folder, state=folder, cache=folder)


def events_of(backend, turn, lines, exit_code=0, stream="stdout"):
    parse = backend.parser(turn)
    return parse(list(lines), stream, None) + parse([""], "exit", exit_code)


def damaged(value, data):
    """The value with one part, at any depth, swapped for other JSON."""
    if not (isinstance(value, dict) and value) or data.draw(st.integers(0, 3)) == 0:
        return data.draw(JSON)
    name = data.draw(st.sampled_from(sorted(value)))
    return value | {name: damaged(value[name], data)}


@given(
    words=st.text(min_size=1).filter(str.strip) | st.sampled_from(["429 usage limit", "401 not logged in"]),
    counts=st.tuples(COUNT, COUNT, st.integers(1, 10**9)),
)
def test_any_words_are_an_answer_and_tokens_are_exact(backend, turn, words, counts):
    fresh, cached, output = counts
    usage = {"inputTokens": fresh + cached, "cacheReadTokens": cached, "outputTokens": output}
    (turn.state / "usage.json").write_text(json.dumps({"modelMetrics": {"m": {"usage": usage}}}))

    events = events_of(backend, turn, map(json.dumps, TURNS[backend.name](words, *counts)))

    assert [event.text for event in events if isinstance(event, Text)] == [words]
    assert [type(event) for event in events if isinstance(event, Failure | Finished)] == [Finished]
    (used,) = (event for event in events if isinstance(event, Tokens))
    assert (used.input_tokens, used.cached_tokens, used.output_tokens) == (fresh + cached, cached, output)


@given(data=st.data())
def test_damaged_lines_raise_nothing(backend, turn, data):
    lines = [json.dumps(damaged(line, data)) for line in TURNS[backend.name]("hi", 1, 2, 3)]
    lines.append(data.draw(st.text()))

    events = events_of(
        backend, turn, lines, data.draw(st.integers(-9, 255)), data.draw(st.sampled_from(["stdout"] * 3 + ["stderr"]))
    )

    assert all(isinstance(event, WorkerEvent) for event in events)


@given(data=st.data())
def test_a_stream_that_is_cut_short_never_finishes(backend, turn, data):
    text = "\n".join(map(json.dumps, TURNS[backend.name]("hi", 1, 2, 3)))

    events = events_of(backend, turn, text[: data.draw(st.integers(0, len(text) - 1))].split("\n"))

    assert not any(isinstance(event, Finished) for event in events)


def test_geminis_success_without_a_call_to_the_model_is_a_failure(turn):
    lines = [{"type": "init", "session_id": "c"}, {"type": "result", "status": "success", "stats": {"total_tokens": 0}}]
    (ending,) = events_of(api.load_backend("gemini"), turn, map(json.dumps, lines))
    assert ending.kind == "model"


def test_what_opencode_tells_the_model_is_not_the_answer(turn):
    lines = [*opencode_turn("hi", 1, 2, 3), {"type": "text", "part": {"text": "Continue.", "synthetic": True}}]
    events = events_of(api.load_backend("opencode"), turn, map(json.dumps, lines))
    assert [event.text for event in events if isinstance(event, Text)] == ["hi"]
