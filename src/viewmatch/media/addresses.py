"""Interpreting the name of a camera or a stream, and printing it without its secrets."""

import hashlib
import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from viewmatch.errors import SourceError

if TYPE_CHECKING:
    from av.device import DeviceInfo

_URL = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_DRIVE = re.compile(r"[A-Za-z]:|\\\\")
_MISTYPED_URL = re.compile(r"[^/]{2,}:.*[/?@]|[a-z]{3,}//|.{2,}:.*@", re.IGNORECASE | re.DOTALL)
_HOST = re.compile(r"(?:[^/?#]*@)?((?:[\w.-]+|\[[\w:.%]+\])(?::[0-9]+)?)([/?#][^@]*)?")
"""With an @ after the first slash, either may be part of a secret, and there is no telling where the host is."""


class Address(NamedTuple):
    """The arguments with which FFmpeg opens a live source."""

    url: str
    format: str | None
    options: dict[str, str]
    also: str = ""
    """Formats that open further addresses, and are allowed since the name itself asks for them."""


def live_address(name: str, platform: str = sys.platform) -> Address | None:
    """How to open a URL, or a camera by number, device or `video=NAME`. None for any other name, which is a file's.

    A camera runs at its default size; on macOS, at 30 frames a second. RTSP goes over TCP where the camera allows.
    """
    if _URL.match(name):
        # Over UDP, lost packets smear the picture. FFmpeg would also study a stream for five seconds before playing it.
        options = {"rtsp_flags": "prefer_tcp", "analyzeduration": "1000000", "fpsprobesize": "0"}
        is_playlist = re.search(r"\.m3u8($|[?#])", name, re.IGNORECASE)
        # FFmpeg chooses RTSP and RTP by the scheme alone, never by the content.
        return Address(name, None, options, "hls" if is_playlist else "rtsp,rtp")
    numbered = re.fullmatch(r"[0-9]{1,3}", name)
    named = name.startswith("video=") and not Path(name).is_file()
    if platform == "win32" and (numbered or named):
        return Address(name if named else f"video={_directshow_camera(int(name))}", "dshow", {})
    if platform == "darwin" and (numbered or named):
        # FFmpeg asks for 29.97 frames a second, which the cameras of Macs refuse.
        return Address(f"{_avfoundation_camera(name)}:none", "avfoundation", {"framerate": "30"})
    if numbered or name.startswith(("/dev/video", "/dev/v4l/")):
        return Address(f"/dev/video{int(name)}" if numbered else name, "v4l2", {})
    return None


def without_secrets(name: str) -> str:
    """Reduce a URL to its scheme, host and port, with a short hash for the rest. A file's name is unchanged.

    A mistyped URL is treated as a URL, and a password may hold any character, so no URL parser is asked.

    The user and the password have no part in the fingerprint, unless the URL is ambiguous, as with an @ in its path.
    """
    scheme = found.group() if (found := _URL.match(name)) else ""
    if not scheme and (_DRIVE.match(name) or not _MISTYPED_URL.match(name[:4096]) or os.path.exists(name)):  # noqa: PTH110
        return name
    parts = _HOST.fullmatch(name.removeprefix(scheme)) if scheme else None
    if parts is None:
        return f"{scheme}***{_fingerprint(name)}"
    host, rest = parts.groups("")
    return f"{scheme}{host}{rest if rest in ('', '/') else f'/***{_fingerprint(rest)}'}"


def _fingerprint(text: str) -> str:
    """A hash that tells streams apart. It is short and slow to compute, so it hardly helps to guess a password."""
    return hashlib.scrypt(text.encode(errors="replace"), salt=b"viewmatch", n=2**14, r=8, p=1, dklen=3).hex()


def _directshow_camera(number: int) -> str:
    """DirectShow opens devices by name only."""
    return _numbered(_video_devices("dshow"), number).name


def _avfoundation_camera(name: str) -> str:
    """AVFoundation numbers the screens after the cameras, and takes a name such as "4K Camera" for the number 4."""
    wanted = name.removeprefix("video=")
    if not re.match(r"\s*[+-]?[0-9]", wanted):
        return wanted
    cameras = [device for device in _video_devices("avfoundation") if "Capture screen" not in device.description]
    if wanted.isdecimal():
        return str(cameras.index(_numbered(cameras, int(wanted))))
    for number, camera in enumerate(cameras):
        if camera.description.startswith(wanted):
            return str(number)
    raise SourceError("there is no camera of this name")


def _video_devices(format: str) -> "list[DeviceInfo]":
    import av

    return [device for device in av.enumerate_input_devices(format) if "video" in device.media_types]


def _numbered(cameras: "list[DeviceInfo]", number: int) -> "DeviceInfo":
    if number >= len(cameras):
        raise SourceError(f"there is no camera {number}; this computer has {len(cameras)}, numbered from 0")
    return cameras[number]
