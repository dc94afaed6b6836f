"""`doctor` is not ready while a run could not store its work."""

import errno
import json
import os
from types import SimpleNamespace

import pytest

from dispatch_core import account
from dispatch_core.sessions import history
from harness.machine import DISPATCH, need


@pytest.fixture
def used(inside):
    inside.write({"keys/keys.toml": '[acme]\nkey = "sk-acme-0123456789"\n', "sessions/.gitignore": "*"}, inside.state)
    with history.database() as connection:
        connection.execute("BEGIN")
        for number in range(200):
            connection.execute("INSERT INTO turns (session, turn, tags) VALUES ('s', ?, ?)", (number, "x" * 100))
        connection.execute("COMMIT")
    return inside


def failures(machine):
    """Without root's power to write anywhere."""
    as_a_user = [need("unshare"), "--map-user=1000", "--map-group=1000"] if os.geteuid() == 0 else []
    done = machine.execute([*as_a_user, DISPATCH, "doctor", "acme", "--json"])
    assert done.stdout, done.stderr
    failed = {check["name"]: check["detail"] for check in json.loads(done.stdout)["checks"] if not check["ok"]}
    assert done.returncode == bool(failed)
    return failed


def test_a_healthy_state_is_ready(used):
    assert failures(used) == {}


@pytest.mark.parametrize("offset", [0, 3 * 4096], ids=["header", "rows"])
def test_a_damaged_history(used, offset):
    with (used.state / "history/history.db").open("r+b") as file:
        file.seek(offset)
        file.write(b"damage" * 100)
    assert "that folder away" in failures(used)["history"]
    (used.state / "history").rename(used.folder / "aside")
    assert failures(used) == {}


@pytest.mark.parametrize(("path", "check"), [(".", "state"), ("sessions", "state"), ("history/history.db", "history")])
def test_a_part_that_is_read_only(used, path, check):
    (used.state / path).chmod(0o500)
    found = failures(used)
    (used.state / path).chmod(0o700)
    assert str(used.state / path) in found[check]


def test_a_file_in_the_place_of_the_state_folder(machine):
    machine.state.write_text("")
    assert "Make it a folder" in failures(machine)["state"]


def test_a_damaged_file_of_keys(used):
    used.write({"keys/keys.toml": "[acme"}, used.state)
    assert "not valid TOML" in failures(used)["keys"]


def test_a_full_disk(used, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=3 << 20))
    found = account.doctor(["acme"])
    assert not found.ok
    assert any("Only 3 MB is free" in check.detail for check in found.checks)


def test_a_disk_without_links(used, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr("os.symlink", unsupported)
    assert any("no symbolic links" in check.detail for check in account.doctor(["acme"]).checks if not check.ok)
