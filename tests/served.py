"""A real `viewmatch serve` on a free loopback port, and pictures to send it."""

import os
import shutil
import signal
import subprocess
import sys
from functools import cache
from io import BytesIO
from urllib.parse import urlsplit

import httpx
import numpy as np
import pytest
from PIL import Image

from viewmatch import Gallery
from viewmatch.demo.rendering import clutter, on_backdrop, paste, render

PATIENCE = 300
"""Seconds. The first answer after an install waits for the kernels to be compiled."""
SCRATCH = 130, 200


class Served:
    def __init__(self, gallery, *options, token="", verify=True, home=None):
        """It has this `token`, or the one that it keeps in the folder `home`, or else none."""
        options += () if token or home else ("--no-token",)
        self.gallery = gallery
        self._command = [sys.executable, "-m", "viewmatch", "serve", str(gallery), *map(str, options)]
        self._environment = os.environ | {"VIEWMATCH_TOKEN": token}
        if home:
            self._environment |= dict.fromkeys(["HOME", "XDG_CONFIG_HOME", "APPDATA"], str(home))
        self.port = 0
        self.start()
        self.client = httpx.Client(base_url=self.url, timeout=PATIENCE, trust_env=False, verify=verify)

    def start(self):
        """After `stop`, this takes the same port again."""
        command = [*self._command, "--port", str(self.port)]
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE, env=self._environment, text=True)
        self.printed = self._process.stdout.readline().strip()
        assert self.printed, "the server did not start"
        self.url, self.port = self.printed.partition("/?")[0].rstrip("/"), urlsplit(self.printed).port

    def stop(self):
        self._process.send_signal(signal.SIGINT)
        self._process.stdout.close()
        return self._process.wait(PATIENCE)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.client.close()
        self.stop()

    def post(self, action, image, **fields):
        return self.client.post(f"/api/{action}", files={"image": ("query.jpg", image)}, data=fields)

    def counts(self):
        return {info["label"]: info["views"] for info in self.client.get("/api/labels").json()}

    def clear(self):
        with Gallery(self.gallery) as gallery:
            gallery.forget_view(*(view.id for view in gallery.views()))


def certificate_options(folder):
    """Makes a certificate for 127.0.0.1."""
    if not shutil.which("openssl"):
        pytest.skip("openssl is needed to make a certificate")
    certificate, key = folder / "cert.pem", folder / "key.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=viewmatch -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    return "--cert", certificate, "--key", key


def jpeg(pixels):
    file = BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=92)
    return file.getvalue()


@cache
def photo(name, yaw=0):
    return jpeg(on_backdrop(render(name, yaw)))


def tray(*taken):
    """A fixed camera's frame, with a thing on its `left`, its `right`, both or neither."""
    frame = clutter(480, 320, seed=4)
    for side in taken:
        paste(frame, render("box", 0), ({"left": 120, "right": 360}[side], 160))
    return jpeg(frame)


def teach_things(path):
    with Gallery(path) as gallery:
        for name in ("mug", "jar", "box"):
            for yaw in (0, 30):
                gallery.teach(photo(name, yaw), name, pose={"yaw": yaw})


def part(seed, scratched=False):
    """A tea box on a belt, a little different with each seed. The scratch is at `SCRATCH`."""
    noise = np.random.default_rng(seed)
    frame = np.full((320, 320, 3), 200, np.uint8)
    paste(frame, render("box", 0, size=300), 160 + noise.integers(-2, 3, 2))
    if scratched:
        frame[SCRATCH[1] - 8 : SCRATCH[1] + 8, SCRATCH[0] - 14 : SCRATCH[0] + 14] = 255, 0, 255
    return jpeg((frame + noise.normal(0, 2, frame.shape)).clip(0, 255).astype(np.uint8))


def teach_good_parts(path):
    with Gallery(path) as gallery:
        for seed in range(6):
            gallery.teach(part(seed), "tea")


def moving(places):
    """A frame for each place of a tea box before a shelf, and its box. At None, it is not there."""
    for place in places:
        frame = clutter(480, 320, seed=1)
        box = place and paste(frame, render("box", 0), place)
        yield jpeg(frame), box
