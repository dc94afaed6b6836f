import difflib
from textwrap import dedent

import pytest

from dispatch_core.evidence.change import ChangedFile
from dispatch_core.evidence.syntax import ChangeSyntax
from dispatch_core.toolchain.registry import installed


class Files:
    def __init__(self, contents):
        self.contents = contents

    def paths(self):
        return list(self.contents)

    def read(self, path):
        return self.contents.get(path, b"")

    def is_test(self, path):
        name = path.rpartition("/")[2]
        return (
            path.startswith("tests/")
            or name.startswith("test_")
            or any(m in name for m in ("_test.", ".test.", "Test."))
        )


def _bytes(text):
    return text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode()


def _added_lines(before, after):
    blocks = difflib.SequenceMatcher(None, before.split(b"\n"), after.split(b"\n"), autojunk=False).get_opcodes()
    return frozenset(line + 1 for tag, _, _, start, end in blocks if tag != "equal" for line in range(start, end))


@pytest.fixture
def change():
    """Make a change from each file's content, or its old and new contents. Gives its syntax and its first file."""

    def make(contents, encode=lambda content: content, task=""):
        pairs = {path: pair if isinstance(pair, tuple) else ("", pair) for path, pair in contents.items()}
        pairs = {path: [encode(_bytes(text)) if text else b"" for text in pair] for path, pair in pairs.items()}
        project = Files({path: after for path, (_, after) in pairs.items()})
        files = [
            ChangedFile(path, before, after, project.is_test(path), _added_lines(before, after))
            for path, (before, after) in pairs.items()
            if before != after
        ]
        return ChangeSyntax(installed(), files, project, task, [file.path for file in files]), files[0]

    return make


@pytest.fixture(params=["plain", "BOM and CRLF"])
def encode(request):
    if request.param == "plain":
        return lambda content: content
    return lambda content: b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n")
