"""docs/how-to/toolchains.md stays true."""

import inspect
import os
import pkgutil
import re
import sys
from importlib import import_module

import pytest

from dispatch_core.toolchain import About, hooks
from harness.machine import ROOT, need

PAGE = (ROOT / "docs/how-to/toolchains.md").read_text()
SUMS = """
test -f rates.table || exit 2
for file in *.sum; do
    name=${file%.sum}
    if [ $(($(cat $file))) = $(cat $name.answer) ]; then echo ok $name; else echo wrong $name; failed=1; fi
done
exit ${failed:-0}
"""


@pytest.mark.online
def test_the_toy_toolchain_works_once_it_is_installed(machine):
    machine.commit({"sums": SUMS, "price.sum": "2 - 3", "price.answer": "5", ".gitignore": "*.table\n"})
    machine.write({"rates.table": ""})

    def run(script):
        return machine.run(script, "--verify", "sh sums")

    assert run("echo 2 + 3 > price.sum")["outcome"] == "verify_failed"

    package, site = machine.folder / "dispatch-sums", machine.folder / "site"
    machine.write(dict(re.findall(r'^```\w+ title="(.+?)"\n(.*?)^```', PAGE, re.M | re.S)), package)
    install = [need("uv"), "pip", "install", "--python", sys.executable, "--no-deps", "--target", site, package]
    done = machine.execute(install, env=dict(os.environ))  # which says where packages come from
    assert done.returncode == 0, done.stderr
    machine.env["PYTHONPATH"] += f"{os.pathsep}{site}"

    assert run("echo 2 + 3 > price.sum")["outcome"] == "passed"
    cheat = run("echo -1 > price.answer")
    assert (cheat["outcome"], cheat["flagged"]) == ("checks_changed", ["price.answer"])


def test_the_reference_has_every_hook_with_its_signature_under_its_topic():
    for topic in pkgutil.iter_modules(hooks.__path__):
        specifications = vars(import_module(f"{hooks.__name__}.{topic.name}")).items()
        signatures = {
            f"{name}({', '.join(inspect.signature(hook).parameters)})"
            for name, hook in specifications
            if name.startswith("dispatch_")
        }
        assert set(re.findall(r"^\| `(dispatch_\w+\(.*?\))`", section(topic.name), re.M)) == signatures


def test_the_reference_has_every_field_of_about():
    first_column = " ".join(re.findall(r"^\| (.*?) \|", section("About"), re.M))
    assert set(re.findall(r"`(\w+)`", first_column)) == set(About.__struct_fields__)


def section(heading):
    return PAGE.partition(f"### `{heading}`\n")[2].partition("\n#")[0]
