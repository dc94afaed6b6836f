import tempfile
import threading
from pathlib import Path

import pytest

from harness.machine import need

from .mock import WEB, GitHub
from .project import Project


@pytest.fixture
def github(machine):
    """The API that the machine's gh talks to, with a dummy token."""
    (machine.folder / "bin").mkdir()
    (machine.folder / "bin/gh").symlink_to(need("gh"))
    with tempfile.TemporaryDirectory() as short, GitHub(Path(short, "api")) as server:  # a socket's path must be short
        machine.write({"gh/config.yml": f'version: "1"\nhttp_unix_socket: {short}/api\n'}, machine.folder)
        machine.env |= {
            "PATH": f"{machine.folder}/bin:{machine.env['PATH']}",
            "GH_CONFIG_DIR": str(machine.folder / "gh"),
            "GH_TOKEN": "dummy-github-token",
            "GH_TELEMETRY": "false",
            "DO_NOT_TRACK": "1",
        }
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def project(machine, github):
    """A clone whose `origin` has GitHub's URL, which git redirects to a bare repository."""
    remote = machine.folder / "remote.git"
    machine.git("init", "-q", "--bare", "-b", "main", "--template=", remote)
    machine.git("config", "--global", f"url.{remote}.insteadOf", f"{WEB}.git")
    machine.git("remote", "add", "origin", f"{WEB}.git")
    machine.git("push", "-qu", "origin", "main")
    machine.configure(
        "[prices.m]\ninput = 1000\noutput = 1000\n[github]\npoll_interval = 0.01\nci_start_timeout = 0.01\n"
    )
    return Project(machine, github, remote)
