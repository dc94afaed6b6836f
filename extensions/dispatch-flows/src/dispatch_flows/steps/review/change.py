"""The change that a reviewer is shown: a session's, the working tree's or a branch's."""

from pathlib import Path

from msgspec import Struct

from dispatch_core import api
from dispatch_flows.briefing.prompts import prompt, quoted

_MOST_PASTED = 30_000
_PATCH_FILE = "CHANGE-UNDER-REVIEW.diff"
# CLIs obey these files, so a change to them could tell its own reviewer what to say.
_INSTRUCTIONS = (
    "AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", ".cursorrules", "opencode.json",
    "opencode.jsonc", ".mcp.json", ".github/copilot-instructions.md", ".github/instructions/**", ".agents/**",
    ".claude/**", ".codex/**", ".cursor/**", ".gemini/**", ".opencode/**",
)  # fmt: skip


class Change(Struct):
    repository: api.Repository
    base: str
    commit: str
    session: api.Record | None = None  # whose work it is, if any

    @property
    def tree(self) -> str:
        return self.repository.tree(self.commit)

    def touches(self, path: str) -> bool:
        asked = ("diff-tree", "-r", "--name-only", self.base, self.commit, "--", f":(top,icase){path}")
        return bool(self.repository.git(*asked))

    def presented(self) -> tuple[str, str]:
        """Return the commit that the reviewer works in, and the words that give it the diff."""
        repository = self.repository
        options = ("-r", "--patch", "--find-renames", "--no-ext-diff", "--no-textconv")
        diff = repository.git.start("diff-tree", *options, self.base, self.commit).output()
        with repository.scratch_index() as git:
            git("read-tree", self.commit)
            instructions = (f":(top,glob,icase)**/{name}" for name in _INSTRUCTIONS)
            git("reset", "--quiet", "--no-refresh", self.base, "--", *instructions)
            if len(diff) <= _MOST_PASTED:
                words = prompt("diff-pasted", diff=quoted(diff.decode(errors="replace")))
            else:
                blob = git("hash-object", "-w", "--stdin", stdin=diff)
                git("update-index", "--add", "--replace", "--cacheinfo", f"100644,{blob},{_PATCH_FILE}")
                words = prompt("diff-by-path", path=_PATCH_FILE, base=self.base, commit=self.commit)
            tree = git("write-tree")
        commit = self.commit if tree == self.tree else repository.commit(tree, self.commit)
        return commit, words


def repository_at(folder: Path) -> api.Repository:
    if not folder.is_dir():
        raise api.DispatchError(f"{folder}, where the change was made, is gone. Put it back to review the change.")
    if not (repository := api.Repository.find(folder)):
        raise api.DispatchError(f"{folder} is not in a git repository, so no change can be reviewed. Run `git init`.")
    return repository


def of_session(record: api.Record) -> Change:
    if not record.outcome:
        raise api.DispatchError(f"Session {record.id} is still running. Review it after `dispatch wait {record.id}`.")
    if record.discarded:
        raise api.DispatchError(f"Session {record.id} was discarded, so there is nothing to review.")
    if not (record.files and record.base and record.commit):
        raise api.DispatchError(f"Session {record.id} changed nothing, so there is nothing to review.")
    return Change(repository_at(Path(record.repository)), record.base, record.commit, record)


def of_checkout(folder: Path, since: str | None) -> Change:
    """Take all that the user sees as the change, against HEAD or against where the branch left `since`."""
    repository = repository_at(folder)
    commit = repository.snapshot()
    before = _fork_point(repository, since, commit) if since else repository.resolve("HEAD")
    if before:
        base, _ = repository.starting_point(before)
    else:  # nothing is committed yet
        base = repository.commit(repository.git("mktree"))
    if repository.tree(base) == repository.tree(commit):
        remedy = "Check --base." if since else "Pass a session's id, or --base REF for a branch."
        raise api.DispatchError(f"Nothing differs from {since or 'HEAD'}, so there is nothing to review. {remedy}")
    return Change(repository, base, commit)


def _fork_point(repository: api.Repository, branch: str, commit: str) -> str:
    tip, _ = repository.starting_point(branch)
    _, found, _ = repository.git.start("merge-base", tip, commit).finish()
    if not found:
        raise api.DispatchError(f"'{branch}' shares no history with HEAD. Give the branch that this one came from.")
    return found.decode().strip()
