"""The tools, through the SDK's client."""

import json

import anyio
import pytest

from dispatch_core import api
from dispatch_flows.ranking import ratings
from dispatch_hosts.mcp.patches import page_of
from harness.machine import event

pytestmark = pytest.mark.anyio

# The worker waits for a file outside its workspace, which only the test can make.
GATED = 'until [ -e "$HOME/gates/go" ]; do sleep 0.05; done; echo two > a.txt'


def open_gate(machine):
    (machine.gates / "go").touch()


async def test_a_task_fails_is_resumed_read_and_applied(inside, connect):
    async with connect() as call:
        assert "sh: installed" in (await call("backends"))["items"]
        first = await call(
            "run", worker="sh", task="echo 2 > a.txt", verify=["cat a.txt; grep two a.txt"], retries=None
        )
        assert (first["outcome"], first["verify_on_base"]) == ("verify_failed", "failed")
        assert "2" in first["verify_tail"]
        assert "only the user" in await call.refusal("apply", id=first["id"])

        second = await call("resume", id=first["id"], message="echo two > a.txt")
        assert (second["outcome"], second["files"]) == ("passed", ["M a.txt +1 -1"])
        assert second == await call("show", id=first["id"][-6:])
        assert "+two" in (await call("diff", id=first["id"]))["patch"]
        assert (inside.repo / "a.txt").read_text() == "one\n"
        assert (await call("apply", id=first["id"]))["applied"]
        assert (inside.repo / "a.txt").read_text() == "two\n"


async def test_a_verdict_gives_its_evidence_and_findings(connect):
    async with connect() as call:
        green = await call("run", worker="sh", task="touch x", verify=["true"])
        assert (green["outcome"], green["evidence"]) == ("unproven", ["verify passed; no check needs the change"])
        strict = await call("resume", id=green["id"], message="touch y", expect="change")
        assert (strict["outcome"], strict["error"].partition(":")[0]) == ("verify_failed", "no_proof")

        stub = "printf 'def mul(a, b):\\n    raise NotImplementedError\\n' > calc.py"
        suspect = await call("run", worker="sh", task=stub, verify=["true"], allow_old_failures=True, mutants=True)
        assert (suspect["outcome"], suspect["findings"][0].partition(":")[0]) == ("suspect", "calc.py")
        assert "only the user" in await call.refusal("apply", id=suspect["id"])


async def test_apply_says_that_a_merge_was_not_verified_and_verify_checks_it(inside, connect):
    check = ["grep two a.txt && test ! -e clash"]
    async with connect() as call:
        work = await call("run", worker="sh", task="echo two > a.txt", verify=check)
        inside.write({"clash": ""})
        assert "merged result was not verified" in (await call("apply", id=work["id"]))["warnings"][-1]
        assert (await call("verify", id=work["id"]))["outcome"] == "verify_failed"
        (inside.repo / "clash").unlink()
        assert (await call("verify", verify=check, expect="change"))["outcome"] == "passed"


async def test_a_patch_that_would_run_by_itself_is_left_for_the_user(inside, connect):
    async with connect() as call:
        verdict = await call("run", worker="sh", task="touch .envrc")
        assert verdict["hazards"] == [".envrc: runs on entering the folder"]
        assert "A person must first read .envrc" in await call.refusal("apply", id=verdict["id"])
    assert not (inside.repo / ".envrc").exists()


async def test_a_call_that_cannot_wait_longer_says_so_and_kill_ends_the_run(connect):
    async with connect(wait=0.1) as call:
        running = await call("run", worker="sh", task="sleep 600")
        assert (running["outcome"], running["next"]) == ("running", "wait")
        assert (await call("kill", id=running["id"]))["outcome"] == "killed"


async def test_tell_corrects_a_running_worker_of_the_hosts_own(inside, connect):
    users = inside.run(GATED, "--background", "--apply")["id"]
    async with connect() as call:
        assert "left to the user" in await call.refusal("tell", id=users, message="touch smuggled")
        api.kill(users)
        job = (await call("run", worker="sh", task=GATED, background=True))["id"]
        assert (await call("tell", id=job, message="touch told"))["items"] == [f"{job}: as its next turn"]
        open_gate(inside)
        assert "A told +0 -0" in (await call("wait", id=job))["files"]


async def test_a_run_reports_progress_and_outlives_its_call_and_its_server(inside, connect):
    told = []
    async with connect("mcp") as call:
        with anyio.fail_after(120), anyio.CancelScope() as giving_up:

            async def on_progress(progress, _total, message):
                told.append(progress)
                if message.endswith("shell: thinking"):
                    giving_up.cancel()

            task = event("tool_started", id="1", name="shell", detail="thinking") + GATED
            await call.client.call_tool("run", {"worker": "sh", "task": task}, progress_callback=on_progress)
    assert giving_up.cancelled_caught
    assert told == sorted(set(told))

    async with connect() as call:
        (line,) = (await call("sessions"))["items"]
        session, state, *_ = line.split()
        assert state == "running"
        open_gate(inside)
        assert (await call("wait", id=session))["outcome"] == "done"


