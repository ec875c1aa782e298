import json
from pathlib import Path

import numpy as np
import pytest
import supervision as sv
from PIL import Image
from video_files import pan, texture, write_video

from viewmatch.media.sources import Failure, walk
from viewmatch.media.video import read_video

BOXES = [("a.jpg", "mug", (10, 20, 40, 30)), ("a.jpg", "no", (60, 0, 20, 50)), ("b.jpg", None, None)]
LINES = "0 0.3 0.4375 0.4 0.375\r\n1 0.7 0.3125 0.2 0.625\r\n\r\n"
COCO = {
    "images": [{"id": 7, "file_name": "a.jpg", "width": 100, "height": 80}, {"id": 0, "file_name": "b.jpg"}],
    "categories": [{"id": 3, "name": "mug"}, {"id": 9, "name": "no"}],
    "annotations": [
        {"id": 1, "image_id": 7, "category_id": 3, "bbox": [10, 20, 40, 30]},
        {"id": 2, "image_id": 7, "category_id": 9, "bbox": [60, 0, 20, 50]},
        {"id": 3, "image_id": 7, "category_id": 9, "bbox": [0, 0, 99, 50], "iscrowd": 1},
    ],
}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    (tmp_path / "deep/down").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "deep/down")


def write(pictures, files):
    Path(pictures).mkdir(parents=True, exist_ok=True)
    for name in ("a.jpg", "b.jpg"):
        Image.fromarray(texture(100, 80)).save(Path(pictures, name))
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")


def read(source, **options):
    return [
        item.message
        if isinstance(item, Failure)
        else (item.path.name, item.label, item.box and tuple(map(round, item.box)))
        for item in walk([source], labelled=True, **options)
    ]


@pytest.mark.parametrize(
    ("pictures", "files"),
    [
        ("set/images", {"set/labels/a.txt": LINES, "set/classes.txt": "\ufeffmug\nno\n"}),
        ("set/images/train", {"set/labels/train/a.txt": LINES, "set/data.yaml": "names:\n  0: mug\n  1: no"}),
        ("set/valid/images", {"set/valid/labels/a.txt": LINES, "set/things.yaml": "names: [mug, no]"}),
        ("set/obj_train_data", {"set/obj_train_data/a.txt": LINES, "set/obj.names": "mug\nno"}),
        ("set", {"set/a.txt": "0 .1 .25 .5 .25 .3 .625\n1 0.7 0.3125 0.2 0.625 0.9", "set/classes.txt": "mug\nno"}),
        ("set/train", {"set/train/_annotations.coco.json": COCO}),
        ("set/val2017", {"set/annotations/instances_val2017.json": COCO, "set/annotations/person_val2017.json": COCO}),
        ("set/images/default", {"set/annotations/instances_default.json": COCO}),
        ("set/data", {"set/labels.json": COCO}),
    ],
)
def test_the_usual_layouts_give_their_boxes(pictures, files):
    write(pictures, files)
    for source in ("set", pictures, *(name for name in files if name.endswith(".json"))):
        assert read(source) == BOXES
    assert [box for *_, box in read("set", label_level=0)] == [None, None]


def test_what_supervision_writes_is_read():
    write("photos", {})
    found = sv.Detections(np.array([[10.0, 20, 50, 50], [60, 0, 80, 50]]), class_id=np.array([0, 1]))
    annotations = {"photos/a.jpg": found, "photos/b.jpg": sv.Detections.empty()}
    dataset = sv.DetectionDataset(["mug", "no"], list(annotations), annotations)
    dataset.as_yolo("yolo/images", "yolo/labels", "yolo/data.yaml")
    dataset.as_coco("coco/images", "coco/annotations.json")
    dataset.as_pascal_voc("voc/images", "voc/annotations")
    assert read("yolo") == read("coco") == read("coco/annotations.json") == BOXES
    assert ["Pascal VOC" in message for message in read("voc")] == [True]


