import gc
import multiprocessing
import sys
import threading
import time
from contextlib import closing
from itertools import count, cycle, islice
from pathlib import Path

import psutil
import pytest
from photo_folder import photo
from video_files import pan, write_video

from viewmatch import Gallery, ViewmatchError
from viewmatch.batch import locate_many, pool, recognize_many, threads
from viewmatch.batch.ordering import TASKS_PER_THREAD
from viewmatch.recognition.results import Match

NOTHING = Match(None, 0.0, None, ())


def test_any_number_of_threads_gives_the_same_answers(gallery):
    write_video("clip.mp4", [photo("jar"), photo("mug")] * 4)
    sources = ["photos", "gone.jpg", "clip.mp4", Path("query.jpg")]
    alone = list(recognize_many(gallery, sources, jobs=1))
    assert [answer.match.label for answer in alone if answer.match][-3:] == ["jar", "mug", "mug"]
    assert len(alone) == 19
    assert list(recognize_many(gallery, sources, jobs=5)) == alone


def test_every_core_works_by_default_and_a_slow_picture_keeps_its_place(gallery, monkeypatch):
    together, last_is_done = threading.Barrier(3, timeout=60), threading.Event()

    def recognize(self, path, **_):
        together.wait()
        if path.name == "0.png":
            assert last_is_done.wait(60)
        elif path.name == "60.png":
            last_is_done.set()
        return NOTHING

    monkeypatch.setattr(threads, "usable_cores", lambda: 3)
    monkeypatch.setattr(Gallery, "recognize", recognize)
    assert [Path(answer.source).name for answer in recognize_many(gallery, "photos/mug")] == [
        "0.png",
        "30.png",
        "60.png",
    ]


def test_endless_sources_are_drawn_only_as_needed_and_nothing_piles_up(gallery, monkeypatch):
    monkeypatch.setattr(Gallery, "recognize", lambda *_, **__: NOTHING)
    monkeypatch.setattr(pool, "LONG_JOB", 10**9)
    drawn = count()
    answers = recognize_many(gallery, ("query.jpg" for _ in drawn), jobs=2)

    def blocks_after(number):
        assert sum(1 for _ in islice(answers, number)) == number
        gc.collect()
        return sys.getallocatedblocks()

    early = blocks_after(500)
    assert blocks_after(4000) - early < 1000
    assert next(drawn) <= 4500 + 2 * TASKS_PER_THREAD


@pytest.mark.parametrize("killed", [False, True])
def test_processes_join_a_long_job_give_the_same_answers_and_end_with_it(gallery, monkeypatch, killed):
    answered, ask_worker = [], pool.Pool._ask_worker

    def spy(self, task):
        if answer := ask_worker(self, task):
            answered.append(answer)
        return answer

    monkeypatch.setattr(pool.Pool, "_ask_worker", spy)
    monkeypatch.setattr(pool, "usable_cores", lambda: 2)
    monkeypatch.setattr(pool, "LONG_JOB", 5)
    sources = ["photos", "gone.jpg", "query.jpg"]
    alone = list(recognize_many(gallery, sources, jobs=1))
    deadline = time.monotonic() + 600
    with closing(recognize_many(gallery, cycle(sources), jobs=2)) as answers:
        while len(answered) < 13:
            assert list(islice(answers, len(alone))) == alone and time.monotonic() < deadline
        (worker,) = multiprocessing.active_children()
        if killed:
            psutil.Process(worker.pid).kill()
        assert list(islice(answers, 3 * len(alone))) == 3 * alone
    assert not psutil.pid_exists(worker.pid)


def test_a_video_that_is_cut_short_gives_its_frames_and_then_its_fault(gallery):
    content = write_video(Path("cut.mkv"), pan(40), codec="mjpeg").read_bytes()
    Path("cut.mkv").write_bytes(content[: len(content) // 2])
    *frames, fault, after = recognize_many(gallery, ["cut.mkv", "query.jpg"])
    assert [answer.frame for answer in frames] == list(range(len(frames))) != []
    assert "ends before" in fault.error
    assert after.match.label == "mug"


def test_locate_merges_the_boxes_of_one_picture_but_neither_bad_rows_nor_repeated_files(gallery, monkeypatch):
    monkeypatch.setattr(Gallery, "locate", lambda *_, **__: [])
    rows = ["query.jpg,mug,0,0,50,50"] * 3 + ["query.jpg,mug,0,0,wide,50"] * 2
    Path("list.csv").write_text("\n".join(["path,label,left,top,width,height", *rows]))
    answers = locate_many(gallery, ["list.csv", "query.jpg", "query.jpg"])
    assert [answer.error is None for answer in answers] == [True, False, False, True, True]


def test_without_dask_a_scheduler_says_how_to_install_it(gallery, monkeypatch):
    monkeypatch.delitem(sys.modules, "viewmatch.batch.cluster", raising=False)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ViewmatchError, match=r"pip install 'dask\[distributed\]'"):
        next(recognize_many(gallery, "query.jpg", scheduler="tcp://127.0.0.1:0"))
