"""The project's notes."""

import pytest

from dispatch_core import api


def test_the_notes_reach_every_worker_and_are_added_to_as_they_are_written(inside):
    inside.write({api.NOTES: b"\xef\xbb\xbf# Notes\r\nUse tabs.", "sub/x": ""})
    for _ in range(2):
        api.remember("Run make\nfirst.", "sub")
    assert (inside.repo / api.NOTES).read_bytes() == b"\xef\xbb\xbf# Notes\r\nUse tabs.\r\n- Run make first.\r\n"
    assert "# Notes\nUse tabs.\n- Run make first." in inside.dispatch("ask", "sh", "cat $PROMPT", "--cwd", "sub").stdout
    assert "Use tabs." in api.run(api.Task("sh", "cat $PROMPT")).answer


@pytest.mark.parametrize("target", ["../.env", "../../home/secret.md"])
def test_notes_that_link_to_a_secret_are_neither_read_nor_written(inside, target):
    inside.write({".dispatch/x": "", f".dispatch/{target}": "KEY=1\n"})
    (inside.repo / api.NOTES).symlink_to(target)
    for act in (lambda: api.start(api.Task("sh", "true")), lambda: api.remember("A note.")):
        with pytest.raises(api.DispatchError, match="is not used"):
            act()


def test_a_repair_offers_a_note_that_is_written_only_when_it_is_accepted(inside):
    script = "echo $TURN > a.txt; [ $TURN = 1 ] || printf 'Done.\\n```note\\nCount to two.\\n```\\n'"
    repaired = api.run(api.Task("sh", script, ["grep 2 a.txt"], retries=1))
    assert (repaired.answer, repaired.offered_note) == ("Done.", "Count to two.")
    assert not (inside.repo / api.NOTES).exists()
    inside.dispatch("remember", "--from", "last")
    assert (inside.repo / api.NOTES).read_text() == "- Count to two.\n"

    failed = api.run(api.Task("sh", "touch b.txt", ["grep 2 a.txt"]))
    notes = [api.wait(api.resume(failed.id, text).id).offered_note for text in ("echo 2 > a.txt", "touch c.txt")]
    assert [failed.offered_note, *notes] == [None, "Run `grep 2 a.txt` before you finish.", None]
