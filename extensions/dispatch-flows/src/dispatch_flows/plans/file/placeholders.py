"""`{path}`, `{dir}`, `{name}`, `{stem}` and `{paths}` in the text of a task that is repeated for files."""

import re
import shlex
from pathlib import PurePosixPath

_PLACEHOLDER = r"(?<!\$)\{(paths|path|name|stem|dir)\}"
_SHELL_PIECE = r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|[^\\'"]+"""


def _part(path: str, kind: str) -> str:
    file = PurePosixPath(path)
    return {"paths": path, "path": path, "name": file.name, "stem": file.stem, "dir": str(file.parent)}[kind]


def in_text(text: str, paths: list[str]) -> str:
    """Fill in prose. A batch's files are listed with commas."""
    return re.sub(_PLACEHOLDER, lambda found: ", ".join(dict.fromkeys(_part(path, found[1]) for path in paths)), text)


def in_prompt(prompt: str, paths: list[str]) -> str:
    if re.search(_PLACEHOLDER, prompt):
        return in_text(prompt, paths)
    if len(paths) == 1:
        return f"{prompt}\n\nThe file: {paths[0]}"
    return "\n".join([prompt, "", "The files:", *paths])


def in_patterns(patterns: list[str], paths: list[str]) -> list[str]:
    """Fill in globs, once for each file, so that nothing in a file's name is taken for a wildcard."""

    def filled(pattern: str, path: str) -> str:
        return re.sub(_PLACEHOLDER, lambda found: re.sub(r"([][*?\\{},])", r"\\\1", _part(path, found[1])), pattern)

    return list(dict.fromkeys(filled(pattern, path) for pattern in patterns for path in paths))


def in_commands(lines: list[str], paths: list[str]) -> list[str]:
    """Fill in shell commands. One that names a single file is repeated for each, and `{paths}` stands for them all."""
    commands: list[str] = []
    for line in lines:
        names_one_file = set(re.findall(_PLACEHOLDER, line)) - {"paths"}
        repeats = paths if names_one_file else paths[:1]
        commands += dict.fromkeys(_in_command(line, path, paths) for path in repeats)
    return commands


def _in_command(line: str, path: str, batch: list[str]) -> str:
    """Fill in one command, so that each file's name stays one word whichever quotes surround the placeholder."""

    def fill(piece: re.Match[str]) -> str:
        quote = piece[0][0] if piece[0][0] in "'\"" else ""

        def words(found: re.Match[str]) -> str:
            files = batch if found[1] == "paths" else [path]
            values = [_part(f"./{file}" if file.startswith("-") else file, found[1]) for file in files]
            if [shlex.join(values)] == values:
                return values[0]
            return f"{quote}{shlex.join(values)}{quote}"

        return re.sub(_PLACEHOLDER, words, piece[0])

    return re.sub(_SHELL_PIECE, fill, line, flags=re.DOTALL)
