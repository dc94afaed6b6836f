"""Installing from wheels and from a git URL, outside the checkout. `INSTALLS=full` tries every combination."""

import itertools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness.machine import ROOT, VENDOR_BIN, need

pytestmark = [pytest.mark.online, pytest.mark.timeout(900)]

EVERY_WAY = list(itertools.product(["pip", "pipx", "uv"], ["wheels", "git"], ["codex,demo", "all"]))
EVERY_ADD = list(itertools.product(["pip", "pipx", "uv"], ["clone", "git"]))
USUAL_WAYS = [("pip", "wheels", "codex,demo"), ("uv", "git", "all")]

# In a process of its own, so that the vendor's CLI has only loopback.
REAL_RUN = """
import subprocess, sys
from dispatch_scaffold.isolation import DUMMY_KEY, enter_loopback_namespace
from dispatch_scaffold.model import Say, ScriptedModel, Shell
import os
assert enter_loopback_namespace()
with ScriptedModel([Shell("echo two > a.txt"), Say("Done.")]) as model:
    os.environ.update(DISPATCH_CODEX_BASE_URL=model.url + "/v1", DISPATCH_CODEX_API_KEY=DUMMY_KEY)
    subprocess.run([sys.argv[1], "run", "codex", "edit", "--verify", "grep two a.txt", "--apply"], check=True)
"""


def call(*argv, **env):
    done = subprocess.run(list(map(str, argv)), env=os.environ | env, cwd="/", capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def source(machine):
    """A repository of the files as they are now, committed or not."""
    copy = machine.folder / "source"
    listed = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", ":!tests"]
    for name in subprocess.check_output(listed, cwd=ROOT, text=True).split("\0")[:-1]:
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    for step in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "source"]):
        machine.git(*step, cwd=copy)
    return copy


def requirements(source, route, extras):
    if route == "git":
        return [f"dispatch-suite[{extras}] @ git+file://localhost{source}"]
    packages = [source / "plugins" / f"dispatch-{name}" for name in extras.split(",")]
    if extras == "all":
        packages = [source / "scaffold", *source.glob("plugins/*"), *source.glob("extensions/*")]
    for package in (source / "core", *packages):
        call(need("uv"), "build", "--wheel", "--out-dir", source / "dist", package)
    return sorted(source.glob("dist/*.whl"), key=lambda wheel: "dispatch_core" not in wheel.name)


def places_of(folder):
    """The variables that keep uv's tools and pipx's in this folder."""
    inside = {
        "UV_TOOL_DIR": "",
        "UV_TOOL_BIN_DIR": "bin",
        "PIPX_HOME": "",
        "PIPX_BIN_DIR": "bin",
        "PIPX_MAN_DIR": "man",
    }
    return {name: str(folder / part) for name, part in inside.items()}


def install(tool, wanted, folder):
    places = places_of(folder)
    first, *others = wanted
    if tool == "pip":
        call(sys.executable, "-m", "venv", folder)
        call(folder / "bin/pip", "install", *wanted)
    elif tool == "uv":
        extras = [word for other in others for word in ("--with", other)]
        call(need("uv"), "tool", "install", "--python", sys.executable, first, *extras, **places)
    else:
        call(need("pipx"), "install", first, **places)
        if others:
            call(need("pipx"), "runpip", "dispatch-core", "install", *others, **places)
    return folder / "bin/dispatch"


@pytest.mark.parametrize(("tool", "route", "extras"), EVERY_WAY if os.environ.get("INSTALLS") == "full" else USUAL_WAYS)
def test_the_demo_and_a_real_run_work(machine, source, tool, route, extras):
    dispatch = install(tool, requirements(source, route, extras), machine.folder / "installed")
    shutil.rmtree(source)
    machine.env["PATH"] = f"{Path(need('node')).parent}:/usr/bin:/bin"
    machine.env["DISPATCH_CODEX_EXECUTABLE"] = need("codex", VENDOR_BIN)

    assert machine.execute([dispatch, "demo"]).returncode == 0
    done = machine.execute([sys.executable, "-c", REAL_RUN, dispatch])
    assert (machine.repo / "a.txt").read_text() == "two\n", done.stdout + done.stderr

    if route == "git" or extras == "all":  # every install of the suite has these two
        machine.write({".config/cli-dispatch/config": "CX_MODEL=imported\n"}, machine.home)
        assert "Imported CX_MODEL" in machine.execute([dispatch, "setup", "demo", "--import"]).stdout
        assert "cron or launchd" in machine.execute([dispatch, "clean", "schedule", "--help"]).stdout

    if extras == "all":
        assert (
            "broken"
            not in machine.execute([dispatch, "--help"]).stdout + machine.execute([dispatch, "backends"]).stdout
        )
        assert machine.execute([dispatch, "scaffold", "toy", "--dir", machine.folder]).returncode == 0
    else:
        missing = machine.execute([dispatch, "dashboard"])
        assert missing.returncode == 2
        # Only the suite knows which package offers a command, and single wheels come without it.
        assert ("no command 'dashboard'" if route == "wheels" else "`dispatch add dashboard`") in missing.stderr


@pytest.mark.parametrize(("tool", "route"), EVERY_ADD if os.environ.get("INSTALLS") == "full" else [("uv", "git")])
def test_add_installs_from_the_same_source_and_keeps_what_is_there(machine, source, tool, route):
    folder = machine.folder / "installed"
    wanted = requirements(source, route, "codex") if route == "git" else [f"{source}[codex]"]
    if tool == "uv":
        wanted.append(f"dispatch-cursor @ {(source / 'plugins/dispatch-cursor').as_uri()}")
    dispatch = install(tool, wanted, folder)
    if route == "git":
        machine.git("rm", "-rq", "plugins/dispatch-claude", cwd=source)
        machine.git("commit", "-qm", "a later commit, which must not be installed", cwd=source)
    path = f"{Path(need('pipx' if tool == 'pipx' else 'uv')).parent}:{os.environ['PATH']}"
    call(dispatch, "add", "deepseek", "antigravity", PATH=path, **places_of(folder))
    del machine.env["PYTHONPATH"]  # which holds the stand-in backends
    listed = {
        row["name"]: row["broken"] for row in json.loads(machine.execute([dispatch, "backends", "--json"]).stdout)
    }
    kept = ["codex", "cursor"] if tool == "uv" else ["codex"]
    assert listed == dict.fromkeys([*kept, "claude", "deepseek", "gemini", "antigravity"])
    assert "no package for 'requests'" in machine.execute([dispatch, "add", "requests"]).stderr
