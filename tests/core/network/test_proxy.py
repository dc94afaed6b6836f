"""What a worker, `setup` and verify can reach."""

import errno
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from base64 import b64encode
from glob import glob
from pathlib import Path

import pytest

from dispatch_core.network.direct import DirectConnections
from dispatch_core.network.hosts import parse_host
from dispatch_core.network.reach import Reach
from dispatch_core.sandbox.policy import Policy
from harness.machine import eventually, need

own_network = pytest.mark.skipif(sys.platform != "linux", reason="only bubblewrap has namespaces")


@pytest.fixture(autouse=True)
def tools(machine):
    need("curl")
    if sys.platform == "linux":
        need("bwrap")


def status_of(*urls, options=""):
    """A script that prints the status of each URL: 000 if nothing listens there."""
    return "".join(f"curl -s {options} -o /dev/null -w '%{{http_code}} ' {url}\n" for url in urls) + "echo\n"


def statuses(record):
    return record["answer"].split()


def refused(machine, record):
    return (machine.state / "sessions" / record["id"] / "refused-hosts.log").read_text().split()


def test_only_the_worker_reaches_its_backends_hosts(machine, enforcer, company):
    machine.configure('[backends.sh]\nhosts = ["*.vendor.test"]\n')
    script = status_of("http://api.vendor.test", "http://given.test", "http://other.test", "http://given.test:81")
    verify = status_of("http://api.vendor.test", "http://given.test") + "false"

    record = machine.run(f"{script}touch b", "--allow-host", "given.test", "--verify", verify)

    assert statuses(record) == ["200", "200", "403", "403"]
    assert record["verify"]["tail"].split()[-2:] == ["403", "200"]
    assert {request for request, _ in company.seen} == {"GET http://api.vendor.test/", "GET http://given.test/"}
    assert set(refused(machine, record)) == {"other.test:80", "given.test:81", "api.vendor.test:80"}
    expected = set() if enforcer == "bubblewrap" else {"loopback"}
    assert {"network", "loopback"}.intersection(record["sandbox"]["not_held"]) == expected


def test_the_users_proxy_is_chained_and_its_password_stays_outside(machine, company, serve):
    direct = serve(address="127.0.0.2" if sys.platform == "linux" else "127.0.0.1")
    machine.env |= {"npm_config_https_proxy": machine.env["HTTPS_PROXY"], "NO_PROXY": "127.0.0.0/8"}
    machine.write({"upload": os.urandom(3_000_000)})
    script = f"""
        curl -sp http://given.test:443/inside; echo
        curl -s --noproxy '' --data-binary @upload -H 'Expect: 100-continue' {direct.url} | cmp - upload && echo same
        curl -s http://given.test http://other.test; env | grep -c word; true
    """

    record = machine.run(script, "--allow-host", "given.test", "--allow-host", direct.url.removeprefix("http://"))

    assert record["answer"].splitlines() == [
        "hello",
        "same",
        "hellodispatch's sandbox refused other.test:80: it is not among the allowed hosts. "
        "--allow-host other.test:80 allows it.",
        "0",
    ]
    login = f"Basic {b64encode(b'me:pass@word').decode()}"
    assert [(request, headers.get("Proxy-Authorization")) for request, headers in company.seen] == [
        ("CONNECT given.test:443", login),
        ("GET /inside", None),
        ("GET http://given.test/", login),
    ]
    assert [request for request, _ in direct.seen] == ["POST /"]


def test_a_socks_proxy_is_chained_too(machine):
    heard = []

    def answer_once():
        with listener.accept()[0] as client:
            for reply in (b"\5\2", b"\1\0", b"\5\0\0\1\0\0\0\0\0\0", b"HTTP/1.0 204 Fine\r\n\r\n"):
                heard.append(client.recv(1000))
                client.sendall(reply)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer_once, daemon=True).start()
        machine.env["ALL_PROXY"] = f"socks5h://me:pw@127.0.0.1:{listener.getsockname()[1]}"
        record = machine.run(status_of("http://given.test"), "--allow-host", "given.test")

    assert statuses(record) == ["204"]
    assert heard[1:3] == [b"\1\2me\2pw", b"\5\1\0\3\x0agiven.test\0\x50"]


def test_a_request_that_is_not_for_a_proxy_gets_an_error_and_harms_no_other(machine, company):
    script = status_of("$http_proxy/", "http://given.test")
    assert statuses(machine.run(script, "--allow-host", "given.test")) == ["400", "200"]


