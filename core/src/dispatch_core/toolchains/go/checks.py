"""Which files of a Go project are its checks."""

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.checks import CheckFiles


@hookimpl
def dispatch_check_files() -> CheckFiles:
    return CheckFiles(
        tests=("*_test.go",),
        harness=(".golangci.*",),
        silencers=(r"func TestMain", r"func init\(", r"os\.Exit"),
    )
