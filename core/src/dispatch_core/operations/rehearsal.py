"""Finding out how a worker would be launched, and refusing what could not work, without starting anything."""

from pathlib import Path

from msgspec import Struct

from dispatch_core.backends.contract import Launch
from dispatch_core.backends.workers import Worker, resolve_worker
from dispatch_core.engine.worker.launching import plan_turn
from dispatch_core.operations.task import Task, checked_prompt, to_spec
from dispatch_core.sessions.meta import Spec
from dispatch_core.sessions.pricing import price_of
from dispatch_core.sessions.store import Session, new_id
from dispatch_core.settings.load import load_settings
from dispatch_core.settings.schema import Billing, Settings
from dispatch_core.support import places
from dispatch_core.support.errors import DispatchError


class WorkerProfile(Struct):
    """A worker as it would start now. `endpoint` and `account` are as the history has them."""

    worker: Worker
    model: str | None  # with its CLI's default filled in
    provider: str | None
    billing: Billing
    endpoint: str
    account: str


def rehearse(task: Task) -> Launch | None:
    """Refuse the task as `start` would, but start nothing. Returns how its worker would be launched."""
    session = Session(new_id())
    spec = to_spec(task, session)
    if spec.repository:
        for revision in filter(None, (task.base, task.start)):
            spec.repository.commit_named(revision)
    return rehearse_turn(spec, session, checked_prompt(task.prompt))


def profile_of(name: str, settings: Settings, folder: Path, model: str | None = None) -> WorkerProfile:
    """Find out how a worker would start in a folder, whatever its task. Raises `DispatchError` if it could not."""
    worker = resolve_worker(name, settings, model)
    spec = Spec(backend=worker.backend, worker=worker.settings, root=folder, mode="none")
    plan = plan_turn(spec, Session(new_id()), folder, "Say nothing.", None)
    launch, identity = plan.launch, plan.identity
    return WorkerProfile(worker, launch.model, launch.provider, launch.billing, identity.endpoint, identity.account)


def rehearse_turn(
    spec: Spec, session: Session, prompt: str, conversation: str | None = None, interactive: bool = False
) -> Launch | None:
    """Refuse a turn that could not work, and note in `spec` the account that it would use."""
    if not spec.backend:
        return None
    plan = plan_turn(spec, session, spec.root, prompt, conversation, interactive)
    launch, spec.account, spec.identity = plan.launch, plan.account, plan.identity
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
