"""The ignored files that installing or building a Python project leaves among its sources."""

import os
from collections.abc import Iterator
from pathlib import Path

from dispatch_core.toolchain.files import Files
from dispatch_core.toolchain.workspace import Generated, generated
from dispatch_core.toolchains.python import ABOUT, pyproject

_VERSION_FILES = ("_version.py", "_version.pyi", "version.py", "__version__.py", "_*_version.py", "_version_*.py")
_VERSION_FILE_KEYS = (
    "tool.setuptools_scm.write_to", "tool.setuptools_scm.version_file", "tool.hatch.build.hooks.vcs.version-file",
    "tool.versioningit.write.file",
)  # fmt: skip
_NATIVE_SOURCES = tuple(f"*{ending}" for ending in ABOUT.compiled_from)


def find(checkout: Path, ignored: list[str], files: Files) -> Iterator[Generated]:
    yield from generated(ignored, ("*.egg-info",))  # `importlib.metadata` reads it after a develop install
    yield from generated(ignored, _VERSION_FILES, made_from=("*version*.py.*",))
    yield from map(Generated, _configured_version_files(files).intersection(ignored))
    yield from generated(ignored, ("*_pb2.py", "*_pb2.pyi", "*_pb2_grpc.py"), made_from=("*.proto",))
    yield from generated(ignored, ("*.mo",), made_from=("*.po",))
    for module in generated(ignored, ("*.so", "*.pyd", "*.dylib"), made_from=_NATIVE_SOURCES):
        folder, name = os.path.split(module.path)
        # One that was compiled from Python would be imported in place of the worker's source.
        if not os.path.exists(checkout / folder / f"{name.partition('.')[0]}.py"):
            yield module


def _configured_version_files(files: Files) -> set[str]:
    paths = set()
    for manifest in (path for path in files.paths if path.endswith("pyproject.toml")):
        tables = pyproject.parse(files.read(manifest))
        for key in _VERSION_FILE_KEYS:
            if isinstance(value := pyproject.value_at(tables, key), str):
                paths.add(os.path.normpath(os.path.join(os.path.dirname(manifest), value)))
    return paths
