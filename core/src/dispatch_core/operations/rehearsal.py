"""Finding out how a worker would be launched, and refusing what could not work, without starting anything."""

from dispatch_core.backends.contract import Launch
from dispatch_core.engine.worker.launching import plan_turn
from dispatch_core.operations.task import Task, checked_prompt, to_spec
from dispatch_core.sessions.meta import Spec
from dispatch_core.sessions.pricing import price_of
from dispatch_core.sessions.store import Session, new_id
from dispatch_core.settings.load import load_settings
from dispatch_core.support import places
from dispatch_core.support.errors import DispatchError


def rehearse(task: Task) -> Launch | None:
    """Refuse the task as `start` would, but start nothing. Returns how its worker would be launched."""
    session = Session(new_id())
    spec = to_spec(task, session)
    if spec.repository:
        for revision in filter(None, (task.base, task.start)):
            spec.repository.commit_named(revision)
    return rehearse_turn(spec, session, checked_prompt(task.prompt))


def rehearse_turn(
    spec: Spec, session: Session, prompt: str, conversation: str | None = None, interactive: bool = False
) -> Launch | None:
    """Refuse a turn that could not work, and note in `spec` the account that it would use."""
    if not spec.backend:
        return None
    plan = plan_turn(spec, session, spec.root, prompt, conversation, interactive)
    launch, spec.account = plan.launch, plan.account
    if spec.present_limits.max_cost is None or launch.billing != "metered":
        return launch
    if not plan.backend.about.reports_tokens:
        raise DispatchError(f"{spec.backend} reports no tokens, so --max-cost cannot be kept. Use --max-runtime.")
    if not price_of(launch.model, launch.provider, load_settings().prices):
        raise DispatchError(
            f"--max-cost cannot be kept, as the price of {launch.model or 'the default model'} is not known. "
            f"Name a model, or add its price under [prices] in {places.config_file()}."
        )
    return launch
