"""A session's stored state, in the hands of whoever holds its lock."""

from functools import cached_property

from dispatch_core.engine.commands.filter_sandbox import git_sandbox
from dispatch_core.sessions.record import Record, Sandbox
from dispatch_core.sessions.store import Session
from dispatch_core.support.errors import DispatchError
from dispatch_core.workspaces.repository import Repository
from dispatch_core.workspaces.user_folder import UserFolder
from dispatch_core.workspaces.workspace import Workspace


class HeldSession:
    """A session's record, settings and files, for the holder of its lock.

    Only the supervisor and the functions that store a session's state change it. A step returns a result instead.
    """

    def __init__(self, session: Session) -> None:
        self.session = session
        self.meta = session.read_meta()
        self.spec = self.meta.spec
        self.record = session.read_record() or self._rebuilt_record()

    @property
    def folder(self) -> Workspace | UserFolder:
        """Where the worker works."""
        spec, home = self.spec, self.session.home
        return self.workspace or UserFolder(spec.repository, spec.root, home, lambda: git_sandbox(spec, home))

    @cached_property
    def workspace(self) -> Workspace | None:
        """None for a run in place."""
        spec, home = self.spec, self.session.home
        if spec.in_place or not spec.repository:
            return None
        path = spec.workspace_in(home)
        return Workspace(
            spec.repository, path, spec.alias, lambda: git_sandbox(spec, home), spec.path_dependencies, spec.sealed
        )

    @property
    def repository(self) -> Repository:
        if not self.spec.repository:
            raise DispatchError(f"Session {self.session.id} only read files, so it has no changes.")
        if not self.spec.repository.exists():
            raise DispatchError(
                f"The repository at {self.spec.root} is gone. Run this from where it is now, or discard the session."
            )
        return self.spec.repository

    def save(self) -> None:
        self.session.write_meta(self.meta)
        self.session.write_record(self.record)

    def _rebuilt_record(self) -> Record:
        """A record in place of one that is damaged."""
        verdict = self.session.read_record("verdict.json")
        if verdict and not self.session.live_marker.exists():
            return verdict
        return Record(
            id=self.session.id,
            backend=self.spec.backend or "none",
            model=self.spec.worker.model,
            repository=str(self.spec.root),
            workspace=str(self.folder.path),
            in_place=self.spec.in_place,
            sandbox=Sandbox(self.spec.mode, self.spec.enforcer),
            turns=len(self.meta.turns) + 1,
            usage=self.meta.usage,
        )
