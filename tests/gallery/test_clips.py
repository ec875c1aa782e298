import csv

import cv2
import numpy as np
import pytest
from PIL import Image
from video_files import pan, write_video

from viewmatch import Gallery
from viewmatch.batch.sheets import write_sheet
from viewmatch.demo.rendering import clutter, on_backdrop, paste, render
from viewmatch.errors import SourceError, UsageError
from viewmatch.gallery.clips import teach_video
from viewmatch.media.picture import Box
from viewmatch.media.video import read_video

WALK = pan(75, 1, (160, 120))


@pytest.fixture
def gallery(tmp_path):
    with Gallery(tmp_path / "test.gallery") as opened:
        yield opened


@pytest.fixture
def walk(tmp_path):
    return write_video(tmp_path / "walk.mp4", WALK, options={"g": "10"}, container_options={"movflags": "faststart"})


def test_a_query_says_where_in_the_clip_it_is(gallery, walk):
    taught = list(teach_video(gallery, walk, "hall", kind="scene"))
    assert 6 <= len(taught) <= 15
    origins = gallery.origins()
    for view in gallery.views():
        assert origins[view.id] == (str(walk.resolve()), round(view.pose["position"] * 25))
    matches = [gallery.recognize(frame) for frame in WALK[::3]]
    assert {match.label for match in matches} == {"hall"}
    assert np.median([abs(match.pose["position"] * 25 - 3 * index) for index, match in enumerate(matches)]) < 1


def test_teaching_a_clip_twice_adds_nothing(gallery, walk):
    first, second = (list(teach_video(gallery, walk, "hall", kind="scene")) for _ in range(2))
    assert [(taught.view, "unchanged") for taught in first] == [taught[:2] for taught in second]


def test_a_box_and_a_pose_apply_to_every_view_of_a_scene(gallery, walk):
    list(teach_video(gallery, walk, "hall", kind="scene", box=(10, 20, 90, 60), pose={"position": 100, "z": 2}))
    assert {gallery.picture(view.id).pixels.shape for view in gallery.views()} == {(60, 90, 3)}
    assert all(100 <= view.pose["position"] < 103 and view.pose["z"] == 2 for view in gallery.views())


def carried_about(path, shown, count):
    """A mug that turns and crosses the frame, until it vanishes. Returns the clip, and the box of each frame."""
    frames = [clutter(400, 240, 2) for _ in range(count)]
    boxes = [paste(frames[n], render("mug", 4 * n, size=110), (80 + 6 * n, 120)) for n in range(shown)]
    return write_video(path, frames), [Box(*box) for box in boxes]


def overlaps(gallery, clip, boxes):
    """Of each view with the true box. A gallery does not keep where a view was cut out, so that is looked up."""
    frames, found = [frame.picture.pixels for frame in read_video(clip)], []
    for view, (_, frame) in gallery.origins().items():
        pixels = gallery.picture(view).pixels
        corner = cv2.minMaxLoc(cv2.matchTemplate(frames[frame], pixels, cv2.TM_SQDIFF))[2]
        found.append(Box(*corner, *pixels.shape[1::-1]).overlap(boxes[frame]))
    return found


def test_the_box_of_an_object_is_followed_until_it_is_lost(gallery, tmp_path):
    clip, boxes = carried_about(tmp_path / "hand.mp4", 40, 75)
    with pytest.raises(SourceError, match=r"lost after 1.6 s \(frame 39\)"):
        list(teach_video(gallery, clip, "mug", box=boxes[0]))
    assert 2 <= len(gallery) <= 15
    assert min(overlaps(gallery, clip, boxes)) > 0.5


def test_a_real_toy_in_a_hand_is_taught_and_not_the_wall(gallery, tmp_path, data):
    with (data / "following" / "test.csv").open() as table:
        rows = [row for row in csv.DictReader(table) if row["label"] == "tiger"]
    boxes = [Box(*(float(row[name]) for name in Box._fields)) for row in rows]
    frames = [frame.picture.pixels for frame in read_video(data / "following" / "tiger.mp4", stop=150)]
    list(teach_video(gallery, clip := write_video(tmp_path / "half.mp4", frames), "tiger", box=boxes[0]))
    assert 5 <= len(gallery) <= 30
    assert np.mean(np.array(overlaps(gallery, clip, boxes)) >= 0.5) >= 0.9


