"""The operating system's own files, which every confined process may read."""

import os
import re
import sys
from contextlib import suppress
from glob import glob
from pathlib import Path

from dispatch_core.sandbox.policy import Policy

_LINUX = (
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys", "/snap", "/nix", "/gnu",
    "/run/current-system", "/run/opengl-driver", "/var/cache/fontconfig", "/var/lib/snapd/snap",
    *(f"/var/lib/{name}" for name in ("ca-certificates", "dpkg", "rpm", "gems", "ghc", "texmf", "sss/mc")),
    "/etc/resolv.conf",  # often a link into /run
)  # fmt: skip
_MACOS = (
    "/System", "/Library", "/Applications", "/usr", "/bin", "/sbin", "/etc", "/opt", "/nix", "/var/db", "/var/select",
    "/run/current-system", "/etc/resolv.conf",
)  # fmt: skip
# Closed to other users by their modes, but a container's user is often root.
_FOR_ROOT_ONLY = ("/etc/*shadow*", "/etc/ssh/*_key", "/etc/ssl/private")
# Servers and container images keep projects here, among the system's files.
_MAY_HOLD_PROJECTS = ("/opt", "/usr/src", "/usr/local/src")
_LISTENING_SOCKET = r"(?m) 00010000 \w+ \w+ +\d+ (/.*)$"  # the flags, the type, the state, the inode and the path


def with_system(policy: Policy, checkout: Path) -> Policy:
    """Add the system, but for the home folder and other repositories, where those lie inside it."""
    policy = policy.granting("read", _MACOS if sys.platform == "darwin" else _LINUX)
    if os.getuid() == 0:
        policy = policy.hiding(path for pattern in _FOR_ROOT_ONLY for path in glob(pattern))
    folders = set(map(Path, _MAY_HOLD_PROJECTS))
    if policy.access_to(checkout.parent) == "read":
        folders.add(checkout.parent)
    closed = [git.parent for folder in folders for git in folder.glob("*/.git")]
    home = Path(os.path.realpath(os.path.expanduser("~")))
    if policy.access_to(home) == "read" and home not in policy.rules:  # a service's home may be /usr itself
        closed.append(home)
    return policy.granting("hidden", closed)


def without_users_sockets(policy: Policy) -> Policy:
    """Hide the sockets on which the user's servers listen. A command could connect to one in a read-only folder."""
    with suppress(FileNotFoundError):  # Seatbelt has a rule for them all
        listening = re.findall(_LISTENING_SOCKET, os.fsdecode(Path("/proc/net/unix").read_bytes()))
        readable = [path for path in map(Path, listening) if policy.access_to(path) != "hidden"]
        return policy.granting("hidden", [path for path in readable if _is_users_socket(path)])
    return policy


def _is_users_socket(path: Path) -> bool:
    with suppress(OSError):
        return path.is_socket() and path.stat().st_uid == os.getuid()
    return False
