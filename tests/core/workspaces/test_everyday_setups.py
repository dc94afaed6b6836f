"""Ordinary set-ups that must work in the sandbox: siblings, git's filters and settings, and environment managers."""

import pytest

from dispatch_core.workspaces import git, path_dependencies
from harness.machine import need


def seen(machine, script, *arguments, **options):
    """What a worker's script prints."""
    record = machine.run(f"({script}) 2>&1; true", *arguments, **options)
    assert record["outcome"] in ("done", "no_change"), record
    return (record["answer"] or "").strip()


@pytest.mark.parametrize(
    ("manifest", "text"),
    [
        ("Cargo.toml", 'sibling = { path = "../a sibling" }'),
        ("package.json", '{"dependencies": {"sibling": "file:../a sibling"}}'),
        ("go.mod", 'replace example.com/sibling => "../a sibling"'),
        ("api/pyproject.toml", 'sibling = { path = "../../a sibling", editable = true }'),
        ("settings.gradle", "includeBuild('../a sibling')"),
    ],
)
def test_a_path_dependency_and_its_own_are_found(machine, inside, manifest, text):
    siblings = {"a sibling/requirements.txt": "-e ../third\n", "third/setup.py": "heron"}
    machine.write(siblings, machine.folder)
    machine.commit({manifest: text})

    assert path_dependencies.find(git.Git(machine.repo), "HEAD") == ["../a sibling", "../third"]


def test_a_path_dependency_two_folders_up_is_there_read_only_and_without_its_secrets(machine, enforcer):
    deep = machine.home / "work/apps/app"
    deep.parent.mkdir(parents=True)
    machine.repo = machine.repo.rename(deep)
    machine.write({"work/libs/lib/setup.py": "heron", "work/libs/lib/.env": "pelican"}, machine.home)
    machine.commit({"requirements.txt": "-e ../../libs/lib\n"})
    verify = "grep heron ../../libs/lib/setup.py && ! grep pelican ../../libs/lib/.env && test -f new"

    record = machine.run("echo > new; echo > ../../libs/lib/setup.py; true", "--verify", verify)

    assert record["outcome"] == "passed", record
    assert record["workspace"].endswith("/tree/apps/app")


@pytest.mark.parametrize("path", ["../home", "../home/.tool", "../home/Documents", "../link", "../home/key.json", ".."])
def test_a_manifest_opens_nothing_but_a_project(inside, path):
    files = ["package.json", "home/package.json", "home/.tool/package.json", "home/Documents/a.txt", "home/key.json"]
    inside.write(dict.fromkeys([*files, "fine/package.json"], "{}"), inside.folder)
    (inside.folder / "link").symlink_to(inside.home / ".tool")
    inside.commit({"package.json": f'{{"dependencies": {{"a": "file:{path}/", "b": "file:../fine"}}}}'})

    assert path_dependencies.find(git.Git(inside.repo), "HEAD") == ["../fine"]


def test_a_dependency_that_the_worker_names_is_not_there(machine):
    machine.write({"other/package.json": "{}"}, machine.folder)
    script = """echo '{"dependencies": {"other": "file:../other"}}' > package.json"""
    assert machine.run(script, "--verify", "test -e ../other")["outcome"] == "verify_failed"


@pytest.fixture
def encrypted(machine):
    need("git-crypt")
    machine.git("crypt", "init")
    machine.commit({".gitattributes": "*.private filter=git-crypt diff=git-crypt\n", "a.private": "one\n"})
    return machine


@pytest.mark.parametrize("mode", [[], ["--in-place", "--allow-write", "."]])
def test_git_works_with_git_crypt_and_shows_the_plain_text(encrypted, enforcer, mode):
    script = "touch a.private; git status --short; echo two >> a.private; git diff | tail -2"
    record = encrypted.run(f"({script}) 2>&1", *mode, "--apply")

    assert record["answer"].split() == ["one", "+two"]
    assert " one\n+two\n" in encrypted.dispatch("diff", record["id"]).stdout
    assert (encrypted.repo / "a.private").read_text() == "one\ntwo\n"
    assert "GITCRYPT" in encrypted.stored_file(record["commit"], "a.private")


def test_a_filter_that_runs_the_workers_script_gets_git_crypts_key_only_if_allowed(encrypted, enforcer):
    look = f"cat; cat {encrypted.repo}/.git/git-crypt/keys/default {encrypted.repo}/.git/notes 2> /dev/null | wc -c"
    encrypted.write({".git/notes": "private"})
    encrypted.git("config", "filter.own.clean", "sh clean.sh")
    encrypted.commit({"clean.sh": look, ".gitattributes": "*.private filter=git-crypt\n*.out filter=own\n"})
    refused = encrypted.run("touch x.out")
    assert f"--allow-read {encrypted.repo}/.git/git-crypt" in refused["error"]["message"]
    allowed = encrypted.run("touch x.out", "--allow-read", ".git/git-crypt")
    key_size = (encrypted.repo / ".git/git-crypt/keys/default").stat().st_size
    assert encrypted.stored_file(allowed["commit"], "x.out") == str(key_size)


