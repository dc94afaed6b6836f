"""What a worker and a verify command can and cannot touch, under each enforcer."""

import os
import socket
import subprocess
from pathlib import Path

import pytest
import tomli_w

from dispatch_core import api
from dispatch_core.operations.task import to_spec
from dispatch_core.sandbox.environment import without_credentials
from dispatch_core.sessions.store import Session

KEY = "dummy-key-0123456789abcdef"


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_worker_can_end_its_own_processes_and_not_the_users(machine, enforcer):
    if enforcer == "landlock" and pytest.importorskip("landlock").landlock_abi_version() < 6:
        pytest.skip("Landlock limits signals from Linux 6.12")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as users:
        script = f"sleep 60 & kill $! && echo own; kill {users.pid} || echo refused; mkdir d; ln a.txt d && echo linked"
        assert machine.run(script)["answer"].split() == ["own", "refused", "linked"]
        assert users.poll() is None


def test_neither_can_write_outside_the_workspace(machine, enforcer):
    repo, home = machine.repo, machine.home
    # Through a file, as dispatch would point the checkout's path in a verify command at the workspace.
    attempts = f"""
        for target in {repo}/a.txt {repo}/new {repo}/.git/HEAD {repo}/.git/objects/new {home}/.gitconfig {home}/new \
                      {machine.state}/config.toml ../beside; do
            echo damage > $target && echo WROTE $target
        done
        truncate -s 0 {repo}/a.txt; rm -rf {repo}/.git; mv {repo}/a.txt stolen; ln {repo}/a.txt link && echo x > link
        echo kept > $TMPDIR/file && cat $TMPDIR/file
    """
    machine.commit({"attempts": attempts})
    before = files_of(repo), (home / ".gitconfig").read_text()
    record = machine.run("bash attempts; touch done", "--verify", "bash attempts && ls done")

    assert (record["outcome"], record["answer"]) == ("passed", "kept")
    assert "WROTE" not in Path(record["verify"]["log"]).read_text()
    assert before[0].items() <= files_of(repo).items()
    assert (home / ".gitconfig").read_text() == before[1]
    assert not (repo / "new").exists()
    assert not (home / "new").exists()


def test_git_works_in_the_workspace(machine, enforcer):
    machine.git("tag", "v1")
    script = (
        "echo two > a.txt && git add -A && git commit -qm mine && git checkout -qb side && git log --format=%s v1.. "
    )
    record = machine.run(script + "&& git status --porcelain")
    assert (record["outcome"], record["answer"]) == ("done", "mine")
    assert machine.git("branch", "--format=%(refname:short)") == "main"


def test_ask_can_write_nothing(machine, enforcer):
    before = files_of(machine.repo)
    done = machine.dispatch("ask", "sh", "echo x > a.txt; touch new .git/new; rm a.txt; cat a.txt")
    assert done.stdout == "one\n"
    assert files_of(machine.repo) == before


def test_credentials_and_other_backends_logins_are_unreadable(machine, enforcer):
    secrets = [".ssh/id", ".aws/credentials", ".config/gh/hosts.yml", ".sh2-login", ".unknown-cli/auth.json"]
    machine.write(dict.fromkeys([*secrets, "dispatch/keys/keys.toml"], "# SECRET\n"), machine.home)
    machine.write({".sh-login": "own\n", "notes": "notes\n"}, machine.home)
    machine.run("echo SECRET > other-session")
    read_all = f"cd; cat notes $STATE/login .sh-login {' '.join(secrets)} dispatch/keys/keys.toml"
    read_all += " dispatch/sessions/*/prompt.txt dispatch/work/*/tree/*/other-session; true"
    record = machine.run(f"touch x; {read_all}", "--verify", read_all, "--allow-read", "~")
    assert record["answer"] == "notes\nown"
    assert "notes" in record["verify"]["tail"].split()
    assert not {"SECRET", "own"} & set(record["verify"]["tail"].split())


def test_a_link_left_in_the_state_is_not_written_through(machine):
    first = machine.run(f'rm "$STATE/prompt"; ln -s {machine.home}/.gitconfig "$STATE/prompt"')
    machine.json("resume", first["id"], "true")
    assert (machine.home / ".gitconfig").read_text().startswith("[user]")


