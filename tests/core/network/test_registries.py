"""Registries are learnt from the user's own tools, and never from a repository."""

import io
import json
import os
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from dispatch_core.network.registries import configured_registries
from dispatch_core.toolchain.registry import installed
from harness.machine import need

MIRROR = "https://me:secret@mirror.test:8443/path"
SETTINGS = {
    "pip.conf": {".config/pip/pip.conf": f"[global]\n# index-url = https://old.test\nExtra-Index-URL =\n  {MIRROR}\n"},
    "uv.toml": {".config/uv/uv.toml": f'python-install-mirror = "https://no.test"\n[[index]]\nurl = "{MIRROR}"\n'},
    ".npmrc": {".npmrc": f"; registry=https://old.test\n@acme:registry = {MIRROR}\nproxy=http://no.test\n"},
    ".yarnrc": {".yarnrc": f'registry "{MIRROR}"\n'},
    ".yarnrc.yml": {".yarnrc.yml": f'npmScopes:\n  acme:\n    npmRegistryServer: "{MIRROR}"\n'},
    "bunfig": {".bunfig.toml": f'[install]\nregistry = {{ url = "{MIRROR}" }}\n'},
    "go": {".config/go/env": f"GOPROXY={MIRROR},direct\nGOSUMDB=off\n"},
    "cargo": {".cargo/config.toml": f'[source.own]\nregistry = "sparse+{MIRROR}"\n[http]\nproxy = "http://no.test"\n'},
    "maven": {
        ".m2/settings.xml": "<settings xmlns='http://no.test'><!-- <mirror><url>https://old.test</url></mirror> -->"
        f"<mirrors><mirror><url>{MIRROR}</url></mirror></mirrors></settings>"
    },
    "gradle": {".gradle/init.d/m.gradle.kts": f'// url = "https://old.test"\nmaven {{ url = uri("{MIRROR}") }}\n'},
}


@pytest.mark.parametrize("files", SETTINGS.values(), ids=SETTINGS)
def test_a_mirror_is_found_in_the_users_settings_and_not_in_the_repositorys(inside, files):
    def found():
        return {(host.name, host.port) for host in configured_registries(installed())}

    systems = found()
    inside.write(files)
    assert found() == systems
    inside.write({name: "\ufeff" + text.replace("\n", "\r\n") for name, text in files.items()}, inside.home)
    assert found() - systems == {("mirror.test", 8443)}


class Offline:
    """Runs the real tools, and asks no registry."""

    def __init__(self, machine, path):
        self._machine, self._path = machine, path

    def find(self, program):
        return Path(need(program, self._path)).resolve() if program in ("mvn", "npm", "pip", "cargo") else None

    def run(self, argv):
        env = {"PATH": self._path, "COLUMNS": "1000", "RUSTUP_HOME": os.path.expanduser("~/.rustup")}
        return self._machine.execute(["/usr/bin/env", *argv], cwd=self._machine.home, env=env).stdout


@pytest.mark.parametrize(
    ("name", "program"), [("python", "uv"), ("node", "npm"), ("go", "go"), ("rust", "cargo"), ("jvm", "mvn")]
)
def test_each_real_tool_tells_its_default_registry(machine, name, program):
    path = f"{machine.env['PATH']}:{os.environ['PATH']}"
    need(program, path)
    toolchain = next(toolchain for toolchain in installed() if toolchain.name == name)

    urls = toolchain.call(
        "network", "dispatch_default_registries", env={}, home=machine.home, tools=Offline(machine, path)
    )

    assert urls and all(url.startswith("https://") for url in urls)


def wheel():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("tiny.py", "")
        archive.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        archive.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr("tiny-1.dist-info/RECORD", "")
    return content.getvalue()


