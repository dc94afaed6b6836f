"""Saving, listing and loading the project's recipes."""

import re
from pathlib import Path
from typing import Any

from dispatch_core import api, command
from dispatch_flows import stored
from dispatch_flows.project import kept_inside, project_root
from dispatch_flows.recipes.recipe import FORMAT, FlowName, Recipe
from dispatch_flows.recipes.trust import remember_workers


def save(
    name: str, flow: FlowName, task: str, options: dict[str, Any], description: str = "", force: bool = False,
    cwd: Path | None = None,
) -> Recipe:  # fmt: skip
    import tomli_w

    path = _path(name, cwd)
    if not task.strip():
        raise api.DispatchError("The task is blank. Give it as an argument, with --prompt-file, or on stdin with `-`.")
    if path.exists() and not force:
        raise api.DispatchError(f"{path} exists. Pass --force to replace it.")
    remember_workers(options)
    head = {"format": FORMAT, "flow": flow} | ({"description": description} if description else {})
    text = tomli_w.dumps(head | {"task": task} | options, multiline_strings=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    api.write_atomically(path, text.encode(errors="replace"), mode=0o644)
    return load(name, cwd)


def names() -> list[str]:
    return sorted(path.stem for path in _folder().glob("*.toml"))


def load(name: str, cwd: Path | None = None) -> Recipe:
    if not (path := _path(name, cwd)).exists():
        advice = api.did_you_mean(name, names()) or " `dispatch recipe list` shows them."
        raise api.DispatchError(f"There is no recipe '{name}'.{advice}")
    options = {key.replace("-", "_"): value for key, value in api.read_toml(path).items()}
    stored.refuse_newer(path, api.convert(options.get("format", FORMAT), int, f"{path}, format"), FORMAT)
    head = {key: options.pop(key) for key in ("format", "flow", "description", "task") if key in options}
    return api.convert(head | {"name": name, "path": str(path), "options": options}, Recipe, path)


def _folder(cwd: Path | None = None) -> Path:
    return project_root(cwd) / ".dispatch/recipes"


def _path(name: str, cwd: Path | None) -> Path:
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise api.DispatchError(f"'{command.one_line(name)}' cannot name a recipe. Use letters, digits, - and _.")
    return kept_inside(_folder(cwd) / f"{name}.toml", project_root(cwd))
