import json

import pytest
from browsing import button, choose, film, sees
from playwright.sync_api import expect
from served import jpeg, photo

from viewmatch.demo.rendering import clutter, paste, render

pytestmark = pytest.mark.usefixtures("things")


def shelf(x=320):
    frame = clutter(480, 320, seed=1)
    truth = paste(frame, render("box", 0), (x, 160))
    return jpeg(frame), truth


def test_a_chosen_picture_gets_pythons_answer_and_its_explanation(page, gallery):
    with page.expect_response("**/api/recognize") as response:
        choose(page, query=photo("box", 12))
    match = gallery.recognize(photo("box", 12))
    assert response.value.json() == {"source": "query.jpg", "frame": None} | match.to_json()
    sees(page, "box")
    expect(page.locator("#details")).to_contain_text(f"yaw {round(match.pose['yaw'])}°")
    expect(page.locator("#candidates .name")).to_have_text([candidate.label for candidate in match.candidates])
    expect(page.locator("#candidates img").first).to_have_js_property("naturalWidth", 128)
    button(page, "Why?").click()
    expect(page.locator(".explanation img")).not_to_have_js_property("naturalWidth", 0)


def test_the_threshold_and_the_method_can_be_chosen(page, gallery):
    choose(page, query=photo("duck"))
    sees(page, "Unknown")
    page.get_by_label("Threshold").press("Home")
    sees(page, gallery.recognize(photo("duck"), min_confidence=0).label)
    page.get_by_label("Method").select_option("p-channels")
    match = gallery.recognize(photo("duck"), method="p-channels")
    expect(page.locator(".bar")).to_have_count(0)
    expect(page.locator("#candidates .name")).to_have_text([candidate.label for candidate in match.candidates])


def test_the_learned_method_can_be_chosen_to_locate(page):
    choose(page, shelf=shelf()[0])
    page.get_by_label("Locate").check()
    sees(page, "1 object")
    expect(page.get_by_label("Method").locator("option")).to_have_text(["robust", "learned"])
    with page.expect_response("**/api/locate", timeout=120_000) as response:
        page.get_by_label("Method").select_option("learned")
    assert [found["label"] for found in response.value.json()["detections"]] == ["box"]
    asked = page.evaluate("import('/static/state/answers.js').then((module) => module.settings.state.methods.locate)")
    assert asked == "learned"


def test_located_objects_get_outlines(page):
    picture, truth = shelf()
    choose(page, shelf=picture)
    page.get_by_label("Locate").check()
    sees(page, "1 object")
    picture, outline = (page.locator(part).bounding_box() for part in (".frame", ".overlay polygon"))
    centre = (outline["x"] + outline["width"] / 2 - picture["x"]) * 480 / picture["width"]
    assert centre == pytest.approx(truth.left + truth.width / 2, abs=10)


def test_the_camera_follows_an_object_under_one_id(page, camera_file):
    received = []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda text: received.append(json.loads(text))))
    page.get_by_label("Locate").check()
    film(page, camera_file, *(shelf(x)[0] for x in (300, 304, 308, 312, 308, 304)))
    sees(page, "1 object")
    while len(received) < 10:
        page.wait_for_timeout(100)
    assert len({found["id"] for answer in received for found in answer["detections"]}) == 1
