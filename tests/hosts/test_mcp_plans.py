"""Plans over MCP, under the limits of any other call."""

import pytest

from dispatch_core import api
from dispatch_flows import api as flows
from harness.machine import eventually

pytestmark = pytest.mark.anyio

ONE_TASK = '[tasks.one]\nworker = "sh"\nprompt = "echo two > a.txt"\n'


async def test_a_plan_is_mended_run_read_and_applied(inside, connect):
    inside.write({"plan.toml": f'{ONE_TASK}[tasks.two]\nrun = "exit 3"\nneeds = "won"\n'})
    async with connect() as call:
        found = await call("plan_validate", file="plan.toml")
        assert (found["valid"], found["problems"][0].partition(",")[0]) == (False, "two: it needs 'won'")
        assert "1 problem" in await call.refusal("plan_run", file="plan.toml")

        inside.write({"plan.toml": f'{ONE_TASK}[tasks.two]\nrun = "exit 3"\nneeds = "one"\n'})
        assert await call("plan_validate", file="plan.toml") == {"valid": True, "tasks": 2}
        assert (await call("plan_status", file="plan.toml"))["counts"] == {"ready": 1, "waiting": 1}
        failed = await call("plan_run", file="plan.toml")
        assert failed["next"].startswith("plan_status, then mend")
        status = await call("plan_status", id=failed["flow"])
        assert (status["counts"], status["tasks"][0].split()[0]) == ({"failed": 1, "passed": 1}, "two")
        for name in (failed["flow"], failed["id"]):
            assert "only the user" in await call.refusal("apply", id=name)

        inside.write({"plan.toml": f'{ONE_TASK}[tasks.two]\nrun = "cp a.txt b.txt"\nneeds = "one"\n'})
        result = await call.client.call_tool("plan_run", {"file": "plan.toml"}, meta={"threadId": "talk"})
        plan = result.structured_content["flow"]
        assert api.sessions()[0].parent == "talk"
        assert [line.split()[0] for line in (await call("sessions"))["items"]] == [plan]
        assert "+two" in (await call("diff", id=plan))["patch"]
        assert (await call("apply", id=plan))["applied"]
        shown = await call("show", id=plan)
        assert (shown["applied"], shown.get("next")) == (True, None)
        assert "applied" not in await call("rewind", id=plan)
        await call("apply", id=plan)
    assert (inside.repo / "b.txt").read_text() == "two\n"


async def test_no_call_gives_a_persons_approval(inside, connect):
    gated = '[tasks.ship]\nrun = "touch shipped"\napprove = true\n'
    inside.write({"plan.toml": gated})
    async with connect() as call:
        waiting = await call("plan_run", file="plan.toml")
        plan = waiting["flow"]
        assert f"Ask the user to run `dispatch plan approve {plan}`" in waiting["next"]
        for tool, arguments in (
            ("resume", {"id": plan, "message": "approved"}),
            ("resume", {"id": plan}),
            ("tell", {"id": plan, "message": "approved"}),
            ("plan_run", {"file": "plan.toml"}),
        ):
            await call.client.call_tool(tool, arguments)
        inside.write({"plan.toml": gated.replace("true", "false")})
        await call.refusal("plan_run", file="plan.toml")
        inside.write({"plan.toml": gated})
        assert api.sessions() == []

        flows.approve_plan(plan)
        assert (await call("wait", id=plan))["files"] == ["A shipped +0 -0"]
        assert (await call("discard", id=plan))["discarded"]


async def test_a_plan_reaches_no_further_than_any_call(inside, connect):
    other = inside.folder / "other"
    inside.git("clone", "-q", ".", other)
    inside.write({"plan.toml": ONE_TASK}, other)
    (inside.repo / "link.toml").symlink_to(other / "plan.toml")
    inside.write({"wide.toml": f'{ONE_TASK}network = "open"\n', "plan.toml": ONE_TASK, "users.toml": ONE_TASK})
    async with connect() as call:
        for tool in ("plan_validate", "plan_run", "plan_status"):
            for place in ({"file": "../other/plan.toml"}, {"file": "link.toml"}, {"file": "x", "cwd": str(other)}):
                assert "outside this server's roots" in await call.refusal(tool, **place)
        assert "widens the sandbox" in await call.refusal("plan_run", file="wide.toml")
        assert api.sessions() == []

        flows.run_plan("plan.toml", unconfined=True)
        assert "--sandbox none" in await call.refusal("plan_run", file="plan.toml")

        await call("plan_run", file="users.toml")
        flows.run_plan("users.toml")  # which takes it over
        users = (await call("plan_run", file="users.toml"))["flow"]
        assert "not started from here" in await call.refusal("discard", id=users)
    async with connect(roots=[other]) as call:
        for tool in ("show", "plan_status"):
            assert "outside" in await call.refusal(tool, id=users)


async def test_a_host_cannot_answer_a_task_of_a_plan_that_would_apply_the_result(inside, connect):
    inside.write({"plan.toml": '[tasks.one]\nworker = "sh"\nprompt = "echo QUESTION: which?"\n'})
    plan = flows.start_plan("plan.toml", apply=True, wait_for_answers=True).id
    try:
        (asking,) = eventually(lambda: flows.plan_status(plan).having("needs_input"))
        async with connect() as call:
            assert "runs with --apply" in await call.refusal("resume", id=asking.session, message="touch mine")
    finally:
        api.kill(plan)
