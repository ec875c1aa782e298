"""Processes that are really killed, and writes that really fail."""

import multiprocessing
import random
import resource
import signal
import sqlite3
import time
from contextlib import closing
from itertools import count

import numpy as np
import pytest
from thumbnail_method import Thumbnails, described, forked, noise, succeeds

from viewmatch import Gallery, GalleryError, Lesson
from viewmatch.gallery import records


def picture(number):
    return noise(number, 80, 80)


def whole_views(path):
    """The numbers of the pictures in the file, after checking that each is all there."""
    with Gallery(path) as gallery:
        views = gallery.views()
        described.clear()
        for view in views:
            assert view.pose == {"x": int(view.label)}
            assert np.array_equal(gallery.picture(view.id).pixels, picture(int(view.label)))
            assert gallery.recognize(picture(int(view.label))).label == view.label
        assert not described
    if views:
        with closing(sqlite3.connect(path)) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert connection.execute("SELECT count(*) FROM pictures").fetchone() == (len(views),)
            records.check_all(connection)
    return [int(view.label) for view in views]


def teach_one_by_one(path, done):
    with Gallery(path) as gallery:
        for number in count():
            gallery.teach(picture(number), str(number), pose={"x": number})
            done.value = number + 1


def teach_in_batches(path, done):
    with Gallery(path) as gallery:
        for start in count(0, 3):
            for _ in gallery.teach_many(Lesson(picture(n), str(n), {"x": n}) for n in range(start, start + 3)):
                done.value += 1


def kill_while_writing(process, path, chance):
    """Kill at a random moment after a write has begun, and tell whether that was inside a transaction."""
    journal = path.with_name(f"{path.name}-journal")

    def signs_of_writing():
        return path.exists() and path.stat().st_mtime_ns, journal.exists()

    before = signs_of_writing()
    while signs_of_writing() == before and process.is_alive():
        time.sleep(0)
    time.sleep(chance.random() ** 3 * 0.02)
    process.kill()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    return journal.exists()


def test_a_killed_teach_keeps_every_finished_view_and_completes_when_run_again(path):
    chance, interrupted = random.Random(0), 0
    for kill in range(120):
        file = path.with_name(f"{kill // 4}.gallery")  # Every fourth kill hits a file as it is created.
        done = multiprocessing.RawValue("i")
        process = forked((teach_one_by_one, teach_in_batches)[kill // 4 % 2], file, done)
        interrupted += kill_while_writing(process, file, chance)
        numbers = whole_views(file)
        assert numbers == list(range(len(numbers))) and len(numbers) >= done.value
    assert interrupted


def test_a_killed_forget_or_rebuild_harms_no_other_view(path):
    def churn():
        with Gallery(path) as gallery:
            for number in count():
                gallery.teach(picture(99), "99", pose={"x": 99})
                gallery.recognize(picture(0), method=Thumbnails(f"other {number}"))
                gallery.forget("99")

    with Gallery(path) as gallery:
        list(gallery.teach_many(Lesson(picture(number), str(number), {"x": number}) for number in range(8)))
    chance = random.Random(1)
    for _ in range(30):
        process = forked(churn)
        time.sleep(chance.random() * 0.03)
        kill_while_writing(process, path, chance)
        assert whole_views(path) in (list(range(8)), [*range(8), 99])


@pytest.mark.parametrize("room", [0, 5_000, 100_000, 250_000, 333_333, 600_000])
def test_a_failed_write_is_named_and_loses_nothing(path, room):
    done = multiprocessing.RawValue("i")

    def teach_until_full():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
        with pytest.raises(GalleryError, match=r"things\.gallery .* disk is full"):
            teach_one_by_one(path, done)

    assert succeeds(forked(teach_until_full))
    assert whole_views(path) == list(range(done.value))
    assert done.value or room < 250_000
    with Gallery(path) as gallery:
        assert gallery.teach(picture(done.value), "more").outcome == "added"


def test_a_gallery_answers_on_a_full_disk_and_learns_again_once_there_is_room(taught):
    def carry_on():
        with Gallery(taught) as gallery:
            resource.setrlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
            with pytest.raises(GalleryError, match="disk is full"):
                gallery.teach(noise(9), "new")
            assert gallery.recognize(noise(2), method=Thumbnails("uncached")).label == "thing 2"
            resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
            gallery.teach(noise(9), "new")
            assert gallery.recognize(noise(9), method=Thumbnails("uncached")).label == "new"

    assert succeeds(forked(carry_on))
