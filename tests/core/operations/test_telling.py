"""Corrections for a running worker."""

import time

import pytest

from dispatch_core import api
from dispatch_scaffold.model import Say, Shell
from harness.machine import eventually


def held_back(machine, script):
    """A script that runs once `go` exists."""
    return f"until [ -e {machine.gates}/go ]; do sleep 0.05; done\n{script}"


def start(machine, script, **options):
    name = api.start(api.Task("sh", "touch $STATE/waiting; " + held_back(machine, script), **options)).id
    eventually((machine.state / "work" / name / "state/waiting").exists)
    return name


def test_a_correction_is_the_next_turn_and_comes_before_the_verdict_and_the_apply(inside):
    name = start(inside, "echo two > a.txt", verify=["true"], apply=True)
    assert "as its next turn" in inside.dispatch("tell", "echo three > a.txt").stdout
    assert api.tell(name, "touch b.txt") == [api.Told(name, at_once=False)]
    (inside.gates / "go").touch()

    record = api.wait(name)
    assert (record.turns, [file.path for file in record.files]) == (2, ["a.txt", "b.txt"])
    assert (inside.repo / "a.txt").read_text() == "three\n"
    with pytest.raises(api.DispatchError, match="dispatch resume"):
        api.tell(name, "too late")

    (inside.gates / "go").unlink()
    api.resume(name, held_back(inside, "echo Because."))
    api.tell(name, "echo In short.")
    (inside.gates / "go").touch()
    answered = api.wait(name)
    assert (answered.answer, answered.outcome, answered.applied) == ("In short.", record.outcome, True)
    assert not api.rewind(name, 1).applies_as_it_is  # it was never verified


def test_a_correction_during_verify_is_not_missed(inside):
    name = api.start(api.Task("sh", "echo two > a.txt", [held_back(inside, "true")], allow_read=[str(inside.gates)])).id
    eventually(lambda: api.show(name).state == "verifying")
    api.tell(name, "touch b.txt")
    (inside.gates / "go").touch()
    assert [file.path for file in api.wait(name).files] == ["a.txt", "b.txt"]


def test_a_correction_that_a_turn_ended_too_soon_for_goes_with_the_next_resume(inside):
    name = start(inside, "true")
    api.tell(name, "touch told.txt")
    assert "before the worker got your correction" in api.kill(name).warnings[0]
    record = api.wait(api.resume(name, "touch later.txt").id)
    assert (record.turns, [file.path for file in record.files]) == (2, ["later.txt", "told.txt"])


def test_claude_code_takes_a_correction_during_a_tool_call_and_during_its_last_answer(inside, model, monkeypatch):
    inside.use_real("claude", model)
    for variable, value in inside.env.items():
        monkeypatch.setenv(variable, value)
    told = []

    def script(request):
        """The model works on until it hears the first correction, and gets the second while it answers."""
        if not told:
            told.extend(api.tell("last", "Use tabs"))
        if "Use tabs" not in request.text:
            return [Shell(f"sleep 0.1; echo {number}") for number in range(500)]
        if len(told) == 1:
            told.extend(api.tell("last", "And add b.txt"))
            time.sleep(0.3)
        return [Say("Added." if "And add b.txt" in request.text else "Tabs it is.")]

    model.script = script
    record = api.run(api.Task("claude", "Indent it.", read_only=True))
    assert (record.outcome, record.answer, [one.at_once for one in told]) == ("done", "Added.", [True, True])
    assert "told: Use tabs" in map(api.progress_line, api.watch(record.id))
    assert model.turns[-1].text.count("Use tabs") == 1
