"""A local marketplace that holds this package's plugin, driven through Claude Code's own `plugin` commands."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from dispatch_core import api, command
from dispatch_hosts.claude import files

_MANIFEST = {
    "name": "dispatch",
    "description": "The plugin of the installed dispatch",
    "owner": {"name": "dispatch"},
    "plugins": [{"name": "dispatch", "source": "./plugin"}],
}
_SECONDS = 120


def find_claude() -> str:
    if found := shutil.which("claude"):
        return str(Path(found).absolute())
    raise api.DispatchError("`claude` is not on PATH. Install it with `npm install -g @anthropic-ai/claude-code`.")


def install(claude: str, *, is_installed: bool) -> None:
    if is_installed:
        # Claude Code keeps its copy for as long as the version is the same, and refuses a second source.
        _plugin_command(claude, "marketplace", "remove", "dispatch", may_fail=True)
    _write()
    _plugin_command(claude, "marketplace", "add", str(_folder()))
    _plugin_command(claude, "install", files.PLUGIN)


def uninstall(*, is_installed: bool) -> None:
    if is_installed or _folder().exists():
        _plugin_command(find_claude(), "marketplace", "remove", "dispatch", may_fail=not is_installed)
        shutil.rmtree(_folder(), ignore_errors=True)


def _folder() -> Path:
    """Return the marketplace's folder. The package's own would move when Python is upgraded."""
    return files.config_folder() / "dispatch-marketplace"


def _write() -> None:
    folder = _folder()
    shutil.rmtree(folder, ignore_errors=True)
    plugin = shutil.copytree(Path(__file__).with_name("plugin"), folder / "plugin")
    (plugin / "bin" / "dispatch").chmod(0o755)
    (plugin / "program.txt").write_text(files.own_program("dispatch"))
    (folder / ".claude-plugin").mkdir()
    (folder / ".claude-plugin" / "marketplace.json").write_text(json.dumps(_MANIFEST, indent=2))


def _plugin_command(claude: str, *arguments: str, may_fail: bool = False) -> None:
    name = f"`claude plugin {' '.join(arguments)}`"
    argv, env = [claude, "plugin", *arguments], dict(os.environ)
    if env.get("CLAUDE_CONFIG_DIR"):  # it may be relative to here
        env["CLAUDE_CONFIG_DIR"] = str(files.config_folder())
    try:
        # From the root folder, so that no project's settings are read or changed.
        done = subprocess.run(argv, cwd="/", env=env, input="", capture_output=True, errors="replace", timeout=_SECONDS)
    except subprocess.TimeoutExpired:
        raise api.DispatchError(f"{name} did not end within {_SECONDS} seconds. Run it yourself to see why.") from None
    if done.returncode and not may_fail:
        reason = command.one_line(done.stderr or done.stdout, 400)
        raise api.DispatchError(f"{name} failed: {reason} Put that right, or update Claude Code, and try again.")
