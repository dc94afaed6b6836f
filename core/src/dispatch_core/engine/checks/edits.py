"""The edited checks of a session."""

from dispatch_core.checks import edits
from dispatch_core.sessions.meta import Spec
from dispatch_core.workspaces.repository import Repository


class EditedChecks(edits.EditedChecks):
    def __init__(self, repository: Repository, spec: Spec, _task: str, base: str, commit: str) -> None:
        rules = edits.CheckRules(spec.root, spec.verify.lines, spec.verify.folder, spec.protect)
        super().__init__(repository, rules, base, commit)
