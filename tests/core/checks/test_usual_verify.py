"""The verify command that the toolchains suggest."""

import pytest

from dispatch_core.checks.usual_verify import usual_verify

TESTED = '{"scripts": {"test": "vitest"}}'


@pytest.mark.parametrize(
    ("project", "commands"),
    [
        ({"calc.py": "", "test_calc.py": ""}, ["python3 -m pytest"]),
        ({"test_calc.py": "import unittest"}, ["python3 -m unittest"]),
        ({"tests/test_calc.py": "import unittest"}, ["python3 -m unittest discover -s tests"]),
        ({"tests/test_calc.py": "import unittest", "pyproject.toml": "[tool.pytest]"}, ["python3 -m pytest"]),
        ({"manage.py": "DJANGO_SETTINGS_MODULE", "shop/tests.py": ""}, ["python3 manage.py test"]),
        ({"calc.py": "", "tox.ini": ""}, ["tox"]),
        ({"calc.py": ""}, []),
        ({"package.json": TESTED}, ["npm test"]),
        ({"package.json": TESTED, "bun.lock": ""}, ["bun run test"]),
        ({"package.json": '{"scripts": {"test": "echo \\"Error: no test specified\\""}}'}, []),
        ({"package.json": "{"}, []),
        ({"go.mod": "", "package.json": TESTED}, ["go test ./...", "npm test"]),
        ({"go.mod": "", "Makefile": "build:\n\ttrue\ntest: build\n\tgo test\n"}, ["make test"]),
        ({"go.mod": "", "Makefile": "build:\n\ttrue\n"}, ["go test ./..."]),
        ({"Cargo.toml": "[workspace]"}, ["cargo test --workspace"]),
        ({"pom.xml": ""}, ["mvn --batch-mode test"]),
        ({"build.gradle.kts": "", "gradlew": ""}, ["./gradlew test"]),
    ],
)
def test_at_the_root(files, project, commands):
    assert usual_verify(files(project)) == (".", commands)


def test_in_a_monorepo_it_is_that_of_the_nearest_project(files):
    project = files({"go.mod": "", "pnpm-lock.yaml": "", "web/package.json": TESTED, "api/pom.xml": "", "mvnw": ""})
    assert usual_verify(project, "web/src") == ("web", ["pnpm test"])
    assert usual_verify(project, "api") == ("api", ["../mvnw --batch-mode test"])
    assert usual_verify(project, "docs") == (".", ["go test ./..."])
