"""Each flow across two vendors' CLIs, against the scripted model."""

import json

import pytest

from dispatch_scaffold.model import Say, Shell, UsageLimit
from harness.machine import eventually

CHECK = ("--verify", "grep -q fixed a.txt")
FIX = [Shell("echo fixed > a.txt"), Say("Mended.")]


def cli_of(request):
    return "codex" if "responses" in request.path else "claude"


def verdict_of(word, *findings):
    return Say(json.dumps({"verdict": word, "summary": "So I find.", "findings": list(findings)}))


@pytest.fixture(autouse=True)
def both(machine, model):
    machine.use_real("codex", model, url_suffix="/v1", model_name="gpt-5.5")
    machine.use_real("claude", model, model_name="claude-sonnet-4-5")


def test_route_hands_over_at_a_real_limit(machine, model):
    model.script = lambda request: [Shell("echo half > b.txt"), UsageLimit()] if cli_of(request) == "codex" else FIX
    verdict = machine.json("route", "mend a.txt", "--with", "codex", "--with", "claude", *CHECK, "--max-cost", "5")

    assert [step["outcome"] for step in verdict["sessions"]] == ["limited", "passed"]
    assert [file["path"] for file in verdict["files"]] == ["a.txt", "b.txt"]
    assert "Another worker began this task" in model.turns[-1].text
    ranked = machine.json("rank", "--with", "codex", "--with", "claude")
    assert [(one["worker"], one["passes"], bool(one["cooling_until"])) for one in ranked] == [
        ("claude", 1, False),
        ("codex", 0, True),
    ]


def test_race(machine, model):
    model.script = lambda request: FIX if cli_of(request) == "codex" else [Shell("echo no > a.txt"), Say("All pass!")]
    verdict = machine.json("race", "mend a.txt", "--with", "claude", "--with", "codex", *CHECK)

    [other] = verdict["candidates"]
    assert (verdict["backend"], verdict["outcome"], other["outcome"]) == ("codex", "passed", "verify_failed")
    assert verdict["total"]["cost_usd"] == pytest.approx(verdict["usage"]["cost_usd"] + other["usage"]["cost_usd"])


@pytest.mark.parametrize("reviewer", ["codex", "claude"])
def test_review(machine, model, reviewer):
    machine.write({"a.txt": "suspect\n"})
    finding = {"file": "a.txt", "line": 1, "severity": "high", "message": "Wrong word."}
    model.script = [verdict_of("reject", finding)]
    verdict = machine.json("review", "--with", reviewer)

    assert (verdict["outcome"], verdict["review"]["findings"]) == ("rejected", [finding])
    assert "+suspect" in model.turns[-1].text


def test_solve_repairs_what_the_other_family_finds(machine, model):
    def script(request):
        if "Write a plan" in request.text:
            return [Say("1. Mend the first line.")]
        if "Review a change" in request.text:
            finding = {"severity": "high", "message": "It needs a b.txt."}
            return [verdict_of("approve") if "b/b.txt" in request.text else verdict_of("reject", finding)]
        return [*FIX, Shell("echo b > b.txt"), Say("Added.")]

    model.script = script
    machine.configure('[flows]\npool = ["codex", "claude"]\n')
    verdict = machine.json("solve", "mend a.txt", "--with", "codex", *CHECK)

    assert (verdict["outcome"], verdict["turns"]) == ("passed", 2)
    assert [step["worker"] for step in verdict["sessions"]] == ["codex", "codex", "claude", "claude"]
    repair = next(turn for turn in model.turns if "turned this change down" in turn.text)
    assert "Mend the first line" in repair.text
    assert "It needs a b.txt." in repair.text


@pytest.mark.parametrize("worker", ["codex", "claude"])
def test_a_killed_route_goes_on_in_the_same_conversation(machine, model, worker):
    model.script = [Shell("echo half > b.txt; sleep 600"), Say("Never said.")]
    flow = machine.json("route", "mend a.txt", "--with", worker, *CHECK, "--background")["id"]
    eventually(lambda: list(machine.state.glob("work/*/tree/*/b.txt")))
    killed = machine.json("kill", flow)

    model.script = [Shell("echo fixed > a.txt")] * 3 + [Say("Mended.")]
    verdict = machine.json("resume", flow)
    assert (verdict["id"], verdict["outcome"], verdict["turns"]) == (killed["id"], "passed", 2)
    assert [file["path"] for file in verdict["files"]] == ["a.txt", "b.txt"]
    assert "mend a.txt" in model.turns[-1].text
    assert "Go on with the task" in model.turns[-1].text
