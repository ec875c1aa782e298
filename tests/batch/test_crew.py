import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from operator import methodcaller

import pytest
from photo_folder import photo

from viewmatch import SourceError
from viewmatch.batch import crew, deputy


def test_tasks_that_come_one_by_one_start_no_process(gallery, monkeypatch):
    started = []
    monkeypatch.setattr(crew, "Deputy", lambda *arguments: started.append(arguments))
    monkeypatch.setattr(crew, "usable_cores", lambda: 4)
    with closing(crew.Crew(gallery, 4)) as workers:
        assert {workers.run(len) for _ in range(2 * crew.LONG_JOB)} == {9}
    assert not started


@pytest.mark.parametrize(("limit", "processes"), [(9, 1), (8, 0)])
def test_lasting_load_starts_a_process_for_each_further_core_unless_the_gallery_is_large(
    gallery, monkeypatch, limit, processes
):
    started, together = [], threading.Barrier(3, timeout=60)
    monkeypatch.setattr(crew, "Deputy", lambda *arguments: started.append(arguments))
    monkeypatch.setattr(crew, "usable_cores", lambda: 2)
    monkeypatch.setattr(crew, "MOST_COPIED_VIEWS", limit)
    workers = crew.Crew(gallery, 3)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(workers.run, [lambda _: together.wait()] * 3 * crew.LONG_JOB))
    assert len(started) == processes


def test_a_process_outlives_a_bad_picture_and_follows_the_gallery_and_the_folder(gallery, monkeypatch):
    question, deadline = methodcaller("recognize", photo("duck")), time.monotonic() + 600
    with closing(deputy.Deputy(gallery.path, question)) as helper:
        while helper.ask(question) is None and time.monotonic() < deadline:
            time.sleep(0.05)
        assert helper.ask(methodcaller("recognize", b"no picture")) is None
        with pytest.raises(SourceError):
            gallery.recognize(b"no picture")
        gallery.teach(photo("duck"), "duck")
        assert helper.ask(question) == gallery.recognize(photo("duck"))
        assert helper.ask(question).label == "duck"
        monkeypatch.chdir("photos")
        assert helper.ask(methodcaller("recognize", "jar/0.png")).label == "jar"
