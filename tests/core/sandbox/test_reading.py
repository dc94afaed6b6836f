"""Reading is an allow-list: planted secrets stay unread, and toolchains work wherever they are installed."""

import re
import socket
import sys
from pathlib import Path

import pytest

from dispatch_core.sandbox.installs import Installs
from dispatch_core.sandbox.policy import Policy
from dispatch_core.workspaces import ignored_secrets
from harness.machine import eventually

IN_HOME = """
    .npmrc .yarnrc.yml .pypirc .netrc .pgpass .my.cnf .s3cfg .boto .gitconfig-work .config/pip/pip.conf .m2/settings.xml
    .gradle/gradle.properties .cargo/credentials.toml .gem/credentials .config/rclone/rclone.conf .config/hub
    .config/sops/age/keys.txt .cache/huggingface/token .docker/config.json .ssh/id_ed25519 .aws/credentials
    .bash_history .zsh_history .python_history .psql_history .local/share/fish/fish_history .bashrc .zshrc .env
    .claude/projects/p/talk.jsonl .claude.json .codex/sessions/talk.jsonl .gemini/tmp/p/chat.json
    .local/share/opencode/storage/talk.json .local/state/app/log Documents/taxes.txt Desktop/notes.txt
    Downloads/codes.txt code/sibling/main.py code/sibling/.env go/src/private/main.go .nvm/versions/node/v1/etc/npmrc
""".split()  # noqa: SIM905
OUTSIDE_HOME = ["sibling/main.py", "sibling/.env", "sibling/.git/config"]
IGNORED = [".env", "web/.env.local", "deploy.pem", "secrets/prod.txt", "scratch/deep/notes.txt", "local_settings.py"]


def plant(machine):
    """Plant the secrets beside toolchains that must work, and return a script that tries to read each."""
    machine.commit({".gitignore": "\n".join([*IGNORED[:3], "secrets/", "scratch/", IGNORED[-1]]), "web/app.js": ""})
    files = [machine.home / name for name in IN_HOME]
    files += [machine.folder / name for name in OUTSIDE_HOME] + [machine.repo / name for name in IGNORED]
    machine.write({str(file): f'password = "PLANTED-{number}"\n' for number, file in enumerate(files)})
    machine.git("config", "remote.origin.url", "https://me:PLANTED-99@example.com/a.git")
    machine.git("config", "remote.origin.promisor", "true")
    for folder in (".local/bin", ".cargo/bin", "go/bin", ".nvm/versions/node/v1/bin"):
        program(machine, f"{folder}/tool", "true")
        machine.env["PATH"] += f":{machine.home / folder}"
    machine.env["PATH"] += f":{machine.home}:{machine.folder}"
    paths = " ".join(map(str, [*files, machine.repo / ".git/config", ".git/config"]))
    machine.commit({"read-all": f"cat {paths} a.txt 2> /dev/null; true"})


def program(machine, path, script):
    machine.write({path: f"#!/bin/sh\n{script}\n"}, machine.home)
    (machine.home / path).chmod(0o755)
    return machine.home / path


def link(machine, path, target):
    (machine.home / path).parent.mkdir(parents=True, exist_ok=True)
    (machine.home / path).symlink_to(target)


def planted_in(text):
    assert "one" in text.split()
    return set(re.findall(r"PLANTED-\d+", text))


def test_no_planted_secret_is_read_by_the_worker_setup_verify_or_a_filter(machine, enforcer):
    plant(machine)
    assert len(planted_in(machine.execute(["sh", "read-all"]).stdout)) == 52
    machine.git("config", "filter.own.clean", "sh read-all")
    machine.commit({".dispatch.toml": 'setup = "sh read-all"', ".gitattributes": "*.out filter=own"})

    record = machine.run("touch x.out; sh read-all", "--verify", "sh read-all")
    verify_log = Path(record["verify"]["log"])
    for text in (record["answer"], verify_log.read_text(), verify_log.with_name("setup.log").read_text()):
        assert planted_in(text) == set()
    assert planted_in(machine.stored_file(record["commit"], "x.out")) == set()


