"""Starting `claude` with a private configuration, whichever provider it is sent to."""

import json
from base64 import b64encode
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from dispatch_claude.instructions import lend
from dispatch_claude.usage import stored_tokens
from dispatch_core.plugin import Launch, Turn

QUIET = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}

_HEADLESS = (
    "-p",
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--verbose",
    "--include-partial-messages",
    "--permission-mode=dontAsk",
)
_UNATTENDED = {
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",  # they would keep the process alive past its result
    "CLAUDE_CODE_MAX_RETRIES": "6",
}
_READING_TOOLS = ("Read", "Grep", "Glob", "WebFetch", "WebSearch", "Agent", "Skill")
_EDITING_TOOLS = ("Edit", "Write", "NotebookEdit")


def describe_process(
    turn: Turn,
    executable: str,
    env: Mapping[str, str],
    credentials: Mapping[str, str],
    settings: Mapping[str, Any] | None = None,
    home: Path | None = None,
) -> Launch:
    """Of the user's own Claude variables, only those in `env` and `credentials` are passed on.

    `credentials` are kept from shell steps. `home` is the Claude folder whose instructions and skills are lent.
    """
    servers, server_secrets = turn.mcp_json()
    secrets = {**credentials, **server_secrets}
    for server in servers.values():
        if "env" in server:  # a server inherits the whole environment
            server["env"] = dict.fromkeys(secrets, "") | server["env"]
    conversation, resuming = _conversation(turn)
    # Trust grants nothing here, as none of the project's settings are loaded.
    first_start = {"hasCompletedOnboarding": True, "projects": {str(turn.root): {"hasTrustDialogAccepted": True}}}
    imports, links = lend(turn, home)
    return Launch(
        argv=[executable, *_arguments(turn), *resuming],
        stdin=_message(turn.prompt, turn.images),
        encode_message=_further_message,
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
            "settings.json": json.dumps({**(settings or {}), "disableAllHooks": True}),  # a skill can bring some
            "mcp.json": json.dumps({"mcpServers": servers}),
            "CLAUDE.md": imports,
            "before-each-step.sh": "".join(f"unset {name}\n" for name in secrets),
        },
        links={**links},
        secrets=list(credentials.values()),
        conversation=conversation,
        stored_tokens=partial(stored_tokens, turn.state) if turn.interactive else None,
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


def _further_message(message_id: str, text: str) -> str:
    """Claude Code reports when it starts on a message that has an id."""
    return _message(text, [], uuid=message_id)


def _message(prompt: str, images: list[Path], **fields: str) -> str:
    """Claude Code uploads the file for an `@path` in a message's last block, so the prompt is not the last."""
    blocks: list[dict[str, Any]] = [{"type": "text", "text": prompt}]
    for image in images:
        data = b64encode(image.read_bytes()).decode()
        source = {"type": "base64", "media_type": f"image/{image.suffix[1:]}", "data": data}
        blocks.append({"type": "image", "source": source})
    if images or "@" in prompt:
        blocks.append({"type": "text", "text": "(End of the message.)"})
    return json.dumps({"type": "user", "message": {"role": "user", "content": blocks}, **fields}) + "\n"
