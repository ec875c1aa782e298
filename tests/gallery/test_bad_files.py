"""Files that are damaged, newer, foreign or tampered with: refused by name, and left as they are."""

import os
import random
import sqlite3
from contextlib import closing, suppress

import numpy as np
import pytest
from thumbnail_method import Thumbnails, forked, noise, succeeds

from viewmatch import Gallery, GalleryError
from viewmatch.gallery import database


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def edit(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def assert_refused_untouched(path, reason):
    before = contents(path.parent)
    with pytest.raises(GalleryError, match=rf"things\.gallery .*{reason}"), Gallery(path) as gallery:
        gallery.teach(noise(9), "new")
    assert contents(path.parent) == before


@pytest.mark.parametrize("content", [b"x", b"my notes\n" * 500, b"SQLite format 3\0" + bytes(5000), bytes(40_000)])
def test_another_kind_of_file(path, content):
    path.write_bytes(content)
    assert_refused_untouched(path, "not a gallery")


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_the_database_of_another_program_that_crashed(path, journal):
    def crash():
        connection = sqlite3.connect(path, isolation_level=None)
        connection.executescript(
            f"PRAGMA journal_mode = {journal}; PRAGMA cache_size = 1; CREATE TABLE views (x);"
            "BEGIN; INSERT INTO views VALUES (zeroblob(500000))"
        )
        os._exit(0)

    assert succeeds(forked(crash))
    assert len(contents(path.parent)) > 1
    assert_refused_untouched(path, "not a gallery")


def test_a_folder_a_pipe_a_missing_folder_and_an_empty_file(path):
    os.mkfifo(path)
    for place in (path, path.parent):
        with pytest.raises(GalleryError, match="not a gallery"):
            Gallery(place)
    with pytest.raises(GalleryError, match="folder does not exist"):
        Gallery(path.parent / "absent" / "a.gallery").teach(noise(0), "mug")
    path.unlink()
    path.touch()
    with pytest.raises(GalleryError, match="empty file"):
        Gallery(path, create=False)
    with Gallery(path) as gallery:
        assert gallery.teach(noise(0), "mug").outcome == "added"


def test_a_newer_format(taught):
    edit(taught, "PRAGMA user_version = 99; CREATE TABLE novelties (x)")
    assert_refused_untouched(taught, "newer viewmatch")


def test_a_format_that_becomes_newer_while_the_gallery_is_open(taught, gallery):
    gallery.teach(noise(8), "mine")
    edit(taught, "PRAGMA user_version = 99")
    os.utime(taught, (0, 0))  # The clock of a file system may not have ticked since the teach.
    with pytest.raises(GalleryError, match="newer viewmatch"):
        gallery.teach(noise(9), "new")


@pytest.mark.parametrize("share", [0.001, 0.3, 0.5, 0.99, 0.9999])
def test_a_file_cut_short(taught, share):
    os.truncate(taught, int(taught.stat().st_size * share))
    assert_refused_untouched(taught, "damaged")


@pytest.mark.parametrize(
    "script",
    [
        "CREATE TRIGGER t AFTER INSERT ON views BEGIN DELETE FROM pictures; END",
        "DROP TABLE changes; CREATE VIEW changes AS WITH RECURSIVE r(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM r)"
        " SELECT id, id AS view, id AS token FROM r",
        "ALTER TABLE views ADD COLUMN extra GENERATED ALWAYS AS (zeroblob(1000000000))",
        "CREATE INDEX extra ON views (abs(frame))",
        "DROP TABLE details",
    ],
)
def test_other_tables_or_any_stored_code(taught, script):
    edit(taught, script)
    assert_refused_untouched(taught, "damaged")


def test_a_trigger_that_is_added_while_the_gallery_is_open_never_runs(taught, gallery):
    gallery.teach(noise(8), "mine")
    edit(taught, "CREATE TRIGGER t AFTER INSERT ON views BEGIN DELETE FROM pictures; END")
    before = contents(taught.parent)
    with pytest.raises(GalleryError, match="damaged"):
        gallery.teach(noise(9), "new")
    assert contents(taught.parent) == before


def test_a_visit_with_a_database_tool_does_no_harm(taught):
    edit(taught, "ANALYZE; VACUUM; PRAGMA journal_mode = WAL")
    with Gallery(taught) as gallery:
        gallery.forget("thing 0")
        assert list(contents(taught.parent)) == [taught.name]


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize(
    "script",
    [
        "UPDATE summaries SET data = zeroblob(length(data))",
        "UPDATE summaries SET data = 'text'",
        "UPDATE details SET data = substr(data, 2)",
        "UPDATE details SET (data, checksum) = (SELECT data, checksum FROM details ORDER BY id DESC)",
        "UPDATE views SET label = 'wrong' WHERE id = 1",
        """UPDATE views SET extras = '{"size":5}' WHERE id = 1""",
        "UPDATE views SET pose = '{' WHERE id = 1",
        "UPDATE views SET label = CAST(x'ff' AS TEXT) WHERE id = 1",
        "DELETE FROM summaries; UPDATE pictures SET data = substr(data, 1, 100)",
        "DELETE FROM summaries; DELETE FROM pictures",
    ],
)
def test_a_damaged_row_never_becomes_an_answer(taught, monkeypatch, script, large):
    if large:
        monkeypatch.setattr(database, "CHECKED_SIZE", 0)
    edit(taught, script)
    before = contents(taught.parent)
    with pytest.raises(GalleryError, match=r"things\.gallery is damaged"), Gallery(taught) as gallery:
        gallery.recognize(noise(0))
    assert contents(taught.parent) == before


def test_nothing_is_taught_into_a_file_with_a_damaged_picture(taught):
    edit(taught, "UPDATE pictures SET data = zeroblob(length(data)) WHERE id = 4")
    assert_refused_untouched(taught, "damaged")


@pytest.mark.parametrize("large", [False, True])
def test_random_damage_gives_the_right_answer_or_a_refusal(taught, monkeypatch, large):
    if large:
        monkeypatch.setattr(database, "CHECKED_SIZE", 0)
    sound, chance, refusals = taught.read_bytes(), random.Random(0), 0
    in_use = np.flatnonzero(np.frombuffer(sound, np.uint8))
    near_page_edges = in_use[(in_use + 200) % 16384 < 400]
    for trial in range(120):
        damaged = bytearray(sound)
        damaged[chance.choice(near_page_edges if trial % 2 else in_use)] ^= 1 << chance.randrange(8)
        taught.write_bytes(damaged)
        try:
            with Gallery(taught) as gallery:
                for seed in range(6):
                    match = gallery.recognize(noise(seed))
                    assert (match.label, match.pose) == (f"thing {seed}", {"yaw": seed})
                    assert np.array_equal(gallery.picture(seed + 1).pixels, noise(seed))
        except GalleryError as error:
            assert "things.gallery" in str(error)
            refusals += 1
        with suppress(GalleryError), Gallery(taught) as gallery:
            gallery.teach(noise(9), "new")
            gallery.recognize(noise(9), method=Thumbnails("other"))
    assert refusals > 40
