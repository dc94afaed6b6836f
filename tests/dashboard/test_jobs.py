"""The session view and its actions take any job's id."""

import os
import signal

from playwright.sync_api import expect


def test_the_work_of_a_flow_that_failed_is_applied_only_by_force(machine, dashboard, page):
    machine.write({"crash.sh": "exit 1"}, machine.repo / ".git")
    machine.configure(f'[backends.sh2]\nscript = "{machine.repo}/.git/crash.sh"')
    failed = machine.json("solve", "echo two > a.txt", "--with", "sh", "--no-plan", "--reviewer", "sh2")
    for name in (failed["flow"], failed["id"]):
        refused = dashboard.post(f"sessions/{name}/apply", seen=dashboard.get(f"sessions/{name}")["seen"])
        assert (refused.status_code, "ended as worker_failed" in refused.text) == (409, True)

    page.goto(f"{dashboard.url}#/workers/{failed['id']}")
    page.get_by_role("button", name="Apply").click()
    expect(page.get_by_role("dialog")).to_contain_text(f"{failed['flow']}, which ended as worker_failed")
    page.keyboard.press("Escape")
    page.get_by_role("link", name="its job").click()
    expect(page.get_by_role("group", name="Steps").locator(".title")).to_have_text(["executorsh", "reviewersh2"])
    expect(page.locator(".line.added code")).to_have_text(["two"])
    page.get_by_role("button", name="Apply").click()
    page.get_by_role("button", name="Apply anyway").click()
    expect(page.get_by_role("button", name="Apply")).to_have_count(0)
    assert (machine.repo / "a.txt").read_text() == "two\n"


def test_a_flow_that_died_is_resumed_with_no_text(machine, dashboard, page, gate):
    flow = machine.json("route", gate("go") + "echo two > a.txt", "--with", "sh", "--background")
    page.goto(f"{dashboard.url}#/workers/{flow['id']}")
    expect(page.get_by_role("button", name="Kill")).to_be_visible()
    os.kill(flow["pid"], signal.SIGKILL)
    gate.open("go")
    page.get_by_role("button", name="Resume").click()
    page.get_by_role("dialog").get_by_role("button", name="Resume").click()
    expect(page.get_by_role("button", name="Apply")).to_be_visible()
    assert [record["turns"] for record in machine.json("sessions")] == [1]
