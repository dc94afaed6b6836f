"""Refusing a job that Landlock could not confine as promised."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from dispatch_core.sandbox.enforcers import has_guard
from dispatch_core.sandbox.policy import Policy, hiding_secrets
from dispatch_core.sandbox.temporary import temporary_root
from dispatch_core.support.errors import DispatchError
from dispatch_core.support.text import name_some


def refuse_unfiltered_network() -> None:
    if not has_guard():
        raise DispatchError(
            "Landlock cannot filter the network here: ptrace_scope is above 1, or another tool already watches system "
            "calls. Install bubblewrap, or pass --network open to let the job reach any host."
        )


def refuse_open_secrets(root: Path, policy: Policy, allow_write: Sequence[Path]) -> None:
    """Landlock can hide no file inside a folder that it lets a command write."""
    secrets = sorted(path for path in policy.secrets if path.is_relative_to(root) and policy.rules[path] == "hidden")
    if secrets and not any(root.is_relative_to(path.resolve()) for path in allow_write):
        names = name_some([os.path.relpath(path, root) for path in secrets], 3)
        raise DispatchError(
            f"With --in-place, Landlock cannot hide {names} from the worker. Leave out --in-place, install "
            f"bubblewrap, or accept that with --allow-write {shlex.quote(str(root))}."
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
