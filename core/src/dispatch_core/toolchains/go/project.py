"""The usual verify command of a Go module."""

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.files import Files
from dispatch_core.toolchain.project import UsualVerify


@hookimpl
def dispatch_usual_verify(files: Files, folder: str) -> UsualVerify | None:
    return UsualVerify("go test ./...") if f"{folder}go.mod" in files.paths else None
