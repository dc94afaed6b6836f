"""Stock Firefox, driven through WebDriver BiDi. Playwright needs a build of its own."""

import json
import subprocess
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

from dispatch_scaffold.isolation import scratch_environment
from harness.machine import eventually, need

_ENTER = "\ue007"
# The first match in the page or its frame that holds the text, as the point to click.
_FIND = """(selector, text) => {
    const documents = [document, document.querySelector("iframe")?.contentDocument].filter(Boolean);
    const matches = documents.flatMap((each) => [...each.querySelectorAll(selector)]);
    const found = matches.find((each) => each.textContent.includes(text) && each.checkVisibility());
    if (!found) return "null";
    found.scrollIntoView({ block: "center" });
    const { x, y, width, height } = found.getBoundingClientRect();
    return JSON.stringify({ x: Math.round(x + width / 2), y: Math.round(y + height / 2) });
}"""


@contextmanager
def firefox(machine):
    """Yield the tab of a Firefox with a new profile."""
    home = machine.folder / "firefox"
    env, address = scratch_environment(home), home / "WebDriverBiDiServer.json"
    argv = [need("firefox-esr"), "--headless", "--profile", home, "--remote-debugging-port", "0"]
    with subprocess.Popen(argv, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            port = json.loads(eventually(lambda: address.exists() and address.read_text()))["ws_port"]
            with connect(f"ws://127.0.0.1:{port}/session", proxy=None, max_size=None) as socket:
                yield Tab(socket)
        finally:
            process.terminate()


class Tab:
    def __init__(self, socket):
        self.errors = []  # that the pages logged or threw
        self._socket, self._numbers = socket, count()
        self.send("session.new", capabilities={})
        self.context = self.send("browsingContext.create", type="tab")["context"]
        self.send("session.subscribe", events=["log.entryAdded"], contexts=[self.context])

    def send(self, method, **parameters):
        number = next(self._numbers)
        self._socket.send(json.dumps({"id": number, "method": method, "params": parameters}))
        while (message := json.loads(self._socket.recv(60))).get("id") != number:
            if message["params"].get("level") == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def go_to(self, url):
        self.send("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def wait_for(self, selector, text=""):
        call = {"functionDeclaration": _FIND, "target": {"context": self.context}, "awaitPromise": False}
        arguments = [{"type": "string", "value": value} for value in (selector, text)]
        return eventually(
            lambda: json.loads(self.send("script.callFunction", arguments=arguments, **call)["result"]["value"])
        )

    def click(self, selector):
        move = {"type": "pointerMove", **self.wait_for(selector)}
        self._perform("pointer", [move, *({"type": f"pointer{way}", "button": 0} for way in ("Down", "Up"))])

    def type(self, text):
        keys = text.replace("\n", _ENTER)
        self._perform("key", [{"type": f"key{way}", "value": key} for key in keys for way in ("Down", "Up")])

    def _perform(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self.send("input.performActions", context=self.context, actions=[source])
