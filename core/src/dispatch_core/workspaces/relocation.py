"""Pointing paths that lead to the user's checkout at the workspace, so that verify tests the right code."""

import os
import re
import shlex
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec import Struct

_HOME = ("~", '"$HOME"', '"${HOME}"', "$HOME", "${HOME}")
_PATH = rf"({'|'.join(map(re.escape, _HOME))}|)((?:/[\w.+@-]+)+)"


class Relocation(Struct):
    checkout: Path
    workspace: Path
    alias: Path | None = None  # the checkout as the user's shell spells it, through a link

    def text(self, text: str) -> str:
        return self._replace(text, self._names(), lambda _: str(self.workspace))

    def command(self, command: str) -> str:
        def spelt_for_the_shell(before: str) -> str:
            quoted = before.count("'") % 2 or before.count('"') % 2
            return str(self.workspace) if quoted else shlex.quote(str(self.workspace))

        return self._replace(command, [*self._names(), *self._other_ways_in(command)], spelt_for_the_shell)

    def _names(self) -> list[str]:
        names = [str(path) for path in (self.checkout, self.alias) if path]
        if self.checkout.is_relative_to(home := Path.home()) and self.checkout != home:
            names += [f"{short}/{self.checkout.relative_to(home)}" for short in _HOME]
        return names + [name.replace(" ", "\\ ") for name in names if " " in name]

    def _other_ways_in(self, command: str) -> Iterator[str]:
        """The beginnings of a command's paths that reach the checkout through a link."""
        for start, rest in re.findall(_PATH, command) if "/" in command else ():
            for path in (Path(rest), *Path(rest).parents):
                if os.path.realpath(f"{Path.home() if start else ''}{path}") == str(self.checkout):
                    yield f"{start}{path}"

    def _replace(self, text: str, names: list[str], workspace: Callable[[str], str]) -> str:
        if not (present := [re.escape(name) for name in names if name in text]):
            return text
        # The workspace comes first and stays as it is, for it may lie inside the checkout.
        pattern = rf"({re.escape(str(self.workspace))})|(?<![\w.-])(?:{'|'.join(present)})(?![\w.+@-])"
        return re.sub(pattern, lambda found: found[1] or workspace(text[: found.start()]), text)

    def environment(self, env: dict[str, str]) -> dict[str, str]:
        """Return the variables with their paths relocated, and two more that name both places."""
        moved = {name: ":".join(map(self._if_present, value.split(":"))) for name, value in env.items()}
        return moved | {"DISPATCH_CHECKOUT": str(self.checkout), "DISPATCH_WORKSPACE": str(self.workspace)}

    def _if_present(self, path: str) -> str:
        """What the workspace lacks, such as a folder of ignored tools, is still found in the checkout."""
        if not path.startswith((str(self.checkout), str(self.alias))) or Path.home() == Path(path):
            return path
        moved = self.text(path)
        return moved if os.path.exists(moved) else path
