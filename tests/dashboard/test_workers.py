"""The list and one session, in a real browser."""

import json
import os
import shlex
import signal

from playwright.sync_api import expect

from harness.machine import event

from .served import confirm, cut_off, panel, store_sessions

HOSTILE = '<img src=x onerror=document.title=1><script>document.title=1<\\script>"&amp;'


def test_the_list_searches_filters_and_updates_without_losing_its_place(machine, dashboard, page, gate):
    page.goto(dashboard.url)
    expect(page.get_by_text("No workers yet")).to_be_visible()
    store_sessions(machine, 70)
    slow = machine.run(gate("go") + "echo x > found.txt", "--title", "Slow", "--verify", "false", "--background")
    quick = machine.run("echo y > b.txt", "--title", "Quick")
    rows = page.locator(".list .row")
    expect(rows.nth(1)).to_contain_text("not verified")
    expect(rows.locator(".name")).to_contain_text(["Slow", "Quick", "Stored task 69"])
    expect(rows.first.locator(".mark")).to_have_text(["●running"])
    page.get_by_role("button", name="Show more").click()
    expect(rows).to_have_count(72)

    held = rows.filter(has_text="Stored task 30")
    held.focus()
    position = held.bounding_box()["y"]
    gate.open("go")
    machine.dispatch("wait", slow["id"])
    machine.dispatch("apply", quick["id"])
    machine.run("true", "--title", "Newest")
    expect(rows.locator(".name")).to_contain_text(["Newest", "Slow", "Quick"])
    expect(rows.nth(2)).to_contain_text("applied")
    expect(rows.nth(1).locator(".mark")).to_have_text(["✓finished", "✕verify failed"])
    expect(held).to_be_focused()
    assert abs(held.bounding_box()["y"] - position) < 2

    page.get_by_label("backend").select_option("sh2")
    expect(rows).to_have_count(35)
    page.get_by_label("backend").select_option("")
    page.get_by_role("button", name="Closed").click()
    expect(rows.locator(".name")).to_have_text(["Quick"])
    page.get_by_role("button", name="All").click()
    page.keyboard.press("/")
    page.keyboard.type("FOUND.txt slow")
    expect(rows.locator(".name")).to_have_text(["Slow"])
    expect(page.get_by_label("group").get_by_role("button")).to_have_text(
        ["All", "Running", "Needs you", "Failed1", "Closed"]
    )
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(page.locator(".detail")).to_contain_text(slow["id"])
    page.keyboard.press("Escape")
    expect(page.locator(".detail")).to_have_count(0)
    page.get_by_label("Search").fill("stored task 0000006")
    expect(rows.first).to_contain_text("Stored task 69")
    rows.first.click()
    expect(page.locator(".detail h2")).to_have_text("Stored task 69")
    page.keyboard.press("j")
    expect(page.locator(".detail h2")).to_have_text("Stored task 68")
    page.keyboard.press("Escape")
    expect(rows.filter(has_text="Stored task 68")).to_be_focused()


def test_a_session_is_followed_killed_resumed_and_applied(machine, dashboard, page, gate):
    machine.commit({"calc.py": "def add(a, b):\n    return a - b\n"})
    script = (
        event("tool_started", id="1", name="Read", detail="calc.py")
        + event("tool_finished", id="1", output="what it read")
        + event("usage", input_tokens=1200, output_tokens=30)
        + gate("more")
        + event("tool_started", id="2", name="Bash", detail="think hard")
        + gate("never")
    )
    name = machine.run(script, "--verify", "grep + calc.py", "--background")["id"]
    page.goto(f"{dashboard.url}#/workers/{name}")
    detail, timeline = page.locator(".detail"), panel(page, "Timeline")
    timeline.get_by_text("Read", exact=True).click()
    panel(page, "Prompt").locator("summary").click()
    gate.open("more")
    expect(timeline.locator(".step.call.live")).to_contain_text("think hard")
    expect(timeline.get_by_text("what it read", exact=True)).to_be_visible()
    expect(panel(page, "Prompt").locator("pre")).to_be_hidden()
    assert timeline.locator(".call .took").first.inner_text().endswith("s")

    confirm(page, "Kill")
    expect(detail.locator(".marks .worker")).to_contain_text("killed")
    expect(detail.locator(".facts")).to_contain_text("1.2k in, 30 out partial")

    expect(page.get_by_role("dialog")).to_have_count(0)
    page.keyboard.press("r")
    page.get_by_role("textbox").fill("sed -i s/-/+/ calc.py; echo Fixed.")
    page.keyboard.press("Control+Enter")
    expect(detail.locator(".marks .verify")).to_contain_text("verify passed")
    expect(timeline.locator(".turn")).to_contain_text(["Turn 1killed", "Turn 2passed"])
    expect(timeline.locator(".comparison").first).to_contain_text(", it does not pass")
    expect(timeline).not_to_contain_text("base")
    expect(panel(page, "Answer")).to_contain_text("Fixed.")
    expect(panel(page, "Verify output")).to_contain_text("return a + b")
    expect(page.locator(".line.removed")).to_have_text("2\u2212    return a - b")
    expect(page.locator(".line.added .keyword")).to_have_text("return")

    for action, rest in (("apply", {}), ("discard", {}), ("resume", {"text": "true"})):
        assert "has changed" in dashboard.post(f"sessions/{name}/{action}", seen="an earlier one", **rest).text
    machine.write({"calc.py": "def add(a, b):\n    return 0\n"})
    confirm(page, "Apply")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("calc.py")
    machine.git("checkout", "calc.py")
    page.get_by_role("dialog").get_by_role("button", name="Apply").click()
    expect(detail.locator(".marks")).to_contain_text("applied")
    assert (machine.repo / "calc.py").read_text() == "def add(a, b):\n    return a + b\n"


