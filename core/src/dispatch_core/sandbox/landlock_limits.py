"""Refusing a job that Landlock could not confine as promised."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from dispatch_core.sandbox.enforcers import has_guard
from dispatch_core.sandbox.policy import hiding_secrets
from dispatch_core.sandbox.temporary import temporary_root
from dispatch_core.support.errors import DispatchError


def refuse_unfiltered_network() -> None:
    if not has_guard():
        raise DispatchError(
            "Landlock cannot filter the network here: ptrace_scope is above 1, or another tool already watches system "
            "calls. Install bubblewrap, or pass --network open to let the job reach any host."
        )


def refuse_open_checkout(root: Path, allow_write: Sequence[Path]) -> None:
    """Landlock can neither hide nor protect a file inside a folder that it lets a command write."""
    if not any(root.is_relative_to(path.resolve()) for path in allow_write):
        raise DispatchError(
            "With --in-place, Landlock cannot keep the worker out of .git or your ignored secrets. Leave out "
            f"--in-place, install bubblewrap, or accept that with --allow-write {shlex.quote(str(root))}."
        )


def refuse_open_credentials(allow_read: Sequence[Path], allow_write: Sequence[Path], logins: Sequence[Path]) -> None:
    """For the same reason. The user may open a credential by its own name, as under the other enforcers."""
    named = {Path(os.path.realpath(path)) for path in (*allow_read, *allow_write, temporary_root())}
    for secret in sorted(hiding_secrets(logins).secrets - named):
        for folder in allow_write:
            if secret.is_relative_to(folder.resolve()) and not secret.is_socket():  # the guard keeps a socket
                raise DispatchError(
                    f"Landlock cannot hide {secret} inside {folder}, which the job may write. Allow a narrower folder, "
                    f"install bubblewrap, or accept that with --allow-write {shlex.quote(str(secret))}."
                )
