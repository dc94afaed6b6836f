import http.client
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from dispatch_scaffold.model import (
    Call,
    Fail,
    Say,
    ScriptedModel,
    Shell,
    Unauthorized,
    UsageLimit,
    WriteFile,
)

MESSAGES = "/v1/messages?beta=true"
RESPONSES = "/v1/responses"
CHAT = "/v1/chat/completions"
GEMINI = "/v1beta/models/m:generateContent"
GEMINI_STREAM = "/v1beta/models/m:streamGenerateContent?alt=sse"
every_format = pytest.mark.parametrize("path", [MESSAGES, RESPONSES, CHAT, GEMINI])


def send(model, path, body=None, method="POST"):
    connection = http.client.HTTPConnection(urlsplit(model.url).netloc, timeout=30)
    try:
        payload = json.dumps(body) if isinstance(body, dict) else body
        connection.request(method, path, payload, {"X-Api-Key": "key"})
        response = connection.getresponse()
        return response.status, response.headers, response.read().decode()
    finally:
        connection.close()


def post(model, path, body):
    status, _, text = send(model, path, body)
    assert status == 200, text
    return json.loads(text)


def conversation(path, turns=0, prompt="hello", **extra):
    """A prompt, then `turns` tool calls with their results."""
    user = {"role": "user", "content": prompt}
    if path == MESSAGES:
        call = {"role": "assistant", "content": [{"type": "tool_use", "name": "t"}]}
        result = {"role": "user", "content": [{"type": "tool_result", "content": "result"}]}
        return {"model": "m", "messages": [user, *[call, result] * turns], **extra}
    if path == RESPONSES:
        remark = {"role": "assistant", "content": [{"type": "output_text", "text": "First this."}]}
        turn = [remark, {"type": "function_call"}, {"type": "function_call_output", "output": "result"}]
        return {"model": "m", "input": [user, *turn * turns], **extra}
    if path == CHAT:
        turn = [{"role": "assistant", "content": None}, {"role": "tool", "content": "result"}]
        return {"model": "m", "messages": [user, *turn * turns], **extra}
    call = {"role": "model", "parts": [{"functionCall": {"name": "t"}}]}
    result = {"role": "user", "parts": [{"functionResponse": {"response": {"output": "result"}}}]}
    return {"contents": [{"role": "user", "parts": [{"text": prompt}]}, *[call, result] * turns], **extra}


def said(model, path, body):
    reply = post(model, path, body)
    if path == MESSAGES:
        return reply["content"][0]["text"]
    if path == RESPONSES:
        return reply["output"][0]["content"][0]["text"]
    if path == CHAT:
        return reply["choices"][0]["message"]["content"]
    return reply["candidates"][0]["content"]["parts"][0]["text"]


def chat_call(model, step, tools, system=""):
    model.script = [step]
    offered = [
        {"type": "function", "function": {"name": name, "parameters": {"properties": dict.fromkeys(keys)}}}
        for name, keys in tools.items()
    ]
    body = conversation(CHAT, tools=offered)
    body["messages"].insert(0, {"role": "system", "content": system})
    call = post(model, CHAT, body)["choices"][0]["message"]["tool_calls"][0]["function"]
    return call["name"], json.loads(call["arguments"])


@every_format
def test_the_conversation_decides_the_step(model, path):
    model.script = [Say("a"), Say("b"), Say("c")]
    assert [said(model, path, conversation(path, turns)) for turns in (2, 0, 1, 0)] == ["c", "a", "b", "a"]


@pytest.mark.parametrize(("script", "text"), [([Say("a"), Shell("ls")], "a"), ([Shell("ls")], "Done.")])
def test_a_finished_script_never_repeats_a_tool_call(model, script, text):
    model.script = script
    assert said(model, CHAT, conversation(CHAT, 5)) == text


def test_a_finished_script_repeats_its_failure(model):
    model.script = [Say("a"), Fail(503)]
    assert send(model, CHAT, conversation(CHAT, 5))[0] == 503


@pytest.mark.parametrize(
    "filler", ["Got it. Thanks for the context!", "[The previous response was interrupted before it completed.]"]
)
def test_a_turn_that_the_cli_made_up_is_not_counted(model, filler):
    model.script = [Say("a"), Say("b")]
    body = conversation(MESSAGES)
    body["messages"] += [{"role": "assistant", "content": filler}, *body["messages"]]
    assert said(model, MESSAGES, body) == "a"


def test_an_answer_from_an_earlier_script_is_still_counted(model):
    model.script = [Say("two\nlines")]
    body = conversation(CHAT)
    body["messages"] += [{"role": "assistant", "content": f"{said(model, CHAT, body)}\n"}, *body["messages"]]
    model.script = [Say("a"), Say("b")]
    assert said(model, CHAT, body) == "b"


