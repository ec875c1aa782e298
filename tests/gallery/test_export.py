import csv
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from thumbnail_method import noise

from viewmatch import Gallery, GalleryError, Lesson
from viewmatch.media.sources import walk

LABELS = [
    *("../x", "..", "/etc/x", "C:\\x", ".hidden", "CON", "a/b", "a_b", "Mug", "mug", "🙂" * 200, "茶" * 200, "كوب"),
    *("=1+1", "+1", "-1", "@SUM(A1)", "'=1+1", "'quoted", 'a,"b";c', "007", "1,5", "NaN", "<b>[red]"),
]


def teach_manifest(gallery, manifest):
    lessons = (Lesson(i.path, i.label, i.pose, i.box, i.kind, scale=i.scale) for i in walk([manifest]))
    return [taught.outcome for taught in gallery.teach_many(lessons)]


def everything(gallery):
    pictures = [gallery.picture(view.id) for view in gallery.views()]
    return [view[1:] for view in gallery.views()], [
        (picture.pixels.tobytes(), np.array(picture.mask).tolist(), picture.scale) for picture in pictures
    ]


def test_an_export_teaches_an_equal_gallery(gallery, tmp_path):
    for seed, label in enumerate(LABELS):
        gallery.teach(noise(seed), label, pose={"yaw": -seed / 7, "lid": 1e-9} if seed % 2 else None)
    gallery.teach(noise(50, 500, 700), "hall", kind="scene", pose={"position": 3})
    rows, columns = np.ogrid[-450:450, -400:400]
    gallery.teach(np.dstack([noise(51, 900, 800), np.uint8(255) * (np.hypot(rows, columns) < 333)]), "disc")

    manifest = gallery.export(tmp_path / "out" / "export")
    with Gallery(tmp_path / "copy.gallery") as copy:
        teach_manifest(copy, manifest)
        assert everything(copy) == everything(gallery)
    assert set(teach_manifest(gallery, manifest)) == {"unchanged"}

    pictures = list(tmp_path.rglob("*.png"))
    assert len(pictures) == len(gallery) and {picture.parent.parent for picture in pictures} == {manifest.parent}
    with manifest.open(encoding="utf-8-sig", newline="") as file:
        assert not any(row[column][0] in "=+-@" for row in csv.DictReader(file) for column in ("path", "label"))


def test_an_export_overwrites_only_by_force_and_never_through_a_link(taught, gallery, tmp_path):
    precious, last = tmp_path / "precious", tmp_path / "export" / "thing 5" / "000006.png"
    precious.write_text("mine")
    last.parent.mkdir(parents=True)
    last.symlink_to(precious)
    with pytest.raises(GalleryError, match="--force"):
        gallery.export(tmp_path / "export")
    assert list((tmp_path / "export").iterdir()) == [last.parent]
    gallery.export(tmp_path / "export", force=True)
    assert precious.read_text() == "mine" and not last.is_symlink()
    with pytest.raises(GalleryError, match="cannot export"):
        gallery.export(precious, force=True)


def test_an_export_rescues_the_sound_views_of_a_damaged_gallery(taught, tmp_path):
    with closing(sqlite3.connect(taught)) as connection:
        connection.executescript("UPDATE pictures SET data = x'00' WHERE id = 2; UPDATE summaries SET data = x'00'")
    with Gallery(taught) as gallery, pytest.raises(GalleryError, match=r"view 2 .* 5 of 6 views were exported"):
        gallery.export(tmp_path / "export")
    with Gallery(tmp_path / "new.gallery") as rescued:
        assert teach_manifest(rescued, tmp_path / "export" / "manifest.csv") == ["added"] * 5
