"""Filling in the templates, and writing the result."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from string import Template

from msgspec import Struct

from dispatch_core.api import DispatchError
from dispatch_scaffold.generator.argv import as_source, split_command
from dispatch_scaffold.generator.installing import install_steps
from dispatch_scaffold.generator.names import check_name, module_name

_TEMPLATES = Path(__file__).with_name("templates")
_HOSTS = "HOSTS: list[str] | None = "


class Package(Struct):
    name: str
    path: Path
    files: list[str]
    next: list[str]  # commands to type


def generate(
    name: str, folder: Path, command: str | None = None, output: str | None = None, preset: str | None = None,
    hosts: Sequence[str] = (),
) -> Package:  # fmt: skip
    if preset and (command is not None or output or hosts):
        raise DispatchError(f"The {preset} preset is complete. Leave out --command, --format and --host.")
    check_name(name)
    for host in hosts:
        if not re.fullmatch(r"(\*\.)?[\w.-]+(:\d+)?", host):
            raise DispatchError(f"'{host}' is not a host. Give each --host one HOST, HOST:PORT or *.DOMAIN.")
    module = module_name(name)
    program, *arguments = [preset or name] if command is None else split_command(command)
    source = f"src/{module}/__init__.py"
    values = {
        "name": name,
        "module": module,
        "variable": module.upper(),
        "executable": as_source(program),
        "arguments": _list_source("ARGUMENTS: list[str] = ", arguments),
        "hosts": _list_source(_HOSTS, list(hosts)) if hosts else f"{_HOSTS}None",
    }
    texts = {
        **_render(_TEMPLATES / "package", values),
        **_render(_TEMPLATES / "backends" / (preset or output or "text"), values, below=f"src/{module}/"),
        f"src/{module}/py.typed": "",
    }
    path = folder.expanduser().resolve() / f"dispatch-{name}"
    _write(path, texts)

    steps = [*install_steps(path), f"dispatch check {name}", f'dispatch run {name} "TASK" --verify "COMMAND"']
    if not (hosts or preset):
        steps.insert(-2, f"# In {source}, list in HOSTS the hosts that your CLI calls, to close its network.")
    if output == "jsonl":
        steps.insert(0, f"# In {source}, match dispatch_parse to your CLI's events.")
    if command is None and not preset:
        steps.insert(0, f"# In {source}, set the executable and its ARGUMENTS.")
    return Package(name, path, sorted(texts), steps)


def _render(folder: Path, values: dict[str, str], below: str = "") -> dict[str, str]:
    """Each template in the folder, filled in, by the path that it gets in the package."""
    return {
        f"{below}{path.relative_to(folder).with_suffix('')}": Template(path.read_text("utf-8")).substitute(values)
        for path in folder.rglob("*.tmpl")
    }


def _list_source(start: str, words: list[str]) -> str:
    """An assignment, laid out as `ruff format` would."""
    items = list(map(as_source, words))
    line = f"{start}[{', '.join(items)}]"
    if len(line) <= 120 and line.isascii():
        return line
    return "\n".join([f"{start}[", *(f"    {item}," for item in items), "]"])


def _write(path: Path, texts: dict[str, str]) -> None:
    if path.exists() or path.is_symlink():
        raise DispatchError(f"{path} already exists. Remove it, or choose another name or --dir.")
    path.mkdir(parents=True)
    try:
        for name, text in texts.items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_text(text, encoding="utf-8")
    except OSError:
        shutil.rmtree(path)  # half a package would block the next try
        raise