def test_a_callable_script_serves_parallel_runs(model):
    model.script = lambda request: [Say(request.text.upper())]
    prompts = [f"task {number}" for number in range(16)]
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda prompt: said(model, CHAT, conversation(CHAT, 0, prompt)), prompts))
    assert answers == [prompt.upper() for prompt in prompts]


@every_format
def test_requests_are_recorded(model, path):
    body = conversation(path, 1)
    post(model, path, body)
    [request] = model.turns
    assert (request.path, request.model, request.body) == (path, "m", body)
    assert request.headers["x-api-key"] == "key"
    assert (request.text_from("user"), request.text_from("tool")) == ("hello", "result")
    assert "hello" in request.text


@pytest.mark.parametrize(
    ("path", "counts"),
    [
        (MESSAGES, ['"input_tokens": 60', '"cache_read_input_tokens": 40', '"output_tokens": 20']),
        (RESPONSES, ['"input_tokens": 100', '"cached_tokens": 40', '"output_tokens": 20']),
        (CHAT, ['"prompt_tokens": 100', '"cached_tokens": 40', '"completion_tokens": 20']),
        (GEMINI_STREAM, ['"promptTokenCount": 100', '"cachedContentTokenCount": 40']),
    ],
)
@pytest.mark.parametrize("step", [Say("payload"), Call("tool", {"key": "payload"})])
def test_a_stream_carries_the_reply_and_the_token_counts(model, path, counts, step):
    model.script = [step]
    _, headers, text = send(model, path, conversation(path, stream=True))
    assert headers["content-type"] == "text/event-stream"
    assert text.startswith(("event: ", "data: "))
    assert text.endswith("\n\n")
    assert [part for part in ["payload", *counts] if part not in text] == []


@pytest.mark.parametrize(
    ("tool", "keys", "arguments"),
    [
        ("Bash", [], {"command": "ls"}),
        ("run_shell_command", [], {"command": "ls"}),
        ("exec_command", [], {"cmd": "ls"}),
        ("bash", ["initial_wait"], {"command": "ls", "initial_wait": 600}),
    ],
)
def test_shell_uses_the_offered_tool(model, tool, keys, arguments):
    assert chat_call(model, Shell("ls"), {"read": [], tool: keys}) == (tool, arguments)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Write", {"file_path": "a", "content": "x\n\n"}),
        ("write", {"filePath": "a", "content": "x\n\n"}),
        ("create", {"path": "a", "file_text": "x\n\n"}),
        ("apply_patch", {"patchText": "*** Begin Patch\n*** Add File: a\n+x\n+\n*** End Patch\n"}),
    ],
)
def test_write_file_uses_the_offered_tool(model, tool, arguments):
    assert chat_call(model, WriteFile("a", "x\n\n"), {tool: list(arguments)}) == (tool, arguments)


@pytest.mark.parametrize(
    ("step", "tool", "types", "arguments"),
    [
        (Shell("ls"), "execute_command", {"Command": "string", "ask": "boolean"}, {"Command": "ls", "ask": False}),
        (Shell("ls"), "shell", {"command": "array"}, {"command": ["bash", "-c", "ls"]}),
        (Shell("ls"), "run_commands", {"commands": "array"}, {"commands": ["ls"]}),
        (WriteFile("a", "x"), "write_file", {"path": "string", "content": "string"}, {"path": "a", "content": "x"}),
        (WriteFile("a", "x"), "CreateFile", {"filepath": "string", "text": "string"}, {"filepath": "a", "text": "x"}),
    ],
)
def test_an_unknown_tool_is_called_as_its_schema_says(model, step, tool, types, arguments):
    schemas = {
        "write_notes": {"properties": {"text": {}}},
        "shell_output": {"properties": {"id": {}}},
        tool: {"properties": {name: {"type": kind} for name, kind in types.items()}, "required": list(types)},
    }
    model.script = [step]
    tools = [{"type": "function", "function": {"name": name, "parameters": one}} for name, one in schemas.items()]
    call = post(model, CHAT, conversation(CHAT, tools=tools))["choices"][0]["message"]["tool_calls"][0]["function"]
    assert (call["name"], json.loads(call["arguments"])) == (tool, arguments)


@pytest.mark.parametrize(
    ("path", "names"),
    [
        (MESSAGES, ["Bash", "Write"]),
        (RESPONSES, ["exec_command", "apply_patch"]),
        (CHAT, ["bash", "write"]),
        (GEMINI, ["run_shell_command", "write_file"]),
    ],
)
def test_a_tool_that_is_not_offered_is_still_attempted(model, path, names):
    model.script = [Shell("ls"), WriteFile("a", "x")]
    for turn, name in enumerate(names):
        assert f'"name": "{name}"' in send(model, path, conversation(path, turn))[2]


