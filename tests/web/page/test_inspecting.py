import numpy as np
import pytest
from browsing import button, choose, film, says, sees
from playwright.sync_api import expect
from served import SCRATCH, jpeg, part, teach_good_parts

EMPTY_BELT = np.full((320, 320, 3), 200, np.uint8)


@pytest.fixture(autouse=True)
def inspecting(server, page):
    teach_good_parts(server.gallery)
    page.get_by_label("Inspect").check()


def test_a_part_passes_or_fails_with_its_defect_marked_and_explained(page):
    for picture, verdict in ((part(0), "Passed"), (jpeg(EMPTY_BELT), "No part"), (part(9, True), "Failed")):
        choose(page, part=picture)
        sees(page, verdict)
    frame, mark = (page.locator(each).first.bounding_box() for each in (".frame", "polygon.defect"))
    middle = [
        (mark[at] + mark[side] / 2 - frame[at]) * 320 / frame[side] for at, side in (("x", "width"), ("y", "height"))
    ]
    assert middle == pytest.approx(SCRATCH, abs=15)
    button(page, "Why?").click()
    expect(page.locator("dialog img")).to_have_js_property("naturalWidth", 320)


def test_the_part_and_the_tolerance_reach_the_server(page, gallery):
    choose(page, part=part(9, True))
    page.get_by_label("Part", exact=False).and_(page.locator("select")).select_option("tea")
    page.get_by_label("Tolerance").press("End")
    expect(page.locator("#details")).to_contain_text(gallery.inspect(part(9, True), tolerance=3).shown_deviation)
    gallery.rename("tea", "chai")
    expect(page.locator("#details")).to_contain_text("The gallery has no label 'tea'")


def test_a_false_alarm_of_the_camera_is_taught_as_good(page, camera_file, server):
    film(page, camera_file, part(9, True))
    sees(page, "Failed")
    button(page, "It's good").click()
    button(page, "Teach").click()
    says(page, "Taught 1 view of “tea”")
    sees(page, "Passed")
