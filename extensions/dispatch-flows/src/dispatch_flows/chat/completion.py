"""Completing `/commands`, their arguments and `@files`."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from dispatch_core import api
from dispatch_flows.chat.slashes import SLASHES

_MOST = 50


class ChatCompleter(Completer):
    """Made afresh for each prompt, so that it knows the files that the last message added."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: list[str] | None = None

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        word = document.get_word_before_cursor(WORD=True)
        first, space, _ = document.text_before_cursor.partition(" ")
        if word.startswith("@"):
            offered = dict.fromkeys(map(_mention, self._matching(word[1:].lower())), "")
        elif first.startswith("/") and not space:
            offered = {name: slash.summary for name, slash in SLASHES.items() if name.startswith(word)}
        elif first in SLASHES:
            offered = {name: "" for name in SLASHES[first].choices() if name.startswith(word)}
        else:
            return
        for text, summary in islice(offered.items(), _MOST):
            yield Completion(text, -len(word), display_meta=summary)

    def _matching(self, part: str) -> list[str]:
        if self._files is None:
            self._files = [path for path in _files(self._folder) if path.isprintable()]
        found = [path for path in self._files if part in path.lower()]
        return sorted(found, key=lambda path: (not path.lower().startswith(part), len(path)))[:_MOST]


def _mention(path: str) -> str:
    return f'@"{path}"' if " " in path else f"@{path}"


def _files(folder: Path) -> list[str]:
    """List the project's files, relative to `folder`, where the worker starts."""
    if not (repository := api.Repository.find(folder)):
        return sorted(entry.name for entry in folder.iterdir())
    prefix = "" if folder == repository.root else f"{folder.relative_to(repository.root)}/"
    paths = repository.git.start("ls-files", "-z", "--cached", "--others", "--exclude-standard").items()
    return [path.removeprefix(prefix) for path in paths if path.startswith(prefix)]
