"""`{path}`, `{dir}`, `{name}` and `{stem}` in the text of a task that is repeated for each file."""

import re
import shlex
from pathlib import PurePosixPath

_PLACEHOLDER = r"(?<!\$)\{(path|name|stem|dir)\}"
_SHELL_PIECE = r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|[^\\'"]+"""


def _part(path: str, kind: str) -> str:
    file = PurePosixPath(path)
    return {"path": path, "name": file.name, "stem": file.stem, "dir": str(file.parent)}[kind]


def in_text(text: str, path: str) -> str:
    return re.sub(_PLACEHOLDER, lambda found: _part(path, found[1]), text)


def in_prompt(prompt: str, path: str) -> str:
    return in_text(prompt, path) if re.search(_PLACEHOLDER, prompt) else f"{prompt}\n\nThe file: {path}"


def in_pattern(pattern: str, path: str) -> str:
    return re.sub(_PLACEHOLDER, lambda found: re.sub(r"([][*?\\])", r"\\\1", _part(path, found[1])), pattern)


def in_command(line: str, path: str) -> str:
    """Fill in a shell command, so that the file's name stays one word whichever quotes surround the placeholder."""

    def fill(piece: re.Match[str]) -> str:
        quote = piece[0][0] if piece[0][0] in "'\"" else ""

        def word(found: re.Match[str]) -> str:
            value = _part(f"./{path}" if path.startswith("-") else path, found[1])
            return value if shlex.quote(value) == value else f"{quote}{shlex.quote(value)}{quote}"

        return re.sub(_PLACEHOLDER, word, piece[0])

    return re.sub(_SHELL_PIECE, fill, line, flags=re.DOTALL)
