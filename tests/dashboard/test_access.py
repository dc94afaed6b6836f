"""Who may use the dashboard, and how it starts and stops."""

import signal
import socket

import psutil
import pytest

from harness.machine import eventually

from .served import Dashboard, store_sessions


def test_every_request_needs_the_token_and_a_valid_host_and_a_write_needs_the_origin(machine, dashboard):
    [name] = store_sessions(machine, 1)
    http, origin = dashboard.http, dashboard.origin
    port = origin.rpartition(":")[2]
    for path in ("", "js/main.js", "api/sessions", f"api/sessions/{name}"):
        assert http.get(path).status_code == 200
        assert http.get(path, headers={"host": f"localhost:{port}"}).status_code == 200
        for host in (f"elsewhere.invalid:{port}", "127.0.0.1", f"127.0.0.1:{port}.elsewhere.invalid"):
            assert http.get(path, headers={"host": host}).status_code == 403
        for prefix in ("", dashboard.token[:-1] + "/", dashboard.token + "x/", "é/"):
            refusal = http.get(f"{origin}/{prefix}{path}")
            assert refusal.status_code == 403
            assert dashboard.token not in refusal.text + str(refusal.headers)

    kill = f"api/sessions/{name}/kill"
    for headers in ({}, {"origin": "null"}, {"origin": "http://127.0.0.1"}, {"origin": "http://elsewhere.invalid"}):
        assert http.post(kill, headers=headers).status_code == 403
    assert http.post(kill, headers={"origin": origin}).status_code == 200
    assert http.get(kill).status_code == 405

    headers = http.get("").headers
    assert "default-src 'none'" in headers["content-security-policy"]
    assert "unsafe" not in headers["content-security-policy"]
    assert "set-cookie" not in headers
    listening = [each for each in psutil.Process(dashboard.process.pid).net_connections() if each.status == "LISTEN"]
    assert [each.laddr.ip for each in listening] == ["127.0.0.1"]


def test_bad_requests_are_refused_with_a_reason_and_can_change_no_other_setting(machine, dashboard):
    [name] = store_sessions(machine, 1)
    http, own = dashboard.http, {"origin": dashboard.origin}
    assert "No session matches" in http.get("api/sessions/nothing").json()["error"]
    assert "no such conversation" in http.get("api/claude/%2e%2e/events").json()["error"]
    assert http.get("%2e%2e/command.py").status_code == 404
    assert http.get("api/sessions?limit=many").status_code == 400
    assert http.get(f"api/sessions/{name}/events?after=-1").status_code == 400
    for body in (b"{", b"[]", b'{"text": "\xff"}'):
        assert http.post(f"api/sessions/{name}/resume", content=body, headers=own).status_code == 400
    assert http.post(f"api/sessions/{name}/resume", content=b" " * ((11 << 20) + 1), headers=own).status_code == 413

    assert "unknown field" in dashboard.post(f"sessions/{name}/resume", seen="", text="go", allow_write=["/"]).text
    assert "unknown field" in dashboard.post("backends/sh/model", model="m", executable="other").text
    assert dashboard.post("backends/sh.options/model", model="m").status_code == 409
    assert dashboard.post("backends/sh/model", model="--flag").status_code == 409
    assert dashboard.post("backends/sh/model", model='m"\nexecutable = "other').status_code == 409
    assert not (machine.state / "config.toml").exists()


def test_the_browser_is_opened_without_showing_a_worker_the_token(machine, enforcer, gate):
    told = machine.gates / "told"
    machine.write({"browser": f'#!/bin/sh\necho "$@" > {told}\n'}, machine.folder)
    (machine.folder / "browser").chmod(0o755)
    machine.env["BROWSER"] = str(machine.folder / "browser")
    # The worker is older than the dashboard's folder.
    script = f"echo ready\n{gate('go')}cat {told} $(sed s,file://,, {told}) 2>&1; true"
    worker = machine.run(script, "--background")
    eventually(lambda: machine.json("show", worker["id"])["step"])

    with Dashboard(machine, arguments=()) as dashboard:
        address = eventually(lambda: told.exists() and told.read_text().strip())
        [signpost] = (machine.state / "extensions/dashboard").iterdir()
        assert address == signpost.as_uri()
        assert dashboard.url in signpost.read_text()
        server = psutil.Process(dashboard.process.pid)
        assert dashboard.token not in str((server.cmdline(), server.environ()))
        gate.open("go")
        answer = machine.json("wait", worker["id"])["answer"]
        assert f"cat: {signpost}: " in answer
        assert dashboard.token not in answer
    assert not signpost.exists()


def test_a_taken_port_is_named_and_ctrl_c_stops_it_while_a_page_listens(machine, dashboard):
    port = dashboard.origin.rpartition(":")[2]
    second = machine.dispatch("dashboard", "--no-open", "--port", port)
    assert (second.returncode, second.stdout) == (2, "")
    assert f"Cannot listen on port {port}" in second.stderr

    with dashboard.http.stream("GET", "api/changes?sessions=all") as stream:
        lines = stream.iter_lines()
        assert "data: sessions" in lines
        dashboard.process.send_signal(signal.SIGINT)
        assert not any(lines)
    assert dashboard.process.wait() == 0
    with Dashboard(machine, ["--no-open", "--port", port]) as again:
        assert again.origin == dashboard.origin
        assert again.http.get(dashboard.url).status_code == 403


@pytest.mark.parametrize("ending", ["it is answered", "its sender leaves", "a second Ctrl-C"])
def test_ctrl_c_waits_for_a_request_that_is_under_way(machine, dashboard, ending):
    [name] = store_sessions(machine, 1)
    host, server = dashboard.origin.removeprefix("http://"), psutil.Process(dashboard.process.pid)
    head = f"POST /{dashboard.token}/api/sessions/{name}/kill HTTP/1.1\r\nhost: {host}\r\norigin: http://{host}\r\n"
    with socket.create_connection(host.split(":")) as client, client.makefile("rb") as replies:
        client.sendall(f"{head}content-length: 2\r\nexpect: 100-continue\r\n\r\n".encode())
        assert b"100 Continue" in replies.readline()
        server.send_signal(signal.SIGINT)
        eventually(lambda: all(each.status != "LISTEN" for each in server.net_connections()))
        if ending == "it is answered":
            client.sendall(b"{}")
            assert b"200 OK" in replies.read()
        elif ending == "a second Ctrl-C":
            server.send_signal(signal.SIGINT)
            assert dashboard.process.wait() == -signal.SIGINT
            return
    assert dashboard.process.wait() == 0
