"""The usual verify command of a Maven or Gradle project."""

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.files import Files
from dispatch_core.toolchain.project import UsualVerify

_GRADLE_FILES = ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")


@hookimpl
def dispatch_usual_verify(files: Files, folder: str) -> UsualVerify | None:
    if f"{folder}pom.xml" in files.paths:
        program = _wrapper("mvnw", files, folder) or "mvn"
        return UsualVerify(f"{program} --batch-mode test")
    if any(folder + name in files.paths for name in _GRADLE_FILES):
        program = _wrapper("gradlew", files, folder) or "gradle"
        return UsualVerify(f"{program} test")
    return None


def _wrapper(name: str, files: Files, folder: str) -> str | None:
    """Return the way from `folder` to the nearest wrapper script, which a module shares with its parents."""
    parts = folder.split("/")[:-1]
    for up in range(len(parts) + 1):
        if "/".join([*parts[: len(parts) - up], name]) in files.paths:
            return ("../" * up or "./") + name
    return None
