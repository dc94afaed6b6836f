"""The rule by which reviews clear or hold back a session's work."""

import json

from hypothesis import given
from hypothesis import strategies as st

from dispatch_core import api
from dispatch_core.sessions.reviews import Entry, Standing, standing

TURNS = st.integers(1, 5)
REVIEWS = st.lists(st.tuples(TURNS, st.booleans()))


def log_of(reviews):
    return [
        Entry("approved" if approves else "rejected", turn, f"tree {turn}", None if approves else api.Rejection("No."))
        for turn, approves in reviews
    ]


@given(REVIEWS, TURNS, REVIEWS, st.sets(TURNS))
def test_new_files_are_clear_after_a_rejection_only_through_a_later_approval_that_they_build_on(
    before, rejected, after, lineage
):
    approvals = [(turn, True) for turn, _ in after]
    log = log_of([*before, (rejected, False), *approvals])
    is_clear = standing(log, "new files", lineage) == Standing()
    assert is_clear == any(turn in lineage for turn, _ in approvals)
    assert bool(standing(log, f"tree {rejected}", lineage).rejection) == ((rejected, True) not in approvals)


def test_a_rejection_that_format_1_stored_stands_too(inside):
    name = api.run(api.Task("sh", "echo two > a.txt")).id
    folder = inside.state / "sessions" / name
    rejected = {"outcome": "rejected", "error": {"kind": "review", "message": "Not like this."}}
    meta, record = (json.loads((folder / file).read_text()) for file in ("meta.json", "status.json"))
    meta["turns"][0] |= rejected
    inside.write({"meta.json": json.dumps(meta), "status.json": json.dumps(record | rejected)}, folder)

    resumed = api.wait(api.resume(name, "cat $PROMPT").id)
    assert (resumed.outcome, "Not like this." in resumed.answer) == ("rejected", True)
    assert [api.approve(name).outcome, api.rewind(name, 1).outcome] == ["done", "done"]
