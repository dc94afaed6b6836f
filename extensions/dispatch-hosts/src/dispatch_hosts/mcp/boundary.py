"""What a tool call may reach. Whoever starts the server decides that, and no argument changes it."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from dispatch_core import api


class Boundary:
    def __init__(self, roots: Sequence[Path]) -> None:
        self._default = roots[0].resolve()
        tops = [_top(root.resolve()) for root in roots]
        # Some hosts start their servers in the home folder or in /, which nobody meant as a project.
        self._roots = [top for top in tops if not Path.home().resolve().is_relative_to(top)]

    def folder(self, cwd: str) -> Path:
        """Resolve a call's `cwd`, and refuse one in which no job may start."""
        folder = Path(os.path.realpath(self._default / cwd))
        self.require(folder)
        if not folder.is_dir():
            raise api.DispatchError(f"{folder} is not a folder. Check `cwd`.")
        self.require(_top(folder))
        # The sandbox lets a worker read the folder that it starts in.
        if any(folder.is_relative_to(hidden) for hidden in api.hidden_paths()):
            raise api.DispatchError(f"{folder} is hidden from workers. Choose a project's folder.")
        return folder

    def file(self, path: Path) -> Path:
        """Resolve a file that a call names, and refuse one that the call may not have dispatch read."""
        real = Path(os.path.realpath(path))
        self.require(real)
        if not real.is_file():
            raise api.DispatchError(f"{real} is not a file. Write it first, or check its name.")
        self.folder(str(real.parent))
        return real

    def jobs(self) -> Iterator[api.ListedJob]:
        """Yield the jobs inside the roots, running ones first and then the newest. Reads only as many as are taken."""
        return (listed for listed in api.each_job() if self._holds(listed.record.repository))

    def _holds(self, folder: str | Path) -> bool:
        return any(Path(folder).is_relative_to(root) for root in self._roots)

    def require(self, folder: str | Path) -> None:
        if not self._holds(folder):
            roots = ", ".join(map(str, self._roots)) or "none, since the home folder and those above it do not count"
            raise api.DispatchError(
                f"{folder} is outside this server's roots ({roots}). The user can add one: `dispatch mcp --root DIR`."
            )


def require_resumable(job: api.Job, message: str | None) -> None:
    """Refuse to resume what the user has granted anything special, as the caller's words would then run with it."""
    if isinstance(job, api.CompositeJob) and job.goes_on_with(message):
        require_usual_job(job, "resume")
    else:
        _require_usual_session(api.show(job.result()), "resume")


def require_usual_job(job: api.Job, command: str) -> None:
    """Refuse a job that the user has granted anything special, as a whole or in a session that it may go on with."""
    if not isinstance(job, api.CompositeJob):
        _require_usual_session(job.record(), command)
        return
    _refuse_privileges(job, f"{command} {job.id}")
    for session in job.sessions():
        if session.backend != "none" and not session.discarded:
            require_usual_sandbox(session, command)


def _require_usual_session(session: api.Record, command: str) -> None:
    """Refuse a session for its own grants, and for those of a running job that would take up its next turn."""
    require_usual_sandbox(session, command)
    owner = api.job_of(session)
    if owner and owner.folder.is_running():
        _refuse_privileges(owner, f"{command} {session.id}")


def _refuse_privileges(job: api.CompositeJob, arguments: str) -> None:
    if privileges := job.state().privileges:
        raise api.DispatchError(
            f"{job.id} runs with {privileges[0]}, so it is left to the user: `dispatch {arguments}`."
        )


def require_usual_sandbox(record: api.Record, command: str) -> None:
    """Refuse a session that the user has granted anything special, and name the command that they can use."""
    configured = api.load_settings(Path(record.repository))
    # A record with no `not_held` is from before the network was filtered, and its next turn will be.
    was_opened = record.sandbox.network == "open" and record.sandbox.not_held is not None
    for widened, flag in (
        (not record.sandbox.enforced_by, "--sandbox none"),
        (record.in_place and record.sandbox.mode != "read-only", "--in-place"),
        (_paths(record.allow_write) - _paths(configured.allow_write), "--allow-write"),
        (_paths(record.allow_read) - _paths(configured.allow_read), "--allow-read"),
        (set(record.allow_host) - {host.strip().lower() for host in configured.allow_host}, "--allow-host"),
        (was_opened and configured.network != "open", "--network open"),
        (record.sandbox.registry_credentials and not configured.registry_credentials, "--registry-credentials"),
    ):
        if widened:
            raise api.DispatchError(
                f"Session {record.id} runs with {flag}, so it is left to the user: `dispatch {command} {record.id}`."
            )


def _paths(texts: Sequence[str]) -> set[Path]:
    return {Path(text).expanduser().resolve() for text in texts}


def _top(folder: Path) -> Path:
    """Return the top of the repository that holds the folder, all of which a worker would see."""
    repository = api.Repository.find(folder)
    return repository.root if repository else folder
