"""A running dashboard, and a browser for it."""

import subprocess
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import httpx
import msgspec
from playwright.sync_api import sync_playwright

from dispatch_core import api
from dispatch_scaffold.isolation import scratch_environment
from harness.machine import DISPATCH, need

_STAY_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--no-pings", "--no-proxy-server"]
_NO_GPU = ["--disable-gpu", "--disable-software-rasterizer"]  # emulating one is slower than going without


@contextmanager
def chromium():
    program = need("chromium")
    with TemporaryDirectory() as home, sync_playwright() as playwright:
        arguments = _STAY_OFFLINE + _NO_GPU
        browser = playwright.chromium.launch(executable_path=program, args=arguments, env=scratch_environment(home))
        yield browser
        browser.close()


class Dashboard:
    def __init__(self, machine, arguments=("--no-open",), program=(DISPATCH,)):
        self._log = machine.folder / "dashboard.log"
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*program, "dashboard", *arguments],
                env=machine.env,
                cwd=machine.repo,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        self.url = self.process.stdout.readline().strip()
        assert self.url, self._log.read_text()
        self.origin, self.token, _ = self.url.rsplit("/", 2)
        # A kept connection could be reused just as the server closes it for being idle.
        limits = httpx.Limits(max_keepalive_connections=0)
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False, verify=False, limits=limits)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.http.close()
        self.process.terminate()
        self.process.communicate()
        assert "Traceback" not in (log := self._log.read_text()), log

    def get(self, route, **query):
        reply = self.http.get(f"api/{route}", params=query)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def post(self, route, **body):
        return self.http.post(f"api/{route}", json=body, headers={"origin": self.origin})


def panel(page, name):
    return page.get_by_role("group", name=name, exact=True)


def confirm(page, button, answer=None):
    page.locator(".detail").get_by_role("button", name=button, exact=True).click()
    page.get_by_role("dialog").get_by_role("button", name=answer or button, exact=True).click()


def cut_off(box):
    """The text of whatever in the box is wider than its place. The name of a tool may be."""
    return box.evaluate(
        """box => [box, ...box.querySelectorAll(":not(.step b)")]
            .filter((each) => each.clientWidth && each.scrollWidth > each.clientWidth + 1)
            .map((each) => each.textContent)"""
    )


def store_sessions(machine, count):
    """Finished sessions, older than any that is run, without the cost of running them. Newest first."""
    ids = [f"0{number:012}" for number in range(count)]
    for number, name in enumerate(ids):
        record = api.Record(
            id=name,
            backend="sh2" if number % 2 else "sh",
            title=f"Stored task {number}",
            state="finished",
            outcome="no_change",
            repository=str(machine.repo),
            workspace=str(machine.repo),
            sandbox=api.Sandbox("workspace-write", "landlock"),
        )
        record.finished_at = record.started_at
        machine.write(
            {"meta.json": "{}", "status.json": msgspec.json.encode(record)}, machine.state / "sessions" / name
        )
    return ids[::-1]
