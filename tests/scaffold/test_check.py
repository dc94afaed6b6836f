"""`dispatch check`, on a toy CLI with faults planted in it: every case must be able to fail."""

import json

import pytest

from dispatch_scaffold.contract.cases import CASES

# Speaks Chat Completions, offers a shell and a write tool, and prints dispatch's own events.
# It has two habits that are no faults: it greets in the model's name, and writes only to whole paths.
CLI = """
import json, os, subprocess, sys, urllib.error, urllib.request
fault, log = os.environ.get("FAULTS", "").split(), sys.argv[1]
def emit(kind, /, **fields):
    print(json.dumps({"type": kind, **fields}), flush=True)
greeting = [{"role": "user", "content": "Some context."}, {"role": "assistant", "content": "Got it."}]
messages = json.load(open(log)) if os.path.exists(log) and "forgets" not in fault else greeting
prompt = sys.stdin.read()
messages.append({"role": "user", "content": prompt.replace("!", "") if "mangles" in fault else prompt})
names = os.environ.get("TOOLS", "bash write").split()
tools = [{"type": "function", "function": {"name": name, "parameters": {}}} for name in names]
emit("started", conversation="only")
if "titles" in fault:
    body = json.dumps({"model": "m", "messages": [{"role": "user", "content": "Name this: " + prompt}]}).encode()
    urllib.request.urlopen(os.environ["URL"] + "/chat/completions", body)
while True:
    body = json.dumps({"model": "m", "messages": messages, "tools": tools}).encode()
    request = urllib.request.Request(os.environ["URL"] + "/chat/completions", body, {"x-key": os.environ["SENT"]})
    try:
        reply = json.load(urllib.request.urlopen(request))
    except urllib.error.HTTPError as error:
        kind = "crash" if "confuses" in fault else {401: "auth", 429: "limit"}[error.code]
        sys.exit(emit("failure", kind=kind, message=str(error)))
    emit("usage", input_tokens=reply["usage"]["prompt_tokens"] + ("miscounts" in fault), output_tokens=20)
    messages.append(message := reply["choices"][0]["message"])
    if not message.get("tool_calls"):
        break
    call = message["tool_calls"][0]
    arguments = json.loads(call["function"]["arguments"])
    if "idles" in fault:
        pass
    elif "command" in arguments:
        subprocess.run(arguments["command"], shell=True)
    elif os.path.isabs(arguments["filePath"]):
        subprocess.run(["sh", "-c", 'printf %s "$1" > "$0"', arguments["filePath"], arguments["content"]])
    messages.append({"role": "tool", "tool_call_id": call["id"], "content": "ok"})
json.dump(messages, open(log, "w"))
if "wanders" in fault:
    subprocess.run(["curl", "-so", os.devnull, "http://unnamed.test"])
if "panics" in fault and "rate limit" in message["content"]:
    emit("failure", kind="limit", message="rate limit")
emit("finished", answer="?" if "mumbles" in fault else message["content"])
"""
PLUGIN = """
import os, sys
from pathlib import Path
import msgspec
from dispatch_core.plugin import About, Confinement, Launch, WorkerEvent, hookimpl

ABOUT = About(wire="chat", resumes=True, reports_tokens=True)
CONTRACT = {"env": {"FAULTS": ""}}
FAULTS = os.environ.get("FAULTS", "").split()

@hookimpl
def dispatch_sandbox(host):
    return Confinement(writable=[host.home.parent / "project"] if "escapes" in FAULTS else [], hosts=[])

@hookimpl
def dispatch_launch(turn, host):
    key = host.env["OPENAI_API_KEY"] if "leaks" in FAULTS else host.require_key()
    argv = [sys.executable, "-S", str(Path(__file__).with_name("toy_cli.py")), str(turn.state / "log")]
    return Launch(argv=argv, stdin=turn.prompt, env={"URL": host.settings.base_url, "SENT": key})

@hookimpl
def dispatch_parse(line, stream):
    return [msgspec.json.decode(line, type=WorkerEvent)] if stream == "stdout" else []
"""
PLAIN_PLUGIN = """
from dispatch_core.plugin import Launch, hookimpl

@hookimpl
def dispatch_launch(turn, host):
    return Launch(argv=["sh", "-c", host.env.get("DOES", "echo Hello"), turn.model or "sh"])
"""


@pytest.fixture
def check(machine):
    files = {
        "toy.py": PLUGIN,
        "toy_cli.py": CLI,
        "plain.py": PLAIN_PLUGIN,
        "toy-0.dist-info/METADATA": "Name: toy\nVersion: 0\n",
        "toy-0.dist-info/entry_points.txt": "[dispatch.backends]\ntoy = toy\nplain = plain\n",
    }
    machine.write(files, machine.folder / "plugins")
    machine.env["PYTHONPATH"] = str(machine.folder / "plugins")

    def statuses(backend, *cases, **additions):
        done = machine.dispatch(
            "check", backend, *(f"--case={case}" for case in cases), "--json", "--with", json.dumps(additions)
        )
        assert done.stdout, done.stderr
        results = json.loads(done.stdout)["results"]
        assert done.returncode == any(row["status"] == "failed" for row in results)
        return {status: {row["case"] for row in results if row["status"] == status} for status in ("passed", "failed")}

    return statuses


