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
    machine.git("worktree", "add", "-q", "--detach", machine.folder / "trees/other")
    machine.execute([sys.executable, "-m", "venv", "--without-pip", ".venv"])
    machine.write({"dependency.py": "lent\n"}, next(machine.repo.glob(".venv/lib/*/site-packages")))
    machine.write({".venv/.cache/compiled": "LATER\n"})
    api.run(api.Task("sh", "echo LATER | tee b.txt $XDG_CACHE_HOME/built", verify=[]))
    machine.write({"answers": "LATER\n"}, api.extension_folder("any"))
    granted = [machine.folder, machine.repo / "built", machine.state, machine.state / "stores"]
    machine.configure(f"allow_read = {list(map(str, granted))}\nallow_write = ['{machine.folder}/trees']")
    places = {"repo": machine.repo, "state": machine.state, "folder": machine.folder}
    stores = " ".join(map(str, machine.state.glob("stores/*/objects")))
    script = LOOK.format(later=machine.git("rev-parse", "HEAD"), stores=stores, **places).replace("LATER", "L[A]TER")

    sealed = api.run(api.Task("sh", script, verify=[], base=base, sealed=True))
    assert sealed.answer.splitlines() == ["own: EARLIER lent", "commits: 1, changed: 0"]
    assert (machine.repo / "a.txt").read_text() == "LATER\n"
    assert api.run(api.Task("sh", script, verify=[], base=base)).answer.count("LATER") > 5


def test_the_projects_releases_are_hidden_in_the_caches_that_it_borrows(machine, enforcer, inside):
    pom = "<project><groupId>org.a</groupId><artifactId>my-app</artifactId><version>1</version></project>"
    machine.commit({
        "pyproject.toml": '[project]\nname = "My-App"', "uv.lock": 'name = "my-app"', "pom.xml": pom,
        "Cargo.toml": '[package]\nname = "my-app"', "go.mod": "module a.org/My/v2\n", "yarn.lock": "",
        "package.json": '{"name": "@a/my-app"}', "settings.gradle": "rootProject.name = 'my-app'",
    })  # fmt: skip
    places = {
        ".cache/uv/archive-v0/{0}/{0}-2.dist-info/RECORD": "my_app",
        ".cargo/registry/cache/site/{}-2.0.0.crate": "my-app",
        "go/pkg/mod/cache/download/a.org/{}/v3/@v/v3.0.0.zip": "!my",
        ".m2/repository/org/a/{}/2/a.jar": "my-app",
        ".gradle/caches/modules-2/files-2.1/org.a/{}/2/a.jar": "my-app",
        ".cache/yarn/v6/npm-@a-{}-2.0.0/index.js": "my-app",
        ".npm/_cacache/content-v2/sha512/00/00/{}": "0" * 124,
    }
    files = {place.format(name): "LATER\n" for place, name in places.items()}
    files |= {place.format("my-app-helper"): "lent\n" for place in places}
    entry = f'{{"key":"https://a.org/@a/my-app/-/my-app-2.tgz","integrity":"sha512-{"A" * 86}=="}}'
    machine.write(files | {".npm/_cacache/index-v5/a/b/c": entry}, machine.home)
    record = api.run(api.Task("sh", f"cd; cat {' '.join(files)}; true", verify=[], sealed=True))
    assert record.answer.split() == ["lent"] * len(places)


def test_it_needs_a_sandbox(inside):
    with pytest.raises(api.DispatchError, match="needs a workspace and a sandbox"):
        api.start(api.Task("sh", "true", sandbox="none", sealed=True))
