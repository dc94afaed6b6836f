"""Cursor's CLI needs an account, so a script stands in for it, with events in the shapes that its documents give."""

import json
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dispatch_core import api
from dispatch_core.plugin import BackendSettings
from dispatch_cursor import dispatch_parse

INIT = {"type": "system", "subtype": "init", "session_id": "chat-1", "model": "Composer"}
USAGE = {"inputTokens": 10, "outputTokens": 5, "cacheReadTokens": 70, "cacheWriteTokens": 20}
RESULT = {"type": "result", "subtype": "success", "is_error": False, "result": "Looking.Done.", "usage": USAGE}


def says(text):
    return {"type": "assistant", "message": {"role": "assistant", "content": [{"type": "text", "text": text}]}}


def tool(subtype, **call):
    return {"type": "tool_call", "subtype": subtype, "call_id": "a\nb", "tool_call": {"hooks": [], **call}}


def install(machine, *events, then=""):
    """The stand-in saves what it was given in the workspace, where it can."""
    record = '{ echo "$*" > argv; cat > prompt; echo "$CURSOR_DATA_DIR ${#CURSOR_API_KEY}" > env; } 2>/dev/null'
    printed = "".join(f"printf '%s\\n' {shlex.quote(json.dumps(event))}\n" for event in events)
    program = machine.home / "cursor-agent"
    program.write_text(f"#!/bin/bash\n{record}\n{printed}{then}\n")
    program.chmod(0o755)
    machine.env["DISPATCH_CURSOR_EXECUTABLE"] = str(program)


def test_a_run_and_its_resume(machine):
    shell = {"args": {"command": "ls"}, "result": {"success": {"stdout": "a.txt"}}}
    calls = tool("started", shellToolCall=shell), tool("completed", shellToolCall=shell)
    install(machine, INIT, says("Looking."), {"type": "thinking", "text": "hm"}, *calls, says("Done."), RESULT)

    record = machine.json("run", "cursor:fast", "the task", env={"CURSOR_API_KEY": "k" * 30})
    assert (record["outcome"], record["answer"], record["model"], record["steps"]) == ("done", "Done.", "Composer", 1)
    assert [record["usage"][f"{kind}_tokens"] for kind in ("input", "cached", "output")] == [100, 70, 5]
    patch = machine.dispatch("diff", record["id"]).stdout
    flags = f"--trust --workspace {record['workspace']} --sandbox disabled --force --model fast"
    assert f"+-p --output-format stream-json {flags}\n" in patch
    assert "+the task" in patch
    assert "/state 30\n" in patch

    machine.json("resume", record["id"], "more")
    assert "--model fast --resume chat-1\n" in machine.dispatch("diff", record["id"]).stdout


def test_a_question_uses_ask_mode(machine):
    install(machine, then='echo "{\\"type\\": \\"result\\", \\"result\\": \\"$*\\"}"')
    assert machine.dispatch("ask", "cursor", "why?").stdout.endswith("--sandbox disabled --mode ask\n")


@pytest.mark.parametrize(
    ("events", "then", "kind"),
    [
        ([], "echo 'Error: Authentication required.' >&2; exit 1", "auth"),
        ([INIT, says("Half")], "", "incomplete"),
        ([INIT, RESULT | {"is_error": True, "result": "You have hit your usage limit"}], "", "limit"),
    ],
)
def test_failures(machine, events, then, kind):
    install(machine, *events, then=then)
    assert machine.json("run", "cursor", "x")["error"]["kind"] == kind


def test_rejected_and_function_calls():
    def parsed(event):
        return dispatch_parse(json.dumps(event), "stdout", {})[0]

    rejected = parsed(tool("completed", editToolCall={"result": {"rejected": {"reason": "No."}}}))
    assert (rejected.ok, rejected.output) == (False, "No.")
    assert parsed(tool("started", function={"name": "lookup", "arguments": "{}"})).name == "lookup"


@pytest.mark.parametrize(
    ("output", "logged_in"), [('{"isAuthenticated": true}', True), ('{"isAuthenticated": false}', False), ("Hi", None)]
)
def test_the_auth_probe(inside, output, logged_in):
    install(inside, then=f"echo '{output}'")
    backend = api.load_backend("cursor")
    host = backend.host(BackendSettings(executable=inside.env["DISPATCH_CURSOR_EXECUTABLE"]))
    assert backend.call("auth_probe", host=host).logged_in is logged_in


def test_models(machine):
    install(machine, then=r"printf 'Available models\n\nauto - Auto (current)\nfast-1 - Fast 1\n\nTip: use --model\n'")
    listed = machine.dispatch("models", "cursor").stdout
    assert "fast-1" in listed
    assert "Tip" not in listed


WORDS = st.sampled_from(["args", "result", "success", "shellToolCall", "function", "name", "command", "content"])
JSON = st.recursive(st.none() | st.integers() | WORDS, lambda inner: st.lists(inner) | st.dictionaries(WORDS, inner))


@given(st.sampled_from(["started", "completed"]), JSON)
def test_a_tool_call_of_any_shape_is_one_event(subtype, call):
    assert len(dispatch_parse(json.dumps(tool(subtype, shellToolCall=call)), "stdout", {})) == 1


def test_of_the_login_a_worker_gets_the_access_token_alone(machine):
    machine.write({".config/cursor/auth.json": '{"accessToken": "short", "refreshToken": "long"}'}, machine.home)
    install(machine, INIT, RESULT, then="{ echo $CURSOR_AUTH_TOKEN; cat ~/.config/cursor/auth.json; } > seen; true")
    machine.json("run", "cursor", "the task", "--apply")
    assert (machine.repo / "seen").read_text() == "short\n"