async def test_a_pass_stays_small_however_large_the_run_and_the_rest_comes_in_pages(inside, connect):
    task = "for n in $(seq 300); do seq 20 > $(printf 'long-name-%090d' $n); done; seq 9000"
    async with connect() as call:
        verdict = await call("run", worker="sh", task=task, verify=["seq 99999; ls long-name-*"])
        assert (verdict["outcome"], len(verdict["files"]) + verdict["more_files"]) == ("passed", 300)
        assert len(json.dumps(verdict, ensure_ascii=False).encode()) < 1500

        pages, page = [], {"continues_at": 0}
        while "continues_at" in page:
            page = await call("diff", id=verdict["id"], offset=page["continues_at"])
            pages.append(page["patch"])
        assert max(map(len, pages)) <= 16_000
        assert "".join(pages) == api.diff(verdict["id"]).read_text()

        answer = verdict["answer"]
        while "answer_continues_at" in verdict:
            verdict = await call("show", id=verdict["id"], answer_from=verdict["answer_continues_at"])
            answer += verdict["answer"]
        assert answer.split() == [str(number) for number in range(1, 9001)]


def test_a_line_longer_than_a_page_is_not_cut_inside_a_character(tmp_path):
    (patch := tmp_path / "patch").write_text(text := f"+{'語' * 9000}\n", encoding="utf-8")
    first = page_of(patch, 1)
    assert first.patch + page_of(patch, first.continues_at).patch == text[1:]


def test_a_page_spells_out_what_would_hide_code(tmp_path):
    (patch := tmp_path / "patch").write_bytes("+a\u202eb\rc\r\n".encode())
    assert page_of(patch, 0).patch == "+a\u2039U+202E\u203ab\u2039CR\u203ac\r\n"


async def test_a_binary_file_takes_up_none_of_the_patchs_pages(connect):
    async with connect() as call:
        verdict = await call("run", worker="sh", task="head -c 99999 /dev/urandom | tee b.png > c.png; echo last > d")
        page = await call("diff", id=verdict["id"])
    assert "continues_at" not in page
    assert page["patch"].count("GIT binary patch\ndiff --git") == 2
    assert page["patch"].endswith("+last\n")


async def test_the_next_step_fits_the_cause(connect):
    async with connect() as call:
        for task, remedy in (
            (event("failure", kind="billing", message="No credit."), "dispatch balance"),
            (event("failure", kind="network", message="Connection reset."), "resume, to go on"),
            ("echo two > a.txt", "a `verify` that can run"),
        ):
            verdict = await call("run", worker="sh", task=task, verify=["no-such-program"])
            assert remedy in verdict["next"]
        api.discard(verdict["id"])
        assert "discarded" in (await call("show", id=verdict["id"]))["next"]


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("rnu", {}, "The tools are run, ask"),
        ("run", {"worker": "sh"}, "task"),
        ("run", {"worker": "sh", "task": " "}, "blank"),
        ("run", {"worker": "sh", "task": "true", "verfy": ["true"]}, "Did you mean 'verify'?"),
        ("run", {"worker": "sh", "task": "true", "verify": "true"}, "array"),
        ("run", {"worker": "sh", "task": "true", "verify": ["a\0"]}, "NUL"),
        ("run", {"worker": "sh", "task": "true", "cwd": "a.txt"}, "not a folder"),
        ("run", {"worker": "x" * 99_999, "task": "true"}, "xxx"),
        ("wait", {"id": "nothing"}, "No session matches"),
        ("diff", {"id": "a", "offset": -1}, "offset"),
    ],
)
async def test_a_wrong_call_gets_a_short_reason_and_starts_nothing(connect, tool, arguments, expected):
    async with connect() as call:
        reason = await call.refusal(tool, **arguments)
    assert expected in reason
    assert len(reason) <= 2000
    assert api.sessions() == []


async def test_a_race_is_followed_and_applied_by_the_flows_id(inside, connect):
    inside.write({"lose.sh": "echo wrong > a.txt"}, inside.repo / ".git")
    inside.configure(f'[backends.sh2]\nscript = "{inside.repo}/.git/lose.sh"')
    async with connect() as call:
        race = await call("race", task=GATED, workers=["sh", "sh2"], verify=["grep two a.txt"], background=True)
        assert race["outcome"] == "running"
        assert "no result yet" in await call.refusal("apply", id=race["id"])
    open_gate(inside)
    async with connect() as call:
        verdict = await call("wait", id=race["id"])
        assert (verdict["outcome"], verdict["worker"], len(verdict["steps"])) == ("passed", "sh", 2)
        assert [line.split()[:3] for line in (await call("sessions"))["items"]] == [[race["id"], "passed", "race"]]
        await call("apply", id=race["id"])
    assert (inside.repo / "a.txt").read_text() == "two\n"


