"""What the name of a stream means, and how it may be shown."""

import re
import sys
from pathlib import Path
from typing import NamedTuple

from viewmatch.errors import SourceError

_URL = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_HARMLESS_PARAMETER = re.compile(r"(action|camera|channel|fps|profile|resolution|stream|subtype)=\w*", re.IGNORECASE)
_SECRET_IN_PATH = re.compile(r"((?:pass|pw|token|key|secret|auth)[a-z]*=).*", re.IGNORECASE | re.DOTALL)


class Address(NamedTuple):
    """The arguments with which FFmpeg opens a live source."""

    url: str
    format: str | None
    options: dict[str, str]


def live_address(name: str, platform: str = sys.platform) -> Address | None:
    """How to open a URL, or a camera by number, device or `video=NAME`. None for any other name, which is a file's."""
    if _URL.match(name):
        # Over UDP, lost packets smear the picture. FFmpeg would also study a stream for five seconds before playing it.
        return Address(name, None, {"rtsp_flags": "prefer_tcp", "analyzeduration": "1000000", "fpsprobesize": "0"})
    numbered = re.fullmatch(r"[0-9]{1,3}", name)
    named = name.startswith("video=") and not Path(name).is_file()
    if platform == "win32" and (numbered or named):
        return Address(name if named else f"video={_directshow_camera(int(name))}", "dshow", {})
    if platform == "darwin" and (numbered or named):
        # FFmpeg asks for 29.97 frames a second, which the cameras of Macs refuse.
        return Address(f"{name.removeprefix('video=')}:none", "avfoundation", {"framerate": "30"})
    if numbered or name.startswith(("/dev/video", "/dev/v4l/")):
        return Address(f"/dev/video{int(name)}" if numbered else name, "v4l2", {})
    return None


def without_secrets(name: str) -> str:
    """The name with its user, its password and any parameter that might be a secret replaced by stars.

    A mistyped URL is treated as a URL, and a password may hold any character, so no URL parser is asked.
    """
    scheme = found.group() if (found := _URL.match(name)) else ""
    if not scheme and (":" not in name[2:] or Path(name[:255]).exists()):
        return name
    credentials, at, rest = name.removeprefix(scheme).rpartition("@")
    if "?" in credentials or "=" in credentials:
        return f"{scheme}***"  # The @ may be inside a parameter, and then what follows it is part of a secret.
    path, question_mark, query = rest.partition("?")
    if _SECRET_IN_PATH.search(path):
        rest = _SECRET_IN_PATH.sub(r"\1***", path)
    elif question_mark:
        parameters = (part if _HARMLESS_PARAMETER.fullmatch(part) else "***" for part in query.split("&"))
        rest = f"{path}?{'&'.join(parameters)}"
    return f"{scheme}{'***@' if at else ''}{rest}"


def _directshow_camera(number: int) -> str:
    """DirectShow opens devices by name only."""
    import av

    cameras = [device.name for device in av.enumerate_input_devices("dshow") if "video" in device.media_types]
    if number >= len(cameras):
        raise SourceError(f"there is no camera {number}; this computer has {len(cameras)}, numbered from 0")
    return cameras[number]
