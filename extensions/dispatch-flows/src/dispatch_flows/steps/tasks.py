"""From the task of a flow to the tasks of its sessions."""

from msgspec.structs import replace

from dispatch_core import api
from dispatch_flows.ranking.profiles import variant
from dispatch_flows.ranking.traits import tags_of
from dispatch_flows.running.control import Control


def given_to(name: str, task: api.Task) -> api.Task:
    """Make the task for one session of a flow, with the tags that ranking reads."""
    tags = {"variant": variant(api.resolve_worker(name, api.load_settings(task.folder), task.model))}
    tags |= tags_of(task.prompt)
    if api.verify_commands(task):
        tags["verified"] = "yes"
    return replace(task, worker=name, apply=False, tags=task.tags | tags)


def for_reading(task: api.Task, prompt: str, title: str) -> api.Task:
    """Make a planner's or reviewer's task: the flow's folder and limits, and none of the executor's rights."""
    return replace(
        task,
        prompt=prompt,
        title=title,
        base=task.start or task.base,
        start=None,
        read_only=True,
        sandbox="none" if task.sandbox == "none" else None,
        allow_write=[],
        verify=[],
        only=[],
        no_delete=False,
        expect=None,
        mutants=False,
        review_command=None,
        builds_on=None,
        apply=False,
    )


def from_one_base(task: api.Task, control: Control) -> api.Task:
    """Fix the task to a commit, so that the user's edits meanwhile reach none of its sessions."""
    return replace(task, base=control.remember("the base", str | None, lambda: _base_commit(task)))


def _base_commit(task: api.Task) -> str | None:
    repository = None if task.in_place else api.Repository.find(task.folder)
    if not repository:
        return task.base
    if not task.base:
        return repository.snapshot()
    return repository.resolve(task.base) or task.base
