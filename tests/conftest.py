import os
import signal
import sys

import pytest
from hypothesis import HealthCheck, settings

from dispatch_scaffold.isolation import enter_loopback_namespace
from harness.machine import Machine, need

pytest_plugins = ["dispatch_scaffold.fixtures"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--online", action="store_true", help="Run only the tests that install packages.")


def pytest_configure(config):
    """No vendor CLI can reach beyond loopback. Parallel workers inherit the namespace."""
    # A shell starts a background job with SIGINT ignored, and every command under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if not (config.getoption("--online") or hasattr(config, "workerinput")):
        isolated = enter_loopback_namespace()
        if os.environ.get("CI") and sys.platform == "linux" and not isolated:
            raise pytest.UsageError("CI needs a loopback-only network namespace.")


def pytest_collection_modifyitems(config, items):
    items[:] = [item for item in items if bool(item.get_closest_marker("online")) == config.getoption("--online")]


@pytest.fixture
def machine(tmp_path):
    scratch = Machine(tmp_path)
    yield scratch
    scratch.shut_down()


@pytest.fixture(params=["bubblewrap", "landlock"] if sys.platform == "linux" else ["seatbelt"])
def enforcer(request, machine):
    """Runs the test once under each enforcer."""
    if request.param == "bubblewrap":
        need("bwrap")
    machine.env["DISPATCH_SANDBOX_ENFORCER"] = request.param
    return request.param


@pytest.fixture
def inside(machine, monkeypatch):
    """Moves this process onto the scratch machine, for tests of the Python API."""
    for name in set(os.environ) - {"CI", "PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in machine.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.syspath_prepend(machine.env["PYTHONPATH"])
    monkeypatch.chdir(machine.repo)
    return machine
