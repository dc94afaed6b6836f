"""The daily clean-up, against stand-ins for `crontab` and `launchctl`."""

import plistlib

import pytest

from dispatch_schedule import job

CRONTAB = '#!/bin/sh\nif [ "$1" = -l ]; then cat ~/crontab; else cat > ~/crontab; fi\n'
LAUNCHCTL = '#!/bin/sh\necho "$1" >> ~/launchctl.log\n'


@pytest.fixture
def machine(machine):
    machine.write({"bin/crontab": CRONTAB, "bin/launchctl": LAUNCHCTL, "crontab": "0 0 * * * mine\n"}, machine.home)
    for program in (machine.home / "bin").iterdir():
        program.chmod(0o755)
    machine.env["PATH"] = f"{machine.home}/bin:{machine.env['PATH']}"
    return machine


def test_the_users_other_jobs_stay_and_ours_runs_with_a_bare_environment(machine):
    for _ in range(2):
        assert machine.json("clean", "schedule", "install")["installed"]
    mine, ours = (machine.home / "crontab").read_text().splitlines()
    machine.execute(["env", "-i", "/bin/sh", "-c", ours.split(maxsplit=5)[5]])
    assert machine.json("clean", "schedule", "status")["last_result"] == "Nothing to remove."
    assert not machine.json("clean", "schedule", "uninstall")["installed"]
    assert (machine.home / "crontab").read_text() == f"{mine}\n"


def test_a_job_of_the_first_release_is_still_found(machine):
    logs = machine.state / "logs"
    machine.write({"clean.sh": f"dispatch clean > {logs}/clean.log 2>&1\n", "clean.log": "a\nRemoved 1 item.\n"}, logs)
    machine.write({"crontab": f"17 12 * * * /bin/sh {logs}/clean.sh # dispatch.clean\n"}, machine.home)
    assert machine.json("clean", "schedule", "status")["last_result"] == "Removed 1 item."
    machine.dispatch("clean", "schedule", "uninstall")
    assert (machine.home / "crontab").read_text() == ""


def test_on_macos_the_job_is_a_launch_agent(inside, monkeypatch):
    monkeypatch.setattr("sys.platform", "darwin")
    job.install()
    (file,) = inside.home.glob("Library/LaunchAgents/*.plist")
    inside.execute(["env", "-i", *plistlib.loads(file.read_bytes())["ProgramArguments"]])
    assert (job.status().scheduler, job.status().last_result) == ("launchd", "Nothing to remove.")
    job.uninstall()
    assert not job.status().installed
    assert (inside.home / "launchctl.log").read_text().split() == ["bootout", "bootstrap", "bootout"]
