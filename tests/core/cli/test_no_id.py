"""Commands that are given `last` or no id, parts of a diff, and logs."""

import subprocess

import pexpect

from harness.machine import DISPATCH, eventually


def test_with_no_id_a_command_means_the_latest_job_of_this_repository(machine):
    assert "No job has run in" in machine.dispatch("show").stderr
    name = machine.run("echo two > a.txt", "--verify", "true")["id"]
    inner = machine.repo / "inner"
    machine.git("init", "-q", inner)
    assert machine.dispatch("show", cwd=inner).returncode == 2
    machine.run("echo other > b.txt", cwd=inner)
    inner.rename(machine.folder / "inner")
    assert [machine.json(*words)["id"] for words in (["show"], ["wait"], ["show", "LAST"])] == [name] * 3

    check = machine.json("verify", "last")
    assert (check["verifies"], machine.json("show")["id"]) == (name, check["id"])
    assert machine.json("resume", "echo three > a.txt")["id"] == name
    machine.dispatch("ask", "sh", "echo an answer")
    assert "+three" in machine.dispatch("diff").stdout
    assert name in machine.dispatch("apply").stderr
    assert (machine.repo / "a.txt").read_text() == "three\n"
    machine.dispatch("rewind")
    assert (machine.repo / "a.txt").read_text() == "one\n"


def test_it_never_guesses_between_two_unapplied_results(machine):
    older, newer = (machine.run(f"touch {name}")["id"] for name in ("older", "newer"))
    for words in (["apply"], ["rewind"], ["resume", "touch more"], ["apply", ""], ["discard"]):
        assert machine.dispatch(*words).returncode == 2
    refusal = machine.dispatch("apply").stderr
    assert (older in refusal, newer in refusal, machine.git("status", "--short")) == (True, True, "")

    terminal = pexpect.spawn(DISPATCH, ["apply"], cwd=machine.repo, env=machine.env, encoding="utf-8", timeout=60)
    terminal.expect("Which one")
    terminal.sendline("2")
    terminal.expect(pexpect.EOF)
    assert machine.git("status", "--short") == "?? older"
    refusal = machine.dispatch("rewind").stderr  # it could mean the apply, or the newer job's turn
    assert (older in refusal, newer in refusal, machine.json("show", newer)["outcome"]) == (True, True, "done")
    assert machine.json("discard", "last")["id"] == newer


def test_kill_means_the_job_that_is_running(machine):
    running = machine.run("sleep 999", "--background")["id"]
    machine.run("touch done")
    assert (machine.json("kill")["id"], machine.json("show", running)["outcome"]) == (running, "killed")


def test_a_diff_can_be_limited_to_paths(machine):
    machine.commit({"src/old.txt": "kept\n" * 9, "src/[x].txt": "1\n", "src2/b.txt": "1\n"})
    machine.run("ln -sf src a.txt; mv src/old.txt z.md; echo 'diff --git a b' > 'src/[x].txt'; echo 2 > src2/b.txt")

    def paths(*words, **options):
        patch = machine.dispatch("diff", *words, **options).stdout
        return machine.git("apply", "--numstat", "--allow-empty", stdin=patch).split()[2::3]

    assert paths("--", "src") == ["src/[x].txt", "z.md"]
    assert paths("last", "--", "*.md", "src2/") == ["src2/b.txt", "z.md"]
    assert paths("--", "[x].txt", cwd=machine.repo / "src") == ["src/[x].txt"]
    assert "changed nothing in none" in machine.dispatch("diff", "--", "none").stderr
    assert machine.dispatch("diff", "--", "../elsewhere").returncode == 2


def test_log_prints_verify_setup_or_the_worker(machine):
    machine.commit({".dispatch.toml": 'setup = "echo preparing"'})
    machine.run("echo working; touch b", "--verify", r"printf 'checking\033]0;title\n'")
    assert "\nchecking" in machine.dispatch("log").stdout
    assert "\x1b" not in machine.dispatch("log").stdout
    assert "\npreparing\n" in machine.dispatch("log", "--setup").stdout
    assert "\nworking\n" in machine.dispatch("log", "--worker").stdout


def test_log_follows_until_the_job_ends(machine):
    verify = "echo first; until [ -e go ] || [ ! -e b ]; do sleep 0.05; done; echo second"
    record = machine.run("touch b", "--verify", verify, "--background")
    options = {"cwd": machine.repo, "env": machine.env, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([DISPATCH, "log", "--verify", "--follow"], **options) as following:
        eventually(lambda: following.stdout.readline() == "first\n")
        machine.write({f"{record['workspace']}/go": ""})
        assert following.stdout.read() == "second\n"
