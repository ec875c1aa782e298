import pytest
from browsing import button, choose, drag_box, film, name_field, says, sees
from playwright.sync_api import expect
from served import tray


def teach(page, zone, state):
    page.get_by_label("Which zone").fill(zone)
    name_field(page).fill(state)
    button(page, "Teach this").click()
    says(page, f"Taught 1 view of “{zone}: {state}”")


def test_zones_are_drawn_named_and_taught_and_show_their_live_states(page, gallery, camera_file):
    choose(page, empty=tray())
    page.get_by_label("Zone", exact=True).check()
    drag_box(page, 0.1, 0.25, 0.4, 0.75)
    teach(page, "left", "free")
    drag_box(page, 0.6, 0.25, 0.9, 0.75)
    expect(page.locator(".hint")).to_contain_text("That zone has its box")
    expect(button(page, "Teach this")).to_be_disabled()
    teach(page, "right", "free")
    assert gallery.zones()[1].box == pytest.approx((288, 80, 144, 160), abs=1)

    film(page, camera_file, tray("left", "right"))
    button(page, "Teach a state of left").click()
    page.keyboard.type("taken")
    page.keyboard.press("Enter")
    says(page, "“left: taken”")
    teach(page, "right", "taken")
    page.get_by_label("Threshold").press("Home")
    film(page, camera_file, tray("right"))
    sees(page, "2 zones")
    expect(page.locator(".tag")).to_have_text(["left free", "right taken"])
    expect(page.locator("#candidates .name")).to_have_text(["left: free", "right: taken"])


def test_a_card_acts_on_its_own_zone_only(page, gallery):
    for zone, left in (("left", 40), ("right", 280)):
        gallery.teach(tray(), "free", zone=zone, box=(left, 80, 160, 160))
        gallery.teach(tray(zone), "taken", zone=zone)
    names = page.locator("#labels .name")
    button(page, "Rename left: free").click()
    page.get_by_label("New name").fill("empty")
    page.keyboard.press("Enter")
    says(page, "Renamed")
    button(page, "Rename right: free").click()
    page.get_by_label("The whole zone").check()
    page.get_by_label("New name").fill("bay")
    page.keyboard.press("Enter")
    says(page, "Renamed the zone")
    page.mouse.move(0, 0)
    expect(names).to_have_text(["bay: free", "bay: taken", "left: empty", "left: taken"])

    button(page, "Forget left: taken").click()
    page.get_by_label("The whole zone").check()
    button(page, "Forget").click()
    says(page, "Forgot the zone “left” and its 2 views")
    assert [zone.zone for zone in gallery.zones()] == ["bay"]
    button(page, "Undo").click()
    says(page, "Undone")
    assert len(gallery) == 4


def test_the_same_photos_teach_a_second_zone(page, gallery):
    choose(page, first=tray(), second=tray("left", "right"))
    page.get_by_label("Zone", exact=True).check()
    name_field(page).fill("bay")
    for zone, left in (("left", 0.1), ("right", 0.6)):
        page.get_by_label("Which zone").fill(zone)
        drag_box(page, left, 0.25, left + 0.3, 0.75)
        button(page, "Teach all 2").click()
        says(page, f"Taught 2 views of “{zone}: bay”")
        button(page, "second.jpg · taught as " + f"“{zone}: bay”").click()
    assert [zone.labels for zone in gallery.zones()] == [{"bay": 2}] * 2
