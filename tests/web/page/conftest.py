"""One browser and one server for all tests of the page."""

import pytest
from browsing import CHROMIUM, chromium, watched
from playwright.sync_api import sync_playwright
from served import Served, photo, teach_things

from viewmatch import Gallery


@pytest.fixture(scope="package")
def camera_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("camera") / "camera.mjpeg"
    path.write_bytes(photo("mug"))
    return path


@pytest.fixture(scope="package")
def driver():
    if not CHROMIUM:
        pytest.skip("the page's tests need chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="package")
def browser(driver, camera_file):
    with chromium(driver, camera_file) as browser:
        yield browser


@pytest.fixture(scope="package")
def running(driver, tmp_path_factory):
    """With a token, so that pictures and the WebSocket are known to work behind one."""
    with Served(tmp_path_factory.mktemp("page") / "things.gallery", token="se+cret") as server:
        server.client.headers["authorization"] = "Bearer se+cret"
        teach_things(server.gallery)
        server.post("teach", photo("can"), label="hall", kind="scene").raise_for_status()
        server.post("teach", photo("can"), label="can", zone="shelf", box="20,20,120,120").raise_for_status()
        for question in ("recognize", "locate", "inspect"):  # The tests would not wait for the compiler.
            server.post(question, photo("mug")).raise_for_status()
        yield server


@pytest.fixture
def server(running):
    running.clear()
    return running


@pytest.fixture
def gallery(server):
    """The served gallery, as another program has it open."""
    with Gallery(server.gallery) as gallery:
        yield gallery


@pytest.fixture
def things(server):
    teach_things(server.gallery)


@pytest.fixture
def new_tab(browser, server):
    with watched(browser, server, permissions=["camera"]) as context:

        def opened():
            page = context.new_page()
            page.goto(f"{server.url}/?token=se+cret")
            return page

        yield opened


@pytest.fixture
def page(new_tab):
    return new_tab()
