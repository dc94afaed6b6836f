"""Which keys go with which kind of task. A default that does not fit a task is left out, and its own key refused."""

from typing import Any

from dispatch_flows.plans.file.problems import Complain
from dispatch_flows.plans.file.schema import Spec
from dispatch_flows.settings import AUTO

_OF_REVIEW = frozenset({"reviewer", "rounds", "adversarial"})
_OF_FLOWS = _OF_REVIEW | {"flow", "planner"}
_OF_ROUTING = frozenset({"wait_for_reset", "until_done"})
_OF_WORKERS = _OF_FLOWS | _OF_ROUTING | {
    "prompt", "prompt_file", "worker", "model", "effort", "role", "category", "retries", "idle_timeout", "max_cost",
    "max_tool_calls",
}  # fmt: skip
_OF_APPROVALS = frozenset({"approve", "needs", "title", "hold", "done"})


def fitting_spec(defaults: dict[str, Any], own: dict[str, Any], only_reads: bool, complain: Complain) -> Spec:
    """Make a task's spec from its own keys and the defaults that fit its kind."""
    spec = Spec(**defaults | own)
    left_out: set[str] = set()
    for keys, advice in _misfits(spec, only_reads):
        for key in sorted(keys.intersection(own) - left_out):  # one complaint for each key
            complain(f"'{key}' {advice}")
        left_out |= keys
    if spec.run:
        left_out.add("expect")  # a formatter adds no test
    if left_out.isdisjoint(defaults):
        return spec
    return Spec(**{key: value for key, value in defaults.items() if key not in left_out} | own)


def _misfits(spec: Spec, only_reads: bool) -> list[tuple[frozenset[str], str]]:
    """List the keys that this task cannot have, each set with the reason."""
    if spec.kind == "approval":
        others = frozenset(Spec.__struct_fields__) - _OF_APPROVALS
        return [(others, "has no use in a task that only waits for approval. Remove it, or add a prompt or 'run'.")]
    misfits = []
    if spec.run:
        misfits.append((_OF_WORKERS, "is for a worker, and a task with 'run' has none. Remove one of the two."))
    elif only_reads:
        misfits.append((_OF_FLOWS, "is for a task that changes files. Remove it, or let the task write."))
    else:
        if spec.flow != "solve":
            misfits.append((frozenset({"planner"}), 'goes with flow = "solve". Add that, or remove it.'))
        if spec.flow != "solve" and not spec.reviewer:
            misfits.append((_OF_REVIEW - {"reviewer"}, "is for a review. Name a reviewer, or remove it."))
        if spec.flow == "race":
            misfits.append((_OF_ROUTING, "does not go with a race. Remove one of the two."))
    if only_reads or spec.verify == []:
        advice = "is judged by verify, on a change. Remove it, or let the task write and be verified."
        misfits.append((frozenset({"expect"}), advice))
    if not spec.each:
        misfits.append((frozenset({"batch", "batch_tokens"}), "packs the files of 'each'. Add that, or remove it."))
    return misfits


def faults_of_race(spec: Spec) -> list[str]:
    faults = []
    if len(spec.worker) == 1 and spec.worker != [AUTO]:
        faults.append('a race needs two workers. Give a list, such as worker = ["A", "B"]; one may be named twice.')
    if spec.verify == []:
        faults.append("only a pass can win a race, and nothing would verify one. Give it a 'verify'.")
    return faults
