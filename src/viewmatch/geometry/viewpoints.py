"""The views that a mesh is taught as."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from viewmatch.arrays import Bytes, Doubles, Flags, Floats
from viewmatch.errors import UsageError
from viewmatch.geometry.camera import Camera
from viewmatch.geometry.mesh import Mesh
from viewmatch.geometry.rendering import photograph
from viewmatch.geometry.rigid import RigidPose
from viewmatch.media.limits import MIN_SIDE
from viewmatch.media.picture import Picture
from viewmatch.media.transform import trim

SPACING = 15.0
"""Degrees between neighbouring views. At 22.5, with under half as many, a fifth fewer real things were found."""
DISTANCE = 10.0
"""The distance of the camera, in radii of the mesh."""
PLAIN_SIDE, TEXTURED_SIDE = 192, 256
"""The pixels that the mesh's bounding sphere spans."""
UP_AXES = ("x", "y", "z", "-x", "-y", "-z")


@dataclass(frozen=True)
class Sides:
    """The directions from which a mesh may be seen. By default, all."""

    up: str | None = None
    """The axis that points up when the thing stands. Giving it leaves out the views from below."""
    elevation: tuple[float, float] | None = None
    """The lowest and highest angle of the camera above the table, in degrees."""

    def __post_init__(self) -> None:
        if self.up is not None and self.up not in UP_AXES:
            raise UsageError(f"up is one of {', '.join(UP_AXES)}, not {self.up!r:.40}")
        if self.elevation is not None and self.up is None:
            raise UsageError("an elevation needs the axis that points up")
        if self.elevation is not None and not -90 <= self.elevation[0] <= self.elevation[1] <= 90:
            raise UsageError("the elevation is LOW,HIGH, in degrees from -90 to 90")

    @property
    def _pitches(self) -> tuple[float, float]:
        return self.elevation or (0 if self.up else -90, 90)

    def allow(self, eyes: Doubles) -> Flags:
        """Which of (n, 3) directions toward a camera are among these sides, or no further off than the next view."""
        pitches = np.degrees(np.arcsin((eyes @ -self.rotation(0, 0)[1]).clip(-1, 1)))
        return (pitches >= self._pitches[0] - SPACING) & (pitches <= self._pitches[1] + SPACING)

    def viewpoints(self) -> list[tuple[float, float]]:
        """The yaw and pitch of each view, in rings."""
        low, high = self._pitches
        pitches = np.linspace(high, low, int(np.ceil((high - low) / SPACING)) + 1).tolist()
        rings = [(pitch, max(round(360 * np.cos(np.radians(pitch)) / SPACING), 1)) for pitch in pitches]
        return [(round(360 * step / count, 2), round(pitch, 2)) for pitch, count in rings for step in range(count)]

    def rotation(self, yaw: float, pitch: float) -> Doubles:
        """The thing stands upright, turned anticlockwise by `yaw` as seen from above, and the camera looks down."""
        name = self.up or "z"
        up = np.eye(3)["xyz".index(name[-1])] * (-1 if name[0] == "-" else 1)
        right = np.eye(3)[1 if name[-1] == "x" else 0]
        standing = np.array([right, -up, np.cross(right, -up)])
        (cos_yaw, cos), (sin_yaw, sin) = np.cos(np.radians([yaw, pitch])), np.sin(np.radians([yaw, pitch]))
        turn = np.array([[cos_yaw, 0, -sin_yaw], [0, 1, 0], [sin_yaw, 0, cos_yaw]])
        return np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]]) @ turn @ standing


class RenderedView(NamedTuple):
    """A picture without a margin, and the camera and pose that give it."""

    picture: Picture
    camera: Camera
    pose: RigidPose
    yaw: float
    pitch: float


def render_views(mesh: Mesh, sides: Sides) -> Iterator[RenderedView | None]:
    """Render each viewpoint. Yields None for one that repeats an earlier view by symmetry, or is seen edge-on."""
    side = PLAIN_SIDE if mesh.textures is None else TEXTURED_SIDE
    focal, middle = side / 2 * (DISTANCE**2 - 1) ** 0.5, (side - 1) / 2
    camera, detail = Camera(focal, focal, middle, middle), mesh.simplified(side)
    earlier: list[Floats] = []
    for yaw, pitch in sides.viewpoints():
        rotation = sides.rotation(yaw, pitch)
        pose = RigidPose(rotation, (0, 0, DISTANCE * mesh.radius) - rotation @ mesh.centre)
        pixels = photograph(detail, pose, camera, side, side)
        mask = pixels[..., 3] > 127
        pixels *= mask[..., None]
        picture = trim(Picture(np.ascontiguousarray(pixels[..., :3]), mask))
        thumbnail = _thumbnail(pixels)
        if not mask.any() or min(picture.pixels.shape[:2]) < MIN_SIDE or any(_alike(thumbnail, e) for e in earlier):
            yield None
            continue
        earlier.append(thumbnail)
        cropped = Camera(focal, focal, middle - picture.origin[0], middle - picture.origin[1])
        yield RenderedView(Picture(picture.pixels, picture.mask), cropped, pose, yaw, pitch)


def _thumbnail(pixels: Bytes) -> Floats:
    return np.mean([pixels[row::4, column::4] for row in range(4) for column in range(4)], axis=0, dtype=np.float32)


def _alike(first: Floats, second: Floats) -> bool:
    """Facets may move an outline by a part of a pixel, but no spot may differ by more."""
    differences = np.abs(first - second)
    return bool(differences.max() < 70 and differences.sum() < 2 * 4 * first[..., 3].sum() / 255)
