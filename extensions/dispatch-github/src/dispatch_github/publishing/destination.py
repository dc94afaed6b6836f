"""Where a pull request goes, and which of the user's commits would go along."""

from msgspec import Struct

from dispatch_core import api, command
from dispatch_github.gh.program import require_login
from dispatch_github.git.remotes import Remote, branches_of, choose_remotes, current_branch, fetch_tip
from dispatch_github.git.replaying import is_ancestor


class Destination(Struct):
    pushed: Remote
    target: Remote  # another than `pushed` if that is a fork
    base: str

    def head(self, branch: str) -> str:
        """Name a pushed branch as the target knows it."""
        if self.pushed.project.is_same(self.target.project):
            return branch
        return f"{self.pushed.project.owner}:{branch}"


def find_destination(repository: api.Repository, start: str, base: str | None) -> Destination:
    """With no `base`, choose the branch that the work began on if the target has it, and else its default branch."""
    pushed, target = choose_remotes(repository)
    require_login(target.project.host)
    if base:
        return Destination(pushed, target, base)
    own = current_branch(repository)
    tracked = repository.config.get(f"branch.{own}.merge", "").removeprefix("refs/heads/")
    tips, default = branches_of(repository, target.name, *filter(None, (tracked, own)))
    current = next((name for name in (own, tracked) if name in tips), None)
    if current and repository.resolve("HEAD") == start:
        return Destination(pushed, target, current)
    default_tip = default and fetch_tip(repository, target.name, default)
    is_on_default = default_tip and is_ancestor(repository, start, default_tip)
    if current and not is_on_default and is_ancestor(repository, start, "HEAD"):
        return Destination(pushed, target, current)
    if not default:
        raise api.DispatchError(f"{target.name} has no default branch. Push one, or name a branch with --base.")
    return Destination(pushed, target, default)


def unpushed_commits(repository: api.Repository, destination: Destination, start: str) -> dict[str, str]:
    """Map the id of each commit that a push of `start` would publish to a line that names it."""
    target, base = destination.target.name, destination.base
    if not (tip := fetch_tip(repository, target, base)):
        raise api.DispatchError(f"{target} has no branch '{command.exact_line(base)}'. Name another with --base.")
    if repository.git.start("merge-base", tip, start).finish()[0]:
        raise api.DispatchError(
            f"The work shares no commit with {base} of {target}. Name another branch with --base, "
            "or fetch more if this clone is shallow."
        )
    known = (tip, f"--remotes={target}", f"--remotes={destination.pushed.name}")
    log = repository.git.start("log", "--no-show-signature", "-z", "--format=%H %h %s", start, "--not", *known, "--")
    return {entry.partition(" ")[0]: command.one_line(entry.partition(" ")[2], 100) for entry in log.items()}
