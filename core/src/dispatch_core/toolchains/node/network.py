"""The registries of npm, pnpm, Yarn, Bun and Corepack."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.network import Tools, config_home, settings_tables, settings_texts, urls_in, values_under

_VARIABLE = r"(?i)((p?npm|bun)_config_(@.*:)?registry|yarn_registry|yarn_npm_registry_server|corepack_npm_registry)"
# As .npmrc, .yarnrc and .yarnrc.yml write it, for all packages or for one scope.
_SETTING = r"""(?im)^[ \t]*["']?(?:@[\w.-]+:)?(?:registry|npmRegistryServer)["']?[ \t=:]+(\S+)"""


@hookimpl
def dispatch_registries(env: Mapping[str, str], home: Path) -> Iterator[str]:
    config = config_home(env, home)
    yield from urls_in(*(value for name, value in env.items() if re.fullmatch(_VARIABLE, name)))
    chosen = [value for name, value in env.items() if re.fullmatch(r"(?i)npm_config_(user|global)config", name)]
    usual = [home / ".npmrc", home / ".yarnrc", home / ".yarnrc.yml", config / "pnpm/rc", config / "pnpm/config.yaml"]
    for text in settings_texts([*usual, home / "Library/Preferences/pnpm/rc", *chosen]):
        for value in re.findall(_SETTING, text):
            yield from urls_in(re.sub(r"\$\{(\w+)\}", lambda name: env.get(name[1], ""), value))
    tables = settings_tables([home / ".bunfig.toml", config / ".bunfig.toml"])
    yield from urls_in(*values_under(tables, ("registry", "scopes")))


@hookimpl
def dispatch_default_registries(tools: Tools) -> Iterator[str]:
    for program in ("npm", "pnpm", "yarn"):
        found = tools.find(program)
        if found and "corepack" not in found.parts:  # its stand-ins would download the program first
            yield from urls_in(tools.run([program, "config", "get", "registry"]))