@pytest.mark.parametrize(
    ("pictures", "files", "words"),
    [
        ("set/JPEGImages", {"set/Annotations/a.xml": "<annotation>\n</annotation>"}, "Pascal VOC"),
        ("set", {"set/a.json": {"version": "5", "shapes": []}}, "LabelMe"),
        ("set/images", {"set/annotations.xml": '<annotations><image name="a.jpg">'}, "CVAT"),
        ("set/images", {"set/labels/a.txt": "Car" + " 0.00" * 14}, "KITTI"),
        ("set", {"set/_annotations.csv": "filename,class,xmin,ymin,xmax,ymax\na.jpg,mug,1,1,9,9"}, "TensorFlow"),
        ("set/images", {"set/labels/a.txt": LINES}, "classes' names"),
        ("set", {"set/one.json": COCO, "set/two.json": COCO}, "give one of these"),
        ("set", {"set/one.json": json.dumps(COCO)[:-9]}, "not valid JSON"),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(pictures, files, words):
    write(pictures, files)
    (message,) = read("set")
    assert words in message


def test_other_files_beside_the_pictures_change_nothing():
    others = {
        "set/mug/a.txt": "a mug",
        "set/mug/a.json": {"images": []},
        "set/mug/poses.txt": "1 2 3 4 5",
        "set/c.json": COCO,
    }
    write("set/mug", others)
    assert read("set") == [("a.jpg", "mug", None), ("b.jpg", "mug", None)]
    assert read("set", label_from_name=True) == [("a.jpg", "a", None), ("b.jpg", "b", None)]


@pytest.mark.parametrize(
    "line", ["5 .5 .5 .1 .1", "0 50 40 20 20", "0 .5 .5 0 .1", "0 .5", "0 nan .5 .1 .1", "0 . . . ."]
)
def test_a_bad_line_is_named_and_skipped(line):
    write("set/images", {"set/labels/a.txt": LINES + line, "set/classes.txt": "mug\nno"})
    found = read("set")
    assert "line 4 of" in found.pop(2) and found == BOXES


@pytest.mark.parametrize("change", [{"bbox": None}, {"bbox": [1, 2, 0, 4]}, {"bbox": "abcd"}, {"category_id": []}])
def test_a_bad_annotation_is_named_and_skipped(change):
    write("set", {"set/c.json": COCO | {"annotations": [COCO["annotations"][0] | change, *COCO["annotations"]]}})
    found = read("set/c.json")
    assert "annotation 1 of" in found.pop(0) and found == BOXES


def test_boxes_follow_a_picture_that_was_reduced_or_is_stored_on_its_side():
    write("set", {"set/c.json": COCO})
    exif = Image.Exif()
    exif[274] = 6
    Image.new("RGB", (40, 50)).save("set/a.jpg", exif=exif)
    assert read("set")[0] == ("a.jpg", "mug", (5, 10, 20, 15))
    Image.new("RGB", (100, 80)).save("set/a.jpg", exif=exif)
    assert "turned or cropped" in read("set")[0]


@pytest.mark.parametrize("header", ["Point X,Point Y", "point-x,point-y", "PointX,POINT_Y"])
def test_a_header_may_be_spelled_as_people_write_it(header):
    write(".", {"m.csv": f"Path,{header},Pose notes\na.jpg,3,4,good"})
    assert [item.measures.point for item in walk(["m.csv"])] == [(3, 4)]


def test_frames_every_so_many_seconds_are_the_same_in_stretches():
    write_video("walk.mp4", pan(60), options={"g": "7"})
    assert [frame.index for frame in read_video("walk.mp4", every=0.4)] == list(range(0, 60, 10))
    parts = (read_video("walk.mp4", start=start, stop=start + 7, every=0.4) for start in range(0, 60, 7))
    assert [frame.index for part in parts for frame in part] == list(range(0, 60, 10))