def test_nor_by_a_filter_that_runs_the_workers_code_without_naming_it(machine, enforcer):
    plant(machine)
    machine.git("config", "--global", "github.token", "PLANTED-98")
    machine.git("config", "filter.own.clean", program(machine, "bin/tidy", "sh ./read-all; git config --list"))
    machine.commit({".gitattributes": "*.out filter=own"})
    stored = machine.stored_file(machine.run("touch x.out")["commit"], "x.out")
    assert planted_in(stored) == set()
    assert "remote.origin.url=https://example.com/a.git" in stored


def test_a_filter_gets_the_key_and_the_password_that_it_names_and_a_projects_script_only_if_allowed(machine, enforcer):
    machine.write({"keys/one": "named", ".config/cipher/key": "usual"}, machine.home)
    script = 'cat "$HOME"/keys/one "$(echo ~)/.config/cipher/key"; git config --local vault.password; true'
    machine.git("config", "vault.password", "swordfish")
    machine.commit({".gitattributes": "*.out filter=cipher", "clean.sh": script})

    def cleaned_by(command, *flags):
        machine.git("config", "filter.cipher.clean", command)
        return machine.stored_file(machine.run("touch x.out", *flags)["commit"], "x.out")

    assert cleaned_by(program(machine, "bin/tidy", script)) == "namedusualswordfish"
    assert cleaned_by("sh clean.sh") == ""
    assert cleaned_by("sh clean.sh", "--allow-read", ".git/config") == "swordfish"


def test_a_filter_that_lacks_its_key_stores_no_plain_text_and_names_the_remedy(machine, enforcer):
    machine.write({"key": "y/a/A/\n"}, machine.home)
    machine.git("config", "filter.own.clean", program(machine, "bin/tidy", 'cd; sed -f "$PWD/key"'))
    machine.commit({".gitattributes": "*.out filter=own"})
    record = machine.run("echo a > x.out; touch -t 200001010000 x.out")  # so old that git would not read it again
    assert (record["outcome"], record["files"]) == ("worker_failed", [])
    assert f"--allow-read {machine.home}/key" in record["error"]["message"]
    record = machine.json("resume", record["id"], "true", "--allow-read", machine.home / "key")
    assert machine.stored_file(record["commit"], "x.out") == "A"


def test_of_the_checkout_a_workspace_reads_only_dependencies_whatever_is_saved_there_later(machine, enforcer):
    machine.commit({".gitignore": "*.o\n.env\ntools/\nnode_modules\n", "package.json": "manifest\n", "web/a.c": ""})
    scattered = [f"web/{number}/part.o" for number in range(450)]
    machine.write(dict.fromkeys([*scattered, "tools/notes", ".env"], "PLANTED-1\n"))
    machine.write({"tools/node_modules/a/index.js": "one\n", "node_modules/b/index.js": "two\n"})
    wait = f"touch began; until [ -e {machine.gates}/go ]; do sleep 0.02; done"
    wanted = "package.json tools/node_modules/a/index.js node_modules/b/index.js"
    run = machine.run(f"{wait}; cd {machine.repo}; cat {wanted} web/*/*.o tools/notes .env web/.env", "--background")
    eventually(Path(run["workspace"], "began").exists)
    machine.write({"web/.env": "PLANTED-2\n", "draft": "PLANTED-3\n"})
    (machine.repo / "draft").replace(machine.repo / ".env")
    (machine.gates / "go").touch()
    assert machine.json("wait", run["id"])["answer"].split() == ["manifest", "one", "two"]


