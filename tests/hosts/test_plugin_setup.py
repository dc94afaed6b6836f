"""The plugin where the CLI is missing or old."""

import shutil

import pytest

from dispatch_core import __version__
from dispatch_scaffold.model import Call, Say
from harness.machine import DISPATCH, ROOT

# As uv does, it puts the program in a folder that need not be on PATH.
INSTALLER = f'echo "$@" > ~/asked; mkdir -p ~/.local/bin; ln -s {DISPATCH} ~/.local/bin/dispatch'


def only_with(machine, **programs):
    """The environment of a user who has these shell scripts, and no dispatch."""
    for name, script in programs.items():
        machine.write({f"bin/{name}": f"#!/bin/sh\n{script}\n"}, machine.home)
        (machine.home / "bin" / name).chmod(0o755)
    return {"PATH": f"{machine.home}/bin:/usr/bin:/bin"}


def test_setup_installs_the_cli_from_the_marketplaces_clone_only_with_permission(machine, claude):
    env = only_with(machine, uv=INSTALLER)
    claude.say("/dispatch:run codex hello", "--plugin-dir", claude.plugin, env=env)
    assert "Tell the user: dispatch is not installed. /dispatch:setup installs it." in claude.heard

    # A marketplace that comes from git has its plugin read from the cache, far from the clone.
    claude.command("plugin", "marketplace", "add", ROOT)
    cached = shutil.copytree(claude.plugin, claude.folder / "plugins/cache/dispatch/dispatch/copy")
    install = f'sh "{cached}/scripts/install" --yes'
    claude.model.script = [Call("Bash", {"command": install}), Say("Told.")]
    claude.say("/dispatch:setup", "--plugin-dir", cached, env=env, denied=[install])
    assert f"uv tool install --quiet --reinstall {ROOT}[all]" in claude.heard
    assert f"run `{install}`" in claude.heard
    assert not (machine.home / "asked").exists()

    claude.say("/dispatch:setup", "--plugin-dir", cached, "--allowedTools", "Bash", env=env)
    assert (machine.home / "asked").read_text().endswith(f" {ROOT}[all]\n")
    printed = claude.model.turns[-1].text_from("tool")
    assert f"add {machine.home}/.local/bin to PATH" in printed
    assert "sandbox " in printed


def test_with_no_clone_nothing_is_installed(machine, plugin):
    copy = shutil.copytree(plugin, machine.home / "plugin")
    done = machine.execute(["/bin/sh", copy / "scripts/install", "--yes"], env=only_with(machine, uv=INSTALLER))
    assert (done.returncode, "No clone" in done.stderr) == (1, True)
    assert not (machine.home / "asked").exists()


@pytest.mark.parametrize(
    ("answer", "expected", "is_offered"),
    [
        ("dispatch 0.0.9", f"needs dispatch {__version__}, and 0.0.9 is installed", True),
        ("usage: dispatch [-h]", "is broken, or is another program", False),
        (f"dispatch {__version__}", "dispatch is ready.", False),
        ("dispatch 10.0.0", "dispatch is ready.", False),
    ],
)
def test_an_old_cli_is_offered_an_install_and_a_namesake_is_left_alone(machine, plugin, answer, expected, is_offered):
    env = only_with(machine, dispatch=f"echo '{answer}'")
    done = machine.execute(["/bin/sh", plugin / "scripts/preflight", "--offer-install"], env=env)
    assert done.returncode == 0
    assert expected in done.stdout
    assert (f"{ROOT}[all]" in done.stdout) == is_offered
