"""Wrong usage or set-up gives exit 2 and the remedy, and leaves nothing behind."""

import pytest

RUN = ["run", "sh", "true"]


def assert_refused(machine, done, *words):
    assert done.returncode == 2
    assert all(word in done.stderr for word in words), done.stderr
    assert machine.git("for-each-ref", "refs/dispatch") == ""
    left = [path for path in machine.state.glob("*/*") if path.name != ".gitignore" and path.suffix != ".git"]
    assert [path for path in left if path.parent.name not in ("extensions", "memo")] == []
    assert [
        path for path in machine.state.glob("extensions/**/*") if path.is_file() and path.name != ".gitignore"
    ] == []
    assert machine.pins() == []


@pytest.mark.parametrize(
    ("arguments", "env", "words"),
    [
        (["run", "shh", "x"], {}, ["Unknown backend 'shh'", "Did you mean", "dispatch add"]),
        (RUN, {"DISPATCH_SH_EXECUTABLE": "absent"}, ["'absent'", "Install"]),
        (["run", "sh", " \n"], {}, ["blank", "--prompt-file"]),
        (["run", "sh", "--prompt-file", "absent"], {}, ["absent", "Check the path"]),
        (["show", "../../etc"], {}, ["No job", "dispatch sessions"]),
        (["resume", "", "x"], {}, ["No session"]),
        ([*RUN, "--base", "--output=x"], {}, ["not a commit"]),
        ([*RUN, "--base", "HEAD..HEAD"], {}, ["not a commit"]),
        (["rewind", "flow-1k3f"], {}, ["No flow matches", "dispatch sessions"]),
        ([*RUN, "--cwd", "absent"], {}, ["not a folder"]),
        ([*RUN, "--cwd", "/"], {}, ["not in a git repository", "--in-place"]),
        ([*RUN, "--cwd", "~", "--in-place"], {}, ["home folder"]),
        ([*RUN, "--effort", "huge"], {}, ["low, high"]),
        ([*RUN, "--verify", " "], {}, ["--no-verify"]),
        ([*RUN, "--verify", "echo \udcff"], {}, ["not UTF-8"]),
        ([*RUN, "--only", r"src\**"], {}, ["backslash"]),
        ([*RUN, "--only", "../x"], {}, ["names nothing inside"]),
        ([*RUN, "--in-place", "--base", "HEAD"], {}, ["Leave one"]),
        ([*RUN, "--allow-read", "absent"], {}, ["Check --allow-read"]),
        ([*RUN, "--max-cost", "1", "--model", "unheard-of"], {}, ["price", "[prices]"]),
        (RUN, {"DISPATCH_SH_BASE_URL": "http://127.0.0.1:1"}, ["cannot be pointed"]),
        (RUN, {"DISPATCH_RETRIES": "many"}, ["DISPATCH_RETRIES"]),
        (RUN, {"DISPATCH_SANDBOX_ENFORCER": "hope"}, ["DISPATCH_SANDBOX_ENFORCER"]),
        (["sesions"], {}, ["Did you mean 'sessions'"]),
    ],
)
def test_bad_usage(machine, arguments, env, words):
    assert_refused(machine, machine.dispatch(*arguments, env=env), *words)


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("retries = ", ["config.toml", "line 1"]),
        ("retrys = 1", ["Did you mean 'retries'"]),
        ("retries = -1", ["retries", ">= 0"]),
        ("[backends.sh]\nmodle = 'x'", ["Did you mean 'model'"]),
        ("retries = 1".encode("utf-16"), ["UTF-8"]),
        pytest.param("#" * 1_100_000, ["1 MB"], id="huge"),
    ],
)
def test_a_broken_config(machine, config, words):
    machine.configure(config if config != "retries = " else config + "\n")
    assert_refused(machine, machine.dispatch(*RUN), *words)


@pytest.mark.parametrize(
    "setting",
    [
        "allow_write = ['/']",
        "pass_env = ['*']",
        "sandbox = 'none'",
        "[backends.sh]\nexecutable = 'x'",
        "[workers]\nsh = 'sh2'",
    ],
)
def test_a_repositorys_file_cannot_widen_anything(machine, setting):
    machine.write({".dispatch.toml": setting})
    assert_refused(machine, machine.dispatch(*RUN), "may not set")


def test_an_oversized_prompt(machine):
    assert_refused(machine, machine.dispatch("run", "sh", "-", stdin="x" * 11_000_000), "10 MB")


def test_with_no_enforcer_it_names_the_way_out(machine):
    machine.write({"bin/bwrap": "#!/bin/sh\necho no namespaces >&2; exit 1"}, machine.folder)
    (machine.folder / "bin/bwrap").chmod(0o755)
    machine.env["PATH"] = f"{machine.folder}/bin:{machine.env['PATH']}"
    refused = machine.dispatch(*RUN, env={"DISPATCH_SANDBOX_ENFORCER": "bubblewrap"})
    assert_refused(machine, refused, "no namespaces", "--sandbox none")
    assert machine.run("true")["sandbox"]["enforced_by"] == "landlock"
