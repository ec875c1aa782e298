import shutil
import socket
import subprocess
import threading
import time
import traceback
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import count, islice
from pathlib import Path
from types import SimpleNamespace

import av
import pytest
from PIL import Image
from stream_server import DEADLINE, Camera, certificate, number_in, numbered, publish
from video_files import PLAYLISTS, write_video

from viewmatch.errors import SourceError, UsageError
from viewmatch.media import live
from viewmatch.media.frames import Frame, Status
from viewmatch.media.live import read_stream

both_formats = pytest.mark.parametrize("path", ["mjpeg", "mpegts"])
needs_mediamtx = pytest.mark.skipif(not shutil.which("mediamtx"), reason="the RTSP server mediamtx is not on the PATH")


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


def first_frame(url, **options):
    with closing(read_stream(url, **options)) as events:
        return until(events, Frame)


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


@pytest.mark.parametrize("name", ["a.mp4", "a.mp4?chunked", "a.mkv", "a.mkv?chunked", "a.ts", "a.h264", "a.mjpeg"])
def test_a_file_on_a_server_gives_every_frame_and_ends(tmp_path, name):
    path, codec = tmp_path / name.partition("?")[0], "mjpeg" if "mjpeg" in name else "libx264"
    index_first = {"movflags": "faststart"} if "mp4" in name else {}
    write_video(path, list(map(numbered, range(40))), codec=codec, container_options=index_first)
    with Camera(files={path.name: path.read_bytes()}) as server:
        frames = list(islice(read_stream(f"http://{server.host}/{name}"), 41))
    assert [number_in(frame.picture.pixels) for frame in frames] == list(range(40))
    assert [frame.time for frame in frames] == pytest.approx([number / 25 for number in range(40)])


@pytest.mark.parametrize("kind", PLAYLISTS)
def test_a_video_on_a_server_opens_no_other_address(tmp_path, kind):
    other = write_video(tmp_path / "other.ts", [numbered(7)] * 5).read_bytes()
    with Camera(files={"list.mp4": PLAYLISTS[kind].encode(), "other.ts": other}) as server:
        with pytest.raises(SourceError, match=r"not a video|Invalid data"):
            next(read_stream(f"http://{server.host}/list.mp4"))
        assert server.asked == ["/list.mp4"]


@pytest.mark.parametrize("is_live", [False, True])
def test_an_hls_playlist_that_is_named_as_such_is_played(tmp_path, is_live):
    other = write_video(tmp_path / "other.ts", [numbered(7)] * 50).read_bytes()
    playlist = PLAYLISTS["hls"].removesuffix("#EXT-X-ENDLIST\n" * is_live)
    with (
        Camera(files={"list.m3u8": playlist.encode(), "other.ts": other}) as server,
        closing(read_stream(f"http://{server.host}/list.m3u8", stall=1)) as events,
    ):
        assert number_in(until(events, Frame).picture.pixels) == 7
        assert until(events, "offline") if is_live else len(list(events)) == 49


def test_a_live_mp4_is_not_taken_for_a_file(tmp_path):
    fragments = {"movflags": "frag_keyframe+empty_moov"}
    path = write_video(tmp_path / "a.mp4", [numbered(7)] * 40, options={"g": "10"}, container_options=fragments)
    with (
        Camera(files={"a.mp4": path.read_bytes()}) as server,
        closing(read_stream(f"http://{server.host}/a.mp4?chunked")) as events,
    ):
        assert until(events, "offline")


@pytest.mark.parametrize("options", [[], ["-addext", "subjectAltName=IP:192.0.2.1"]], ids=["name", "old address"])
def test_a_cameras_own_certificate_is_refused_with_advice_until_it_is_trusted(tmp_path, options):
    own, other = (certificate(tmp_path / name, "IPC camera", *options) for name in ("own.pem", "other.pem"))
    with Camera(certificate=own) as camera:
        url = f"https://{camera.host}/mjpeg"
        for trust in (None, other):
            with pytest.raises(SourceError, match=r"certificate is not trusted \(self.signed.*--trust"):
                first_frame(url, trust=trust)
        assert camera.asked == []
        for trust in (own, "any"):
            assert number_in(first_frame(url, trust=trust).picture.pixels) > 0
        for wrong, cause in ((tmp_path / "missing.pem", "No such file"), (own.with_suffix(".key"), "PEM format")):
            with pytest.raises(UsageError, match=cause):
                first_frame(url, trust=wrong)


