"""Root can do what users cannot, so where the tests run as root, the sandbox's are repeated without it."""

import os
import sys

import pytest

from harness.machine import ROOT, need


@pytest.mark.skipif(os.geteuid() != 0, reason="the whole suite is running without root")
@pytest.mark.timeout(600)
def test_the_sandbox_and_clean_up_hold_without_root(machine):
    as_a_user = [need("unshare"), "--map-user=1000", "--map-group=1000"]
    chosen = [
        "tests/core/sandbox/test_confinement.py",
        "tests/test_main_job.py",
        "tests/core/faults/test_nothing_lost.py",
    ]
    options = ["-q", "-k", "bubblewrap or landlock or discard", f"--basetemp={machine.folder}/inner"]
    done = machine.execute([*as_a_user, sys.executable, "-m", "pytest", *options, *chosen], cwd=ROOT, env={"CI": "1"})
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr
