"""The settings and downloads of Maven and Gradle."""

import glob
import os
import re
from pathlib import Path
from xml.etree import ElementTree

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.tools import Seed, ToolSetup, UserTools, as_pairs, local_paths, read_pairs, read_settings

_MAVEN_HARMLESS = (
    "offline", "interactiveMode", "pluginGroups.*", "mirrors.*", "activeProfiles.*", "profiles.profile.id",
    "profiles.profile.activation.*", "profiles.profile.repositories.*", "profiles.profile.pluginRepositories.*",
    "profiles.profile.properties.maven.compiler.*", "profiles.profile.properties.project.build.*", "toolchain.*",
)  # fmt: skip
_MAVEN_REWRITES = ("_remote.repositories", "resolver-status.properties", "maven-metadata*")
_GRADLE_HARMLESS = (
    "org.gradle.jvmargs", "org.gradle.java.*", "org.gradle.parallel", "org.gradle.workers.max", "org.gradle.console",
    "org.gradle.configuration-cache", "org.gradle.warning.mode", "kotlin.*", "android.useAndroidX", "*url",
)  # fmt: skip
_GRADLE_CREDENTIALS = ("*user", "*username", "*password", "*token")


@hookimpl
def dispatch_tool_setup(user: UserTools) -> ToolSetup:
    setup = ToolSetup()
    if poms := user.project_files("pom.xml"):
        _add_maven(user, poms, setup)
    if user.project_files("*.gradle") or user.project_files("*.gradle.kts"):
        _add_gradle(user, setup)
    return setup


def _add_maven(user: UserTools, poms: list[Path], setup: ToolSetup) -> None:
    """`mvn install` builds into the local repository, so each tree has its own, without the project's artifacts."""
    home, private = Path.home() / ".m2", user.output / "maven"
    settings, toolchains = _parse(home / "settings.xml"), _parse(home / "toolchains.xml")
    chosen = re.findall(r"-Dmaven\.repo\.local=(\S+)", user.env.get("MAVEN_OPTS", ""))
    named = chosen[-1] if chosen else settings.findtext("{*}localRepository", "").strip()
    repository = Path(named.replace("${user.home}", str(Path.home())) or home / "repository")
    for name, root in (("settings.xml", settings), ("toolchains.xml", toolchains)):
        if len(root):
            _prune(root, "", user)
            setup.files[user.settings / "maven/.m2" / name] = ElementTree.tostring(root, encoding="unicode")
    setup.readable += local_paths(node.text for node in (*settings.iter("url"), *toolchains.iter("jdkHome")))
    options = f"-Duser.home={user.settings / 'maven'} -Dmaven.repo.local={private}"
    setup.variables["MAVEN_OPTS"] = f"{user.env.get('MAVEN_OPTS', '')} {options}".strip()
    own_artifacts = tuple(str(repository / _artifact_folder(_parse(pom))) for pom in poms)
    setup.seeds.append(Seed(repository, private, _MAVEN_REWRITES, ("*.lastUpdated", ".locks", *own_artifacts)))
    setup.variables["MAVEN_USER_HOME"] = str(user.downloads / "maven")
    distributions = user.place("MAVEN_USER_HOME", ".m2") / "wrapper/dists"
    setup.seeds.append(Seed(distributions, user.downloads / "maven/wrapper/dists"))
    setup.readable += [repository, distributions]
    if user.hides_releases:
        setup.releases += [Path(path) for folder in own_artifacts for path in glob.glob(os.path.dirname(folder))]


def _parse(path: Path) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(read_settings(path).strip())
    except ElementTree.ParseError:
        return ElementTree.Element("missing")


def _prune(node: ElementTree.Element, key: str, user: UserTools) -> bool:
    """Remove all below `node` that is not to be kept, and say whether anything is left."""
    node.tag, node.attrib = node.tag.rpartition("}")[2], {}
    if not len(node):
        node.text = user.kept({key: (node.text or "").strip()}, _MAVEN_HARMLESS, ["servers.*"]).get(key)
        return node.text is not None
    for child in list(node):
        if not _prune(child, f"{key}.{child.tag.rpartition('}')[2]}".lstrip("."), user):
            node.remove(child)
    return bool(len(node))


def _artifact_folder(pom: ElementTree.Element) -> str:
    """Return where the version that this POM builds is installed. Its other versions are ordinary downloads."""
    group, artifact, version = (
        (pom.findtext(f"{{*}}{name}") or pom.findtext(f"{{*}}parent/{{*}}{name}") or "?").strip()
        for name in ("groupId", "artifactId", "version")
    )
    return re.sub(r"\$\{.*?\}", "*", f"{re.sub(r'[.]', '/', group)}/{artifact}/{version}")


def _add_gradle(user: UserTools, setup: ToolSetup) -> None:
    home, private = user.place("GRADLE_USER_HOME", ".gradle"), user.downloads / "gradle"
    own = read_pairs(home / "gradle.properties")
    allowed = user.kept(own, _GRADLE_HARMLESS, _GRADLE_CREDENTIALS)
    harmless = user.without_credentials().kept(own, _GRADLE_HARMLESS)
    # Gradle's folder is shared with runs that may not have the credentials, and a daemon would outlive its sandbox.
    setup.files[private / "gradle.properties"] = as_pairs(harmless | {"org.gradle.daemon": "false"})
    for key, value in allowed.items():
        if value != harmless.get(key) and not key.startswith(("signing", "systemProp.")):
            setup.variables[f"ORG_GRADLE_PROJECT_{key}"] = value
    if (home / "caches/modules-2").is_dir() and "GRADLE_RO_DEP_CACHE" not in user.env:
        setup.variables["GRADLE_RO_DEP_CACHE"] = str(home / "caches")
    for part in ("wrapper/dists", "jdks"):
        setup.seeds.append(Seed(home / part, private / part, skipped=("*.lck", "*.lock")))
    setup.readable += [home / "caches/modules-2", home / "wrapper/dists", home / "jdks"]
    for name in _gradle_names(user) if user.hides_releases else ():
        setup.releases += home.glob(f"caches/modules-2/files-2.1/*/{glob.escape(name)}")
    setup.readable += local_paths([*harmless.values(), user.env.get("GRADLE_RO_DEP_CACHE", "")])


def _gradle_names(user: UserTools) -> set[str]:
    """Return the names of the project's artifacts, which by default are those of its folders."""
    settings = "\n".join(map(read_settings, user.project_files("settings.gradle{,.kts}")))
    folders = {script.parent.name for script in user.project_files("*.gradle{,.kts}")}
    return folders.union(re.findall(r"""\.name\s*=\s*["']([\w.-]+)""", settings))
