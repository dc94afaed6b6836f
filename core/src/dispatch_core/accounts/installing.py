"""Adding one of dispatch's own packages to the running installation, from the source that it came from.

Every requirement names that source, since the same names on a package index belong to others.
"""

import json
import re
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Sequence
from importlib.metadata import Distribution, entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from dispatch_core.support.entry_points import offered
from dispatch_core.support.errors import DispatchError, did_you_mean
from dispatch_core.support.text import one_line

_REINSTALL = "Install dispatch again as its README says, and name every extra that you want."


def command_to_add(names: Sequence[str]) -> list[str]:
    """Return the command of pip, pipx or uv that installs these backends or extras, and keeps what is there."""
    suite = _suite()
    extras = [_extra_for(name, suite) for name in names]
    prefix = Path(sys.prefix)
    if (prefix / "uv-receipt.toml").exists():
        return _with_uv_tool(suite, extras, tomllib.loads((prefix / "uv-receipt.toml").read_text())["tool"])
    source, is_editable = _source_of(suite)
    if (prefix / "pipx_metadata.json").exists():
        main = json.loads((prefix / "pipx_metadata.json").read_text())["main_package"]
        before = re.search(r"\[([\w, .-]+)\]", main["package_or_url"])
        if main["package"] == suite.name:
            extras = [*(before[1].replace(" ", "").split(",") if before else []), *extras]
            suffix = [f"--suffix={main['suffix']}"] if main.get("suffix") else []
            return [_program("pipx"), "install", "--force", *suffix, *_wanted(suite.name, extras, source, is_editable)]
    wanted = _wanted(suite.name, extras, source, is_editable)
    if find_spec("pip"):
        return [sys.executable, "-m", "pip", "install", *wanted]
    return [_program("uv"), "pip", "install", "--python", sys.executable, *wanted]


def install(command: list[str]) -> None:
    """Run that command, with its output on stderr. It starts at the root, so no project's files can steer it."""
    if exit_code := subprocess.run(command, cwd="/", stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode:
        raise DispatchError(f"The install failed with exit code {exit_code}. Mend what it reports, and try again.")


def _suite() -> Distribution:
    """The meta-package, whose extras are dispatch's other packages."""
    for entry in entry_points(group="dispatch.extras"):
        if entry.dist:
            return entry.dist
    raise DispatchError(f"dispatch was installed as single packages, so it cannot find the others. {_REINSTALL}")


def _extra_for(name: str, suite: Distribution) -> str:
    known = suite.metadata.get_all("Provides-Extra") or []
    name = name.strip().lower()
    extra = offered("extras").get(f"backends.{name}") or offered("extras").get(f"commands.{name}") or name
    if extra not in known:
        advice = did_you_mean(name, known) or f" It has: {', '.join(known)}."
        raise DispatchError(f"dispatch has no package for '{one_line(name, 60)}'.{advice}")
    return extra


def _source_of(suite: Distribution) -> tuple[str, bool]:
    """Return the URL that the installer recorded, at the same commit, and whether the install is editable."""
    recorded = json.loads(suite.read_text("direct_url.json") or "{}")
    if "url" not in recorded:
        raise DispatchError(f"The installer did not record where dispatch came from. {_REINSTALL}")
    url = recorded["url"]
    if url.startswith("file:"):
        _require_present(unquote(urlsplit(url).path))
    if vcs := recorded.get("vcs_info"):
        url = f"{vcs['vcs']}+{url.replace('file:///', 'file://localhost/')}@{vcs['commit_id']}"
    if folder := recorded.get("subdirectory"):
        url += f"#subdirectory={folder}"
    return url, recorded.get("dir_info", {}).get("editable", False)


def _wanted(name: str, extras: list[str], url: str, is_editable: bool) -> list[str]:
    brackets = f"[{','.join(dict.fromkeys(extras))}]" if extras else ""
    if is_editable:
        return ["--editable", unquote(urlsplit(url).path) + brackets]
    return [f"{name}{brackets} @ {url}"]


def _with_uv_tool(suite: Distribution, extras: list[str], receipt: dict[str, Any]) -> list[str]:
    """uv removes whatever the new command does not name, so this repeats all that its receipt lists."""
    tool, *others = (_uv_requirement(entry, suite, extras) for entry in receipt["requirements"])
    if not any(entry["name"] == suite.name for entry in receipt["requirements"]):
        others.append(_wanted(suite.name, extras, *_source_of(suite)))
    command = [_program("uv"), "tool", "install", *tool]
    for *editable, requirement in others:
        command += ["--with-editable" if editable else "--with", requirement]
    if python := receipt.get("python"):
        command += ["--python", python]
    return command


def _uv_requirement(entry: dict[str, Any], suite: Distribution, added: list[str]) -> list[str]:
    name, extras = entry["name"], entry.get("extras", [])
    if name == suite.name:
        return _wanted(name, [*extras, *added], *_source_of(suite))
    if place := entry.get("editable") or entry.get("directory") or entry.get("path"):
        _require_present(place)
        return _wanted(name, extras, Path(place).as_uri(), "editable" in entry)
    if "git" in entry:
        parts = urlsplit(entry["git"])
        query = {key: values[0] for key, values in parse_qs(parts.query).items()}
        url = f"git+{entry['git'].partition('?')[0].partition('#')[0]}"
        if revision := query.get("rev") or query.get("tag") or query.get("branch"):
            url += f"@{revision}"
        if "subdirectory" in query:
            url += f"#subdirectory={query['subdirectory']}"
        return _wanted(name, extras, url, is_editable=False)
    if "url" in entry:
        return _wanted(name, extras, entry["url"], is_editable=False)
    brackets = f"[{','.join(extras)}]" if extras else ""
    return [f"{name}{brackets}{entry.get('specifier', '')}"]  # the user's own choice of a package on an index


def _require_present(path: str) -> None:
    if not Path(path).exists():
        raise DispatchError(f"{path}, from which this installation was made, is gone. {_REINSTALL}")


def _program(name: str) -> str:
    if not (found := shutil.which(name)):
        raise DispatchError(f"{name} made this installation, and is not on your PATH. Put it there and try again.")
    return found
