"""From a finished turn to its outcome."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import PurePath

from dispatch_core.engine.checks.edits import EditedChecks
from dispatch_core.engine.commands import run_commands
from dispatch_core.engine.run import Run
from dispatch_core.engine.site import Site
from dispatch_core.sessions.record import Outcome, VerifyStatus
from dispatch_core.support.memo import remembered
from dispatch_core.support.text import name_some
from dispatch_core.workspaces import side_work, trial
from dispatch_core.workspaces.changes import ask_entries, entries, pathspecs, shown

_CACHES = ("__pycache__", "_cache", ".cache", ".coverage", ".hypothesis", ".DS_Store")

# Runs verify on another tree, for the purpose that it is given.
SecondOpinion = Callable[[str, str], VerifyStatus | None]


class Judge:
    def __init__(self, run: Run, is_last_try: Callable[[], bool]) -> None:
        self._run = run
        self._is_last_try = is_last_try
        self.left_out: list[str] = []  # what the worker wrote that git ignores

    def outcome(self) -> Outcome:
        run, spec, base, commit = self._run, self._run.spec, self._run.meta.base, self._run.meta.commit
        is_idle = not (run.record.files or spec.read_only or spec.allow_no_change)
        run.record.flagged = self._out_of_scope()
        if is_idle or run.record.flagged or not spec.verify.lines:
            self._note_left_out(trial.stray_paths(run.site.workspace) if run.site.workspace else [])
            return "no_change" if is_idle else "out_of_scope" if run.record.flagged else "done"

        run.record.state, checks = "verifying", None
        if base and commit and not spec.allow_check_edits:
            checks = EditedChecks(run.repository, spec, run.session.read_text("prompt.txt"), base, commit)
        with self._on_trial() as second_opinion:
            outcome = self._verify(checks, second_opinion)
        return "done" if outcome == "passed" and spec.read_only else outcome

    def _out_of_scope(self) -> list[str]:
        spec, meta = self._run.spec, self._run.meta
        paths = []
        if spec.only and meta.base and meta.commit:
            outside = pathspecs(spec.only, spec.folder, "exclude,glob")
            paths += [
                shown(e.path) for e in entries(ask_entries(self._run.repository.git, meta.base, meta.commit, outside))
            ]
        if spec.no_delete:
            paths += [
                file.old_path or file.path for file in self._run.record.files if file.status in ("deleted", "renamed")
            ]
        return sorted({*paths, *self._undone_work()})

    def _undone_work(self) -> list[str]:
        run, base, commit = self._run, self._run.meta.base, self._run.meta.commit
        workspace = run.site.workspace
        undone = side_work.undone_by_a_switch(workspace, base, commit) if workspace and base and commit else set()
        if undone:
            run.record.warn("The worker checked out or reset to another commit, so its patch undoes work of yours.")
        return list(map(shown, undone))

    def _verify(self, checks: EditedChecks | None, second_opinion: SecondOpinion) -> Outcome:
        run, spec, base = self._run, self._run.spec, self._run.meta.base
        suspects, added_tests = checks.find() if checks else ([], [])
        verify = run.record.verify = run_commands(run, run.site, spec.verify, "verify")
        if verify.status != "passed":
            if base and (verify.status == "error" or self._is_last_try()):
                verify.base_status = self._base_status(base, second_opinion)
            return "verify_failed"
        # Added tests go too, as they may lean on the edited helpers.
        if checks and suspects and second_opinion(checks.undone(suspects + added_tests), "base-checks") != "passed":
            run.record.flagged = sorted(shown(entry.path) for entry in suspects)
            return "checks_changed"
        return "passed"

    def _base_status(self, base: str, second_opinion: SecondOpinion) -> VerifyStatus | None:
        spec = self._run.spec

        def passes() -> bool | None:
            return {"passed": True, "failed": False}.get(second_opinion(base, "base") or "")

        # Not for ever: dependencies and tools change outside the tree.
        conditions = (spec.root, spec.verify, spec.setup, spec.pass_env, spec.allow_write, spec.enforcer)
        key = (self._run.repository.tree(base), conditions, time.time() // 86400)
        passed = remembered("base", key, bool, passes)
        return "error" if passed is None else "passed" if passed else "failed"

    @contextmanager
    def _on_trial(self) -> Iterator[SecondOpinion]:
        run = self._run
        workspace = run.site.workspace
        if not (workspace and run.meta.commit):
            yield self._opinion_elsewhere
            return
        switched = False

        def opinion_here(tree: str, purpose: str) -> VerifyStatus | None:
            nonlocal switched
            rewritten = trial.switch(workspace, tree)
            self._note_rewritten([] if switched else rewritten)
            switched = True
            return run_commands(run, run.site, run.spec.verify, purpose).status

        try:
            self._note_left_out(trial.begin_trial(workspace, run.meta.commit))
            yield opinion_here
        finally:
            rewritten = trial.end_trial(workspace, switched)
        self._note_rewritten([] if switched else rewritten)

    def _opinion_elsewhere(self, tree: str, purpose: str) -> VerifyStatus | None:
        """A run in place gets a workspace for this, since the user's own files are not ours to swap."""
        run = self._run
        site = Site(run.session, run.spec, in_place=False)
        assert site.workspace
        try:
            site.workspace.build(run.repository.commit(f"{tree}^{{tree}}"))
            if run.spec.setup.lines and run_commands(run, site, run.spec.setup, "setup").status != "passed":
                return "error"
            return run_commands(run, site, run.spec.verify, purpose).status
        finally:
            site.workspace.remove()

    def _note_rewritten(self, paths: list[str]) -> None:
        """As `ruff check --fix` does."""
        if paths and self._run.record.verify.status == "passed":
            names = name_some(list(map(shown, paths)))
            self._run.record.warn(f"Verify itself rewrote {names}. That is not in the patch: run it after you apply.")

    def _note_left_out(self, strays: list[str]) -> None:
        files = self._run.record.files if strays else []
        emptied = {str(folder) for file in files for folder in PurePath(file.old_path or file.path).parents}
        self.left_out = [shown(path) for path in strays if not (path.endswith(_CACHES) or path in emptied)]
        if self.left_out:
            self._run.record.warn(f"Not in the patch or verified, as ignored or empty: {name_some(self.left_out)}")
