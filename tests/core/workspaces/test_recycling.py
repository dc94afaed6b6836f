"""A recycled workspace cannot be told from a fresh one, whatever the last worker did."""

import os
from pathlib import Path

import pytest

VANDAL = """
    git checkout -qb mine; git config alias.x y; git commit -qm mine --allow-empty; git tag mine; touch .git/junk
    echo edit > d0/0; cp -p d0/1 keep; echo X > d0/1; touch -r keep d0/1
    chmod 600 d0/2; chmod 700 d1; ln d0/3 hard; mkfifo d0/fifo; mkdir -p empty/inner; touch d0/x.local
    git init -q d2; mv d3 swap; mv d4 d3; mv swap d4; mv d5 ignored.local; rm -r d6; ln -s d7 d6; chmod 0 d8
    python -c 'import os; os.setxattr("d9", "user.x", b"1"); os.setxattr("d9/9", "user.x", b"1")'; true
"""


def fingerprint(record):
    root, found = Path(record["workspace"]), {}
    for path in root.rglob("*"):
        if path != root / ".git/index":
            content = (path.read_bytes(), path.lstat().st_nlink) if path.is_file() else None
            found[path.relative_to(root)] = (path.lstat().st_mode, os.listxattr(path), content)
    return found


@pytest.fixture
def large(machine):
    machine.commit({f"d{folder}/{name}": f"{folder}\n" for folder in range(10) for name in range(220)})
    machine.commit({".gitignore": "*.local\n"})
    return machine


@pytest.mark.parametrize("afterwards", ["", "rm -rf .git", "echo '* text eol=crlf' > .gitattributes"])
def test_recycled_equals_fresh(large, afterwards):
    last = large.run(VANDAL + "\n" + afterwards)
    untouched = Path(last["workspace"], "d0/10").stat()
    large.dispatch("discard", last["id"])
    large.commit({"d7/later": "later\n"})

    recycled, fresh = large.run("git status --porcelain"), large.run("git status --porcelain")
    assert (recycled["outcome"], recycled["answer"]) == ("no_change", None)
    assert fingerprint(recycled) == fingerprint(fresh)
    was_reused = Path(recycled["workspace"], "d0/10").stat().st_ctime_ns == untouched.st_ctime_ns
    assert was_reused == ("gitattributes" not in afterwards)


def test_a_spare_is_not_used_after_the_line_ending_setting_changes(large):
    large.run("touch x", "--apply")
    large.git("config", "core.autocrlf", "true")
    (large.repo / "d7/7").unlink()
    large.git("checkout", "d7/7")  # a workspace follows the endings that the user has
    assert Path(large.run("true")["workspace"], "d7/7").read_bytes() == b"7\r\n"
