"""Running verify on the change, and on other content for comparison."""

from collections.abc import Iterator
from contextlib import contextmanager

from dispatch_core.engine.commands import CommandRunner
from dispatch_core.sessions.meta import Spec
from dispatch_core.sessions.record import Verify
from dispatch_core.workspaces import verify_view
from dispatch_core.workspaces.workspace import Workspace


class Verifier:
    def __init__(self, spec: Spec, runner: CommandRunner) -> None:
        self.moved_aside: list[str] = []  # what the worker wrote that is not in the commit
        self.rewritten: list[str] = []  # the recorded files that verify changed
        self.was_switched = False
        self._spec = spec
        self._runner = runner

    def run_on_change(self) -> Verify:
        return self._runner.run(self._spec.verify, "verify")

    def run_on(self, tree: str, purpose: str) -> Verify:
        folder = self._runner.shell.folder
        if not isinstance(folder, Workspace):
            return self._run_elsewhere(tree, purpose)
        rewritten = verify_view.switch(folder, tree)
        if not self.was_switched:
            self.rewritten, self.was_switched = rewritten, True
        return self._runner.run(self._spec.verify, purpose)

    def _run_elsewhere(self, tree: str, purpose: str) -> Verify:
        """Run in a workspace made for this, since the user's own files are not ours to swap."""
        shell, spec = self._runner.shell.in_new_workspace(), self._spec
        workspace, runner = shell.folder, self._runner.moved_to(shell)
        assert isinstance(workspace, Workspace)
        try:
            workspace.build(workspace.repository.commit(f"{tree}^{{tree}}"))
            if spec.setup.lines and runner.run(spec.setup, "setup").status != "passed":
                return Verify("error")
            return runner.run(spec.verify, purpose)
        finally:
            workspace.remove()


@contextmanager
def verifying(spec: Spec, commit: str | None, runner: CommandRunner) -> Iterator[Verifier]:
    """Within the block, a workspace holds only what would be applied."""
    verifier, workspace = Verifier(spec, runner), runner.shell.folder
    if not (commit and isinstance(workspace, Workspace)):
        yield verifier
        return
    try:
        verifier.moved_aside = verify_view.show_only(workspace, commit)
        yield verifier
    finally:
        rewritten = verify_view.restore(workspace, verifier.was_switched)
    if not verifier.was_switched:
        verifier.rewritten = rewritten
