"""Reading a Makefile, as far as that can be done without expanding variables."""

import re
import shlex
from collections.abc import Callable, Iterator

NAMES = ("GNUmakefile", "makefile", "Makefile")  # in the order in which make looks for them

_RULE = r"(?m)^([^\s#:=][^#:=\n]*)::?(?!=)([^\n]*)\n((?:\t.*\n|[ \t]*(?:#.*)?\n)*)"


def rules(makefile: str) -> list[tuple[str, str, str]]:
    """Return the targets, the prerequisites and the recipe of each ordinary rule."""
    found = re.findall(_RULE, makefile.replace("\\\n", " ").replace("$(MAKE)", "make") + "\n")
    return [rule for rule in found if not rule[0].startswith(".")]


def commands(arguments: list[str], read: Callable[[str], str]) -> Iterator[str]:
    """Yield the shell lines that `make` runs when it is given these arguments."""
    folder, names, goals = ".", list(NAMES), []
    words = iter(arguments)
    for word in words:
        if word == "-C":
            folder = next(words, ".")
        elif word == "-f":
            names = [next(words, "")]
        elif not (word.startswith("-") or word.isdigit() or "=" in word):
            goals.append(word)
    makefile = next(filter(None, (read(f"{folder}/{name}") for name in names)), "")
    for line in _recipes(rules(makefile), goals):
        yield line if folder == "." else f"cd {shlex.quote(folder)} && {line}"


def _recipes(known: list[tuple[str, str, str]], goals: list[str]) -> Iterator[str]:
    wanted = goals or [targets.split()[0] for targets, _, _ in known[:1]]
    for goal in wanted:  # which grows by the prerequisites
        for targets, prerequisites, recipe in known:
            if goal in targets.split():
                wanted += [name for name in prerequisites.split() if name not in wanted]
                yield from (line.strip().lstrip("@-+") for line in recipe.splitlines() if line.startswith("\t"))
