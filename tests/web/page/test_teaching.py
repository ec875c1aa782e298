import csv
import re
from io import BytesIO

import numpy as np
import pillow_heif
import pytest
from browsing import button, choose, drag_box, film, hold_back, name_field, says, sees
from PIL import Image
from playwright.sync_api import expect
from served import jpeg, moving, photo

from viewmatch.demo.rendering import clutter, paste, render

ROOM = clutter(640, 480, seed=1)


def in_the_room(name, yaw=0):
    frame = ROOM.copy()
    paste(frame, render(name, yaw, size=260), (320, 240))
    return jpeg(frame)


def newest_size(gallery):
    """In pixels of the frame."""
    picture = gallery.picture(gallery.views()[-1].id)
    return [side * picture.scale for side in picture.pixels.shape[1::-1]]


def deliver(page, event, picture):
    script = f"""bytes => {{
        const dataTransfer = new DataTransfer(), clipboardData = dataTransfer;
        dataTransfer.items.add(new File([new Uint8Array(bytes)], "image.jpg", {{type: "image/jpeg"}}));
        document.dispatchEvent({event});
    }}"""
    page.evaluate(script, list(picture))


def test_the_camera_teaches_the_thing_and_never_the_whole_room(page, gallery, camera_file):
    sees(page, "Nothing taught yet")
    film(page, camera_file, *(in_the_room("box", yaw) for yaw in range(0, 40, 8) for _ in range(4)))
    name_field(page).fill("tea")
    button(page, "Place a box").dblclick()
    expect(page.locator(".box")).to_be_visible()
    expect(page.get_by_role("img", name="What will be taught")).to_be_visible()
    page.wait_for_timeout(700)
    assert len(gallery) == 0

    drag_box(page, 0.4, 0.3, 0.6, 0.7)
    button(page, "Hold to teach").hover()
    page.mouse.down()
    says(page, re.compile(r"Teaching: ([3-9]|\d\d+) views"))
    page.mouse.up()
    says(page, "of “tea”")
    sees(page, "tea")
    expect(page.locator(".tag")).to_contain_text(re.compile(r"tea \d+%"))
    assert gallery.picture(gallery.views()[0].id).pixels.shape[1::-1] == pytest.approx([128, 192], abs=2)
    assert newest_size(gallery) == pytest.approx([128, 192], rel=0.4)
    film(page, camera_file, jpeg(ROOM))
    sees(page, "Unknown")


def test_during_a_hold_the_box_follows_the_thing_and_nothing_is_taught_while_it_is_gone(page, gallery):
    # The frames are painted one by one, each after the last was followed, so a busy machine changes nothing.
    page.evaluate("""() => {
        const canvas = Object.assign(document.createElement("canvas"), {width: 480, height: 320});
        let shown;
        const draw = () => shown && canvas.getContext("2d").drawImage(shown, 0, 0);
        window.paint = async (bytes) => { shown = await createImageBitmap(new Blob([new Uint8Array(bytes)])); draw(); };
        setInterval(draw, 50);
        navigator.mediaDevices.getUserMedia = async () => canvas.captureStream();
    }""")
    (first, start), *frames = moving((x, 160) for x in range(120, 340, 12))
    page.evaluate("paint", list(first))
    button(page, "Start camera").click()
    drag_box(
        page, start.left / 480, start.top / 320, (start.left + start.width) / 480, (start.top + start.height) / 320
    )
    name_field(page).fill("tea")
    button(page, "Hold to teach").hover()
    page.mouse.down()
    says(page, "1 view so far")
    is_at = "left => Math.abs(parseFloat(document.querySelector('.box').style.left) * 4.8 - left) < 9"
    for frame, truth in frames:
        page.evaluate("paint", list(frame))
        assert any(page.wait_for_timeout(30) or page.evaluate(is_at, truth.left) for _ in range(2000))
    page.evaluate("paint", list(next(moving([None]))[0]))
    expect(page.locator(".hint")).to_contain_text("The thing is lost")
    page.wait_for_timeout(600)
    page.mouse.up()
    says(page, "of “tea”")
    assert len(gallery) > 1
    for view in gallery.views():
        red, green, _ = np.median(gallery.picture(view.id).pixels, axis=(0, 1))
        assert green > red + 30, "the view is not the green tea box"


