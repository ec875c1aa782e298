import re

import numpy as np
import pytest
from browsing import CHROMIUM, chromium
from playwright.sync_api import expect
from served import PATIENCE, Served, jpeg, photo, teach_things

from viewmatch import Gallery
from viewmatch.demo.rendering import clutter, paste, render
from viewmatch.gallery import Lesson

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="the page's tests need chromium on the PATH")
expect.set_options(timeout=PATIENCE * 400)


@pytest.fixture(scope="module")
def camera_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("camera") / "camera.mjpeg"
    path.write_bytes(photo("mug"))
    return path


@pytest.fixture(scope="module")
def browser(camera_file):
    with chromium(camera_file) as browser:
        yield browser


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """With a token, so that pictures and the WebSocket are known to work behind one."""
    with Served(tmp_path_factory.mktemp("page") / "things.gallery", token="secret") as server:
        server.client.headers["authorization"] = "Bearer secret"
        yield server


@pytest.fixture
def server(running):
    running.clear()
    return running


@pytest.fixture
def page(browser, server):
    """Fails the test if a script throws, the content policy blocks something, or a request goes elsewhere."""
    faults = []
    with browser.new_context(permissions=["camera"]) as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE * 400)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: server.url not in request.url and faults.append(request.url))
        page.goto(f"{server.url}/?token=secret")
        yield page
    assert not faults


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def choose(page, **pictures):
    files = [{"name": f"{name}.jpg", "mimeType": "image/jpeg", "buffer": data} for name, data in pictures.items()]
    page.locator("#files").set_input_files(files)


def film(page, camera_file, *frames):
    if button(page, "Stop camera").is_visible():
        button(page, "Stop camera").click()
    replacement = camera_file.with_suffix(".new")
    replacement.write_bytes(b"".join(frames))
    replacement.replace(camera_file)
    button(page, "Start camera").click()
    expect(button(page, "Stop camera")).to_be_visible()


def test_teach_recognise_correct_rename_restart(page, server, camera_file):
    verdict = page.locator("#verdict")
    expect(verdict).to_have_text("Nothing taught yet")
    assert "secret" not in page.url

    film(page, camera_file, *(photo("mug", yaw) for yaw in range(0, 40, 2)))
    page.locator("#hold").click()
    expect(page.get_by_label("Name", exact=True)).to_be_focused()
    page.keyboard.type("mug")
    page.locator("#hold").hover()
    page.mouse.down()
    expect(page.locator("#hold")).to_have_text(re.compile(r"Taught ([3-9]|\d\d+) views"))
    page.mouse.up()
    expect(page.locator("#toast")).to_contain_text("of “mug”")
    expect(verdict).to_have_text("mug")
    expect(page.locator("#tags")).to_contain_text(re.compile(r"mug \d+%"))

    film(page, camera_file, photo("jar"))
    page.get_by_label("Name", exact=True).fill("jar")
    page.locator("#hold").press("Space")
    expect(verdict).to_have_text("jar")
    assert server.counts()["jar"] == 1

    film(page, camera_file, photo("duck"))
    expect(verdict).to_have_text("Unknown")
    button(page, "It's this: jar").click()
    expect(verdict).to_have_text("jar")
    assert server.counts()["jar"] == 2

    button(page, "Rename jar").click()
    page.get_by_label("New name").fill("toy")
    page.keyboard.press("Enter")
    expect(verdict).to_have_text("toy")

    assert server.stop() == 0
    expect(page.locator("#offline")).to_contain_text("The server does not answer")
    expect(verdict).to_have_text("No server")
    server.start()
    expect(verdict).to_have_text("toy")
    expect(page.locator("#offline")).to_be_hidden()


def test_a_chosen_picture_gets_pythons_answer(page, server):
    teach_things(server.gallery)
    with page.expect_response("**/api/recognize") as response:
        choose(page, query=photo("box", 12))
    with Gallery(server.gallery) as gallery:
        match = gallery.recognize(photo("box", 12))
    assert response.value.json() == {"source": "query.jpg", "frame": None} | match.to_json()
    expect(page.locator("#verdict")).to_have_text("box")
    expect(page.locator("#details")).to_contain_text(f"yaw {round(match.pose['yaw'])}°")
    expect(page.locator("#candidates .name")).to_have_text([candidate.label for candidate in match.candidates])
    expect(page.locator("#candidates img").first).to_have_js_property("naturalWidth", 128)


@pytest.mark.parametrize(
    "event", ["new DragEvent('drop', {dataTransfer})", "new ClipboardEvent('paste', {clipboardData})"]
)
def test_pictures_can_be_dropped_and_pasted(page, server, event):
    teach_things(server.gallery)
    script = f"""bytes => {{
        const dataTransfer = new DataTransfer(), clipboardData = dataTransfer;
        dataTransfer.items.add(new File([new Uint8Array(bytes)], "a.jpg", {{type: "image/jpeg"}}));
        document.dispatchEvent({event});
    }}"""
    page.evaluate(script, list(photo("jar")))
    expect(page.locator("#verdict")).to_have_text("jar")


