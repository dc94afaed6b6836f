"""`dispatch NAME` runs the program `dispatch-NAME` that lies beside the interpreter."""

import shutil
import sys

import pytest

MAIN = "import sys; sys.executable = sys.argv.pop(1); from dispatch_core.cli.main import main; main()"


@pytest.fixture
def call(machine):
    """Installs `dispatch-toy` beside an interpreter, and runs `dispatch toy`."""
    folder = machine.folder / "bin"
    folder.mkdir()

    def install_and_call(content, *arguments):
        machine.write({"dispatch-toy": content}, folder)
        (folder / "dispatch-toy").chmod(0o755)
        return machine.execute([sys.executable, "-c", MAIN, folder / "python", "toy", *arguments], stdin="input\n")

    return install_and_call


def test_a_shell_script_gets_its_arguments_input_and_exit_code(call):
    done = call('#!/bin/sh\ncat; echo "$1"; yes | head -1; exit 3\n', "a b")
    assert (done.returncode, done.stdout, done.stderr) == (3, "input\na b\ny\n", "")


def test_a_compiled_program(call):
    with open(shutil.which("echo"), "rb") as program:
        assert call(program.read(), "hello").stdout == "hello\n"


def test_a_script_for_this_python_runs_without_a_second_interpreter(call, machine):
    # That interpreter does not exist, so starting it would fail.
    done = call(f"#!{machine.folder}/bin/python\nimport sys\nprint(sys.argv[1:], __name__)\nsys.exit(4)\n", "a b")
    assert (done.returncode, done.stdout) == (4, "['a b'] __main__\n")


def test_a_program_that_cannot_start_gets_a_clear_error(call):
    done = call("#!/no/such/interpreter\n")
    assert done.returncode == 126
    assert done.stderr.startswith("dispatch: Cannot run ")
