import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
from command_line import DEADLINE, PROGRAM, viewmatch
from PIL import Image
from stream_server import Camera, certificate
from video_files import distance, played, texture, write_video

from viewmatch import Gallery
from viewmatch.demo.rendering import clutter, paste, render

PLACES = {name: texture(160, 120, seed) for seed, name in enumerate(["hall", "yard", "loft"])}
HALL, YARD, LOFT = PLACES.values()
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and terminals as POSIX has them")


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    with Gallery(tmp_path_factory.mktemp("watch") / "places.gallery") as gallery:
        for name in ("hall", "yard"):
            gallery.teach(PLACES[name], name, kind="scene", pose={"yaw": 30})
    return gallery.path


@pytest.fixture
def places(taught, tmp_path):
    return Path(shutil.copy(taught, tmp_path))


@pytest.fixture
def clip(tmp_path):
    frames = [HALL] * 4 + [YARD] + [HALL] * 3 + [YARD] * 4
    return write_video(tmp_path / "clip.mp4", frames, options={"qp": "0"}, container_options={"movflags": "faststart"})


@contextmanager
def watching(*arguments, **pipes):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | pipes
    with subprocess.Popen([*PROGRAM, "watch", *map(str, arguments)], text=True, **pipes) as process:
        watchdog = threading.Timer(DEADLINE, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


def until(process, **wanted):
    return next(record for record in map(json.loads, process.stdout) if wanted.items() <= record.items())


@pytest.mark.parametrize(
    "method", [[], ["--method", "p-channels", "--measure", "svd"], ["--method", "receptive-fields"]]
)
def test_every_frame_of_a_file_is_answered_and_a_lone_one_never_shows(places, clip, method):
    status, _, messages = outcome = viewmatch("watch", places, clip, "--json", *method)
    assert status == 0 and "watched 12 frames" in messages
    assert [(line["source"], line["frame"], line["time"], line["label"]) for line in outcome.records] == [
        (str(clip), index, round(index / 25, 3), "hall" if index < 8 else "yard") for index in range(12)
    ]


@pytest.mark.parametrize("method", ["robust", "learned", "p-channels", "receptive-fields"])
def test_black_frames_do_not_end_a_watch(places, tmp_path, method):
    dark = write_video(tmp_path / "dark.mp4", [HALL * 0] * 3 + [YARD] * 3, options={"qp": "0"})
    outcome = viewmatch("watch", places, dark, "--json", "--method", method)
    assert outcome.status == 0
    assert [line["label"] for line in outcome.records][3:] == ["yard"] * 3


def test_a_folder_of_frames_is_a_stream_in_natural_order(places, tmp_path, caplog):
    (folder := tmp_path / "frames").mkdir()
    assert "holds no pictures" in viewmatch("watch", places, folder).err
    for number, pixels in enumerate([HALL] * 4 + [YARD] + [HALL] * 3 + [YARD] * 4, 1):
        Image.fromarray(pixels).save(folder / f"{number}.png")
    expected = [(index, round(index / 25, 3), "hall" if index < 8 else "yard") for index in range(12)]
    outcome = viewmatch("watch", places, folder, "--json", "--record", folder / "seen.mp4")
    assert outcome.status == 0
    assert [(line["frame"], line["time"], line["label"]) for line in outcome.records] == expected

    (folder / "3.png").write_bytes(b"damaged")
    outcome = viewmatch("watch", places, folder, "--json")
    *answers, failure = outcome.records
    assert outcome.status == 1 and "3.png: this is not a picture" in caplog.text and "1 of its" in failure["error"]
    assert [(line["frame"], line["time"], line["label"]) for line in answers] == expected[:2] + expected[3:]


def test_changes_gives_one_plain_line_for_each(places, clip):
    lines = [line.split("\t") for line in viewmatch("watch", places, clip, "--changes").out.splitlines()]
    assert [(time, label, pose) for time, label, _, pose in lines] == [
        ("0.000", "hall", "yaw=30"),
        ("0.320", "yard", "yaw=30"),
    ]


def test_a_box_chooses_what_is_watched(places, tmp_path):
    both = write_video(tmp_path / "both.mp4", [np.hstack([HALL, YARD])] * 3)
    for left, label in ((0, "hall"), (160, "yard")):
        lines = viewmatch("watch", places, both, "--json", "--box", f"{left},0,160,120").records
        assert [line["label"] for line in lines] == [label] * 3
    outside = viewmatch("watch", places, both, "--box", "900,0,50,50")
    assert outside.status == 1 and "holds none of the picture" in outside.err


def test_a_recording_has_every_frame_with_its_answer_drawn_in(places, clip, tmp_path):
    assert viewmatch("watch", places, clip, "--changes", "--record", tmp_path / "seen.mp4").status == 0
    for (time, drawn), (original_time, original) in zip(played(tmp_path / "seen.mp4"), played(clip), strict=True):
        assert time == pytest.approx(original_time)
        assert (
            distance(drawn[60:-8, 8:-8], original[60:-8, 8:-8])
            < 12
            < 30
            < distance(drawn[:12, :40], original[:12, :40])
        )


def test_a_recording_overwrites_only_by_force_and_never_its_own_input(places, clip, tmp_path):
    (old := tmp_path / "old.mp4").write_bytes(b"precious")
    refused = viewmatch("watch", places, clip, "--record", old)
    assert (refused.status, refused.out, old.read_bytes()) == (1, "", b"precious")
    assert viewmatch("watch", places, clip, "--record", clip, "--force").status == 2
    assert viewmatch("watch", places, clip, "--record", old, "--force").status == 0
    assert len(played(old)) == 12


def test_a_truncated_file_is_answered_as_far_as_it_goes_and_named(places, clip):
    clip.write_bytes(clip.read_bytes()[:-10])
    outcome = viewmatch("watch", places, clip, "--json")
    *answers, failure = outcome.records
    assert outcome.status == 1 and len(answers) >= 8
    assert failure["source"] == str(clip) and "ends before the video does" in failure["error"]
    assert f"error: {clip}: the file ends" in outcome.err


def test_a_password_shows_in_no_refusal(places):
    with Camera(login=b"admin:right") as camera:
        url = f"http://admin:hunter2@{camera.host}/mjpeg?key=hunter3"
        for arguments in (
            [places, url],
            [url, places],
            [places, url.removeprefix("http://")],
            [places, "clip.mp4", url],
        ):
            status, out, err = viewmatch("watch", *arguments, "--json")
            assert status in (1, 2) and err.startswith("error: ")
            assert "hunter" not in out + err


def test_a_server_with_its_own_certificate_is_watched_once_that_is_trusted(places, clip, tmp_path):
    own = certificate(tmp_path / "camera.pem", "camera")
    with Camera(files={"sk_abc123": clip.read_bytes()}, certificate=own) as server:
        url = f"https://{server.host}/sk_abc123"
        refused, trusted = (viewmatch("watch", places, url, "--json", *flags) for flags in ([], ["--trust", own]))
    assert refused.status == 1 and "--trust" in refused.err
    assert trusted.status == 0 and len(trusted.records) == 12
    assert "abc123" not in repr((refused, trusted))


@posix
def test_a_live_watch_reports_an_outage_learns_new_views_and_keeps_its_password(places, tmp_path):
    with Camera(lambda _: HALL, login=b"admin:hunter2") as camera:
        url = f"http://admin:hunter2@{camera.host}/mjpeg"
        with watching(places, url, "--json", "--changes", "--record", tmp_path / "seen.mp4") as process:
            assert until(process, label="hall")["source"].startswith(f"http://{camera.host}/***")
            camera.set(state="off")
            until(process, status="offline")
            camera.set(state="on", picture=lambda _: LOFT[:119, :157])
            until(process, status="online")
            until(process, label=None)
            with Gallery(places) as gallery:
                gallery.teach(LOFT[:119, :157], "loft", kind="scene")
            until(process, label="loft")
            process.send_signal(signal.SIGINT)
            assert "hunter" not in "".join(process.communicate())
    assert distance(played(tmp_path / "seen.mp4")[-1][1][60:110, :150], LOFT[60:110, :150]) < 25


@posix
@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "pipe", "pipe without changes"])
def test_each_ordinary_ending_is_quiet_and_leaves_a_playable_recording(places, tmp_path, ending):
    options = ["--json", "--record", tmp_path / "seen.mp4", *["--changes"] * ending.endswith("changes")]
    with Camera(lambda _: HALL) as camera, watching(places, f"http://{camera.host}/mpegts", *options) as process:
        until(process, label="hall")
        if ending.startswith("pipe"):
            process.stdout.close()
        else:
            process.send_signal(getattr(signal, ending))
        assert process.wait() == 0
        (summary,) = (line for line in process.stderr if not line.startswith("Compiling"))
    assert len(played(tmp_path / "seen.mp4")) >= int(summary.split()[1]) >= 1