def test_located_objects_get_boxes(page, server):
    teach_things(server.gallery)
    frame = clutter(480, 320, seed=1)
    truth = paste(frame, render("box", 0), (320, 160))
    choose(page, shelf=jpeg(frame))
    page.get_by_label("Locate").check()
    expect(page.locator("#verdict")).to_have_text("1 object")
    picture, outline = (page.locator(part).bounding_box() for part in ("#still", "#outlines polygon"))
    centre = (outline["x"] + outline["width"] / 2 - picture["x"]) * 480 / picture["width"]
    assert centre == pytest.approx(truth.left + truth.width / 2, abs=10)


def test_a_dragged_box_is_what_is_taught_and_the_keyboard_can_resize_it(page, server):
    choose(page, shelf=jpeg(clutter(400, 200, seed=2)))
    frame = page.locator("#frame")
    expect(frame).to_be_visible()
    size = frame.bounding_box()
    start, end = ({"x": size["width"] * share, "y": size["height"] * share} for share in (0.25, 0.75))
    frame.drag_to(frame, source_position=start, target_position=end)
    page.locator("#box").press("Shift+ArrowRight")
    page.get_by_label("Name", exact=True).fill("books")
    page.get_by_label("Pose").fill("yaw=30, x=2")
    page.keyboard.press("Enter")
    expect(page.locator("#totals")).to_have_text("1 label · 1 view")
    with Gallery(server.gallery) as gallery:
        (view,) = gallery.views()
        assert gallery.picture(view.id).pixels.shape[:2] == pytest.approx((100, 208), abs=1)
    assert view.pose == {"yaw": 30, "x": 2}
    button(page, "Undo").click()
    expect(page.locator("#verdict")).to_have_text("Nothing taught yet")


def test_a_bad_file_among_many_is_named_and_a_label_stays_text(page, server):
    label = "<b>mug</b> & <img src=x>"
    choose(page, front=photo("mug"), notes=b"not a picture", side=photo("mug", 30))
    page.get_by_label("Name", exact=True).fill(label)
    button(page, "Teach all 3").click()
    expect(page.locator("#toast")).to_contain_text("Could not teach 1 picture: notes.jpg")
    for place in ("#verdict", "#labels .name", "#candidates .name", "#tags bdi"):
        expect(page.locator(place)).to_have_text(label)
    assert server.counts() == {label: 2}


def test_forgetting_and_merging_ask_first(page, server):
    teach_things(server.gallery)
    button(page, "Forget mug").click()
    page.keyboard.press("Enter")  # The focus is on Cancel.
    page.get_by_role("button", name=re.compile("Remove view .* of box")).first.press("Enter")
    expect(page.locator("#totals")).to_have_text("3 labels · 5 views")
    button(page, "Forget mug").click()
    button(page, "Forget").click()
    expect(page.locator("#totals")).to_have_text("2 labels · 3 views")
    button(page, "Rename box").click()
    page.get_by_label("New name").fill("jar")
    button(page, "Rename").click()
    button(page, "Merge").click()
    expect(page.locator("#totals")).to_have_text("1 label · 3 views")


def test_a_large_gallery_is_shown_a_part_at_a_time_and_fits_a_phone(page, server):
    pixels = np.random.default_rng(0).integers(0, 256, (280, 16, 16, 3), np.uint8)
    with Gallery(server.gallery) as gallery:
        list(gallery.teach_many(Lesson(view, f"{'long' * 20} {index % 40:02}") for index, view in enumerate(pixels)))
    page.set_viewport_size({"width": 340, "height": 700})
    expect(page.locator("#totals")).to_have_text("40 labels · 280 views")
    expect(page.locator("#labels img")).to_have_count(18 * 6)
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    page.get_by_label("Find a label").fill("39")
    button(page, f"Show more views of {'long' * 20} 39").click()
    expect(page.locator("#labels img")).to_have_count(7)


def test_a_refused_camera_is_explained(page):
    page.context.clear_permissions()
    page.context.grant_permissions([])
    button(page, "Start camera").click()
    expect(page.get_by_role("alert")).to_contain_text("The camera was refused")


def test_the_documentation_lists_each_operation_and_can_try_it(page, server):
    teach_things(server.gallery)
    page.get_by_role("link", name="HTTP API").click()
    paths = server.client.get("/openapi.json").json()["paths"]
    expect(page.locator("h2")).to_have_text([f"{verb.upper()} {path}" for path in paths for verb in paths[path]])
    card = page.get_by_role("region", name="POST /api/recognize")
    card.get_by_label("image").set_input_files({"name": "a.jpg", "mimeType": "image/jpeg", "buffer": photo("mug")})
    button(card, "Send").click()
    expect(card.locator("pre")).to_contain_text('"label": "mug"')
