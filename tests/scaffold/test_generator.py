import ast
import shlex
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dispatch_core.api import DispatchError
from dispatch_scaffold.generator.argv import as_source, split_command
from dispatch_scaffold.generator.installing import install_steps
from dispatch_scaffold.generator.package import generate
from harness.machine import ROOT
from scaffold.backend_packages import CleanEnvironment, generate_and_offer

TOY_CLI = '#!/bin/sh\ntail -n 1 > task.txt\necho Wrote it\necho with "$1"\n'


def write_cli(machine, text=TOY_CLI):
    machine.write({"toy": text}, machine.home)
    (machine.home / "toy").chmod(0o755)
    return str(machine.home / "toy")


def test_a_text_cli_works_as_generated(machine):
    write_cli(machine)
    generate_and_offer(machine, "my-toy", "--command", "./toy '$a \"flag\"'", cwd=machine.home)
    record = machine.json("run", "my-toy", "the task", "--verify", "grep -x 'the task' task.txt")
    assert (record["outcome"], record["answer"]) == ("passed", 'Wrote it\nwith $a "flag"')

    write_cli(machine, "#!/bin/sh\necho Half done; echo 'Error: invalid API key' >&2; exit 1")
    assert machine.json("run", "my-toy", "the task")["error"]["kind"] == "auth"


def test_a_jsonl_cli_works_as_generated(machine):
    events = ['{"type": "tool", "name": "edit"}', "not JSON", "[1]", '{"text": "Done."}']
    events += ['{"type": "usage", "input_tokens": 7, "output_tokens": 2}']
    cli = write_cli(machine, f"#!/bin/sh\ntouch new\nprintf '%s\\n' {shlex.join(events)}\n")
    generate_and_offer(machine, "toy", "--command", cli, "--format", "jsonl")
    record = machine.json("run", "toy", "the task")
    assert (record["outcome"], record["answer"]) == ("done", "Done.")
    assert (record["steps"], record["usage"]["input_tokens"]) == (1, 7)


def test_every_kind_of_output_is_clean_under_ruff_and_mypy(inside):
    folder = inside.folder / "out"
    packages = [
        generate("plain", folder),
        generate("lines", folder, "cli --json", "jsonl"),
        generate("x" * 32, folder, shlex.join(["cli", 'say "é"', "it's", "a\\b\n", *["--a-long-flag"] * 12])),
        generate("pair", folder, preset="aider"),
        generate("qwen", folder, preset="qwen"),
    ]
    checks = [
        ["ruff", "check", "--no-cache", "."],
        ["ruff", "check", "--no-cache", "--config", ROOT / "pyproject.toml", "--ignore", "I", "."],
        ["ruff", "format", "--no-cache", "--check", "."],
        ["mypy", "--strict", *(package.path / "src" for package in packages), packages[0].path / "tests"],
    ]
    for check in checks:
        done = inside.execute([sys.executable, "-m", *check], cwd=folder)
        assert done.returncode == 0, done.stdout + done.stderr
    source = (packages[0].path / "src/dispatch_plain/__init__.py").read_text()
    assert source.count("@hookimpl") == 5
    assert len(source.splitlines()) <= 65


def test_an_interpreters_script_is_found_from_any_workspace(inside):
    inside.write({"cli.py": "", "run": ""})
    assert split_command("python cli.py --read a.txt") == ["python", str(inside.repo / "cli.py"), "--read", "a.txt"]
    assert split_command("cli run") == ["cli", "run"]


@given(st.text())
def test_any_argument_survives_as_source(text):
    assert ast.literal_eval(as_source(text)) == text


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        *((name, {}, "cannot be a backend's name") for name in ("", "My", "1x", "a b", "../x", "a:b", "a-", "a\n")),
        ("x" * 33, {}, "up to 32"),
        ("codex", {}, "an installed backend"),
        ("cx", {}, "an alias of the codex backend"),
        ("fast", {}, "a worker in"),
        ("none", {}, "sessions that have no worker"),
        ("core", {}, "the package dispatch-core"),
        ("toy", {"hosts": ["a.test, b.test"]}, "is not a host"),
        ("toy", {"command": " "}, "is empty"),
        ("toy", {"command": "cli 'x"}, "No closing quotation"),
        ("toy", {"command": "cli | tee log"}, "needs a shell"),
        ("toy", {"command": "DEBUG=1 cli"}, "needs a shell"),
        ("toy", {"command": "cli", "preset": "aider"}, "Leave out --command"),
    ],
)
def test_refusals_write_nothing(inside, name, options, words):
    inside.configure('workers.fast = "codex"')
    with pytest.raises(DispatchError, match=words):
        generate(name, inside.folder / "out", **options)
    assert not (inside.folder / "out").exists()


def test_nothing_is_overwritten(machine):
    machine.write({"dispatch-toy/README.md": "mine"})
    done = machine.dispatch("scaffold", "toy")
    assert (done.returncode, done.stdout) == (2, "")
    assert "already exists" in done.stderr
    assert [path.read_text() for path in (machine.repo / "dispatch-toy").iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("marker", "step"),
    [
        ("pyvenv.cfg", "/py -m pip install -e '/a b'"),
        ("pipx_metadata.json", "pipx inject --editable dispatch-suite '/a b'"),
        ("uv-receipt.toml", "uv pip install --python /py -e '/a b'"),
    ],
)
def test_the_install_step_fits_the_installer(tmp_path, monkeypatch, marker, step):
    prefix = tmp_path / "dispatch-suite"
    prefix.mkdir()
    (prefix / marker).touch()
    monkeypatch.setattr(sys, "prefix", str(prefix))
    monkeypatch.setattr(sys, "executable", "/py")
    monkeypatch.setenv("PATH", "")
    assert install_steps(Path("/a b"))[0] == step


@pytest.mark.online
def test_generate_install_run_and_uninstall(machine):
    clean = CleanEnvironment(machine, "core", "scaffold")
    package = clean.scaffold("toy", "--command", write_cli(machine))
    clean.scaffold("other", "--command", write_cli(machine))

    def exit_code(backend):
        return clean.run("dispatch", "run", backend, "the task", "--verify", "test -f task.txt").returncode

    assert exit_code("toy") == 0
    tests = clean.run("pytest", cwd=package)
    assert tests.returncode == 0, tests.stdout

    clean.installer("pip", "uninstall", "--python", clean.folder, "dispatch-toy")
    assert (exit_code("toy"), exit_code("other")) == (2, 0)
