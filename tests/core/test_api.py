"""The Python API."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from dispatch_core import api, command
from harness.machine import ROOT


def test_runs_from_threads_and_a_repository_cannot_stand_in_for_our_modules(inside):
    inside.write({"msgspec.py": "raise SystemExit('the repository was imported')"})
    tasks = [api.Task("sh", f"echo {number} > {number}", [f"ls {number}"], apply=True) for number in range(3)]
    with ThreadPoolExecutor(3) as pool:
        assert [record.outcome for record in pool.map(api.run, tasks)] == ["passed"] * 3
    assert [(inside.repo / name).read_text() for name in "012"] == ["0\n", "1\n", "2\n"]


def test_work_is_handed_on_by_commit_and_can_be_verified_with_no_worker(inside):
    first = api.run(api.Task("sh", "touch first"))
    second = api.run(
        api.Task("sh2", "cat $PROMPT; cp first second", base=first.base, start=first.commit, context="So far")
    )
    assert "So far" in second.answer
    judged = api.run(api.Task(None, "Both", base=first.base, start=second.commit, verify=["ls first second"]))
    assert (judged.outcome, [file.path for file in judged.files]) == ("passed", ["first", "second"])
    assert api.reject(judged.id, "not like this").exit_code == 10
    with pytest.raises(api.DispatchError, match="--force"):
        api.apply(judged.id)


def test_the_core_names_no_vendor():
    vendors = ("codex", "deepseek", "gemini", "opencode", "copilot", "anthropic", "openai", "cursor-agent", "cursor's")
    sources = (ROOT / "core/src").rglob("*.py")
    assert [(path.name, name) for path in sources for name in vendors if name in path.read_text().lower()] == []


def test_a_task_that_may_change_nothing_is_still_verified(inside):
    outcomes = [api.run(api.Task("sh", "true", [check], allow_no_change=True)).outcome for check in ("true", "false")]
    assert outcomes == ["unproven", "verify_failed"]


def test_a_rehearsal_refuses_a_base_that_is_no_commit(inside):
    with pytest.raises(api.DispatchError, match="'typo' is not a commit"):
        api.rehearse(api.Task("sh", "true", base="typo"))


def test_one_pattern_in_place_of_a_list_is_refused(inside):
    """Taken letter by letter, its `*` would allow every path."""
    with pytest.raises(api.DispatchError, match="`only`"):
        api.rehearse(api.Task("sh", "true", only="src/**"))


def test_a_sessions_owner_can_name_the_step_that_follows_a_pass(inside):
    records = [api.run(api.Task("sh", "touch x", [check], tags={"next": "go on"})) for check in ("true", "false")]
    assert [command.next_command(record).split()[:2] for record in records] == [["go", "on"], ["dispatch", "resume"]]


def test_a_rejection_stands_beside_changed_checks(inside):
    inside.commit({"tests/check.sh": "false\n"})
    record = api.run(api.Task("sh", "echo true > tests/check.sh", ["sh tests/check.sh"]))
    assert record.applies_as_it_is
    assert api.reject(record.id, "It guts the check.").outcome == "checks_changed"
    with pytest.raises(api.NotAccepted, match="a reviewer rejected it"):
        api.apply(record.id)
    assert api.apply(record.id, force=True).applied
