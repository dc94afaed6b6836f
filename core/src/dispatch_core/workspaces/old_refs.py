"""Format 1 kept its commits under `refs/dispatch/` in the user's repository. This moves them to the store."""

from dispatch_core.support import places
from dispatch_core.workspaces.git import Git
from dispatch_core.workspaces.store import Store


def move_old_refs(store: Store, git: Git) -> None:
    """Move those of this state folder's sessions and extensions. Another DISPATCH_HOME moves its own."""
    listing = git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/dispatch")
    if not listing:
        return
    folders = [*places.state().glob("sessions/*"), *places.state().glob("extensions/*/*")]
    owners = {folder.name for folder in folders}
    refs = dict(line.split() for line in listing.splitlines())
    ours = {name: commit for name, commit in refs.items() if name.split("/")[0].split("-")[-1] in owners}
    for name, commit in ours.items():
        store.pin(name, commit, git)
    orders = "".join(f"delete refs/dispatch/{name}\n" for name in ours)
    git.start("update-ref", "--stdin", stdin=orders.encode()).finish()  # a read-only repository keeps them
