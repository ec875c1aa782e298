"""Reading a camera from its numbers, or from a calibration file of OpenCV, ROS or Kalibr."""

import base64
import codecs
import json
import os
import re
import struct
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from viewmatch.errors import UsageError
from viewmatch.geometry.camera import Camera

CameraLike = Camera | str | os.PathLike[str] | Sequence[float]
MAX_CALIBRATION_BYTES = 4_000_000
"""The limit is generous because OpenCV's sample program can save every corner that it found."""
SHORTEST_FOCAL = 30
"""The shortest plausible focal length in pixels. With less, even a thumbnail would span over a right angle."""

# Without case or underscores, as OpenCV's samples, ROS's files, its CameraInfo message and Kalibr name them.
MATRIX = ("cameramatrix", "k", "mtx", "intrinsics", "intrinsicmatrix")
DISTORTION = (
    *("distortioncoefficients", "distortioncoeffs", "distortioncoefs", "distortion"),
    *("distcoefficients", "distcoeffs", "distcoefs", "distcoeff", "dist", "d"),
)
WIDTH, HEIGHT = ("imagewidth", "width"), ("imageheight", "height")
SIZE = ("cameraresolution", "resolution", "imagesize", "dim")
MODEL, FISHEYE_FLAG = ("distortionmodel",), ("fisheyemodel",)
PINHOLE_MODELS, FISHEYE_MODELS = ("plumb_bob", "rational_polynomial", "radtan", "none"), ("equidistant", "fisheye")
_READ = {
    *MATRIX,
    *DISTORTION,
    *WIDTH,
    *HEIGHT,
    *SIZE,
    *MODEL,
    *FISHEYE_FLAG,
    "cameramodel",
    "roi",
    "binningx",
    "binningy",
}
_MATTERS = re.compile(
    r"dist(?!ance)|coef|radial|tangential|fisheye|^(kc|[kps]\d|d\d|xi|w|h|cols|rows)$"
    r"|width|height|size|resolution|shape|^dim|^roi|roi$|region|crop|binning|offset"
)
_HARMLESS = re.compile(
    r"board|square|pattern|marker|grid|target|tag|sensor(?!roi)|pixel|aperture|win|time|std|err|valid"
)
"""An unknown key is refused if it matches `_MATTERS`, unless it is about the calibration target or the fit."""


def read_camera(camera: CameraLike) -> Camera:
    """Read FX, FY, CX, CY and any distortion coefficients, given as numbers, as text, or as the path of a file."""
    if isinstance(camera, Camera):
        return camera
    if not isinstance(camera, str | os.PathLike):
        return _from_numbers(camera)
    if isinstance(camera, str) and re.fullmatch(r"[-+\d.eE,\s]*", camera):
        return parse_camera(camera)
    try:
        with Path(camera).open("rb") as file:
            return parse_calibration(file.read(MAX_CALIBRATION_BYTES + 1))
    except OSError as error:
        raise UsageError(
            f"the camera is FX,FY,CX,CY[,K1,...] or a calibration file, and {camera} cannot be read: {error.strerror}"
        ) from None
    except UsageError as error:
        raise UsageError(f"{camera}: {error}") from None


def parse_camera(text: str) -> Camera:
    """Parse `FX,FY,CX,CY[,K1,...]`. This never opens a file."""
    return _from_numbers(re.split(r"\s*,\s*|\s+", text.strip()))


def parse_calibration(data: bytes) -> Camera:
    """Parse the contents of a YAML, XML or JSON file."""
    given = _fields(data)
    if "cam1" in given:
        raise UsageError("the calibration holds several cameras; keep only the one that took the pictures, as cam0")
    given = given["cam0"] if isinstance(given.get("cam0"), dict) else given
    fields = {_plain(name): value for name, value in given.items()}
    fx, fy, cx, cy = _intrinsics(fields)
    for name in given:
        if (key := _plain(name)) not in _READ and _matters(key, given[name]):
            raise UsageError(
                f"the calibration's {name!r:.60} is not read, and may change the poses; give it as image_width,"
                " image_height, distortion_coefficients or roi, or remove it"
            )
    distortion = tuple(_numbers(fields, DISTORTION))
    size = _size(fields)
    # ROS states the matrix for the whole sensor, of which a frame may be a region, with its pixels binned.
    region = fields.get("roi") or {}
    if not isinstance(region, dict) or not {"xoffset", "yoffset", "width", "height"} <= set(map(_plain, region)):
        if region:
            raise UsageError("the calibration's roi must have x_offset, y_offset, width and height, as in ROS")
        region = {}
    region = {_plain(name): value for name, value in region.items()}
    left, top, width, height = (sum(_numbers(region, [name])) for name in ("xoffset", "yoffset", "width", "height"))
    if width and height:
        cx, cy, size = cx - left, cy - top, (round(width), round(height))
    across, down = (max(sum(_numbers(fields, [name])), 1) for name in ("binningx", "binningy"))
    if across * down > 1:
        fx, fy, cx, cy = fx / across, fy / down, (cx + 0.5) / across - 0.5, (cy + 0.5) / down - 0.5
        size = size and (int(size[0] / across), int(size[1] / down))
    return _in_pixels(Camera(fx, fy, cx, cy, distortion, size, _is_fisheye(fields, distortion)))


def _plain(name: object) -> str:
    return re.sub(r"[-_ ]", "", str(name).lower())


def _matters(key: str, value: object, depth: int = 3) -> bool:
    """Whether an entry that is not read, or one within it, sounds like a size, a region or a distortion."""
    if _HARMLESS.search(key):
        return False
    if _MATTERS.search(key):
        return True
    inner = value if isinstance(value, dict) and "data" not in value and depth else {}
    return any(_matters(_plain(name), item, depth - 1) for name, item in list(inner.items())[:50])


