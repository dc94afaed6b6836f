"""Repositories as people really have them, and changes of every kind."""

import os
import shutil
from pathlib import Path

import pytest

from harness.machine import need

EDIT = "git status --porcelain; echo two > a.txt"


def run_and_apply(machine, script=EDIT, *options, cwd=None, env=None):
    record = machine.run(script, "--apply", *options, cwd=cwd, env=env)
    assert (record["outcome"], record["applied"]) == ("done", True), record
    return record


def paths(record):
    return [file["path"] for file in record["files"]]


def test_the_patch_covers_every_kind_of_change_whatever_the_diff_settings(machine):
    machine.commit(
        {"gone": "going\n", "old": "a\nb\nc\nd\n", "tool": "", "image": b"\0\1", "swap/file": "", "swap2": ""}
    )
    for key, value in {"noprefix": "true", "external": "false", "renames": "false", "context": "0"}.items():
        machine.git("config", f"diff.{key}", value)
    machine.git("config", "color.ui", "always")
    machine.git("config", "apply.whitespace", "error")
    script = """
        echo 'committed ' > committed; git add -A; git commit -qm mine
        rm gone; mv old new; chmod +x tool; printf '\\0\\2' > image; ln -s nowhere link; echo x > 'sp ace"é'
        rm -r swap swap2; echo now a file > swap; mkdir swap2; echo now a folder > swap2/inner
        git init -q nested; echo inside > nested/file; mkdir __pycache__; touch __pycache__/x.pyc; rm -rf .git
    """
    record = machine.run(script)
    statuses = {file["path"]: file["status"] for file in record["files"]}
    assert statuses.items() >= {
        "committed": "added", "gone": "deleted", "new": "renamed", "tool": "modified", "image": "modified",
        "link": "added", 'sp ace"é': "added", "nested/file": "added",
    }.items()  # fmt: skip
    assert "__pycache__/x.pyc" not in statuses

    machine.git("clone", "-q", ".", machine.folder / "copy")
    machine.git("apply", "--index", record["patch"], cwd=machine.folder / "copy")
    machine.dispatch("apply", record["id"])
    machine.git("add", "-A")
    wanted = machine.git("rev-parse", f"{machine.fetch(record)}^{{tree}}")
    assert machine.git("write-tree") == machine.git("write-tree", cwd=machine.folder / "copy") == wanted


def test_the_worker_starts_from_what_the_user_sees_and_gets_no_credit_for_it(machine):
    machine.commit({"assumed": "old\n", "skipped": "old\n", "gone": ""})
    machine.git("update-index", "--assume-unchanged", "assumed")
    machine.git("update-index", "--skip-worktree", "skipped")
    machine.write(dict.fromkeys(["assumed", "skipped", "untracked"], "new\n"))
    (machine.repo / "gone").unlink()
    record = run_and_apply(machine, "cat assumed skipped untracked; ls gone; echo two > a.txt")
    assert (record["answer"], paths(record)) == ("new\nnew\nnew", ["a.txt"])


def test_base_starts_elsewhere(machine):
    machine.commit({"later": ""})
    assert run_and_apply(machine, "ls; echo two > a.txt", "--base", "HEAD~")["answer"] == "a.txt"
    assert (machine.repo / "later").exists()


def test_git_gc_cannot_break_a_session(machine):
    machine.write({"untracked": "mine\n"})
    record = machine.run("echo two > a.txt")
    machine.git("gc", "-q", "--prune=now")
    shutil.rmtree(record["workspace"])
    assert machine.json("resume", record["id"], "cat a.txt untracked")["answer"] == "two\nmine"


@pytest.mark.parametrize("kind", ["shallow", "partial", "sparse", "linked", "detached", "split index", "sha256"])
def test_kinds_of_checkout(machine, kind):
    machine.commit({"far/away": "x\n"})
    machine.git("config", "uploadpack.allowFilter", "true")
    there = machine.folder / "there"
    clones = {"shallow": "--depth=1", "partial": "--filter=blob:none", "sparse": "--sparse"}
    if kind == "linked":
        machine.git("worktree", "add", "-q", there)
    elif kind == "sha256":
        machine.git("init", "-q", "--object-format=sha256", there)
        machine.write({"a.txt": "one\n"}, there)
    else:
        machine.git("clone", "-q", clones.get(kind, "-q"), f"file://{machine.repo}", there)
        machine.git(
            *(["checkout", "-q", "--detach"] if kind == "detached" else ["update-index", "--split-index"]), cwd=there
        )
    record = run_and_apply(machine, f"set -e; git log -p > /dev/null; {EDIT}; git commit -qam mine", cwd=there)
    assert (record["answer"], paths(record)) == (None, ["a.txt"])
    assert (there / "a.txt").read_text() == "two\n"
    assert (machine.repo / "a.txt").read_text() == "one\n"