def test_its_this_teaches_the_region_that_was_found_and_shows_it_first(things, page, gallery, camera_file):
    film(page, camera_file, in_the_room("box"))
    page.get_by_label("Locate").check()
    sees(page, "1 object")
    (found,) = gallery.locate(in_the_room("box"))
    button(page, "Add what is in view to jar").click()
    expect(page.locator("dialog .box")).to_be_visible()
    button(page, "Teach").click()
    says(page, "Taught 1 view of “jar”")
    assert newest_size(gallery) == pytest.approx(found.box[2:], rel=0.15)

    page.get_by_label("Recognise").check()
    film(page, camera_file, in_the_room("duck"))
    sees(page, "Unknown")
    button(page, "It's this: mug").click()
    expect(page.locator("dialog .frame")).to_be_visible()
    drag_box(page, 0.35, 0.3, 0.65, 0.7)
    button(page, "Teach").click()
    says(page, "Taught 1 view of “mug”")
    assert newest_size(gallery) == pytest.approx([192, 192], abs=3)
    assert gallery.recognize(ROOM).label is None


def test_the_keyboard_alone_teaches_from_the_camera_and_undoes(page, gallery, camera_file):
    def tab_to(control):
        for _ in range(30):
            page.keyboard.press("Tab")
            if control.evaluate("control => control === document.activeElement"):
                return
        pytest.fail(f"Tab does not reach {control}")

    camera_file.write_bytes(in_the_room("mug"))
    for words, then in (("Start camera", "Stop camera"), ("Add box", "Remove box")):
        tab_to(button(page, words))
        page.keyboard.press("Enter")
        expect(button(page, then)).to_be_focused()
    tab_to(page.locator(".box"))
    page.keyboard.press("Shift+ArrowRight")
    tab_to(name_field(page))
    page.keyboard.type("mug")
    tab_to(button(page, "Hold to teach"))
    page.keyboard.press("Space")
    says(page, "Taught 1 view of “mug”")
    assert newest_size(gallery) == pytest.approx([0.42 * 640, 0.6 * 480], abs=2)
    tab_to(button(page, "Remove " + f"view {gallery.views()[0].id} of mug"))
    page.keyboard.press("Enter")
    says(page, "Removed 1 view")
    page.keyboard.press("Control+z")
    says(page, "Undone")
    assert len(gallery) == 1


def test_place_and_pose_do_not_carry_over_to_the_next_name(page, gallery):
    def teach(seed, name):
        choose(page, view=jpeg(clutter(200, 150, seed)))
        name_field(page).fill(name)
        button(page, "Teach this").click()
        says(page, f"of “{name}”")

    page.get_by_label("Place", exact=True).check()
    page.get_by_label("Pose").fill("x = 2, yaw=30")
    teach(1, "hall")
    teach(2, "mug")
    teach(3, "hall")
    taught = [(view.label, view.kind, view.pose) for view in gallery.views()]
    assert taught == [("hall", "scene", {"x": 2, "yaw": 30}), ("mug", "object", None), ("hall", "scene", None)]


@pytest.mark.parametrize(
    "event", ["new DragEvent('drop', {dataTransfer})", "new ClipboardEvent('paste', {clipboardData})"]
)
def test_a_pasted_or_dropped_picture_replaces_the_one_before(things, page, event):
    for name in ("jar", "mug"):
        deliver(page, event, photo(name))
        sees(page, name)
    expect(page.locator("#strip, #teach-all")).to_have_count(0)


def test_presses_during_a_teaching_are_all_served(page, server):
    _, let_pass = hold_back(page, "**/api/teach")
    choose(page, mug=photo("mug"), jar=photo("jar"), box=photo("box"))
    for name in ("mug", "jar"):
        button(page, f"{name}.jpg").click()
        name_field(page).fill(name)
        button(page, "Teach this").click()
    says(page, "Teaching 1 of 2")
    let_pass()
    says(page, "Taught 2 views of “mug” and “jar”")
    name_field(page).fill("box")
    button(page, "Teach rest (1)").click()
    says(page, "Taught 1 view of “box”")
    assert server.counts() == {"mug": 1, "jar": 1, "box": 1}


