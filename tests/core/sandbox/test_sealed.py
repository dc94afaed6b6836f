"""A sealed session reaches no version of the project but its own."""

import sys

import pytest

from dispatch_core import api

LOOK = """
echo "own: $(cat a.txt) $(cat .venv/lib/*/site-packages/0_borrowed.pth | xargs -I% cat %/dependency.py)"
echo "commits: $(git log --all --reflog --oneline | wc -l), changed: $(git status --porcelain | wc -l)"
git cat-file --batch-all-objects --batch | grep -a LATER
grep LATER "$PROMPT"
for objects in {repo}/.git/objects {stores}; do GIT_ALTERNATE_OBJECT_DIRECTORIES=$objects git show {later}:a.txt; done
find {folder} -type f -not -path "$STATE/*" -print0 | xargs -0 grep -ah LATER
find {repo}/.git {state}/stores {state}/sessions {state}/extensions -type f -exec head -c1 {{}} + | tr -c x x
echo spoilt > {repo}/a.txt
"""


def test_a_worker_that_looks_finds_nothing_later_even_where_the_config_grants_it(machine, enforcer, inside):
    machine.commit({"a.txt": "EARLIER\n", ".gitignore": ".venv\nbuilt\n", "code.py": ""})
    base = machine.git("rev-parse", "HEAD")
    machine.write({"a.txt": "LATER\n", "bin/tool": "LATER\n", "built/a.txt": "LATER\n"})
    machine.git("add", "-A")
    machine.git("commit", "-qm", "LATER")
    machine.git("worktree", "add", "-q", "--detach", machine.folder / "other")
    machine.execute([sys.executable, "-m", "venv", "--without-pip", ".venv"])
    machine.write({"dependency.py": "lent\n"}, next(machine.repo.glob(".venv/lib/*/site-packages")))
    machine.write({".venv/.cache/compiled": "LATER\n"})
    api.run(api.Task("sh", "echo LATER | tee b.txt $XDG_CACHE_HOME/built", verify=[]))
    machine.write({"answers": "LATER\n"}, api.extension_folder("any"))
    granted = [machine.folder, machine.repo / "built", machine.state, machine.state / "stores"]
    machine.configure(f"allow_read = {list(map(str, granted))}\nallow_write = ['{machine.folder}']")
    places = {"repo": machine.repo, "state": machine.state, "folder": machine.folder}
    stores = " ".join(map(str, machine.state.glob("stores/*/objects")))
    script = LOOK.format(later=machine.git("rev-parse", "HEAD"), stores=stores, **places).replace("LATER", "L[A]TER")

    sealed = api.run(api.Task("sh", script, verify=[], base=base, sealed=True))
    assert sealed.answer.splitlines() == ["own: EARLIER lent", "commits: 1, changed: 0"]
    assert (machine.repo / "a.txt").read_text() == "LATER\n"
    assert api.run(api.Task("sh", script, verify=[], base=base)).answer.count("LATER") > 5


def test_it_needs_a_sandbox(inside):
    with pytest.raises(api.DispatchError, match="needs a workspace and a sandbox"):
        api.start(api.Task("sh", "true", sandbox="none", sealed=True))
