"""The contract as a pytest test."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Collection
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from dispatch_scaffold.isolation import python_locations, scratch_environment

_ENFORCERS = ("bubblewrap", "landlock")


def contract_tests(
    backend: str,
    *,
    path: str | os.PathLike[str] | None = None,
    unsupported: Collection[str] | None = None,
    enforcers: Collection[str] = _ENFORCERS,
    **additions: Any,
) -> Callable[..., None]:
    """A test that runs `dispatch check` under each of `enforcers`. Assign it to a name that starts with `test_`.

    `path` is a folder to search for the CLI first. With `unsupported`, exactly those cases may be "not
    supported". Further keywords are those of `Hookup`. A missing CLI skips the test, except in CI.
    """
    import pytest

    @pytest.mark.parametrize("enforced_by", enforcers)
    def test(enforced_by: str, tmp_path: Path) -> None:
        lacking = pytest.fail if os.environ.get("CI") else pytest.skip
        if enforced_by == "bubblewrap" and not shutil.which("bwrap"):
            lacking("bwrap is not installed")
        env = scratch_environment(tmp_path, os.pathsep.join([*([str(path)] if path else []), *os.get_exec_path()]))
        env |= python_locations() | {"DISPATCH_SANDBOX_ENFORCER": enforced_by}
        # In a process of its own, which can leave the network without taking pytest along.
        argv = [sys.executable, "-m", "dispatch_core", "check", backend, "--json", "--with", json.dumps(additions)]
        done = subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True)
        if "which was not found" in done.stderr or "no private network namespace" in done.stderr:
            lacking(done.stderr.strip())
        if done.returncode not in (0, 1) or not done.stdout:
            pytest.fail(done.stderr, pytrace=False)
        if problems := _problems(json.loads(done.stdout)["results"], unsupported):
            pytest.fail("\n".join(problems), pytrace=False)

    # The suite has time limits of its own, and says which case met one.
    return pytest.mark.timeout(0)(test) if find_spec("pytest_timeout") else test


def _problems(results: list[dict[str, str]], unsupported: Collection[str] | None) -> list[str]:
    def is_expected(case: str, status: str) -> bool:
        if unsupported is None:
            return status != "failed"
        return status == ("not supported" if case in unsupported else "passed")

    wrong = [row for row in results if not is_expected(row["case"], row["status"])]
    return [f"{row['case']}: {row['status']}: {row['detail']}" for row in wrong]
