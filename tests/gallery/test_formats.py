"""Files of every format stay readable. A fixture holds rendered objects, and is never made again."""

import hashlib
import os
import shutil
import signal
import sqlite3
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest
from installed import INSTALLED_METHODS
from thumbnail_method import Thumbnails, described, forked, noise

from viewmatch import Gallery, Lesson
from viewmatch.gallery.database import Database

FIXTURES = Path(__file__).parent / "fixtures"
VIEWS = [
    (1, "mug", "object", {"yaw": 0}),
    (2, "茶 box", "object", {"yaw": 30, "lid": 0.5}),
    (3, "shelves", "scene", None),
]
PIXEL_HASHES = ["892f1f56cd78", "5502d138e2bb", "971196f32ed5"]


@pytest.fixture(params=[1])
def old(request, tmp_path):
    with Gallery(shutil.copy(FIXTURES / f"format-{request.param}.gallery", tmp_path), create=False) as gallery:
        yield gallery


def test_all_that_was_stored_is_read_back(old, path):
    assert old.views() == VIEWS and old.origins() == {2: ("turn.mp4", 5)}
    pictures = [old.picture(view.id) for view in old.views()]
    assert [hashlib.sha256(picture.pixels.tobytes()).hexdigest()[:12] for picture in pictures] == PIXEL_HASHES
    assert [picture.mask is not None for picture in pictures] == [True, False, False]
    assert old.recognize(pictures[1]).label == "茶 box" and not described
    assert old.teach(pictures[0], "mug").outcome == "unchanged"


@pytest.mark.parametrize("method", INSTALLED_METHODS)
def test_each_method_works_though_the_file_has_no_cache_for_it(old, method):
    for view in old.views():
        assert old.recognize(old.picture(view.id), method=method).label == view.label


def format_of(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


@pytest.mark.parametrize("mode", [0o444, 0o644])
def test_questions_leave_format_1_as_it_is(path, mode):
    shutil.copy(FIXTURES / "format-1.gallery", path).chmod(mode)
    with Gallery(path) as gallery:
        assert gallery.recognize(gallery.picture(1), method=Thumbnails("uncached")).label == "mug"
    assert format_of(path) == 1
    assert mode == 0o644 or path.read_bytes() == (FIXTURES / "format-1.gallery").read_bytes()


def test_the_first_change_migrates_under_the_eyes_of_a_reader(old, path):
    assert old.recognize(old.picture(1)).label == "mug"
    with Gallery(old.path) as other:
        list(other.teach_many([Lesson(noise(0), "card", size=85)]))
    assert format_of(old.path) == 2
    assert old.views()[:3] == VIEWS and old.views()[3].size == 85
    assert old.recognize(noise(0)).label == "card"


def test_a_migration_that_is_killed_at_any_statement_leaves_one_format_or_the_other(path, monkeypatch):
    def teach_and_die_at(last):
        statements, open_plainly = count(), Database._open

        def open_fatally(self, mode):
            connection = open_plainly(self, mode)
            connection.execute("PRAGMA cache_size = 1")  # So that changed pages reach the file before the commit.
            connection.set_trace_callback(lambda _: next(statements) == last and os.kill(os.getpid(), signal.SIGKILL))
            return connection

        monkeypatch.setattr(Database, "_open", open_fatally)
        Gallery(path).teach(noise(0, 200, 200), "new")

    journals = 0
    for last in count():
        shutil.copy(FIXTURES / "format-1.gallery", path)
        process = forked(teach_and_die_at, last)
        process.join()
        journals += path.with_name(f"{path.name}-journal").exists()
        with Gallery(path) as gallery:
            assert gallery.views()[:3] == VIEWS
            assert (len(gallery), format_of(path)) == ((3, 1) if process.exitcode else (4, 2))
        if not process.exitcode:
            break
    assert journals > 3


@pytest.fixture
def second(tmp_path):
    with Gallery(shutil.copy(FIXTURES / "format-2.gallery", tmp_path), create=False) as gallery:
        yield gallery


def test_all_that_format_2_stored_is_read_back(second):
    def hashes(pictures):
        return [hashlib.sha256(picture.pixels.tobytes()).hexdigest()[:12] for picture in pictures]

    views = second.views()
    assert [tuple(view) for view in views[:3]] == VIEWS and second.origins() == {2: ("turn.mp4", 5)}
    assert (views[1].size, views[1].point) == (85, (40, 50))
    assert [(view.label, view.zone.name, view.zone.box) for view in views[3:5]] == [
        (label, "bay", (40, 30, 48, 48)) for label in ("free", "taken")
    ]
    assert hashes(map(second.picture, (1, 2, 3))) == ["4586e76242f6", "43779e1b0a0b", "5a3bc25ae76c"]
    assert hashes(map(second.picture, (4, 5))) == ["0de2cb55779c", "343fc34e9f47"]
    assert hashes(map(second.frame_copy, (4, 5))) == ["e56dea91cbb8", "1b04de34582f"]
    (mesh,) = second.meshes()
    assert mesh.label == "block" and all(view.camera for view in views[5:]) and len(views) > 5


@pytest.mark.parametrize("method", INSTALLED_METHODS)
def test_each_method_answers_from_format_2(second, method):
    for view in second.views()[:3]:
        assert second.recognize(second.picture(view.id), method=method).label == view.label
