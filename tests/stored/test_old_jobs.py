"""The flows and plans of the first release are jobs like any other."""

import json
from pathlib import Path

from .sample import PLAN, empty_machine, restore


def test_they_are_listed_resumed_and_applied_by_their_ids():
    with empty_machine() as machine:
        restore(machine, json.loads(Path(__file__).with_name("format-1.json").read_text()))
        jobs = machine.json("sessions", "--jobs")
        plan, flow = (job["id"] for job in jobs[:2])
        assert (plan[:5], flow[:5], len(jobs)) == ("plan-", "flow-", 4)
        assert [job["outcome"] for job in jobs[:2]] == ["worker_failed", "done"]

        assert "kept too little to resume" in machine.dispatch("resume", flow).stderr
        assert machine.json("apply", flow)["applied"]

        assert "ended as worker_failed" in machine.dispatch("apply", plan).stderr
        machine.write({"plan.toml": PLAN.replace('"false"', '"cp one two"')})
        assert [file["path"] for file in machine.json("resume", plan)["files"]] == ["one", "two"]