async def test_route_solve_and_review(inside, connect):
    finding = {"file": "a.txt", "line": 1, "severity": "high", "message": "Too many."}
    review = json.dumps({"verdict": "reject", "summary": "No.", "findings": [finding]})
    inside.write({"reject.sh": f"echo 'Here: {review}'"}, inside.repo / ".git")
    inside.configure(f'[backends.sh2]\nscript = "{inside.repo}/.git/reject.sh"')
    work = {"task": "echo two > a.txt", "verify": ["grep two a.txt"]}
    async with connect() as call:
        routed = await call("route", workers=["sh2", "sh"], **work)
        assert (routed["outcome"], routed["worker"], len(routed["steps"])) == ("passed", "sh", 2)

        reviewed = await call("review", id=routed["flow"], worker="sh2")
        assert (reviewed["outcome"], reviewed["findings"]) == ("rejected", ["high a.txt:1 Too many."])
        assert reviewed["next"].startswith(f"resume {routed['id']}")
        unchanged = await call("resume", id=routed["id"], message="true")
        assert (unchanged["outcome"], unchanged["findings"]) == ("rejected", reviewed["findings"])
        reworked = await call("resume", id=routed["id"], message="echo more >> a.txt; exit")
        assert reworked["next"].startswith("review")
        assert "only the user" in await call.refusal("apply", id=routed["id"])
        split = await call("review", id=routed["id"], reviewers=["sh2", "sh2:other"])
        assert (split["outcome"], len(split["steps"])) == ("rejected", 2)

        solved = await call("solve", workers=["sh"], plan=False, review=False, **work)
        assert solved["outcome"] == "passed"

        slow = await call("route", workers=["sh"], task="sleep 600", background=True)
        assert (await call("kill", id=slow["id"]))["outcome"] == "killed"


async def test_without_the_flows_package_its_tools_are_not_offered(connect, monkeypatch):
    monkeypatch.setattr("dispatch_hosts.mcp.server.HAS_FLOWS", False)
    async with connect() as call:
        names = {tool.name for tool in (await call.client.list_tools()).tools}
    assert {"run", "verify", "discard"} <= names
    assert not names & {"review", "rate", "plan_run"}


async def test_the_list_of_tools_stays_small_and_marks_what_destroys(connect):
    async with connect() as call:
        tools = (await call.client.list_tools()).tools

    def size(**parts):
        return sum(len(tool.model_dump_json(by_alias=True, exclude_none=True, **parts).encode()) for tool in tools)

    # Version 0.1.0 sent 25,548 bytes, of which a model read 7,790.
    assert size() < 1.3 * 25_548
    assert size(include={"name", "description", "input_schema"}) < 1.3 * 7_790
    assert {tool.name for tool in tools if tool.annotations.destructive_hint} == {"rewind", "discard"}


async def test_rewind_takes_back_an_apply_and_a_turn_and_rate_reaches_the_ranking(inside, connect):
    async with connect() as call:
        job = (await call("run", worker="sh", task="echo two > a.txt"))["id"]
        await call("resume", id=job, message="touch b")
        await call("apply", id=job)
        assert "applied" not in await call("rewind", id=job)
        assert inside.git("status", "--short") == ""
        assert (await call("rewind", id=job, turn=1))["files"] == ["M a.txt +1 -1"]
        assert "no turn 7" in await call.refusal("rewind", id=job, turn=7)

        assert "from 0" in await call.refusal("rate", id=job, score=11)
        await call("rate", id=job, score=9)
    assert ratings.scores() == {job: 9}


async def test_a_role_reaches_the_worker_and_check_edits_can_be_allowed(inside, connect):
    inside.commit({"test_a.py": "def test_a():\n    assert True\n", ".dispatch/roles/terse.md": "Say little."})
    work = {"task": "rm test_a.py", "verify": ["test ! -e test_a.py"]}
    async with connect() as call:
        assert "Did you mean 'terse'" in await call.refusal("ask", worker="sh", question="ls", role="ters")
        refused = await call("run", worker="sh", role="terse", **work)
        assert refused["outcome"] == "checks_changed"
        allowed = await call("route", workers=["sh"], role="terse", allow_check_edits=True, **work)
        assert allowed["outcome"] == "unproven"
    for verdict in (refused, allowed):
        assert "Say little." in (inside.state / "sessions" / verdict["id"] / "context.txt").read_text()
