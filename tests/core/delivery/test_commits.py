"""`apply --commit` and `--branch` commit as `git commit` would."""

import pytest

from dispatch_core import api
from harness.machine import need

BOTH = pytest.mark.parametrize("how", [{"commit": True}, {"branch": "fix"}], ids=["commit", "branch"])


def run(script):
    return api.run(api.Task("sh", script, title="Do it")).id


def install(machine, hooks, folder=".git/hooks"):
    for name, script in hooks.items():
        machine.write({f"{folder}/{name}": f"#!/bin/sh\n{script}\n"})
        (machine.repo / folder / name).chmod(0o755)


def standing(machine):
    asked = (["for-each-ref"], ["status", "--porcelain"], ["worktree", "list"])
    return [machine.git(*question) for question in asked]


@BOTH
def test_hooks_see_the_change_alone_and_may_amend_it(inside, how):
    inside.write({"staged": "", ".git/info/exclude": "tools\n", "tools/format": "echo formatted >> $1"})
    inside.git("add", "staged")
    hooks = {
        "pre-commit": "(git diff --cached --name-only; cat a.txt) > ~/seen; sh tools/format a.txt; git add a.txt",
        "prepare-commit-msg": 'echo "\n$(git branch --show-current) $2" >> "$1"',
        "commit-msg": 'echo "Checked: yes" >> "$1"',
        "post-commit": "git log -1 --format=%s >> ~/seen",
    }
    install(inside, hooks)
    name, branch = run("echo two > a.txt"), how.get("branch", "main")
    assert api.apply(name, **how).applied
    assert (inside.home / "seen").read_text() == "a.txt\ntwo\nDo it\n"
    assert inside.git("log", "-1", "--format=%B", branch) == f"Do it\n\n{branch} message\nChecked: yes"
    assert inside.git("show", f"{branch}:a.txt") == "two\nformatted"
    assert (inside.git("status", "--porcelain"), len(inside.git("worktree", "list").splitlines())) == ("A  staged", 1)
    inside.git("fsck", "--no-dangling")
    if "commit" in how:
        api.rewind(name)
    assert ((inside.repo / "a.txt").read_text(), (inside.repo / "tools/format").exists()) == ("one\n", True)


@BOTH
@pytest.mark.parametrize("hook", ["pre-commit", "commit-msg"])
def test_a_hook_that_refuses_changes_nothing(inside, how, hook):
    install(inside, {hook: "echo not like this; exit 1"})
    name, before = run("echo two > a.txt; touch new"), standing(inside)
    with pytest.raises(api.DispatchError, match=r"not like this\nNothing was changed"):
        api.apply(name, **how)
    assert (standing(inside), api.show(name).applied) == (before, False)
    assert api.apply(name, **how, no_verify=True).applied


def test_files_that_a_refusing_hook_rewrote_stay_applied_and_uncommitted(inside):
    install(inside, {"pre-commit": "echo formatted >> a.txt; exit 1"})
    name = run("echo two > a.txt; touch new")
    with pytest.raises(api.DispatchError, match="in your checkout all the same"):
        api.apply(name, commit=True)
    assert (inside.git("status", "--porcelain"), api.show(name).applied) == ("M a.txt\n?? new", True)


@pytest.mark.parametrize(
    ("how", "changed", "expected"),
    [
        ({"commit": True}, "checks/pre-commit", ["commit-msg"]),
        ({"branch": "fix"}, "scripts/lint.sh", ["commit-msg"]),
        ({"commit": True}, "checks/post-commit", ["pre-commit", "commit-msg"]),
        ({"commit": True}, "checks/post-checkout", []),
        ({"commit": True}, "lefthook.yml", []),
    ],
)
def test_a_hook_that_the_patch_changed_never_runs(inside, how, changed, expected):
    hooks = {
        "pre-commit": "touch ~/pre-commit; git checkout -- a.txt; . scripts/lint.sh",
        "commit-msg": "touch ~/commit-msg",
    }
    install(inside, hooks, folder="checks")
    inside.commit({"scripts/lint.sh": "true\n"})
    inside.git("config", "core.hooksPath", "checks")
    record = api.apply(run(f"printf '#!/bin/sh\\ntouch ~/planted\\n' > {changed}; chmod +x {changed}"), **how)
    ran = [name for name in ("planted", "pre-commit", "commit-msg") if (inside.home / name).exists()]
    assert (ran, record.applied) == (expected, True)
    assert f"did not run, because the patch changes {changed}" in record.warnings[0]


@BOTH
def test_the_commit_is_signed_however_git_is_told_to(inside, how):
    key = inside.home / "key"
    inside.execute([need("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key])
    for setting, value in {"commit.gpgsign": "yes", "gpg.format": "ssh", "user.signingkey": "missing"}.items():
        inside.git("config", setting, value)
    name, before = run("touch x"), standing(inside)
    with pytest.raises(api.DispatchError, match="could not make the commit"):
        api.apply(name, **how)
    assert standing(inside) == before
    inside.git("config", "user.signingkey", key)
    api.apply(name, **how)
    assert "gpgsig" in inside.git("cat-file", "commit", how.get("branch", "main"))