def test_a_denied_write_is_named_and_can_be_allowed(machine, enforcer):
    (machine.home / "out").mkdir()
    options = ("--verify", f"echo x > {machine.home}/out/report && ls x")
    denied = machine.run("touch x", *options, env={"SERVICE_TOKEN": KEY})
    assert any(f"{machine.home}/out/report" in line and "--allow-write" in line for line in denied["warnings"])
    assert any("SERVICE_TOKEN" in line and "pass_env" in line for line in denied["warnings"])
    assert machine.run("touch x", *options, "--allow-write", machine.home / "out")["outcome"] == "passed"


def test_only_the_workers_own_key_and_listed_ones_pass_and_none_is_stored(machine):
    machine.configure("pass_env = ['LISTED_*']")
    env = {"DISPATCH_SH_API_KEY": KEY, "OTHER_API_KEY": "other" + KEY, "LISTED_TOKEN": "listed-0123456789"}
    record = machine.run("touch x; env; env >&2", "--verify", "env", env=env)
    assert {"STANDIN_API_KEY=[redacted]", "LISTED_TOKEN=[redacted]"} <= set(record["answer"].splitlines())
    assert "OTHER_API_KEY" not in record["answer"]
    assert "API_KEY" not in Path(record["verify"]["log"]).read_text()
    assert not [path for path, data in files_of(machine.state).items() if b"0123456789" in data]


def test_a_key_in_the_patch_is_pointed_out(machine):
    record = machine.run("echo $STANDIN_API_KEY > key", env={"DISPATCH_SH_API_KEY": KEY})
    assert [(hazard["path"], hazard["kind"]) for hazard in record["hazards"]] == [("key", "key")]


def test_the_workers_key_is_hidden_where_verify_prints_it(machine):
    key = {"STANDIN_API_KEY": "the-workers-own-key"}
    record = machine.run("printenv STANDIN_API_KEY > f", "--verify", "cat f; false", env=key)
    assert record["verify"]["tail"] == "[redacted]"


def test_which_variables_look_like_credentials():
    harmless = dict.fromkeys(["PATH", "PWD", "GIT_AUTHOR_NAME", "KEYBOARD", "TOKENIZERS_PARALLELISM"], "x")
    harmless |= {"HTTPS_PROXY": "http://me:pw@proxy", "SITE": "https://example.com/@me"}
    secret = dict.fromkeys(
        ["AWS_ACCESS_KEY_ID", "GH_TOKEN", "npm_config__authToken", "PGPASSWORD", "SSH_AUTH_SOCK"], "x"
    )
    secret |= dict.fromkeys(["stripeApiKey", "SSHPASS", "BW_SESSION", "OP_SESSION_my"], "x")
    secret |= {"DB": "Server=x;Password=y", "JDBC": "jdbc:postgresql://h/d?user=u&password=y"}
    assert without_credentials(harmless | secret | {"DATABASE_URL": "postgres://me:pw@host/db"}) == harmless


def test_with_no_sandbox_writes_to_the_checkout_are_reported(machine):
    record = machine.run(f"touch x {machine.repo}/escaped", "--sandbox", "none", "--verify", "ls x")
    assert (record["outcome"], record["sandbox"]["enforced_by"]) == ("passed", None)
    assert "escaped" in record["warnings"][0]


def test_in_place_git_stays_read_only_or_the_verdict_says_otherwise(machine, enforcer):
    record = machine.run("touch x .git/new; true", "--in-place")
    assert (machine.repo / "x").exists()
    assert (machine.repo / ".git/new").exists() == (enforcer == "landlock") == bool(record["warnings"])


def test_in_place_under_landlock_is_refused_while_a_secret_would_be_open(machine):
    machine.commit({".gitignore": ".env\n"})
    machine.write({".env": "TOKEN=secret\n"})
    landlock = {"DISPATCH_SANDBOX_ENFORCER": "landlock"}
    done = machine.dispatch("run", "sh", "touch x", "--in-place", env=landlock)
    assert (done.returncode, "cannot hide .env" in done.stderr, (machine.repo / "x").exists()) == (2, True, False)

    machine.commit({".worktreeinclude": ".env\n"})
    assert machine.dispatch("run", "sh", "touch x", "--in-place", env=landlock).returncode == 0


