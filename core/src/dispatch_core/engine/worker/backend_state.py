"""A backend's private state folder, which the worker can write and so cannot be trusted."""

from contextlib import suppress
from pathlib import Path

from dispatch_core.engine.worker.launching import Plan
from dispatch_core.support.files import is_inside, make_room, remove, write_atomically


def lay_out_state(plan: Plan) -> None:
    """Write the plugin's seeds, files and links, and the copies of the user's logins."""
    state = plan.turn.state
    state.mkdir(parents=True, exist_ok=True)
    plan.turn.cache.mkdir(parents=True, exist_ok=True)
    if not any(state.iterdir()):
        for name, source in plan.launch.seeds.items():
            write_atomically(make_room(state, name), source.read_bytes())
    for name, text in plan.launch.files.items():
        write_atomically(make_room(state, name), text.encode())
    for name, target in plan.launch.links.items():
        if isinstance(target, Path) and name not in plan.login_copies and target.exists():
            make_room(state, name).symlink_to(target)
    if plan.login_copies:
        write_atomically(_list_of_copies(state), "\0".join(plan.login_copies).encode())
    for name, content in plan.login_copies.items():
        write_atomically(make_room(state, name), content)


def remove_login_copies(state: Path) -> None:
    """Delete the copies once the worker has ended. Nothing in them goes back to the user's own files."""
    with suppress(OSError):
        for name in _list_of_copies(state).read_text().split("\0"):
            if is_inside(state, name):
                remove(state / name)
        _list_of_copies(state).unlink()


def _list_of_copies(state: Path) -> Path:
    """Beside the state folder, where the worker cannot change it and recovery finds it."""
    return state.with_name("login-copies")
