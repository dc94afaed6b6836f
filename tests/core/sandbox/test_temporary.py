"""The temporary folder is short and private, however long the state folder's path is."""

import os
import signal
import sys
from pathlib import Path

import pytest

from dispatch_core.sandbox import temporary
from dispatch_scaffold.model import Say, Shell
from harness.machine import eventually, need

BIND = "import os, socket; socket.socket(socket.AF_UNIX).bind(os.environ['TMPDIR'] + '/' + 's' * 50)"
USES_IT = f"""set -e
file=$(mktemp)
cat > "$file" <<END
here
END
zsh -fc 'cat <<END
zsh
END' >> "$file"
{sys.executable} -c "{BIND}"
cp "$file" made
"""
# For each backend: its CLI, the end of its URL, and a model.
REAL = {
    "claude": ("claude", "", "claude-sonnet-4-5"),
    "codex": ("codex", "/v1", "gpt-5.5"),
    "copilot": ("copilot", "/v1", "gpt-4.1"),
    "deepseek": ("claude", "/anthropic", None),
    "gemini": ("gemini", "", "gemini-2.5-pro"),
    "opencode": ("opencode", "/v1", "local/qwen"),
}


@pytest.fixture
def machine(machine):
    machine.state = machine.home / ("long" * 30)
    machine.env["DISPATCH_HOME"] = str(machine.state)
    machine.commit({"uses-it.sh": USES_IT})
    return machine


def test_here_documents_mktemp_and_sockets_work_for_the_worker_and_verify(machine, enforcer):
    need("zsh")
    record = machine.run("sh uses-it.sh; echo $TMPDIR", "--verify", "sh uses-it.sh")
    assert record["verify"]["status"] == "passed", record["verify"]["tail"]
    assert "+here\n+zsh\n" in Path(record["patch"]).read_text()
    assert not Path(record["answer"]).exists()


# On Linux the contract suite runs each CLI. Claude Code is the one that picks a temporary folder of its own.
@pytest.mark.parametrize("backend", REAL if sys.platform == "darwin" else ["claude"])
def test_they_work_in_a_real_cli(machine, model, backend):
    need("zsh")
    machine.use_real(backend, model, *REAL[backend])
    model.script = [Shell("sh uses-it.sh"), Say("Done.")]
    record = machine.json("run", backend, "run the script")
    assert record["outcome"] == "done", record
    assert "+here\n+zsh\n" in Path(record["patch"]).read_text()


def test_another_worker_cannot_read_it_and_a_lost_run_leaves_none(machine, enforcer):
    first = machine.run("echo SECRET > $TMPDIR/mine; echo $TMPDIR > where; sleep 600", "--background")
    where = Path(first["workspace"], "where")
    folder = Path(eventually(lambda: where.exists() and where.read_text().strip()))
    assert (folder / "mine").read_text() == "SECRET\n"
    assert machine.run(f"cat {folder}/mine; touch {folder}/theirs; echo tried")["answer"] == "tried"
    assert not (folder / "theirs").exists()
    os.kill(first["pid"], signal.SIGKILL)
    eventually(lambda: machine.json("show", first["id"])["outcome"] == "lost")
    assert not folder.exists()


@pytest.mark.parametrize("taken_by", ["a link", "an open folder"])
def test_a_name_in_tmp_that_is_not_ours_alone_is_not_used(inside, monkeypatch, taken_by):
    monkeypatch.setattr(temporary, "_SHARED", inside.folder)
    name = inside.folder / f"dispatch-{os.getuid()}"
    assert temporary.temporary_root() == name
    if taken_by == "a link":
        name.rename(inside.folder / "elsewhere")
        name.symlink_to("elsewhere")
    else:
        name.chmod(0o777)
    assert temporary.temporary_root().is_relative_to(inside.state)
