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
