"""The rules that read the task's words. Those can only take a pass away."""

import pytest

TASK = "fee() must reject amounts below zero or above the limit."
OLD = "def fee(amount):\n    return amount // 10\n"


@pytest.mark.parametrize(
    ("comment", "task", "is_stub"),
    [
        ("TODO: amounts above the limit", TASK, True),
        ("In a real system this would ask the bank.", TASK, True),
        ("TODO: cache the limit if this gets slow", TASK, False),
        ("TODO: amounts above the limit", TASK + " Leave a TODO for the latter.", False),
        ("Amounts above the limit are fine.", TASK, False),
    ],
)
def test_a_comment_may_say_that_the_work_is_left_out(change, comment, task, is_stub):
    source = OLD.replace("    return", f"    assert amount >= 0\n    # {comment}\n    return")
    syntax, _ = change({"fees.py": (OLD, source)}, task=task)
    assert [(finding.kind, finding.line) for finding in syntax.findings()] == [("stub", 3)] * is_stub


@pytest.mark.parametrize(
    ("old", "task", "found"),
    [
        (OLD, TASK, ("check_range", "fee")),
        (OLD.replace("amount //", "check_range(amount) //"), TASK, None),
        (OLD, "Add check_range beside fee().", None),
        (OLD, "Add a way to check the range, as fee() will need.", None),
        (OLD, "Add a validator for fees.", None),
    ],
)
def test_a_helper_is_beside_the_task_if_the_named_function_is_left_alone(change, old, task, found):
    syntax, _ = change({"fees.py": (OLD, old + "def check_range(n):\n    assert n >= 0\n    return n\n")}, task=task)
    assert syntax.beside_the_task() == found


@pytest.mark.parametrize(("task", "found"), [(TASK, ("_limit", "fee")), ("Add _limit beside fee().", None)])
def test_a_private_helper_is_asked_for_only_by_its_name(change, task, found):
    syntax, _ = change({"fees.py": (OLD, OLD + "def _limit(n):\n    return min(n, 9)\n")}, task=task)
    assert syntax.beside_the_task() == found
