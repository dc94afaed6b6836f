"""A second workspace, for verifying other content while the session's own folder is in use or is the user's."""

from types import TracebackType

from dispatch_core.engine.commands.runner import CommandRunner
from dispatch_core.sessions.meta import Spec
from dispatch_core.support.errors import DispatchError
from dispatch_core.support.files import remove
from dispatch_core.workspaces.setup_output import note_setup
from dispatch_core.workspaces.workspace import Workspace


class SetupFailed(DispatchError):
    pass


class SideWorkspace:
    """Entering it checks out the commit and runs `setup`. Leaving it removes it."""

    def __init__(self, spec: Spec, runner: CommandRunner, name: str, commit: str) -> None:
        self.runner = runner.moved_to(runner.shell.in_new_workspace(name))
        assert isinstance(self.runner.shell.folder, Workspace)
        self.workspace = self.runner.shell.folder
        self._spec = spec
        self._commit = commit

    def __enter__(self) -> "SideWorkspace":
        try:
            provided = self.workspace.build(self._commit)
            if self._spec.setup.lines:
                if self.runner.run(self._spec.setup, "base-setup").status != "passed":
                    raise SetupFailed("The setup commands failed in a second workspace.")
                _, provided = note_setup(self.workspace, self._commit, provided)
            self.workspace.mark_ready(provided)
        except BaseException:
            self._remove()
            raise
        return self

    def __exit__(self, _kind: object, _error: object, _traceback: TracebackType | None) -> None:
        self._remove()

    def _remove(self) -> None:
        remove(self.workspace.home)
        remove(self.runner.shell.temporary)
