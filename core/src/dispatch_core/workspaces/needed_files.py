"""Finding the checkout's ignored files that a project cannot be tested without: generated code, and the tests' data."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PurePosixPath

from msgspec import Struct

from dispatch_core.support.files import MEGABYTE, is_inside, is_plain_file
from dispatch_core.support.globs import expand_braces
from dispatch_core.support.secrets import is_secret_file
from dispatch_core.toolchain.files import Files
from dispatch_core.toolchain.registry import Toolchains
from dispatch_core.toolchain.workspace import Generated
from dispatch_core.workspaces import tool_files
from dispatch_core.workspaces.git import Git

_LARGEST_GENERATED = 200 * MEGABYTE
_LARGEST_DATA = MEGABYTE
_MOST_IN_A_FOLDER = 2000
_MOST_NAMES = 2000
_HEADER_BYTES = 1000
_SAYS_GENERATED = r"(?i)@generated|auto-?generated|(code|file|automatically) generated|generated (by|from|code|file)"
_DATA = (
    ".json", ".jsonl", ".ndjson", ".geojson", ".csv", ".tsv", ".txt", ".xml", ".yaml", ".yml", ".dat", ".bin",
    ".npy", ".parquet", ".png", ".jpg", ".jpeg", ".gif", ".svg", ".wav", ".mp3", ".pdf",
)  # fmt: skip
# Whether these hold a secret cannot be seen, so they are only ever reported.
_OPAQUE_DATA = (".db", ".sqlite", ".sqlite3", ".zip", ".gz", ".xlsx", ".npz", ".pkl", ".ini", ".toml", ".env", ".pem")
# An old copy of what the tests write could pass for a new one.
_WRITTEN_BY_TESTS = r"(?i)(?<![a-z])(out|outputs?|results?|reports?|actual|received|tmp|temp|logs?|junit)(?![a-z])"


class NeededFiles(Struct):
    safe: list[Generated] = []  # one for each file
    held_back: list[str] = []  # those that look like secrets, or are too large


def find(git: Git, ignored: list[str], files: Files, toolchains: Toolchains) -> NeededFiles:
    """Choose among the `ignored` paths of the checkout, in which `git` runs."""
    root, needed = git.folder, NeededFiles()
    caches = tool_files.cache_names()
    ignored = [path for path in ignored if not path.endswith(caches)]
    if not ignored:
        return needed
    generated = {file.path: file for file in _generated_files(root, ignored, files, toolchains)}
    data = {path: Generated(path) for path in _data_named_by_tests(git, ignored, toolchains)}
    for path, file in (data | generated).items():
        if not (is_inside(root, path) and is_plain_file(root / path)):
            continue
        if _is_safe(root, path, is_generated=path in generated):
            needed.safe.append(file)
        else:
            needed.held_back.append(path)
    return needed


def _is_safe(root: Path, path: str, is_generated: bool) -> bool:
    largest = _LARGEST_GENERATED if is_generated else _LARGEST_DATA
    if (root / path).stat().st_size > largest or not os.access(root / path, os.R_OK):
        return False
    if not is_generated and path.lower().endswith(_OPAQUE_DATA):
        return False
    return not is_secret_file(path, (root / path).read_bytes(), is_generated=is_generated)


def _generated_files(root: Path, ignored: list[str], files: Files, toolchains: Toolchains) -> Iterator[Generated]:
    """Yield the sources that say that they are generated, and then what the toolchains name."""
    sources = tuple(ending for toolchain in toolchains for ending in toolchain.about.sources)
    for path in ignored:
        if path.endswith(sources) and re.search(_SAYS_GENERATED, header := _header(root / path)):
            # Such a header usually names what the file was made from. A template is usually named after its result.
            name = os.path.basename(path)
            named = re.findall(r"[\w-]+(?:\.[A-Za-z]\w*)+", header)
            yield Generated(path, (f"{name}.*", *sorted(set(named) - {name})))
    arguments = {"checkout": root, "ignored": ignored, "files": files}
    for found in toolchains.gather("workspace", "dispatch_generated_files", **arguments):
        yield from (Generated(path, found.made_from) for path in _files_at(root, found.path))


def _header(file: Path) -> str:
    if not (is_plain_file(file) and os.access(file, os.R_OK)):
        return ""
    with file.open("rb") as opened:
        lines = opened.read(_HEADER_BYTES).decode("utf-8-sig", errors="replace").splitlines()
    return "\n".join(line for line in lines if line.lstrip().startswith(("#", "//", "/*", "*", '"""', "--")))


def _files_at(root: Path, path: str) -> list[str]:
    """Return the path itself, or the files below it if it is a folder that does not hold too many."""
    if os.path.islink(root / path) or not os.path.isdir(root / path):
        return [path]
    below = list(islice(tool_files.files_below(root / path), _MOST_IN_A_FOLDER + 1))
    return [str(file.relative_to(root)) for file in below] if len(below) <= _MOST_IN_A_FOLDER else []


def _data_named_by_tests(git: Git, ignored: list[str], toolchains: Toolchains) -> list[str]:
    """Return the data files whose name a test holds, along with the name of the ignored folder that they are in."""
    built = tool_files.build_folders()
    names_needed: dict[str, set[str]] = {}
    for entry in ignored:
        name = os.path.basename(entry)
        is_tools_folder = os.path.isdir(git.folder / entry) and (name.startswith(".") or name in built)
        if is_tools_folder or tool_files.holds_dependencies(git.folder / entry):
            continue
        for path in _files_at(git.folder, entry):
            is_data = path.lower().endswith(_DATA + _OPAQUE_DATA) and path.isprintable()
            if is_data and not re.search(_WRITTEN_BY_TESTS, path):
                names_needed[path] = {name, PurePosixPath(path).name}
    names = sorted(set().union(*names_needed.values()), key=len)[:_MOST_NAMES]
    named_by_each = _names_in_tests(git, names, toolchains) if names else []
    return [path for path, wanted in names_needed.items() if any(wanted <= named for named in named_by_each)]


def _names_in_tests(git: Git, names: list[str], toolchains: Toolchains) -> list[set[str]]:
    """Return, for each of the user's test files that holds any of these names, those that it holds."""
    globs = [glob for files in toolchains.call("checks", "dispatch_check_files") for glob in files.tests]
    pathspecs = [f":(glob)**/{glob}{below}" for glob in expand_braces(globs) for below in ("", "/**")]
    options = ("--untracked", "--no-color", "--no-line-number", "--no-column", "-zoIwF", "-f", "-")
    asked = git.start("grep", *options, "--", *pathspecs, stdin="\n".join(names).encode())
    named: dict[str, set[str]] = {}
    for line in os.fsdecode(asked.finish()[1]).split("\n"):
        test, _, name = line.partition("\0")
        named.setdefault(test, set()).add(name)
    return list(named.values())
