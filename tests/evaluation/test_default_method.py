"""Evaluation from end to end, on clear cases."""

from photo_folder import LABELS, photo, save, shelf, teach_gallery

from viewmatch import Gallery
from viewmatch.evaluation import evaluate


def test_new_views_of_taught_things_are_right(tmp_path):
    for label in LABELS:
        save(tmp_path / "photos" / label / "a.png", photo(label, 25))
    with Gallery(teach_gallery(tmp_path / "things.gallery")) as gallery:
        found = evaluate(gallery, tmp_path / "photos")
        left_out = evaluate(gallery)
    assert (found.accuracy, found.roc_integral) == (1, 1)
    assert (left_out.top1, len(left_out.strangers)) == (1, 9)


def test_an_object_in_clutter_is_found_in_its_box(tmp_path):
    frame, box = shelf()
    save(tmp_path / "shelf.png", frame)
    (tmp_path / "boxes.csv").write_text("path,label,left,top,width,height\nshelf.png,mug," + ",".join(map(str, box)))
    with Gallery(teach_gallery(tmp_path / "things.gallery")) as gallery:
        assert evaluate(gallery, tmp_path / "boxes.csv").boxes["recall"] == 1
