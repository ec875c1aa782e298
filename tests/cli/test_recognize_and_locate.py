from pathlib import Path

import numpy as np
import pytest
from command_line import viewmatch
from photo_folder import photo, save, shelf
from PIL import Image
from video_files import write_video

from viewmatch import Box, Gallery


def recognize(*arguments):
    return viewmatch("recognize", "things.gallery", *arguments)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"method": "p-channels", "measure": "ridge", "features": "rgb", "channels": (4, 4, 4, 2, 2)},
        {"method": "receptive-fields", "filters": "DxDy", "bins": 16, "normalization": "none", "measure": "ssd"},
        {"method": "receptive-fields", "scales": (0.8, 1), "rotations": (-20, 0, 20)},
    ],
)
def test_json_is_what_python_answers(folder, settings):
    flags = [f"--{name}={','.join(map(str, np.atleast_1d(value)))}" for name, value in settings.items()]
    with Gallery("things.gallery") as gallery:
        expected = gallery.recognize("query.jpg", top=2, **settings).to_json()
    assert recognize("query.jpg", "--json", "--top", 2, *flags).records == [
        {"source": "query.jpg", "frame": None} | expected
    ]
    assert (expected["label"], len(expected["candidates"])) == ("mug", 2)


def test_a_table_has_a_row_for_each_picture(folder):
    outcome = recognize("photos/jar/30.png", "query.jpg")
    header, jar, mug = outcome.out.splitlines()
    assert header.split() == ["source", "label", "confidence", "pose", "closest"]
    assert (jar.split()[:2], mug.split()[:2]) == (["photos/jar/30.png", "jar"], ["query.jpg", "mug"])
    assert header.index("pose") == jar.index("yaw=") == mug.index("yaw=")
    assert (outcome.status, outcome.messages) == (0, [])


def test_unknown_is_an_answer_and_a_table_ends_with_a_hint(folder):
    save(Path("wall.png"), np.full((100, 100, 3), 200, np.uint8))
    outcome = recognize("wall.png", "wall.png")
    (hint,) = outcome.messages
    assert (outcome.status, outcome.out.count("(unknown)")) == (0, 2)
    assert "locate" in hint
    assert "--box" in hint
    outcome = recognize("wall.png", "--json")
    assert (outcome.status, outcome.records[0]["label"], outcome.messages) == (0, None, [])


def test_min_confidence_moves_the_threshold(folder):
    (sure,) = recognize("query.jpg", "--json").records
    (unsure,) = recognize("query.jpg", "--json", "--min-confidence", 1).records
    assert (sure["label"], unsure["label"], unsure["candidates"]) == ("mug", None, sure["candidates"])


def test_a_box_picks_the_region_and_wins_over_a_manifest(folder):
    save(Path("two.png"), np.hstack([photo("jar"), photo("mug")]))
    Path("list.csv").write_text("path,label,left,top,width,height\ntwo.png,,0,0,128,128\n")
    assert recognize("list.csv", "--json").records[0]["label"] == "jar"
    assert recognize("list.csv", "--json", "--box", "128,0,128,128").records[0]["label"] == "mug"
    outside = recognize("query.jpg", "two.png", "--json", "--box", "128,0,128,128")
    assert (outside.status, ["error" in record for record in outside.records]) == (1, [True, False])


def test_a_bad_source_has_its_line_and_the_rest_is_answered(folder):
    Path("cut.jpg").write_bytes(Path("query.jpg").read_bytes()[:1500])
    outcome = recognize("cut.jpg", "gone.mp4", "query.jpg", "--json")
    cut, gone, good = outcome.records
    assert cut == {"source": "cut.jpg", "error": "the file ends before the picture does"}
    assert (gone["source"], good["label"], outcome.status, len(outcome.messages)) == ("gone.mp4", "mug", 1, 2)


def test_a_video_is_answered_frame_by_frame(folder):
    labels = ["mug", "mug", "jar", "box", "mug"]
    write_video("clip.mp4", [photo(label) for label in labels])
    answers = [(record["frame"], record["time"], record["label"]) for record in recognize("clip.mp4", "--json").records]
    assert answers == [(frame, frame / 25, label) for frame, label in enumerate(labels)]


def test_explain_draws_each_answer_and_overwrites_only_by_force(folder):
    assert recognize("query.jpg", "--explain", "why").status == 0
    drawn = Path("why/query.jpg").read_bytes()
    with Image.open("why/query.jpg") as image:
        assert image.width > image.height > 600, "three panels, and the correspondences below"
    Path("why/query.jpg").write_text("mine")
    refused = recognize("query.jpg", "--json", "--explain", "why")
    assert (refused.status, refused.records[0]["label"], Path("why/query.jpg").read_text()) == (1, "mug", "mine")
    assert "--force" in refused.messages[0]
    assert recognize("query.jpg", "--explain", "why", "--force").status == 0
    assert Path("why/query.jpg").read_bytes() == drawn


def test_locate_prints_and_draws_what_it_finds(folder):
    frame, truth = shelf()
    save(Path("shelf.png"), frame)
    save(Path("wall.png"), np.full((100, 100, 3), 200, np.uint8))
    found, nothing = viewmatch("locate", "things.gallery", "shelf.png", "wall.png", "--json", "--draw", "out").records
    (mug,) = found["detections"]
    assert (mug["label"], nothing["detections"]) == ("mug", [])
    assert Box(*mug["box"]).overlap(truth) > 0.5
    changed = (np.asarray(Image.open(found["drawing"])) != frame).any(axis=2)
    left, top, width, height = map(round, mug["box"])
    assert changed[top + height // 2, left + width - 3 : left + width + 3].any()
    assert not changed[:, : left - 100].any()
    rows = viewmatch("locate", "things.gallery", "shelf.png", "wall.png").out.splitlines()[1:]
    assert [row.split()[:2] for row in rows] == [["shelf.png", "mug"], ["wall.png", "(nothing)"]]


def test_locate_searches_all_of_a_manifests_picture_once_unless_given_a_box(folder):
    save(Path("shelf.png"), shelf()[0])
    Path("list.csv").write_text("path,label,left,top,width,height\n" + "shelf.png,jar,0,0,150,300\n" * 2)
    (whole,) = viewmatch("locate", "things.gallery", "list.csv", "--json").records
    (part,) = viewmatch("locate", "things.gallery", "list.csv", "--json", "--box", "0,0,150,300").records
    assert (len(whole["detections"]), part["detections"]) == (1, [])


def test_locate_explains_what_it_found_and_what_it_did_not(folder):
    save(Path("shelf.png"), shelf()[0])
    save(Path("wall.png"), np.full((100, 100, 3), 200, np.uint8))
    call = "locate", "things.gallery", "shelf.png", "wall.png", "--json"
    explained = viewmatch(*call, "--explain", "why").records
    assert [one["detections"] for one in explained] == [one["detections"] for one in viewmatch(*call).records]
    found, nothing = (Image.open(one["drawing"]).height for one in explained)
    assert found > shelf()[0].shape[0] + 150 and nothing < 200, "a row of cells below the frame, or only a heading"
    both = viewmatch(*call, "--explain", "a", "--draw", "b")
    assert both.status == 2 and "either" in both.err
