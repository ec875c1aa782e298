import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from viewmatch import Gallery
from viewmatch.errors import GalleryError, UsageError
from viewmatch.gallery import Lesson, undo
from viewmatch.gallery.editor import Editor, Seen
from viewmatch.gallery.undo import Undo
from viewmatch.recognition.method import ViewCamera

PICTURES = np.random.default_rng(0).integers(0, 256, (12, 32, 32, 3), np.uint8)
MESH = b"the bytes of a mesh"
CAMERA = ViewCamera(np.eye(3), (0, 0, 100), 50, (16, 16))


@pytest.fixture
def taught(path):
    with Gallery(path) as gallery:
        lessons = [Lesson(PICTURES[at], "ab"[at % 2], {"yaw": at}, clip="film", frame=at, size=9) for at in range(4)]
        list(gallery.teach_many([*lessons, Lesson(PICTURES[4], "part", mesh=MESH, camera=CAMERA)]))
        yield gallery


def contents(gallery):
    with closing(sqlite3.connect(gallery.path)) as file:
        return [sorted(file.execute(f"SELECT * FROM {table}")) for table in ("views", "pictures", "attachments")]


def recorded(gallery, *changes):
    back = Undo()
    for change in changes:
        with Editor(gallery).editing(None, back):
            change(gallery)
    return back


CHANGES = {
    "teach": lambda gallery: gallery.teach(PICTURES[5], "new"),
    "relabel": lambda gallery: gallery.teach(PICTURES[0], "c", pose={"x": 1}),
    "change the kind": lambda gallery: gallery.teach(PICTURES[1], "hall", kind="scene"),
    "merge": lambda gallery: gallery.rename("a", "b", force=True),
    "forget a view": lambda gallery: gallery.forget_view(4),
    "forget a mesh": lambda gallery: gallery.forget("part"),
    "forget a label": lambda gallery: gallery.forget("b"),
}


@pytest.mark.parametrize("changes", [[name] for name in CHANGES] + [list(CHANGES)], ids=" ".join)
def test_undoing_brings_back_every_row(taught, changes):
    before, answer = contents(taught), taught.recognize(PICTURES[1])
    back = recorded(taught, *(CHANGES[name] for name in changes))
    assert contents(taught) != before
    taught.recognize(PICTURES[1])
    Editor(taught).undo(back)
    assert contents(taught) == before
    assert taught.recognize(PICTURES[1]).candidates[0].view == answer.candidates[0].view


def test_what_can_still_be_undone_has_left_the_file(taught):
    assert MESH in taught.path.read_bytes()
    recorded(taught, CHANGES["forget a mesh"])
    assert MESH not in taught.path.read_bytes()
    Editor(taught).undo(recorded(taught, lambda gallery: gallery.teach(PICTURES[6], "a secret")))
    assert b"a secret" not in taught.path.read_bytes()


@pytest.mark.parametrize(
    ("mine", "theirs"),
    [
        ("teach", lambda gallery: gallery.rename("new", "theirs")),
        ("merge", lambda gallery: gallery.teach(PICTURES[7], "a")),
        ("merge", lambda gallery: gallery.forget_view(1)),
        ("forget a view", lambda gallery: gallery.teach(PICTURES[3], "theirs")),
        ("forget a view", lambda gallery: gallery.teach(PICTURES[1], "b", kind="scene")),
        ("forget a view", lambda gallery: (gallery.path.unlink(), gallery.teach(PICTURES[7], "b"))),
    ],
)
def test_undoing_never_overrules_a_later_change(taught, mine, theirs):
    back = recorded(taught, CHANGES[mine])
    with Gallery(taught.path) as other:
        theirs(other)
    before = contents(taught)
    with pytest.raises(GalleryError, match="cannot be undone"):
        Editor(taught).undo(back)
    assert contents(taught) == before


def test_a_later_change_of_something_else_stays(taught):
    back = recorded(taught, CHANGES["forget a view"])
    taught.teach(PICTURES[7], "b")
    Editor(taught).undo(back)
    assert [view.id for view in taught.views("b")] == [2, 4, 6]


def test_too_much_to_hold_is_refused_whole(taught, monkeypatch):
    monkeypatch.setattr(undo, "MOST_BYTES", 4000)
    with pytest.raises(GalleryError, match="command line"):
        recorded(taught, CHANGES["forget a label"])
    assert taught.forget("b") == 2


def test_a_change_that_slips_in_just_before_the_transaction_is_noticed(taught):
    editor = Editor(taught)
    seen = Seen([editor.overview().labels[0].stamp], labels=["a"])
    with Gallery(taught.path) as other, editor.editing(seen, None), pytest.raises(GalleryError, match="elsewhere"):
        other.teach(PICTURES[7], "a")
        taught.forget("a")
    assert len(taught.views("a")) == 3


def test_undoing_gives_no_zone_a_second_box(taught):
    taught.teach(PICTURES[8], "free", zone="bay", box=(0, 0, 16, 16))
    taught.teach(PICTURES[8], "free", zone="gate", box=(0, 16, 16, 16))
    back = recorded(taught, lambda gallery: gallery.forget(zone="bay"))
    taught.teach(PICTURES[9], "taken", zone="bay", box=(16, 16, 16, 16))
    with pytest.raises(GalleryError, match="cannot be undone"):
        Editor(taught).undo(back)


def test_changes_are_undone_one_by_one_from_the_last(taught):
    history = [(contents(taught), recorded(taught, change)) for change in CHANGES.values()]
    for before, back in reversed(history):
        Editor(taught).undo(back)
        assert contents(taught) == before


def test_a_moved_view_keeps_all_but_its_label(taught):
    large = np.random.default_rng(1).integers(0, 256, (700, 900, 4), np.uint8)
    large[..., 3] = 255 * (np.hypot(*np.ogrid[-350:350, -450:450]) < 300)
    taught.teach(large, "a", box=(50, 20, 800, 600), size=30, point=(400, 300))
    before = taught.views("a")
    for view in before:
        Editor(taught).move(view.id, "c")
    assert taught.views("c") == [view._replace(label="c") for view in before] and not taught.views("a")
    with pytest.raises(UsageError, match="mesh"):
        Editor(taught).move(taught.views("part")[0].id, "c")


def test_an_invisible_label_of_an_older_gallery_can_be_renamed_and_forgotten(taught):
    for old, new in (("a", "\u200b"), ("b", "\u3164")):
        taught._store.rename(old, new, force=False)
    assert len(Editor(taught).views("\u200b", None)) == 2
    assert (taught.rename("\u200b", "seen"), taught.forget("\u3164")) == (2, 2)


@pytest.mark.parametrize("format_", [1, 2])
def test_the_views_of_an_older_gallery_are_moved_and_not_copied(path, format_):
    shutil.copy(Path(__file__).with_name("fixtures") / f"format-{format_}.gallery", path)
    with Gallery(path) as gallery:
        before = gallery.views()
        movable = [view for view in before if view.kind == "object" and not view.zone and not view.mesh][:3]
        for view in movable:
            Editor(gallery).move(view.id, "moved")
        assert movable and gallery.views("moved") == [view._replace(label="moved") for view in movable]
        assert len(gallery) == len(before)
