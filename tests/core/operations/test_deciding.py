"""What a later turn, or another caller, does to work that has been decided on."""

import pytest

from dispatch_core import api


def turn(name, text):
    return api.wait(api.resume(name, text).id)


def test_a_question_about_applied_work_is_answered_and_the_work_stays_applied(inside):
    applied = api.run(api.Task("sh", "echo two > a.txt", ["grep two a.txt"], apply=True))
    inside.write({"mine.txt": "mine\n"})
    answered = turn(applied.id, "echo Because.")
    assert (answered.outcome, answered.answer, answered.applied) == ("passed", "Because.", True)
    assert (answered.files, answered.evidence, answered.has_unapplied_work) == (applied.files, applied.evidence, False)
    failed = turn(applied.id, "exit 1")
    assert (failed.outcome, failed.applied) == ("worker_failed", True)
    assert turn(applied.id, "echo Still.").outcome == "passed"

    assert not api.rewind(applied.id).applied
    assert inside.git("status", "--porcelain") == "?? mine.txt"
    api.apply(applied.id)
    assert [file.path for file in turn(applied.id, "touch b.txt").files] == ["b.txt"]


def test_work_that_went_to_a_branch_or_an_address_stays_there_until_it_changes(inside):
    record = api.run(api.Task("sh", "echo two > a.txt"))
    api.apply(record.id, branch="topic")
    api.note_sent(record.id, record.commit, "elsewhere")
    after = [turn(record.id, text) for text in ("echo Because.", "touch b.txt")]
    assert [(one.applied, one.sent_to) for one in after] == [(True, "elsewhere"), (False, None)]


def test_a_caller_that_saw_another_revision_is_refused(inside):
    name = api.run(api.Task("sh", "echo two > a.txt")).id
    seen = api.revision_of(name)
    api.apply(name, seen=seen)
    for act in (api.discard, api.apply, api.rewind, lambda name, seen: api.resume(name, "true", seen=seen)):
        with pytest.raises(api.Changed):
            act(name, seen=seen)
    assert not api.rewind(name, seen=api.revision_of(name)).applied
