"""Claude Code's conversations, as the real `claude` writes them."""

import json
import os
import subprocess

from playwright.sync_api import expect

from dispatch_scaffold.isolation import DUMMY_KEY
from dispatch_scaffold.model import Call, Say, Shell
from harness.machine import VENDOR_BIN, need

STRANGE_LINES = [
    b"not JSON",
    b"[1]",
    b"\xff\xfe",
    b'{"type": "from-the-future", "message": 7}',
    b'{"type": "user", "message": {"content": [null, 3, {"type": "hologram"}, {"type": "text", "text": {}}]}}',
    b'{"type": "assistant", "message": {"content": [{"type": "tool_use"}, {"type": "text", "text": "Still here."}]}}',
]


def test_conversations_show_their_flow_subagents_and_workers(machine, model, dashboard, page, gate):
    def agent(description, prompt):
        return Call("Agent", {"description": description, "prompt": prompt, "subagent_type": "general-purpose"})

    def script(request):
        said = request.text_from("user")
        if "INNER" in said:
            return [Shell("echo inner work"), Say("Found it.")]
        if "OUTER" in said:
            return [agent("Dig deeper", "INNER"), Say("Surveyed.")]
        if "Say hello" in said:
            return [Say("Hello.")]
        delegate = Shell("dispatch run sh 'echo 1 > b' --title Delegated")
        return [delegate, agent("Survey <b>it</b>", "OUTER"), Shell("exit 3"), Shell(gate("go")), Say("All done.")]

    model.script = script
    argv = [need("claude", VENDOR_BIN), "-p", "--permission-mode", "dontAsk", "--allowedTools=Bash,Agent", "--"]
    env = machine.env | {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_AUTH_TOKEN": DUMMY_KEY}
    env |= {f"CLAUDE_CODE_DISABLE_{name}": "1" for name in ("NONESSENTIAL_TRAFFIC", "BACKGROUND_TASKS")}
    page.goto(f"{dashboard.url}#/claude")
    expect(page.get_by_text("No conversations")).to_be_visible()

    rows, flow = page.locator(".list .row"), page.get_by_role("group", name="Flow")
    with subprocess.Popen([*argv, "Tidy the code"], env=env, cwd=machine.repo, stdin=subprocess.DEVNULL) as busy:
        try:
            rows.click()
            expect(flow.locator(".failed")).to_contain_text("exit 3")
            assert machine.execute([*argv, "Say hello"], env=env).returncode == 0
            expect(rows.locator(".name")).to_have_text(["Tidy the code", "Say hello"])
            expect(rows.locator(".mark")).to_contain_text(["busy", "closed"])
            expect(rows.first).to_contain_text("1 worker")
        finally:
            gate.open("go")
    assert busy.returncode == 0
    expect(flow).to_contain_text("All done.")
    expect(page.locator(".detail .marks")).to_contain_text("closed")
    expect(flow.locator(".prompt p")).to_have_text(["Tidy the code"])
    expect(page.locator(".branch[data-depth='1']")).to_contain_text("Survey <b>it</b>")

    name = page.url.rpartition("/")[2]
    [transcript] = (machine.home / ".claude/projects").glob(f"*/{name}.jsonl")
    with transcript.open("ab") as file:
        file.write(b"\n".join([*STRANGE_LINES, b'{"type": "user", "half a li']))
    expect(flow).to_contain_text("Still here.")

    page.locator(".branch[data-depth='2']", has_text="Dig deeper").click()
    expect(flow.locator(".call")).to_contain_text(["echo inner work"])
    page.get_by_role("group", name="Workers").get_by_text("Delegated").click()
    page.get_by_role("link", name="its conversation").click()
    expect(page.locator(".detail h2")).to_have_text("Tidy the code")

    # What a crash leaves: the pid now belongs to a younger process.
    stale = {"pid": os.getpid(), "sessionId": name, "startedAt": 1000, "status": "busy"}
    damaged = {path.with_suffix(".meta.json"): "{" for path in transcript.parent.glob("*/subagents/*.jsonl")}
    machine.write({"sessions/1.json": json.dumps(stale), "sessions/2.json": "[", **damaged}, machine.home / ".claude")
    shown = dashboard.get(f"claude/{name}")
    assert shown["conversation"]["status"] == "closed"
    assert sorted(each["title"] for each in shown["subagents"]) == ["INNER", "OUTER"]


def test_a_conversation_whose_process_was_never_seen_is_announced(machine, dashboard):
    project = machine.home / ".claude/projects/known"
    project.mkdir(parents=True)
    os.utime(project, (0, 0))  # a folder's time is too coarse to tell two changes in a row apart
    with dashboard.http.stream("GET", "api/changes?conversations=all") as stream:
        lines = stream.iter_lines()
        assert "data: conversations" in lines
        machine.write({"brief.jsonl": '{"type": "user", "message": {"content": "Quick one"}}\n'}, project)
        assert "data: conversations" in lines
    assert [row["title"] for row in dashboard.get("claude")["rows"]] == ["Quick one"]


def test_slash_commands_read_as_they_were_typed_with_their_output(machine, model, dashboard):
    model.script = [Say("Tidied.")]
    machine.write({".claude/commands/tidy.md": "Tidy $ARGUMENTS"})
    env = {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_AUTH_TOKEN": DUMMY_KEY}
    env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
    for arguments in (["/tidy the <b> tags"], ["--continue", "/usage"], ["--continue", "/compact"]):
        assert machine.execute([need("claude", VENDOR_BIN), "-p", *arguments], env=env).returncode == 0
    [transcript] = machine.home.glob(".claude/projects/*/*.jsonl")
    only_interactive = ["<bash-input>ls</bash-input>", "<bash-stdout>a.txt</bash-stdout><bash-stderr></bash-stderr>"]
    with transcript.open("a") as file:
        for text in [*only_interactive, "<div>is mine</div>"]:
            file.write(json.dumps({"type": "user", "message": {"content": text}}) + "\n")

    events = dashboard.get(f"claude/{transcript.stem}/events")["events"]
    prompts = [each["prompt"] for each in events if "prompt" in each]
    assert prompts == ["/tidy the <b> tags", "/usage", "/compact", "! ls", "<div>is mine</div>"]
    usage, compact, listing = (each["output"] for each in events if "output" in each)
    assert ("Total duration" in usage, compact.split()[0], listing) == (True, "Compacted", "a.txt")
    assert "command-" not in str(events)
