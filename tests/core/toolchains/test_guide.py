"""docs/how-to/toolchains.md stays true."""

import os
import pkgutil
import re
import sys
from importlib import import_module

import pytest

from dispatch_core.toolchain import hooks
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


def test_the_page_has_every_hook_under_its_topic():
    rows = re.findall(r"^\| `(\w+)` \| (.*?) \|", PAGE, re.M)
    listed = {(topic, name) for topic, names in rows for name in re.findall(r"\w+", names)}
    specified = {
        (topic.name, name)
        for topic in pkgutil.iter_modules(hooks.__path__)
        for name in vars(import_module(f"{hooks.__name__}.{topic.name}"))
        if name.startswith("dispatch_")
    }
    assert listed == specified
