"""Confinement on macOS, through `sandbox-exec`."""

import os
import subprocess
from pathlib import Path

from msgspec.structs import replace

from dispatch_core.sandbox.policy import Policy
from dispatch_core.system.process import Command

# What macOS prints when a confined process applies a profile of its own.
NESTING_REFUSED = "sandbox_apply: Operation not permitted"

_PROGRAM = "/usr/bin/sandbox-exec"
_DARWIN_USER_TEMP_DIR = 65537  # for `confstr`; Python has no name for it
# Another process's variables can be read through either `sysctl` or `proc_pidinfo`, so both are denied.
_BASE = """(version 1)
(allow default)
(deny file-read-data file-write*)
(deny signal)
(allow signal (target same-sandbox))
(allow file-read-data (literal "/") (subpath "/dev"))
(allow file-write* (regex #"^/dev/(null|zero|tty|ttys[0-9]+|ptmx|fd/[0-9]+|dtracehelper)$"))
(deny sysctl-read (sysctl-name-regex #"procargs"))
(deny process-info-pidinfo)
(allow process-info-pidinfo (target same-sandbox))"""
# Hidden folders keep their metadata readable, or no path through them would resolve.
_RULES = {
    "hidden": "(deny file-read-data file-write* {0})",
    "read": "(allow file-read-data {0}) (deny file-write* {0})",
    "write": "(allow file-read-data file-write* {0})",
}
# A command's own servers choose their ports later, so all of loopback is open but for `closed_ports`.
_LOOPBACK_ONLY = """(deny network-outbound (remote ip "*:*"))
(allow network-outbound (remote ip "localhost:*"))
(deny network-outbound (remote unix-socket))"""
_SYSTEM_SOCKETS = ("/private/var/run/mDNSResponder", "/private/var/run/syslog")  # the name service and the log
# Not com.apple.SecurityServer: Apple's TLS library fails without it. The keychain files that it unlocks are hidden.
_KEYCHAIN_SERVICES = ("securityd", "secd", "security.keychaind", "security.agent")


def problem() -> str | None:
    if not os.path.exists(_PROGRAM):
        return "sandbox-exec is missing"
    trial = confine(Command(argv=["/bin/sh", "-c", ""], env={}), Policy({Path("/"): "read"}))
    done = subprocess.run(trial.argv, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if NESTING_REFUSED in done.stderr:
        return "dispatch is itself inside a sandbox, such as an agent's, and macOS cannot nest them"
    if done.returncode:
        return done.stderr.strip() or "sandbox-exec does not start"
    return None


def confine(command: Command, policy: Policy) -> Command:
    """The last matching rule wins. Paths go in as parameters, so that none is read as profile text."""
    own_folders = [path for path, access in policy.rules.items() if access == "write"]
    # Bare `mktemp` and Apple's compilers use this folder, whatever TMPDIR says. The system's caches lie beside it.
    temporary = _user_temporary_folder()
    policy = replace(policy, rules={temporary.with_name("C"): "read", temporary: "write", **policy.rules})
    rules = [(_RULES[access], "subpath", path) for path, access in policy.in_order()]
    # Some runtimes open every folder above the one that they work in. This shows only the names in those.
    above = Path(os.path.realpath(command.cwd)).parents if command.cwd else ()
    rules += [("(allow file-read-data {0})", "literal", folder) for folder in above]

    argv, profile = [_PROGRAM], [_BASE]
    if policy.offline:
        profile.append(_LOOPBACK_ONLY)
        profile += [f'(allow network-outbound (remote tcp "*:{port}"))' for port in policy.open_ports]
        profile += [f'(deny network-outbound (remote ip "localhost:{port}"))' for port in policy.closed_ports]
        sockets = [*own_folders, *(Path(os.path.realpath(path)) for path in (*_SYSTEM_SOCKETS, *policy.open_sockets))]
        rules += [("(allow network-outbound (remote unix-socket {0}))", "subpath", path) for path in sockets]
    if not policy.keychain:
        profile += [f'(deny mach-lookup (global-name "com.apple.{name}"))' for name in _KEYCHAIN_SERVICES]
    for number, (rule, reach, path) in enumerate(rules):
        argv += ["-D", f"P{number}={path}"]
        profile.append(rule.format(f'({reach} (param "P{number}"))'))
    return replace(command, argv=[*argv, "-p", "\n".join(profile), "--", *command.argv])


def _user_temporary_folder() -> Path:
    return Path(os.path.realpath(os.confstr(_DARWIN_USER_TEMP_DIR) or "/var/empty"))
