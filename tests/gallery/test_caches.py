"""Cached descriptors, read-only files, forgetting, and work that must not grow with the gallery."""

import os
import random
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from thumbnail_method import Thumbnails, described, forked, noise, succeeds

from viewmatch import Gallery, GalleryError, Lesson
from viewmatch.gallery import caches, records
from viewmatch.gallery.database import Database
from viewmatch.media.picture import Picture

NOBODY = 65534


def ask(path, key):
    with Gallery(path) as gallery:
        return gallery.recognize(noise(2), method=Thumbnails(key)).label


def test_another_method_describes_each_view_once(taught):
    assert ask(taught, "other") == ask(taught, "other") == "thing 2"
    assert described.count("other") == 6
    with Gallery(taught) as gallery:
        gallery.teach(noise(9), "new")
    ask(taught, "other")
    assert described.count("other") == 7


def test_old_caches_make_room_but_never_the_one_that_teaching_fills(taught, gallery):
    assert gallery.recognize(noise(1), method=Thumbnails("oldest")).label == "thing 1"
    for number in range(caches.KEPT_CACHES + 2):
        ask(taught, f"newer {number}")
    with closing(sqlite3.connect(taught)) as connection:
        for table in ("summaries", "details"):
            assert connection.execute(f"SELECT count(*) FROM {table}").fetchone() == (6 * caches.KEPT_CACHES,)
    described.clear()
    assert ask(taught, "thumbnails") == "thing 2" and not described
    assert gallery.recognize(noise(3), method=Thumbnails("oldest")).label == "thing 3"


@pytest.mark.parametrize(("file_mode", "folder_mode"), [(0o444, 0o555), (0o444, 0o777), (0o666, 0o555)])
def test_a_read_only_gallery_answers_with_any_method_and_stays_as_it_is(taught, file_mode, folder_mode):
    def as_an_ordinary_user():
        if os.geteuid() == 0:
            os.setuid(NOBODY)
        assert ask(copy, "thumbnails") == ask(copy, "uncached") == "thing 2"
        with Gallery(copy) as gallery:
            for change in (lambda: gallery.teach(noise(9), "new"), lambda: gallery.forget("thing 1")):
                with pytest.raises(GalleryError, match=r"read-only|permissions"):
                    change()

    with tempfile.TemporaryDirectory() as folder:  # Pytest's own folders are closed to other users.
        copy = Path(shutil.copy(taught, folder))
        copy.chmod(file_mode)
        copy.parent.chmod(folder_mode)
        assert succeeds(forked(as_an_ordinary_user))
        assert copy.read_bytes() == taught.read_bytes() and list(copy.parent.iterdir()) == [copy]


def test_a_file_marked_read_only_is_safe_even_from_root(taught):
    taught.chmod(0o444)
    before = taught.read_bytes()
    assert ask(taught, "uncached") == "thing 2"
    with Gallery(taught) as gallery, pytest.raises(GalleryError, match="read-only"):
        gallery.teach(noise(9), "new")
    assert taught.read_bytes() == before


def test_forgetting_leaves_no_trace_in_any_file(gallery, path):
    chance = random.Random(0)
    pictures = {f"secret {seed:03}": noise(seed, chance.randint(8, 90), 40) for seed in range(90)}
    list(gallery.teach_many(Lesson(picture, label) for label, picture in pictures.items()))
    gallery.recognize(noise(0), method=Thumbnails("other"))
    full_size = path.stat().st_size
    for label in chance.sample(sorted(pictures), 60):
        picture = Picture(pictures[label])
        stored = (records.pack_picture(picture), *Thumbnails().describe(picture, "object"))
        traces = [label.encode(), records.digest(picture), *(data[40:60] for data in stored)]
        assert all(trace in path.read_bytes() for trace in traces)
        gallery.forget(label)
        left = b"".join(file.read_bytes() for file in path.parent.iterdir())
        assert not any(trace in left for trace in traces)
    assert len(gallery) == 30 and path.stat().st_size < full_size / 2


def test_a_single_view_can_be_forgotten_and_its_id_is_never_used_again(taught, gallery):
    gallery.forget_view(6)
    for missing in (6, 0, 2**70):
        with pytest.raises(GalleryError, match=f"no view {missing}"):
            gallery.forget_view(1, missing)
    assert gallery.teach(noise(5), "thing 5").view == 7
    gallery.forget_view(1, 2, 3, 4, 5, 7)
    with pytest.raises(GalleryError, match="no views"):
        gallery.recognize(noise(0))


def test_sqlite_does_no_more_for_a_teach_and_a_query_in_a_large_gallery_than_in_a_small_one(path, monkeypatch):
    steps, open_plainly = [], Database._open

    def open_counting(self, mode):
        connection = open_plainly(self, mode)
        connection.set_progress_handler(lambda: steps.append(1), 1)
        return connection

    def steps_with(gallery, views):
        list(gallery.teach_many(Lesson(noise(seed, 8, 8), "many") for seed in range(views)))
        gallery.recognize(noise(0))
        steps.clear()
        gallery.teach(noise(views), "many")
        gallery.recognize(noise(views))
        return len(steps)

    monkeypatch.setattr(Database, "_open", open_counting)
    with Gallery(path) as gallery:
        small, large = steps_with(gallery, 10), steps_with(gallery, 600)
    assert 0 < large < 1.2 * small
