import numpy as np
import pytest
from brightness_method import BrightnessMatcher

from viewmatch import Box, Detection
from viewmatch.evaluation import evaluate
from viewmatch.evaluation.boxes import Truth, score_frame
from viewmatch.media.picture import Picture


def detection(label, *box, confidence=0.9):
    return Detection(label, confidence, Box(*box), None, 1, 0, 1, ())


def test_a_box_is_found_once_by_its_own_label_and_half_an_overlap():
    truths = [Truth("mug", Box(0, 0, 10, 10)), Truth("mug", Box(50, 0, 10, 10)), Truth("jar", Box(0, 50, 10, 10))]
    twin, loose = detection("mug", 0, 0, 10, 10, confidence=0.6), detection("mug", 54, 0, 10, 10)
    misnamed = detection("mug", 0, 50, 10, 10)
    picture = Picture(np.zeros((64, 64, 3), np.uint8))
    frame = score_frame("a.jpg", picture, truths, [twin, detection("mug", 0, 0, 10, 8), loose, misnamed], 0)
    assert (frame.overlaps, frame.missed, frame.false) == ([0.8], truths[1:], [loose, misnamed, twin])


@pytest.fixture
def always_finds_dark(monkeypatch):
    monkeypatch.setattr(BrightnessMatcher, "locate", lambda *_: [detection("dark", 0, 0, 16, 16)], raising=False)


def test_boxes_are_scored_where_every_taught_thing_has_one(gallery, manifest, always_finds_dark):
    rows = ["40.png,dark,0,0,16,16", "40.png,light,16,16,16,16", "40.png,,16,0,16,16", "200.png", "88.png,dark"]
    manifest.write_text("\n".join(["path,label,left,top,width,height", *rows]))
    found = evaluate(gallery, manifest)
    counts = {"pictures": 2, "found": 1, "missed": 1, "false": 1, "precision": 0.5, "recall": 0.5, "f1": 0.5}
    assert found.boxes.items() >= counts.items()
    found.write_report(manifest.with_suffix(".html"))
    assert "missed: light" in manifest.with_suffix(".html").read_text()
    assert evaluate(gallery, manifest, method="p-channels").boxes is None


def test_without_boxes_nothing_is_located(gallery, manifest, always_finds_dark):
    assert evaluate(gallery, manifest).boxes is None
