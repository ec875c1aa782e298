from itertools import combinations

import pytest
from browsing import button, choose, sees, watched
from playwright.sync_api import expect
from served import photo, tray


@pytest.fixture
def page(browser, server):
    with watched(browser, server, viewport={"width": 360, "height": 740}, has_touch=True, is_mobile=True) as context:
        page = context.new_page()
        page.goto(f"{server.url}/?token=se+cret")
        yield page


def test_a_finger_draws_the_first_box(page):
    choose(page, mug=photo("mug"))
    expect(page.locator(".frame")).to_be_visible()
    frame, screen = page.locator(".frame").bounding_box(), page.context.new_cdp_session(page)
    for kind, share in (("touchStart", 0.8), ("touchMove", 0.6), ("touchMove", 0.3), ("touchEnd", None)):
        points = (
            [{"x": frame["x"] + share * frame["width"], "y": frame["y"] + share * frame["height"]}] if share else []
        )
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    expect(button(page, "Remove box")).to_be_visible()
    assert page.locator(".box").bounding_box()["width"] == pytest.approx(frame["width"] / 2, abs=3)


def test_the_tags_of_small_zones_do_not_cover_each_other(page, gallery):
    for at in range(12):
        gallery.teach(tray(), "free", zone=f"parking bay {at}", box=(40 + 60 * (at % 6), 80 + 22 * (at // 6), 56, 20))
    choose(page, query=tray())
    sees(page, "12 zones")
    expect(page.locator(".tag[data-form]")).to_have_count(12)
    places = [tag.bounding_box() for tag in page.locator(".tag:visible").all()]
    assert len(places) >= 6
    for one, other in combinations(places, 2):
        sides = (("x", "width"), ("y", "height"))
        assert any(one[at] + one[side] <= other[at] or other[at] + other[side] <= one[at] for at, side in sides)


def test_an_explanation_is_shown_at_about_its_own_size(things, page):
    choose(page, query=photo("box", 8))
    sees(page, "box")
    button(page, "Why?").click()
    drawing = page.locator(".explanation img")
    expect(drawing).to_have_js_property("naturalWidth", 348)
    assert 0.9 * 348 < drawing.bounding_box()["width"] <= 348
