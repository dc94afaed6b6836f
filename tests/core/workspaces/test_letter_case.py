"""Renames that change only case. Git is told that the disk ignores case, as it is on macOS and on a Windows drive."""

import os

import pytest


@pytest.fixture
def machine(machine):
    machine.commit({"Docs/guide.md": "guide\n", "Docs/kept.log": "kept\n", "other.txt": "other\n"})
    machine.commit({".gitignore": "*.log\n"})
    machine.git("config", "core.ignorecase", "true")
    return machine


def renames(record):
    return [(file.get("old_path"), file["path"]) for file in record["files"]]


def test_a_file_and_a_folder_are_renamed_in_the_patch_and_by_apply_and_rewind(machine):
    record = machine.run("mv a.txt x; mv x A.txt; mv Docs x; mv x docs", "--verify", "ls | grep -x A.txt")
    assert renames(record) == [
        ("a.txt", "A.txt"),
        ("Docs/guide.md", "docs/guide.md"),
        ("Docs/kept.log", "docs/kept.log"),
    ]
    assert record["verify"]["status"] == "passed"
    for action, names in (("apply", {"A.txt", "docs"}), ("rewind", {"a.txt", "Docs"})):
        done = machine.dispatch(action, record["id"])
        assert done.returncode == 0, done.stderr
        assert set(os.listdir(machine.repo)) == {*names, "other.txt", ".git", ".gitignore"}


def test_the_users_own_rename_reaches_the_worker_and_stays_out_of_the_patch(machine):
    (machine.repo / "a.txt").rename(machine.repo / "A.txt")
    record = machine.run("ls *.txt; touch new")
    assert (record["answer"].split(), renames(record)) == (["A.txt", "other.txt"], [(None, "new")])


def test_of_two_names_that_differ_only_in_case_a_missing_one_is_not_taken_for_a_rename(machine):
    if (machine.repo / "A.txt").exists():
        pytest.skip("this disk cannot hold both")
    machine.git("config", "core.ignorecase", "false")
    machine.commit({"A.txt": "capital\n"})
    machine.git("config", "core.ignorecase", "true")
    record = machine.run("rm a.txt")
    assert [(file["status"], file["path"]) for file in record["files"]] == [("deleted", "a.txt")]
