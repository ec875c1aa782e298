"""What is taught is what was shown: with many photos, in a correction, and for a detection."""

import re

import pytest
from browsing import button, choose, drag_box, film, hold_back, name_field, says, sees
from playwright.sync_api import expect
from served import jpeg, photo

from viewmatch.demo.rendering import clutter, paste, render


def scene(seed, *things):
    """Each thing is a name, a yaw and a place."""
    frame = clutter(480, 320, seed)
    boxes = [paste(frame, render(name, yaw), place) for name, yaw, place in things]
    return jpeg(frame), boxes


def drag_around(page, box):
    drag_box(page, box.left / 480, box.top / 320, (box.left + box.width) / 480, (box.top + box.height) / 320)


def sizes(gallery, label):
    return [gallery.picture(view.id).pixels.shape[1::-1] for view in gallery.views(label)]


def test_teach_all_carries_the_box_and_teaches_no_photo_whole_unasked(page, gallery):
    photos = [scene(seed, ("box", 5 * seed, (120 + 100 * seed, 160))) for seed in range(3)]
    choose(page, **{f"p{at}": data for at, (data, _) in enumerate(photos)}, room=scene(7)[0], junk=b"junk")
    drag_around(page, photos[0][1][0])
    name_field(page).fill("tea")
    _, let_pass = hold_back(page, "**/api/carry")
    button(page, "Teach all 5").click()
    expect(button(page, "Teach 1")).to_be_disabled()
    let_pass()
    expect(page.locator("#review span")).to_have_text(["Your box", "Found", "Found", "Not found", "Unreadable"])
    assert len(gallery) == 0
    button(page, "Teach 3").click()
    says(page, "Taught 3 views of “tea”.")
    for size, (_, (truth,)) in zip(sizes(gallery, "tea"), photos, strict=True):
        assert size == pytest.approx(truth[2:], rel=0.2)

    button(page, "Teach rest (2)").click()
    button(page, "Whole picture").click()
    button(page, "Teach 1").click()
    says(page, "Taught 1 view of “tea”.")
    picture = gallery.picture(gallery.views()[-1].id)
    assert picture.pixels.shape[1] * picture.scale == pytest.approx(480)


def test_a_correction_moves_the_view_that_was_taught_under_the_wrong_name(things, page, gallery):
    picture, (truth,) = scene(1, ("can", 0, (240, 160)))
    choose(page, can=picture)
    name_field(page).fill("mug")
    button(page, "Teach this").click()
    sees(page, "mug")
    before = gallery.views()
    button(page, "Add what is in view to jar").click()
    drag_around(page, truth)
    expect(page.get_by_label("Move this view too")).to_be_checked()
    button(page, "Teach").click()
    says(page, "Taught 1 view of “jar”. Moved 1 view from “mug” to “jar”.")
    sees(page, "jar")
    assert (len(gallery.views("mug")), len(gallery.views("jar"))) == (2, 4)
    button(page, "Undo").click()
    says(page, "Undone")
    assert gallery.views() == before


def test_a_view_that_only_looks_alike_stays_unless_the_user_moves_it(things, page, server):
    choose(page, query=photo("box", 8))
    sees(page, "box")
    button(page, "Add what is in view to jar").click()
    expect(page.get_by_label("Move this view too")).not_to_be_checked()
    button(page, "Teach").click()
    says(page, "Taught 1 view of “jar”")
    assert server.counts() == {"box": 2, "jar": 3, "mug": 2}


def test_for_an_unknown_answer_no_box_is_made_up(things, page):
    choose(page, query=scene(1, ("duck", 0, (100, 160)))[0])
    sees(page, "Unknown")
    button(page, re.compile("It's this")).last.click()
    expect(page.locator("dialog")).to_contain_text("Drag a box around the thing")
    expect(page.locator("dialog .box")).to_have_count(0)
    expect(button(page, "Teach")).to_be_disabled()


def test_a_detection_is_confirmed_corrected_and_explained(things, page, gallery):
    picture, _ = scene(1, ("box", 0, (120, 160)), ("jar", 30, (340, 170)))
    box, jar = sorted(found.box for found in gallery.locate(picture))
    choose(page, shelf=picture)
    page.get_by_label("Locate").check()
    sees(page, "2 objects")
    for name in ("Why jar?", "Why?"):
        button(page, name).click()
        expect(page.locator(".explanation img")).to_have_js_property("naturalWidth", 1016)
        assert page.locator(".explanation img").bounding_box()["width"] > 0.95 * 1016
        button(page, "Close").click()

    button(page, "Yes, teach this as box").click()
    says(page, "Taught 1 view of “box”")
    assert sizes(gallery, "box")[-1] == pytest.approx(box[2:], abs=3)
    button(page, "No, this is not jar").click()
    page.get_by_label("Its name").fill("jam")
    page.get_by_label("Move this view too").check()
    button(page, "Teach").click()
    says(page, "Moved 1 view from “jar” to “jam”")
    assert sizes(gallery, "jam")[-1] == pytest.approx(jar[2:], abs=6)
    expect(button(page, "Yes, teach this as jam")).to_be_enabled()


def test_a_typed_pose_goes_to_one_view_only(page, gallery, camera_file):
    film(page, camera_file, *(photo("box", yaw) for yaw in range(0, 60, 10) for _ in range(3)))
    button(page, "Add box").click()
    name_field(page).fill("tea")
    page.get_by_label("Pose").fill("yaw=30")
    page.locator("#hold").click(delay=1200)
    says(page, "Taught 1 view")
    assert [view.pose for view in gallery.views()] == [{"yaw": 30}]

    choose(page, front=photo("mug"), side=photo("mug", 30))
    page.get_by_label("Pose").fill("yaw=30")
    expect(button(page, "Teach all 2")).to_be_disabled()


def test_a_refused_teaching_keeps_what_was_typed_and_says_why_in_the_pages_words(page, gallery):
    gallery.teach(photo("can"), "hall", kind="scene")
    choose(page, mug=photo("mug"))
    name_field(page).fill("hall")
    page.get_by_label("Object").check()
    page.get_by_label("Pose").fill("yaw=30")
    page.get_by_label("Width").fill("80")
    button(page, "Teach this").click()
    says(page, "is taught as a place; choose another name")
    name_field(page).fill("mug")
    button(page, "Teach this").click()
    says(page, "Taught 1 view")
    assert [(view.pose, view.size) for view in gallery.views("mug")] == [({"yaw": 30}, 80)]

    choose(page, part_stl=b"no mesh")
    page.get_by_label("Its name").fill("bracket")
    button(page, "Teach").click()
    expect(page.locator("dialog .problem")).to_be_visible()
    expect(page.get_by_label("Its name")).to_have_value("bracket")
