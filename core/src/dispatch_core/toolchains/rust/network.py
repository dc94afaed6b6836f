"""Cargo's registries."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.network import Tools, settings_tables, urls_in, values_under


@hookimpl
def dispatch_registries(env: Mapping[str, str], home: Path) -> Iterator[str]:
    yield from urls_in(*(value for name, value in env.items() if re.fullmatch(r"CARGO_REGISTRIES_\w+_INDEX", name)))
    cargo_home = Path(env.get("CARGO_HOME") or home / ".cargo")
    for table in settings_tables([cargo_home / "config.toml", cargo_home / "config"]):
        yield from urls_in(*values_under([table.get("registries"), table.get("source")], ("index", "registry")))


@hookimpl
def dispatch_default_registries(tools: Tools) -> Iterator[str]:
    """No command of Cargo's prints its own index, so that is read from the program."""
    program = tools.run(["rustup", "which", "cargo"]).strip() or tools.find("cargo")
    if program and (found := re.search(rb"sparse\+(https://index\.[\w.-]+/)", Path(program).read_bytes())):
        yield found[1].decode()


@hookimpl
def dispatch_download_hosts(registries: list[str], tools: Tools) -> Iterator[str]:
    for index in registries:
        settings = tools.get(f"{index.rstrip('/')}/config.json")
        yield from urls_in(*re.findall(r'"dl"\s*:\s*"([^"]+)"', settings))
