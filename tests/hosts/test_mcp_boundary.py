"""No tool call turns off or widens the sandbox."""

import pytest

from dispatch_core import api

pytestmark = pytest.mark.anyio


async def test_no_tool_takes_an_argument_that_widens(connect):
    widening = {"sandbox": "none", "in_place": True, "allow_write": ["."], "force": True, "apply": True}
    async with connect() as call:
        for tool in (await call.client.list_tools()).tools:
            for name, value in widening.items():
                assert f"unknown key '{name}'" in await call.refusal(tool.name, **{name: value})


async def test_a_worker_and_its_verify_are_confined_and_a_question_writes_nothing(inside, connect):
    escape = f"touch {inside.repo}/escaped; true"
    async with connect() as call:
        assert (await call("run", worker="sh", task=f"touch new; {escape}", verify=[f"{escape}; ls new"]))[
            "outcome"
        ] == "passed"
        asked = await call("ask", worker="sh", question=f"{escape}; cat a.txt")
        assert asked["answer"] == "one"
        resumed = await call("resume", id=asked["id"], message=f"{escape}; echo again", verify=[escape])
        assert (resumed["answer"], resumed["verify"]) == ("again", "passed")
    assert not (inside.repo / "escaped").exists()


async def test_cwd_cannot_leave_the_roots(inside, connect):
    other = inside.folder / "other"
    inside.git("clone", "-q", ".", other)
    (inside.repo / "link").symlink_to(other)
    async with connect() as call:
        for cwd in (str(other), "../other", "link", ".."):
            assert "outside this server's roots" in await call.refusal("ask", worker="sh", question="ls", cwd=cwd)
            assert "outside" in await call.refusal("route", workers=["sh"], task="ls", cwd=cwd)
            assert "outside" in await call.refusal("verify", verify=["true"], cwd=cwd)
    assert api.sessions() == []
    async with connect(roots=[inside.repo, other]) as call:
        assert (await call("ask", worker="sh", question="pwd", cwd="link"))["answer"] == str(other)


async def test_the_home_folder_is_no_root_and_a_hidden_folder_is_no_cwd(inside, connect):
    inside.write({".config/gh/hosts.yml": "a secret"}, inside.home)
    async with connect(roots=[inside.home]) as call:
        assert "--root DIR" in await call.refusal("ask", worker="sh", question="ls")
    async with connect(roots=[inside.home / ".config"]) as call:
        assert "hidden from workers" in await call.refusal("ask", worker="sh", question="cat hosts.yml", cwd="gh")


async def test_another_projects_session_is_out_of_reach(inside, connect):
    other = inside.folder / "other"
    inside.git("clone", "-q", ".", other)
    session = inside.run("echo two > a.txt", cwd=other)["id"]
    async with connect() as call:
        assert (await call("sessions"))["items"] == []
        for tool in ("show", "wait", "diff", "kill", "apply", "review", "verify", "discard", "rewind"):
            assert "outside this server's roots" in await call.refusal(tool, id=session)
        assert "outside this server's roots" in await call.refusal("resume", id=session, message="true")
        assert "outside this server's roots" in await call.refusal("rate", id=session, score=5)


async def test_discard_and_rewind_reach_only_what_this_host_started(inside, connect):
    inside.write({".git/approve.sh": """echo 'Verdict: {"verdict": "approve", "summary": "Fine.", "findings": []}'"""})
    inside.configure(f'[backends.sh2]\nscript = "{inside.repo}/.git/approve.sh"')
    users = inside.run("touch users")["id"]
    async with connect() as call, connect() as other_host:
        flow = await call("route", workers=["sh"], task="touch hosts")
        # Working on the user's job does not make it the host's.
        await call("resume", id=users, message="touch more")
        review = await call("review", id=users, worker="sh2")
        for tool in ("discard", "rewind"):
            assert f"left to the user: `dispatch {tool} {users}`" in await call.refusal(tool, id=users)
            for name in (flow["flow"], flow["id"]):
                assert "not started from here" in await other_host.refusal(tool, id=name)
        await call("discard", id=review["flow"])
        assert (await call("discard", id=flow["id"]))["discarded"]
    assert api.show(flow["id"]).discarded
    assert (api.show(users).discarded, len(api.show(users).files)) == (False, 2)


async def test_a_conversation_keeps_its_jobs_through_a_restart_but_cannot_rewind_the_users_files(inside, connect):
    mine, in_place = (
        inside.run("echo two > a.txt", *flags, env={"CODEX_THREAD_ID": "mine"})["id"] for flags in ([], ["--in-place"])
    )
    async with connect() as call:

        async def is_refused(tool, job, thread):
            return (await call.client.call_tool(tool, {"id": job}, meta={"threadId": thread})).is_error

        assert await is_refused("discard", mine, "another")
        assert not await is_refused("discard", mine, "mine")
        assert await is_refused("rewind", in_place, "mine")
    assert (inside.repo / "a.txt").read_text() == "two\n"


@pytest.mark.parametrize(
    "flags",
    [
        ["--sandbox", "none"],
        ["--in-place"],
        ["--allow-write", "../home/tmp"],
        ["--allow-read", "../home/tmp"],
        ["--allow-host", "localhost:1"],
        ["--network", "open"],
    ],
)
async def test_a_session_that_the_user_widened_cannot_be_resumed(inside, connect, flags):
    session = inside.run("echo two > a.txt", *flags)["id"]
    async with connect() as call:
        assert f"runs with {flags[0]}" in await call.refusal("resume", id=session, message="true")
    assert api.show(session).turns == 1


async def test_paths_that_the_config_opens_to_every_run_do_not_stop_a_resume(inside, connect):
    inside.configure('allow_write = ["~/tmp"]')
    async with connect() as call:
        session = (await call("run", worker="sh", task="true"))["id"]
        assert (await call("resume", id=session, message="touch new"))["outcome"] == "done"


async def test_verify_cannot_borrow_what_the_user_granted_a_session(inside, connect):
    session = inside.run("touch x", "--sandbox", "none")["id"]
    async with connect() as call:
        assert "--sandbox none" in await call.refusal("verify", id=session, verify=["true"])