def test_no_commits_and_no_identity(machine):
    (machine.home / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    machine.git("init", "-q", fresh := machine.folder / "fresh")
    record = machine.run("touch x; git add x; git commit -qm mine", cwd=fresh)
    assert machine.dispatch("apply", record["id"], "--commit").returncode == 0
    assert machine.git("ls-tree", "--name-only", "HEAD", cwd=fresh) == "x"


def test_from_a_git_hook(machine):
    hook = {"GIT_DIR": str(machine.repo / ".git"), "GIT_INDEX_FILE": ".git/index", "GIT_WORK_TREE": str(machine.repo)}
    record = machine.run(f"{EDIT}; git commit -qam mine", env=hook)
    assert (record["outcome"], machine.git("status", "--porcelain"), machine.git("log", "--format=%s")) == (
        "done",
        "",
        "work",
    )


def test_a_bare_repository_is_refused_with_the_remedy(machine):
    machine.git("init", "-q", "--bare", bare := machine.folder / "bare")
    done = machine.dispatch("run", "sh", "true", cwd=bare)
    assert done.returncode == 2
    assert "working checkout" in done.stderr


def test_crlf_checkouts(machine):
    machine.git("config", "core.autocrlf", "true")
    machine.commit({"a.txt": "one\r\nend\r\n"})
    record = run_and_apply(machine, "git status --porcelain; sed -i s/one/two/ a.txt")
    assert (record["answer"], record["files"][0]["added"]) == (None, 1)
    assert (machine.repo / "a.txt").read_bytes() == b"two\r\nend\r\n"


def test_lfs(machine, enforcer):
    need("git-lfs")
    machine.git("lfs", "install", "--local")
    machine.git("lfs", "track", "*.bin")
    machine.commit({"big.bin": "old content\n"})
    record = run_and_apply(machine, "cat big.bin; echo new content > big.bin")
    assert record["answer"] == "old content"
    assert "oid sha256" in Path(record["patch"]).read_text()
    assert (machine.repo / "big.bin").read_text() == "new content\n"


@pytest.fixture
def with_submodule(machine):
    machine.git("clone", "-q", ".", machine.folder / "library")
    machine.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", machine.folder / "library", "lib")
    machine.commit({".gitignore": "lib/a.txt\n"})
    machine.write({"lib/dirty": "dirty\n"})
    return machine


@pytest.mark.parametrize("options", [[], ["--base", "HEAD"]])
def test_submodules_are_there_and_edits_in_them_apply(with_submodule, options):
    machine = with_submodule
    record = run_and_apply(machine, "cat lib/a.txt lib/dirty; echo two > lib/a.txt; touch lib/new", *options)
    assert (record["answer"], paths(record)) == ("one\ndirty", ["lib/a.txt", "lib/new"])
    assert machine.git("status", "--porcelain", cwd=machine.repo / "lib").split() == [
        "M",
        "a.txt",
        "??",
        "dirty",
        "??",
        "new",
    ]


def test_a_commit_keeps_submodules_and_refuses_edits_inside_them(with_submodule):
    machine = with_submodule
    assert machine.dispatch("apply", machine.run("touch x")["id"], "--commit").returncode == 0
    assert machine.git("show", "--name-only", "--format=") == "x"
    refused = machine.dispatch("apply", machine.run("echo two > lib/a.txt")["id"], "--commit")
    assert (refused.returncode, (machine.repo / "lib/a.txt").read_text()) == (1, "one\n")
    assert "without a commit" in refused.stderr


def test_names_and_output_that_are_not_utf8(machine):
    record = machine.run(
        r"printf 'a\377b\n'; printf '\377' > $(printf 'caf\351')", "--verify", r"printf '\377'; ls caf*"
    )
    assert (record["outcome"], record["answer"], paths(record)) == ("passed", "a\ufffdb", [r"caf\xe9"])
    assert machine.dispatch("apply", record["id"]).returncode == 0
    assert (machine.repo / os.fsdecode(b"caf\xe9")).read_bytes() == b"\xff"


def test_spaces_in_every_path(machine):
    machine.repo = machine.repo.rename(machine.folder / "my project")
    machine.env["DISPATCH_HOME"] = str(machine.home / "my state")
    escaped = str(machine.repo).replace(" ", "\\ ")
    record = machine.run(EDIT, "--verify", f'grep two "{machine.repo}/a.txt" && grep two {escaped}/a.txt')
    assert record["outcome"] == "passed"


def test_a_submodule_that_only_the_worker_initialised_stays_a_submodule(with_submodule):
    machine = with_submodule
    machine.git("submodule", "deinit", "-f", "lib")
    machine.configure(f'allow_read = "{machine.folder}"')  # where the submodule's origin lies
    fetch = "git -c protocol.file.allow=always submodule update --init"
    record = machine.run(f"{fetch} && echo edited > lib/a.txt && touch x", "--verify", "grep edited lib/a.txt")
    assert (record["outcome"], paths(record)) == ("verify_failed", ["x"])
    assert Path(record["workspace"], "lib/a.txt").read_text() == "edited\n"
    machine.write({".dispatch.toml": f"setup = ['{fetch}']"})
    assert machine.run("touch x", "--verify", "ls x && grep one lib/a.txt")["outcome"] == "passed"


def test_a_file_that_git_will_not_take_can_be_put_right_by_a_resume(machine):
    record = machine.run("echo '*.ps1 text working-tree-encoding=UTF-16' > .gitattributes; echo hi > x.ps1")
    assert (record["outcome"], "x.ps1" in record["error"]["message"]) == ("worker_failed", True)
    machine.dispatch("clean", "--keep", "0", "--idle-days", "0", "--remove")
    assert paths(machine.json("resume", record["id"], "rm .gitattributes")) == ["x.ps1"]
