"""Cargo's settings, downloads and output folder."""

import glob
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.tools import Seed, ToolSetup, UserTools, local_paths, read_toml_settings

_HARMLESS = (
    "alias.*", "build.jobs", "build.target", "build.rustflags", "build.rustdocflags", "build.incremental", "profile.*",
    "net.offline", "net.retry", "net.git-fetch-with-cli", "http.cainfo", "http.timeout", "http.multiplexing",
    "registry.default", "registries.*.index", "registries.*.protocol", "resolver.*", "source.*", "term.*",
    "target.*.linker", "target.*.runner", "target.*.rustflags", "unstable.*",
)  # fmt: skip
_OUTPUT = {"target-dir": "CARGO_TARGET_DIR", "build-dir": "CARGO_BUILD_BUILD_DIR"}


@hookimpl
def dispatch_tool_setup(user: UserTools) -> ToolSetup:
    home, private = user.place("CARGO_HOME", ".cargo"), user.downloads / "cargo"
    own = _config_in(home)
    config = user.without_credentials().kept(own, _HARMLESS)
    if user.checks_downloads:  # Cargo compiles what it unpacked there, so a worker's edit would reach the next worker
        private = user.output / "workers-cargo"
    setup = ToolSetup(variables={"CARGO_HOME": str(private), "CARGO_INSTALL_ROOT": str(user.output / "cargo-install")})
    for part in ("registry/index", "registry/cache", "git/db"):
        setup.seeds.append(Seed(home / part, private / part, copied=("config.json",), skipped=("FETCH_HEAD",)))
        if user.checks_downloads:  # nothing is copied from there, as a test could have left a link to a secret
            fetched = user.checks_downloads / "cargo" / part
            setup.seeds.append(Seed(fetched, private / part, skipped=("config.json", "FETCH_HEAD")))
        setup.readable.append(home / part)
    for name in _package_names(user) if user.hides_releases else ():
        setup.releases += [*home.glob(f"registry/cache/*/{name}-[0-9]*.crate"), *home.glob(f"git/db/{name}-{'?' * 16}")]
    sources = [source for source in config.get("source", {}).values() if isinstance(source, dict)]
    for source in sources:
        for key in {"directory", "local-registry"} & source.keys():
            source[key] = str(home.parent / source[key])
    setup.files[private / "config.toml"] = _as_toml(config)
    setup.readable += local_paths(value for source in sources for value in source.values())
    setup.readable += local_paths(config.get("http", {}).values())
    if user.with_credentials:
        setup.variables |= _tokens(own) | _tokens(read_toml_settings(home / "credentials.toml"))
    return setup


@hookimpl
def dispatch_configured_output(env: Mapping[str, str], directory: Path) -> dict[str, str]:
    """The nearest config wins, and a path in one starts from the folder that holds `.cargo`."""
    homes = [Path(env.get("CARGO_HOME") or Path.home() / ".cargo")]
    homes += [folder / ".cargo" for folder in reversed((directory, *directory.parents))]
    found = {}
    for home in homes:
        build = _config_in(home).get("build")
        for key, variable in _OUTPUT.items():
            if isinstance(build, dict) and isinstance(build.get(key), str):
                found[variable] = str(home.parent / build[key])
    return found


def _package_names(user: UserTools) -> set[str]:
    """Those of the project's crates, and the checkout's own, by which Cargo knows a dependency on its repository."""
    packages = (read_toml_settings(manifest).get("package") for manifest in user.project_files("Cargo.toml"))
    names = {str(package.get("name")) for package in packages if isinstance(package, dict)}
    return {glob.escape(name) for name in (*names, user.checkout.name)}


def _config_in(home: Path) -> dict[str, Any]:
    return read_toml_settings(home / "config") or read_toml_settings(home / "config.toml")


def _as_toml(config: dict[str, Any]) -> str:
    import tomli_w

    return tomli_w.dumps(config)


def _tokens(config: dict[str, Any]) -> dict[str, str]:
    """As variables, because Cargo's folder is shared with runs that may not have them."""
    return {
        f"CARGO_REGISTRIES_{name.upper().replace('-', '_')}_TOKEN": registry["token"]
        for name, registry in config.get("registries", {}).items()
        if "token" in registry
    }
