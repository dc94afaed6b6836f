"""No patch, file name or command can hide a part of itself from the reader."""

import json

import pexpect
import pytest

from dispatch_core.support.text import last_lines, printable
from harness.machine import DISPATCH, event

LINES = b": \x1b]0 ; echo smuggled ; : \x07\necho hidden #\recho shown\nif \xe2\x80\xaeadmin\ncaf\xe9\n"
NAME = "a\x1b[8m\nb\u202e.sh"


def marked(text):
    return text.replace("<", "\u2039").replace(">", "\u203a")


@pytest.fixture
def session(machine):
    machine.write({f"made/{NAME}": LINES}, machine.folder)
    script = f"cp {machine.folder}/made/* .\n" + event(
        "tool_started", id="1", name="shell", detail="true \x1b]0;rm x\x07"
    )
    return machine.run(script, "--allow-read", machine.folder / "made")["id"]


def test_a_patch_on_a_terminal_is_spelled_out_and_in_a_pipe_is_exact(machine, session):
    screen = pexpect.run(f"{DISPATCH} diff {session}", env=machine.env, encoding="utf-8", timeout=90)
    for line in (": <U+001B>]0 ; echo smuggled ; : <U+0007>", "echo hidden #<CR>echo shown", "<U+202E>admin", "<0xE9>"):
        assert marked(line) in screen
    assert "+: \x1b]0 ; echo smuggled ; : \x07" in machine.dispatch("diff", session).stdout


def test_file_names_and_commands_are_spelled_out(machine, session):
    for view in (["show"], ["diff", "--stat"]):
        assert marked("a<U+001B>[8m<LF>b<U+202E>.sh") in machine.dispatch(*view, session).stdout
    assert marked("shell: true <U+001B>]0;rm x<U+0007>") in machine.dispatch("watch", session).stdout
    as_json = machine.dispatch("show", session, "--json").stdout
    assert as_json.strip().isprintable()
    assert json.loads(as_json)["files"][0]["path"] == NAME


def test_a_log_loses_only_its_colour():
    assert last_lines("\x1b[1;31m\x1b[KFAILED\x1b[0m \x1b]0;text\x07", 1) == marked("FAILED <U+001B>]0;text<U+0007>")


def test_other_scripts_and_emoji_are_left_alone():
    text = "\u0645\u06cc\u200c\u062e\u0648\u0627\u0647\u0645 \U0001f469\u200d\U0001f4bb caf\xe9\t\u65e5\u672c\r\n"
    assert printable(text) == text