def test_a_turntable_spreads_yaw_over_one_turn(gallery, tmp_path):
    sides = [on_backdrop(render("box", yaw)) for yaw in range(90, 450, 6)]
    list(teach_video(gallery, write_video(tmp_path / "turn.mp4", sides), "box", pose={"yaw": 90}, turntable=True))
    origins = gallery.origins()
    assert all(view.pose == {"yaw": (90 + 6 * origins[view.id][1]) % 360} for view in gallery.views())
    assert np.diff([*sorted(frame for _, frame in origins.values()), 60]).max() * 6 <= 30
    assert gallery.recognize(on_backdrop(render("box", 200))).pose["yaw"] == pytest.approx(200, abs=8)


def test_a_turntable_goes_by_time_where_the_frame_rate_varies(gallery, tmp_path):
    yaws = [*range(0, 90, 3), *range(90, 360, 15)]
    sides, times = [on_backdrop(render("box", yaw)) for yaw in yaws], [10 * yaw for yaw in yaws]
    list(teach_video(gallery, write_video(tmp_path / "turn.mp4", sides, times=times), "box", turntable=True))
    origins, taught = gallery.origins(), sorted(view.pose["yaw"] for view in gallery.views())
    assert all(view.pose == {"yaw": yaws[origins[view.id][1]]} for view in gallery.views())
    assert np.diff([*taught, 360]).max() <= 30


def test_a_turn_joined_from_recordings_whose_clocks_start_anew_goes_by_frames(gallery, tmp_path):
    sides = [on_backdrop(render("box", yaw)) for yaw in range(0, 360, 15)]
    parts = [write_video(tmp_path / "part.ts", half).read_bytes() for half in (sides[:12], sides[12:])]
    (path := tmp_path / "joined.ts").write_bytes(b"".join(parts))
    list(teach_video(gallery, path, "box", turntable=True))
    assert [view.pose["yaw"] for view in gallery.views()] == [15 * frame for _, frame in gallery.origins().values()]


def test_a_truncated_clip_is_taught_as_far_as_it_goes_but_not_as_a_full_turn(gallery, walk):
    walk.write_bytes(walk.read_bytes()[: walk.stat().st_size * 2 // 3])
    for turntable in (True, False):
        assert len(gallery) == 0
        with pytest.raises(SourceError, match="ends before"):
            list(teach_video(gallery, walk, "hall", turntable=turntable))
    assert len(gallery) > 4


def test_a_blank_clip_and_a_box_outside_the_frame_are_refused(gallery, tmp_path, walk):
    with pytest.raises(SourceError, match="blank"):
        list(teach_video(gallery, write_video(tmp_path / "dark.mp4", [WALK[0] * 0] * 3), "hall"))
    with pytest.raises(SourceError, match="holds none of the picture"):
        list(teach_video(gallery, walk, "hall", box=(500, 500, 50, 50)))


def test_a_real_corridor_that_looks_alike_all_along_is_kept_without_gaps(gallery, tmp_path, data):
    frames = [np.asarray(Image.open(path).convert("RGB")) for path in sorted((data / "corridor" / "teach").iterdir())]
    list(teach_video(gallery, write_video(tmp_path / "corridor.mp4", frames), "hall", kind="scene"))
    assert len(gallery) < len(frames) / 2
    assert np.diff(sorted(frame for _, frame in gallery.origins().values())).max() <= 9


def test_a_contact_sheet_replaces_an_earlier_one_and_no_other_file(gallery, tmp_path, walk):
    views, sheet = [taught.view for taught in teach_video(gallery, walk, "hall", kind="scene")], tmp_path / "sheet.png"
    widths = []
    for count in (2, 4):
        write_sheet(gallery, views[:count], sheet)
        with Image.open(sheet) as image:
            widths.append(image.width)
    assert widths[1] > 1.8 * widths[0]
    Image.fromarray(WALK[0]).save(sheet)
    with pytest.raises(UsageError, match="exists"):
        write_sheet(gallery, views, sheet)
