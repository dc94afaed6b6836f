"""The settings and downloads of npm, pnpm and Yarn."""

import glob
import re
import sys
from base64 import b64decode
from pathlib import Path

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.tools import Seed, ToolSetup, UserTools, as_pairs, local_paths, read_pairs, read_settings
from dispatch_core.toolchains.node import package_json

_HARMLESS = (
    "registry", "@*:registry", "*mirror", "disturl", "cafile", "ca", "strict-ssl", "offline", "prefer-offline", "audit",
    "fund", "fetch-*", "legacy-peer-deps", "ignore-scripts", "engine-strict", "save-*", "loglevel", "update-notifier",
    "replace-registry-host", "omit-lockfile-registry-resolved", "node-linker", "shamefully-hoist", "*-peers",
    "strict-peer-dependencies", "min*-release-age", "before",
)  # fmt: skip
_CREDENTIALS = ("//*", "_auth", "_authToken", "always-auth")
_INTEGRITY = r'"sha512-([A-Za-z0-9+/]{86}==)"'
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
    if user.hides_releases:
        setup.releases += _npm_releases(user, content)
    for encoded in set(re.findall(_INTEGRITY, read_settings(user.checkout / "package-lock.json"))):
        path = _content_path(encoded)
        setup.seeds.append(Seed(content / path, user.downloads / "npm/_cacache/content-v2" / path))


def _content_path(encoded: str) -> str:
    digest = b64decode(encoded).hex()
    return f"sha512/{digest[:2]}/{digest[2:4]}/{digest[4:]}"


def _npm_releases(user: UserTools, content: Path) -> list[Path]:
    """Return the archives of the project's own packages. The cache's index has the address that each came from."""
    marks = [f"/{name}/-/" for name in _package_names(user)]
    entries = (line for file in content.parent.glob("index-v5/*/*/*") for line in read_settings(file).splitlines())
    own = "\n".join(entry for entry in entries if any(mark in entry for mark in marks))
    return [content / _content_path(encoded) for encoded in re.findall(_INTEGRITY, own)]


def _package_names(user: UserTools) -> set[str]:
    return {package_json.name(read_settings(manifest)) for manifest in user.project_files("package.json")} - {""}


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
    for name in _package_names(user) if user.hides_releases else ():
        spelt = glob.escape(name.replace("/", "-"))
        setup.releases += [*source.glob(f"npm-{spelt}-[0-9]*"), *source.glob(f"{spelt}-npm-[0-9]*")]