@pytest.mark.parametrize("of_the_system", [False, True])
def test_an_authority_vouches_only_for_the_host_that_it_names(tmp_path, monkeypatch, of_the_system):
    authority = certificate(tmp_path / "authority.pem", "authority")
    signed = ["-CA", authority, "-CAkey", authority.with_suffix(".key"), "-addext"]
    right = certificate(tmp_path / "right.pem", "camera", *signed, "subjectAltName=IP:127.0.0.1")
    wrong = certificate(tmp_path / "wrong.pem", "camera", *signed, "subjectAltName=DNS:other.invalid")
    trust = None if of_the_system else authority
    if of_the_system:
        monkeypatch.setenv("SSL_CERT_FILE", str(authority))
    with Camera(certificate=right) as camera:
        assert number_in(first_frame(f"https://{camera.host}/mjpeg", trust=trust).picture.pixels) > 0
    with Camera(certificate=wrong) as camera, pytest.raises(SourceError, match=r"not trusted.*mismatch"):
        first_frame(f"https://{camera.host}/mjpeg", trust=trust)


def test_a_mac_camera_that_is_unplugged_is_not_replaced_by_the_screen(monkeypatch):
    devices, opened = ["FaceTime HD Camera", "USB Camera", "Capture screen 0"], []
    with Camera() as camera:

        def open_device(url, format, *_, **__):
            opened.append(devices[int(url.removesuffix(":none"))])
            return av.open(f"http://{camera.host}/mjpeg")

        def listed(_):
            lookups.release()
            return [SimpleNamespace(description=name, media_types=["video"]) for name in devices]

        lookups = threading.Semaphore(0)
        monkeypatch.setattr(av, "enumerate_input_devices", listed)
        monkeypatch.setattr(live, "live_address", partial(live.live_address, platform="darwin"))
        monkeypatch.setattr(live, "open_container", open_device)
        with closing(read_stream(1)) as events:
            until(events, Frame)
            devices.remove("USB Camera")
            camera.set(state="off")
            until(events, "offline")
            assert all(lookups.acquire(timeout=DEADLINE) for _ in range(5))
    assert opened == ["USB Camera"]


def test_a_folder_that_is_named_by_a_number_is_no_camera(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(live, "_connect", lambda *_: pytest.fail("taken for a camera"))
    Path("001").mkdir()
    Image.fromarray(numbered(7)).save("001/0.png")
    for name in (Path("001"), "./001", "001/"):
        assert [number_in(frame.picture.pixels) for frame in read_stream(name)] == [7]


def test_a_password_opens_the_stream_and_a_wrong_one_is_not_repeated(capfd):
    with Camera(login=b"admin:s3cr#t") as camera:
        with closing(read_stream(f"http://admin:s3cr%23t@{camera.host}/mjpeg")) as events:
            until(events, Frame)
        url = f"http://admin:hunter2@{camera.host}/mjpeg?token=hunter3"
        with pytest.raises(SourceError, match=r"^http://127.0.0.1.*401") as refusal:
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
def rtsp_server(folder, own_certificate=None):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    scheme = "rtsps" if own_certificate else "rtsp"
    lines = [f"{scheme}Address: 127.0.0.1:{port}", "rtspTransports: [tcp]"]
    lines += [f"{listener}: false" for listener in ("rtmp", "hls", "webrtc", "srt")]
    if own_certificate:
        key = own_certificate.with_suffix(".key")
        lines += ["rtspEncryption: strict", f"rtspServerCert: {own_certificate}", f"rtspServerKey: {key}"]
    (settings := folder / "mediamtx.yml").write_text("\n".join([*lines, "paths:", "  camera:", ""]))
    with subprocess.Popen(["mediamtx", settings], cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any("[RTSP" in line for line in server.stdout)
            yield f"{scheme}://127.0.0.1:{port}/camera", server.stdout
        finally:
            server.kill()


@contextmanager
def publishing(url, log, first_number):
    stop, numbers = threading.Event(), count(first_number)

    def run():
        options = {"rtsp_transport": "tcp", "tls_verify": "0"}
        with suppress(av.FFmpegError), av.open(url, "w", "rtsp", options) as container:
            publish(container, lambda: numbered(next(numbers)), lambda: not stop.wait(0.02))

    (thread := threading.Thread(target=run)).start()
    try:
        assert any("is publishing" in line for line in log)
        yield
    finally:
        stop.set()
        thread.join()


@needs_mediamtx
def test_an_rtsp_stream_plays_and_resumes(tmp_path):
    with rtsp_server(tmp_path) as (url, log), closing(read_stream(url)) as events:
        with publishing(url, log, 0):
            first, second = (number_in(until(events, Frame).picture.pixels) for _ in range(2))
            assert first < second < 30_000
        until(events, "offline")
        with publishing(url, log, 30_000):
            until(events, "online")
            assert number_in(until(events, Frame).picture.pixels) >= 30_000


@needs_mediamtx
def test_an_rtsps_stream_plays_once_its_certificate_is_trusted(tmp_path):
    own, other = (certificate(tmp_path / name, "camera.invalid") for name in ("own.pem", "other.pem"))
    with rtsp_server(tmp_path, own) as (url, log), publishing(url, log, 30_000):
        for trust in (None, other):
            with pytest.raises(SourceError, match="certificate is not trusted"):
                first_frame(url, trust=trust)
        for trust in (own, "any"):
            assert number_in(first_frame(url, trust=trust).picture.pixels) >= 30_000