@own_network
def test_the_users_dev_server_is_reached_only_when_it_is_named(machine, serve):
    server = serve()
    urls = [server.url, f"http://localhost:{server.port}"]
    script = status_of(*urls) + status_of(server.url, options="--noproxy ''")

    closed = machine.run(f"{script}touch b", "--verify", f"curl -s {server.url}")
    assert (statuses(closed), closed["verify"]["status"], server.seen) == (["000", "000", "403"], "failed", [])

    for flags in (["--allow-host", f"localhost:{server.port}"], ["--network", "open"]):
        record = machine.run(f"{status_of(*urls)}touch b", "--verify", f"curl -s {server.url}", *flags)
        assert (statuses(record), record["verify"]["status"]) == (["200", "200"], "passed")


@own_network
def test_a_backend_that_names_no_hosts_keeps_its_network_and_says_so(machine, serve):
    server = serve()
    assert "network stays open" not in machine.dispatch("doctor", "sh").stdout
    machine.configure("[backends.sh]\nhosts = false\n")

    record = machine.run(f"{status_of(server.url)}touch b", "--verify", f"curl -s {server.url}")

    assert (statuses(record), record["verify"]["status"]) == (["200"], "failed")
    assert {"network", "loopback"} <= set(record["sandbox"]["not_held"])
    assert "network stays open" in machine.dispatch("doctor", "sh").stdout


@own_network
def test_the_base_starts_early_behind_the_proxy_unless_it_could_share_a_service(machine, company):
    machine.commit({"go.mod": "module m\n"})
    machine.env["GOPROXY"] = "http://modules.test"
    options = ("while [ ! -e go ]; do sleep 0.05; done", "--verify", "curl -s http://modules.test", "--background")
    runs = [machine.run(*options, *flags) for flags in (["--allow-host", "localhost:5432"], ["--network", "open"], [])]
    *sharing, alone = (machine.state / "sessions" / run["id"] / "early-base.log" for run in runs)

    eventually(lambda: alone.exists() and "hello" in alone.read_text())

    assert not any(log.exists() for log in sharing)
    for run in runs:
        machine.json("kill", run["id"])


@own_network
def test_two_runs_bind_one_port_and_no_process_outlives_them(machine):
    meeting = machine.folder / "meeting"
    meeting.mkdir()
    program = f"""
import os, socket, time
server = socket.create_server((socket.gethostname(), 5173))
socket.create_connection(("localhost", 5173))
os.mkdir("{meeting}/" + os.environ["DISPATCH_RUN_MARK"])
while len(os.listdir("{meeting}")) < 2: time.sleep(0.02)
print("bound")
"""
    script = f"curl -s http://other.test >/dev/null; python - <<'END'\n{program}END"
    runs = [machine.run(script, "--allow-write", meeting, "--background", "--max-runtime", "60") for _ in range(2)]

    assert [machine.json("wait", run["id"])["answer"] for run in runs] == ["bound", "bound"]
    eventually(lambda: not machine.processes())


@own_network
def test_a_program_that_ignores_the_proxy_reaches_the_named_hosts_and_no_other(machine, company):
    need("node"), need("java")
    program = """class Get { public static void main(String[] urls) throws Exception {
        System.out.println(new String(new java.net.URL(urls[0]).openStream().readAllBytes())); } }"""
    machine.write({"Get.java": program})
    fetch = "fetch(process.argv[1]).then(reply => reply.text()).catch(() => 'failed').then(console.log)"
    script = f"""
        node -e "{fetch}" http://given.test; node -e "{fetch}" http://other.test
        java -XX:TieredStopAtLevel=1 Get.java http://given.test 2>&1
    """
    assert statuses(machine.run(script, "--allow-host", "given.test")) == ["hello", "failed", "hello"]


