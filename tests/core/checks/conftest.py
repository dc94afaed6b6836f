import pytest


class Files:
    """A project's files, as toolchains are given them."""

    def __init__(self, texts):
        self.paths = frozenset(texts)
        self._texts = texts

    def read(self, path):
        return self._texts.get(path.removeprefix("./"), "")


@pytest.fixture(scope="session")
def files():
    return Files
