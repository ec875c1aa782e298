import re
import ssl

import pytest
from browsing import button, choose, film, hold_back, says, sees, watched
from firefox import FIREFOX, firefox
from playwright.sync_api import expect
from served import Served, certificate_options, photo, teach_things

ODD_TOKEN = "a+b&c=%41"


def test_the_page_carries_on_when_the_server_comes_back(things, new_tab, server, camera_file):
    live, still = new_tab(), new_tab()
    film(live, camera_file, photo("mug"))
    sees(live, "mug")
    assert server.stop() == 0
    choose(still, query=photo("jar"))
    for page in (live, still):
        says(page, "The server does not answer")
        sees(page, "No server")
    server.start()
    for page, label in ((live, "mug"), (still, "jar")):
        sees(page, label)
        says(page, "3 labels · 6 views")
        expect(page.locator("#candidates img").first).to_have_js_property("naturalWidth", 128)


def test_a_request_that_hangs_is_given_up_and_asked_again(things, page):
    page.clock.install()
    waiting, _ = hold_back(page, "**/api/recognize")
    choose(page, query=photo("jar"))
    sees(page, "Looking…")
    while not waiting:
        page.wait_for_timeout(50)
    page.route("**/api/recognize", lambda route: route.continue_())
    page.clock.fast_forward(181_000)
    sees(page, "jar")


def test_an_address_without_its_token_says_what_to_do(browser, server):
    with watched(browser, server) as context:
        page = context.new_page()
        assert page.goto(server.url).status == 401
        expect(page.get_by_role("heading", name="This gallery needs its token")).to_be_visible()
        page.get_by_label("Token").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("That token is not this server's.")
        page.get_by_label("Token").fill("se+cret")
        page.keyboard.press("Enter")
        sees(page, "Nothing taught yet")
        assert "cret" not in page.url


def test_swagger_lists_each_operation_and_can_try_it(things, page, server):
    page.get_by_role("link", name="HTTP API").click()
    paths = server.client.get("/openapi.json").json()["paths"]
    expect(page.locator(".opblock")).to_have_count(sum(map(len, paths.values())))
    operation = page.locator(".opblock", has_text="/api/recognize").first
    operation.locator(".opblock-summary-control").click()
    file = {"name": "a.jpg", "mimeType": "image/jpeg", "buffer": photo("mug")}
    operation.locator("[data-property-name=image] input[type=file]").set_input_files(file)
    button(operation, "Execute").click()
    expect(operation.locator(".live-responses-table")).to_contain_text('"label": "mug"')


def test_swagger_sends_each_value_of_a_list_and_shows_the_errors_as_a_table(page, gallery):
    page.get_by_role("link", name="HTTP API").click()
    expect(page.locator(".info tr", has_text="413").locator("td")).to_have_count(2)
    operation = page.locator(".opblock", has_text="/api/teach").first
    operation.locator(".opblock-summary-control").click()
    file = {"name": "a.jpg", "mimeType": "image/jpeg", "buffer": photo("mug")}
    operation.locator("[data-property-name=image] input[type=file]").set_input_files(file)
    operation.locator("[data-property-name=label] input[type=text]").fill("mug")
    pose = operation.locator("[data-property-name=pose]")
    for at, axis in enumerate(("yaw=30", "pitch=10")):
        button(pose, "Add string item").click()
        pose.locator("input[type=text]").nth(at).fill(axis)
        page.wait_for_timeout(500)  # Swagger reads a field after a pause.
    button(operation, "Execute").click()
    expect(operation.locator(".live-responses-table")).to_contain_text('"outcome": "added"')
    assert gallery.views()[0].pose == {"yaw": 30, "pitch": 10}


def test_a_damaged_gallery_is_not_taken_for_a_lost_server(things, page, server):
    says(page, "3 labels")
    whole = server.gallery.read_bytes()
    server.gallery.write_bytes(bytes(100) + whole[100:])
    try:
        sees(page, "Gallery out of order")
        expect(page.locator("#status p")).to_have_text(re.compile("^The gallery [^/]*damaged"))
    finally:
        server.gallery.write_bytes(whole)
    says(page, "3 labels")


@pytest.fixture(scope="module")
def secure(running, tmp_path_factory):
    folder = tmp_path_factory.mktemp("https")
    teach_things(folder / "things.gallery")
    options = certificate_options(folder)
    trust = ssl.create_default_context(cafile=options[1])
    with Served(folder / "things.gallery", "--host", "127.0.0.1", *options, token=ODD_TOKEN, verify=trust) as server:
        yield server


def test_https_with_a_token(browser, secure, camera_file):
    with watched(browser, secure, ignore_https_errors=True, permissions=["camera"]) as context:
        page = context.new_page()
        page.goto(f"{secure.printed}?token={ODD_TOKEN}")
        film(page, camera_file, photo("jar"))
        sees(page, "jar")
        expect(page.locator("#candidates img").first).to_have_js_property("naturalWidth", 128)


@pytest.mark.skipif(not FIREFOX, reason="firefox is not on the PATH")
def test_firefox_teaches_recognises_and_undoes_over_https(secure, tmp_path):
    (tmp_path / "can.jpg").write_bytes(photo("can"))
    with firefox(tmp_path) as tab:
        tab.open(f"{secure.printed}?token={ODD_TOKEN}")
        tab.choose("#files", tmp_path / "can.jpg")
        tab.click(".frame", start=(-250, -280), end=(250, 280))
        tab.find(".box")
        tab.click("[aria-label=Name]")
        tab.type("can")
        tab.click("#hold")
        tab.find("#verdict", "can")
        tab.click("#status button:not([aria-disabled])", "Undo")
        tab.find("#verdict", "Unknown")
        tab.click("button", "Start camera")
        tab.find("#stage video")
        tab.find("#candidates li", "mug")
        tab.click("[aria-label='Forget box']")
        tab.click("dialog button", "Forget")
        tab.find("#status", "Forgot “box” and its 2 views")
