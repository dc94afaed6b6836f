"""Build tools in the sandbox: the user's settings and downloads, and output that no other tree shares."""

import json
import os
import tarfile
import zipfile
from contextlib import contextmanager
from functools import partial
from hashlib import sha256
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from threading import Thread

import pytest

from harness.machine import need

URL = "https://me:pelican@mirror.example/all"
SETTINGS = {
    ".npmrc": f"\ufeffregistry={URL}\r\n//mirror.example/:_authToken=pelican\r\nunknown=pelican\r\n",
    ".config/pip/pip.conf": f"[global]\nindex_url = {URL}\nproxy = http://pelican\n",
    ".config/uv/uv.toml": f'publish-url = "pelican"\n[[index]]\nurl = "{URL}"\n',
    ".config/go/env": f"GOPROXY={URL}\nGOAUTH=pelican\n",
    ".cargo/config.toml": f'[registries.own]\nindex = "sparse+{URL}"\ntoken = "pelican"\n[env]\nA = "pelican"\n',
    ".gradle/gradle.properties": f"mirrorUrl={URL}\nmirrorPassword=pelican\n",
    ".m2/settings.xml": (
        f'<settings xmlns="urn:x"><mirrors><mirror><id>m</id><url>{URL}</url></mirror></mirrors>'
        "<servers><server><id>m</id><password>pelican</password></server></servers></settings>"
    ),
}
SHOW = (
    "cat $NPM_CONFIG_USERCONFIG $PIP_CONFIG_FILE $GOENV ${XDG_CONFIG_DIRS%%:*}/uv/uv.toml $CARGO_HOME/config.toml "
    "$GRADLE_USER_HOME/gradle.properties $(dirname $GOENV)/maven/.m2/settings.xml; env"
)
MANIFESTS = ("package.json", "pyproject.toml", "go.mod", "Cargo.toml", "pom.xml", "build.gradle")


def use(machine, program):
    machine.env["PATH"] += f":{Path(need(program)).parent}"
    machine.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))


def by_hand(machine, command, **options):
    done = machine.execute(["sh", "-ec", command], **options)
    assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def serving(folder):
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def assert_works(machine, command):
    record = machine.run(f"({command}) 2>&1 && echo works")
    assert (record["answer"] or "").strip().endswith("works"), record["answer"]


def test_settings_keep_their_mirrors_and_lose_all_else(machine, enforcer):
    machine.write(SETTINGS, machine.home)
    machine.commit(dict.fromkeys(MANIFESTS, ""))

    shown = machine.run(SHOW)["answer"]

    assert shown.count("https://mirror.example/all") == len(SETTINGS)
    assert "pelican" not in shown


def test_a_toolchain_that_is_not_in_use_gets_no_settings(machine):
    machine.write(SETTINGS, machine.home)
    assert machine.run("echo ${NPM_CONFIG_USERCONFIG-none} ${GOENV-none}")["answer"].split() == ["none", "none"]


