"""Taking over a session in the page's terminal."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from harness.machine import eventually

from .served import confirm

AWAIT_A_RESIZE = 'trap "touch by-hand" WINCH; echo $((6 * 7))nd; while sleep 0.1; do :; done'


def read_until(socket, text):
    recent = b""
    while text not in recent:
        recent = recent[-100:] + socket.recv(60)


def test_the_cli_opens_in_the_sandbox_outlives_a_reload_and_its_work_is_verified(machine, dashboard, page):
    record = machine.run("touch headless; sleep 999", "--verify", "ls headless by-hand", "--background")
    eventually(Path(record["workspace"], "headless").exists)
    page.goto(f"{dashboard.url}#/workers/{record['id']}")
    confirm(page, "Take over")
    screen = page.frame_locator("iframe").locator(".xterm-rows")
    expect(screen).to_contain_text("bash-")
    page.keyboard.type("kept=é$((6 * 7)); printf '\\033[c'; read -rsd c; echo wide $(( $(tput cols) > 80 ))\n")
    expect(screen).to_contain_text("wide 1")

    page.set_viewport_size({"width": 380, "height": 700})
    page.reload()
    expect(page.locator(".detail .marks")).to_contain_text("attached")
    expect(screen).to_contain_text("wide 1")
    # If the question in the old output were answered again, the answer would spoil this line.
    page.keyboard.type("echo $kept $(( $(tput cols) < 50 ))\n")
    expect(screen).to_contain_text("é42 1")
    assert "still open" in dashboard.post(f"sessions/{record['id']}/close-terminal").text

    page.keyboard.type(f"touch by-hand {machine.repo}/escaped; exit\n")
    expect(page.locator(".detail .marks")).to_contain_text("verify passed")
    expect(page.locator(".file .path")).to_have_text(["by-hand", "headless"])
    expect(screen).to_contain_text("next: dispatch")
    assert not (machine.repo / "escaped").exists()
    page.keyboard.press("F6")
    expect(page.locator("summary", has_text="Terminal")).to_be_focused()
    page.get_by_role("button", name="Close the terminal").click()
    expect(page.locator("iframe")).to_have_count(0)


def test_it_needs_the_token_the_origin_and_a_request_and_stopping_saves_the_work(machine, dashboard):
    record = machine.run("touch headless")
    name, origin = record["id"], dashboard.origin
    url = f"{dashboard.url}api/sessions/{name}/terminal".replace("http", "ws", 1)

    def refused(address, sent_origin):
        with pytest.raises(InvalidStatus) as refusal:
            connect(address, origin=sent_origin, proxy=None)
        return refusal.value.response.status_code == 403

    assert refused(url, origin)
    assert "unknown field" in dashboard.post(f"sessions/{name}/take-over", sandbox="none").text
    assert dashboard.post(f"sessions/{name}/take-over").status_code == 200
    assert refused(url.replace(dashboard.token, "x"), origin)
    assert all(refused(url, other) for other in (None, "null", "http://127.0.0.1", "http://elsewhere.invalid"))
    assert machine.json("show", name)["turns"] == 1

    size = json.dumps({"rows": 24, "columns": 80})
    with connect(url, origin=origin, proxy=None, max_size=None) as first:
        first.send(size)
        read_until(first, b"bash-")
        first.send(f"printf %01100000d; bash -c '{AWAIT_A_RESIZE}'\n".encode())
        read_until(first, b"42nd")
        with connect(url, origin=origin, proxy=None, max_size=None) as second:
            kept = second.recv()
            assert (len(kept), b"42nd" in kept) == (1 << 20, True)
            list(first)
            assert first.close_reason == "moved"
            second.send(size)  # the same, and yet the CLI is asked to draw what is no longer kept
            eventually(Path(record["workspace"], "by-hand").exists)
            dashboard.process.terminate()
            assert dashboard.process.wait() == 0
    assert [file["path"] for file in machine.json("wait", name)["files"]] == ["by-hand", "headless"]
