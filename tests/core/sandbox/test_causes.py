"""What a failure says of the things that the sandbox held back."""

import pytest

from dispatch_core.engine.verdict.denials import paths_in
from harness.machine import need


@pytest.mark.parametrize(
    "line",
    [
        "bash: line 1: {}: Read-only file system",
        "PermissionError: [Errno 13] Permission denied: '{}'",
        "Error: EROFS: read-only file system, open '{}'",
        "touch: cannot touch \u2018{}\u2019: Permission denied",
        "open {}: no such file or directory",
        "java.io.FileNotFoundException: {} (No such file or directory)",
        "permission denied for {} while loading it",
    ],
)
def test_a_path_with_spaces_is_whole(tmp_path, line):
    file = tmp_path / "My Data/last year.csv"
    file.parent.mkdir()
    file.touch()
    assert list(paths_in(line.format(file))) == [str(file)]


def test_a_hidden_file_is_named_with_the_flag_that_opens_it(machine, enforcer):
    machine.write({"My Data/last year.csv": "1\n"}, machine.home)
    file = machine.home / "My Data/last year.csv"
    options = ("--verify", f"cat ~/never-existed; cat '{file}'")
    causes = [line for line in machine.run("touch x", *options)["warnings"] if "sandbox" in line]
    assert causes == [f"The sandbox hides {file}. If that is needed, pass --allow-read '{file}'."]
    assert machine.run("touch x", *options, "--allow-read", file)["verify"]["status"] == "passed"


def test_a_refused_setup_names_the_login_and_the_variable(machine):
    machine.write({".netrc": "machine example.com password dummy\n"}, machine.home)
    machine.commit({".dispatch.toml": 'setup = "echo HTTP error 401 while getting a package; false"'})
    warnings = " ".join(machine.run("true", env={"INDEX_TOKEN": "dummy"})["warnings"])
    assert f"--allow-read {machine.home}/.netrc" in warnings
    assert "Withheld from setup: INDEX_TOKEN" in warnings


def test_a_refused_host_is_named(machine, model):
    need("bwrap")
    port = model.url.rpartition(":")[2]
    request = f"GET http://localhost:{port}/ HTTP/1.1\\r\\n\\r\\n"
    ask = f"exec 3<> /dev/tcp/127.0.0.1/${{HTTP_PROXY##*:}}; printf '{request}' >&3; head -1 <&3; false"
    warnings = machine.run("touch x", "--verify", ask)["warnings"]
    assert sum(f"--allow-host localhost:{port}" in line for line in warnings) == 1


def test_at_most_five_causes_are_named(machine):
    machine.write(dict.fromkeys([".netrc", ".git-credentials", *"abcdef"], ""), machine.home)
    record = machine.run("touch x", "--verify", "echo 401 Unauthorized; cat ~/{a..f}", env={"A_TOKEN": "dummy"})
    assert sum("--allow-" in line or "pass_env" in line for line in record["warnings"]) == 5


def test_a_denied_write_into_the_checkout_is_reported_though_the_run_succeeds(machine, enforcer):
    machine.commit({"attempt": f"echo two > '{machine.repo}/new file.txt'"})
    record = machine.run("bash attempt; touch x")
    assert record["outcome"] == "done"
    assert any("write into your checkout: new file.txt" in warning for warning in record["warnings"])
