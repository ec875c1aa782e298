"""Chromium with a fake camera, and the page as a user handles it."""

import re
import shutil
from contextlib import contextmanager

import numpy as np
from playwright.sync_api import expect

from viewmatch.gallery import Lesson

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
WAIT_MS = 60_000

expect.set_options(timeout=WAIT_MS)


def chromium(playwright, camera_file):
    """`camera_file` holds JPEG files end to end. It is read anew each time the camera starts."""
    camera = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={camera_file}"]
    return playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET + camera)


@contextmanager
def watched(browser, server, **options):
    """A browser context that fails if a script throws, the content policy blocks something, or a request strays."""
    faults = []
    with browser.new_context(**{"viewport": {"width": 1280, "height": 1000}} | options) as context:
        context.set_default_timeout(WAIT_MS)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on(
            "console",
            lambda line: ("Content Security" in line.text or "Trusted" in line.text) and faults.append(line.text),
        )
        context.on("request", lambda request: server.url not in request.url and faults.append(request.url))
        yield context
    assert not faults, faults


def button(page, name):
    return page.get_by_role("button", name=name, exact=isinstance(name, str))


def name_field(page):
    return page.get_by_label("Name", exact=True)


def says(page, text):
    expect(page.locator("#status")).to_contain_text(text)


def sees(page, verdict):
    expect(page.locator("#verdict")).to_have_text(verdict)


def choose(page, **pictures):
    """A name such as `photo_heic` is that of the file `photo.heic`."""
    names = [name.replace("_", ".") if "_" in name else f"{name}.jpg" for name in pictures]
    files = [
        {"name": name, "mimeType": "", "buffer": data} for name, data in zip(names, pictures.values(), strict=True)
    ]
    page.locator("#files").set_input_files(files)


def film(page, camera_file, *frames):
    if button(page, "Stop camera").is_visible():
        button(page, "Stop camera").click()
    replacement = camera_file.with_suffix(".new")
    replacement.write_bytes(b"".join(frames))
    replacement.replace(camera_file)
    button(page, "Start camera").click()
    expect(button(page, "Stop camera")).to_be_visible()


def drag_box(page, left, top, right, bottom):
    """In shares of the picture's sides."""
    frame = page.locator(".frame").last
    expect(frame).to_be_visible()
    size = frame.bounding_box()
    start, end = ({"x": size["width"] * x, "y": size["height"] * y} for x, y in ((left, top), (right, bottom)))
    frame.drag_to(frame, source_position=start, target_position=end)


def slow_down(page, pattern):
    """The server does what is asked at such addresses, but its answers wait. Returns a function that lets all pass."""
    waiting, passing = [], []
    page.route(pattern, lambda route: route.continue_() if passing else waiting.append((route, route.fetch())))

    def let_pass():
        while not waiting:
            page.wait_for_timeout(20)
        passing.append(True)
        for route, response in waiting:
            route.fulfill(response=response)

    return let_pass


def crosses(page, label):
    return button(page, re.compile(f"Remove view .* of {label}"))


def rename(page, old, new):
    button(page, f"Rename {old}").click()
    page.get_by_label("New name").fill(new)
    page.keyboard.press("Enter")


def teach_noise(gallery, labels):
    pixels = np.random.default_rng(len(gallery)).integers(0, 256, (len(labels), 16, 16, 3), np.uint8)
    list(gallery.teach_many(map(Lesson, pixels, labels)))


def hold_back(page, pattern):
    """Requests to such addresses wait. Returns the list of them, and a function that lets them and later ones pass."""
    waiting, passing = [], []
    page.route(pattern, lambda route: route.continue_() if passing else waiting.append(route))

    def let_pass():
        passing.append(True)
        for route in waiting:
            route.continue_()

    return waiting, let_pass
