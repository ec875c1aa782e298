import re
import socketserver
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from command_line import run, viewmatch
from painted_places import in_grey, place, shot, with_patch
from painted_yard import BOXES, teach_yard, yard
from PIL import Image
from video_files import write_video

from viewmatch import Gallery, GalleryError, SourceError, UsageError
from viewmatch.evaluation import evaluate


def states(gallery, picture, **options):
    return tuple(state.label for state in gallery.recognize(picture, **options).zones.values())


@pytest.fixture
def gallery(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Gallery("yard.gallery") as opened:
        teach_yard(opened)
        yield opened


@pytest.mark.parametrize("truth", [("shut", "on"), ("open", "off")])
@pytest.mark.parametrize(
    "camera",
    [
        shot,
        lambda wall: shot(wall, exposure=0.4),
        lambda wall: shot(wall, 14, -9, angle=1),
        lambda wall: in_grey(shot(wall, exposure=0.8)),
        lambda wall: shot(wall, size=(1280, 960)),
    ],
    ids=["same", "dim", "nudged", "night mode", "sharper"],
)
def test_each_zone_has_its_own_state(gallery, truth, camera):
    match = gallery.recognize(camera(yard(*truth)))
    assert tuple(state.label for state in match.zones.values()) == truth
    assert (match.label, match.candidates) == (None, ())


@pytest.mark.parametrize("mix", [(0.3, 0.59, 0.11), (0.33, 0.33, 0.33), (0.6, 0.25, 0.15)])
@pytest.mark.parametrize("way", [{"zone": "signal", "box": (70, 80, 50, 50)}, {"kind": "scene"}], ids=["zone", "scene"])
def test_red_and_green_are_not_guessed_in_night_mode(tmp_path, way, mix):
    colours = {"red": (230, 30, 30), "green": (30, 200, 50)}
    frames = {
        label: shot(with_patch(place(0), (320, 220, 350, 250), colour)).pixels for label, colour in colours.items()
    }
    with Gallery(tmp_path / "signal.gallery") as gallery:
        for label, frame in frames.items():
            gallery.teach(frame, label, **way)
        for label, frame in frames.items():
            by_day, by_night = (gallery.recognize(one) for one in (frame, np.uint8(frame @ mix)))
            assert by_day.zones.get("signal", by_day).label == label
            assert by_night.zones.get("signal", by_night).label in (label, None)


def test_zones_are_in_the_whole_frame_whatever_the_box_or_method(gallery):
    gallery.teach(shot(place(2)), "hall", kind="scene")
    assert states(gallery, shot(yard("open")), box=(150, 150, 80, 80)) == ("open", "off")
    match = gallery.recognize(shot(yard("open")), method="p-channels")
    assert ([candidate.label for candidate in match.candidates], match.zones["door"].label) == (["hall"], "open")
    assert gallery.recognize(shot(place(2))).label == "hall"


@pytest.mark.parametrize("coat", ["black", "white", "darkgreen"])
def test_a_hidden_zone_is_unknown_and_the_others_are_not(gallery, coat):
    assert states(gallery, shot(with_patch(yard(), (255, 155, 355, 300), coat))) == (None, "off")


def test_another_camera_or_a_covered_lens_leaves_all_zones_unknown(gallery):
    for frame in (shot(place(3)), np.zeros((240, 320, 3), np.uint8), np.full((20, 900, 3), 200, np.uint8)):
        assert states(gallery, frame) == (None, None)


def test_cameras_share_a_gallery_and_leave_the_answers_about_other_pictures_alone(gallery):
    alone = gallery.recognize(shot(yard("open"), 3)).zones
    for wall, label in ((place(3), "shut"), (with_patch(place(3), (280, 180, 330, 250), "navy"), "open")):
        gallery.teach(shot(wall), label, zone="gate", box=BOXES["door"])
    assert states(gallery, shot(place(3), 3)) == (None, None, "shut")
    assert states(gallery, shot(yard("open"), 3)) == ("open", "off", None)
    assert gallery.recognize(shot(yard("open"), 3)).zones["door"] == alone["door"]
    gallery.teach(shot(place(2)), "hall", kind="scene")
    Image.fromarray(shot(place(2)).pixels).save("hall.png")
    table = viewmatch("recognize", "yard.gallery", "hall.png", "--explain", "why").out
    assert "door" not in table
    (drawing,) = Path("why").iterdir()
    assert Image.open(drawing).width > 1.5 * Image.open(drawing).height  # Beside the taught view.


def test_a_zone_that_is_drawn_after_the_camera_has_shifted_lies_where_it_was_drawn(gallery):
    gallery.teach(shot(yard(), 20, 12), "clear", zone="path", box=(120, 150, 60, 50))
    assert gallery.recognize(shot(yard(), 20, 12)).zones["path"].box == pytest.approx((120, 150, 60, 50), abs=1.5)
    path = gallery.recognize(shot(yard())).zones["path"]
    assert (path.label, path.box) == ("clear", pytest.approx((140, 162, 60, 50), abs=1.5))


def test_a_zone_with_one_label_is_unknown_when_it_shows_something_else(gallery):
    gallery.forget("open")
    assert states(gallery, shot(yard(), exposure=0.7))[0] == "shut"
    assert states(gallery, shot(yard("open")))[0] is None


def test_a_zone_needs_its_box_once_and_keeps_it(gallery):
    frame = shot(yard(), 1)
    with pytest.raises(UsageError, match="needs a box"):
        gallery.teach(frame, "shut", zone="gate")
    with pytest.raises(UsageError, match="has the box 30,40,70,90"):
        gallery.teach(frame, "shut", zone="door", box=(60, 40, 70, 90))
    with pytest.raises(SourceError, match="another shape"):
        gallery.teach(frame.pixels[:100], "shut", zone="door")
    taught = gallery.teach(shot(yard(), size=(640, 480)), "shut", zone="door")
    assert gallery.picture(taught.view).pixels.shape == (180, 140, 3)
    assert gallery.zones()[0] == ("door", BOXES["door"], (320, 240), {"open": 1, "shut": 2})


def test_renaming_and_forgetting_know_zones(gallery):
    assert gallery.rename("on", "open", zone="lamp") == 1
    assert gallery.rename_zone("door", "gate") == 2
    assert gallery.teach(shot(yard()), "shut", zone="gate").outcome == "unchanged"
    with pytest.raises(GalleryError, match="exists already"):
        gallery.rename_zone("gate", "lamp")
    assert gallery.forget("open", zone="gate") == 1
    assert gallery.recognize(shot(yard(lamp="on"))).zones["lamp"].label == "open"
    assert gallery.forget(zone="lamp") == 2
    assert list(gallery.recognize(shot(yard())).zones) == ["gate"]


def test_only_a_zones_view_keeps_a_copy_of_the_frame_and_forgetting_erases_it(gallery):
    key = gallery.views()[0].frame_copy.encode()
    assert gallery.frame_copy(gallery.views()[0].id).pixels.shape == (96, 128, 3)
    with pytest.raises(UsageError, match="keeps nothing outside its box"):
        gallery.frame_copy(gallery.teach(shot(yard()), "mug", box=BOXES["door"]).view)
    assert key in b"".join(path.read_bytes() for path in Path().glob("yard.gallery*"))
    for zone in BOXES:
        gallery.forget(zone=zone)
    assert key not in b"".join(path.read_bytes() for path in Path().glob("yard.gallery*"))


def test_the_commands_know_zones(gallery):
    Image.fromarray(shot(yard("open"), 2).pixels).save("now.png")
    assert viewmatch("teach", "yard.gallery", "now.png", "--zone", "door", "--label", "open").status == 0
    (answer,) = viewmatch("recognize", "yard.gallery", "now.png", "--json", "--explain", "why").records
    assert answer["zones"]["door"] == {"label": "open", "confidence": pytest.approx(1, abs=0.1)}
    assert Path(answer["drawing"]).exists()
    assert "lamp: off" in viewmatch("recognize", "yard.gallery", "now.png").out
    assert re.search(r"door +30,40,70,90 +open \(2\), shut \(1\)", viewmatch("list", "yard.gallery", "--zones").out)
    assert viewmatch("rename", "yard.gallery", "door", "=gate", "--zones").status == 0
    assert {view["zone"] for view in viewmatch("list", "yard.gallery", "--zone", "=gate", "--json").records} == {
        "=gate"
    }
    assert viewmatch("export", "yard.gallery", "out").status == 0
    assert viewmatch("teach", "copy.gallery", "out/manifest.csv").status == 0
    with Gallery("copy.gallery") as copy:
        assert copy.views() == gallery.views()
        assert copy.recognize("now.png") == gallery.recognize("now.png")
    assert "3 views forgotten" in viewmatch("forget", "yard.gallery", "--zone", "=gate").out
    assert "has no zone" in viewmatch("forget", "yard.gallery", "--zone", "=gate").err


def test_evaluation_scores_each_zone_of_a_manifest_or_each_taught_frame_left_out(gallery):
    Image.fromarray(shot(yard("open"), 2).pixels).save("now.png")
    Path("test.csv").write_text("path,zone,label\nnow.png,door,open\nnow.png,lamp,on\nnow.png,pond,full\n")
    result = evaluate(gallery, "test.csv")
    assert (result.accuracy, result.wrong, len(result.failures)) == (0.5, 0.5, 1)
    result.write_report("report.html")
    gallery.teach("now.png", "open", zone="door")
    result = evaluate(gallery)
    assert (len(result.outcomes), result.accuracy) == (2, 1)


def film():
    walls = [yard()] * 6 + [yard("open")] + [yard()] * 4 + [yard("open")] * 6 + [yard("open", "on")] * 6
    write_video(Path("yard.mp4"), [shot(wall).pixels for wall in walls])


def test_watching_prints_a_line_when_a_zone_changes_and_none_for_a_slip(gallery):
    film()
    lines = viewmatch("watch", "yard.gallery", "yard.mp4", "--changes").out.splitlines()
    assert [line.split("\t")[1:] for line in lines] == [
        ["door=shut", "lamp=off"],
        ["door=open", "lamp=off"],
        ["door=open", "lamp=on"],
    ]


def test_a_users_own_program_publishes_one_mqtt_topic_for_each_zone(gallery):
    pytest.importorskip("paho.mqtt")
    published = []

    class Broker(socketserver.StreamRequestHandler):
        """As much of MQTT 3.1.1 as one client needs to publish short messages."""

        def handle(self):
            while header := self.rfile.read(2):
                body = self.rfile.read(header[1])
                if header[0] >> 4 == 1:
                    self.wfile.write(b"\x20\x02\x00\x00")
                elif header[0] >> 4 == 3:
                    end = 2 + body[1]
                    published.append((body[2:end].decode(), body[end + 2 :].decode()))
                    self.wfile.write(b"\x40\x02" + body[end : end + 2])

    program = Path(__file__).with_name("zones_to_mqtt.py")
    film()
    with socketserver.TCPServer(("127.0.0.1", 0), Broker) as broker:
        serving = threading.Thread(target=broker.handle_request, daemon=True)
        serving.start()
        done = run(sys.executable, program, "yard.gallery", "yard.mp4", *broker.server_address)
        assert done.status == 0, done.err
        serving.join(10)
    assert published == [
        (f"viewmatch/{topic}", state)
        for topic, state in (
            ("status", "online"),
            ("zones/door", "shut"),
            ("zones/lamp", "off"),
            ("zones/door", "open"),
            ("zones/lamp", "on"),
            ("status", "offline"),
        )
    ]
