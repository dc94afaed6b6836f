"""Git filters, such as git-crypt's, whose keys and programs a worker does not have.

A worker's git gets a stand-in for each. It knows the stored and the plain form of every file as the work began, and
lets any other content through. The real filter runs when dispatch records the result.
"""

import shlex
from collections.abc import Mapping
from pathlib import Path

from dispatch_core.workspaces.changes import differences
from dispatch_core.workspaces.git import Git, joined, separated

_STAND_IN = """\
content=$(mktemp "${TMPDIR:-/tmp}/filter.XXXXXX") && cat > "$content" || exit
other="${0%/*}/$1/$(git hash-object --no-filters "$content")"
if [ -f "$other" ]; then cat "$other"; else cat "$content"; fi
rm "$content"
"""
_FILE_MODES = ("100644", "100755")


def private_filters(config: Mapping[str, str]) -> set[str]:
    """Return the names of the configured filters, but for Git LFS, which needs nothing hidden."""
    return {
        key.removeprefix("filter.").rpartition(".")[0]
        for key, value in config.items()
        if key.startswith("filter.") and not key.endswith(".required") and value and not value.startswith("git-lfs ")
    }


def write_stand_in(git: Git, config: Mapping[str, str], folder: Path) -> None:
    """Fill `folder` from the files in git's index. `git` must be able to run the real filters."""
    listed = [line.partition("\t") for line in git.start("ls-files", "-z", "--stage").items()]
    stored = {path: head.split()[1] for head, _, path in listed if head.startswith(_FILE_MODES)}
    for direction in ("clean", "smudge"):
        (folder / direction).mkdir(parents=True, exist_ok=True)
    for path in _filtered(git, config, list(stored)):
        exit_code, plain, _ = git.start("cat-file", "--filters", f"--path={path}", stored[path]).finish()
        if exit_code == 0:
            (folder / "smudge" / stored[path]).write_bytes(plain)
            cleaned = folder / "clean" / git("hash-object", "--no-filters", "--stdin", stdin=plain)
            cleaned.write_bytes(git.start("cat-file", "blob", stored[path]).output())
    (folder / "filter.sh").write_text(_STAND_IN)


def stand_in_settings(config: Mapping[str, str], folder: Path) -> dict[str, str]:
    """Return the settings that put the stand-in in the place of each filter."""
    settings: dict[str, str] = {}
    script = shlex.quote(str(folder / "filter.sh"))
    for name in sorted(private_filters(config)):
        settings |= {f"filter.{name}.{direction}": f"sh {script} {direction}" for direction in ("clean", "smudge")}
        settings[f"diff.{name}.textconv"] = "cat"  # which is given the plain form
    return settings


def in_plain_text(git: Git, config: Mapping[str, str], base: str, result: str) -> tuple[str, str]:
    """Return two trees that differ as these do, with each filtered file in its plain form. `git` has a spare index."""
    changes = {entry.path: entry for entry in differences(git, base, result)}
    filtered = [changes[path] for path in _filtered(git, config, list(changes))]
    before = [(entry.old_mode, entry.old_object, entry.path) for entry in filtered]
    after = [(entry.new_mode, entry.new_object, entry.path) for entry in filtered]
    return _with_plain(git, base, before), _with_plain(git, result, after)


def _with_plain(git: Git, tree: str, files: list[tuple[str, str, str]]) -> str:
    lines = []
    for mode, stored, path in files:
        if mode in _FILE_MODES:
            plain = git.start("cat-file", "--filters", f"--path={path}", stored).output()
            lines.append(f"{mode} {git('hash-object', '-w', '--no-filters', '--stdin', stdin=plain)}\t{path}")
    if not lines:
        return tree
    git("read-tree", tree)
    git("update-index", "-z", "--index-info", stdin=joined(lines))
    return git("write-tree")


def _filtered(git: Git, config: Mapping[str, str], paths: list[str]) -> list[str]:
    names = private_filters(config)
    fields = separated(git.start("check-attr", "-z", "--stdin", "filter", stdin=joined(paths)).output())
    return [path for path, name in zip(fields[::3], fields[2::3], strict=True) if name in names]


def stand_in_variables(config: Mapping[str, str], folder: Path) -> dict[str, str]:
    """Return the variables that do the same in the user's own repository, whose config cannot be changed."""
    settings = stand_in_settings(config, folder)
    for name in private_filters(config):
        if f"filter.{name}.process" in config:  # git would prefer it, and an empty one turns the filter off
            settings |= {f"filter.{name}.process": "", f"filter.{name}.required": "false"}
    quoted = (f"{key}={value}".replace("'", r"'\''") for key, value in settings.items())
    return {"GIT_CONFIG_PARAMETERS": " ".join(f"'{setting}'" for setting in quoted)}
