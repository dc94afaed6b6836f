"""What may be pushed. With no person looking, that is only what `--apply` would apply."""

from dispatch_core import api, command
from dispatch_github.publishing.work import Work


class NotPushed(api.DispatchError):
    exit_code = 1


def require_accepted(work: Work, unattended: bool) -> None:
    name = work.record.id
    try:
        api.require_accepted(work.job_id)
        api.require_accepted(name)
    except api.NotAccepted as refusal:
        advice = f"Read `dispatch diff {name}`. `dispatch pr {name} --force` pushes it anyway."
        raise api.DispatchError(f"{refusal.reason} {advice}") from None
    if unattended and not work.record.succeeded:
        raise _for_a_person(work, work.record.flagged)


def refuse_hazards(work: Work, unattended: bool, already_pushed: set[str]) -> None:
    """Refuse a key, and with no person looking any other hazard. `already_pushed` are the paths that it leaves alone.

    A push runs workflows and cannot be taken back, so `--force` does not lift this.
    """
    name = work.record.id
    keys = [one.path for one in work.record.hazards if one.kind == "key" and one.path not in already_pushed]
    if keys:
        raise NotPushed(
            f"{command.name_some(keys)} holds a key that the worker was given. "
            f'Have it taken out: `dispatch resume {name} "remove the key"`.'
        )
    if unattended and (paths := [one.path for one in api.unnamed_hazards(name) if one.path not in already_pushed]):
        raise _for_a_person(work, paths)


def require_verified(checked: api.Record, unattended: bool) -> None:
    if not (checked.succeeded if unattended else checked.applies_as_it_is):
        raise NotPushed(
            "The commit to push differs from the files that were verified, and on its own it is "
            f"{checked.outcome}. It may need work that you have not committed: dispatch show {checked.id}"
        )


def _for_a_person(work: Work, paths: list[str]) -> NotPushed:
    names = command.name_some(list(dict.fromkeys(paths)), 3) or "the patch"
    return NotPushed(f"A person must first read {names}, and can then run `dispatch pr {work.record.id}`.")
