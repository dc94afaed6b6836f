"""Go's settings and module cache."""

import re
import sys
from pathlib import Path

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.tools import Seed, ToolSetup, UserTools, as_pairs, local_paths, read_pairs, read_settings

_HARMLESS = (
    "GOPROXY", "GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOSUMDB", "GOINSECURE", "GOVCS", "GOFLAGS", "GOTOOLCHAIN",
    "GO111MODULE", "GOEXPERIMENT", "GOOS", "GOARCH", "GOAMD64", "GOARM*", "CGO_*", "CC", "CXX",
)  # fmt: skip


@hookimpl
def dispatch_tool_setup(user: UserTools) -> ToolSetup:
    config = user.place("XDG_CONFIG_HOME", ".config")
    if sys.platform == "darwin":
        config = Path.home() / "Library/Application Support"
    own = read_pairs(Path(user.env.get("GOENV") or config / "go/env"))
    settings = user.kept(own, _HARMLESS)
    chosen = own | {name: value for name, value in user.env.items() if value}
    first_gopath = chosen.get("GOPATH", f"{Path.home()}/go").split(":")[0]
    downloads = Path(chosen.get("GOMODCACHE", f"{first_gopath}/pkg/mod"), "cache/download")
    private = user.downloads / "go-mod/cache/download"
    return ToolSetup(
        files={user.settings / "go.env": as_pairs(settings)},
        # `go install` builds into GOPATH.
        variables={"GOENV": str(user.settings / "go.env"), "GOPATH": str(user.output / "go")},
        seeds=[
            Seed(downloads / module / "@v", private / module / "@v", copied=("list",), skipped=("*.lock", "*.partial"))
            for module in _modules(user)
        ],
        readable=[downloads, *local_paths([chosen.get("GOPROXY", "")])],
        releases=_releases(user, downloads) if user.hides_releases else [],
    )


def _modules(user: UserTools) -> set[str]:
    """Return the modules that the project needs, as the cache spells them."""
    sums = "\n".join(map(read_settings, [*user.project_files("go.sum"), user.checkout / "go.work.sum"]))
    modules = {"golang.org/toolchain", *re.findall(r"(?m)^(\w[\w.~-]*(?:/\w[\w.~-]*)*) v", sums)}
    return set(map(_as_in_cache, modules))


def _releases(user: UserTools, downloads: Path) -> list[Path]:
    """Return the folders with the versions of the project's own modules, of every major number."""
    manifests = "\n".join(map(read_settings, user.project_files("go.mod")))
    modules = re.findall(r'(?m)^module\s+"?(\w[\w.~/-]*?)(?:/v\d+)?"?\s*(?://.*)?$', manifests)
    folders = [downloads / _as_in_cache(module) for module in modules]
    return [path for folder in folders for path in (folder / "@v", *folder.glob("v[0-9]*/@v"))]


def _as_in_cache(module: str) -> str:
    """The cache has `!a` for `A`."""
    return re.sub("[A-Z]", lambda letter: f"!{letter[0].lower()}", module)
