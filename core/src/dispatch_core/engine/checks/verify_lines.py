"""The project's files that the verify commands run, or are given."""

import os
import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import dropwhile

from dispatch_core.engine.checks.runners import lines_run_by
from dispatch_core.sessions.meta import Spec

_SEPARATORS = {"&&", "||", ";", "|", "("}
_INTERPRETERS = {"sh", "bash", "zsh", "dash", "python", "node", "ruby", "perl", "php", "deno", "bun", "tsx", "source"}
_WRAPPERS = {"env", "exec", "time", "timeout", "uv", "poetry", "npx", "run"}
_SHELL_WORDS = {".", "!", "if", "then", "pipefail", "errexit"}
_TEST_WORDS = {"test", "tests", "check", "checks", "spec", "specs"}
# Looser than those words: a script that verify runs is a check unless it is plainly something else.
_SOUNDS_LIKE_A_CHECK = r"(?i)test|check|verif|valid|lint|grade|spec|smoke|gate|\bci\b"
_ASKS_FOR_A_PASS = r"(?i)\b(pass(es|ing)?|succeeds?|green)\b"


def scripts(spec: Spec, task: str, read: Callable[[str, str], str]) -> Iterator[str]:
    """The files that verify executes, but for one that the task is about. `read(folder, name)` is in the base."""
    pending = [(spec.verify.folder, line) for line in spec.verify.lines]
    for start, line in pending:  # which grows
        for folder, argv in _programs(line, start):
            path = _below_root(spec, folder, argv[0])
            may_be_a_file = path.isprintable() and not (path.startswith("..") or os.path.isdir(spec.root / path))
            if may_be_a_file and not _is_subject(path, task):
                yield path
            inside = _below_root(spec, folder)
            behind = [(inside, inner) for inner in lines_run_by(argv, partial(read, inside))]
            pending += [entry for entry in behind if entry not in pending]


def named_tests(spec: Spec) -> Iterator[str]:
    """Paths that verify is given and that are named like tests, as in `pytest checks.py`."""
    for word in re.findall(r"[\w./-]+", " ".join(spec.verify.lines)):
        path = _below_root(spec, spec.verify.folder, word)
        if not path.startswith("..") and _TEST_WORDS.intersection(re.split("[^a-z]", path)):
            yield path


def _below_root(spec: Spec, *parts: str) -> str:
    return os.path.relpath(spec.root.joinpath(*parts), spec.root)


def _is_subject(path: str, task: str) -> bool:
    is_named = os.path.basename(path) in task
    return is_named and not (re.search(_SOUNDS_LIKE_A_CHECK, path) or re.search(_ASKS_FOR_A_PASS, task))


def _programs(line: str, folder: str) -> Iterator[tuple[str, list[str]]]:
    """Each program or interpreter's script with its arguments, and the folder that it is relative to."""
    for words in _simple_commands(line):
        if not (argv := list(dropwhile(_precedes_a_program, words))):
            continue
        before = words[: -len(argv)][-1:]
        if argv[0] == "cd":
            folder = os.path.join(folder, *argv[1:2])
        elif before == ["-c"]:
            yield from _programs(argv[0], folder)
        elif before == ["-m"]:
            yield folder, [f"{argv[0].replace('.', '/')}.py"]
        yield folder, argv


def _simple_commands(line: str) -> list[list[str]]:
    lexer = shlex.shlex(line.replace("\n", ";"), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    commands: list[list[str]] = [[]]
    with suppress(ValueError):  # quoting that only a real shell understands
        for word in lexer:
            if word in _SEPARATORS:
                commands.append([])
            else:
                commands[-1].append(word)
    return commands


def _precedes_a_program(word: str) -> bool:
    """Each word of `CI=1 timeout 60s python3.12 -u`."""
    return (
        word in _WRAPPERS | _SHELL_WORDS
        or word.startswith("-")
        or word.rstrip("smhd").isdigit()
        or ("=" in word and word.partition("=")[0].isidentifier())
        or os.path.basename(word).rstrip("0123456789.") in _INTERPRETERS
    )