def test_git_lfs_works_beside_git_crypt(encrypted):
    need("git-lfs")
    encrypted.git("lfs", "install")
    encrypted.commit({".gitattributes": "*.private filter=git-crypt\n*.bin filter=lfs\n", "b.bin": "big\n"})
    record = encrypted.run("cat a.private b.bin > c.bin", "--apply")
    assert "oid sha256" in encrypted.stored_file(record["commit"], "c.bin")
    assert (encrypted.repo / "c.bin").read_text() == "one\nbig\n"


def test_a_worker_can_stash_and_restore_an_encrypted_file_without_the_key(encrypted):
    script = "echo two > a.private; git stash -q; cat a.private; git stash pop -q; cat a.private; ls .git | grep crypt"
    assert seen(encrypted, script).split() == ["one", "two"]


def test_a_question_sees_the_changes_to_an_encrypted_file(encrypted):
    encrypted.write({"a.private": "one\ntwo\n"})
    assert encrypted.json("ask", "sh", "git diff 2>&1 | tail -2")["answer"].split() == ["one", "+two"]


def test_a_fixture_commits_as_the_user_without_what_is_hidden(machine, enforcer):
    config = (
        "[commit]\ngpgsign = true\n[tag]\ngpgsign = true\n[core]\nhooksPath = ~/hooks\n[credential]\nhelper = store\n"
        '[include]\npath = ~/more\n[http]\nextraHeader = pelican\n[url "https://pelican@host/"]\ninsteadOf = x:\n'
    )
    more = "[user]\nname = Included\nemail = i@example.com\n[init]\ndefaultBranch = trunk\n"
    machine.write({".gitconfig": config, "more": more, "hooks/pre-commit": "#!/bin/sh\nexit 1\n"}, machine.home)
    machine.write({".config/git/ignore": "*.swp\n"}, machine.home)
    (machine.home / "hooks/pre-commit").chmod(0o755)
    script = (
        "cd $TMPDIR; git init -q; touch a a.swp; git add .; git commit -qm x; git log --format=%an --name-only; "
        "git branch --show-current; git config --list | grep -e pelican -e helper"
    )

    assert seen(machine, script).split() == ["Included", "a", "trunk"]


def test_verify_has_the_trusted_environment_of_the_checkout_without_its_credentials(machine):
    need("direnv")
    machine.commit({".envrc": "export FLAVOUR=users API_TOKEN=pelican\nPATH_add tools\n", "tools/keep": ""})
    assert seen(machine, "echo ${FLAVOUR-untrusted}") == "untrusted"
    machine.execute(["direnv", "allow"])
    verify = 'test "$FLAVOUR ${API_TOKEN-none} ${DIRENV_DIFF-none}" = "users none none" && [[ $PATH = *$PWD/tools:* ]]'

    record = machine.run("echo export FLAVOUR=workers > .envrc", "--verify", f"{verify} && grep workers .envrc")

    assert record["verify"]["status"] == "passed", record


def test_what_a_worker_in_place_gives_the_manager_is_not_run_on_a_resume(machine):
    need("direnv")
    machine.commit({".envrc": "source more.sh\n", "more.sh": "export FLAVOUR=users\n"})
    machine.execute(["direnv", "allow"])
    record = machine.run("echo export FLAVOUR=workers > more.sh", "--in-place")

    assert machine.json("resume", record["id"], "echo $FLAVOUR")["answer"].strip() == "users"


@pytest.mark.parametrize(
    ("option", "name", "advice"), [("--image", "a.txt", "--attach"), ("--attach", "missing", "is not a file")]
)
def test_an_unfit_attachment_is_refused(machine, option, name, advice):
    done = machine.dispatch("run", "sh", "true", option, name)
    assert done.returncode and advice in done.stderr


def test_a_filter_has_its_key_in_the_home_folder_and_the_worker_does_not(machine, enforcer):
    machine.write({".config/cipher/key": "y/onetw/ONETW/\n"}, machine.home)
    machine.write({".config/cipher/back": "y/ONETW/onetw/\n"}, machine.home)
    for name, value in {"clean": "sed -f ~/.config/cipher/key", "smudge": "sed -f ~/.config/cipher/back"}.items():
        machine.git("config", f"filter.cipher.{name}", value)
    machine.git("config", "filter.cipher.required", "true")
    machine.commit({".gitattributes": "*.private filter=cipher\n", "a.private": "one\n"})

    record = machine.run("git status --short; cat a.private ~/.config/cipher/key; echo two > a.private")

    assert record["answer"].strip() == "one"
    assert machine.stored_file(record["commit"], "a.private") == "TWO"
    assert "-one\n+two\n" in machine.dispatch("diff", record["id"]).stdout


def test_a_flow_passes_on_what_is_attached(machine):
    machine.write({"a note.txt": "heron"}, machine.home)
    script = "cat $(grep -o '/[^ ]*a_note.txt' $PROMPT) > seen"
    options = ["--with", "sh", "--with", "sh2", "--verify", "grep heron seen", "--attach", machine.home / "a note.txt"]
    assert machine.json("race", script, *options)["outcome"] == "passed"
