"""What a worker changed by hand in a dependency folder is told from what an installer put there."""

import json
import sys
import zipfile
from base64 import urlsafe_b64encode
from hashlib import sha256

import pytest

from dispatch_core.workspaces.dependency_edits import edited_dependencies
from dispatch_core.workspaces.repository import Repository
from dispatch_core.workspaces.workspace import Workspace
from harness.machine import eventually, need

PACKAGES = f".venv/lib/python3.{sys.version_info.minor}/site-packages"


@pytest.fixture
def work(inside):
    """Returns a function that runs a script in a new workspace, and gives the edits that are found there."""
    repository = Repository.find(inside.repo)
    workspace = Workspace(repository, inside.folder / "work/tree/repo", None, lambda: None)

    def clock_has_moved():
        (inside.folder / "clock").touch()
        return (inside.folder / "clock").stat().st_mtime_ns > workspace.ready_at

    def run(script):
        if not workspace.is_ready:
            workspace.mark_ready(workspace.build(repository.snapshot()))
            eventually(clock_has_moved)
        done = inside.execute(["sh", "-ec", script], cwd=workspace.path)
        assert done.returncode == 0, done.stderr
        return [path for folder in edited_dependencies(workspace, workspace.untracked()) for path in folder.files]

    return run


def write_wheel(path):
    files = {
        "library.py": "def main(): pass\n",
        "library-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: library\nVersion: 1\n",
        "library-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "library-1.dist-info/entry_points.txt": "[console_scripts]\nlibrary = library:main\n",
    }
    digests = {name: urlsafe_b64encode(sha256(text.encode()).digest()).decode()[:-1] for name, text in files.items()}
    record = "".join(f"{name},sha256={digests[name]},{len(text)}\n" for name, text in files.items())
    with zipfile.ZipFile(path, "w") as wheel:
        for name, text in (files | {"library-1.dist-info/RECORD": record + "library-1.dist-info/RECORD,,\n"}).items():
            wheel.writestr(name, text)


def test_in_a_virtualenv(inside, work):
    inside.commit({".gitignore": ".venv\n"})
    inside.execute([sys.executable, "-m", "venv", "--without-pip", ".venv"])
    write_wheel(wheel := inside.folder / "library-1-py3-none-any.whl")
    install = f"{need('uv', inside.env['PATH'])} pip install --offline --link-mode copy {wheel} --python"
    assert work(f"{install} .venv; .venv/bin/library; python -m venv --without-pip other; {install} other") == []
    script = f"echo >> {PACKAGES}/library.py; touch {PACKAGES}/added.pth .venv/bin/pytest; echo >> .venv/bin/library"
    assert work(script) == [".venv/bin/library", ".venv/bin/pytest", f"{PACKAGES}/added.pth", f"{PACKAGES}/library.py"]


def test_verify_sees_a_new_install_of_node_modules_or_else_the_users(machine):
    need("npm")
    manifest = json.dumps({"name": "new", "version": "1.0.0"})
    machine.write({"package/package.json": manifest, "package/index.js": "as published"}, machine.folder)
    machine.execute(["tar", "czf", machine.repo / "new.tgz", "package"], cwd=machine.folder)
    machine.commit({".gitignore": "node_modules/\n", "package.json": "{}"})
    machine.write({"node_modules/old/index.js": "the user's"})

    edit = "mkdir -p node_modules/new; echo edited > node_modules/new/index.js; touch node_modules/.package-lock.json"
    depend = """echo '{"dependencies": {"new": "file:%s.tgz"}}' > package.json"""
    record = machine.run(f"{depend % 'new'}; {edit}", "--verify", "grep edited node_modules/new/index.js")
    assert (record["outcome"], len(record["files"])) == ("verify_failed", 1)
    assert "a new install of node_modules" in record["warnings"][0]

    honest = "grep published node_modules/new/index.js && ls x"
    assert machine.json("resume", "last", "touch x", "--verify", honest)["outcome"] == "passed"

    record = machine.run(f"{depend % 'missing'}; {edit}", "--verify", "cat node_modules/*/index.js; false")
    assert record["verify"]["tail"].strip().endswith("the user's")
    assert "edited" not in record["verify"]["tail"]
    assert "install of node_modules failed" in record["warnings"][0]


def test_a_cache_is_no_edit_and_a_package_is(inside, work):
    inside.commit({".gitignore": "node_modules/\n"})
    inside.write({"node_modules/old/index.js": ""})
    assert work("mkdir node_modules/.vite; touch node_modules/.vite/results.json") == []
    assert work("mkdir node_modules/new; touch node_modules/new/index.js") == ["node_modules/new/index.js"]
