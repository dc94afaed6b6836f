"""A CLI's tool for writing a file, which is known by its name and its parameters."""

import re
import shlex
from pathlib import Path

from dispatch_scaffold.model.request import Request, Tool
from dispatch_scaffold.model.schemas import parameter_among, with_required
from dispatch_scaffold.model.steps import Call, Shell, WriteFile
from dispatch_scaffold.model.tools.shell import offered_shell, shell_call

# These can be called without a schema, as they must be where the CLI does not offer them.
_USUAL_TOOLS = {
    "Write": ("file_path", "content"),
    "write_file": ("file_path", "content"),
    "write": ("filePath", "content"),
    "create": ("path", "file_text"),
}
_NAME = re.compile("write|create|save", re.IGNORECASE)
_PATH = ("file_path", "path", "absolute_path", "file_name", "target_file", "file")
_CONTENT = ("content", "contents", "file_text", "file_content", "text")
_COPILOT_DIRECTORY = re.compile(r"^\* Current working directory: (.+)$", re.MULTILINE)


def offered_writer(request: Request) -> Tool | None:
    usual = (tool for tool in request.tools if tool.name in (*_USUAL_TOOLS, "apply_patch"))
    alike = (tool for tool in request.tools if _NAME.search(tool.name) and _path_and_content_keys(tool))
    return next(usual, None) or next(alike, None)


def _path_and_content_keys(tool: Tool) -> tuple[str, str] | None:
    path, content = parameter_among(tool, _PATH), parameter_among(tool, _CONTENT)
    return (path, content) if path and content else None


def write_call(step: WriteFile, request: Request, usual: str) -> Call:
    tool = offered_writer(request)
    if copilot_directory := _COPILOT_DIRECTORY.search(request.text_from("system")):
        if tool and (call := _copilot_detour(step, request, Path(copilot_directory[1], step.path))):
            return call
        # Copilot shares its wire format with opencode, but not the tool's name.
        usual = "create"
    tool = tool or Tool(usual, freeform=usual == "apply_patch")
    if tool.name == "apply_patch":
        return _patch_call(step, tool)
    path_key, content_key = _path_and_content_keys(tool) or _USUAL_TOOLS[tool.name]
    return Call(tool.name, with_required(tool, {path_key: step.path, content_key: step.content}))


def _patch_call(step: WriteFile, tool: Tool) -> Call:
    lines = step.content.removesuffix("\n").split("\n") if step.content else []
    added = "".join(f"+{line}\n" for line in lines)
    patch = f"*** Begin Patch\n*** Add File: {step.path}\n{added}*** End Patch\n"
    if tool.freeform:
        return Call(tool.name, patch)
    return Call(tool.name, {next(iter(tool.schema.get("properties", ())), "input"): patch})


def _copilot_detour(step: WriteFile, request: Request, target: Path) -> Call | None:
    """Copilot will neither replace a file nor make its folder, so look first, as a model would."""
    exists = target.is_file()
    if not exists and (target.parent.is_dir() or request.tool("apply_patch")):
        return None
    if exists and request.tool("edit") and (old := target.read_text(errors="replace")):
        return Call("edit", {"path": step.path, "old_str": old, "new_str": step.content})
    if shell := offered_shell(request):
        folder, path, content = map(shlex.quote, (str(target.parent), str(target), step.content))
        return shell_call(Shell(f"mkdir -p {folder} && printf %s {content} > {path}"), request, shell.name)
    return None