def _intrinsics(fields: Mapping[str, Any]) -> Sequence[float]:
    if fields.get("cameramodel", "pinhole") not in ("pinhole", "PINHOLE"):
        raise UsageError("the calibration's camera_model is not pinhole")
    matrix = _numbers(fields, MATRIX)
    if len(matrix) == 4 and "intrinsics" in fields:
        return matrix
    if len(matrix) != 9:
        raise UsageError("the calibration has no camera_matrix of 3 x 3 numbers")
    if matrix[3] or matrix[6:] != [0, 0, 1] or abs(matrix[1]) > 1e-3 * abs(matrix[0]):
        raise UsageError("the calibration's camera_matrix is not of the form [fx 0 cx; 0 fy cy; 0 0 1]")
    return matrix[0], matrix[4], matrix[2], matrix[5]


def _size(fields: Mapping[str, Any]) -> tuple[int, int] | None:
    if not (size := _numbers(fields, WIDTH) + _numbers(fields, HEIGHT) or _numbers(fields, SIZE)):
        return None
    if len(size) != 2:
        raise UsageError("the calibration's size must be one width and one height")
    return round(size[0]), round(size[1])


def _is_fisheye(fields: Mapping[str, Any], distortion: Sequence[float]) -> bool:
    model, flag = fields.get(MODEL[0]), _numbers(fields, FISHEYE_FLAG)
    if model and model not in (*PINHOLE_MODELS, *FISHEYE_MODELS):
        raise UsageError("the calibration's distortion_model is not plumb_bob, rational_polynomial or equidistant")
    if len(distortion) == 4 and any(distortion) and not (model or flag):
        raise UsageError(
            "four coefficients of distortion may be a fisheye's or a pinhole's; add distortion_model: equidistant if"
            " cv2.fisheye made them, or else distortion_model: plumb_bob"
        )
    return model in FISHEYE_MODELS or any(flag)


def _from_numbers(values: Sequence[Any]) -> Camera:
    try:
        fx, fy, cx, cy, *distortion = map(float, values)
    except (TypeError, ValueError):
        raise UsageError("the camera needs at least four numbers: FX,FY,CX,CY[,K1,K2,P1,P2,K3,...]") from None
    return _in_pixels(Camera(fx, fy, cx, cy, tuple(distortion)))


def _in_pixels(camera: Camera) -> Camera:
    if min(camera.fx, camera.fy) < SHORTEST_FOCAL or 0 < max(abs(camera.cx), abs(camera.cy)) <= 1:
        raise UsageError(
            f"the camera's numbers must be in pixels, and {camera.fx:g},{camera.fy:g},{camera.cx:g},{camera.cy:g} look"
            " normalised, or like millimetres; multiply normalised ones by the picture's width and height"
        )
    return camera


def _fields(data: bytes) -> Mapping[Any, Any]:
    import yaml  # Only a file needs it.

    try:
        if data.startswith(b"\x1f\x8b"):
            data = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(data, MAX_CALIBRATION_BYTES + 1)
        if len(data) > MAX_CALIBRATION_BYTES:
            raise UsageError(f"a calibration file has at most {MAX_CALIBRATION_BYTES // 10**6} MB")
        wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = data.decode("utf-16" if wide else "utf-8-sig", "replace").lstrip()
        if text.startswith("<"):
            return {node.tag: _content(node) for node in ElementTree.fromstring(text)}
        if text.startswith("{"):
            return json.loads(re.sub(r'//[^"\n]*$', "", text, flags=re.MULTILINE))  # OpenCV writes comments.
        # OpenCV's first line is not YAML. The base loader builds only text, lists and dicts, whatever the tags say.
        fields = next(yaml.load_all(re.sub(r"\A%YAML.*", "", text), yaml.BaseLoader), None)
    except UsageError:
        raise
    except (ValueError, RecursionError, ElementTree.ParseError, yaml.YAMLError, zlib.error):
        fields = None
    if not isinstance(fields, dict):
        raise UsageError("the calibration is not YAML, XML or JSON as OpenCV or ROS writes it")
    return fields


def _content(node: ElementTree.Element) -> Any:
    return {child.tag: _content(child) for child in node} if len(node) else (node.text or "").strip().strip('"')


def _unpacked(text: str) -> list[Any]:
    """The numbers in a text. It may be OpenCV's base64, which starts with 24 bytes that name the type."""
    if (packed := "".join(text.split()).removeprefix("$base64$"))[4:32] != "ICAg" * 7:
        return text.split()
    data = base64.b64decode(packed)
    return [number for (number,) in struct.iter_unpack("<" + data[:24].decode().strip().lstrip("1"), data[24:])]


def _numbers(fields: Mapping[str, Any], names: Sequence[str]) -> list[float]:
    """The first of the named fields as a flat list, which is empty if there is none."""
    name = next((name for name in names if name in fields), "")
    value = fields.get(name, []) if name else []
    if isinstance(value, dict):
        value = value["data"] if "data" in value else [value.get("width"), value.get("height")]
    try:
        rows: list[Any] = _unpacked(value) if isinstance(value, str) else value if isinstance(value, list) else [value]
        numbers = [float(item) for row in rows[:16] for item in (row[:16] if isinstance(row, list) else [row])]
        if all(abs(number) < 1e9 for number in numbers):
            return numbers
    except (TypeError, ValueError, OverflowError, struct.error):
        pass
    raise UsageError(f"the calibration's {name} holds something other than finite numbers")
