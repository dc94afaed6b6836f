"""Go's module proxies and its checksum database."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.network import Tools, config_home, settings_texts, urls_in


@hookimpl
def dispatch_registries(env: Mapping[str, str], home: Path) -> Iterator[str]:
    files = [env.get("GOENV"), config_home(env, home) / "go/env", home / "Library/Application Support/go/env"]
    written = dict(re.findall(r"(?m)^(GOPROXY|GOSUMDB)=(.*)", "\n".join(settings_texts(files))))
    settings = written | {name: env[name] for name in ("GOPROXY", "GOSUMDB") if env.get(name)}
    yield from _urls(settings.get("GOPROXY", ""), settings.get("GOSUMDB", ""))


@hookimpl
def dispatch_default_registries(tools: Tools) -> Iterator[str]:
    proxies, _, checksums = tools.run(["go", "env", "GOPROXY", "GOSUMDB"]).partition("\n")
    yield from _urls(proxies, checksums)


def _urls(proxies: str, checksums: str) -> Iterator[str]:
    """Go takes a bare name for an HTTPS address. GOSUMDB is `NAME[+KEY] [URL]`."""
    database = urls_in(checksums) or [checksums.partition("+")[0]]
    for entry in map(str.strip, [*re.split(r"[,|]", proxies), *database]):
        if "://" in entry:
            yield from urls_in(entry)
        elif "." in entry:
            yield f"https://{entry}"