@own_network
def test_under_landlock_a_program_that_ignores_the_proxy_reaches_only_its_own_servers_and_the_named(machine, serve):
    machine.env["DISPATCH_SANDBOX_ENFORCER"] = "landlock"
    named = serve(address="127.0.0.2")
    program = f"""if True:
        import ctypes, errno, os, socket, time
        ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)  # which would hide its memory
        open("began", "w")
        while not os.path.lexists("{machine.gates}/port"):
            time.sleep(0.02)
        later = int(os.readlink("{machine.gates}/port"))
        def attempt(family, address):
            print(errno.errorcode.get(socket.socket(family).connect_ex(address), "ok"))
        own, own_file = socket.create_server(("127.0.0.1", 0)), socket.socket(socket.AF_UNIX)
        own_file.bind(os.environ["TMPDIR"] + "/own")
        own_file.listen()
        for address in (own.getsockname(), ("127.0.0.2", {named.port}), ("127.0.0.1", later)):
            attempt(socket.AF_INET, address)
        os.chdir(os.environ["TMPDIR"])
        for path in ("own", "{machine.home}/engine.sock"):
            attempt(socket.AF_UNIX, path)
    """
    machine.write({"attempts.py": program})

    with socket.socket(socket.AF_UNIX) as engine:
        engine.bind(f"{machine.home}/engine.sock")
        engine.listen()
        run = machine.run("python attempts.py", "--allow-host", f"127.0.0.2:{named.port}", "--background")
        eventually(Path(run["workspace"], "began").exists)
        users = serve()
        (machine.gates / "port").symlink_to(str(users.port))
        record = machine.json("wait", run["id"])

    assert statuses(record) == ["ok", "ok", "ECONNREFUSED", "ok", "ENOENT"]
    assert refused(machine, record) == [f"localhost:{users.port}"]


@own_network
@pytest.mark.skipif(os.getuid() != 0, reason="only root can act as another user")
def test_on_a_shared_network_another_user_cannot_use_the_proxy(machine, company):
    machine.env["DISPATCH_SANDBOX_ENFORCER"] = "landlock"
    script = f"echo $http_proxy > draft; mv draft address; until [ -e {machine.gates}/go ]; do sleep 0.05; done"
    run = machine.run(script, "--allow-host", "given.test", "--background")
    address = Path(run["workspace"], "address")
    eventually(address.exists)

    def fetch(user):
        argv = ["curl", "-s", "-x", address.read_text().strip(), "http://given.test"]
        return subprocess.run(argv, user=user, env={"PATH": os.defpath}, capture_output=True, text=True).stdout

    assert (fetch("root"), fetch("nobody")) == ("hello", "This proxy belongs to another user.\n")
    (machine.gates / "go").touch()
    machine.json("wait", run["id"])


@own_network
def test_on_a_shared_network_another_machine_is_reached_only_if_it_is_named(tmp_path):
    hosts = [parse_host("192.0.2.1:5432"), parse_host("10.0.0.1", may_be_private=False)]
    direct = DirectConnections(Reach(hosts=hosts, checkout=tmp_path, answers=tmp_path, refusals=tmp_path), Policy({}))

    assert direct.objection(("192.0.2.1", 5432)) is None
    for other in (("192.0.2.1", 22), ("192.0.2.2", 5432), ("10.0.0.1", 443), ("2001:db8::1", 443)):
        assert direct.objection(other) == errno.ENETUNREACH


@pytest.fixture
def postgres():
    """A real server's port. It also has a Unix socket in /tmp, as by default outside Debian."""
    programs = os.pathsep.join([*glob("/usr/lib/postgresql/*/bin"), os.environ["PATH"]])
    initdb, server = need("initdb", programs), need("postgres", programs)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folder = Path(tempfile.mkdtemp(dir="/tmp"))
    options = {"env": {"PATH": os.defpath}, "cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    if os.getuid() == 0:  # which it refuses to run as
        shutil.chown(folder, "nobody")
        options["user"] = "nobody"
    subprocess.run([initdb, "-D", "data", "-U", "tester", "-A", "trust", "--no-sync"], check=True, **options)
    with subprocess.Popen([server, "-D", "data", "-p", str(port), "-k", "/tmp", "-F"], **options) as process:
        status = folder / "data/postmaster.pid"
        eventually(lambda: status.exists() and "ready" in status.read_text())
        yield port
        process.terminate()
    shutil.rmtree(folder)


@own_network
def test_one_setting_gives_a_suite_the_users_database_by_port_and_by_socket(machine, enforcer, postgres):
    psql = need("psql")
    query = f"{psql} -p {postgres} -U tester -d postgres -Atc 'select 6 * 7'"
    verify = f"for host in localhost 127.0.0.1 /tmp; do {query} -h $host 2>/dev/null || echo no; done; false"

    assert machine.run("touch b", "--verify", verify)["verify"]["tail"].split()[-3:] == ["no", "no", "no"]
    machine.configure(f'allow_host = ["localhost:{postgres}"]\n')
    assert machine.run("touch b", "--verify", verify)["verify"]["tail"].split()[-3:] == ["42", "42", "42"]
