import re

import numpy as np
import pytest
from browsing import button, choose, name_field, says, sees
from playwright.sync_api import expect
from posed import cover, cover_frame
from served import jpeg

from viewmatch.demo.part import CAMERA, write_files
from viewmatch.geometry.rigid import RigidPose, rotation_about

TRUTH = RigidPose(rotation_about((0.25, -0.2, 0.3)), np.array([20.0, -10, 350]))


def test_a_width_a_point_and_a_calibration_give_axes_and_millimetres(page, gallery, tmp_path):
    write_files(tmp_path)
    choose(page, cover=jpeg(cover()))
    name_field(page).fill("cover")
    page.get_by_label("Width").fill("120")
    button(page, "Add point").click()
    page.locator(".point").hover()
    page.mouse.down()
    frame = page.locator(".frame").bounding_box()
    page.mouse.move(frame["x"] + 0.75 * frame["width"], frame["y"] + 0.25 * frame["height"])
    page.mouse.up()
    button(page, "Teach this").click()
    says(page, "Taught 1 view")
    expect(page.get_by_label("Width")).to_be_empty()
    assert gallery.views()[0].point == pytest.approx((180, 45), abs=1)

    choose(page, desk=jpeg(cover_frame(TRUTH, CAMERA)))
    page.get_by_label("Locate").check()
    sees(page, "1 object")
    expect(page.locator(".overlay circle")).to_have_count(1)
    expect(page.locator(".axis")).to_have_count(0)
    button(page, "Calibration…").click()
    page.locator("dialog [type=file]").set_input_files(tmp_path / "camera.yaml")
    expect(page.locator("textarea")).to_have_value(re.compile("camera_matrix"))
    button(page, "Use").click()
    expect(page.locator(".axis")).to_have_count(3)
    shown = re.findall(r"-?[\d.]+", page.locator("#candidates .place").inner_text())
    assert list(map(float, shown)) == pytest.approx(TRUTH.translation, abs=3)


def test_a_mesh_is_taught_removed_whole_and_brought_back(page, gallery, tmp_path):
    write_files(tmp_path)
    page.locator("#files").set_input_files(tmp_path / "bracket.stl")
    page.get_by_label("Axis that points up").select_option("z")
    button(page, "Teach").click()
    says(page, "of “bracket”. The mesh measures 100 × 60 × 58 mm.")
    meshes = gallery.meshes()
    button(page, re.compile("Enlarge view")).first.click()
    button(page, "Remove the whole mesh").click()
    says(page, f"Removed {len(meshes[0].views)} views")
    button(page, "Undo").click()
    says(page, "Undone")
    assert gallery.meshes() == meshes


def test_a_calibration_is_checked_when_it_is_given_and_outlives_a_reload(page):
    page.get_by_label("Locate").check()
    button(page, "Calibration…").click()
    page.locator("textarea").fill("700,700,320")
    button(page, "Use").click()
    expect(page.get_by_role("alert")).to_contain_text("at least four numbers")
    page.locator("textarea").fill("700,700,320,240")
    button(page, "Use").click()
    expect(page.locator("dialog")).to_be_hidden()
    page.reload()
    page.get_by_label("Locate").check()
    button(page, "Change…").click()
    expect(page.locator("textarea")).to_have_value("700,700,320,240")
