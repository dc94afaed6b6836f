"""What Maven and Gradle need beyond their JUnit XML, which the core reads: choosing tests, and a build that failed."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.records import MESSAGE_LIMIT, read_lines, relative_to_root
from dispatch_core.toolchain.reports import Addition, TestReport, TestResult, TestRun
from dispatch_core.toolchains.jvm import ABOUT

_BUILD_FAILED = re.compile(r"COMPILATION ERROR|Execution failed for task '\S*:compile\w+'")
# The errors of Maven's compiler plugin, of javac under Gradle, and of Kotlin.
_COMPILER_ERROR = re.compile(r"(/.+\.(?:java|kt))(?::\[\d+,\d+\] |:\d+: error: |:\d+:\d+ )")


@hookimpl
def dispatch_prepare_tests(run: TestRun) -> Iterator[Addition]:
    # Gradle's build cache would bring back the reports of an earlier run.
    if any((run.directory / name).exists() for name in ("gradlew", "build.gradle", "build.gradle.kts")):
        yield Addition("GRADLE_OPTS", "-Dorg.gradle.caching=false", " ")
    if run.only is not None and (run.directory / "pom.xml").exists():
        files = [*run.only.files, *(test.file for test in run.only.tests)]
        if None in files:
            return
        classes = {PurePosixPath(file).stem for file in files if file and file.endswith(ABOUT.sources)}
        if classes and all(name.isidentifier() for name in classes):
            options = "-Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false -Dmaven.test.failure.ignore=true"
            yield Addition("MAVEN_OPTS", f"-Dtest={','.join(sorted(classes))} {options}", " ")


@hookimpl
def dispatch_read_tests(run: TestRun, output: Path) -> list[TestReport]:
    """Report the sources that did not compile. The tests of a module are compiled together, so none of them ran."""
    errors: dict[str, dict[str, None]] = {}
    has_failed = False
    for line in read_lines(output):
        line = line[:MESSAGE_LIMIT]
        has_failed = has_failed or bool(_BUILD_FAILED.search(line))
        is_error = "WARNING" not in line and not line.startswith("w: ") and (".java:" in line or ".kt:" in line)
        error = _COMPILER_ERROR.search(line.replace("file://", "")) if is_error else None
        if error and (file := relative_to_root(run, error[1])):
            module, has_sources, _ = f"/{file}".partition("/src/")
            folder = f"{module}/src".lstrip("/") if has_sources else "."
            errors.setdefault(folder, {})[line.replace(f"{run.root}/", "").strip()] = None
    groups = [
        TestResult(name=folder, status="failed", file=folder, message="\n".join(lines), lacks_name=True, is_group=True)
        for folder, lines in errors.items()
    ]
    return [TestReport("junit", groups)] if has_failed and groups else []
