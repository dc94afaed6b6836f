"""The usual verify command of a Rust crate or workspace."""

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.files import Files
from dispatch_core.toolchain.project import UsualVerify


@hookimpl
def dispatch_usual_verify(files: Files, folder: str) -> UsualVerify | None:
    if f"{folder}Cargo.toml" not in files.paths:
        return None
    is_workspace = "[workspace" in files.read(f"{folder}Cargo.toml")
    return UsualVerify("cargo test --workspace" if is_workspace else "cargo test")