def test_an_index_and_the_host_of_its_files_are_reached_and_a_repositorys_index_is_not(machine, company):
    need("uv", machine.env["PATH"])
    file = "http://files.test/tiny-1-py3-none-any.whl"
    page = f'<a href="{file}">tiny-1-py3-none-any.whl</a>'.encode()
    company.pages |= {"http://index.test/simple/tiny/": page, "http://index.test/simple/pip/": page, file: wheel()}
    machine.env["UV_DEFAULT_INDEX"] = "http://index.test/simple"
    machine.commit({"a.py": "", "uv.toml": '[[index]]\nurl = "http://repository.test/simple"\n'})
    script = f"""
        uv pip install -q --no-config --python {sys.executable} --target "$TMPDIR/t" tiny 2>&1 && echo installed
        curl -s -o /dev/null -w '%{{http_code}}\\n' http://repository.test/simple
    """

    assert machine.run(script)["answer"] == "installed\n403"


def test_a_registry_on_loopback_is_bridged(machine, serve):
    need("npm", machine.env["PATH"])
    registry, manifest = serve(), b'{"name": "tiny", "version": "1.0.0"}'
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo("package/package.json")
        member.size = len(manifest)
        archive.addfile(member, io.BytesIO(manifest))
    version = json.loads(manifest) | {"dist": {"tarball": f"{registry.url}/tiny.tgz"}}
    listing = {"name": "tiny", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
    registry.pages |= {"/tiny": json.dumps(listing).encode(), "/tiny.tgz": content.getvalue()}
    machine.write({".npmrc": f"registry={registry.url}\n"}, machine.home)
    machine.commit({"package.json": "{}"})

    record = machine.run("npm install --silent --no-audit --no-save --fetch-retries=0 tiny; ls node_modules")

    assert record["answer"] == "tiny"


def test_a_program_in_the_checkout_is_never_asked(machine, company):
    witness = machine.folder / "asked"
    machine.commit({"go.mod": "module m\n", "bin/go": f"#!/bin/sh\ntouch {witness}; echo http://other.test\n"})
    (machine.repo / "bin/go").chmod(0o755)
    machine.env["PATH"] = f"{machine.repo}/bin:{machine.env['PATH']}"

    record = machine.run("curl -s -o /dev/null -w '%{http_code}\\n' http://other.test")

    assert (record["answer"], witness.exists()) == ("403", False)


def test_maven_downloads_through_the_proxy(machine, company):
    need("mvn", machine.env["PATH"])
    coordinates = "<modelVersion>4.0.0</modelVersion><groupId>g</groupId><version>1</version>"
    parent = f"<project>{coordinates}<artifactId>parent</artifactId><packaging>pom</packaging></project>"
    company.pages["http://maven.mirror.test/g/parent/1/parent-1.pom"] = parent.encode()
    mirror = "<mirror><id>m</id><mirrorOf>central</mirrorOf><url>http://maven.mirror.test</url></mirror>"
    inherits = "<parent><groupId>g</groupId><artifactId>parent</artifactId><version>1</version></parent>"
    machine.commit({
        "pom.xml": f"<project>{coordinates}{inherits}<artifactId>child</artifactId></project>",
        "settings.xml": f"<settings><mirrors>{mirror}</mirrors></settings>",
    })  # fmt: skip
    # A pattern is not bridged, and without the JVM's own variable only Maven's is left to lead it to the proxy.
    script = 'env -u JAVA_TOOL_OPTIONS mvn -q -s settings.xml -Dmaven.repo.local="$TMPDIR/m2" validate >&2; echo $?'

    record = machine.run(script, "--allow-host", "*.mirror.test")

    assert record["answer"] == "0"


def test_a_registrys_login_needs_a_flag_or_a_setting(machine):
    machine.write({".npmrc": "registry=http://mirror.test/\n//mirror.test/:_authToken=npm-login\n"}, machine.home)
    machine.commit({"package.json": "{}"})
    script = 'cat "${npm_config_userconfig:-$NPM_CONFIG_USERCONFIG}" | grep -c _authToken; true'

    assert machine.run(script)["answer"] == "0"
    assert machine.run(script, "--registry-credentials")["answer"] == "1"
    machine.configure("registry_credentials = true\n")
    assert machine.run(script)["answer"] == "1"
