"""One file under several threads, processes and `Gallery` objects."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits
from thumbnail_method import ThumbnailMatcher, Thumbnails, forked, noise, succeeds

from viewmatch import Gallery, GalleryError
from viewmatch.gallery import caches, changes
from viewmatch.gallery.threads import one_blas_thread


def work(gallery, worker):
    """Teach views of one's own and views that all teach, ask for them, and forget some."""
    for step in range(8):
        own = 1000 * (worker + 1) + step
        gallery.teach(noise(step), f"shared {step}")
        view = gallery.teach(noise(own), f"worker {worker}").view
        assert gallery.recognize(noise(own)).label == f"worker {worker}"
        assert gallery.recognize(noise(step), method=Thumbnails(f"key {worker}")).label == f"shared {step}"
        if step % 4 == 0:
            gallery.forget_view(view)
            assert gallery.recognize(noise(own)).candidates[0].view != view


def test_threads_and_processes_teach_recognise_and_forget_at_once(path):
    processes = [forked(lambda worker: work(Gallery(path), worker), worker) for worker in range(3)]
    with Gallery(path) as gallery, ThreadPoolExecutor(4) as pool:
        list(pool.map(work, [gallery, gallery, gallery, Gallery(path)], range(3, 7)))
        assert all([succeeds(process) for process in processes])  # noqa: C419 (each must be waited for)
        counts = {label: views for label, _, views in gallery.labels()}
    assert counts == {f"shared {step}": 1 for step in range(8)} | {f"worker {worker}": 6 for worker in range(7)}
    assert list(path.parent.iterdir()) == [path]


def test_a_gallery_opened_before_its_file_exists_sees_what_another_process_teaches(gallery, path):
    with pytest.raises(GalleryError, match="no views"):
        gallery.recognize(noise(0))
    for seed in range(2):
        assert succeeds(forked(lambda seed: Gallery(path).teach(noise(seed), str(seed)), seed))
        assert gallery.recognize(noise(seed)).label == str(seed)


def test_a_matcher_is_told_only_what_changed(taught, gallery, monkeypatch):
    gallery.recognize(noise(0))
    added, add = [], ThumbnailMatcher.add
    monkeypatch.setattr(ThumbnailMatcher, "add", lambda self, *new: (added.extend(new[0]), add(self, *new)))
    with Gallery(taught) as other:
        other.teach(noise(9), "new")
        other.rename("thing 1", "one")
        other.forget("thing 2")
    assert [gallery.recognize(noise(seed)).label for seed in (9, 1)] == ["new", "one"]
    assert gallery.recognize(noise(2)).label != "thing 2"
    assert [view.label for view in added] == ["one", "new"]


def test_a_matcher_that_fell_behind_the_log_reads_the_gallery_anew(taught, gallery, monkeypatch):
    monkeypatch.setattr(changes, "KEPT_CHANGES", 2)
    monkeypatch.setattr(caches, "CHUNK", 4)
    gallery.recognize(noise(0))
    for seed in range(6, 11):
        gallery.teach(noise(seed), f"thing {seed}")
    assert [gallery.recognize(noise(seed)).label for seed in range(11)] == [f"thing {seed}" for seed in range(11)]


def test_a_view_forgotten_in_the_middle_of_a_query_is_not_the_answer(taught, gallery, monkeypatch):
    recognize = ThumbnailMatcher.recognize

    def forget_then_recognize(self, *arguments):
        monkeypatch.setattr(ThumbnailMatcher, "recognize", recognize)
        assert succeeds(forked(lambda: Gallery(taught).forget("thing 3")))
        return recognize(self, *arguments)

    monkeypatch.setattr(ThumbnailMatcher, "recognize", forget_then_recognize)
    assert gallery.recognize(noise(3)).label in {f"thing {seed}" for seed in (0, 1, 2, 4, 5)}


def test_a_matcher_that_was_interrupted_while_learning_is_made_anew(taught, gallery, monkeypatch):
    gallery.recognize(noise(0))
    gallery.teach(noise(9), "new")
    add = ThumbnailMatcher.add

    def add_then_stop(self, *new):
        monkeypatch.setattr(ThumbnailMatcher, "add", add)
        add(self, *new)
        raise KeyboardInterrupt

    monkeypatch.setattr(ThumbnailMatcher, "add", add_then_stop)
    with pytest.raises(KeyboardInterrupt):
        gallery.recognize(noise(9))
    assert gallery.recognize(noise(9)).label == "new"


@pytest.mark.parametrize("put", [shutil.move, shutil.copyfile])
def test_an_open_gallery_follows_a_file_that_is_put_in_its_place(taught, gallery, put):
    with Gallery(taught.with_name("other")) as other:
        for seed in range(6):  # As many changes as the first has had, so that no counter tells the two apart.
            other.teach(noise(5 - seed), f"other {seed}", pose={"yaw": seed})
    assert gallery.recognize(noise(0)).label == "thing 0"
    put(other.path, taught)
    assert gallery.recognize(noise(0)).label == "other 5"


def test_an_open_gallery_starts_again_when_its_file_is_deleted(taught, gallery):
    gallery.recognize(noise(0))
    taught.unlink()
    with pytest.raises(GalleryError, match="no views"):
        gallery.recognize(noise(0))
    gallery.teach(noise(1), "again")
    assert gallery.recognize(noise(0)).label == "again"


def blas_threads():
    libraries = [library for library in threadpool_info() if library["user_api"] == "blas"]
    return {library["num_threads"] for library in libraries}


def test_blas_has_one_thread_during_a_query_and_its_own_number_afterwards(taught, gallery, monkeypatch):
    during = []
    monkeypatch.setattr(ThumbnailMatcher, "locate", lambda *_: during.append(blas_threads()) or [], raising=False)
    with threadpool_limits(3, "blas"):
        before = blas_threads()
        gallery.locate(noise(0))
        assert during == [{1}]
        assert blas_threads() == before != {1}


def test_the_last_thread_to_finish_gives_blas_its_threads_back():
    entered, may_leave = threading.Event(), threading.Event()

    def outlast():
        with one_blas_thread():
            entered.set()
            may_leave.wait(60)
            return blas_threads()

    with threadpool_limits(3, "blas"), ThreadPoolExecutor(1) as pool:
        before = blas_threads()
        with one_blas_thread():
            during = pool.submit(outlast)
            entered.wait(60)
        may_leave.set()
        assert during.result() == {1}
        assert blas_threads() == before != {1}
