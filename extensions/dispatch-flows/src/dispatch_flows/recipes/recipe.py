"""A recipe, and filling its blanks."""

import re
import shlex
from typing import Any, Literal

from msgspec import Struct

from dispatch_core import api

FORMAT = 1
FlowName = Literal["route", "race", "solve"]
_BLANK = r"\{\{\s*([A-Za-z_]\w*)\s*\}\}"
_QUOTED_IN_SHELL = r"""'[^']*'|"(?:\\.|[^"\\])*\""""


class Recipe(Struct, kw_only=True):
    name: str
    path: str
    format: int = FORMAT
    flow: FlowName = "route"
    description: str = ""
    task: str
    options: dict[str, Any] = {}  # of its flow's command, by their long flags with underscores

    @property
    def blanks(self) -> list[str]:
        """The names that `{{name}}` leaves open."""
        texts = [self.task, *(text for key in ("verify", "only", "title") for text in texts_of(self.options, key))]
        return list(dict.fromkeys(re.findall(_BLANK, "\n".join(texts))))

    def filled(self, values: dict[str, str]) -> tuple[str, dict[str, Any]]:
        """Fill the blanks of the task and the options. In a verify command, a value is one word of the shell."""
        api.refuse_unknown(values, self.blanks, f"The recipe {self.name}")
        if missing := " ".join(f"{name}=VALUE" for name in self.blanks if name not in values):
            raise api.DispatchError(f"The recipe needs more. Run `dispatch recipe run {self.name} {missing}`.")
        options = dict(self.options)
        if "verify" in options:
            options["verify"] = [self._filled_command(line, values) for line in texts_of(options, "verify")]
        if "only" in options:
            options["only"] = [_filled(pattern, values) for pattern in texts_of(options, "only")]
        if "title" in options:
            options["title"] = _filled(str(options["title"]), values)
        return _filled(self.task, values), options

    def _filled_command(self, line: str, values: dict[str, str]) -> str:
        if any(re.search(_BLANK, part) for part in re.findall(_QUOTED_IN_SHELL, line)):
            raise api.DispatchError(f"{self.path}: a blank in `verify` is quoted for you. Remove the quotes around it.")
        return _filled(line, {name: shlex.quote(value) for name, value in values.items()})


def texts_of(options: dict[str, Any], key: str) -> list[str]:
    """Return the values of a repeatable option, which may be written as one value or as a list."""
    value = options.get(key, [])
    return list(map(str, value)) if isinstance(value, list | tuple) else [str(value)]


def _filled(text: str, values: dict[str, str]) -> str:
    return re.sub(_BLANK, lambda blank: values[blank[1]], text)
