"""The package indexes of pip and uv."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.network import Tools, config_home, settings_tables, settings_texts, urls_in, values_under

_VARIABLES = (
    "PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL",
    "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS", "PIPENV_PYPI_MIRROR", "PDM_PYPI_URL",
)  # fmt: skip
_KEYS = ("index-url", "extra-index-url", "find-links")
# A value goes on over the indented lines that follow it.
_PIP_SETTING = r"(?im)^(?:(?:extra[-_])?index[-_]url|find[-_]links)[ \t]*[=:](.*(?:\n[ \t]+[^\s#;].*)*)"


@hookimpl
def dispatch_registries(env: Mapping[str, str], home: Path) -> Iterator[str]:
    config = config_home(env, home)
    yield from urls_in(*(env.get(name, "") for name in _VARIABLES))
    folders = [Path("/etc"), Path("/etc/xdg/pip"), home / ".pip", config / "pip"]
    folders.append(home / "Library/Application Support/pip")
    for text in settings_texts([*(folder / "pip.conf" for folder in folders), env.get("PIP_CONFIG_FILE")]):
        yield from urls_in(*re.findall(_PIP_SETTING, text))
    tables = settings_tables(["/etc/uv/uv.toml", config / "uv/uv.toml", env.get("UV_CONFIG_FILE")])
    yield from urls_in(*values_under(tables, (*_KEYS, "url")))


@hookimpl
def dispatch_default_registries(tools: Tools) -> Iterator[str]:
    """The help of each shows the index that it would use."""
    yield from urls_in(*re.findall(r"--default-index <.*\n(.*)", tools.run(["uv", "help", "pip", "install"])))
    pip = ["pip"] if tools.find("pip") else ["python3", "-m", "pip"]
    yield from urls_in(*re.findall(r"--index-url <url>(.*)", tools.run([*pip, "install", "--help"])))


@hookimpl
def dispatch_download_hosts(registries: list[str], tools: Tools) -> Iterator[str]:
    """An index links to its files, and nearly every index has pip."""
    for index in registries:
        page = tools.get(f"{index.rstrip('/')}/pip/")
        links = re.findall(r"""href=["']([^"']+\.(?:whl|tar\.gz))""", page) if "<" in page else [page]
        yield from urls_in(*links)
