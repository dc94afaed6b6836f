"""Reading a shell line far enough to tell which programs and scripts it runs."""

import os
import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import pairwise

from dispatch_core.toolchain.registry import installed

SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "source", ".")

_KEYWORDS = {"!", "{", "if", "then", "elif", "else", "do", "while", "until"}
_SEPARATORS = set("&|;()")


def simple_commands(script: str) -> Iterator[list[str]]:
    """Yield the words of each command. A line is read only as far as its quoting can be followed."""
    for line in script.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words: list[str] = []
        with suppress(ValueError):
            for word in lexer:
                if not word or not set(word) <= _SEPARATORS:
                    words.append(word)
                elif words:
                    yield words
                    words = []
        if words:
            yield words


def without_wrappers(words: list[str]) -> list[str]:
    """Return a command from its program on, without such words as those of `if CI=1 timeout 60s`."""
    wrappers = [wrapper.split() for toolchain in installed() for wrapper in toolchain.about.wrappers]
    while words:
        word = words[0]
        is_assignment = "=" in word and word.partition("=")[0].isidentifier()
        if wrapper := next((wrapper for wrapper in wrappers if words[: len(wrapper)] == wrapper), None):
            words = words[len(wrapper) :]
        elif word in _KEYWORDS or word.startswith("-") or word.rstrip("smhd").isdigit() or is_assignment:
            words = words[1:]
        else:
            break
    return words


def inline_script(argv: list[str]) -> str | None:
    """Return the script of a command such as `bash -ec SCRIPT`."""
    if os.path.basename(argv[0]) in SHELLS:
        for option, script in pairwise(argv):
            if option.startswith("-") and not option.startswith("--") and option.endswith("c"):
                return script
    return None


def script_file(argv: list[str], is_file: Callable[[str], bool]) -> str | None:
    """Return the file that an interpreter is given to run, whatever that file is called."""
    name = os.path.basename(argv[0])
    interpreters = [name for toolchain in installed() for name in toolchain.about.interpreters]
    if name not in SHELLS and name.rstrip("0123456789.") not in interpreters:
        return None
    follows_option = False
    for word in argv[1:]:
        if word in ("-c", "-m") and name not in SHELLS:  # code or a module follows, and then its own arguments
            return None
        if word.startswith("-") or word == "<":
            follows_option = True
        elif follows_option and not is_file(word):  # the option's value, as in `-o pipefail`
            follows_option = False
        else:
            return word
    return None
