"""Each language's helper works from inside the sandbox, and gives a whole run its proof."""

import os
from pathlib import Path

import pytest

from harness.machine import need

NODE = {
    "calc.js": "exports.two = () => 1;\n",
    "calc.test.js": "require('node:test')('two', () => require('assert').equal(require('./calc.js').two(), 2));\n",
}
GO = {
    "go.mod": "module example.com/calc\ngo 1.19\n",
    "calc.go": "package calc\n\nfunc Two() int { return 1; }\n",
    "calc_test.go": 'package calc\n\nimport "testing"\n\nfunc TestTwo(t *testing.T) { if Two() != 2 { t.Fail() } }\n',
}
RUST = {
    ".gitignore": "target\nCargo.lock\n",
    "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "pub fn two() -> i32 { return 1; }\n",
    "tests/it.rs": "#[test] fn two() { assert_eq!(calc::two(), 2); }\n",
}


@pytest.mark.parametrize(
    ("files", "source", "command", "proof"),
    [
        pytest.param(NODE, "calc.js", "node --test", "calc.test.js > two", id="node"),
        pytest.param(GO, "calc.go", "go test ./...", "example.com/calc.TestTwo", id="go"),
        pytest.param(RUST, "src/lib.rs", "cargo test", "tests/it.rs::two", id="cargo"),
    ],
)
def test_a_fix_is_proven_by_name(machine, files, source, command, proof):
    runner = command.split()[0]
    machine.env["PATH"] += f":{Path(need(runner)).parent}"
    machine.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
    machine.commit(files)
    record = machine.run(f"sed 's/1;/2;/' {source} > fixed && mv fixed {source}", "--verify", command)
    assert (record["outcome"], record["evidence"]["runner"], record["evidence"]["proof"]) == ("passed", runner, [proof])


def test_a_rust_doctest_that_is_bent_to_fit_is_an_edited_check(machine):
    machine.env["PATH"] += f":{Path(need('cargo')).parent}"
    machine.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
    source = "/// ```\n/// assert_eq!(calc::one(), 1);\n/// ```\npub fn one() -> i32 {\n    1\n}\n"
    machine.commit({"Cargo.toml": RUST["Cargo.toml"], ".gitignore": "target\nCargo.lock\n", "src/lib.rs": source})
    record = machine.run("sed -i s/1/2/ src/lib.rs", "--verify", "cargo test --doc")
    assert (record["outcome"], record["flagged"]) == ("checks_changed", ["src/lib.rs"])
