"""The user's dependencies work in a workspace, lead to the worker's code, and come to no harm."""

import sys
from base64 import urlsafe_b64encode
from hashlib import sha256

import pytest


def test_the_environment_that_poetry_keeps_elsewhere_is_borrowed(machine):
    machine.commit({"app/pyproject.toml": ""})
    mark = urlsafe_b64encode(sha256(bytes(machine.repo / "app")).digest()).decode()[:8]
    venv = machine.home / f"environments/app-{mark}-py3.11"
    machine.write({"pyvenv.cfg": "", "bin/where": f"echo {venv}/bin\n"}, venv)
    verify = 'ls x && test "$(sh app/.venv/bin/where)" = "$PWD/app/.venv/bin"'
    record = machine.run("touch x", "--verify", verify, env={"POETRY_VIRTUALENVS_PATH": str(venv.parent)})
    assert (record["outcome"], len(record["files"])) == ("passed", 1)

    (venv / "bin/where").chmod(0o755)
    options = {"cwd": machine.repo / "app", "env": {"POETRY_VIRTUALENVS_PATH": str(venv.parent)}}
    assert "matches the run by hand" in machine.dispatch("init", "--by-hand", "--verify", "where", **options).stdout


@pytest.mark.parametrize("place", ["repo/.venv", "home/elsewhere"])
def test_an_editable_install_tests_the_workers_code(machine, enforcer, place):
    venv = machine.folder / place
    machine.commit({"src/value.py": "V = 1\n", ".gitignore": ".venv\n"})
    machine.execute([sys.executable, "-m", "venv", "--without-pip", venv])
    packages = next(venv.glob("lib/*/site-packages"))
    machine.write({"project.pth": f"{machine.repo}/src\n", "library.py": ""}, packages)
    machine.write({"bin/show": f"#!{venv}/bin/python\nimport library, value\nprint(value.V)\n"}, venv)
    (venv / "bin/show").chmod(0o755)
    active = {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{machine.env['PATH']}"}

    script = f"echo V = 2 > src/value.py; echo broken > {packages}/library.py; true"
    verify = f"show | grep 2 && {venv}/bin/show | grep 2 && PYTHONPATH=. show | grep 2"
    record = machine.run(script, "--verify", verify, env=active)
    assert (record["outcome"], len(record["files"])) == ("passed", 1)


@pytest.mark.parametrize("mode", [[], ["--in-place"]])
def test_a_virtualenv_that_only_its_own_gitignore_ignores_is_read_whole(machine, mode):
    machine.execute([sys.executable, "-m", "venv", "--without-pip", ".venv"])
    machine.write({".venv/.gitignore": "*\n"})  # as uv, virtualenv and Python 3.13 write it
    packages = next(machine.repo.glob(".venv/lib/*/site-packages"))
    machine.write({"library.py": "print(open(__file__[:-2] + 'key').read())", "library.key": "read"}, packages)
    assert machine.run(".venv/bin/python -B -c 'import library'", *mode)["answer"] == "read"


@pytest.mark.parametrize("installer", ["user", "setup", "verify"])
def test_a_plain_install_gives_way_to_the_workers_code_unless_it_is_newer(machine, installer):
    install = """
        cd .venv/lib/*/site-packages; mkdir value value-1.dist-info
        echo V = 1 > value/__init__.py; touch value/built.py; echo value/__init__.py,, > value-1.dist-info/RECORD
        echo '{"url": "file://'$OLDPWD'", "dir_info": {}}' > value-1.dist-info/direct_url.json
    """
    machine.commit({"src/value/__init__.py": "V = 1\n", ".gitignore": ".venv\n", "install": install})
    machine.execute([sys.executable, "-m", "venv", "--without-pip", ".venv"])
    verify = "python -c 'import value.built; print(value.V)' | grep"
    if installer == "user":
        machine.execute(["sh", "install"])
    elif installer == "setup":
        copy = "cp src/value/__init__.py .venv/lib/*/site-packages/value"  # it runs again, on the change
        machine.write({".dispatch.toml": f"setup = ['sh install', '{copy}']"})
    verify = f"sh install && {verify} 1" if installer == "verify" else f"{verify} 2"
    verify += " && grep 2 src/value/__init__.py"
    assert machine.run("echo V = 2 > src/value/__init__.py", "--verify", verify)["outcome"] == "passed"


@pytest.mark.parametrize(
    ("installer", "script", "verify", "outcome"),
    [
        ("user", "rm src/value/old.py", "python -c 'import value.old'", "verify_failed"),
        ("setup", "rm src/value/old.py", "python -c 'import value.old'", "verify_failed"),
        ("user", "rm -r src/value", "python -c 'import value'", "verify_failed"),
        ("user", "touch x", "python -c 'import value.deep.built'", "unproven"),
        ("user", "echo 1/0 > built.in", "sh install && python -c 'import value.built'", "verify_failed"),
    ],
)
def test_a_plain_install_lends_only_what_its_latest_build_made(machine, installer, script, verify, outcome):
    install = """
        cd .venv/lib/*/site-packages; rm -rf value; cp -r $OLDPWD/src/value .
        cat $OLDPWD/*.in | tee value/built.py value/deep/built.py
        mkdir value-1.dist-info; echo value/__init__.py,, > value-1.dist-info/RECORD
        echo '{"url": "file://'$OLDPWD'", "dir_info": {}}' > value-1.dist-info/direct_url.json
    """
    empty = ("src/value/__init__.py", "src/value/old.py", "src/value/deep/__init__.py", "built.in")
    machine.commit(dict.fromkeys(empty, "") | {".gitignore": ".venv\n", "install": install})
    machine.execute([sys.executable, "-m", "venv", "--without-pip", ".venv"])
    if installer == "user":
        machine.execute(["sh", "install"])
    else:  # dated back, so that the worker's edit is later however coarse the clock
        dates = "find src -exec touch -t 200001010000 {} + && touch -t 200101010000 .venv/lib/*/*/value-*/RECORD"
        machine.write({".dispatch.toml": f"setup = ['sh install', '{dates}']"})
    record = machine.run(script, "--verify", verify)
    assert (record["outcome"], record["verify"]["base_status"]) == (outcome, "passed")


def test_an_installed_compiled_module_never_stands_in_for_changed_sources(machine):
    machine.commit({"value/__init__.py": "", "native/fast.c": "", ".gitignore": ".venv\n"})
    machine.execute([sys.executable, "-m", "venv", "--without-pip", ".venv"])
    install = {
        "value/__init__.py": "",
        "value/fast.so": "",
        "value-1.dist-info/RECORD": "value/__init__.py,,\nvalue/fast.so,,\n",
        "value-1.dist-info/direct_url.json": f'{{"url": "file://{machine.repo}", "dir_info": {{}}}}',
    }
    machine.write(install, next(machine.repo.glob(".venv/lib/*/site-packages")))
    finds = """python -c 'import importlib.util; assert importlib.util.find_spec("value.fast")'"""
    record = machine.run("echo broken > native/fast.c", "--verify", finds)
    assert (record["outcome"], record["verify"]["base_status"]) == ("verify_failed", "passed")
    assert "value.fast was compiled before fast.c changed" in record["verify"]["tail"]
    builds = f"cp native/fast.c value/fast.so && {finds} && grep new value/fast.so"
    assert machine.run("echo new > native/fast.c", "--verify", builds)["outcome"] == "passed"


def test_an_npm_link_to_a_folder_beside_the_checkout_still_leads_there(machine):
    machine.write({".gitignore": "node_modules/\n", "node_modules/.keep": "", "../beside/index.js": ""})
    (machine.repo / "node_modules/beside").symlink_to("../../beside")
    assert machine.run("touch x", "--verify", "ls x node_modules/beside/index.js")["outcome"] == "passed"


def test_an_npm_workspace_link_leads_to_the_workers_code(machine, enforcer):
    machine.commit({"packages/own/index.js": "module.exports = 1", ".gitignore": "node_modules/\n"})
    machine.write({"node_modules/third/index.js": "module.exports = 10", "node_modules/@scope/.keep": ""})
    (machine.repo / "node_modules/@scope/own").symlink_to("../../packages/own")
    script = """
        echo 'module.exports = 2' > packages/own/index.js; echo broken > node_modules/third/index.js
        mkdir node_modules/.added; : > .gitignore
    """
    verify = """node -p "require('@scope/own') + require('third')" | grep 12"""
    record = machine.run(script, "--verify", verify)
    assert record["outcome"] == "passed"
    assert [file["path"] for file in record["files"]] == [".gitignore", "packages/own/index.js"]
    assert not (machine.repo / "node_modules/.added").exists()


@pytest.mark.parametrize("folder", ["node_modules", "node_modules/.pnpm/third@1/node_modules"])
def test_a_package_that_imports_a_workspace_package_gets_the_workers_code(machine, folder):
    machine.commit({"own/index.js": "module.exports = 1", ".gitignore": "node_modules/\n"})
    third = {"index.js": "module.exports = require('own')", "package.json": '{"peerDependencies": {"own": "*"}}'}
    machine.write(third, machine.repo / folder / "third")
    for place in {"node_modules", folder}:
        (machine.repo / place / "own").symlink_to("../" * (place.count("/") + 1) + "own")
    if folder != "node_modules":
        (machine.repo / "node_modules/third").symlink_to(".pnpm/third@1/node_modules/third")
    verify = """node -p "require('third')" | grep -x 2"""
    assert machine.run("echo 'module.exports = 2' > own/index.js", "--verify", verify)["outcome"] == "passed"


def test_pnpms_store_is_usable_and_its_own_writes_cannot_reach_it(machine):
    """The layout is that of pnpm 12, which writes into any package that it finds in the store."""
    machine.commit({"own/index.js": "module.exports = 1", ".gitignore": "node_modules/\n"})
    modules, package = machine.repo / "node_modules", ".pnpm/third@1/node_modules/third"
    shim = f'NODE_PATH={modules}/.pnpm/node_modules node "$(dirname "$0")"/../{package}/cli.js\n'
    cli = "console.log(require(process.env.NODE_PATH + '/own'))"
    machine.write({f"{package}/cli.js": cli, ".bin/third": shim, ".pnpm/node_modules/.keep": ""}, modules)
    (modules / "third").symlink_to(package)
    (modules / ".pnpm/node_modules/own").symlink_to("../../../own")
    script = f"echo 'module.exports = 2' > own/index.js; mkdir -p node_modules/{package}/written"
    verify = "sh node_modules/.bin/third | grep 2 && ls node_modules/third/cli.js"
    assert machine.run(script, "--verify", verify, "--sandbox", "none")["outcome"] == "passed"
    assert not (modules / package / "written").exists()


def test_with_next_js_no_package_lies_outside_the_workspace(machine):
    machine.commit({"web/package.json": "{}", ".gitignore": "node_modules/\n"})
    machine.write({"node_modules/.pnpm/next@16/node_modules/next/package.json": "{}", "web/node_modules/a/a.js": ""})
    (machine.repo / "web/node_modules/next").symlink_to("../../node_modules/.pnpm/next@16/node_modules/next")
    record = machine.run("realpath -e web/node_modules/{next/package.json,a/a.js}")
    assert [path.startswith(record["workspace"]) for path in record["answer"].split()] == [True, True]


def test_yarns_records_are_borrowed_and_its_installs_count_as_dependencies(machine):
    machine.commit({".gitignore": "node_modules/\n.pnp.*\n.yarn/cache\n", ".yarn/releases/yarn.js": ""})
    machine.write({"node_modules/.yarn-state.yml": "state"})
    verify = "ls x node_modules/.yarn-state.yml .pnp.cjs .yarn/cache/added.zip"
    record = machine.run("mkdir .yarn/cache; touch x .pnp.cjs .yarn/cache/added.zip", "--verify", verify)
    assert (record["outcome"], record["warnings"], len(record["files"])) == ("passed", [], 1)