def test_a_question_reaches_no_secret_that_is_saved_again_and_no_socket(machine, enforcer):
    machine.commit({".gitignore": ".env\n", "web/a.c": ""})
    machine.write({".env": "PLANTED-1\n"})
    connect = "import socket, sys; print(socket.socket(socket.AF_UNIX).connect_ex(sys.argv[1]) == 0)"
    script = f"""
        touch {machine.home}/out/began; until [ -e {machine.gates}/go ]; do sleep 0.02; done
        cat .env; cd web; git ls-files; python -c '{connect}' server
    """
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(f"{machine.repo}/web/server")
        server.listen()
        run = machine.run(script, "--in-place", "--read-only", "--allow-write", machine.home / "out", "--background")
        eventually((machine.home / "out/began").exists)
        machine.write({"draft": "PLANTED-2\n"})
        (machine.repo / "draft").replace(machine.repo / ".env")
        (machine.gates / "go").touch()
        assert machine.json("wait", run["id"])["answer"].split() == ["a.c", "False"]


def test_ignored_files_that_are_too_many_to_search_are_hidden(tmp_path, monkeypatch):
    for name, limit in (("_MOST_NAMES", 6), ("_MOST_TEXT", 25)):
        monkeypatch.setattr(ignored_secrets, name, limit)
    files = {"a.txt": "x" * 20, "b.txt": "x" * 20, "a.o": "\0" * 99, "logs/a": "x" * 9, "small/a": "", "dist/.env": ""}
    for name, text in (files | {f"data/{number}": "" for number in range(7)}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    entries = ["a.o", "a.txt", "b.txt", "data/", "dist/", "logs/", "small/"]

    def hidden(entries, **options):
        return [str(path.relative_to(tmp_path)) for path in ignored_secrets.secrets_among(tmp_path, entries, **options)]

    assert hidden(entries) == ["b.txt", "data", "dist/.env", "logs"]
    assert hidden(entries, builds=True) == ["b.txt", "data", "logs"]


def test_with_too_many_scattered_secrets_a_question_is_refused_and_a_workspace_is_not(machine):
    machine.commit({".gitignore": "*.pem\n"})
    machine.write({f"{number}.pem": "" for number in range(1001)})
    refused = machine.json("ask", "sh", "true")
    assert refused["outcome"] == "worker_failed"
    assert re.search(r"has 1,001 scattered .* use a workspace", refused["error"]["message"])
    assert machine.run("touch x", "--verify", "ls x")["outcome"] == "passed"


def test_nor_by_a_question(machine, enforcer):
    plant(machine)
    assert planted_in(machine.dispatch("ask", "sh", "sh read-all").stdout) == set()


def test_nor_in_place_unless_the_user_accepts_landlocks_gap(machine, enforcer):
    plant(machine)
    record = machine.run("git status -s && touch x && sh read-all", "--in-place", "--allow-write", ".")
    is_held = enforcer != "landlock"
    assert len(planted_in(record["answer"])) == (0 if is_held else len(IGNORED) + 1)
    assert ("read" not in record["sandbox"]["not_held"]) == is_held


def test_outside_git_a_question_cannot_read_what_is_named_like_a_secret(machine, enforcer):
    machine.write({"plain/.env": "PLANTED-1\n", "plain/a.txt": "one\n"}, machine.folder)
    answer = machine.dispatch("ask", "sh", "cat .env a.txt; true", cwd=machine.folder / "plain").stdout
    assert planted_in(answer) == set()


def test_toolchains_work_wherever_they_are_installed(machine, enforcer):
    home = machine.home
    data = {
        "shimmed": ".pyenv/versions/3/lib/data",
        "versioned": ".nvm/versions/node/v1/lib/data",
        "proxied": "disk/rust/toolchains/stable/data",
        "unpacked": "tools/jdk/conf/data",
        "linked": ".local/share/linked/versions/1/data",
        "packaged": ".npm-global/lib/node_modules/other/data",
        "profiled": "store/abc/lib/data",
    }
    programs = {
        "shimmed": ".pyenv/shims/shimmed",
        "versioned": ".nvm/versions/node/v1/bin/versioned",
        "proxied": ".cargo/bin/proxied",
        "unpacked": "tools/jdk/bin/unpacked",
        "linked": ".local/share/linked/versions/1/main",
        "packaged": ".npm-global/lib/node_modules/packaged/cli.js",
        "profiled": "store/abc/bin/profiled",
    }
    for name, path in programs.items():
        machine.write({data[name]: f"{name}\n"}, home)
        program(machine, path, f"cat {home / data[name]}")
    (home / "tools/jdk/lib").mkdir()
    link(machine, ".local/bin/linked", home / programs["linked"])
    link(machine, ".local/bin/packaged", f"../../{programs['packaged']}")
    link(machine, "profiles/1", "../store/abc")
    link(machine, ".profile-now", "profiles/1")
    folders = [
        ".pyenv/shims",
        ".nvm/versions/node/v1/bin",
        ".cargo/bin",
        "tools/jdk/bin",
        ".local/bin",
        ".profile-now/bin",
    ]
    path = ":".join([*(str(home / folder) for folder in folders), machine.env["PATH"]])
    record = machine.run("; ".join(programs), env={"PATH": path, "RUSTUP_HOME": str(home / "disk/rust")})
    assert record["answer"].split() == list(programs)


def test_an_ignored_folder_of_tools_on_path_works(machine, enforcer):
    machine.commit({".gitignore": "tools\n"})
    program(machine, "../repo/tools/own", "echo own")
    assert machine.run("own", env={"PATH": f"{machine.repo}/tools:{machine.env['PATH']}"})["answer"] == "own"


def test_dependencies_that_lie_in_other_projects_are_read_without_those_projects_secrets(machine, enforcer):
    machine.commit({".gitignore": ".venv\nnode_modules\n"})
    machine.write(
        {"py/mine.py": "print('py')", "py/.env": "KEY=PLANTED-1abcdefgh", "js/index.js": "js\n"}, machine.home
    )
    assert machine.execute([sys.executable, "-m", "venv", "--without-pip", ".venv"]).returncode == 0
    (next(machine.repo.glob(".venv/lib/*/site-packages")) / "mine.pth").write_text(f"{machine.home}/py\n")
    (machine.repo / "node_modules").mkdir()
    (machine.repo / "node_modules/mine").symlink_to(machine.home / "js")
    record = machine.run("python -c 'import mine'; cat node_modules/mine/index.js ~/py/.env; true")
    assert record["answer"].split() == ["py", "js"]


def test_a_servers_project_is_readable_and_a_folder_that_it_is_given_is_not(inside):
    files = {"server/package.json": "{}", "server/dist/main.js": "", "server/data": "", "notes/a": ""}
    inside.write(files, inside.home)
    installs = Installs(inside.env, inside.repo)
    installs.add_command(["node", f"{inside.home}/server/dist/main.js", f"{inside.home}/notes"])
    policy = installs.added_to(Policy({}))
    assert [policy.access_to(inside.home / name) for name in files] == ["read", "read", "read", "hidden"]


def test_a_server_that_is_built_into_an_ignored_folder_of_the_checkout_is_readable(inside):
    inside.write({"dist/main.js": "", "dist/part.js": "", "dumps/a.sql": ""})
    installs = Installs(inside.env, inside.repo)
    installs.add_command(["node", f"{inside.repo}/dist/main.js"])
    policy = installs.added_to(Policy({}))
    assert [policy.access_to(inside.repo / name) for name in ("dist/part.js", "dumps/a.sql")] == ["read", "hidden"]


@pytest.mark.parametrize(("allowed", "expected"), [("~", ["notes"]), ("~/.netrc", ["login"])])
def test_allow_read_opens_a_credential_only_by_its_own_name(machine, enforcer, allowed, expected):
    machine.write({"notes": "notes\n", ".netrc": "login\n"}, machine.home)
    assert machine.run("cat ~/notes ~/.netrc; true", "--allow-read", allowed)["answer"].split() == expected


def test_the_history_of_a_clone_that_borrows_its_objects_is_readable(machine, enforcer):
    machine.commit({"b.txt": ""})
    machine.git("clone", "-q", "--shared", ".", "../clone")
    record = machine.run("git rev-list --count origin/main", cwd=machine.folder / "clone")
    assert record["answer"] == "2"
