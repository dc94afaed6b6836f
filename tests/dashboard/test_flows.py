"""Plans, races and benches, in a real browser."""

import json
import re
import shutil
import sys

from playwright.sync_api import expect

from harness.machine import event

from .served import Dashboard, confirm, cut_off, panel


def test_a_plan_is_followed_approved_and_shown_as_it_was_when_it_failed(machine, dashboard, page, gate):
    plan = f"""
        [defaults]
        worker = "sh"
        verify = ["ls first"]
        [tasks.first]
        prompt = {json.dumps(gate("first") + "echo one > first")}
        [tasks.second]
        prompt = {json.dumps(event("failure", kind="crash", message="Out of cheese") + "exit 1")}
        needs = ["first"]
        approve = true
    """
    machine.commit({"plan.toml": plan})
    page.goto(f"{dashboard.url}#/jobs")
    expect(page.get_by_text("No jobs yet")).to_be_visible()
    started = machine.dispatch("plan", "run", "plan.toml", "--background")
    assert started.returncode == 0, started.stderr
    row, detail = page.locator(".list .row"), page.locator(".detail")
    row.click()
    nodes = page.locator(".graph .node")
    expect(nodes.locator(".mark")).to_contain_text(["running", "waiting"])
    expect(page.locator(".graph path")).to_have_count(1)
    assert nodes.first.bounding_box()["x"] < nodes.last.bounding_box()["x"]

    gate.open("first")
    expect(nodes.locator(".mark")).to_contain_text(["passed", "needs approval"])
    expect(row).to_contain_text("needs approval")
    [listed] = dashboard.get("jobs", group="waiting")["rows"]
    assert dashboard.post(f"plans/{listed['id']}/approve", task="second", stamp="an earlier one").status_code == 409
    page.get_by_role("button", name="Review and approve").click()
    expect(page.get_by_role("dialog")).to_contain_text(re.compile(r"Out of cheese.*\+one", re.S))
    page.get_by_role("dialog").get_by_role("button", name="Approve").click()

    expect(detail.get_by_role("alert")).to_contain_text("second: Out of cheese")
    expect(detail).to_contain_text("only 1 of 2 tasks passed")
    expect(detail.locator(".marks .mark")).to_have_text(["✕worker failed"])
    expect(row.locator(".mark")).to_have_text(["✕worker failed"])
    page.get_by_role("link", name="its result").click()
    expect(detail).to_contain_text("which ended as worker_failed")
    expect(detail.locator(".marks .verify.warn")).to_contain_text("only 1 of 2 tasks")
    page.go_back()

    machine.write({"plan.toml": '[tasks.other]\nprompt = "x"'})
    assert [task["name"] for task in dashboard.get(f"plans/{listed['id']}")["tasks"]] == ["first", "second"]
    (machine.repo / "plan.toml").unlink()
    page.reload()
    expect(detail).to_contain_text("This is the plan as it ran.")
    expect(nodes.locator("b")).to_have_text(["first", "second"])
    confirm(page, "Discard")
    expect(row).to_contain_text("discarded")
    expect(detail.locator(".marks")).to_contain_text("discarded")
    expect(nodes.locator(".mark")).to_contain_text(["passed", "failed"])
    expect(detail.locator(".heading button")).to_have_count(0)


def test_a_race_stays_as_it_was_decided_and_a_second_candidate_gets_a_warning(machine, dashboard, page):
    workers = ("--with=sh:wrong", "--with=sh2:right", "--with=sh:right2")
    script = 'echo "$MODEL" > $MODEL; [ $MODEL != right2 ] || seq 9 > more'
    verdict = machine.json("race", script, *workers, "--verify", "ls right*")
    page.goto(f"{dashboard.url}#/jobs")
    page.locator(".row", has_text="race").click()
    lanes, dialog = page.locator(".lane"), page.get_by_role("dialog")

    def is_as_decided():
        expect(lanes.locator(".verify")).to_contain_text(["verify failed", "verify passed", "verify passed"])
        expect(page.locator(".lane.winner h3")).to_have_text("sh2:right")
        expect(page.locator(".lane.winner .facts")).to_contain_text("1 file +1")

    is_as_decided()
    expect(lanes.first.locator(".line.added code")).to_have_text(["wrong"])
    assert lanes.first.bounding_box()["y"] == lanes.last.bounding_box()["y"]
    expect(page.locator(".lane.winner .primary")).to_have_text("Apply")
    page.keyboard.press("a")
    page.keyboard.press("Enter")
    expect(lanes.nth(1).locator(".marks")).to_contain_text("applied")
    assert (machine.repo / "right").read_text() == "right\n"
    lanes.last.get_by_role("button", name="Apply").click()
    expect(dialog.locator(".notice.warn")).to_contain_text(verdict["id"])
    page.keyboard.press("Escape")

    machine.dispatch("resume", verdict["id"], "seq 5 > later; exit 1")
    expect(lanes.nth(1)).to_contain_text("has been resumed since the race")
    for loser in verdict["candidates"]:
        shutil.rmtree(machine.state / "sessions" / loser["id"])
    page.reload()
    expect(lanes.last).to_contain_text("has been pruned since the race")
    is_as_decided()
    machine.dispatch("discard", verdict["id"])
    expect(lanes.nth(1).locator(".marks")).to_contain_text("discarded")
    expect(lanes.locator(".line")).to_have_count(0)
    is_as_decided()


