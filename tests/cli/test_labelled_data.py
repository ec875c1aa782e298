import json
from pathlib import Path

import pytest
import supervision as sv
from command_line import viewmatch
from photo_folder import photo, save, shelf
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from video_files import write_video

from viewmatch import Gallery
from viewmatch.demo.rendering import clutter


@pytest.fixture
def truth(folder):
    """A COCO file of a shelf with a mug, and a picture of nothing."""
    frame, box = shelf()
    save(Path("set/images/shelf.png"), frame)
    save(Path("set/images/empty.png"), clutter(400, 300, 2))
    images = [{"id": 40, "file_name": "shelf.png"}, {"id": 0, "file_name": "empty.png"}]
    mug = {"id": 1, "image_id": 40, "category_id": 17, "bbox": list(map(int, box)), "area": 5000, "iscrowd": 0}
    content = {"images": images, "categories": [{"id": 17, "name": "mug"}], "annotations": [mug]}
    Path("set/truth.json").write_text(json.dumps(content))
    return box


def test_boxes_are_taught_and_pictures_of_nothing_are_not(truth):
    outcome = viewmatch("teach", "new.gallery", "set")
    assert (outcome.status, outcome.out) == (0, "new.gallery: 1 view added (mug)\n")
    with Gallery("new.gallery") as gallery:
        assert gallery.picture(1).pixels.shape[:2] == (truth[3], truth[2])


def test_a_file_may_be_named_for_its_label(folder):
    for name, label in (("SKU123.jpg", "mug"), ("SKU 4.5.png", "jar")):
        save(Path("flat", name), photo(label))
    taught = viewmatch("teach", "new.gallery", "flat", "--label-from-name", "--json").records
    assert [row["label"] for row in taught] == ["SKU 4.5", "SKU123"]
    assert viewmatch("evaluate", "new.gallery", "flat", "--label-from-name", "--json").records[0]["accuracy"] == 1
    assert viewmatch("teach", "new.gallery", "flat", "--label-from-name", "--label", "a").status == 2


def test_pycocotools_scores_the_results_as_evaluate_does(truth):
    assert viewmatch("locate", "things.gallery", "set/truth.json", "--coco", "results.json").status == 0
    known = COCO("set/truth.json")
    scoring = COCOeval(known, known.loadRes("results.json"), "bbox")
    scoring.evaluate(), scoring.accumulate(), scoring.summarize()
    boxes = viewmatch("evaluate", "things.gallery", "set", "--json").records[0]["boxes"]
    assert scoring.stats[1] == pytest.approx(1) and (boxes["pictures"], boxes["f1"]) == (2, 1)
    assert viewmatch("locate", "things.gallery", "set/truth.json", "--coco", "set/truth.json", "--force").status == 2


def test_without_ids_a_whole_file_is_written_which_other_tools_read(truth):
    assert viewmatch("locate", "things.gallery", "set/images", "--coco", "found.json", "--hits-only").status == 0
    assert len(COCO("found.json").imgs) == 2
    dataset = sv.DetectionDataset.from_coco(".", "found.json")
    (found,) = (detections for _, _, detections in dataset if len(detections))
    assert dataset.classes[found.class_id[0]] == "mug" and found.xyxy[0, :2] == pytest.approx(truth[:2], abs=6)


def test_missed_and_false_boxes_are_drawn_and_listed(truth):
    Path("set/truth.json").write_text(Path("set/truth.json").read_text().replace("mug", "jar"))
    (record,) = viewmatch("evaluate", "things.gallery", "set/truth.json", "--draw", "wrong", "--json").records
    (mistake,) = record["box_mistakes"]
    assert (mistake["missed"][0]["label"], mistake["false"][0]["label"]) == ("jar", "mug")
    assert [path.name for path in Path("wrong").iterdir()] == ["shelf.png"]


@pytest.mark.parametrize(("command", "drawing"), [("recognize", "--explain"), ("locate", "--draw")])
def test_a_video_is_asked_every_so_many_seconds_and_only_hits_are_listed(folder, command, drawing):
    write_video("clip.mp4", [photo("mug") * 0] * 25 + [photo("mug")] * 20)
    call = command, "things.gallery", "clip.mp4", "--every", 0.6
    assert [row["frame"] for row in viewmatch(*call, "--json").records] == [0, 15, 30]
    _, row = viewmatch(*call, "--hits-only", drawing, "out").out.splitlines()
    assert row.startswith("clip.mp4 frame 30 at 0:01.20") and len(list(Path("out").rglob("*.jpg"))) == 1
