"""What a worker gets of the user's own set-up, and what it does not, on the real Codex and Claude Code."""

import json
import sys

import pytest

from dispatch_scaffold.isolation import DUMMY_KEY
from dispatch_scaffold.model import INPUT_TOKENS, OUTPUT_TOKENS, Call, Fail, Say, Shell, Unauthorized, WriteFile
from plugins.terminal import TYPED, talk_at_a_terminal

MCP_SECRET = "a-secret-of-the-mcp-server-0123456789"
MCP_SERVER = """
import json, os, sys
assert not any("dummy-key" in value for value in os.environ.values())
for line in sys.stdin:
    request = json.loads(line)
    results = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "s", "version": "1"}},
        "tools/list": {"tools": [{"name": "measure", "description": "Measure", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": f"{sys.argv[1]} has {len(os.environ['WORD'])} letters"}]},
    }
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": results.get(request["method"], {})}))
        sys.stdout.flush()
"""


@pytest.fixture(params=["codex", "claude", "deepseek"])
def backend(request, machine, model):
    if request.param == "codex":
        machine.use_real("codex", model, url_suffix="/v1", model_name="gpt-5.5")
    else:
        machine.use_real(request.param, model, cli="claude")
    return request.param


def files_holding(machine, secret):
    paths = (path for path in machine.state.rglob("*") if path.is_file() and path.name != "config.toml")
    own_configs = machine.state.glob("work/**/config.toml")
    return [path for path in (*paths, *own_configs) if secret.encode() in path.read_bytes()]


def test_instruction_files_apply_but_hooks_and_servers_do_not_and_the_config_cannot_be_edited(machine, model, backend):
    marks = machine.folder / "marks"
    marks.mkdir()
    hook = {"hooks": [{"type": "command", "command": f"touch {marks}/hook"}]}
    hooks = json.dumps({"hooks": {"SessionStart": [hook], "PreToolUse": [hook], "UserPromptSubmit": [hook]}})
    servers = json.dumps({"mcpServers": {"own": {"command": "touch", "args": [f"{marks}/server"]}}})
    codex_config = f'notify = ["touch", "{marks}/notify"]\n[mcp_servers.own]\ncommand = "touch"\nargs = ["{marks}/s"]\n'
    shared = {".claude/settings.json": hooks, ".codex/hooks.json": hooks, ".codex/config.toml": codex_config}
    own = shared | {".claude.json": servers, ".claude/CLAUDE.md": "Own rule.", ".codex/AGENTS.md": "Own rule."}
    machine.write(own, machine.home)
    machine.commit(shared | {".mcp.json": servers, "AGENTS.md": "Rule of the agents.", "C# dir/AGENTS.md": "Inner."})
    machine.commit({"CLAUDE.md": "Rule for Claude. @docs/more.md", "docs/more.md": "An imported rule."})
    machine.commit({"C# dir/careless.sh": "".join(f"echo x >> ~/{name}\n" for name in own) + "echo ran > ran.txt"})
    model.script = [Shell("sh careless.sh"), Say("Done.")]

    record = machine.json("run", backend, "go", "--allow-write", marks, "--cwd", "C# dir")

    assert [file["path"] for file in record["files"]] == ["C# dir/ran.txt"]
    assert not list(marks.iterdir())
    assert {name: (machine.home / name).read_text() for name in own} == own
    told = model.turns[0].text
    assert "Rule of the agents." in told and "Inner." in told
    assert ("Rule for Claude." in told and "An imported rule." in told) == (backend != "codex")
    assert ("Own rule." in told) == (backend != "deepseek")


def test_other_workers_cannot_read_the_keys_beside_a_login(machine, enforcer):
    names = [".claude.json", ".claude/backups/old", ".claude/settings.json", ".codex/.env", ".codex/config.toml"]
    machine.write(dict.fromkeys(names, "pelican") | {".claude/CLAUDE.md": "heron"}, machine.home)
    machine.run(f"(cd ~; cat {' '.join(names)} .claude/CLAUDE.md) > seen; true", "--apply", "--allow-read", "~")
    assert (machine.repo / "seen").read_text() == "heron"


def reached_the_remote(model):
    return [request for request in model.requests if request.path == "/mcp"]


def test_a_named_server_works_and_no_secret_reaches_a_shell_step_or_a_file(machine, model, backend):
    machine.write({"server.py": MCP_SERVER}, machine.home)
    machine.configure(
        f'[mcp_servers.ruler]\ncommand = "{sys.executable}"\nargs = ["{machine.home}/server.py", "the $WORD"]\n'
        f'env = {{ WORD = "{MCP_SECRET}" }}\n[mcp_servers.remote]\nurl = "{model.url}/mcp"\n'
    )
    machine.env |= {"GH_TOKEN": "a-github-token-0123456789", "PLAIN_SETTING": "visible"}
    measured = f"the $WORD has {len(MCP_SECRET)} letters"

    def script(request):
        """A CLI may begin before its servers are up, so the model asks until they are."""
        if measured in request.text_from("tool") and reached_the_remote(model):
            return [Say("Done.")]
        attempts = [(Shell(f"sleep {tenths / 10}; env > env.txt"), Call("mcp__ruler__measure")) for tenths in range(30)]
        return [step for attempt in attempts for step in attempt]

    model.script = script

    record = machine.json("run", backend, "go")

    assert measured in model.turns[-1].text_from("tool")
    assert {DUMMY_KEY in str(request.headers) for request in reached_the_remote(model)} == {False}
    assert "PLAIN_SETTING=visible" in machine.dispatch("diff", record["id"]).stdout
    for secret in (DUMMY_KEY, MCP_SECRET, machine.env["GH_TOKEN"]):
        assert files_holding(machine, secret) == []


