import re

import pytest
from browsing import button, choose, crosses, hold_back, name_field, rename, says, sees, teach_noise
from playwright.sync_api import expect
from served import photo

REFUSED = "was changed elsewhere"


def fall_behind(page):
    """The tab hears of no change until the returned function is called."""
    expect(crosses(page, "")).to_have_count(6)
    return hold_back(page, "**/api/gallery*")[1]


def test_forget_is_refused_when_another_tab_has_given_the_name_to_something_else(things, new_tab, server):
    first, second = new_tab(), new_tab()
    button(first, "Forget mug").click()
    for old, new in (("mug", "cup"), ("jar", "mug")):
        rename(second, old, new)
        says(second, f"to “{new}”")
    button(first, "Forget").click()
    says(first, REFUSED)
    assert server.counts() == {"box": 2, "cup": 2, "mug": 2}


def test_a_merge_is_refused_when_another_tab_has_changed_its_target(things, new_tab, server):
    first, second = new_tab(), new_tab()
    rename(first, "box", "jar")
    expect(button(first, "Merge")).to_be_visible()
    crosses(second, "jar").first.click()
    says(second, "Removed")
    button(first, "Merge").click()
    says(first, REFUSED)
    assert server.counts() == {"box": 2, "jar": 1, "mug": 2}


@pytest.mark.parametrize("change", ["relabelled", "replaced"])
def test_the_cross_is_refused_when_its_id_has_come_to_mean_something_else(server, gallery, new_tab, change):
    def teach_anew(*yaws):
        server.gallery.unlink()
        for name in ("mug", "jar", "box"):
            for yaw in yaws:
                gallery.teach(photo(name, yaw), name)

    teach_anew(0, 30)
    page = new_tab()
    catch_up = fall_behind(page)
    gallery.teach(photo("mug"), "jar") if change == "relabelled" else teach_anew(12, 0)
    button(page, "Remove view 1 of mug").click()
    says(page, REFUSED)
    catch_up()
    assert len(gallery) == 6


def test_a_correction_does_not_revive_a_label_that_has_gone(things, page, gallery):
    choose(page, query=photo("jar", 12))
    button(page, "It's this: jar").click()
    gallery.rename("jar", "jam")
    button(page, "Teach").click()
    says(page, REFUSED)
    assert not gallery.views("jar")


def test_nothing_moves_or_appears_under_the_pointer(things, page, gallery):
    def places():
        script = "all => all.map(one => [one.ariaLabel ?? one.textContent, one.getBoundingClientRect().toJSON()])"
        return dict(page.locator("button:visible:not(.count)").evaluate_all(script))

    expect(crosses(page, "")).to_have_count(6)
    crosses(page, "jar").first.hover()
    before, bar = places(), page.locator("#status").bounding_box()
    page.mouse.down()
    page.mouse.up()
    says(page, "Removed 1 view of “jar”")
    expect(page.locator(".views .gone")).to_have_count(1)
    page.mouse.down()
    page.mouse.up()
    gallery.forget("box")
    gallery.teach(photo("can"), "a can")
    expect(crosses(page, "a can")).to_have_count(1)
    after = places()
    assert {name: after.get(name) for name in before if "of box" not in name} == {
        name: place for name, place in before.items() if "of box" not in name
    }
    assert page.locator("#status").bounding_box() == bar
    assert len(gallery.views("jar")) == 1

    page.mouse.move(0, 0)
    expect(page.locator("#labels .name")).to_have_text(["a can", "jar", "mug"])
    crosses(page, "mug").first.dblclick(delay=150)
    says(page, "Removed 1 view of “mug”")
    assert len(gallery.views("mug")) == 1


def test_the_second_click_of_a_double_click_presses_nothing_new(things, page, server):
    button(page, "Forget mug").click()
    button(page, "Forget").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    button(page, "Cancel").click()
    assert server.counts()["mug"] == 2


def test_every_change_can_be_undone(things, page, gallery):
    def undo(notice):
        says(page, notice)
        assert gallery.views() != before
        button(page, "Undo").click()
        says(page, "Undone")
        assert gallery.views() == before
        expect(crosses(page, "")).to_have_count(6)

    before = gallery.views()
    crosses(page, "box").last.click()
    undo("Removed 1 view of “box”")
    button(page, "Forget mug").click()
    button(page, "Forget").click()
    undo("Forgot “mug” and its 2 views")
    rename(page, "box", "jar")
    button(page, "Merge").click()
    undo("Merged “box” into “jar”")
    choose(page, old=photo("mug"), new=photo("can"))
    name_field(page).fill("jar")
    button(page, "Teach all 2").click()
    undo("Taught 1 view of “jar”. Corrected 1 view taught before")
    sees(page, "mug")
    expect(button(page, "Teach all 2")).to_be_enabled()


def test_when_the_page_has_closed_erased_means_erased(things, page, server):
    with page.expect_request("**/api/views?view*") as removal:
        crosses(page, "box").last.click()
    says(page, "Removed")
    asking = "/api/gallery?undo=" + removal.value.url.partition("undo=")[2]
    assert server.client.get(asking).json()["undo"]
    page.reload()
    expect(button(page, "Undo")).to_be_disabled()
    expect(crosses(page, "")).to_have_count(5)
    assert not server.client.get(asking).json()["undo"]


def test_cards_and_the_answer_follow_a_change_that_keeps_every_count(things, page, gallery):
    choose(page, query=photo("mug"))
    sees(page, "mug")
    for old, new in (("mug", "x"), ("jar", "mug"), ("x", "jar")):
        gallery.rename(old, new)
    sees(page, "jar")
    expect(button(page, f"Remove view {gallery.views('jar')[0].id} of jar")).to_be_visible()


