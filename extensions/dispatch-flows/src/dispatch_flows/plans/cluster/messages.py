"""What travels between the machines of a cluster: commits as git bundles, options and verdicts. Never a key."""

import tempfile
from pathlib import Path

from msgspec import Struct

from dispatch_core import api
from dispatch_flows.plans.assignment import Assignment
from dispatch_flows.running.verdict import Verdict


class RemoteTask(Struct):
    token: str
    project: str  # names the checkout that a machine keeps for this repository
    root: str  # a commit of the plan's base with no history, which travels once for all tasks
    bundle: bytes  # from there to where the task starts
    assignment: Assignment  # its `cwd` is relative


class Report(Struct):
    """How a task is going."""

    host: str
    session: str | None
    worker: str | None
    used: dict[str, api.Usage]


class RemoteResult(Struct):
    report: Report
    verdict: Verdict
    bundle: bytes  # from the verdict's base to its commit


def topic(token: str, name: str) -> list[str]:
    """Name a place in the scheduler's metadata."""
    return ["dispatch", token, name]


def pack(repository: api.Repository, pin: str, commit: str, known: str | None = None) -> bytes:
    """Bundle the commit, without what the receiver has in `known`. It stays pinned, as git bundles only named ones."""
    repository.pin(pin, commit)
    excluded = [f"^{known}"] if known else []
    return repository.store.git.start("bundle", "create", "--quiet", "-", f"refs/dispatch/{pin}", *excluded).output()


def unpack(repository: api.Repository, bundle: bytes) -> None:
    """Add the bundle's objects to the repository, and no ref that the sender chose."""
    with tempfile.TemporaryDirectory(dir=api.extension_folder("cluster")) as folder:
        Path(folder, "bundle").write_bytes(bundle)
        repository.git("bundle", "unbundle", f"{folder}/bundle")
