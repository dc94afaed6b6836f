"""A command that only reads is as fast as its imports are few."""

import pytest


@pytest.mark.parametrize("arguments", [["flow", "list"], ["recipe", "list"], ["solve", "--help"]], ids=" ".join)
def test_reading_loads_no_slow_library(machine, arguments):
    imported = machine.dispatch(*arguments, env={"PYTHONVERBOSE": "1"}).stderr
    assert "import 'dispatch_flows.commands" in imported
    for heavy in ("distributed", "prompt_toolkit", "httpx", "keyring", "genai_prices"):
        assert f"import '{heavy}'" not in imported
