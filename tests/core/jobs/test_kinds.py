"""The kind of job that the architecture page builds, in a package of its own."""

import os
import re
import signal
from pathlib import Path

import pytest

from harness.machine import ROOT, eventually

GATE = 'until [ -e "$HOME/gates/go" ]; do sleep 0.05; done\n'


def install(machine, module, entry_points):
    files = {
        "second_try.py": module,
        "second_try-0.dist-info/METADATA": "Name: second-try\nVersion: 0\n",
        "second_try-0.dist-info/entry_points.txt": "".join(f"[{group}]\n{line}\n" for group, line in entry_points),
    }
    machine.write(files, site := machine.folder / "site")
    machine.env["PYTHONPATH"] += f":{site}"


@pytest.fixture
def toy(machine):
    guide = (ROOT / "docs/how-to/job-kinds.md").read_text()
    rows = re.findall(r'\| `(dispatch\.\w+)` \| `(\w+) = "(.+)"` \|', guide)
    module = re.search(r"```python\n(.*?)```", guide, re.DOTALL)[1]
    install(machine, module, [(group, f"{name} = {target}") for group, name, target in rows])
    return machine


def test_every_command_takes_its_id_and_it_survives_a_crash_and_a_kill(toy):
    task = f'[ "$MODEL" = good ] || exit 1\n{GATE}echo two > a.txt'
    toy.write({"worker.sh": task}, toy.repo / ".git")
    toy.configure(f'[backends.sh]\nscript = "{toy.repo}/.git/worker.sh"')
    job = toy.json("retry", "mend it", "sh:bad", "sh:good", "--background")
    name = job["id"]
    eventually(lambda: len(toy.json("sessions")) == 2)
    assert [line.split()[:3] for line in toy.dispatch("sessions").stdout.splitlines()[1:]] == [
        [name, "running", "retry"]
    ]

    os.kill(job["pid"], signal.SIGKILL)
    lost = toy.dispatch("wait", name)
    assert (lost.returncode, lost.stdout.splitlines()[-1]) == (9, f"next: dispatch resume {name}")
    assert toy.json("resume", name, "--background")["state"] == "running"
    assert toy.json("kill", name)["outcome"] == "killed"
    assert "has no result" in toy.dispatch("apply", name).stderr

    (toy.gates / "go").touch()
    assert toy.json("resume", name)["outcome"] == "done"
    assert [(record["model"], record["turns"]) for record in toy.json("sessions")] == [("good", 2), ("bad", 1)]
    assert "The first try ended as worker_failed." in toy.dispatch("watch", name).stdout
    assert toy.dispatch("show", name).stdout.endswith(f"next: dispatch diff {name} && dispatch apply {name}\n")
    assert toy.json("apply", name)["applied"]
    assert (toy.repo / "a.txt").read_text() == "two\n"


def test_a_bug_in_a_kind_names_the_log_with_its_traceback(toy):
    (module,) = (toy.folder / "site").glob("*.py")
    module.write_text(module.read_text().replace("first.succeeded", "first.misspelt"))
    record = toy.json("retry", "true", "sh", "sh")
    assert record["outcome"] == "lost"
    log = re.search(r"Its log, (.+), ends with: AttributeError", record["error"]["message"])[1]
    assert "first.misspelt" in Path(log).read_text()


def test_a_refusal_reaches_the_caller_and_leaves_no_job(toy):
    refused = toy.dispatch("retry", "true", "nobody", "sh", "--background")
    assert (refused.returncode, "Unknown backend" in refused.stderr) == (2, True)
    assert list(toy.state.glob("extensions/retry/*")) == []


def test_a_missing_or_broken_kind_says_so_and_harms_no_session(machine):
    extras = [("dispatch.extras", "jobs.survey = surveys\ncommands.survey = surveys\ntask_options.tone = tones")]
    install(machine, "1 / 0", [("dispatch.jobs", "retry = second_try:SecondTry"), *extras])
    for arguments, words in (
        (["show", "retry-1"], "are broken: ZeroDivisionError"),
        (["show", "nothing-1"], "No installed package has ids that begin with 'nothing-'"),
        (["show", "survey-1"], "dispatch add surveys"),
        (["survey"], "dispatch add surveys"),
        (["run", "sh", "true", "--tone", "dry"], "dispatch add tones"),
    ):
        refused = machine.dispatch(*arguments)
        assert (refused.returncode, words in refused.stderr) == (2, True), refused.stderr
    assert machine.run("touch new")["id"] in machine.dispatch("sessions").stdout
