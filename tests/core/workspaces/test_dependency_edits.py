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
        return edited_dependencies(workspace, workspace.untracked())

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


def test_in_node_modules(inside, work):
    need("npm")
    inside.commit({".gitignore": "node_modules/\n", "package.json": "{}"})
    inside.write({"node_modules/old/index.js": ""})
    manifest = json.dumps({"name": "new", "version": "1.0.0", "bin": "index.js"})
    inside.write({"package/package.json": manifest, "package/index.js": ""}, inside.folder)
    inside.execute(["tar", "czf", "new.tgz", "package"], cwd=inside.folder)

    copied = "cp -rL node_modules/old copy; rm node_modules/old; mv copy node_modules/old"
    assert work(f"{copied}; echo >> node_modules/old/index.js") == ["node_modules/old/index.js"]
    install = f"npm install --offline --no-audit --no-fund {inside.folder}/new.tgz"
    assert work(f"{install}; mkdir node_modules/.vite; touch node_modules/.vite/results.json") == []
    assert work("echo >> node_modules/new/index.js") == ["node_modules/new/index.js"]
