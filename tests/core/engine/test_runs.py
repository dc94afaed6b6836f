"""Outcomes, exit codes, prompts, repair turns and resumes."""

import json
from pathlib import Path

import pytest

from harness.machine import event

EDIT = "echo two > a.txt\n"
REFUSED_KEY = event("failure", kind="auth", message="no")


@pytest.mark.parametrize(
    ("script", "options", "outcome", "exit_code", "kind"),
    [
        (EDIT, ["--verify", "grep two a.txt"], "passed", 0, None),
        (EDIT, ["--verify", "true"], "unproven", 0, None),
        (EDIT, [], "done", 0, None),
        (EDIT, ["--verify", "true", "--verify", "false"], "verify_failed", 1, None),
        (EDIT, ["--verify", "false | tail"], "verify_failed", 1, None),
        (EDIT + "exit 3", ["--verify", "true"], "worker_failed", 3, "crash"),
        (EDIT + "echo NO-RESULT", [], "worker_failed", 3, "incomplete"),
        (EDIT + event("finished") + "exit 1", [], "worker_failed", 3, "crash"),
        (EDIT + event("finished") + "sleep 999", ["--verify", "grep two a.txt"], "passed", 0, None),
        (REFUSED_KEY + "sleep 999", [], "worker_failed", 3, "auth"),
        (REFUSED_KEY, [], "worker_failed", 3, "auth"),
        ("while true; do echo .; sleep 0.05; done", ["--max-runtime", "0.3"], "timed_out", 4, "runtime"),
        ("sleep 999", ["--idle-timeout", "0.3"], "timed_out", 4, "idle"),
        ("echo 'HTTP 429 too many requests' >&2; exit 1", [], "limited", 5, "limit"),
        ("echo 'I handled the usage limit error'", ["--verify", "true"], "no_change", 6, None),
        ("echo 'QUESTION: which one?'", ["--verify", "true"], "needs_input", 11, None),
        ("echo fine", ["--read-only"], "done", 0, None),
    ],
)
def test_outcomes(machine, script, options, outcome, exit_code, kind):
    done = machine.dispatch("run", "sh", script, *options, "--json")
    record = json.loads(done.stdout)
    assert (record["outcome"], done.returncode, (record["error"] or {}).get("kind")) == (outcome, exit_code, kind)
    assert machine.fetch(record, f"refs/dispatch/{record['id']}/turn-1") == record["commit"]
    assert bool(record["files"]) == script.startswith(EDIT)


def test_the_record_has_the_contracts_fields_and_unknown_is_null(machine):
    record = machine.run(EDIT)
    assert record.keys() >= {
        "schema", "id", "backend", "model", "state", "outcome", "answer", "error", "pid", "workspace", "base",
        "commit", "patch", "files", "verify", "sandbox", "turns", "warnings", "usage",
    }  # fmt: skip
    assert record["usage"]["input_tokens"] is record["usage"]["cost_usd"] is record["verify"]["status"] is None
    folder = Path(record["patch"]).parent
    names = {"status.json", "meta.json", "prompt.txt", "progress.log", "transcript.jsonl", "verdict.json", "diff.patch"}
    assert names <= {path.name for path in folder.iterdir()}
    assert not any(path.stat().st_mode & 0o077 for path in [folder, *folder.iterdir()])
    assert "done (not verified)" in machine.dispatch("show", record["id"][-5:]).stdout


@pytest.mark.parametrize(
    ("verify", "limit"), [("no-such-command", "60"), ("./a.txt", "60"), ("sleep 999", "0.2")], ids=str
)
def test_a_verify_that_cannot_run_is_an_error_and_gets_no_repair_turn(machine, verify, limit):
    record = machine.run(EDIT, "--verify", verify, "--verify-timeout", limit, "--retries", "2")
    assert (record["outcome"], record["verify"]["status"], record["turns"]) == ("verify_failed", "error", 1)


@pytest.mark.parametrize(
    "prompt", ["--force is ignored", "-q should be quiet", 'it\'s "x"\n$(touch no) `id` ; *\n\n end ', "é€😀"]
)
def test_prompts_arrive_intact(machine, prompt):
    machine.write({"echo.sh": 'cp "$PROMPT" got'}, machine.folder)
    record = machine.run(prompt, env={"DISPATCH_SH_SCRIPT": str(machine.folder / "echo.sh")})
    assert Path(record["workspace"], "got").read_text().endswith(f"\n\n{prompt}")


@pytest.mark.parametrize("route", ["stdin", "file", "windows file"])
def test_a_large_prompt_arrives_intact(machine, route):
    prompt = 'cp "$PROMPT" got; exit\n' + "-$(x) 'é'\n" * 50_000
    saved = "\ufeff" + prompt.replace("\n", "\r\n") if route == "windows file" else prompt
    machine.write({"task.md": saved}, machine.folder)
    arguments = ["-"] if route == "stdin" else ["--prompt-file", machine.folder / "task.md"]
    record = machine.json("run", "sh", *arguments, stdin=prompt)
    assert Path(record["workspace"], "got").read_bytes().endswith(prompt.encode())