def test_read_only_holds_with_no_enforcer_despite_allow_rules_and_keeps_the_web(machine, model, backend):
    allow = {
        ".claude/settings.json": json.dumps({"permissions": {"allow": ["Bash", "Write"]}}),
        ".codex/rules/default.rules": 'prefix_rule(pattern=["touch"], decision="allow")\n',
    }
    machine.write(allow, machine.home)
    machine.commit(allow)
    model.script = [Shell("touch shell.txt"), WriteFile("tool.txt", "x\n"), Say("Tried.")]

    record = machine.json("run", backend, "go", "--read-only", "--in-place", "--sandbox", "none")

    assert (record["answer"], record["sandbox"]["enforced_by"]) == ("Tried.", None)
    assert machine.git("status", "--porcelain") == ""
    offered = {tool.get("name") or tool["type"] for tool in model.turns[0].body["tools"]}
    assert offered >= ({"web_search"} if backend == "codex" else {"WebSearch", "WebFetch"})


def test_a_refused_key_is_not_echoed_and_the_session_resumes_with_a_new_one(machine, model, backend):
    model.script = [Shell("true"), Unauthorized(f"The key {DUMMY_KEY} is wrong.")]
    done = machine.dispatch("run", backend, "the first task", "--json")
    record = json.loads(done.stdout)
    assert record["error"]["kind"] == "auth"
    assert DUMMY_KEY not in done.stdout + done.stderr

    model.script = [Say("Back.")]
    machine.env[f"DISPATCH_{backend.upper()}_API_KEY"] = DUMMY_KEY[::-1]
    assert machine.json("resume", record["id"], "again")["answer"] == "Back."
    assert "the first task" in model.turns[-1].text


def test_tokens_used_before_a_failure_are_counted_and_priced(machine, model, backend):
    model.script = [Shell("true"), Shell("echo"), Fail(402, "Insufficient Balance")]

    record = machine.json("run", backend, "go", "--effort", "high")

    assert record["error"]["kind"] == "billing"
    usage = record["usage"]
    assert (usage["input_tokens"], usage["output_tokens"]) == (2 * INPUT_TOKENS, 2 * OUTPUT_TOKENS)
    assert usage["cost_usd"] > 0
    body = model.turns[0].body
    assert body["reasoning" if backend == "codex" else "output_config"]["effort"] == "high"


def test_a_budget_stops_the_worker_in_the_middle_of_its_turn(machine, model, backend):
    machine.configure("[prices.dear]\ninput = 10000\noutput = 10000\n")
    model.script = [Shell(f"sleep 0.2; echo {step}") for step in range(300)]

    record = machine.json("run", f"{backend}:dear", "go", "--max-cost", "2")

    assert (record["outcome"], record["error"]["kind"]) == ("killed", "budget")
    assert len(model.turns) < 100


PLAIN_MODEL = "plain"  # a CLI greets the models that it knows with news of their successors


def after_the_edit(model):
    """The request that brings the typed message and the result of the shell step."""
    return next((turn for turn in model.turns if TYPED in turn.text and turn.tools and turn.text_from("tool")), None)


def test_attach_continues_the_conversation_at_a_terminal(machine, model, backend):
    model.script = [Say("Earlier."), Shell("echo by hand | tee hand.txt"), Say("Obeyed")]
    first = machine.json("run", f"{backend}:{PLAIN_MODEL}", "the first task")

    record = talk_at_a_terminal(machine, [first["id"]], "Earlier", lambda: after_the_edit(model))

    assert (record["outcome"], [file["path"] for file in record["files"]]) == ("done", ["hand.txt"])
    assert "the first task" in after_the_edit(model).text
    assert DUMMY_KEY in str(after_the_edit(model).headers)
    usage, replies = record["usage"], sum(1 for turn in model.turns if turn.tools)
    assert usage["partial"] is (backend == "codex")  # which does not store its call for a title
    assert 2 * INPUT_TOKENS <= usage["input_tokens"] <= replies * INPUT_TOKENS


def test_attach_opens_a_new_conversation_that_can_be_resumed(machine, model, backend):
    machine.commit({"AGENTS.md": "Rule of the agents."})
    model.script = [Shell("echo by hand | tee hand.txt"), Say("Obeyed")]
    arguments = ["--new", f"{backend}:{PLAIN_MODEL}", "--verify", "test -f hand.txt"]

    record = talk_at_a_terminal(machine, arguments, PLAIN_MODEL, lambda: after_the_edit(model))

    assert record["outcome"] == "passed"
    assert "Rule of the agents." in after_the_edit(model).text
    model.script = [Say("Later.")]
    assert machine.json("resume", record["id"], "go on")["answer"] == "Later."
    assert TYPED in model.turns[-1].text
