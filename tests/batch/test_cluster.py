"""A real Dask cluster on the loopback address, with each worker in a process of its own."""

import os
import signal
import socket
from concurrent.futures import Future
from pathlib import Path

import dask.config
import pytest
from command_line import DEADLINE, viewmatch
from distributed import Client, KilledWorker, LocalCluster
from photo_folder import photo, save, shelf
from video_files import write_video

from viewmatch import UsageError, ViewmatchError
from viewmatch.batch import cluster as dask_batch
from viewmatch.batch import recognize_many
from viewmatch.batch.sources import items_of


def local_cluster(workers):
    # Dask serves its health checks over HTTP even without a dashboard, so that too gets a free loopback port.
    no_dashboard = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    return LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=no_dashboard
    )


@pytest.fixture(scope="module")
def client():
    with local_cluster(2) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def sources(folder, monkeypatch):
    """Enough for many tasks, with faults among them."""
    monkeypatch.setattr(dask_batch, "PICTURES_PER_TASK", 2)
    monkeypatch.setattr(dask_batch, "FRAMES_PER_TASK", 7)
    frames = [photo(label, yaw) for label in ("mug", "jar") for yaw in (0, 30, 60)] * 5
    write_video("clip.mp4", frames, options={"g": "10"})
    whole = write_video(
        Path("cut.mp4"), frames, codec="mjpeg", container_options={"movflags": "faststart"}
    ).read_bytes()
    Path("cut.mp4").write_bytes(whole[: len(whole) // 2])
    Path("bad.mp4").write_text("no video")
    return ["photos", "gone.jpg", "clip.mp4", "cut.mp4", "bad.mp4", "photos", "query.jpg"]


def copies_of_the_gallery(client):
    return list(
        client.run(lambda dask_worker: len(list(Path(dask_worker.local_directory).rglob("*.gallery")))).values()
    )


def test_recognize_prints_what_one_process_prints(client, sources):
    call = ["recognize", "things.gallery", *sources, "--json"]
    alone, spread = viewmatch(*call), viewmatch(*call, "--scheduler", client.scheduler.address)
    assert (spread.status, spread.out, spread.messages) == (alone.status, alone.out, alone.messages)
    assert (len(alone.messages), [record["source"] for record in alone.records].count("clip.mp4")) == (3, 30)


def test_locate_prints_and_draws_what_one_process_does(client, folder):
    save(Path("shelf.jpg"), shelf()[0])
    call = ["locate", "things.gallery", "shelf.jpg", "query.jpg", "--json", "--draw", "out"]
    alone, drawn = viewmatch(*call), Path("out/shelf.jpg").read_bytes()
    Path("out").rename("first")
    assert viewmatch(*call, "--scheduler", client.scheduler.address)[:2] == (0, alone.out)
    assert alone.records[0]["detections"]
    assert Path("out/shelf.jpg").read_bytes() == drawn


def test_each_worker_holds_one_copy_of_the_gallery_as_it_was_until_the_job_ends(client, gallery, sources):
    expected = list(recognize_many(gallery, sources))
    answers = recognize_many(gallery, sources, scheduler=client.scheduler.address)
    first = next(answers)
    gallery.forget("mug")
    assert copies_of_the_gallery(client) == [1, 1]
    assert [first, *answers] == expected
    assert copies_of_the_gallery(client) == [0, 0]


def test_a_job_that_is_given_up_leaves_no_copy_either(client, gallery, sources):
    answers = recognize_many(gallery, sources, scheduler=client.scheduler.address)
    next(answers)
    answers.close()
    assert copies_of_the_gallery(client) == [0, 0]


def test_the_answers_are_the_same_when_every_worker_is_killed_and_new_ones_take_over(client, gallery, sources):
    expected = list(recognize_many(gallery, sources))
    answers = recognize_many(gallery, sources, scheduler=client.scheduler.address)
    first, killed = next(answers), set(client.run(os.getpid).values())
    for process in killed:
        os.kill(process, signal.SIGKILL)
    assert [first, *answers] == expected
    client.wait_for_workers(2, DEADLINE)
    assert not killed & set(client.run(os.getpid).values())


def test_a_stretch_that_kills_every_worker_ends_its_video_with_an_error_but_not_the_job(gallery, sources):
    def fatal(task):
        future = Future()
        future.set_exception(KilledWorker("task", None, 3))
        return task, future

    tasks = list(dask_batch._tasks(items_of(["clip.mp4", "query.jpg"])))
    answers = [reply.answer for reply in dask_batch._replies(map(fatal, tasks))]
    assert len(tasks) == 6
    assert [(answer.source, "died" in answer.error) for answer in answers] == [("clip.mp4", True), ("query.jpg", True)]


def test_a_cluster_with_another_version_is_refused(client, gallery, monkeypatch):
    monkeypatch.setattr(dask_batch, "VERSION", "0.0.1")
    with pytest.raises(ViewmatchError, match=r"need viewmatch 0\.0\.1"):
        next(recognize_many(gallery, "query.jpg", scheduler=client.scheduler.address))


@pytest.mark.parametrize("authority", [None, "missing.crt", "query.jpg"])
def test_tls_without_usable_certificates_says_so_before_it_connects(gallery, authority):
    tls = {"distributed.comm.tls.ca-file": authority, "distributed.comm.tls.client.cert": authority}
    with dask.config.set(tls), pytest.raises(ViewmatchError, match="certificates"):
        next(recognize_many(gallery, "query.jpg", scheduler="tls://127.0.0.1:0"))


def test_an_unreachable_scheduler_gets_one_line(folder):
    with socket.socket() as reserved, dask.config.set({"distributed.comm.timeouts.connect": "200ms"}):
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        outcome = viewmatch("recognize", "things.gallery", "query.jpg", "--scheduler", address)
    (line,) = outcome.messages
    assert (outcome.status, outcome.out) == (1, "")
    assert f"cannot reach a Dask scheduler at {address}" in line


@pytest.mark.parametrize("address", ["", "tcp://127.0.0.1", "tcp://127.0.0.1:port", "nothing://127.0.0.1:0"])
def test_what_is_no_address_is_a_wrong_call(gallery, address):
    with pytest.raises(UsageError, match="not a Dask address"):
        next(recognize_many(gallery, "query.jpg", scheduler=address))


def test_a_scheduler_without_workers_is_not_waited_for_for_ever(gallery, monkeypatch):
    monkeypatch.setattr(dask_batch, "WORKER_PATIENCE", 0.1)
    with local_cluster(0) as cluster, pytest.raises(ViewmatchError, match="no workers"):
        next(recognize_many(gallery, "query.jpg", scheduler=cluster.scheduler_address))


def test_an_index_is_the_same_as_that_of_one_process(client, sources):
    alone = viewmatch("index", "alone.index", *sources, "--json")
    spread = viewmatch("index", "spread.index", *sources, "--json", "--scheduler", client.scheduler.address)
    assert (spread.status, spread.out, spread.messages) == (alone.status, alone.out, alone.messages)
    first, second = (viewmatch("search", name, "query.jpg", "--json").out for name in ("alone.index", "spread.index"))
    assert "photos/mug" in first and first == second
