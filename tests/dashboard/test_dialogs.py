"""A dialog acts on the job that it names, as that was when it opened, and its result is never lost."""

from playwright.sync_api import expect

from harness.machine import eventually


def test_a_dialog_names_its_session_closes_on_navigation_and_refuses_one_that_changed(machine, dashboard, page):
    other = machine.run("echo 1 > b", "--title", "The other")["id"]
    name = machine.run("echo 1 > c", "--title", "This one")["id"]
    dialog = page.get_by_role("dialog")
    page.goto(f"{dashboard.url}#/workers/{other}")
    page.locator(".row", has_text="This one").click()
    expect(page.locator(".detail h2")).to_have_text("This one")
    page.keyboard.press("d")
    expect(dialog).to_contain_text(f"This one {name}")
    page.go_back()
    expect(dialog).to_have_count(0)

    page.go_forward()
    expect(page.locator(".detail h2")).to_have_text("This one")
    page.keyboard.press("d")
    machine.dispatch("apply", name)
    expect(page.locator(".detail .marks")).to_contain_text("applied")
    dialog.get_by_role("button", name="Discard").click()
    expect(dialog.get_by_role("alert")).to_contain_text("has changed since you looked")
    assert machine.dispatch("rewind", name).returncode == 0
    assert not (machine.repo / "c").exists()


def test_the_result_is_shown_after_the_dialog_was_closed_and_the_focus_returns_to_the_row(machine, dashboard, page):
    name = machine.run("echo two > a.txt", "--title", "Count")["id"]
    dialog, results, row = page.get_by_role("dialog"), page.get_by_role("log"), page.locator(".list .row")
    held = []
    page.route("**/apply", lambda request: held.append(request))
    page.goto(f"{dashboard.url}#/workers/{name}")

    def apply_and_close():
        page.get_by_role("button", name="Apply").focus()
        page.keyboard.press("Enter")
        expect(dialog).to_contain_text("is merged")
        page.keyboard.press("Enter")
        eventually(lambda: "under way" in dialog.inner_text() and held)
        page.keyboard.press("Escape")
        expect(dialog).to_have_count(0)
        held.pop().continue_()

    machine.write({"a.txt": "mine\n"})
    apply_and_close()
    expect(results.locator(".bad")).to_contain_text(["Apply failed."])
    machine.git("checkout", "a.txt")
    apply_and_close()
    expect(results.locator(".good")).to_contain_text("CountApplied 1 file.")
    expect(row).to_contain_text("applied")
    expect(row).to_be_focused()

    page.keyboard.press("r")
    page.keyboard.type("echo three > a.txt")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".line.added code")).to_have_text(["three"])
    expect(row).to_be_focused()
