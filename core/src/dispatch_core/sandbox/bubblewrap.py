"""Confinement by mount and process namespaces."""

import os
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import msgspec
from msgspec.structs import replace

from dispatch_core.sandbox.policy import Policy
from dispatch_core.system.process import Command

_ISOLATION = ("--die-with-parent", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL")
_PRIVATE_FOLDERS = ("--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp")
_ROOT, _TMP = Path("/"), Path("/tmp")
_MOST_ENTRIES = 150  # of a folder that is rebuilt; each takes a mount, which costs about a millisecond
_MANY_HIDDEN = 20


def problem() -> str | None:
    if not (program := shutil.which("bwrap")):
        return "bwrap is not installed"
    argv = [program, *_ISOLATION, "--ro-bind", "/", "/", *_PRIVATE_FOLDERS, "--unshare-net", "/bin/sh", "-c", ""]
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        return done.stderr.strip() or "bwrap does not start"
    return None


def confine(command: Command, policy: Policy) -> Command:
    argv = [shutil.which("bwrap") or "bwrap", *_ISOLATION]
    if policy.offline:
        argv.append("--unshare-net")
    argv += _mounts(policy)
    directory = ["--chdir", str(command.cwd)] if command.cwd else []
    return replace(command, argv=[*argv, *directory, "--", *command.argv])


def with_options(argv: list[str], options: list[str]) -> list[str]:
    """The arguments of a command that was confined with no network, with further options after all its others."""
    end = argv.index("--", argv.index("--unshare-net"))
    return [*argv[:end], *options, *argv[end:]]


def sandbox_pid(info: int) -> int | None:
    """Read bubblewrap's `--info-fd`, and return the pid of the sandbox's first process. None if it did not start."""
    text = b""
    while not text.rstrip().endswith(b"}"):
        if not (more := os.read(info, 4096)):
            return None
        text += more
    return int(msgspec.json.decode(text)["child-pid"])


def _mounts(policy: Policy) -> list[str]:
    """The arguments for a file system of only what is granted. The folders above that are empty and read-only."""
    whole, home = policy.access_to(_ROOT), Path(os.path.realpath(os.path.expanduser("~")))
    argv = [] if whole == "hidden" else ["--bind" if whole == "write" else "--ro-bind", "/", "/"]
    argv += _PRIVATE_FOLDERS
    sealed = ["/"] if whole == "hidden" else []
    policy = replace(policy, rules={_TMP: "hidden", **policy.rules})  # it stays private even if / is granted
    rules = [(path, str(access)) for path, access in policy.in_order() if path != _ROOT]
    rules = [rule for rule in rules if rule != (_TMP, "hidden")]
    rules += [(folder, "hidden") for folder in _folders_in_tmp(policy, home).difference(dict(rules))]
    rebuilt = _folders_with_secrets(policy) | _mostly_hidden_folders(policy, rules)
    rules += [(folder, "rebuilt") for folder in rebuilt]
    on_the_way = {folder for path, access in rules if access != "hidden" for folder in path.parents}
    for place, access in sorted(rules, key=lambda rule: len(rule[0].parts)):
        path = str(place)
        if access == "rebuilt":
            argv += _rebuilt(path, policy)
            sealed.append(path)
        elif access != "hidden":
            argv += ["--bind-try" if access == "write" else "--ro-bind-try", path, path]
        elif replacement := policy.replacements.get(place):
            argv += ["--bind" if replacement.is_dir() else "--ro-bind", str(replacement), path]
        elif place.parent in rebuilt and place not in on_the_way:
            continue
        elif os.path.isdir(path):
            argv += ["--tmpfs", path]
            sealed.append(path)
        elif os.path.exists(path):
            argv += ["--ro-bind", os.devnull, path]
    if os.path.isdir(home):
        argv += _made_where_hidden(policy, home, "--dir")
    for link, text in policy.links.items():
        argv += _made_where_hidden(policy, link, "--symlink", text)
    return argv + [word for path in sealed for word in ("--remount-ro", path)]


def _made_where_hidden(policy: Policy, path: Path, *option: str) -> list[str]:
    is_missing = policy.access_to(path) == "hidden" and not any(map(path.is_relative_to, policy.replacements))
    return [*option, str(path)] if is_missing else []


def _folders_in_tmp(policy: Policy, home: Path) -> set[Path]:
    """The folders of /tmp that hold a rule's path or the home folder. /tmp is writable, but these must not be."""
    tops = {Path(*path.parts[:3]) for path in (*policy.rules, home) if path.parts[1:2] == ("tmp",) and path.parts[2:]}
    return {folder for folder in tops if policy.access_to(folder) == "hidden" and folder.is_dir()}


def _folders_with_secrets(policy: Policy) -> set[Path]:
    """The read-only folders that hold a hidden file of the user's.

    An editor or a CLI saves a file by renaming a new one over it, which would take away a mount on that file.
    """
    rules = dict(policy.in_order())
    folders = set()
    for path, access in rules.items():
        if access == "hidden" and path in policy.secrets and path.is_file() and not path.is_relative_to("/etc"):
            around = next((rules[folder] for folder in path.parents if folder in rules), "hidden")
            if around == "read" and os.access(path.parent, os.R_OK) and len(os.listdir(path.parent)) <= _MOST_ENTRIES:
                folders.add(path.parent)
    return folders


def _mostly_hidden_folders(policy: Policy, rules: list[tuple[Path, str]]) -> set[Path]:
    """The read-only folders in which it takes fewer mounts to show what is readable than to cover what is hidden."""
    counts = Counter(path.parent for path, access in rules if access == "hidden")
    crowded = [folder for folder, count in counts.items() if count > _MANY_HIDDEN and os.access(folder, os.R_OK)]
    return {
        folder
        for folder in crowded
        if policy.access_to(folder) == "read" and len(os.listdir(folder)) < 2 * counts[folder]
    }


def _rebuilt(folder: str, policy: Policy) -> list[str]:
    """The arguments for a private folder that shows the real one's present entries, and none that come later."""
    argv = ["--tmpfs", folder]
    for entry in os.scandir(folder):
        if entry.is_symlink():
            argv += ["--symlink", os.readlink(entry), entry.path]
        elif policy.rules.get(Path(entry)) != "hidden":
            argv += ["--ro-bind-try", entry.path, entry.path]
    return argv
