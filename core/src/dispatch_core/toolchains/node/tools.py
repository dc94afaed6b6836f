"""The settings and downloads of npm, pnpm and Yarn."""

import re
import sys
from base64 import b64decode
from pathlib import Path

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.tools import Seed, ToolSetup, UserTools, as_pairs, local_paths, read_pairs, read_settings

_HARMLESS = (
    "registry", "@*:registry", "*mirror", "disturl", "cafile", "ca", "strict-ssl", "offline", "prefer-offline", "audit",
    "fund", "fetch-*", "legacy-peer-deps", "ignore-scripts", "engine-strict", "save-*", "loglevel", "update-notifier",
    "replace-registry-host", "omit-lockfile-registry-resolved", "node-linker", "shamefully-hoist", "*-peers",
    "strict-peer-dependencies", "min*-release-age", "before",
)  # fmt: skip
_CREDENTIALS = ("//*", "_auth", "_authToken", "always-auth")
_YARN_BERRY = ("npmRegistryServer", "httpsCaFilePath", "enableStrictSsl", "enableScripts", "enableTelemetry")


@hookimpl
def dispatch_tool_setup(user: UserTools) -> ToolSetup:
    variable = "npm_config_userconfig" if "npm_config_userconfig" in user.env else "NPM_CONFIG_USERCONFIG"
    own = read_pairs(user.place("XDG_CONFIG_HOME", ".config") / "pnpm/rc")
    own |= {key.strip('"'): value.strip('"') for key, value in read_pairs(Path.home() / ".yarnrc", " ").items()}
    own |= read_pairs(user.place(variable, ".npmrc"))
    settings, npmrc = user.kept(own, _HARMLESS, _CREDENTIALS), user.settings / "npmrc"
    setup = ToolSetup(files={npmrc: as_pairs(settings)}, variables={variable: str(npmrc)})
    setup.readable += local_paths([settings.get("cafile", "")])
    cache = user.env.get("npm_config_cache") or user.env.get("NPM_CONFIG_CACHE") or own.get("cache") or "~/.npm"
    _add_npm_downloads(user, Path(cache).expanduser() / "_cacache/content-v2", setup)
    if (user.checkout / "yarn.lock").is_file():
        _add_yarn(user, settings, setup)
    return setup


def _add_npm_downloads(user: UserTools, content: Path, setup: ToolSetup) -> None:
    """npm finds a locked package by its hash alone, so only those files of its cache are needed."""
    if not content.is_dir():
        return
    setup.readable.append(content)
    for encoded in set(
        re.findall(r'"sha512-([A-Za-z0-9+/]{86}==)"', read_settings(user.checkout / "package-lock.json"))
    ):
        digest = b64decode(encoded).hex()
        path = f"sha512/{digest[:2]}/{digest[2:4]}/{digest[4:]}"
        setup.seeds.append(Seed(content / path, user.downloads / "npm/_cacache/content-v2" / path))


def _add_yarn(user: UserTools, npm_settings: dict[str, str], setup: ToolSetup) -> None:
    """Yarn takes no other place for the user's file, so its settings go as variables."""
    if "__metadata:" in read_settings(user.checkout / "yarn.lock")[:1000]:
        own = read_pairs(Path.home() / ".yarnrc.yml", ":", nested=False)
        for key, value in user.kept(own, _YARN_BERRY, ["npmAuthToken", "npmAuthIdent", "npmAlwaysAuth"]).items():
            name = "YARN_" + re.sub("(?=[A-Z])", "_", key).upper()
            setup.variables[name] = user.env.get(name, value.strip("\"'"))
        setup.readable += local_paths([own.get("httpsCaFilePath", "")])
        source, target = user.place("YARN_GLOBAL_FOLDER", ".yarn/berry") / "cache", "yarn-global/cache"
    else:
        if "registry" in npm_settings:
            setup.variables["YARN_REGISTRY"] = user.env.get("YARN_REGISTRY", npm_settings["registry"])
        usual = "Library/Caches/Yarn" if sys.platform == "darwin" else ".cache/yarn"
        source, target = user.place("YARN_CACHE_FOLDER", usual) / "v6", "yarn/v6"
    setup.seeds.append(Seed(source, user.downloads / target, skipped=(".*",), links_folders=True))
    setup.readable.append(source)
