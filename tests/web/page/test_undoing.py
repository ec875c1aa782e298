"""Undo means the latest press, however slow the server is."""

import pytest
from browsing import button, choose, crosses, hold_back, name_field, rename, says, slow_down
from playwright.sync_api import expect
from served import photo

pytestmark = pytest.mark.usefixtures("things")
ALL = {"box": 2, "jar": 2, "mug": 2}


@pytest.mark.parametrize("delay", [slow_down, lambda *where: hold_back(*where)[1]], ids=["answer", "request"])
def test_undo_while_a_removal_is_being_saved_takes_back_that_one_and_then_the_one_before(page, server, delay):
    crosses(page, "box").first.click()
    says(page, "Removed 1 view of “box”")
    let_pass = delay(page, "**/api/views?view*")
    crosses(page, "jar").first.click()
    says(page, "Saving…")
    button(page, "Undo").click()
    let_pass()
    says(page, "Undone: Removed 1 view of “jar”")
    assert server.counts() == ALL | {"box": 1}
    button(page, "Undo").click()
    says(page, "Undone: Removed 1 view of “box”")
    assert server.counts() == ALL
    expect(button(page, "Undo")).to_be_disabled()


def test_undo_reaches_back_over_changes_of_every_kind(page, gallery):
    before = gallery.views()
    choose(page, can=photo("can"))
    name_field(page).fill("box")
    button(page, "Teach this").click()
    says(page, "Taught")
    expect(crosses(page, "box")).to_have_count(3)
    rename(page, "box", "jar")
    button(page, "Merge").click()
    button(page, "Forget jar").click()
    button(page, "Forget").click()
    expect(page.locator("dialog")).to_be_hidden()
    let_pass = slow_down(page, "**/api/undo")
    for _ in range(3):
        page.keyboard.press("Control+z")
    let_pass()
    says(page, "Undone: Taught")
    assert gallery.views() == before


def test_undo_of_a_change_that_is_then_refused_leaves_the_one_before(page, server, gallery):
    crosses(page, "box").first.click()
    says(page, "Removed")
    _, let_pass = hold_back(page, "**/api/views?view*")
    crosses(page, "jar").first.click()
    button(page, "Undo").click()
    gallery.rename("jar", "jam")
    let_pass()
    says(page, "changed elsewhere in the meantime. That changed nothing, so nothing was undone.")
    assert server.counts() == {"box": 1, "jam": 2, "mug": 2}


def test_undo_during_a_teaching_stops_it_and_takes_it_back(page, server):
    _, let_pass = hold_back(page, "**/api/teach")
    choose(page, **{f"can{yaw}": photo("can", yaw) for yaw in (0, 30, 60)})
    name_field(page).fill("can")
    button(page, "Teach all 3").click()
    button(page, "Undo").click()
    let_pass()
    says(page, "Undone: Taught 1 view")
    assert server.counts() == ALL


def test_teaching_the_same_twice_leaves_undo_for_the_first(page, server):
    choose(page, can=photo("can"))
    name_field(page).fill("can")
    button(page, "Teach this").dblclick(delay=200)
    says(page, "Taught 1 view of “can”.")
    button(page, "Teach this").click()
    says(page, "Knew 1 view already")
    button(page, "Undo").click()
    says(page, "Undone")
    assert server.counts() == ALL


def test_ctrl_z_in_the_name_is_for_whichever_came_last(page, server):
    choose(page, can=photo("can"))
    expect(button(page, "Teach this")).to_be_enabled()
    name_field(page).press_sequentially("can")
    page.keyboard.press("Enter")
    says(page, "Taught")
    page.keyboard.press("Control+z")
    says(page, "Undone")
    expect(name_field(page)).to_have_value("can")
    assert server.counts() == ALL

    page.keyboard.press("Enter")
    expect(page.locator("#status p")).to_have_text("Taught 1 view of “can”.")
    page.keyboard.type("dle")
    page.keyboard.press("Control+z")
    expect(name_field(page)).not_to_have_value("candle")
    assert server.counts()["can"] == 1


def test_what_has_been_sent_cannot_be_cancelled(page):
    let_pass = slow_down(page, "**/api/labels*")
    button(page, "Forget mug").click()
    button(page, "Forget").click()
    expect(button(page, "Cancel")).to_be_disabled()
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_be_visible()
    let_pass()
    says(page, "Forgot “mug”")


def test_undo_is_not_offered_after_a_restart(page, server):
    crosses(page, "box").first.click()
    says(page, "Removed")
    _, let_pass = hold_back(page, "**/api/gallery*")  # So the page never sees the server gone.
    server.stop()
    server.start()
    let_pass()
    expect(crosses(page, "jar")).to_have_count(2)
    page.wait_for_function("() => !document.querySelector('#status.failed')")
    expect(button(page, "Undo")).to_be_disabled()
