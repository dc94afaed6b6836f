"""Confinement by the Linux kernel's Landlock, which needs nothing installed."""

import ctypes
import errno
import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from landlock import FSAccess, LandlockError, Ruleset, landlock_abi_version
from msgspec.structs import replace

from dispatch_core.sandbox import seccomp
from dispatch_core.sandbox.policy import Policy
from dispatch_core.system.process import Command

_DEVICES = ("null", "zero", "full", "tty", "ptmx", "pts", "shm")
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # system calls
_PATH_BENEATH = 1
_ABSTRACT_SOCKETS, _SIGNALS = 1, 2
_HAS_SCOPES = 6  # the version in Linux 6.12


def problem() -> str | None:
    ctypes.set_errno(0)  # the library takes a stale errno for a failure
    try:
        # Older versions cannot stop a file from being truncated.
        return None if landlock_abi_version() >= 3 else "Landlock needs Linux 6.2 or later"
    except LandlockError:
        return "this kernel has no Landlock"


def confine(command: Command, policy: Policy) -> Command:
    ctypes.set_errno(0)
    read = FSAccess.READ_FILE | FSAccess.EXECUTE
    write = FSAccess.all() & ~(FSAccess.MAKE_BLOCK | FSAccess.MAKE_CHAR)
    rules = policy.in_order()
    hidden = {str(path) for path, access in rules if access == "hidden"}
    above_hidden = {str(parent) for path in hidden for parent in Path(path).parents}

    # Some runtimes open every folder above the one that they work in, so names can be listed anywhere.
    grants = [("/", FSAccess.READ_DIR), *((f"/dev/{name}", write) for name in _DEVICES)]
    grants += [(path, read) for path in ("/proc", "/dev/random", "/dev/urandom")]
    for path, access in rules:
        if access == "write":
            grants.append((str(path), write))
        elif access == "read":
            grants += ((part, read) for part in _around(str(path), hidden, above_hidden))
    file_rights = FSAccess.all_file()

    def restrict() -> None:
        if command.before_exec:
            command.before_exec()
        ruleset = Ruleset()
        for path, rights in grants:
            with suppress(FileNotFoundError, PermissionError):
                ruleset.allow(path, rules=rights if os.path.isdir(path) else rights & file_rights)
        ruleset.apply()
        if landlock_abi_version() >= _HAS_SCOPES:
            _keep_to_own_processes()
        if policy.offline:
            _refuse_connections()

    return replace(command, before_exec=restrict)


def _refuse_connections() -> None:
    if processor := seccomp.this_processor():
        refusing = seccomp.on_connecting(processor, seccomp.FAIL | errno.ENETUNREACH)
        program = [*seccomp.loading_call(processor), *refusing, seccomp.instruction(seccomp.ANSWER, seccomp.ALLOW)]
        seccomp.installer(program, processor)()


def _keep_to_own_processes() -> None:
    """Add a layer that stops signals and abstract sockets from leaving the sandbox. The library has no call for it."""
    syscall = ctypes.CDLL(None, use_errno=True).syscall
    # Every layer forbids moving a file between folders, unless it allows that itself.
    handled = struct.pack("QQQ", FSAccess.REFER, 0, _ABSTRACT_SOCKETS | _SIGNALS)
    ruleset = syscall(_CREATE_RULESET, handled, ctypes.c_size_t(len(handled)), 0)
    everywhere = struct.pack("=Qi", FSAccess.REFER, os.open("/", os.O_PATH))
    if syscall(_ADD_RULE, ruleset, _PATH_BENEATH, everywhere, 0) or syscall(_RESTRICT_SELF, ruleset, 0):
        raise OSError(ctypes.get_errno(), "Landlock refused to limit signals")


def _around(path: str, hidden: set[str], above_hidden: set[str]) -> Iterator[str]:
    """Landlock can only allow, so a path is hidden by allowing all of its siblings."""
    if path in hidden:
        return
    if path in above_hidden:
        with suppress(OSError):
            for entry in os.scandir(path):
                if not entry.is_symlink():
                    yield from _around(entry.path, hidden, above_hidden)
    else:
        yield path