def test_labels_are_sorted_and_found_without_regard_to_case_or_accents(page, gallery):
    teach_noise(gallery, ["Zebra", "item 10", "Éclair", "item 10", "item 9", "apple", "Łódź Straße", "Oatly-Oat-Milk"])
    names = page.locator("#labels .name")
    expect(names).to_have_text(["apple", "Éclair", "item 9", "item 10", "Łódź Straße", "Oatly-Oat-Milk", "Zebra"])
    for order, first in (("Newest first", "Oatly-Oat-Milk"), ("Most views", "item 10")):
        page.get_by_label("Order").select_option(order)
        expect(names.first).to_have_text(first)
    for sought, found in (
        ("eCLA", "Éclair"),
        ("lodz strasse", "Łódź Straße"),
        ("oat milk", "Oatly-Oat-Milk"),
        ("zébra", "Zebra"),
        ("milk_oat", "Oatly-Oat-Milk"),
    ):
        page.get_by_label("Find a label").fill(sought)
        expect(names).to_have_text([found])


def test_views_are_enlarged_and_selected(things, page, gallery, server):
    oldest, newest = (view.id for view in gallery.views("mug"))
    button(page, f"Enlarge view {newest} of mug").click()
    page.keyboard.press("ArrowRight")
    expect(page.get_by_alt_text(f"View {oldest} of mug")).to_have_js_property("naturalWidth", 160)
    page.keyboard.press("Escape")
    expect(button(page, f"Enlarge view {newest} of mug")).to_be_focused()

    button(page, "Select views").click()
    button(page, f"Select view {newest} of mug").click()
    button(page, f"Select view {oldest} of mug").click(modifiers=["Shift"])
    button(page, re.compile("Select view .* of jar")).first.click()
    button(page, "Remove 3 views").click()
    says(page, "Removed 3 views of 2 labels")
    assert server.counts() == {"box": 2, "jar": 1}


def test_a_large_gallery_is_shown_in_parts_and_nothing_is_cut_off_on_a_phone(gallery, new_tab):
    long = "a hand-painted teapot from the Porzellanmanufaktur, with lid"
    teach_noise(gallery, [f"part {number}" for number in range(999)] + [long] * 60)
    gallery.teach(photo("mug"), long)
    page = new_tab()
    page.set_viewport_size({"width": 340, "height": 700})
    says(page, "1,000 labels · 1,060 views")
    expect(page.locator("#labels img")).to_have_count(17 + 6)
    button(page, re.compile("^61 views")).click()
    expect(page.locator("#labels img")).to_have_count(17 + 48)
    page.locator(".views").first.evaluate("list => list.scrollTo(0, 9999)")
    expect(page.locator("#labels img")).to_have_count(17 + 61)

    choose(page, query=photo("mug"))
    page.get_by_label("Pose").fill("yaw=120, pitch=-15")
    sees(page, long)
    cut_off = "all => all.filter(e => e.scrollWidth > e.clientWidth || e.scrollHeight > e.clientHeight + 2)"
    for part in (".name", "#verdict", ".field input", ".toolbar button", "#hold"):
        assert not page.locator(part).evaluate_all(cut_off), part
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_new_renamed_and_restored_cards_show_while_the_pointer_is_over_a_long_list(page, gallery):
    teach_noise(gallery, [f"part {number}" for number in range(20)])
    button(page, "Forget part 2").click()
    button(page, "Forget").click()
    expect(page.locator("dialog")).to_be_hidden()
    button(page, "Rename part 0").hover()
    page.keyboard.press("Control+z")
    gallery.rename("part 1", "zebra")
    teach_noise(gallery, ["new"])
    names = page.locator("#labels .card:not(.gone) .name")
    expect(names.nth(1)).to_have_text("zebra")
    for label in ("part 2", "new"):
        expect(names.get_by_text(label, exact=True)).to_be_visible()


def test_a_new_view_shows_while_the_pointer_is_over_a_full_row(page, gallery):
    teach_noise(gallery, ["part"] * 6)
    crosses(page, "part").first.hover()
    teach_noise(gallery, ["part"])
    expect(button(page, f"Enlarge view {gallery.views()[-1].id} of part")).to_be_visible()


def test_the_enlarged_view_reaches_every_view(page, gallery):
    teach_noise(gallery, ["part"] * 9)
    button(page, re.compile("Enlarge view")).first.click()
    for _ in range(8):
        button(page, "Older view").click()
    expect(page.locator(".caption")).to_have_text(f"View {gallery.views()[0].id}")
    expect(button(page, "Older view")).to_be_disabled()


def test_a_selection_holds_only_what_can_be_seen(things, page, server):
    button(page, "Select views").click()
    for label in ("box", "jar", "mug"):
        button(page, re.compile(f"Select view .* of {label}")).first.click()
    rename(page, "box", "jam")
    expect(button(page, "Remove 2 views")).to_be_visible()
    page.get_by_label("Find a label").fill("ja")
    button(page, "Remove 1 view").click()
    says(page, "Removed 1 view of “jar”")
    assert server.counts() == {"jam": 2, "jar": 1, "mug": 2}


def test_a_refused_rename_keeps_what_was_typed_and_says_why_in_the_pages_words(things, page, gallery):
    gallery.teach(photo("can"), "hall", kind="scene")
    for name, cause in (("x" * 201, "the limit is 200"), ("\u200b", "invisible"), ("hall", "the other a place")):
        rename(page, "mug", name)
        if name == "hall":
            button(page, "Merge").click()
        expect(page.get_by_role("alert")).to_contain_text(cause)
        expect(page.get_by_label("New name")).to_have_value(name)
        button(page, "Cancel").click()
