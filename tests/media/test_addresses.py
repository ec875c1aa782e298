import random
import re
from types import SimpleNamespace

import av
import pytest

from viewmatch.errors import SourceError
from viewmatch.media import addresses
from viewmatch.media.addresses import live_address, without_secrets
from viewmatch.media.sources import walk


@pytest.fixture
def devices(monkeypatch):
    kinds = {"@microphone": "audio", "@built_in": "video", "@usb": "video"}
    windows = [SimpleNamespace(name=name, media_types=[kind]) for name, kind in kinds.items()]
    kinds = {"FaceTime HD Camera": "video", "2K Webcam": "video", "Capture screen 0": "video", "Microphone": "audio"}
    mac = [SimpleNamespace(description=name, media_types=[kind]) for name, kind in kinds.items()]
    monkeypatch.setattr(av, "enumerate_input_devices", {"dshow": windows, "avfoundation": mac}.get)


@pytest.mark.parametrize(
    ("platform", "name", "url", "backend"),
    [
        ("linux", "2", "/dev/video2", "v4l2"),
        ("linux", "/dev/v4l/by-id/usb-camera", "/dev/v4l/by-id/usb-camera", "v4l2"),
        ("darwin", "0", "0:none", "avfoundation"),
        ("darwin", "video=FaceTime HD Camera", "FaceTime HD Camera:none", "avfoundation"),
        ("darwin", "video=2K Webcam", "1:none", "avfoundation"),
        ("win32", "1", "video=@usb", "dshow"),
        ("win32", "video=USB Camera", "video=USB Camera", "dshow"),
        ("win32", "RTSP://camera/main", "RTSP://camera/main", None),
    ],
)
def test_cameras_are_named_as_each_system_names_them(devices, platform, name, url, backend):
    assert live_address(name, platform)[:2] == (url, backend)


@pytest.mark.parametrize(("platform", "name"), [("win32", "2"), ("darwin", "2"), ("darwin", "video=2")])
def test_a_number_past_the_last_camera_is_refused_and_never_the_screen(devices, platform, name):
    with pytest.raises(SourceError, match="no camera 2; this computer has 2"):
        live_address(name, platform)


def test_a_mac_takes_no_unknown_name_for_a_number(devices):
    with pytest.raises(SourceError, match="no camera of this name"):
        live_address("video=2nd camera", "darwin")


@pytest.mark.parametrize("name", ["walk.mp4", "./0", "C://clips/me@home.mp4", "D:\\a=1@b.mp4", "a/12:30.mp4", "a@2x/b"])
def test_a_file_is_neither_live_nor_secret(name):
    assert live_address(name, "win32") is None
    assert without_secrets(name) == name


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("rtsp://admin:secret@camera:554", "rtsp://camera:554"),
        ("http://[::1]:8080/", "http://[::1]:8080/"),
        ("rtsps://cam.local:7441/aBcD3fGh1jK", "rtsps://cam.local:7441/***"),
        ("rtmp://cam.local/live/sk_abc123", "rtmp://cam.local/***"),
        ("http://camera?u=admin&p=secret", "http://camera/***"),
        ("rtsp://admin:12/34@camera/main", "rtsp://***"),
        ("rtsp://admin:secret", "rtsp://***"),
        ("rtsp:/admin:secret@camera/main", "***"),
        ("rtsp//camera/secret", "***"),
        ("cam.local:7441/aBcD3fGh1jK", "***"),
    ],
)
def test_only_the_scheme_the_host_and_the_port_of_a_url_are_shown(url, shown):
    assert re.sub(r"(?<=\*)[0-9a-f]{6}$", "", without_secrets(url)) == shown


def test_streams_of_one_host_are_told_apart_whoever_logs_in():
    paths = ["main", "sub", "live?channel=1", "live?channel=2"]
    shown = [without_secrets(f"rtsp://camera/{path}") for path in paths]
    assert len(set(shown)) == 4
    assert shown == [without_secrets(f"rtsp://admin:secret@camera/{path}") for path in paths]


def test_no_part_of_a_secret_shows_whatever_it_holds_and_wherever_it_stands(monkeypatch):
    monkeypatch.setattr(addresses, "_fingerprint", lambda _: "")  # It is slow on purpose.
    rng = random.Random(0)
    forms = ["rtsp://admin:{}@camera/main", "rtsp://{}@camera", "admin:{}@camera", "http://camera/v?p={}&x=1"]
    forms += ["rtmp://camera/{}", "rtsp://me@camera/{}/1", "srt://camera:9000?{}", "camera:554/{}", "rtsp:/camera/{}"]
    for _ in range(5000):
        secret = "".join(rng.choices(["Q", "Q", "Q", *"@:/?#&=%; \n["], k=rng.randint(1, 10)))
        assert "Q" not in without_secrets(rng.choice(forms).format(secret))


def test_a_url_given_in_place_of_a_file_is_named_without_its_password():
    (failure,) = walk(["rtsp://admin:secret@127.0.0.1/main"])
    assert "secret" not in repr(failure)
    assert "rtsp://127.0.0.1/" in failure.name
