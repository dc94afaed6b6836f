"""The settings of pip and uv, and uv's downloads."""

import io
import re
from pathlib import Path

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.tools import Seed, ToolSetup, UserTools, local_paths, read_settings, read_toml_settings

_SHARED = ("index-url", "extra-index-url", "find-links", "no-index", "no-binary", "only-binary", "require-hashes")
_PIP = (
    *_SHARED, "trusted-host", "cert", "timeout", "retries", "prefer-binary", "constraint", "no-build-isolation",
    "disable-pip-version-check", "require-virtualenv",
)  # fmt: skip
_UV = (
    *_SHARED, *(f"pip.{key}" for key in _SHARED), "index.*", "index-strategy", "offline", "native-tls", "no-build",
    "allow-insecure-host", "exclude-newer", "resolution", "prerelease", "python-preference", "python-downloads",
    "*-install-mirror",
)  # fmt: skip


@hookimpl
def dispatch_tool_setup(user: UserTools) -> ToolSetup:
    setup = ToolSetup()
    _add_pip(user, setup)
    _add_uv(user, setup)
    return setup


def _add_pip(user: UserTools, setup: ToolSetup) -> None:
    files = [Path.home() / ".pip/pip.conf", user.place("XDG_CONFIG_HOME", ".config") / "pip/pip.conf"]
    files.append(Path.home() / "Library/Application Support/pip/pip.conf")
    if named := user.env.get("PIP_CONFIG_FILE"):
        files = [Path(named)]
    setup.readable += local_paths(user.env.get(name, "") for name in ("PIP_FIND_LINKS", "PIP_CONSTRAINT", "PIP_CERT"))
    if not (texts := list(filter(None, map(read_settings, files)))):
        return
    import configparser

    own, rebuilt, text = configparser.RawConfigParser(), configparser.RawConfigParser(), io.StringIO()
    try:
        for content in texts:
            own.read_string(content)
    except configparser.Error:
        return
    for section in own.sections():
        rebuilt[section] = user.kept({key.replace("_", "-"): value for key, value in own[section].items()}, _PIP)
        setup.readable += local_paths(rebuilt[section].values())
    rebuilt.write(text)
    setup.files[user.settings / "pip.conf"] = text.getvalue()
    setup.variables["PIP_CONFIG_FILE"] = str(user.settings / "pip.conf")


def _add_uv(user: UserTools, setup: ToolSetup) -> None:
    named = user.env.get("UV_CONFIG_FILE")
    own = read_toml_settings(Path(named or user.place("XDG_CONFIG_HOME", ".config") / "uv/uv.toml"))
    if own:
        import tomli_w

        settings = user.kept(read_toml_settings(Path("/etc/uv/uv.toml")) | own, _UV)
        setup.files[user.settings / "uv/uv.toml"] = tomli_w.dumps(settings)
        setup.readable += local_paths(settings.get("find-links", []))
        if named:
            setup.variables["UV_CONFIG_FILE"] = str(user.settings / "uv/uv.toml")
        else:  # as the system's file, since that variable would shut out the project's own settings
            setup.variables["XDG_CONFIG_DIRS"] = f"{user.settings}:{user.env.get('XDG_CONFIG_DIRS') or '/etc/xdg'}"
    usual = own.get("cache-dir") or user.place("XDG_CACHE_HOME", ".cache") / "uv"
    _add_uv_downloads(user, Path(user.env.get("UV_CACHE_DIR") or usual).expanduser(), setup)


def _add_uv_downloads(user: UserTools, cache: Path, setup: ToolSetup) -> None:
    """Lend the entries for the locked packages, and the unpacked wheels that those link to."""
    names = set(re.findall(r'(?m)^name = "([\w.-]+)"', read_settings(user.checkout / "uv.lock")))
    if not names:
        return
    private = user.downloads / "uv"
    setup.readable += cache.glob("archive-v*")
    if user.hides_releases:
        setup.releases += _unpacked_releases(user, cache)
    for wheels in cache.glob("wheels-v*"):
        setup.readable.append(wheels)
        for package in (*wheels.glob("pypi/*"), *wheels.glob("index/*/*")):
            if package.name not in names:
                continue
            for unpacked in (entry.resolve() for entry in package.iterdir() if entry.is_symlink()):
                setup.seeds.append(Seed(unpacked, private / unpacked.parent.name / unpacked.name, is_final=True))
            setup.seeds.append(Seed(package, private / package.relative_to(cache), skipped=("*.lock",)))


def _unpacked_releases(user: UserTools, cache: Path) -> list[Path]:
    """Return the wheels of the project's own packages. A wheel spells a name with `_` between its words."""
    projects = (read_toml_settings(manifest).get("project") for manifest in user.project_files("pyproject.toml"))
    names = {re.sub(r"[-_.]+", "_", str(one.get("name"))).lower() for one in projects if isinstance(one, dict)}
    records = cache.glob("archive-v*/*/*.dist-info")
    return [record.parent for record in records if record.name.partition("-")[0].replace(".", "_").lower() in names]
