import json
import shlex

import pytest

from dispatch_core.engine.work.commit_message import split_answer


def says(text):
    return f"printf '%s\\n' {shlex.quote(json.dumps({'type': 'text', 'text': text}))}\n"


@pytest.mark.parametrize(
    ("answer", "rest", "message"),
    [
        ("Done.\n\n```commit\nFix it\n\nBecause.\n```\n", "Done.", "Fix it\n\nBecause."),
        ("Done.\r\n```Commit \r\n\r\nFix it\r\nBecause.\r\n```\r\nBye.", "Done.\n\nBye.", "Fix it\n\nBecause."),
        ("````commit\nFix it\n\n```\nx\n```\n````", "Fix it\n\n```\nx\n```", "Fix it\n\n```\nx\n```"),
        ("Done.\n```commit\nFix\x1b[2J it\n```", "Done.", "Fix\u2039U+001B\u203a[2J it"),
        ("Done.\n```sh\ngit commit\n```", "Done.\n```sh\ngit commit\n```", None),
    ],
)
def test_the_message_is_taken_out_of_the_answer(answer, rest, message):
    assert split_answer(answer) == (rest, message)


def test_the_message_is_the_workers_and_follows_its_turns(machine):
    machine.git("commit", "-q", "--allow-empty", "-m", "feat(cart): add totals")
    record = machine.run(
        "grep -F 'feat(cart)' $PROMPT | head -1 > a.txt\n" + says("Done.\n```commit\nfix: one\n\nWhy.\n```")
    )
    assert (record["answer"].strip(), record["commit_message"]) == ("Done.", "fix: one\n\nWhy.")
    assert machine.json("resume", record["id"], "touch b\n" + says("Mended."))["commit_message"] == "fix: one\n\nWhy."
    assert machine.json("resume", record["id"], says("```commit\nfix: two\n```"))["commit_message"] == "fix: two"
    machine.json("rewind", record["id"])

    machine.json("apply", "--commit")

    assert machine.git("log", "-1", "--format=%B") == "fix: one\n\nWhy."
    assert (machine.repo / "a.txt").read_text() == "  feat(cart): add totals\n"


def test_without_one_it_is_the_title_and_the_summary_and_can_be_edited(machine):
    machine.run("touch b\n" + says("Added b."), "--title", "Add b")
    emptied = machine.dispatch("apply", "--commit", "--edit", env={"GIT_EDITOR": "cat /dev/null >"})
    assert ("is empty" in emptied.stderr, (machine.repo / "b").exists()) == (True, False)
    machine.json("apply", "--commit", "--edit", env={"GIT_EDITOR": "echo '#12 stays' >>"})
    assert machine.git("log", "-1", "--format=%B") == "Add b\n\nAdded b.\n#12 stays"
