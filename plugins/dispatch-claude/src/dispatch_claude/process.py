"""Starting `claude` with a private configuration, whichever provider it is sent to."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4

from dispatch_core.plugin import Launch, Turn

QUIET = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}

_HEADLESS = (
    "-p",
    "--output-format=stream-json",
    "--verbose",
    "--include-partial-messages",
    "--permission-mode=dontAsk",
)
_UNATTENDED = {
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",  # they would keep the process alive past its result
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or an `@path` in the prompt uploads that file
    "CLAUDE_CODE_MAX_RETRIES": "6",
}
_READING_TOOLS = ("Read", "Grep", "Glob", "WebFetch", "WebSearch", "Agent")
_EDITING_TOOLS = ("Edit", "Write", "NotebookEdit")
_INSTRUCTION_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.md")


def describe_process(
    turn: Turn,
    executable: str,
    env: Mapping[str, str],
    credentials: Mapping[str, str],
    settings: Mapping[str, Any] | None = None,
    instructions: Sequence[Path] = (),
) -> Launch:
    """Of the user's own Claude variables, only those in `env` and `credentials` are passed on.

    `credentials` are kept from shell steps. `instructions` are files to read before the project's.
    """
    servers, server_secrets = turn.mcp_json()
    secrets = {**credentials, **server_secrets}
    for server in servers.values():
        if "env" in server:  # a server inherits the whole environment
            server["env"] = dict.fromkeys(secrets, "") | server["env"]
    conversation, resuming = _conversation(turn)
    # Trust grants nothing here, as none of the project's settings are loaded.
    first_start = {"hasCompletedOnboarding": True, "projects": {str(turn.root): {"hasTrustDialogAccepted": True}}}
    imports, links = _imports([*instructions, *_project_instructions(turn)])
    return Launch(
        argv=[executable, *_arguments(turn), *resuming],
        stdin=turn.prompt,
        env={
            **QUIET,
            **({} if turn.interactive else _UNATTENDED),
            **env,
            **secrets,
            "CLAUDE_CONFIG_DIR": str(turn.state),
            "CLAUDE_ENV_FILE": str(turn.state / "before-each-step.sh"),
            "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
        },
        unset=["CLAUDE*", "ANTHROPIC_*"],
        tmpdir_variables=["CLAUDE_CODE_TMPDIR"],  # on macOS it ignores TMPDIR
        files={
            ".claude.json": json.dumps(first_start),
            "settings.json": json.dumps(settings or {}),
            "mcp.json": json.dumps({"mcpServers": servers}),
            "CLAUDE.md": imports,
            "before-each-step.sh": "".join(f"unset {name}\n" for name in secrets),
        },
        links={**links},
        secrets=list(credentials.values()),
        conversation=conversation,
    )


def _arguments(turn: Turn) -> list[str]:
    tools = _tools(turn)
    allowed = [*tools, *(f"mcp__{server}" for server in turn.mcp_servers)]
    # "user" is now the private folder. A repository's settings could run hooks, and send the key elsewhere.
    argv = ["--setting-sources=user", "--strict-mcp-config", f"--mcp-config={turn.state / 'mcp.json'}"]
    argv += [f"--tools={','.join(tools)}", f"--allowedTools={','.join(allowed)}", *turn.sandbox_flags]
    argv += [f"--model={turn.model}"] if turn.model else []
    argv += [f"--effort={turn.effort}"] if turn.effort else []
    return [*argv, "--permission-mode=acceptEdits"] if turn.interactive else [*argv, *_HEADLESS]


def _tools(turn: Turn) -> tuple[str, ...]:
    if turn.mode != "read-only":
        return (*_READING_TOOLS, *_EDITING_TOOLS, "Bash")
    # Only the kernel can keep a shell from writing.
    return (*_READING_TOOLS, "Bash") if turn.confined else _READING_TOOLS


def _conversation(turn: Turn) -> tuple[str | None, list[str]]:
    """An id that we must choose, as an interactive start reports none, and the flags that name it."""
    if turn.resume and any(log.stem == turn.resume for log in turn.state.glob("projects/*/*.jsonl")):
        return None, [f"--resume={turn.resume}"]
    # A conversation in which nothing was said is not stored, so it begins afresh.
    chosen = str(uuid4()) if turn.interactive else None
    return chosen, [f"--session-id={chosen}"] if chosen else []


def _project_instructions(turn: Turn) -> list[Path]:
    return [
        path
        for folder in turn.folders()
        for path in (*map(folder.joinpath, _INSTRUCTION_FILES), *rules_in(folder / ".claude"))
    ]


def rules_in(folder: Path) -> list[Path]:
    """Shared rules are linked in as a folder, which `**` alone would not enter."""
    return sorted([*folder.glob("rules/*.md"), *folder.glob("rules/*/**/*.md")])


def _imports(paths: Sequence[Path]) -> tuple[str, dict[str, Path]]:
    """Claude Code follows these itself, inside the sandbox, so a link among them reaches nothing hidden.

    It ends a path at a `#`, so such a file is named through a link of ours.
    """
    files = enumerate(filter(Path.is_file, paths))
    named = {f"imports/{number}.md" if "#" in str(path) else str(path): path for number, path in files}
    text = "".join("@{}\n".format(name.replace(" ", "\\ ")) for name in named)
    return text, {name: path for name, path in named.items() if name != str(path)}
