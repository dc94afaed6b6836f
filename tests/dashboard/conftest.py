import pytest
from playwright.sync_api import expect

from .served import Dashboard, chromium

expect.set_options(timeout=60_000)  # only keeps a broken test from hanging


@pytest.fixture(scope="package")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def dashboard(machine):
    with Dashboard(machine) as running:
        yield running


@pytest.fixture
def page(browser):
    """Fails the test on a script error, or on anything that the content security policy had to block."""
    context = browser.new_context(viewport={"width": 1300, "height": 800})
    context.set_default_timeout(60_000)
    tab, problems = context.new_page(), []
    tab.on("pageerror", lambda error: problems.append(error.stack))
    tab.on("console", lambda message: "Failed to load resource" in message.text or problems.append(message.text))
    yield tab
    context.close()
    assert [problem for problem in problems if not problem.startswith("[DOM]")] == []  # hints about password forms


@pytest.fixture
def gate(machine):
    """`gate(name)` is a shell line that waits until `gate.open(name)`."""
    folder = machine.gates

    def wait_line(name):
        return f"until [ -e {folder}/{name} ]; do sleep 0.1; done\n"

    wait_line.open = lambda name: (folder / name).touch()
    return wait_line
