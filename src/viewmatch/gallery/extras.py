"""What a view may have besides its label, kind and pose: checking it, and the JSON in which it is kept.

Pixel coordinates start at a picture's outer corner. The keys are:

- `size`: the width of a flat object, in millimetres.
- `point`: x and y in pixels of the kept picture or, for a mesh, x, y and z in its coordinates.
- `zone`: its `name`, its `box` (left, top, width, height in the frame) and the `frame_size` (width, height).
- `frame_copy`, `mesh`: the key of an attachment.
- `camera`: what rendered the mesh: `rotation` and `translation`, and `focal` and `centre` in pixels of the kept
  picture.
"""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from viewmatch.errors import UsageError
from viewmatch.media.labels import clean_label
from viewmatch.media.limits import MAX_POSE_VALUE
from viewmatch.media.picture import Box, Picture
from viewmatch.media.transform import clean_box
from viewmatch.recognition.method import ViewCamera, Zone


def clean_size(size: float) -> float:
    return _positive(size, "the size in millimetres")


def clean_zone(zone: Zone) -> Zone:
    width, height = _numbers(zone.frame_size, (2,), "the size of a zone's frame")
    return Zone(clean_label(zone.name), clean_box(zone.box), (round(width), round(height)))


def clean_mesh_point(point: object) -> tuple[float, ...]:
    return _numbers(point, (3,), "a point of a mesh")


def clean_elevation(elevation: object) -> tuple[float, float]:
    return _numbers(elevation, (2,), "the elevation")


def point_in(kept: Picture, point: object) -> tuple[float, float]:
    """A point of the user's picture, in pixels of the part that is kept of it."""
    x, y = _numbers(point, (2,), "a point of a picture")
    return (x - kept.origin[0]) / kept.scale, (y - kept.origin[1]) / kept.scale


def camera_of(kept: Picture, camera: ViewCamera) -> ViewCamera:
    """The camera of a rendering, adjusted to the cropped and reduced picture that the gallery keeps."""
    return ViewCamera(
        _numbers(camera.rotation, (3, 3), "a rotation"),
        _numbers(camera.translation, (3,), "a translation"),
        _positive(camera.focal, "a focal length") / kept.scale,
        point_in(kept, camera.centre),
    )


def to_json(extras: Mapping[str, Any]) -> str | None:
    named = {name: value._asdict() if isinstance(value, Zone | ViewCamera) else value for name, value in extras.items()}
    return json.dumps(named, separators=(",", ":"), sort_keys=True) if extras else None


def from_json(text: str) -> dict[str, Any]:
    extras = json.loads(text, object_hook=lambda fields: {name: _frozen(value) for name, value in fields.items()})
    if zone := extras.get("zone"):
        extras["zone"] = Zone(**zone | {"box": Box(*zone["box"])})
    if camera := extras.get("camera"):
        extras["camera"] = ViewCamera(**camera)
    return extras


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _numbers(values: object, shape: tuple[int, ...], what: str) -> Any:
    """Check that the values are finite and have this shape, and return them as nested tuples of floats."""
    try:
        array = np.asarray(values, float)
        if array.shape == shape and (np.abs(array) <= MAX_POSE_VALUE).all():
            return _frozen(array.tolist())
    except (TypeError, ValueError, OverflowError):
        pass
    wanted = f"{' x '.join(map(str, shape))} finite numbers" if shape else "a finite number"
    raise UsageError(f"{what} must be {wanted}, not {' '.join(repr(values).split()):.60}")


def _positive(value: object, what: str) -> float:
    if (number := _numbers(value, (), what)) <= 0:
        raise UsageError(f"{what} must be above 0, not {number:g}")
    return number
