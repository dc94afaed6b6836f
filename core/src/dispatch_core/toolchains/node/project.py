"""The usual verify command of a Node package."""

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


@hookimpl
def dispatch_usual_verify(files: Files, folder: str) -> UsualVerify | None:
    script = package_json.scripts(files.read(f"{folder}package.json")).get("test")
    if not script or "no test specified" in script:  # as `npm init` writes it
        return None
    for above in PurePosixPath(f"{folder}package.json").parents:
        for lock_file, command in _BY_LOCK_FILE.items():
            if str(above / lock_file) in files.paths:
                return UsualVerify(command)
    return UsualVerify("npm test")