@pytest.mark.parametrize("chosen_by", ["variable", "config"])
def test_a_broken_change_does_not_pass_on_another_trees_build(machine, chosen_by):
    use(machine, "cargo")
    shared = machine.folder / "target"
    if chosen_by == "variable":
        machine.env["CARGO_TARGET_DIR"] = str(shared)
    else:
        machine.write({".cargo/config.toml": f'build.target-dir = "{shared}"\n'}, machine.home)
    machine.commit(
        {"Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\n', "src/lib.rs": "", ".gitignore": "*.lock"}
    )
    by_hand(machine, "cargo check --offline")
    before = sorted(shared.rglob("*"))

    assert_works(machine, "cargo check --offline")
    broken = "echo broken > src/lib.rs; touch -t 200001010000 src/lib.rs"
    record = machine.run(broken, "--verify", "cargo check --offline", "--allow-write", shared, "--sandbox", "none")

    assert record["outcome"] == "verify_failed"
    assert sorted(shared.rglob("*")) == before


def test_go_builds_offline_from_the_users_module_cache(machine):
    use(machine, "go")
    versions = machine.folder / "mirror/example.com/!bird/@v"
    module = "module example.com/Bird\n"
    machine.write({"v1.0.0.mod": module, "v1.0.0.info": '{"Version": "v1.0.0"}'}, versions)
    with zipfile.ZipFile(versions / "v1.0.0.zip", "w") as archive:
        archive.writestr("example.com/Bird@v1.0.0/go.mod", module)
        archive.writestr("example.com/Bird@v1.0.0/bird.go", "package bird\n")
    machine.write({"go.mod": "module a\ngo 1.19\nrequire example.com/Bird v1.0.0\n"})
    machine.write({"a.go": 'package a\nimport _ "example.com/Bird"\n'})
    by_hand(machine, f"GOFLAGS=-modcacherw GONOSUMDB=* GOPROXY=file://{machine.folder}/mirror go mod tidy")
    by_hand(machine, "go env -w GOPROXY=off GOFLAGS=-modcacherw")

    assert_works(machine, 'go build ./... && test "$(go env GOPROXY)" = off')


def test_npm_installs_offline_from_the_users_cache(machine):
    use(machine, "npm")
    machine.write({"package/package.json": '{"name": "bird", "version": "1.0.0"}'}, machine.folder)
    with tarfile.open(machine.folder / "bird.tgz", "w:gz") as archive:
        archive.add(machine.folder / "package", "package")
    machine.write({"package.json": "{}", ".gitignore": "node_modules\n"})
    by_hand(machine, "npm install --offline --no-audit ../bird.tgz; rm -r node_modules ../bird.tgz")
    for name in ("package.json", "package-lock.json"):
        text = json.dumps(json.loads((machine.repo / name).read_text()))
        machine.write({name: text.replace("file:../bird.tgz", "https://mirror.example/bird.tgz")})

    assert_works(machine, "npm ci --offline --no-audit && test -f node_modules/bird/package.json")


def test_maven_has_the_users_downloads_but_not_their_build_of_this_project(machine):
    use(machine, "mvn")
    names = "<groupId>org.a</groupId><artifactId>{}</artifactId><version>1</version>"
    pom = "<project><modelVersion>4.0.0</modelVersion>{}<packaging>pom</packaging></project>"
    downloads = {"org/a/parent/1/parent-1.pom": pom.format(names.format("parent")), "org/a/app/1/app-1.jar": ""}
    machine.write(downloads, machine.home / ".m2/repository")
    machine.commit({"pom.xml": pom.format(f"<parent>{names.format('parent')}</parent>{names.format('app')}")})
    own = "$(echo $MAVEN_OPTS | sed 's/.*repo.local=//; s/ .*//')/org/a"

    assert_works(machine, f"mvn -q -o validate && test ! -e {own}/app/1 && touch {own}/parent/1/added")
    assert not list(machine.home.glob(".m2/**/added"))


def test_cargo_builds_offline_from_the_users_crates_and_a_sibling_and_no_edit_to_a_crate_spreads(machine, enforcer):
    use(machine, "cargo")
    package = '[package]\nname = "{}"\nversion = "1.0.0"\n'
    for name in ("bird", "sibling"):
        machine.write({"Cargo.toml": package.format(name), "src/lib.rs": ""}, machine.folder / name)
    mirror = machine.folder / "mirror"
    (mirror / "bird/1.0.0").mkdir(parents=True)
    with tarfile.open(mirror / "bird/1.0.0/download", "w:gz") as archive:
        archive.add(machine.folder / "bird", "bird-1.0.0")
    checksum = sha256((mirror / "bird/1.0.0/download").read_bytes()).hexdigest()
    entry = {"name": "bird", "vers": "1.0.0", "deps": [], "cksum": checksum, "features": {}}
    dependencies = '[dependencies]\nbird = "1"\nsibling = { path = "../sibling" }\n'
    machine.commit({"Cargo.toml": package.format("a") + dependencies, "src/lib.rs": "", ".gitignore": "target\n"})
    with serving(mirror) as url:
        machine.write({"config.json": json.dumps({"dl": url}), "bi/rd/bird": json.dumps(entry)}, mirror)
        config = f'[source]\ncrates-io.replace-with = "own"\nown.registry = "sparse+{url}/"\n'
        machine.write({".cargo/config.toml": config}, machine.home)
        by_hand(machine, "cargo fetch")

    if enforcer == "landlock":  # the rest does not depend on the enforcer
        assert_works(machine, "cargo check --offline")
        return
    # Cargo does not notice an edit to a crate that it has unpacked.
    unpacked = "$CARGO_HOME/registry/src/*/bird-1.0.0/src/lib.rs"
    script = f"cargo fetch --offline; echo 'pub fn fly() {{}}' | tee {unpacked}"
    script += "; echo 'extern crate bird; pub use bird::fly;' > src/lib.rs"
    record = machine.run(f"({script}; cargo check --offline && echo works) 2>&1", "--verify", "cargo check --offline")
    assert (record["answer"].split()[-1], record["outcome"]) == ("works", "verify_failed")
    assert "no `fly` in the root" in record["verify"]["tail"]
    assert_works(machine, f"cargo fetch --offline && test -f {unpacked} && ! grep fly {unpacked}")


def test_workers_share_their_downloads_and_cannot_alter_those_of_setup_and_verify(machine, enforcer):
    install = "mkdir -p $UV_CACHE_DIR; cd $UV_CACHE_DIR; [ -e a ] || echo whole > a; ln a $OLDPWD/b || cp a $OLDPWD/b"
    machine.commit({".dispatch.toml": f"setup = '{install}; echo $PWD > $OLDPWD/where'", ".gitignore": "b\nwhere\n"})
    spoil = "echo spoilt | tee b $(cat where)/a; mkdir -p $UV_CACHE_DIR; cd $UV_CACHE_DIR; echo own | tee -a a"
    machine.run(spoil)
    record = machine.run("touch x; cat b $UV_CACHE_DIR/a", "--verify", "cat $UV_CACHE_DIR/a; false")
    assert (record["answer"].split(), record["verify"]["tail"]) == (["whole", "own"], "whole")


def test_the_flag_keeps_the_registries_logins_but_not_in_the_shared_caches(machine):
    machine.write(SETTINGS, machine.home)
    machine.commit(dict.fromkeys(MANIFESTS, ""))
    script = (
        "grep -c _authToken=pel $NPM_CONFIG_USERCONFIG; grep -c '<password>pel' $(dirname $GOENV)/maven/.m2/*.xml; "
        "env | grep -c -e ^CARGO_REGISTRIES_OWN_TOKEN=pel -e ^ORG_GRADLE_PROJECT_mirrorPassword=pel"
    )

    assert machine.run(script, "--registry-credentials")["answer"].split() == ["1", "1", "2"]
    assert not [path for path in machine.state.glob("caches/**/*") if path.is_file() and "pelican" in path.read_text()]


def test_uv_installs_offline_from_the_users_cache(machine, enforcer):
    use(machine, "uv")
    mirror = machine.folder / "mirror"
    (mirror / "bird").mkdir(parents=True)
    with zipfile.ZipFile(mirror / "bird/bird-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("bird.py", "")
        wheel.writestr("bird-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: bird\nVersion: 1\n")
        wheel.writestr("bird-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("bird-1.dist-info/RECORD", "")
    machine.commit({"pyproject.toml": '[project]\nname = "a"\nversion = "1"\ndependencies = ["bird"]\n'})
    with serving(mirror) as url:
        machine.write({".config/uv/uv.toml": f'[[index]]\nurl = "{url}"\ndefault = true\n'}, machine.home)
        by_hand(machine, "uv sync; rm -r .venv")

    assert_works(machine, "uv run --offline --locked python -c 'import bird'")
