"""The session view and its actions take any job's id."""

import json
import os
import signal

from playwright.sync_api import expect

from .served import confirm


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


def test_a_worker_is_told_reviewed_and_repaired_and_its_note_is_kept(machine, dashboard, page, gate):
    finding = {"file": "a.txt", "line": 2, "severity": "high", "message": "It skips two."}
    rejection = json.dumps({"verdict": "reject", "summary": "No.", "findings": [finding]})
    machine.write({"review.sh": f"echo '{rejection}'"}, machine.gates)
    machine.configure(f'[backends.sh2]\nscript = "{machine.gates}/review.sh"')
    name = machine.run(gate("go") + "echo 2 > a.txt", "--verify", "grep one a.txt", "--background")["id"]
    page.goto(f"{dashboard.url}#/workers/{name}")
    page.get_by_role("button", name="Tell").click()
    page.get_by_role("textbox").fill("printf 'one\\nthree\\n' > a.txt")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("log")).to_contain_text("on its way")
    gate.open("go")
    expect(page.locator(".detail .mark.verify.warn")).to_contain_text("unproven")

    machine.dispatch("review", name, "--with", "sh2")
    expect(page.locator(".annotated", has_text="three").get_by_role("note")).to_have_text("reviewer: highIt skips two.")
    machine.dispatch("resume", name, "printf 'one\\ntwo\\nthree\\n' > a.txt")
    expect(page.locator(".file > .note-box")).to_contain_text("It skips two.")  # its line now holds something else

    nit = finding | {"line": 3, "severity": "low", "message": "A nit."}
    machine.write({"review.sh": f"echo '{json.dumps({'verdict': 'approve', 'findings': [nit]})}'"}, machine.gates)
    machine.dispatch("review", name, "--with", "sh2")
    expect(page.locator(".annotated", has_text="three").get_by_role("note")).to_contain_text("A nit.")
    expect(page.get_by_role("note")).to_have_count(1)
    assert dashboard.post(f"sessions/{name}/remember", note="Any other text").status_code == 409
    confirm(page, "Remember")
    expect(page.get_by_role("log")).to_contain_text("Noted in")
    assert "It skips two." in (machine.repo / ".dispatch/MEMORY.md").read_text()
