"""The tools take any job's id."""

import os
import signal

import pytest

from dispatch_core import api

pytestmark = pytest.mark.anyio

GATED = 'until [ -e "$HOME/gates/go" ]; do sleep 0.05; done; echo two > a.txt'


async def test_the_work_of_a_flow_that_failed_is_not_applied_by_either_id(inside, connect):
    inside.write({"crash.sh": "exit 1"}, inside.repo / ".git")
    inside.configure(f'[backends.sh2]\nscript = "{inside.repo}/.git/crash.sh"')
    work = {"task": "echo two > a.txt", "verify": ["grep two a.txt"]}
    async with connect() as call:
        failed = await call("solve", workers=["sh"], plan=False, reviewer="sh2", **work)
        assert (failed["outcome"], api.show(failed["id"]).succeeded) == ("worker_failed", True)
        for name in (failed["flow"], failed["id"]):
            assert "only the user" in await call.refusal("apply", id=name)
    assert (inside.repo / "a.txt").read_text() == "one\n"


async def test_a_flow_that_died_is_resumed_unless_the_user_gave_it_more_than_a_host_can(inside, connect):
    flows = [inside.json("route", GATED, "--with", "sh", "--background", *more) for more in ([], ["--apply"])]
    for flow in flows:
        os.kill(flow["pid"], signal.SIGKILL)
    (inside.gates / "go").touch()
    usual, applying = (flow["id"] for flow in flows)
    async with connect() as call:
        assert (await call("wait", id=usual))["next"] == f"resume {usual} with no message"
        verdict = await call("resume", id=usual)
        assert (verdict["outcome"], verdict["id"]) == ("done", flows[0]["steps"][0]["session"])
        assert "runs with --apply" in await call.refusal("resume", id=applying)
        assert "needs a message" in await call.refusal("resume", id=verdict["id"])


async def test_an_answer_by_the_sessions_id_does_not_continue_a_flow_that_would_apply(inside, connect):
    asking = inside.json("route", "echo 'QUESTION: Which one do you want?'", "--with", "sh", "--apply")
    assert asking["outcome"] == "needs_input"
    async with connect() as call:
        assert "runs with --apply" in await call.refusal("resume", id=asking["id"], message="echo two > a.txt")