def test_a_repair_turn_gets_the_end_of_the_output_and_retries_run_out(machine):
    verify = "seq 100000; grep -q 9 a.txt"
    record = machine.run('echo $TURN > a.txt; cp "$PROMPT" got', "--verify", verify, "--retries", "2")
    assert (record["outcome"], record["turns"]) == ("verify_failed", 3)
    told = Path(record["workspace"], "got").read_text()
    assert "100000" in told
    assert len(told) < 2000


def test_resume_restores_the_session_from_anywhere_and_verifies_again(machine):
    machine.commit({"sub/b.txt": "b\n"})
    first = machine.json("run", "sh:small", "echo 1 > first", "--verify", "test -f second", cwd=machine.repo / "sub")
    assert first["outcome"] == "verify_failed"

    elsewhere = {"cwd": machine.home, "env": {"DISPATCH_SH_MODEL": "large"}}
    second = machine.json("resume", first["id"], "echo $MODEL $TURN > second", **elsewhere)
    assert (second["outcome"], second["turns"], second["workspace"]) == ("passed", 2, first["workspace"])
    assert [file["path"] for file in second["files"]] == ["sub/first", "sub/second"]
    assert Path(second["workspace"], "sub/second").read_text() == "small 2\n"


def test_a_read_only_session_resumes_read_only(machine):
    record = machine.json("resume", machine.run("true", "--read-only")["id"], EDIT + "true")
    assert (record["outcome"], record["files"]) == ("done", [])


def test_ask_prints_only_the_answer_even_outside_git(machine):
    machine.write({"plain/note": "forty-two\n"}, machine.folder)
    done = machine.dispatch("ask", "sh", "cat note", "-q", cwd=machine.folder / "plain")
    assert (done.stdout, done.stderr, done.returncode) == ("forty-two\n", "", 0)


def test_in_place_works_outside_git_and_can_be_undone(machine):
    folder = machine.folder / "plain"
    machine.write({"a.txt": "one\n"}, folder)
    record = machine.run(EDIT, "--in-place", "--verify", "grep two a.txt", cwd=folder)
    assert (record["outcome"], record["files"][0]["path"]) == ("passed", "a.txt")
    assert [path.name for path in folder.iterdir()] == ["a.txt"]
    assert machine.dispatch("rewind", record["id"]).returncode == 0
    assert (folder / "a.txt").read_text() == "one\n"


def test_in_place_the_users_edits_between_turns_are_not_the_workers(machine):
    first = machine.run(EDIT, "--in-place", "--verify", "touch dropping")
    machine.write({"mine.txt": "mine\n"})
    second = machine.json("resume", first["id"], "echo new > b.txt")
    assert [file["path"] for file in second["files"]] == ["a.txt", "b.txt"]
    machine.dispatch("rewind", first["id"])
    assert machine.git("status", "--porcelain").split() == ["??", "dropping", "??", "mine.txt"]


def test_a_verdict_stays_short_and_ends_with_the_next_command(machine):
    script = "for n in $(seq 300); do echo x > file$n; echo line $n; done\n"
    script += "".join(event("warning", message=f"warning {n}") for n in range(9))
    done = machine.dispatch("run", "sh", script, "--verify", "seq 5000; false")
    assert len(done.stdout.splitlines()) <= 20
    assert done.stdout.splitlines()[-1].startswith("next: dispatch resume")


def test_sessions_are_filtered_and_newest_first(machine):
    first, second = machine.run(EDIT)["id"], machine.json("run", "sh2", "exit 1")["id"]

    def listed(*filters):
        return [record["id"] for record in machine.json("sessions", *filters)]

    assert listed() == listed("--repo", ".", "--state", "finished") == [second, first]
    assert listed("--backend", "sh") == listed("--state", "done") == [first]
    assert listed("--repo", machine.home) == listed("--state", "running") == []


def test_the_demo_runs_the_true_engine_and_leaves_nothing(machine):
    done = machine.dispatch("demo", cwd=machine.home)
    assert done.returncode == 0
    assert "Only the workers are scripted" in done.stderr
    verdicts = [line.split() for line in done.stdout.splitlines() if " demo:" in line]
    assert [(words[0], words[2]) for words in verdicts] == [("checks_changed", "demo:lazy"), ("passed", "demo:honest")]
    assert done.stderr.index("verify failed") < done.stderr.index("turn 2") < done.stderr.rindex("verify passed")
    assert "+    return year % 4 == 0 and (year % 100" in done.stdout
    assert not machine.state.exists()


@pytest.mark.parametrize("closing", ["<&-", ">&-", "2>&-", "<&- >&- 2>&-"])
def test_a_run_needs_no_standard_stream(machine, closing):
    assert machine.execute(["sh", "-c", f"dispatch run sh 'touch x' --verify true {closing}"]).returncode == 0


def test_a_reader_that_leaves_early_is_not_reported_as_a_failed_verify(machine):
    leaves = "until [ -e ~/left ]; do sleep 0.05; done; dispatch run sh 'touch x' -q; echo $? > ~/code"
    machine.execute(["sh", "-c", f"({leaves}) | (exec <&-; touch ~/left)"])
    assert (machine.home / "code").read_text() == "141\n"
