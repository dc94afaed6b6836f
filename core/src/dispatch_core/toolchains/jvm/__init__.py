"""The JVM toolchain, for projects that Maven or Gradle builds."""

from dispatch_core.toolchain import About

_PROXY = "{before} -Dhttp.proxyHost={host} -Dhttp.proxyPort={port} -Dhttps.proxyHost={host} -Dhttps.proxyPort={port}"

ABOUT = About(
    manifests=("pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"),
    sources=(".java", ".kt", ".scala", ".groovy"),
    package_files=(".jar", ".aar"),
    cache_variables={"GRADLE_USER_HOME": "gradle"},
    proxy_variables={
        "MAVEN_OPTS": f"{_PROXY} -Daether.connector.http.useSystemProperties=true",
        "GRADLE_OPTS": _PROXY,
        "SBT_OPTS": _PROXY,
    },
    runtime_proxy_variables={"JAVA_TOOL_OPTIONS": _PROXY},  # every JVM then says so on stderr
    build_folders=("target",),
    cache_files=(".gradle",),
    installs=(
        "$JAVA_HOME", "$MAVEN_HOME", "$M2_HOME", "$GRADLE_HOME", "$ANDROID_HOME", "$SDKMAN_DIR/candidates",
        "~/.sdkman/candidates", "~/.jdks", "~/.jenv", "~/Library/Java/JavaVirtualMachines",
    ),
    install_settings=("conf/settings.xml",),
)  # fmt: skip