def test_hostile_text_stays_text_and_fits_a_narrow_window(machine, dashboard, page):
    quoted, disguised = shlex.quote(HOSTILE), "a\u202egpj.sh"
    script = (
        f"# {HOSTILE}\n"
        + event("tool_finished", id="1", name=HOSTILE, detail=HOSTILE, output=HOSTILE)
        + f"echo {quoted} > {quoted}; printf 'x\\033[8m\\n' > {disguised}; printf '\\377\\0' > $'\\377'\n"
        + f"printf '\\033[31m'; echo {quoted} {'wide' * 100}"
    )
    record = machine.run(script, "--verify", f"echo {quoted}; false", "--model", HOSTILE)
    page.set_viewport_size({"width": 380, "height": 700})
    page.emulate_media(color_scheme="dark")
    page.goto(dashboard.url)
    page.locator(".row", has_text=HOSTILE[:40]).click()
    for name in ("Prompt", "Timeline", "Answer", "Verify output"):
        expect(panel(page, name)).to_contain_text(HOSTILE)
    expect(page.get_by_role("alert")).to_contain_text("It also fails without the change.")
    expect(page.get_by_role("alert").locator("code")).to_contain_text(HOSTILE)
    expect(page.locator(".file .path")).to_have_text([HOSTILE, "a\u2039U+202E\u203agpj.sh", "\\xff"])
    expect(page.locator(".line.added code")).to_have_text([HOSTILE, "x\u2039U+001B\u203a[8m"])
    expect(page.get_by_text("Binary content is not shown.")).to_be_visible()
    expect(page.locator("main img, main script")).to_have_count(0)
    assert page.title() == "Workers · dispatch"
    expect(page.locator(".list")).to_be_hidden()
    expect(panel(page, "Timeline").locator(".command").first).to_contain_text("; false")
    assert cut_off(page.locator(".detail")) == []
    page.keyboard.press("End")
    expect(panel(page, "Verify output")).to_be_in_viewport()

    dark = page.locator("body").evaluate("body => getComputedStyle(body).backgroundColor")
    page.get_by_label("Switch theme").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    assert dark != "rgb(255, 255, 255)"

    page.keyboard.press("a")
    expect(page.get_by_role("dialog")).to_contain_text("ended as verify_failed")
    assert cut_off(page.get_by_role("dialog")) == []
    page.keyboard.press("Enter")  # on Cancel, since this one is risky
    confirm(page, "Discard")
    expect(page.locator(".detail .marks")).to_contain_text("discarded")
    assert machine.json("show", record["id"])["discarded"]
    assert machine.git("status", "--porcelain") == ""


def test_a_long_transcript_opens_at_its_end_follows_and_pages(machine, dashboard, page):
    [name] = store_sessions(machine, 1)

    def say(numbers):
        with (machine.state / "sessions" / name / "transcript.jsonl").open("a") as file:
            file.writelines(json.dumps({"type": "text", "text": f"line {n} " + "." * 100}) + "\n" for n in numbers)

    def line(number):
        return page.locator(".timeline").get_by_text(f"line {number} ")

    say(range(20_000))
    page.goto(f"{dashboard.url}#/workers/{name}")
    expect(line(19_999)).to_be_in_viewport()
    say(range(20_000, 20_050))
    expect(line(20_049)).to_be_in_viewport()

    line(19_900).scroll_into_view_if_needed()
    position = line(19_900).bounding_box()["y"]
    say(range(20_050, 20_100))
    expect(line(20_099)).to_be_attached()
    assert abs(line(19_900).bounding_box()["y"] - position) < 2
    assert page.locator(".step").count() < 1000

    page.get_by_role("button", name="Earlier").click()
    expect(line(19_600)).to_be_attached()
    page.get_by_role("button", name="Go to the start").click()
    expect(line(0)).to_be_in_viewport()
    page.get_by_role("button", name="Later").click()
    expect(line(400)).to_be_attached()
    page.get_by_role("button", name="Go to the end").click()
    expect(line(20_099)).to_be_in_viewport()
    say(range(20_100, 30_000))
    expect(line(29_999)).to_be_in_viewport()


