"""The repositories of Maven and Gradle."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.network import Tools, settings_texts, urls_in

_SUPER_POM = "org/apache/maven/model/pom-4.0.0.xml"
# The classes that hold the addresses behind `mavenCentral()`, `google()` and `gradlePluginPortal()`.
_GRADLE_CLASSES = (
    "org/gradle/api/artifacts/ArtifactRepositoryContainer.class",
    "org/gradle/api/internal/artifacts/BaseRepositoryFactory.class",
)
_GRADLE_REPOSITORY = r"""\b(?:url|setUrl|maven)\b[\s=(]*(?:uri\s*\(\s*)?["']([^"']+)"""


@hookimpl
def dispatch_registries(env: Mapping[str, str], home: Path) -> Iterator[str]:
    yield from urls_in(env.get("MVNW_REPOURL", ""))
    for text in settings_texts([home / ".m2/settings.xml"]):
        yield from _maven_urls(text, env)
    gradle = _gradle_home(env, home)
    for text in settings_texts([*gradle.glob("init.gradle*"), *gradle.glob("init.d/*.gradle*")]):
        yield from urls_in(*re.findall(_GRADLE_REPOSITORY, re.sub(r"(?m)^\s*//.*", "", text)))


@hookimpl
def dispatch_default_registries(env: Mapping[str, str], home: Path, tools: Tools) -> Iterator[str]:
    """Neither has a command that prints them, so they are read from the installs, those of the wrappers included."""
    for install in _installs(tools.find("mvn"), home / ".m2"):
        poms = _members(install.glob("lib/maven-model-builder*.jar"), [_SUPER_POM])
        for text in [*poms, *settings_texts([install / "conf/settings.xml"])]:
            yield from _maven_urls(text, env)
    for install in _installs(tools.find("gradle"), _gradle_home(env, home)):
        jars = [*install.glob("lib/gradle-core*.jar"), *install.glob("lib/**/gradle-dependency-management*.jar")]
        for text in _members(jars, _GRADLE_CLASSES):
            yield from re.findall(r"https://[a-z0-9.-]+/[a-z0-9/]*", text)


@hookimpl
def dispatch_download_hosts(registries: list[str], tools: Tools) -> Iterator[str]:
    """A repository may redirect to where it keeps its files, as Gradle's plugin portal does."""
    for repository in registries:
        answer = tools.get(f"{repository.rstrip('/')}/junit/junit/4.13.2/junit-4.13.2.pom")
        if "<" not in answer:
            yield from urls_in(answer)


def _maven_urls(xml: str, env: Mapping[str, str]) -> list[str]:
    xml = re.sub(r"\$\{env\.(\w+)\}", lambda name: env.get(name[1], ""), re.sub(r"(?s)<!--.*?-->", "", xml))
    # Maven's own settings send every plain HTTP repository to a mirror that is marked as blocked.
    sections = re.findall(r"(?s)<(mirror|repository|pluginRepository)>(.*?)</\1>", xml)
    usable = "".join(section for _, section in sections if "<blocked>true" not in section)
    return urls_in(*re.findall(r"<url>([^<]*)", usable))


def _gradle_home(env: Mapping[str, str], home: Path) -> Path:
    return Path(env.get("GRADLE_USER_HOME") or home / ".gradle")


def _installs(program: Path | None, users_folder: Path) -> list[Path]:
    """Homebrew keeps the real install in `libexec`."""
    on_path = [program.parent.parent, program.parent.parent / "libexec"] if program else []
    libraries = [*users_folder.glob("wrapper/dists/*/*/lib"), *users_folder.glob("wrapper/dists/*/*/*/lib")]
    return [*on_path, *(folder.parent for folder in libraries)]


def _members(jars: Iterable[Path], names: Iterable[str]) -> Iterator[str]:
    from zipfile import BadZipFile, ZipFile

    for jar in jars:
        with suppress(OSError, BadZipFile), ZipFile(jar) as archive:
            for name in set(names).intersection(archive.namelist()):
                yield archive.read(name).decode("latin-1")
