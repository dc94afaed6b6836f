"""The dashboard with the real things around it: a vendor's CLI, the system keyring, and Firefox."""

from playwright.sync_api import expect

from dispatch_scaffold.isolation import DUMMY_KEY
from dispatch_scaffold.model import Say, Shell, Unauthorized
from harness.keyring import system_keyring

from .firefox import firefox
from .served import Dashboard, panel

WRONG_KEY = "a-wrong-key-0123456789abcdefghijklmnopqrstuvwxyz"


def test_a_real_cli_is_resumed_with_a_key_from_the_keyring_after_a_wrong_one(machine, model, page):
    def script(request):
        if DUMMY_KEY not in request.headers.get("authorization", ""):
            return [Unauthorized()]
        return [Shell("echo 2 > a.txt"), Say("Counted."), Shell("echo two > a.txt"), Say("Spelled out.")]

    def store(key):
        page.goto(f"{dashboard.url}#/settings")
        card = page.get_by_role("region", name="codex", exact=True)
        card.get_by_label("Key", exact=True).fill(key)
        page.keyboard.press("Enter")
        expect(card).to_contain_text("Saved.")
        expect(card).to_contain_text("A key is stored in the system keyring")

    model.script = script
    machine.use_real("codex", model, url_suffix="/v1", model_name="gpt-5.5")
    del machine.env["DISPATCH_CODEX_API_KEY"], machine.env["PYTHON_KEYRING_BACKEND"]
    with system_keyring(machine), Dashboard(machine) as dashboard:
        store(DUMMY_KEY)
        name = machine.json("run", "codex", "Count on", "--verify", "grep two a.txt")["id"]

        store(WRONG_KEY)
        page.goto(f"{dashboard.url}#/workers/{name}")
        page.get_by_label("Comment on line 1").click()
        page.get_by_role("textbox").fill("In words, please.")
        page.get_by_role("button", name="Send 1 comment").click()
        page.keyboard.press("Control+Enter")
        expect(page.locator(".detail").get_by_role("alert")).to_contain_text("auth")
        expect(page.locator(".line.added code")).to_have_text(["2"])
        assert WRONG_KEY not in page.content()

        store(DUMMY_KEY)
        page.goto(f"{dashboard.url}#/workers/{name}")
        page.get_by_role("button", name="Resume").click()
        page.get_by_role("textbox").fill("Go on.")
        page.keyboard.press("Control+Enter")
        expect(page.locator(".detail .marks")).to_contain_text("verify passed")
        expect(panel(page, "Answer")).to_contain_text("Spelled out.")
    said = model.turns[-1].text_from("user")
    assert all(text in said for text in ("Count on", "a.txt:1\n> 2\nIn words, please.", "Go on."))
    stored = b"".join(path.read_bytes() for path in machine.home.rglob("*") if path.is_file())
    assert DUMMY_KEY.encode() not in stored


def test_the_main_views_work_in_firefox(machine, dashboard):
    machine.dispatch(
        "race", 'echo "$MODEL" > a.txt', "--with=sh:wrong", "--with=sh2:right", "--verify=grep right a.txt"
    )
    machine.write({".claude/projects/p/one.jsonl": '{"type": "user", "message": {"content": "Tidy"}}\n'}, machine.home)
    with firefox(machine) as tab:
        tab.go_to(f"{dashboard.url}#/jobs")
        tab.click(".row")
        tab.wait_for(".lane.winner .line.added", "right")
        tab.click(".lane.winner h3 a")
        tab.wait_for("[aria-label=Evidence]", "it fails without the change")
        tab.click(".line.added button")
        tab.wait_for("textarea:focus")
        tab.type("Why?")
        tab.wait_for(".heading", "Send 1 comment")
        tab.click("[aria-keyshortcuts=a]")
        tab.wait_for("dialog", "is merged")
        tab.click("dialog [type=submit]")
        tab.wait_for(".row:focus", "applied")
        assert (machine.repo / "a.txt").read_text() == "right\n"

        tab.type("t")
        tab.click("dialog [type=submit]")
        tab.wait_for(".xterm-rows", "bash-")
        tab.type("echo $((6 * 7))th; exit\n")
        tab.wait_for(".xterm-rows", "42th")
        tab.wait_for("[aria-label=Terminal]", "Close the terminal")

        for view, selector, text in (
            ("usage", "[aria-label='Totals by backend']", "sh2"),
            ("claude/one", ".timeline", "Tidy"),
            ("settings", "[aria-label=sh]", "login unknown"),
        ):
            tab.go_to(f"{dashboard.url}#/{view}")
            tab.wait_for(selector, text)
        assert tab.errors == []
