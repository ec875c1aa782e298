import random
from types import SimpleNamespace

import av
import pytest

from viewmatch.errors import SourceError
from viewmatch.media.addresses import live_address, without_secrets
from viewmatch.media.sources import walk


@pytest.fixture
def windows_devices(monkeypatch):
    kinds = {"@microphone": "audio", "@built_in": "video", "@usb": "video"}
    devices = [SimpleNamespace(name=name, media_types=[kind]) for name, kind in kinds.items()]
    monkeypatch.setattr(av, "enumerate_input_devices", lambda backend: {"dshow": devices}[backend])


@pytest.mark.parametrize(
    ("platform", "name", "url", "backend"),
    [
        ("linux", "2", "/dev/video2", "v4l2"),
        ("linux", "/dev/v4l/by-id/usb-camera", "/dev/v4l/by-id/usb-camera", "v4l2"),
        ("darwin", "0", "0:none", "avfoundation"),
        ("darwin", "video=FaceTime HD Camera", "FaceTime HD Camera:none", "avfoundation"),
        ("win32", "1", "video=@usb", "dshow"),
        ("win32", "video=USB Camera", "video=USB Camera", "dshow"),
        ("win32", "RTSP://camera/main", "RTSP://camera/main", None),
    ],
)
def test_cameras_are_named_as_each_system_names_them(windows_devices, platform, name, url, backend):
    assert live_address(name, platform)[:2] == (url, backend)


def test_a_camera_that_windows_lacks_is_refused(windows_devices):
    with pytest.raises(SourceError, match="no camera 2; this computer has 2"):
        live_address("2", "win32")


@pytest.mark.parametrize("name", ["walk.mp4", "./0", "C://clips/me@home.mp4", "D:\\a=1@b.mp4", "12.mp4"])
def test_a_file_is_neither_live_nor_secret(name):
    assert live_address(name, "win32") is None
    assert without_secrets(name) == name


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("rtsp://camera:554/main", "rtsp://camera:554/main"),
        ("rtsp://admin:secret@camera/live?channel=1&subtype=0", "rtsp://***@camera/live?channel=1&subtype=0"),
        ("http://camera/video?u=admin&p=secret&fps=5", "http://camera/video?***&***&fps=5"),
        ("rtsp://camera/user=admin_password=secret_channel=1.sdp", "rtsp://camera/user=admin_password=***"),
        ("rtsp:/admin:secret@camera/main", "***@camera/main"),
    ],
)
def test_a_url_stays_recognisable_without_its_secrets(url, shown):
    assert without_secrets(url) == shown


def test_no_part_of_a_password_shows_whatever_it_holds_and_wherever_it_stands():
    rng = random.Random(0)
    forms = ["rtsp://admin:{}@camera/main", "admin:{}@camera", "http://camera/v?pwd={}&x=1", "rtsp://camera/pass={}/1"]
    for _ in range(2000):
        password = "".join(rng.choices(["Q", "Q", "Q", *"@:/?#&=%; \n["], k=rng.randint(1, 10)))
        assert "Q" not in without_secrets(rng.choice(forms).format(password))


def test_a_url_given_in_place_of_a_file_is_named_without_its_password():
    (failure,) = walk(["rtsp://admin:secret@127.0.0.1/main"])
    assert "secret" not in repr(failure)
    assert "127.0.0.1/main" in failure.name
