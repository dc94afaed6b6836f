"""`each`: batches, and files that an earlier task made."""

from hypothesis import given
from hypothesis import strategies as st

from dispatch_flows import api as flows
from dispatch_flows.plans.file.batches import BYTES_IN_A_TOKEN, pack
from dispatch_flows.plans.file.plan import Group
from dispatch_flows.plans.file.schema import Spec
from dispatch_flows.plans.store.journal import Attempt

files = st.dictionaries(st.text("abc", min_size=1, max_size=3), st.integers(0, 60), max_size=12)
limits = st.none() | st.integers(1, 20)


@given(files, files, limits, limits)
def test_batches_hold_every_file_once_within_their_limits_and_those_that_passed_stay(sizes, later, count, tokens):
    group = Group("g", Spec(batch=count, batch_tokens=tokens))
    batches = pack(group, sizes, [])
    assert [path for batch in batches for path in batch] == sorted(sizes)
    for batch in (batch for batch in batches if len(batch) > 1):
        assert count or tokens
        assert len(batch) <= (count or len(batch))
        assert not tokens or sum(map(sizes.get, batch)) <= tokens * BYTES_IN_A_TOKEN

    facts = {"stamp": "", "token": "", "base": "", "start": "", "state": "passed"}
    passed = [Attempt(task=f"g:{batch[0]}", batch=batch, **facts) for batch in batches]
    again = pack(group, sizes | later, passed)
    assert all(batch in again for batch in batches)
    assert sorted(path for batch in again for path in batch) == sorted(sizes | later)


def test_a_batch_fills_in_each_kind_of_text(plans, inside):
    inside.write({"a.py": "x" * 40, "b {1,2}.js": "x" * 40, "big.py": "x" * 400, "c.md": ""})
    task = {"each": "*.{py,js}", "batch_tokens": 50, "prompt": "Fix {path}.", "only": "{path}"}
    plans.write({"fix": task | {"verify": ["lint {paths}", "test {stem}"]}})
    small, big = flows.read_plan(plans.file).tasks()
    assert (small.name, big.name, small.prompt) == ("fix:a.py+1", "fix:big.py", "Fix a.py, b {1,2}.js.")
    assert small.verify == ["lint a.py 'b {1,2}.js'", "test a", "test 'b {1,2}'"]
    assert small.only == ["a.py", r"b \{1\,2\}.js"]


def test_it_matches_what_its_needs_made_and_stays_passed_once_applied(plans, inside):
    inside.commit({"old.in": ""})
    tasks = {
        "make": {"run": "rm old.in; touch 1.in 2.in '3{a,b}.in'"},
        "build": {"each": "*.in", "batch": 2, "run": "touch {stem}.out", "only": "{stem}.out", "needs": "make"},
        "none": {"each": "*.missing", "run": "false", "needs": "build", "allow_no_change": True},
        "tidy": {"run": plans.logged("tidy", "rm *.in"), "needs": "none"},
    }
    plans.write(tasks)
    verdict = flows.run_plan(plans.file, apply=True)
    assert [file.path for file in verdict.files if file.path != "old.in"] == ["1.out", "2.out", "3{a,b}.out"]
    names = ["make", "build:1.in+1", "build:3{a,b}.in", "none", "tidy"]
    assert [task.name for task in flows.plan_file_status(plans.file).having("passed")] == names

    plans.write(tasks | {"typo": {"each": "*.ni", "run": "true", "needs": "make"}})
    assert flows.run_plan(plans.file).error.message.startswith("typo: 'each' matches no file: *.ni")
    assert plans.log() == ["tidy"]
