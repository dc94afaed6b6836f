"""Turning chosen tests into `cargo test` commands: one for each target, so that one that does not build hides none."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import msgspec

from dispatch_core.toolchain.records import Settings
from dispatch_core.toolchains.rust.runners.output import Target

_NAMED_KINDS = ("bin", "test", "example", "bench")
_TARGET_FLAGS = ("--lib", "--doc", "--bins", "--tests", "--examples", "--benches", "--all-targets")


class _Package(msgspec.Struct):
    manifest_path: str
    targets: list[Target]


class _Metadata(msgspec.Struct):
    packages: list[_Package]


class Choice(msgspec.Struct):
    options: list[str]  # of Cargo
    filters: list[str]  # for the test harness; none runs all tests
    place: str  # the file or folder whose tests cannot run if it does not build


def choose(settings: Settings, cargo: list[str], options: list[str], env: dict[str, str]) -> list[Choice]:
    """Return the runs that hold the chosen tests. `options` are the user's, which may name targets themselves."""
    assert settings.only is not None
    manifest = [f"--manifest-path={value}" for flag, value in _pairs(options) if flag == "--manifest-path"]
    command = [*cargo, "metadata", "--no-deps", "--format-version=1", *manifest]
    listing = subprocess.run(command, env=env, capture_output=True, stdin=subprocess.DEVNULL, check=True).stdout
    whole = {*settings.only.files, *(test.file for test in settings.only.tests if test.is_group and test.file)}
    paths = [Path(settings.root, file) for file in whole]
    tests = [test for test in settings.only.tests if not test.is_group]
    own_targets, other_options = _split_targets(options)

    choices = []
    for package in msgspec.json.decode(listing, type=_Metadata).packages:
        for target in package.targets:
            source = Path(target.src_path).resolve()
            kind = target.kind[0] if target.kind[0] in _NAMED_KINDS else "lib"
            flags = ["--lib"] if kind == "lib" else [f"--{kind}", target.name]
            place = settings.relative(source.parent if source.name in ("lib.rs", "main.rs") else source) or "."
            files = [path for path in paths if _may_belong(path, source, package)]
            prefix = f"{settings.relative(source)}::"
            names = [test.name.removeprefix(prefix) for test in tests if test.name.startswith(prefix)]
            if (files or names) and _is_run(flags, target, own_targets):
                filters = settings.only.functions if files else ["--exact", *names]
                choices.append(Choice([*other_options, *flags], filters, place))

            named = [Path(settings.root, test.file) for test in tests if test.file and " - " in test.name]
            wholly_chosen = [] if settings.only.functions else files
            has_examples = any(path.is_dir() or b"```" in path.read_bytes() for path in wholly_chosen)
            is_chosen = has_examples or any(_may_belong(path, source, package) for path in named)
            if target.doctest and is_chosen and (not own_targets or ["--doc"] in own_targets):
                choices.append(Choice([*other_options, "--doc"], [], place))
    return choices


def _may_belong(path: Path, source: Path, package: _Package) -> bool:
    """Whether a file, or anything in a folder, may be part of the target whose first file is `source`."""
    if source.is_relative_to(path):
        return True
    is_another_target = any(path == Path(target.src_path).resolve() for target in package.targets)
    if is_another_target or path.suffix != ".rs" or not path.is_file():
        return False
    return path.is_relative_to(source.parent)


def _is_run(flags: list[str], target: Target, own_targets: list[list[str]]) -> bool:
    """Whether the user's command runs this target's tests."""
    if target.kind == ["custom-build"]:
        return False
    if not own_targets or ["--tests"] in own_targets:
        return target.test
    plural = "--benches" if flags[0] == "--bench" else f"{flags[0]}s"
    return any(each in own_targets for each in (flags, [plural], ["--all-targets"], [flags[0], "*"]))


def _split_targets(options: list[str]) -> tuple[list[list[str]], list[str]]:
    """Return the options that name targets, and the others."""
    targets, others = [], []
    rest = list(options)
    while rest:
        word = rest.pop(0)
        flag, has_value, value = word.partition("=")
        if word in _TARGET_FLAGS:
            targets.append([word])
        elif flag in (f"--{kind}" for kind in _NAMED_KINDS):
            targets.append([flag, value if has_value or not rest else rest.pop(0)])
        else:
            others.append(word)
    return targets, others


def _pairs(options: list[str]) -> Iterator[tuple[str, str]]:
    """Yield each word as a flag, with what would be its value."""
    for word, following in zip(options, [*options[1:], ""], strict=False):
        flag, has_value, value = word.partition("=")
        yield flag, value if has_value else following
