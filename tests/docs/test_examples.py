"""Every example is taken from its page and run, unless it is excused here. It must print what the page shows."""

import re
import tomllib
from pathlib import Path

import pytest
import tomli_w

from dispatch_core import api
from dispatch_core.accounts.config import config_problems
from dispatch_scaffold.isolation import DUMMY_KEY
from dispatch_scaffold.model import Say, Shell
from harness.machine import VENDOR_BIN, need

from . import readers
from .manual import PAGES, blocks, commands, examples, shows

# By the page, and a part of the example. An empty part excuses the whole page.
EXCUSED = {
    (
        "README.md",
        'pip install ".[all]"',
    ): "It needs a package index. tests/test_install.py installs and runs the demo.",
    ("README.md", "dispatch demo"): "tests/core/engine/test_runs.py runs it.",
    ("bench.md", "dispatch bench"): "It needs a history of fixes, which the tests of bench make.",
    ("commands.md", "zsh_source"): "It is for zsh, and the examples run in bash.",
    ("commands.md", "fish_source"): "CI has no fish.",
    ("dashboard.md", "dispatch dashboard"): "It serves until it is stopped. tests/dashboard/test_access.py runs it.",
    ("flows.md", "dispatch race"): "The page's Python example runs the same race.",
    ("flows.md", "recipe run"): "It would be a second solve. The tests of recipes run one.",
    ("first-pull-request.md", "uv tool"): "It needs a package index. tests/test_install.py installs in that way.",
    ("first-pull-request.md", "gh repo create"): "It needs GitHub. tests/github/test_publishing.py uses a mock.",
    ("install.md", "git+URL"): "It needs a package index. tests/test_install.py installs from a git URL.",
    ("install.md", "clean schedule"): "A scratch home does not hide the real user's crontab.",
    ("install.md", "uv tool uninstall"): "The dispatch under test is not one of uv's tools.",
    ("plugins.md", ""): "tests/scaffold/test_plugin_docs.py follows that tutorial, and checks what it prints.",
    ("pull-requests.md", "--issue"): "It needs GitHub. tests/github/test_issues.py runs it against a mock.",
    ("pull-requests.md", "--follow"): "It needs GitHub. tests/github/test_following.py runs it against a mock.",
    ("testing.md", "tox"): "It is what runs this test.",
    ("try-without-an-account.md", "git clone"): "It needs GitHub.",
    ("try-without-an-account.md", "pip install"): "It needs a package index.",
    ("try-without-an-account.md", "COMMIT"): "It needs a project with a history.",
}
# Besides exiting with 0, a page's examples must print these lines.
PROVEN = "1 test ran, 0 skipped; 1 fails without the change"
PRINTED = {"python-api.md": ["passed ['fixed']"], "flows.md": [PROVEN]}
# The real Codex is the worker on the other pages.
STAND_INS = {
    "ci.md": ["codex"],
    "flows.md": ["codex", "claude", "deepseek", "gemini"],
    "monorepo.md": ["codex"],
    "python-api.md": ["codex"],
}
# What the readers of these pages have, besides what every reader has.
PREPARED = {
    "README.md": readers.of_the_readme,
    "ci.md": readers.with_a_branch,
    "first-pull-request.md": readers.of_the_tutorial,
    "monorepo.md": readers.with_a_monorepo,
    "try-without-an-account.md": readers.with_the_tutorials_project,
}

PROJECT = {"test_it.py": "def test_it():\n    open('fixed')\n", "src/cart.py": "", ".gitignore": "__pycache__\n"}
STAND_IN = """
echo more >> fixed  # which the sandbox refuses a planner or a reviewer
echo 'Verdict: {"verdict": "approve", "summary": "Fine.", "findings": []}'
"""


def is_excused(page, example):
    return any(name == page.name and part in example for name, part in EXCUSED)


def to_run(page):
    return [example for example in examples(page) if not is_excused(page, example.command)]


def files_in(page):
    return [text for language, text in blocks(page) if language == "toml"]


