"""Personas for `--role`."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dispatch_core import api
from dispatch_flows.briefing.prompts import paragraphs
from dispatch_flows.project import project_root, read_inside

_BUILT_IN = Path(__file__).with_name("personas")
_FOLDERS = (".dispatch/roles", ".claude/agents")
_WRITING_TOOLS = r"\b(edit|multiedit|write|notebookedit|bash)\b|\*"


class Role(Struct):
    name: str
    description: str
    read_only: bool
    source: str
    text: str


def roles(cwd: str | Path | None = None) -> list[Role]:
    """List the project's roles, then the user's, then the built-in ones. The first of a name wins."""
    found: dict[str, Role] = {}
    for path, root in _files(project_root(cwd)):
        with suppress(api.DispatchError):  # it is reported to whoever asks for that role
            role = parse_role(read_inside(path, root), path)
            found.setdefault(role.name, role)
    return list(found.values())


def briefed(task: api.Task, role: str | None = None) -> api.Task:
    """Put the persona, if one is named, in front of the task's context."""
    if not role:
        return task
    persona = _find(role, project_root(task.folder))
    return replace(task, context=paragraphs(persona.text, task.context), read_only=task.read_only or persona.read_only)


def with_role(task: api.Task, role: str) -> api.Task:
    """A persona: explore, research, or a file of .dispatch/roles/.

    This is `--role` of `run` and `ask`, whose help is the line above.
    """
    return briefed(task, role)


def parse_role(text: str, path: Path) -> Role:
    header, body = _split_header(text, path)
    fields = _fields(header)
    only_reads = bool(fields.get("tools")) and not re.search(_WRITING_TOOLS, fields["tools"], re.IGNORECASE)
    read_only = fields.get("readonly", "false").lower().partition("#")[0].strip()
    if read_only not in ("true", "yes", "false", "no"):
        raise api.DispatchError(f"{path}: read_only is '{read_only}'. Write true or false.")
    return Role(
        name=(fields.get("name") or path.stem).lower(),
        description=fields.get("description", ""),
        read_only=only_reads or read_only in ("true", "yes"),
        source=str(path),
        text=body.strip(),
    )


def _split_header(text: str, path: Path) -> tuple[str, str]:
    if not (opening := re.match(r"\s*---[ \t]*\n", text)):
        return "", text
    header, *body = re.split(r"^---[ \t]*$", text[opening.end() :], maxsplit=1, flags=re.MULTILINE)
    if not body:
        raise api.DispatchError(f"The header of {path} never ends. Close it with a line of ---.")
    return header, body[0]


def _fields(header: str) -> dict[str, str]:
    """Read a header line by line: agent files are often not valid YAML, with a colon in an unquoted description."""
    entries = re.findall(r"^([\w-]+)[ \t]*:(.*(?:\n[ \t-].*)*)", header, re.MULTILINE)  # a value may go on below
    return {re.sub("[-_]", "", key.lower()): " ".join(value.split()).strip("\"'|> ") for key, value in entries}


def _files(project: Path) -> list[tuple[Path, Path | None]]:
    """List the files of roles, each with the folder that it must stay inside, if a repository supplied it."""
    places: list[tuple[Path, Path | None]] = [(project / folder, project) for folder in _FOLDERS]
    places += [(Path.home() / ".claude/agents", None), (_BUILT_IN, None)]
    return [(path, root) for folder, root in places for path in sorted(folder.rglob("*.[mM][dD]")) if path.is_file()]


def _find(name: str, project: Path) -> Role:
    """Find a role by its file's name, or else by the name in its header."""
    known = {role.name: role for role in roles(project)}
    role = known.get(name.lower())
    for path, root in _files(project):
        if path.stem.lower() == name.lower() or (role and role.source == str(path)):
            if not (role := parse_role(read_inside(path, root), path)).text:
                raise api.DispatchError(f"{path} holds no instructions. Write the persona there.")
            return role
    raise api.DispatchError(
        f"There is no role '{name}'.{api.did_you_mean(name, known)} Known: {', '.join(sorted(known))}. "
        f"To add one, write {_FOLDERS[0]}/NAME.md."
    )