@posix
@pytest.mark.parametrize("before_any_frame", [True, False])
def test_ctrl_c_also_ends_the_wait_for_a_silent_camera(places, before_any_frame):
    with Camera(lambda _: HALL) as camera:
        camera.set(state="frozen" if before_any_frame else "on")
        with watching(places, f"http://{camera.host}/mjpeg", "--json") as process:
            camera.wait_until(lambda: camera.viewers)
            if not before_any_frame:
                until(process, label="hall")
                camera.set(state="frozen")
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate()[1]
            assert process.returncode == 0


@posix
def test_a_terminal_has_a_status_line_with_the_frame_rate(places):
    ours, theirs = os.openpty()
    shown, environment = b"", os.environ | {"TERM": "xterm"}
    with Camera(lambda _: HALL) as camera:
        url = f"http://{camera.host}/mjpeg"
        with watching(places, url, stdout=theirs, stderr=theirs, env=environment), suppress(OSError):
            os.close(theirs)
            while shown.count(b"frames/s") < 2:
                shown += os.read(ours, 4096)
    os.close(ours)
    assert b"hall" in shown.partition(b"frames/s")[2]


@pytest.mark.skipif(sys.platform != "linux", reason="reads a process's memory from /proc")
def test_memory_is_flat_over_50000_frames(places, tmp_path):
    frames = [place[::4, ::4] for place in (HALL, YARD, LOFT, HALL) for _ in range(25)]
    long = write_video(tmp_path / "long.h264", frames)
    long.write_bytes(long.read_bytes() * 510)
    resident = []
    with watching(places, long, "--json", "--method", "p-channels", "--channels", "3") as process:
        for frame in (1_000, 50_000):
            until(process, frame=frame)
            resident.append(int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE"))
    assert resident[1] - resident[0] < 1_500_000  # One float kept for each frame would take more.


def test_located_objects_keep_their_ids(tmp_path):
    with Gallery(tmp_path / "things.gallery") as gallery:
        for name in ("mug", "box"):
            gallery.teach(render(name, 0), name)
    backdrop, mug, frames, truth = clutter(480, 320, 1), render("mug", 0), [], []
    for index in range(20):
        frames.append(backdrop.copy())
        truth.append([paste(frames[-1], mug, place, 0.7) for place in ((100 + 5 * index, 90), (380 - 4 * index, 230))])
    lines = viewmatch("watch", gallery.path, write_video(tmp_path / "two.mp4", frames), "--locate", "--json").records
    followed = set()
    for line, boxes in zip(lines, truth, strict=True):
        assert [found["label"] for found in line["detections"]] == ["mug", "mug"]
        for found in line["detections"]:
            (which,) = (number for number, box in enumerate(boxes) if box.overlap(box._make(found["box"])) > 0.5)
            followed.add((which, found["id"]))
    assert len(followed) == 2


def test_zones_are_reported_beside_located_objects(tmp_path):
    free, taken = clutter(480, 320, 1), clutter(480, 320, 1)
    paste(taken, render("jar", 0, size=100), (380, 220))
    with Gallery(tmp_path / "both.gallery") as gallery:
        gallery.teach(render("mug", 0), "mug")
        for frame, label in ((free, "free"), (taken, "taken")):
            gallery.teach(frame, label, box=(330, 170, 100, 100), zone="bay")
    frames = [frame.copy() for frame in [free] * 4 + [taken] * 6]
    for index, frame in enumerate(frames):
        paste(frame, render("mug", 0), (100 + 5 * index, 90), 0.7)
    clip = write_video(tmp_path / "both.mp4", frames)
    lines = viewmatch("watch", gallery.path, clip, "--locate", "--json", "--record", tmp_path / "seen.mp4").records
    assert all([found["label"] for found in line["detections"]] == ["mug"] for line in lines)
    assert [line["zones"]["bay"]["label"] for line in (lines[0], lines[-1])] == ["free", "taken"]