def test_a_bench_plots_pass_rate_against_cost(machine, dashboard, page):
    test = "import unittest, calc\nclass It(unittest.TestCase):\n    def test(self):\n        assert calc.two() == 2\n"
    machine.commit({"calc.py": "def two():\n    return 1\n", ".gitignore": "__pycache__\n"})
    machine.write({"calc.py": "def two():\n    return 1 + 1\n", "test_calc.py": test})
    machine.git("add", "-A")
    machine.git("commit", "-qm", "Make two return the right number")
    spend = event("usage", input_tokens=1000, cached_tokens=0, output_tokens=0)
    machine.write({"worker.sh": f"{spend}[ $MODEL = cheap ] || sed -i 's/1/1 + 1/' calc.py"}, machine.gates)
    prices = "[prices.cheap]\ninput = 100\noutput = 0\n[prices.dear]\ninput = 400\noutput = 0\n"
    machine.configure(f'{prices}[backends.sh]\nscript = "{machine.gates}/worker.sh"')
    workers = [f"--with=sh:{name}" for name in ("cheap", "dear", "unpriced")]
    name = machine.json("bench", *workers, "--verify", "python -m unittest -q", "--yes")["id"]

    page.set_viewport_size({"width": 380, "height": 700})
    page.goto(f"{dashboard.url}#/jobs/{name}")
    plot = panel(page, "Pass rate against cost")
    expect(plot.get_by_role("img").nth(1)).to_have_accessible_name(re.compile(r"sh:dear: 100% solved .*\$0\.40 a task"))
    expect(plot.locator(".unpriced").get_by_role("img")).to_have_accessible_name(re.compile("sh:unpriced.*no price"))
    field = plot.locator(".field-of-points").first.bounding_box()

    def position(number):
        dot = plot.locator(".dot").nth(number).bounding_box()
        across = (dot["x"] + dot["width"] / 2 - field["x"]) / field["width"]
        return round(across, 1), round(1 - (dot["y"] + dot["height"] / 2 - field["y"]) / field["height"], 1)

    expect(plot.locator(".tick")).to_have_text(["$0.00", "$0.25", "$0.50"])
    assert [position(0), position(1)] == [(0.2, 0), (0.8, 1)]
    expect(panel(page, "Workers")).to_contain_text("trained")
    expect(panel(page, "Steps").get_by_role("link")).to_have_count(3)
    unsolved = panel(page, "Steps").get_by_role("link", name="not solved")
    expect(unsolved).to_contain_text(["Make two return the right numbersh:cheap"])
    assert cut_off(panel(page, "Workers")) == []


def test_it_works_without_the_other_extensions(machine, page):
    name = machine.run("touch b")["id"]
    hidden = "sys.modules.update(dispatch_flows=None, dispatch_github=None)"
    program = (sys.executable, "-c", f"import sys; {hidden}; from dispatch_core.cli.main import main; main()")
    with Dashboard(machine, program=program) as dashboard:
        assert dashboard.get("features") == {"flows": False, "github": False}
        assert dashboard.get("jobs")["rows"] == []
        page.goto(f"{dashboard.url}#/workers/{name}")
        buttons = ["Apply", "Resume", "Verify again", "Take over", "Discard"]
        expect(page.locator(".heading button")).to_have_text(buttons)
