"""`run`: a task with no worker."""

from dispatch_core import api
from dispatch_flows import api as flows


def test_a_step_is_sandboxed_and_hands_on_its_changes_or_its_output(plans, inside, monkeypatch):
    inside.write({"private.txt": "mine"}, inside.home)
    monkeypatch.setenv("STANDIN_API_KEY", "0123456789abcdef0123")
    tasks = {
        "make": {"run": ["echo made > made", f"cat {inside.home}/private.txt > seen; echo $STANDIN_API_KEY >> seen"]},
        "look": {"run": "touch stray; echo finding 42", "read_only": True},
        "use": {"prompt": "cp made used; grep -o 'finding 42' $PROMPT | head -1 > told", "needs": ["make", "look"]},
        "idle": {"run": "true", "needs": "use"},
    }
    plans.write(tasks, {"model": "for-workers-only"})
    verdict = flows.run_plan(plans.file)
    contents = {file.path: inside.stored_file(verdict.commit, file.path) for file in verdict.files}
    assert (verdict.outcome, contents) == ("done", {"made": "made", "seen": "", "told": "finding 42", "used": "made"})
    assert [row[0] for row in api.query_history("SELECT backend FROM turns")] == ["sh"]


def test_a_step_that_was_cut_short_starts_afresh_and_keeps_to_its_scope(plans, inside):
    step = {"run": f"echo line >> a.txt; {plans.gate()}"}
    plans.write({"append": step | {"max_runtime": 0.5}, "stray": {"run": "touch b.txt c.md", "only": "*.{txt,py}"}})
    flows.run_plan(plans.file)
    late, stray = flows.plan_file_status(plans.file).tasks
    assert (late.outcome, "max_runtime allows longer" in late.reason) == ("timed_out", True)
    assert (stray.outcome, stray.reason) == ("out_of_scope", "Outside what the task allowed: c.md")

    plans.open_gate()
    plans.write({"append": step})
    assert inside.stored_file(flows.run_plan(plans.file).commit, "a.txt") == "one\nline"
