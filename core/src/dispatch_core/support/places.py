"""Where dispatch keeps things."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from zlib import crc32

_PRIVATE = ("sessions", "work", "stores", "spare", "history", "extensions", "logs", "first-starts")
STATE_FOLDERS = (*_PRIVATE, "caches", "live", "locks", "memo")


def _home(kind: str) -> Path:
    return _locate(kind, *map(os.environ.get, ("DISPATCH_HOME", "HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME")))


@cache
def _locate(kind: str, home: str | None, *_what_platformdirs_reads: str | None) -> Path:
    if home:
        return Path(home).expanduser().resolve()
    # The Unix layout on macOS too: a space in a workspace's path breaks scripts' `#!` lines.
    from platformdirs.unix import Unix

    return Path(getattr(Unix("dispatch"), kind)).resolve()


def config_file() -> Path:
    return _home("user_config_dir") / "config.toml"


def keys_file() -> Path:
    # In a folder of its own: hiding a file alone fails if it is replaced while a worker runs.
    return config_file().with_name("keys") / "keys.toml"


def state() -> Path:
    return _home("user_state_dir")


def state_folder(name: str) -> Path:
    """A folder of the state, created for the user alone if it is missing."""
    folder = state() / name
    if not folder.is_dir():
        state().mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # DISPATCH_HOME may lie inside a repository, whose snapshots must not take it in.
        (state() / name.partition("/")[0] / ".gitignore").write_text("*\n")
    return folder


def name_for(path: Path) -> str:
    """A short, fixed name for what is kept about one of the user's folders."""
    return f"{crc32(os.fsencode(path)):08x}"


def caches_for(project: Path) -> Path:
    """Each project has its own, so that one project's worker cannot poison another's."""
    return state() / "caches" / name_for(project)


def workspace_in(home: Path, checkout: Path, levels: int = 0) -> Path:
    """Named like the checkout, as some tools take the project's name from its folder, below `levels` of its parents."""
    path = home / "tree"
    for folder in reversed([checkout, *checkout.parents][: levels + 1]):
        path /= "".join(letter if letter.isalnum() or letter in "_.-" else "-" for letter in folder.name) or "project"
    return path


def history_file() -> Path:
    return state() / "history" / "history.db"


def extension_folder(name: str) -> Path:
    """Where an extension keeps its own state. Workers cannot read it."""
    return state_folder(f"extensions/{name}")


def private_paths() -> list[Path]:
    """Everything of dispatch's own that a worker must not read.

    Whole folders, as a mount cannot hide a file that is made or replaced later. Only where DISPATCH_HOME also
    holds things of the user's is it hidden piece by piece.
    """
    root = state_folder("work").parent
    with suppress(OSError):  # the configuration may be read-only
        keys_file().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    ours = {*STATE_FOLDERS, "keys", "config.toml"}
    if root != config_file().parent or ours.issuperset(os.listdir(root)):
        return [root, config_file().parent, config_file()]  # the file may be a link to elsewhere
    return [config_file(), keys_file().parent, *map(state_folder, _PRIVATE)]
