"""A camera from what a user has: its numbers, or the calibration file that OpenCV or ROS wrote."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from viewmatch.errors import UsageError
from viewmatch.geometry.camera import Camera

CameraLike = Camera | str | os.PathLike[str] | Sequence[float]
MAX_CALIBRATION_BYTES = 4_000_000
"""OpenCV's sample can save every corner that it found."""

# Without case or underscores, as OpenCV's samples, ROS's files and its CameraInfo message name them.
MATRIX = ("cameramatrix", "k", "mtx")
DISTORTION = ("distortioncoefficients", "distcoeffs", "distcoeff", "d", "dist")
WIDTH, HEIGHT = ("imagewidth", "width"), ("imageheight", "height")
PINHOLE_MODELS, FISHEYE_MODELS = ("", "plumb_bob", "rational_polynomial"), ("equidistant", "fisheye")


def read_camera(camera: CameraLike) -> Camera:
    """From FX, FY, CX, CY and any coefficients of distortion, as numbers or as text, or from a file's path."""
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
    """From `FX,FY,CX,CY[,K1,...]`. It never opens a file."""
    return _from_numbers(text.split(","))


def parse_calibration(data: bytes) -> Camera:
    """From the contents of a YAML, XML or JSON file."""
    if len(data) > MAX_CALIBRATION_BYTES:
        raise UsageError(f"a calibration file has at most {MAX_CALIBRATION_BYTES // 10**6} MB")
    fields = {str(name).lower().replace("_", ""): value for name, value in _fields(data).items()}
    matrix, width, height = _numbers(fields, MATRIX), _numbers(fields, WIDTH), _numbers(fields, HEIGHT)
    if len(matrix) != 9:
        raise UsageError("the calibration has no camera_matrix of 3 x 3 numbers")
    if matrix[3] or matrix[6:] != [0, 0, 1] or abs(matrix[1]) > 1e-3 * abs(matrix[0]):
        raise UsageError("the calibration's camera_matrix is not of the form [fx 0 cx; 0 fy cy; 0 0 1]")
    model = fields.get("distortionmodel", "")
    if model not in (*PINHOLE_MODELS, *FISHEYE_MODELS):
        raise UsageError("the calibration's distortion_model is not plumb_bob, rational_polynomial or equidistant")
    fisheye = model in FISHEYE_MODELS or any(_numbers(fields, ["fisheyemodel"]))
    size = (round(width[0]), round(height[0])) if width and height else None
    return Camera(matrix[0], matrix[4], matrix[2], matrix[5], tuple(_numbers(fields, DISTORTION)), size, fisheye)


def _from_numbers(values: Sequence[Any]) -> Camera:
    try:
        fx, fy, cx, cy, *distortion = map(float, values)
    except (TypeError, ValueError):
        raise UsageError("the camera needs at least four numbers: FX,FY,CX,CY[,K1,K2,P1,P2,K3,...]") from None
    return Camera(fx, fy, cx, cy, tuple(distortion))


def _fields(data: bytes) -> Mapping[Any, Any]:
    import yaml  # Only a file needs it.

    try:
        text = data.decode("utf-8-sig").lstrip()
        if text.startswith("<"):
            return {node.tag: node.findtext("data") or node.text or "" for node in ElementTree.fromstring(text)}
        if text.startswith("{"):
            return json.loads(re.sub(r'//[^"\n]*$', "", text, flags=re.MULTILINE))  # OpenCV writes comments.
        # OpenCV's first line is not YAML. The base loader builds only text, lists and dicts, whatever the tags say.
        fields = next(yaml.load_all(re.sub(r"\A%YAML.*", "", text), yaml.BaseLoader), None)
    except (ValueError, RecursionError, ElementTree.ParseError, yaml.YAMLError):
        fields = None
    if not isinstance(fields, dict):
        raise UsageError("the calibration is not YAML, XML or JSON as OpenCV or ROS writes it")
    return fields


def _numbers(fields: Mapping[str, Any], names: Sequence[str]) -> list[float]:
    """The first of the named fields as a flat list, which is empty if there is none."""
    name = next((name for name in names if name in fields), "")
    value = fields.get(name, []) if name else []
    value = value.get("data") if isinstance(value, dict) else value
    rows: list[Any] = value.split() if isinstance(value, str) else value if isinstance(value, list) else [value]
    try:
        numbers = [float(item) for row in rows[:16] for item in (row[:16] if isinstance(row, list) else [row])]
        if all(abs(number) < 1e9 for number in numbers):
            return numbers
    except (TypeError, ValueError, OverflowError):
        pass
    raise UsageError(f"the calibration's {name} holds something other than finite numbers")
