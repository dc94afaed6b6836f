"""`dispatch "TASK"`, which is `dispatch run` with the default worker and one repair turn."""

from typing import Any

import click

from dispatch_core.backends.workers import resolve_worker
from dispatch_core.cli.commands.run import run
from dispatch_core.cli.job_choice import can_ask
from dispatch_core.cli.printing import say
from dispatch_core.operations.task import Task
from dispatch_core.settings.load import load_settings
from dispatch_core.settings.schema import Settings


class TaskAlone(click.Command):
    def make_context(
        self, info_name: str | None, args: list[str], parent: click.Context | None = None, **extra: Any
    ) -> click.Context:
        context = run.make_context("run", ["WORKER", *args], parent, **extra)
        if context.resilient_parsing:
            return context
        options = context.params
        settings = load_settings(Task(None, "", cwd=options["cwd"]).folder)
        options["worker"] = announce_default_worker(settings, options["model"], options["effort"])
        if options["retries"] is None and "retries" not in settings.given:
            options["retries"] = 1
        return context


def announce_default_worker(settings: Settings, model: str | None, effort: str | None) -> str:
    """Return the worker for a command that names none, and tell the user who that is."""
    name = settings.worker or _signed_in_worker()
    worker = resolve_worker(name, settings, model, effort)
    details = [worker.backend if worker.backend != name else None, worker.settings.model]
    known = ", ".join(filter(None, details))
    say(f"worker: {name} ({known})" if known else f"worker: {name}", err=True)
    return name


def _signed_in_worker() -> str:
    from dispatch_core.accounts.default_worker import default_worker  # slow to import, and seldom needed

    return default_worker(_ask if can_ask() else None)


def _ask(names: list[str]) -> str:
    say("Several workers are signed in. The answer is saved; `dispatch config set worker NAME` changes it.", err=True)
    chosen: str = click.prompt("Which one gets your code?", type=click.Choice(names, case_sensitive=False), err=True)
    return chosen