@pytest.fixture
def reader(machine):
    """The machine of someone who has a config, a key, a failing test and some uncommitted work."""
    machine.commit(PROJECT)
    machine.write({"a.txt": "two\n", "key.txt": DUMMY_KEY})
    machine.write({".config/cli-dispatch/config": "CX_MODEL=gpt-5.5\n"}, machine.home)
    machine.configure("retries = 1")
    machine.env |= {"EDITOR": "true", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return machine


def stand_in_for(machine, backends):
    entry_points = "".join(f"{name} = standin_backend\n" for name in backends)
    files = {
        "alike-0.dist-info/METADATA": "Name: alike\nVersion: 0\n",
        "alike-0.dist-info/entry_points.txt": f"[dispatch.backends]\n{entry_points}",
        "worker.sh": STAND_IN,
    }
    machine.write(files, site := machine.folder / "site")
    machine.env["PYTHONPATH"] += f":{site}"
    worker = {"script": str(site / "worker.sh"), "billing": "subscription"}
    machine.configure(tomli_w.dumps({"flows": {"pool": backends}, "backends": dict.fromkeys(backends, worker)}))


def session_with_work(machine):
    waiting = (record for record in machine.json("sessions") if record["files"] and not record["applied"])
    return (next(waiting, None) or machine.json("run", "sh", "touch fixed"))["id"]


def type_in(machine, command, exit_code):
    """Run a command as in one long shell, where `cd` lasts, and return what it prints."""
    noted = machine.folder / "cwd"
    script = f"trap 'echo $PWD > {noted}' EXIT\n{command}"
    # Whatever asks for a line gets the key.
    done = machine.execute(["bash", "-o", "pipefail", "-c", script], stdin=f"{DUMMY_KEY}\n")
    assert done.returncode == exit_code, f"{command}\n{done.stdout}{done.stderr}"
    machine.repo = Path(noted.read_text().strip())
    return done.stdout


@pytest.mark.parametrize("page", list(filter(to_run, PAGES)), ids=lambda page: page.name)
def test_the_commands_of_a_page_work_in_their_order(reader, model, page):
    if page.name in STAND_INS:
        stand_in_for(reader, STAND_INS[page.name])
    else:
        reader.use_real("codex", model, url_suffix="/v1")
        model.script = [Shell("echo more >> fixed"), Say("Fixed.")]
    if page.name in PREPARED:
        PREPARED[page.name](reader, model)
    printed = []
    for example in to_run(page):
        if example.command.startswith("dispatch claude "):
            need("claude", VENDOR_BIN)
            reader.env["PATH"] += f":{VENDOR_BIN}"
        filled = re.sub(r"\bID\b", lambda _: session_with_work(reader), example.command)
        output = type_in(reader, filled, api.EXIT_CODES.get(example.output.partition(" ")[0], 0))
        assert not example.output or shows(example.output, output), f"{example.command}\n{output}"
        printed += output.splitlines()
    assert set(PRINTED.get(page.name, ())) <= set(printed)


@pytest.mark.parametrize(
    "text",
    [pytest.param(text, id=page.name) for page in PAGES for text in files_in(page) if not is_excused(page, text)],
)
def test_a_toml_example_is_accepted_as_the_file_that_it_shows(inside, text):
    inside.commit(PROJECT)
    keys = tomllib.loads(text)
    if "tasks" in keys:
        inside.configure('[flows]\nexecutor = "sh"')
        inside.write({"plan.toml": text})
        done = inside.dispatch("plan", "validate", "plan.toml")
        assert done.returncode == 0, done.stdout + done.stderr
    elif "task" in keys:
        inside.write({".dispatch/recipes/example.toml": text})
        done = inside.dispatch("recipe", "show", "example")
        assert done.returncode == 0, done.stderr
    elif text.startswith("# .dispatch.toml"):
        inside.write({".dispatch.toml": text})
        assert api.load_settings(inside.repo) != api.load_settings()
    else:
        inside.configure(text)
        assert config_problems() == []


def test_every_excuse_and_expectation_still_has_its_example():
    given = {page.name: [*commands(page), *files_in(page)] for page in PAGES}
    assert [(name, part) for name, part in EXCUSED if not any(part in example for example in given[name])] == []
    assert {*PRINTED, *STAND_INS, *PREPARED} <= {page.name for page in PAGES if to_run(page)}


def test_output_is_compared_line_by_line():
    shown = "passed  1mbgpcts81ey0  41s\n...\n1 file changed\n"
    assert shows(shown, "passed  2aaaaaaaaaaaa  1m02s\na\nb\n1 file changed\n")
    assert not shows(shown, "unproven  1mbgpcts81ey0  41s\n1 file changed\n")
    assert not shows(shown, "passed  1mbgpcts81ey0  41s\n1 file changed\nwarning\n")
