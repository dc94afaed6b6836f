import re
import shutil

import pytest

from harness.machine import DISPATCH, ROOT, need

ACTION = ROOT / "extensions/dispatch-github/action"


def run_action(machine, base, **variables):
    files = {"GITHUB_STEP_SUMMARY": machine.folder / "summary", "GITHUB_OUTPUT": machine.folder / "output"}
    for path in files.values():
        path.write_text("")
    # Those that action.yml sets, and no others.
    inputs = dict.fromkeys(re.findall(r"^ {8}([A-Z_]+): ", (ACTION / "action.yml").read_text(), re.MULTILINE), "")
    assert {"DISPATCH", "BASE_COMMIT"} <= inputs.keys()
    head = machine.git("rev-parse", "HEAD")
    runner = {"GITHUB_EVENT_NAME": "pull_request", "GITHUB_REF": "refs/pull/1/merge", "GITHUB_SHA": head}
    env = inputs | runner | {name: str(path) for name, path in files.items()} | {"DISPATCH": DISPATCH}
    done = machine.execute(["bash", ACTION / "verify.sh"], env=env | {"BASE_COMMIT": base} | variables)
    return done, *(path.read_text() for path in files.values())


@pytest.mark.parametrize(
    ("files", "outcome", "exit_code"),
    [
        ({"a.txt": "two\n"}, "passed", 0),
        ({"a.txt": "three\n", ".dispatch.toml": 'verify = "true"'}, "verify_failed", 1),
        ({"a.txt": "three\n", ".dispatch.toml": "not TOML"}, "verify_failed", 1),
    ],
)
def test_a_pull_request_is_judged_by_its_bases_settings(machine, files, outcome, exit_code):
    machine.commit({".dispatch.toml": '\ufeffverify = "grep -q two a.txt"\r\n'})
    named = machine.git("rev-parse", "HEAD")
    machine.git("checkout", "-qb", "theirs")
    machine.commit(files)
    machine.git("checkout", "-q", "main")
    machine.commit({"later.txt": "The base has moved on.\n"})
    machine.git("checkout", "-q", "--detach")
    machine.git("merge", "-q", "--no-edit", "theirs")

    done, summary, output = run_action(machine, named)

    assert (done.returncode, output) == (exit_code, f"outcome={outcome}\n"), done.stdout + done.stderr
    assert f"**{outcome}**" in summary
    assert "`grep -q two a.txt`" in summary
    assert "later.txt" not in done.stdout
    lines = done.stdout.splitlines()
    assert lines[-1] == f"::{lines[0].removeprefix('::stop-commands::')}::"


@pytest.mark.parametrize(
    ("variables", "complaint"),
    [
        ({"GITHUB_EVENT_NAME": "pull_request_target"}, "only on pull_request"),
        ({"BASE_COMMIT": "1" * 40}, "fetch-depth"),
    ],
)
def test_a_wrong_workflow_is_refused(machine, variables, complaint):
    done, summary, _ = run_action(machine, machine.git("rev-parse", "HEAD"), **variables)
    assert (done.returncode, complaint in done.stdout, summary) == (2, True, "")


def test_actionlint_accepts_the_recipes_and_the_action(machine):
    recipes = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/how-to/pull-requests.md").read_text(), re.DOTALL)
    assert len(recipes) == 2
    shutil.copytree(ACTION, machine.repo / "action")
    for number, recipe in enumerate(recipes):
        local = re.sub(r"OWNER/dispatch/\S+/action@\S+", "./action", recipe)
        machine.write({f".github/workflows/{number}.yml": local})
    # actionlint does not read the steps of a composite action, so they are also given to it as a workflow's.
    inputs, _, steps = (ACTION / "action.yml").read_text().partition("runs:\n  using: composite\n")
    declared = "".join(f"      {name}: {{type: string}}\n" for name in re.findall(r"^  ([\w-]+):$", inputs, re.M))
    steps = "".join(f"  {line}\n" for line in steps.splitlines())
    workflow = f"on:\n  workflow_call:\n    inputs:\n{declared}jobs:\n  action:\n    runs-on: ubuntu-latest\n{steps}"
    machine.write({".github/workflows/steps.yml": workflow})

    done = machine.execute([need("actionlint")])

    assert done.returncode == 0, done.stdout + done.stderr
    assert machine.execute([need("shellcheck"), *ACTION.glob("*.sh")]).stdout == ""
