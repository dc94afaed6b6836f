"""What a Rust project needs in a workspace."""

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.workspace import Generated, generated


@hookimpl
def dispatch_generated_files(ignored: list[str]) -> list[Generated]:
    """Many libraries ignore their lock file. Without it, Cargo would pick other versions than the user's."""
    return generated(ignored, ("Cargo.lock",))