def test_many_files_show_progress_and_count_their_failures_and_a_label_stays_text(page, server):
    label = "<b>mug</b> & <img src=x>"
    _, let_pass = hold_back(page, "**/api/teach")
    choose(page, front=photo("mug"), notes=b"not a picture", empty=b"", side=photo("mug", 30), again=photo("mug"))
    name_field(page).fill(label)
    button(page, "Teach all 5").click()
    expect(page.get_by_role("progressbar")).to_have_attribute("max", "5")
    let_pass()
    says(page, f"Taught 2 views of “{label}”. Knew 1 view already. Could not teach 2 files (notes.jpg: ")
    expect(page.locator("#strip .failed")).to_have_count(2)
    for place in ("#verdict", "#labels .name", "#candidates .name", ".tag bdi"):
        expect(page.locator(place)).to_have_text(label)
    assert server.counts() == {label: 2}

    page.route("**/api/teach", lambda route: route.abort())
    choose(page, **{f"jar{yaw}": photo("jar", yaw) for yaw in (0, 12, 30)})
    button(page, "Teach all 3").click()
    says(page, "Could not teach 1 file (jar0.jpg: the server does not answer). Stopped with 2 files left.")


@pytest.mark.parametrize("form", ["heic", "webp"])
def test_any_format_is_shown_upright_and_its_box_holds_what_was_shown(page, gallery, form):
    upright = np.zeros((2000, 1000, 3), np.uint8)
    upright[:1000, :500] = 250, 0, 0
    file, exif = BytesIO(), Image.Exif()
    if form == "heic":
        pillow_heif.from_pillow(Image.fromarray(upright)).save(file, enc_params={"preset": "ultrafast"})
    else:
        exif[0x0112] = 6
        Image.fromarray(np.rot90(upright)).save(file, "WEBP", exif=exif, method=0)
    choose(page, **{f"photo_{form}": file.getvalue()})
    expect(page.locator("img.picture")).to_have_js_property("naturalHeight", 1280)
    shown = Image.open(BytesIO(page.locator(".frame").screenshot())).convert("RGB").resize((4, 4), Image.Resampling.BOX)
    assert shown.getpixel((1, 1))[0] > 200 and shown.getpixel((2, 1))[0] < 50 and shown.getpixel((1, 2))[0] < 50
    drag_box(page, 0.05, 0.05, 0.45, 0.45)
    name_field(page).fill("red")
    page.keyboard.press("Enter")
    says(page, "Taught 1 view")
    assert newest_size(gallery) == pytest.approx([400, 800], abs=8)
    assert gallery.picture(gallery.views()[0].id).pixels[..., 0].min() > 200


def test_real_photographs_are_taught_and_get_pythons_answers(page, gallery, data):
    folder = data / "dvds"
    with (folder / "test.csv").open() as file:
        queries = {row["label"]: folder / row["path"] for row in csv.DictReader(file)}
    labels = ["001", "002", "003"]
    for label in labels:
        page.locator("#files").set_input_files(folder / "teach" / f"{label}.jpg")
        name_field(page).fill(label)
        button(page, "Teach this").click()
        says(page, f"of “{label}”")
    for label in labels:
        match = gallery.recognize(queries[label])
        assert match.candidates[0].label == label
        page.locator("#files").set_input_files(queries[label])
        expect(page.locator("#candidates .name")).to_have_text([candidate.label for candidate in match.candidates])
        sees(page, match.label or "Unknown")


def test_a_refused_camera_is_explained(page):
    page.context.clear_permissions()
    page.context.grant_permissions([])
    button(page, "Start camera").click()
    expect(page.get_by_role("alert")).to_contain_text("The camera was refused")


def test_a_file_over_the_limit_is_not_taken_for_a_lost_server(page, tmp_path):
    (tmp_path / "huge.jpg").write_bytes(bytes(33_000_000))
    page.locator("#files").set_input_files(tmp_path / "huge.jpg")
    expect(page.get_by_role("alert")).to_contain_text("huge.jpg: the upload is larger than the limit of 32 MB")