def test_a_dead_supervisor_and_a_stopped_dashboard_both_show(machine, dashboard, page, gate):
    record = machine.run(gate("never"), "--background")
    page.goto(dashboard.url)
    expect(page.locator(".row .worker")).to_contain_text("running")
    os.kill(record["pid"], signal.SIGKILL)
    expect(page.locator(".row .worker")).to_contain_text("lost")
    dashboard.process.terminate()
    expect(page.get_by_role("status")).to_contain_text("prints a new URL")


def test_a_session_that_leaves_the_filter_or_is_removed_is_not_left_on_show(machine, dashboard, page):
    machine.run("echo 1 > b", "--title", "Older")
    newer = machine.run("echo 1 > c", "--title", "Newer")
    page.goto(f"{dashboard.url}#/workers/{newer['id']}?group=waiting")
    confirm(page, "Discard")
    expect(page.locator(".list .name")).to_have_text(["Older"])
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.locator(".list .row")).to_be_focused()
    page.keyboard.press("j")
    expect(page.locator(".detail h2")).to_have_text("Older")

    page.goto(f"{dashboard.url}#/workers/{newer['id']}")
    expect(panel(page, "Prompt")).to_contain_text("echo 1 > c")
    machine.dispatch("clean", "--remove", "--keep", "0")
    expect(page.get_by_role("alert")).to_contain_text("No session matches")
    expect(panel(page, "Prompt")).to_have_count(0)


def test_a_verify_log_that_the_record_does_not_name_is_not_shown(machine, dashboard):
    [name] = store_sessions(machine, 1)
    record = machine.json("show", name) | {"verify": {"status": "passed", "tail": "its own"}}
    files = {"status.json": json.dumps(record), "verify.log": "a later turn's"}
    machine.write(files, machine.state / "sessions" / name)
    assert dashboard.get(f"sessions/{name}")["work"]["verify_log"] == "its own"


def test_a_search_finds_every_path_and_word_of_a_row_and_a_resumed_session_moves_up(machine, dashboard, gate):
    machine.commit({"old-name.txt": "the same\n" * 9})
    script = event("usage", input_tokens=1200) + "mv old-name.txt new.txt; for n in $(seq 300); do echo $n > f$n; done"
    older = machine.run(script)["id"]
    newer = machine.run(event("failure", kind="crash", message="Out of cheese") + "exit 1")["id"]

    def found(search):
        return [row["id"] for row in dashboard.get("sessions", search=search)["rows"]]

    for search in ("f99", "OLD-NAME", "finished not verified", "1.2k tok", "+300"):
        assert found(search) == [older], search
    assert found("worker failed cheese") == [newer]
    assert found("") == [newer, older]
    machine.dispatch("apply", older)
    assert (found("applied"), found("")) == ([older], [newer, older])
    machine.dispatch("resume", older, "echo It counts.")
    assert found("") == [older, newer]
    listed = dashboard.get("sessions", search="f99")
    assert (listed["rows"][0]["fate"], listed["groups"]) == ("applied", {"closed": 1})
    assert dashboard.get(f"sessions/{older}")["work"]["record"]["answer"] == "It counts."


def test_verify_runs_again_on_the_checkout_and_its_output_stays_after_a_kill(machine, dashboard, page):
    name = machine.run("touch b", "--verify", "ls b && if cat later; then sleep 999; fi")["id"]
    machine.write({"later": "The output so far\n"})
    page.goto(f"{dashboard.url}#/workers/{name}")
    confirm(page, "Verify again", "Verify")
    expect(panel(page, "Verify output")).to_contain_text("The output so far")
    confirm(page, "Kill")
    expect(panel(page, "Verify output")).to_contain_text("until it was stopped")
    expect(panel(page, "Verify output")).to_contain_text("The output so far")
    expect(page.get_by_role("button", name="Apply")).to_have_count(0)
    page.get_by_role("link", name="the session that it verified").click()
    expect(page.locator(".detail .marks")).to_contain_text(name)