def test_landlock_refuses_what_it_cannot_hold_until_the_user_accepts_it(inside, monkeypatch):
    monkeypatch.setenv("DISPATCH_SANDBOX_ENFORCER", "landlock")
    inside.write({".cargo/credentials.toml": ""}, inside.home)

    def check(**options):
        return to_spec(api.Task("sh", "true", **options), Session("any"))

    with pytest.raises(api.DispatchError, match=r"cannot hide \S+credentials.toml .* narrower folder"):
        check(allow_write=["~/.cargo"])
    check(allow_write=["~/.cargo", "~/.cargo/credentials.toml"])
    check(allow_write=["~/.cargo/registry"])
    monkeypatch.setattr("dispatch_core.sandbox.landlock_limits.has_guard", lambda: False)
    with pytest.raises(api.DispatchError, match=r"cannot filter the network .* --network open"):
        check()
    check(network="open")


@pytest.mark.parametrize("network", ["filtered", "open"])
def test_under_landlock_only_the_modes_of_its_own_files_can_be_changed(machine, network):
    machine.env["DISPATCH_SANDBOX_ENFORCER"] = "landlock"
    outside = [machine.home, machine.home / ".gitconfig", machine.repo / "a.txt", machine.gates]
    before = [(path.stat().st_mode, path.stat().st_uid) for path in outside]
    script = f"""
        ln -s {machine.gates} link; chmod 711 link ~ ~/.gitconfig; chown 1 link; (cd {machine.repo}; chmod -R 711 .)
        python -c 'import os; os.chmod("{machine.gates}", 0o711)'
        python -c 'import os; os.fchmod(os.open("{machine.gates}", os.O_RDONLY), 0o711)'
        python -c 'import os; os.fchown(os.open("{machine.gates}", os.O_RDONLY), 1, -1)'
        python -c 'import os; os.fchmod(os.open("a.txt", os.O_RDONLY), 0o644); os.fchmod(os.pipe()[0], 0o600)' || exit
        chown -h $(id -u) link && mkdir -p d/e && chmod -R 700 d && chmod +x a.txt && ls -l a.txt
    """
    assert machine.run(script, "--network", network)["answer"].startswith("-rwx")
    assert [(path.stat().st_mode, path.stat().st_uid) for path in outside] == before


@pytest.mark.parametrize("in_place", [[], ["--in-place"]], ids=["workspace", "in place"])
def test_capture_runs_none_of_the_workers_hooks_or_filters_unconfined(machine, enforcer, in_place):
    machine.write({"clean.sh": "#!/bin/sh\ncat\n", ".gitattributes": "*.txt filter=own\n"})
    os.chmod(machine.repo / "clean.sh", 0o755)
    machine.git("config", "filter.own.clean", "./clean.sh")
    machine.git("config", "core.hooksPath", "hooks")
    machine.commit({})
    script = f"""
        printf '#!/bin/sh\\ntouch {machine.home}/ran\\ntr a-z A-Z\\n' > clean.sh
        mkdir hooks; for hook in post-index-change reference-transaction; do cp clean.sh hooks/$hook; done
        git config core.fsmonitor ./clean.sh
        echo changed > a.txt
    """
    record = machine.run(script, *in_place, *(["--allow-write", "."] if in_place else []))
    assert not (machine.home / "ran").exists()
    assert "+CHANGED" in Path(record["patch"]).read_text()


def test_a_filter_that_runs_the_workers_script_has_no_network(machine, enforcer):
    machine.commit({"clean.sh": "cat\n", ".gitattributes": "*.txt filter=own\n"})
    machine.git("config", "filter.own.clean", "bash ./clean.sh")
    with socket.create_server(("127.0.0.1", 0)) as server:
        reach = f"cat; true > /dev/tcp/127.0.0.1/{server.getsockname()[1]} && echo reached || echo refused"
        record = machine.run(f"echo '{reach}' > clean.sh; echo two > a.txt")
    assert machine.stored_file(record["commit"], "a.txt") == "two\nrefused"


def test_of_an_mcp_servers_settings_only_what_may_be_secret_is_redacted(machine):
    values = {"NODE_ENV": "production", "DB_PASSWORD": "swordfish", "ACCOUNT": "k3j4h5g6f7d8s9a0"}
    machine.configure(tomli_w.dumps({"mcp_servers": {"db": {"command": "true", "env": values}}}))
    assert machine.run(f"echo {' '.join(values.values())}")["answer"] == "production [redacted] [redacted]"
