"""What any release stored opens, whole, in this one."""

import json
from pathlib import Path

import pytest

from .sample import PLAN, empty_machine, restore

SAMPLES = sorted(Path(__file__).parent.glob("format-*.json"))


def as_far_as(now, then):
    """`now` without the fields that were added since `then`."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: as_far_as(now[name], then[name]) for name in now if name in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_far_as, now, then))
    return now


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.stem)
def test_it_reads_as_it_did_and_the_work_goes_on(path):
    sample = json.loads(path.read_text())
    repaired, applied = sample["ids"]["repaired"], sample["ids"]["applied"]
    with empty_machine() as machine:
        restore(machine, sample)

        printed = {reading: machine.json(*reading.split()) for reading in sample["printed"]}
        assert as_far_as(printed, sample["printed"]) == sample["printed"]
        assert "turn 2" in machine.dispatch("watch", repaired).stdout
        [ranked] = machine.json("rank", "--with", "sh:m")
        assert (ranked["passes"], ranked["runs"], ranked["ratings"]) == (1, 1, 1)

        resumed = machine.json("resume", repaired, "echo $TURN > turn; echo $STANDIN_API_KEY | rev > key", "--apply")
        assert (resumed["outcome"], resumed["usage"]["input_tokens"]) == ("passed", 2000)
        machine.dispatch("rewind", applied)
        assert [(machine.repo / name).read_text() for name in ("turn", "a.txt")] == ["3\n", "one\n"]
        assert (machine.repo / "key").read_text().strip() == "a-stored-key"[::-1]

        machine.write({"plan.toml": PLAN.replace('"false"', '"cp one two"')})
        continued = machine.json("plan", "run", "plan.toml")
        assert [file["path"] for file in continued["files"]] == ["one", "two"]
        assert machine.json("plan", "status", "plan.toml")["tasks"][0] == printed["plan status plan.toml"]["tasks"][0]
        assert machine.json("recipe", "run", "usual")["outcome"] == "done"


def test_the_refs_of_format_1_leave_the_repository_and_the_work_survives_a_prune():
    sample = json.loads(SAMPLES[0].read_text())
    repaired = sample["ids"]["repaired"]
    with empty_machine() as machine:
        restore(machine, sample)
        old_refs = machine.git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/dispatch").split()
        assert old_refs

        machine.run("touch x")
        assert machine.git("for-each-ref", "refs/dispatch") == ""
        assert set(old_refs) <= set(machine.pins())

        machine.git("reflog", "expire", "--expire=now", "--all")
        machine.git("gc", "-q", "--prune=now")
        assert machine.json("apply", repaired)["applied"]
        assert (machine.repo / "turn").read_text() == "2\n"
