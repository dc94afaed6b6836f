"""The environment managers, which give a shell a project's variables."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from dispatch_core.toolchain import hookimpl

_MISE_FILES = (
    "mise.toml", ".mise.toml", "mise.local.toml", ".mise.local.toml", ".tool-versions", "mise/config.toml",
    ".mise/config.toml", ".config/mise.toml", ".config/mise/config.toml",
)  # fmt: skip
# mise trusts every project where it sees CI, and may be set to answer its own question with yes.
_ONLY_IF_TRUSTED = ["/usr/bin/env", "-u", "CI", "-u", "GITHUB_ACTIONS", "MISE_YES=0", "MISE_AUTO_INSTALL=0"]


@hookimpl
def dispatch_environment_commands(env: Mapping[str, str], directory: Path) -> list[list[str]]:
    folders = [directory, *directory.parents]

    def find(program: str, files: tuple[str, ...], folders: list[Path]) -> str | None:
        if not any((folder / name).is_file() for folder in folders for name in files):
            return None
        # A host that was started from the desktop has a short PATH.
        usual = f"{Path.home()}/.local/bin:/opt/homebrew/bin:/usr/local/bin"
        return shutil.which(program, path=f"{env.get('PATH', '/usr/bin')}:{usual}")

    commands = []
    # Where mise is active or has only global settings, asking it would just put its tools ahead of the user's choice.
    below_home = [folder for folder in folders if not Path.home().is_relative_to(folder)]
    is_active_here = "__MISE_DIFF" in env and Path.cwd() == directory
    if not is_active_here and (mise := find("mise", _MISE_FILES, below_home)):
        commands.append([*_ONLY_IF_TRUSTED, mise, "env", "--json"])
    if direnv := find("direnv", (".envrc",), folders):
        commands.append([direnv, "export", "json"])
    return commands