def test_copilot_gets_a_call_that_suits_what_is_on_disk(model, tmp_path):
    def write(path, tools=("create", "edit", "bash")):
        system = f"* Current working directory: {tmp_path}\n"
        return chat_call(model, WriteFile(path, "it's new\n"), dict.fromkeys(tools, ()), system)

    (tmp_path / "old").write_text("old\n")
    assert write("new")[0] == "create"
    assert write("old", tools=["view"])[0] == "create"
    assert write("old") == ("edit", {"path": "old", "old_str": "old\n", "new_str": "it's new\n"})
    subprocess.run(["sh", "-c", write("a folder/new")[1]["command"]], check=True)
    assert (tmp_path / "a folder/new").read_text() == "it's new\n"


def test_code_mode_wraps_only_the_tools_that_are_not_offered_directly(model):
    model.script = [Shell("ls"), Call("wait")]
    tools = [{"type": "custom", "name": "exec"}, {"type": "function", "name": "wait"}]
    offer = {"type": "additional_tools", "tools": [{"type": "namespace", "name": "ns", "tools": tools}]}
    calls = []
    for turn in (0, 1):
        body = conversation(RESPONSES, turn)
        body["input"].insert(0, offer)
        calls += post(model, RESPONSES, body)["output"]
    assert (calls[0]["type"], calls[0]["name"]) == ("custom_tool_call", "exec")
    assert 'tools["exec_command"]({"cmd": "ls"})' in calls[0]["input"]
    assert (calls[1]["type"], calls[1]["name"], calls[1]["namespace"]) == ("function_call", "wait", "ns")


def test_an_mcp_tool_is_called_in_its_servers_namespace(model):
    model.script = [Call("mcp__server__ping")]
    [call] = post(model, RESPONSES, conversation(RESPONSES))["output"]
    assert (call["namespace"], call["name"]) == ("mcp__server", "ping")


@every_format
def test_unauthorized(model, path):
    model.script = [Unauthorized("Wrong key.")]
    status, _, text = send(model, path, conversation(path))
    assert (status, json.loads(text)["error"]["message"]) == (401, "Wrong key.")


@every_format
def test_a_usage_limit_says_when_it_resets(model, path):
    model.script = [UsageLimit(resets_at=4_000_000_000)]
    status, headers, text = send(model, path, conversation(path))
    assert status == 429
    assert "reset after" in text if path == GEMINI else "4000000000" in str(headers)


@pytest.mark.parametrize(("body", "text"), [({"own": 1}, '{"own": 1}'), ("Bad gateway", "Bad gateway")])
def test_a_failure_can_bring_its_own_body_and_headers(model, body, text):
    model.script = [Fail(502, headers={"Retry-After": "7"}, body=body)]
    status, headers, received = send(model, CHAT, conversation(CHAT))
    assert (status, headers["retry-after"], received) == (502, "7", text)


def test_side_requests_bypass_the_script(model):
    model.script = [Unauthorized()]
    schema = {"properties": {"score": {"type": "INTEGER"}, "choice": {"enum": ["flash", "pro"]}}}
    routing = conversation(GEMINI, generationConfig={"responseJsonSchema": schema})
    assert json.loads(said(model, GEMINI, routing)) == {"score": 1, "choice": "flash"}
    assert said(model, MESSAGES, conversation(MESSAGES, system="You are a title generator."))
    assert post(model, "/v1/messages/count_tokens", {}) == {"input_tokens": 100}
    assert send(model, "/api/hello", method="HEAD")[0] == 200
    assert send(model, "/mistyped", method="GET")[0] == 404
    assert (len(model.requests), model.turns) == (5, [])


def test_a_task_about_titles_is_a_real_turn(model):
    model.script = [Say("real")]
    assert said(model, CHAT, conversation(CHAT, prompt="Write a title generator.")) == "real"


def test_fixed_json(model):
    model.serve_json("/oauth/token", {"token": "new"}, status=201)
    status, _, text = send(model, "/oauth/token?x=1", iter([b"grant_type=", b"refresh"]))
    assert (status, json.loads(text)) == (201, {"token": "new"})
    assert model.requests[0].body == "grant_type=refresh"


def test_a_faulty_script_or_request_gets_an_error_that_is_not_retried(model):
    model.script = lambda request: 1 / 0
    status, _, text = send(model, CHAT, conversation(CHAT))
    assert status == 400
    assert "ZeroDivisionError" in text
    assert send(model, CHAT, "not JSON")[0] == 400
    assert model.requests[-1].body == "not JSON"


def test_leaving_the_block_stops_the_server():
    with ScriptedModel() as model:
        address = urlsplit(model.url).netloc
    with pytest.raises(ConnectionRefusedError):
        http.client.HTTPConnection(address).connect()
    with pytest.raises(RuntimeError, match="not running"):
        _ = model.url
