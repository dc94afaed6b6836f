"""Plans and races, in a real browser."""

import json
import sys

from playwright.sync_api import expect

from .served import Dashboard


def test_a_plan_is_drawn_as_a_graph_that_follows_the_run(machine, dashboard, page, gate):
    plan = f"""
        [defaults]
        worker = "sh"
        verify = ["ls first"]
        [tasks.first]
        prompt = {json.dumps(gate("first") + "echo 1 > first")}
        [tasks.second]
        prompt = {json.dumps(gate("never"))}
        needs = ["first"]
    """
    machine.commit({"plan.toml": plan})
    page.goto(f"{dashboard.url}#/plans")
    expect(page.get_by_text("No plans yet")).to_be_visible()
    started = machine.dispatch("plan", "run", "plan.toml", "--background")
    assert started.returncode == 0, started.stderr
    page.get_by_role("link", name="plan.toml").click()
    nodes = page.locator(".graph .node")
    expect(nodes.locator(".mark")).to_contain_text(["running", "waiting"])
    expect(page.locator(".graph path")).to_have_count(1)
    assert nodes.first.bounding_box()["x"] < nodes.last.bounding_box()["x"]

    gate.open("first")
    expect(nodes.locator(".mark")).to_contain_text(["passed", "running"])
    expect(page.locator(".list .row")).to_contain_text("1 of 2 passed")
    page.locator(".node[href]", has_text="second").click()
    page.get_by_role("link", name="its plan", exact=True).click()
    page.get_by_role("button", name="Stop").click()
    page.get_by_role("dialog").get_by_role("button", name="Stop").click()
    expect(page.get_by_role("button", name="Stop")).to_have_count(0)
    assert machine.json("sessions", "--state", "running") == []


def test_a_race_is_shown_side_by_side_and_its_winner_applied(machine, dashboard, page):
    machine.dispatch(
        "race", 'echo "$MODEL" > a.txt', "--with=sh:wrong", "--with=sh2:right", "--verify", "grep right a.txt"
    )
    page.goto(f"{dashboard.url}#/races")
    page.locator(".row", has_text="1 of 2 passed").click()
    lanes = page.locator(".lane")
    expect(lanes.locator(".line.added code")).to_have_text(["wrong", "right"])
    expect(lanes.locator(".verify")).to_contain_text(["verify failed", "verify passed"])
    expect(page.locator(".lane.winner h3")).to_have_text("sh2:right")
    assert lanes.first.bounding_box()["y"] == lanes.last.bounding_box()["y"]
    page.keyboard.press("a")
    page.keyboard.press("Enter")
    expect(lanes.last.locator(".marks")).to_contain_text("applied")
    assert (machine.repo / "a.txt").read_text() == "right\n"


def test_without_the_flows_extension_their_views_are_left_out(machine, page):
    without = "import sys; sys.modules['dispatch_flows'] = None; from dispatch_core.cli.main import main; main()"
    with Dashboard(machine, program=(sys.executable, "-c", without)) as dashboard:
        assert dashboard.get("features") == {"flows": False}
        page.goto(dashboard.url)
        expect(page.get_by_text("No workers yet")).to_be_visible()
        expect(page.locator("nav a")).to_have_text(["Workers", "Usage", "Claude Code", "Settings"])
