"""Confinement by mount and process namespaces."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from msgspec.structs import replace

from dispatch_core.sandbox.policy import Policy
from dispatch_core.system.process import Command

_ISOLATION = (
    "--die-with-parent", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL",
    "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp",
)  # fmt: skip


def problem() -> str | None:
    if not (program := shutil.which("bwrap")):
        return "bwrap is not installed"
    argv = [program, *_ISOLATION, "/bin/sh", "-c", ""]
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
    for path, access in ((str(path), access) for path, access in policy.in_order()):
        if access != "hidden":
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


def _needed_from_tmp(command: Command, policy: Policy) -> list[str]:
    """/tmp is private, so bring in, read-only, those of its entries that the command names."""
    mentions = [*command.argv, *command.env.values(), os.fsdecode(command.stdin), os.path.realpath(command.argv[0])]
    named = set(re.findall(r"/tmp/[\w.+@%~-]*\w", "\n".join(mentions)))
    paths = [*map(str, policy.rules), command.argv[0]]
    named |= {"/".join(path.split("/")[:3]) for path in paths if path.startswith("/tmp/")}
    return sorted(path for path in named if os.path.isdir(path) or os.path.isfile(path))
