"""The Go toolchain."""

from dispatch_core.toolchain import About

ABOUT = About(
    manifests=("go.mod", "go.work"),
    sources=(".go",),
    output_variables=("GOBIN",),
    # GOPATH holds the checksums of new modules.
    cache_variables={"GOCACHE": "go-build", "GOMODCACHE": "go-mod", "GOPATH": "go"},
    installs=(
        "$GOROOT", "$GOENV_ROOT", "~/.goenv", "~/.gvm/gos",
    ),
)  # fmt: skip
