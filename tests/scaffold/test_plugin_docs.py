"""The guide to backends and the plugin API stay true."""

import inspect
import os
import re
import typing

import pytest

from dispatch_core import plugin
from dispatch_core.backends import hookspecs
from harness.machine import ROOT
from scaffold.backend_packages import offer

PAGE = (ROOT / "docs/how-to/plugins.md").read_text()
REFERENCE = (ROOT / "docs/reference/plugin-api.md").read_text()


def test_the_tutorial_works_as_written(machine):
    package, session, commands = machine.folder / "dispatch-scribe", None, 0
    for language, title, text in re.findall(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', PAGE, re.M | re.S):
        if title:
            machine.write({title: text})
        elif language == "toml":
            assert text in (package / "pyproject.toml").read_text()
        for step in re.split(r"^\$ ", text, flags=re.M)[1:] if language == "console" else ():
            command, *expected = step.splitlines()
            commands += 1
            if command.startswith("pip install -e "):
                (offer(machine, "scribe", "") / "dispatch_scribe.py").unlink()
                machine.env["PYTHONPATH"] += f"{os.pathsep}{(machine.repo / command.split()[-1] / 'src').resolve()}"
            elif exported := re.fullmatch(r"export (\w+)=(.*)", command):
                machine.env[exported[1]] = exported[2].replace("$PWD", str(machine.repo))
            else:
                done = machine.execute(["sh", "-c", command.replace(" ID ", f" {session} ")])
                assert done.returncode == (5 if "limited" in expected else 0), done.stdout + done.stderr
                assert [line for line in expected if line not in done.stdout] == [], done.stdout
                session = done.stderr.split()[1] if command.startswith("dispatch run") else session
    assert commands == PAGE.count("\n$ ")


def test_the_launch_for_a_real_cli_works_as_written(machine):
    offer(machine, "acme", re.search(r"^```python\n(.*?)^```", PAGE, re.M | re.S)[1])
    machine.write({"acme": '#!/bin/sh\necho "$1 $ACME_URL ${#ACME_API_KEY}"\n'}, machine.home)
    (machine.home / "acme").chmod(0o755)
    machine.env["DISPATCH_ACME_EXECUTABLE"] = str(machine.home / "acme")
    assert "Run `dispatch auth set acme`, or set ACME_API_KEY." in machine.dispatch("ask", "acme", "why").stderr
    answer = machine.json("ask", "acme", "why", env={"ACME_API_KEY": "k" * 20})["answer"]
    assert answer == "--yes https://api.acme.example/v1 20"


def test_the_reference_has_every_hook_with_its_signature():
    hooks = {name: hook for name, hook in vars(hookspecs).items() if name.startswith("dispatch_")}
    signatures = {f"{name}({', '.join(inspect.signature(hook).parameters)})" for name, hook in hooks.items()}
    assert set(re.findall(r"^\| `(dispatch_\w+\(.*?\))`", REFERENCE, re.M)) == signatures


def first_column(heading):
    section = REFERENCE.partition(f"### `{heading}`\n")[2].partition("\n#")[0]
    return {name for cell in re.findall(r"^\| (.*?) \|", section, re.M) for name in re.findall(r"`(\w+)`", cell)}


@pytest.mark.parametrize("name", ["About", "Turn", "Launch", "Confinement"])
def test_the_reference_has_every_field(name):
    assert first_column(name) == set(getattr(plugin, name).__struct_fields__)


def test_the_reference_has_every_member_of_host():
    host = plugin.Host("x", plugin.About(), plugin.BackendSettings())
    assert first_column("Host") == {name for name in dir(host) if not name.startswith("_")}


@pytest.mark.parametrize(
    "kind", [*typing.get_args(plugin.WorkerEvent), plugin.Auth, plugin.Balance, plugin.Money, plugin.Window]
)
def test_the_reference_has_every_event_and_result(kind):
    [cell] = re.findall(rf"^\| `{kind.__name__}` \| (.*?) \|", REFERENCE, re.M)
    assert set(re.findall(r"`([a-z_]+)`", cell)) == set(kind.__struct_fields__) - {"at"}
