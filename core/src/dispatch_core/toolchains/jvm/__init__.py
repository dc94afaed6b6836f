"""The JVM toolchain, for projects that Maven or Gradle builds."""

from dispatch_core.toolchain import About

ABOUT = About(
    manifests=("pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"),
    sources=(".java", ".kt", ".scala", ".groovy"),
    cache_variables={"GRADLE_USER_HOME": "gradle"},
    build_folders=("target",),
    cache_files=(".gradle",),
)
