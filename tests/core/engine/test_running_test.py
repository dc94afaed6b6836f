"""Live progress names the test that verify has reached."""

import os

import pytest

from harness.machine import eventually, need

PYTHON = {
    "test_it.py": "import time, unittest\nclass It(unittest.TestCase):\n    def test_slow(self): time.sleep(999)\n"
}
GO = {
    "go.mod": "module it\n",
    "it_test.go": 'package it\nimport ("testing"; "time")\nfunc TestSlow(t *testing.T) { time.Sleep(time.Hour) }\n',
}
RUST = {
    "Cargo.toml": '[package]\nname = "it"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "#[test] fn a_quick() {}\n#[test] fn slow() { loop { std::thread::park() } }\n",
}


@pytest.mark.parametrize(
    ("program", "files", "name"), [("python3", PYTHON, "test_slow"), ("go", GO, "TestSlow"), ("cargo", RUST, "a_quick")]
)
def test_the_step_names_the_test(machine, program, files, name):
    machine.env["PATH"] += f":{os.path.dirname(need(program))}"
    machine.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", os.path.expanduser("~/.rustup"))
    machine.commit(files)
    machine.run("touch b", "--background")

    def reached():
        record = machine.json("wait", "--timeout", "0.5")
        assert record["state"] != "finished", record
        return name in (record["step"] or "")

    eventually(reached, 150)
    assert machine.json("kill")["outcome"] == "killed"
