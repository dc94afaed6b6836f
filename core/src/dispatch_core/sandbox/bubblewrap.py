"""Confinement by mount and process namespaces."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from msgspec.structs import replace

from dispatch_core.sandbox.policy import LOGIN_FILES, Policy
from dispatch_core.system.process import Command

_ISOLATION = (
    "--die-with-parent", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL",
    "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp",
)  # fmt: skip
_MOST_ENTRIES = 150  # of a folder that is rebuilt; each takes a mount, which costs about a millisecond


def problem() -> str | None:
    if not (program := shutil.which("bwrap")):
        return "bwrap is not installed"
    argv = [program, *_ISOLATION, "--unshare-net", "/bin/sh", "-c", ""]
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        return done.stderr.strip() or "bwrap does not start"
    return None


def confine(command: Command, policy: Policy) -> Command:
    argv = [shutil.which("bwrap") or "bwrap", *_ISOLATION]
    if policy.offline:
        argv.append("--unshare-net")
    for path in _needed_from_tmp(command, policy):
        argv += ["--ro-bind-try", path, path]
    seal = []
    rules = [(str(path), str(access)) for path, access in policy.in_order()]
    rules += [(str(folder), "rebuilt") for folder in _login_folders(policy)]
    for path, access in sorted(rules, key=lambda rule: rule[0].count("/")):
        if access == "rebuilt":
            argv += _rebuilt(path, policy)
            seal += ["--remount-ro", path]
        elif access != "hidden":
            argv += ["--bind" if access == "write" else "--ro-bind", path, path]
        elif replacement := policy.replacements.get(Path(path)):
            argv += ["--bind", str(replacement), path]
        elif os.path.isdir(path):
            argv += ["--tmpfs", path]
            seal += ["--remount-ro", path]
        else:
            argv += ["--ro-bind", os.devnull, path]
    directory = ["--chdir", str(command.cwd)] if command.cwd else []
    return replace(command, argv=[*argv, *seal, *directory, "--", *command.argv])


def with_options(argv: list[str], options: list[str]) -> list[str]:
    """The arguments of a command that was confined with no network, with further options after all its others."""
    end = argv.index("--", argv.index("--unshare-net"))
    return [*argv[:end], *options, *argv[end:]]


def sandbox_pid(info: int) -> int:
    """Wait for what bubblewrap writes to its `--info-fd`, and return the pid of the sandbox's first process."""
    text = b""
    while not text.rstrip().endswith(b"}"):
        if not (more := os.read(info, 4096)):
            raise ProcessLookupError("bubblewrap did not start")
        text += more
    return int(json.loads(text)["child-pid"])


def _login_folders(policy: Policy) -> set[Path]:
    """The read-only folders that hold a hidden login.

    A CLI saves a refreshed login by renaming a new file over it, which would take away a mount on that file.
    """
    rules = dict(policy.in_order())
    folders = set()
    for path, access in rules.items():
        if access == "hidden" and path.name in LOGIN_FILES:
            around = next((rules[folder] for folder in path.parents if folder in rules), "read")
            if around == "read" and os.access(path.parent, os.R_OK) and len(os.listdir(path.parent)) <= _MOST_ENTRIES:
                folders.add(path.parent)
    return folders


def _rebuilt(folder: str, policy: Policy) -> list[str]:
    """The arguments for a private folder that shows the real one's present entries, and none that come later."""
    argv = ["--tmpfs", folder]
    for entry in os.scandir(folder):
        if entry.is_symlink():
            argv += ["--symlink", os.readlink(entry), entry.path]
        elif policy.rules.get(Path(entry)) != "hidden":
            argv += ["--ro-bind-try", entry.path, entry.path]
    return argv


def _needed_from_tmp(command: Command, policy: Policy) -> list[str]:
    """/tmp is private, so bring in, read-only, those of its entries that the command names."""
    mentions = [*command.argv, *command.env.values(), os.fsdecode(command.stdin), os.path.realpath(command.argv[0])]
    named = set(re.findall(r"/tmp/[\w.+@%~-]*\w", "\n".join(mentions)))
    paths = [*map(str, policy.rules), command.argv[0]]
    named |= {"/".join(path.split("/")[:3]) for path in paths if path.startswith("/tmp/")}
    return sorted(path for path in named if os.path.isdir(path) or os.path.isfile(path))
