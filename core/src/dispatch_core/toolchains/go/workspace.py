"""What a Go project needs in a workspace."""

from collections.abc import Iterator

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.workspace import Generated, generated


@hookimpl
def dispatch_generated_files(ignored: list[str]) -> Iterator[Generated]:
    """Most generated Go says so in its first lines, which the core reads. These may not name their sources there."""
    yield from generated(ignored, ("*.pb.go", "*.pb.*.go"), made_from=("*.proto",))
    yield from generated(ignored, ("*_templ.go",), made_from=("*.templ",))
    yield from generated(ignored, ("version.go", "go.sum"))
