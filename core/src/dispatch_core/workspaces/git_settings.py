"""The user's own git settings as a sandboxed command gets them: only those that need nothing hidden."""

import os
from collections.abc import Iterable
from pathlib import Path

from dispatch_core.support.secrets import holds_credential
from dispatch_core.workspaces.git import Git

_HARMLESS = (
    "user.name", "user.email", "author.", "committer.", "init.defaultbranch", "safe.", "alias.", "advice.", "color.",
    "core.autocrlf", "core.eol", "core.safecrlf", "core.quotepath", "core.whitespace", "core.abbrev",
    "core.ignorecase", "core.precomposeunicode", "core.excludesfile", "core.attributesfile", "i18n.", "pull.",
    "push.default", "push.autosetupremote", "fetch.prune", "rebase.", "rerere.", "merge.conflictstyle", "merge.ff",
    "diff.algorithm", "diff.renames", "status.", "log.date", "branch.sort", "tag.sort", "protocol.", "filter.lfs.",
    "http.sslcainfo", "http.sslcapath", "url.http", "url.file",
)  # fmt: skip
_NAME_FILES = ("core.excludesfile", "core.attributesfile", "http.sslcainfo", "http.sslcapath")


def harmless_settings(checkout: Path) -> list[tuple[str, str]]:
    """Return those of the system's and the user's settings that hold in the checkout, with includes followed."""
    listed = Git(checkout).start("config", "-z", "--list", "--show-scope").finish()[1]
    fields = os.fsdecode(listed).split("\0")[:-1]
    kept = []
    for scope, entry in zip(fields[::2], fields[1::2], strict=True):
        key, newline, value = entry.partition("\n")
        names_a_user = key.startswith("url.") and "@" in key
        if scope in ("local", "worktree") or not key.startswith(_HARMLESS) or names_a_user:
            continue
        if not holds_credential(f"{key} {value}"):
            kept.append((key, value if newline else "true"))
    return kept


def files_named(settings: list[tuple[str, str]]) -> list[Path]:
    """Return the files that git reads under these settings, such as the user's list of ignored names."""
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    named = [Path(os.path.expanduser(value)) for key, value in settings if key in _NAME_FILES and value]
    return [config / "git/ignore", config / "git/attributes", *named]


def config_text(settings: Iterable[tuple[str, str]]) -> str:
    lines = []
    for key, value in settings:
        section, *middle, name = key.split(".")
        subsection = f" {_quoted('.'.join(middle))}" if middle else ""
        lines.append(f"[{section}{subsection}]\n\t{name} = {_quoted(value)}\n")
    return "".join(lines)


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
