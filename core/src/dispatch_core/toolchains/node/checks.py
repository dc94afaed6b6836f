"""Which files of a Node project are its checks."""

from collections.abc import Callable, Iterator
from itertools import dropwhile

import msgspec

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.checks import CheckFiles
from dispatch_core.toolchains.node import package_json

_HARNESS = (
    "jest.config.*", "jest.setup.*", "vitest.*", "vite.config.*", ".mocharc*", "karma.conf.*", "playwright.config.*",
    "cypress.config.*", ".eslintrc*", ".eslintignore", "eslint.config.*", "tsconfig*.json", ".npmrc",
)  # fmt: skip
_CHECK_KEYS = ("scripts", "workspaces", "jest", "mocha", "ava", "c8", "nyc", "eslintConfig")
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")


@hookimpl
def dispatch_check_files() -> CheckFiles:
    return CheckFiles(
        tests=("__tests__", "__mocks__", "__fixtures__", "*.cy.js", "*.cy.ts", "*.test-d.ts", "*-test.js"),
        harness=_HARNESS,
        harness_unless_empty=("__mocks__",),
        harness_of={"bun": ("bunfig.toml",)},
        manifests=("package.json",),
        silencers=(r"(it|test|describe|context|suite)\.only", r"process\.exit"),
    )


@hookimpl
def dispatch_check_settings(text: str) -> object:
    try:
        package = msgspec.json.decode(text or "{}", type=dict)
    except msgspec.DecodeError:
        return text
    return [package.get(key) for key in _CHECK_KEYS]


@hookimpl
def dispatch_commands_behind(words: list[str], read: Callable[[str], str]) -> Iterator[str]:
    arguments = list(dropwhile(lambda word: word not in _PACKAGE_MANAGERS, words))[1:]
    scripts = package_json.scripts(read("package.json")) if arguments else {}
    for name in arguments:
        yield from (scripts[key] for key in (f"pre{name}", name, f"post{name}") if key in scripts)
