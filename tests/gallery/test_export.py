import csv
import os
import resource
import shutil
import sqlite3
import sys
from contextlib import closing
from itertools import count

import numpy as np
import pytest
from command_line import viewmatch
from thumbnail_method import forked, noise, succeeds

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


def files_in(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_force_replaces_an_export_and_nothing_else(taught, gallery, tmp_path):
    folder = tmp_path / "export"
    manifest = gallery.export(folder)
    mine = {"notes.txt": b"mine", "thing 1/000009.png": b"mine too"}
    for name, content in mine.items():
        (folder / name).write_bytes(content)
    # As the first release named its pictures.
    picture = next((folder / "thing 0").iterdir())
    manifest.write_bytes(manifest.read_bytes().replace(picture.name.encode(), b"000001.png"))
    picture.rename(picture.with_name("000001.png"))
    gallery.forget_view(1, 2)
    with pytest.raises(GalleryError, match="--force"):
        gallery.export(folder)
    gallery.export(folder, force=True)
    assert files_in(folder) == files_in(gallery.export(tmp_path / "fresh").parent) | mine
    assert not (folder / "thing 0").exists()


@pytest.mark.parametrize("obstacle", ["manifest", "picture", "link", "file"])
def test_even_force_stops_at_what_no_export_wrote(taught, gallery, tmp_path, obstacle):
    name, folder = max(files_in(gallery.export(tmp_path / "fresh").parent)), tmp_path / "export"
    if obstacle == "link":
        folder.mkdir()
        (folder / name).parent.symlink_to(tmp_path)
    else:
        path = {"manifest": folder / "manifest.csv", "picture": folder / name, "file": folder}[obstacle]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("path,label\nmug/000001.png,mug\n")
    before = files_in(tmp_path)
    with pytest.raises(GalleryError, match=r"stays|cannot export"):
        gallery.export(folder, force=True)
    assert files_in(tmp_path) == before


@pytest.mark.parametrize("name", ["export", "new"])
def test_an_export_on_a_full_disk_changes_nothing(taught, tmp_path, name):
    def export():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, resource.RLIM_INFINITY))
        with pytest.raises(GalleryError, match="cannot export"):
            Gallery(taught).export(tmp_path / name, force=True)

    with Gallery(taught) as gallery:
        gallery.export(tmp_path / "export")
        gallery.rename("thing 0", "other")
        gallery.teach(noise(9, 200, 200), "large")
    before = files_in(tmp_path)
    assert succeeds(forked(export))
    assert files_in(tmp_path) == before and not (tmp_path / "new").exists()


def test_an_export_killed_at_any_step_leaves_the_old_or_the_new_and_the_next_clears_up(taught, tmp_path):
    def export_and_die_at(last, folder):
        steps = count()
        sys.addaudithook(lambda event, _: event in ("os.rename", "os.remove") and next(steps) == last and os._exit(9))
        Gallery(taught).export(folder, force=True)

    with Gallery(taught) as gallery:
        old = files_in(gallery.export(tmp_path / "old").parent)
        gallery.forget_view(1, 2, 3, 4)
        gallery.teach(noise(9), "new")
        new = files_in(gallery.export(tmp_path / "new").parent)
    survivors = []
    for last in count():
        folder = shutil.copytree(tmp_path / "old", tmp_path / str(last))
        if succeeds(forked(export_and_die_at, last, folder)):
            break
        survivors += [name for name, files in [("old", old), ("new", new)] if files.items() <= files_in(folder).items()]
        with Gallery(taught) as gallery:
            gallery.export(folder, force=True)
        assert files_in(folder) == new
    assert len(survivors) == last and set(survivors) == {"old", "new"}


@pytest.mark.parametrize("damage", ["label = 'wrong'", "label = CAST(x'ff' AS TEXT)", "pose = '{'", "page", "cut"])
def test_the_command_rescues_the_sound_views_but_not_over_an_earlier_export(taught, tmp_path, damage):
    with Gallery(taught) as gallery:
        for seed in (6, 7):  # The pages of the last picture end the file.
            gallery.teach(noise(seed, 300, 300), f"thing {seed}")
        earlier = files_in(gallery.export(tmp_path / "earlier").parent)
    if damage == "cut":
        os.truncate(taught, taught.stat().st_size - 5 * 16384)
    elif damage == "page":
        with taught.open("r+b") as file:
            file.seek(-5 * 16384, os.SEEK_END)
            file.write(bytes(16384))
    else:
        with closing(sqlite3.connect(taught)) as connection:
            connection.executescript(f"UPDATE views SET {damage} WHERE id = 8")
    outcome = viewmatch("export", taught, tmp_path / "rescued")
    assert outcome.status == 1 and "7 of 8 views were exported" in outcome.err
    assert [item.label for item in walk([tmp_path / "rescued/manifest.csv"])] == [f"thing {n}" for n in range(7)]
    assert viewmatch("export", taught, tmp_path / "earlier", "--force").status == 1
    assert files_in(tmp_path / "earlier") == earlier


def test_an_export_rescues_the_sound_views_of_a_damaged_gallery(taught, tmp_path):
    with closing(sqlite3.connect(taught)) as connection:
        connection.executescript("UPDATE pictures SET data = x'00' WHERE id = 2; UPDATE summaries SET data = x'00'")
    with Gallery(taught) as gallery, pytest.raises(GalleryError, match=r"view 2 .* 5 of 6 views were exported"):
        gallery.export(tmp_path / "export")
    with Gallery(tmp_path / "new.gallery") as rescued:
        assert teach_manifest(rescued, tmp_path / "export" / "manifest.csv") == ["added"] * 5
