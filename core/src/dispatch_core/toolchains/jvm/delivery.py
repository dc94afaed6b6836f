"""Which files of a JVM project run by themselves. An editor runs the build's scripts when it opens the project."""

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.files import Patterns

_BUILD = Patterns(("gradlew", "mvnw", "gradle/wrapper", ".mvn", "buildsrc", "*.gradle", "*.gradle.kts", "*.sbt"))


@hookimpl
def dispatch_self_running(paths: list[str]) -> dict[str, str]:
    return {path: "build script" for path in paths if _BUILD.match(path.lower())}
