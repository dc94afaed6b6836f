"""The usual verify command of a Node package."""

import re
from pathlib import PurePosixPath

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.files import Files
from dispatch_core.toolchain.project import UsualVerify
from dispatch_core.toolchains.node import package_json

_BY_LOCK_FILE = {
    "pnpm-lock.yaml": "pnpm test",
    "yarn.lock": "yarn test",
    "bun.lock": "bun run test",  # `bun test` is Bun's own runner, whatever the script says
    "bun.lockb": "bun run test",
    "package-lock.json": "npm test",
}
_RUNNERS = {  # `--no` keeps npx from installing one
    r"\bvitest\b": "npx --no -- vitest run",
    r"\bjest\b": "npx --no -- jest",
    r"\bmocha\b": "npx --no -- mocha",
    r"\bnode\b[^&|;]* --test\b": "node --test",
}


@hookimpl
def dispatch_usual_verify(files: Files, folder: str) -> UsualVerify | None:
    scripts = package_json.scripts(files.read(f"{folder}package.json"))
    if not scripts.get("test") or "no test specified" in scripts["test"]:  # as `npm init` writes it
        return None
    # A test script often lints first, or calls a package manager that is not installed.
    words = " ".join(script for name, script in scripts.items() if name.startswith("test"))
    runners = [command for pattern, command in _RUNNERS.items() if re.search(pattern, words)]
    command, *alternatives = dict.fromkeys([_script_command(files, folder), "npm test", *runners])
    return UsualVerify(command, alternatives=alternatives)


def _script_command(files: Files, folder: str) -> str:
    for above in PurePosixPath(f"{folder}package.json").parents:
        for lock_file, command in _BY_LOCK_FILE.items():
            if str(above / lock_file) in files.paths:
                return command
    return "npm test"
