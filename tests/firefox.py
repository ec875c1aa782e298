"""The system's Firefox, over WebDriver BiDi. Playwright needs commands that its long-term release lacks."""

import json
import shutil
import subprocess
import time
from contextlib import contextmanager

from served import PATIENCE
from websockets.sync.client import connect

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
SETTINGS = {
    "media.navigator.streams.fake": True,  # A camera that shows plain colours.
    "media.navigator.permission.disabled": True,
    "network.dns.disabled": True,  # So that it reaches only the test's server, whose address is a number.
}


@contextmanager
def firefox(profile):
    lines = [f'user_pref("{name}", {json.dumps(value)});\n' for name, value in SETTINGS.items()]
    (profile / "user.js").write_text("".join(lines))
    command = [FIREFOX, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(line.split()[-1] for line in process.stderr if "BiDi listening on" in line)
            with connect(f"{address}/session", proxy=None, open_timeout=PATIENCE, ping_interval=None) as socket:
                yield Tab(socket)
        finally:
            process.terminate()


class Tab:
    """Elements are named by a selector and a text that they contain, and are waited for."""

    def __init__(self, socket):
        self._socket = socket
        self._send("session.new", capabilities={"alwaysMatch": {"acceptInsecureCerts": True}})
        self._tab = {"context": self._send("browsingContext.create", type="tab")["context"]}
        self._send("browsingContext.setViewport", viewport={"width": 1280, "height": 1000}, **self._tab)

    def open(self, address):
        self._send("browsingContext.navigate", url=address, wait="complete", **self._tab)

    def find(self, selector, text=""):
        script = f"[...document.querySelectorAll({selector!r})].find(each => each.textContent.includes({text!r}))"
        deadline = time.monotonic() + PATIENCE / 3
        while time.monotonic() < deadline:
            found = self._send("script.evaluate", expression=script, target=self._tab, awaitPromise=False)["result"]
            if "sharedId" in found:
                return {"sharedId": found["sharedId"]}
            time.sleep(0.1)
        raise AssertionError(f"there is no {selector} with {text!r}")

    def choose(self, selector, path):
        self._send("input.setFiles", element=self.find(selector), files=[str(path)], **self._tab)

    def click(self, selector, text="", start=(0, 0), end=(0, 0)):
        """Drags, if `start` and `end` differ. They are pixels from the element's centre."""
        origin = {"type": "element", "element": self.find(selector, text)}
        first, second = ({"type": "pointerMove", "x": x, "y": y, "origin": origin} for x, y in (start, end))
        down, up = ({"type": f"pointer{way}", "button": 0} for way in ("Down", "Up"))
        self._act("pointer", [first, down, second, up])

    def type(self, text):
        self._act("key", [{"type": f"key{way}", "value": letter} for letter in text for way in ("Down", "Up")])

    def _act(self, device, actions):
        self._send("input.performActions", actions=[{"type": device, "id": device, "actions": actions}], **self._tab)

    def _send(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        answer = json.loads(self._socket.recv(PATIENCE))
        assert answer["type"] == "success", answer
        return answer["result"]
