"""Which files of a Maven or Gradle project are its checks."""

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.checks import CheckFiles, lines_with

_SWITCHES = r"(?i)skip|ignore|exclude|<include|<test>|includeTests|includeTags|enabled|onlyIf|useJUnit|useTestNG"


@hookimpl
def dispatch_check_files() -> CheckFiles:
    return CheckFiles(
        tests=("src/*Test", "src/testFixtures", "*IT.java", "*Spec.groovy", "*Spec.scala", "*Spec.kt"),
        harness=(".mvn/maven.config", "junit-platform.properties", "testng.xml"),
        manifests=("pom.xml", "build.gradle", "build.gradle.kts"),
        silencers=(r"System\.exit",),
    )


@hookimpl
def dispatch_check_settings(text: str) -> list[str]:
    return lines_with(_SWITCHES, text)
