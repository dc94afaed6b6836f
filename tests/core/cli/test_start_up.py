"""A command imports only what it needs."""

import sys

import pytest

from harness.machine import DISPATCH


@pytest.mark.parametrize("arguments", [["sessions"], ["show", "--help"], ["diff", "--help"]], ids=" ".join)
def test_a_command_that_only_reads_does_not_load_what_starts_a_run(machine, arguments):
    imported = machine.dispatch(*arguments, env={"PYTHONVERBOSE": "1"}).stderr
    assert "import 'dispatch_core.operations.reading'" in imported
    for heavy in ("dispatch_core.api", "dispatch_core.operations.starting", "dispatch_core.engine.supervisor"):
        assert f"import '{heavy}'" not in imported


def test_a_run_imports_no_slow_library_and_a_list_no_engine(machine):
    def imported(*arguments):
        done = machine.execute([sys.executable, "-v", DISPATCH, *arguments])
        logs = "".join(path.read_text() for path in sorted(machine.state.glob("sessions/*/supervisor.log"))[-1:])
        return done.stderr + (logs if "run" in arguments else "")

    machine.run("true")
    modules = imported("run", "sh", "true")
    assert "import 'standin_backend'" in modules
    # Every backend is loaded, to say where its login lies, so none may import such a library at its top.
    assert [name for name in ("httpx", "keyring", "genai_prices", "tomlkit") if f"import '{name}'" in modules] == []
    assert "import 'dispatch_core.engine'" not in imported("sessions")
