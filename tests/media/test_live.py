import shutil
import socket
import subprocess
import threading
import time
import traceback
from contextlib import closing, contextmanager, suppress
from itertools import count, islice

import av
import pytest
from stream_server import DEADLINE, Camera, number_in, numbered, publish
from video_files import write_video

from viewmatch.errors import SourceError
from viewmatch.media import live
from viewmatch.media.frames import Frame, Status
from viewmatch.media.live import read_stream

both_formats = pytest.mark.parametrize("path", ["mjpeg", "mpegts"])


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(live, "RETRY_SECONDS", 0.05)


def until(events, wanted):
    """The next event that is `wanted`: a frame, or a status by its name."""
    deadline = time.monotonic() + DEADLINE
    for event in events:
        if (event.status if isinstance(event, Status) else Frame) == wanted:
            return event
        assert time.monotonic() < deadline
    raise AssertionError("the stream ended")


@both_formats
def test_a_slow_consumer_gets_fresh_frames(path):
    with Camera() as camera, closing(read_stream(f"http://{camera.host}/{path}")) as events:
        for _ in range(2):
            before = until(events, Frame)
            asleep_from = camera.sent
            camera.wait_until(lambda start=asleep_from: camera.sent >= start + 80)
            after = until(events, Frame)
            # From a queue, it would be the frame after `before`.
            assert number_in(after.picture.pixels) >= asleep_from + 40
            assert after.index >= before.index + 40
            assert after.time > before.time


@both_formats
def test_a_decoder_that_cannot_keep_up_skips_to_the_newest_keyframe(path, monkeypatch):
    decode, gate, decoded = live.decode, threading.Event(), []

    def stuck(codec, packet):
        gate.wait(DEADLINE)
        frames = decode(codec, packet)
        decoded.extend(frames)
        return frames

    monkeypatch.setattr(live, "decode", stuck)
    with Camera() as camera, closing(read_stream(f"http://{camera.host}/{path}", stall=DEADLINE)) as events:
        threading.Thread(target=lambda: (camera.wait_until(lambda: camera.sent >= 120), gate.set())).start()
        while (frame := until(events, Frame)).index < 100:
            pass
        assert len(decoded) < frame.index - 50


@both_formats
@pytest.mark.parametrize("fault", ["off", "frozen"])
def test_a_dropped_or_stalled_stream_is_reported_and_resumes(path, fault):
    with Camera() as camera, closing(read_stream(f"http://{camera.host}/{path}", stall=1)) as events:
        first = until(events, Frame)
        camera.set(state=fault)
        offline = until(events, "offline")
        camera.set(state="on", sent=30_000)
        online = until(events, "online")
        assert isinstance(frame := next(events), Frame)
        assert first.time <= offline.time and first.time < online.time == frame.time
        assert frame.index > first.index
        assert any(number_in(until(events, Frame).picture.pixels) > 30_000 for _ in range(20))


def test_a_drop_while_the_consumer_is_busy_is_still_reported():
    with Camera() as camera, closing(read_stream(f"http://{camera.host}/mjpeg")) as events:
        until(events, Frame)
        camera.set(state="off")
        camera.wait_until(lambda: camera.viewers == 0)
        camera.set(state="on", sent=0)
        camera.wait_until(lambda: camera.sent > 30)
        assert [event.status for event in islice(events, 4) if isinstance(event, Status)] == ["offline", "online"]


def test_closing_lets_go_of_the_camera():
    with Camera() as camera:
        with closing(read_stream(f"http://{camera.host}/mjpeg")) as events:
            until(events, Frame)
        camera.wait_until(lambda: camera.viewers == 0)


def test_a_file_on_a_server_gives_every_frame_and_ends(tmp_path):
    path = write_video(tmp_path / "a.mp4", list(map(numbered, range(40))), container_options={"movflags": "faststart"})
    with Camera(file=path.read_bytes()) as server:
        frames = list(islice(read_stream(f"http://{server.host}/file"), 50))
    assert [number_in(frame.picture.pixels) for frame in frames] == list(range(40))


def test_a_password_opens_the_stream_and_a_wrong_one_is_not_repeated(capfd):
    with Camera(login=b"admin:s3cr#t") as camera:
        with closing(read_stream(f"http://admin:s3cr%23t@{camera.host}/mjpeg")) as events:
            until(events, Frame)
        url = f"http://admin:hunter2@{camera.host}/mjpeg?token=hunter3"
        with pytest.raises(SourceError, match=r"\*\*\*@127.0.0.1.*401") as refusal:
            next(read_stream(url))
    assert "hunter" not in "".join([*traceback.format_exception(refusal.value), *capfd.readouterr()])


def test_a_device_that_has_no_packet_yet_is_asked_again():
    class Device:
        answers = iter([[], ["first"], ["second"]])

        def demux(self):
            yield from (packets := next(self.answers))
            if packets != ["second"]:
                raise av.BlockingIOError(11, "Resource temporarily unavailable")

    assert list(live._polled(Device())) == [None, "first", None, "second"]


@contextmanager
def rtsp_server(folder):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    off = "".join(f"{listener}: false\n" for listener in ("rtmp", "hls", "webrtc", "srt"))
    settings = folder / "mediamtx.yml"
    settings.write_text(f"rtspAddress: 127.0.0.1:{port}\nrtspTransports: [tcp]\n{off}paths:\n  camera:\n")
    with subprocess.Popen(["mediamtx", settings], cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any("[RTSP]" in line for line in server.stdout)
            yield f"rtsp://127.0.0.1:{port}/camera", server.stdout
        finally:
            server.kill()


@contextmanager
def publishing(url, log, first_number):
    stop, numbers = threading.Event(), count(first_number)

    def run():
        with suppress(av.FFmpegError), av.open(url, "w", "rtsp", {"rtsp_transport": "tcp"}) as container:
            publish(container, lambda: numbered(next(numbers)), lambda: not stop.wait(0.02))

    (thread := threading.Thread(target=run)).start()
    try:
        assert any("is publishing" in line for line in log)
        yield
    finally:
        stop.set()
        thread.join()


@pytest.mark.skipif(not shutil.which("mediamtx"), reason="the RTSP server mediamtx is not on the PATH")
def test_an_rtsp_stream_plays_and_resumes(tmp_path):
    with rtsp_server(tmp_path) as (url, log), closing(read_stream(url)) as events:
        with publishing(url, log, 0):
            first, second = (number_in(until(events, Frame).picture.pixels) for _ in range(2))
            assert first < second < 30_000
        until(events, "offline")
        with publishing(url, log, 30_000):
            until(events, "online")
            assert number_in(until(events, Frame).picture.pixels) >= 30_000