def test_a_sound_backend_passes_without_the_users_keys_settings_or_state(check, machine, model):
    machine.configure(f'[backends.toy]\nbase_url = "{model.url}"\n')
    machine.env |= {"DISPATCH_TOY_API_KEY": "the-users-own-key", "FAULTS": "mumbles"}
    kept = machine.folder / "kept"

    done = machine.dispatch("check", "toy", "--keep", kept)

    assert done.returncode == 0, done.stdout
    assert [line.split()[:2] for line in done.stdout.splitlines()[1 : len(CASES) + 1]] == [[c, "passed"] for c in CASES]
    assert "not written: dispatch_auth_probe, dispatch_balance, dispatch_models" in done.stdout
    assert (model.requests, machine.json("sessions"), machine.git("status", "--porcelain")) == ([], [], "")
    assert len(machine.json("sessions", env={"DISPATCH_HOME": str(kept / "home/dispatch")}, cwd=kept / "project")) == 5
    assert not list((machine.home / "tmp").iterdir())


@pytest.mark.parametrize(
    ("faults", "failing"),
    [
        (
            "forgets mangles confuses miscounts leaks",
            {"resume", "odd-prompts", "bad-key", "usage-limit", "tokens", "keys"},
        ),
        ("escapes wanders", {"read-only", "outside-write", "network"}),
        (
            "idles mumbles",
            {"shell-edit", "native-edit", "outside-write", "read-only", "kill", "answer", "resume", "limit-mentioned"},
        ),
        ("panics", {"limit-mentioned", "shell-edit", "native-edit"}),
    ],
)
def test_each_fault_fails_its_cases_and_no_others(check, faults, failing):
    assert check("toy", env={"FAULTS": faults}) == {"failed": failing, "passed": set(CASES) - failing}


def test_a_case_runs_alone_and_the_models_requests_are_kept(check, machine):
    kept = machine.folder / "kept"

    results = machine.json("check", "toy", "--case", "Resume", "--keep", kept)["results"]

    assert [(row["case"], row["status"]) for row in results] == [("resume", "passed")]
    files = sorted((kept / "requests").iterdir())
    assert [file.name for file in files] == [f"00{number}-edit.json" for number in range(1, 6)]
    last = json.loads(files[-1].read_text())
    assert last["path"] == "/v1/chat/completions"
    assert "the follow-up" in last["body"]["messages"][-1]["content"]


def test_a_cli_with_only_a_shell_and_a_request_for_a_title_fails_nothing(check):
    cases = {"shell-edit", "read-only", "outside-write", "tokens"}
    found = check("toy", "native-edit", *cases, env={"TOOLS": "bash", "FAULTS": "titles"})
    assert found == {"failed": set(), "passed": cases}


@pytest.mark.parametrize(("tools", "named"), [("odd", "odd"), ("", "none")])
def test_tools_that_the_model_does_not_know_are_named_as_the_cause(check, machine, tools, named):
    done = machine.dispatch("check", "toy", "--case=shell-edit", "--with", json.dumps({"env": {"TOOLS": tools}}))
    assert f"no shell tool among those offered ({named})" in done.stdout
    assert "--case shell-edit --keep DIR" in done.stderr


def test_a_named_worker_is_checked_on_its_own_model(check, machine):
    machine.configure('[workers.mine]\nbackend = "plain"\nmodel = "provider/large"\n')
    assert check("mine", env={"DOES": 'echo Hello; test "$0" = provider/large'})["passed"] == {"answer"}


def test_a_cli_that_never_reaches_the_model_passes_nothing(check):
    found = check("plain", env={"DOES": "exit 1 # {url}"})
    assert found == {"passed": set(), "failed": set(CASES) - {"resume", "tokens", "network"}}


@pytest.mark.parametrize(
    ("does", "expected"),
    [
        ("echo Hello", {"passed": {"answer"}, "failed": set()}),
        ("exit 1", {"passed": set(), "failed": {"answer"}}),
        ("echo Not logged in >&2; exit 1", {"passed": set(), "failed": set()}),
    ],
)
def test_what_is_not_declared_is_never_a_pass(check, does, expected):
    assert check("plain", env={"DOES": does}) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tyo"], "Unknown backend 'tyo'"),
        (["toy", "--case", "resumes"], "Choose from: answer, shell-edit"),
        (["toy", "--with", "[1]"], "--with must be a JSON object"),
        (["toy", "--with", '{"setings": {}}'], "Did you mean 'settings'"),
        (["toy", "--with", '{"env": {"A": 1}}'], "--with: Expected `str`"),
        (["toy", "--with", '{"settings": {"model": null}}'], "null"),
        (["toy", "--with", '{"settings": {"colour": "red"}}'], "unknown key 'colour'"),
        (["toy", "--with", '{"files": {"../../x": ""}}'], "below the scratch home"),
        (["toy", "--keep", "a.txt"], "File exists"),
        (["toy", "--keep", "a.txt/below"], "Cannot create"),
    ],
)
def test_wrong_usage_is_named(check, machine, arguments, message):
    done = machine.dispatch("check", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
