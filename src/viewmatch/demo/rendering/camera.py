"""Photograph a model: project its triangles, keep the nearest at each sample, and light it."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from viewmatch.arrays import Bytes, Floats
from viewmatch.demo.rendering.models import model
from viewmatch.demo.rendering.surfaces import TexturedSurface

DISTANCE = 7.0
HALF_FIELD = 1.17
"""Half the picture's side, at the turntable's axis, in the models' units."""
SAMPLES = 2
"""Samples along each side of a pixel."""

KEY_LIGHT = np.array([-0.45, 0.55, 0.70], np.float32)
HIGHLIGHT = np.array([-0.30, 0.16, 0.94], np.float32)
"""The normal that mirrors a lamp into the camera."""


def render(name: str, yaw: float, *, pitch: float = 15, size: int = 160) -> Bytes:
    """One of `OBJECTS` as (size, size, 4) RGBA, turned by `yaw` degrees and seen from `pitch` degrees above."""
    side = size * SAMPLES
    rotation = _rotation(yaw, pitch)
    nearest = np.full(side * side, -np.inf, np.float32)
    canvas = np.zeros((side * side, 4), np.uint8)
    for part in model(name):
        points = part.points @ rotation.T
        zoom = side / 2 / HALF_FIELD * DISTANCE / (DISTANCE - points[:, 2:])
        screen = side / 2 + points[:, :2] * zoom * np.array([1, -1], np.float32)
        samples, corners, weights = _covered(screen, part.triangles, side)
        depth = np.einsum("nc,nc->n", weights, points[:, 2][corners])
        np.maximum.at(nearest, samples, depth)
        seen = depth >= nearest[samples]
        canvas[samples[seen], :3] = _lit(part, rotation, corners[seen], weights[seen])
    canvas[np.isfinite(nearest), 3] = 255
    return np.array(Image.fromarray(canvas.reshape(side, side, 4)).resize((size, size), Image.Resampling.HAMMING))


def _rotation(yaw: float, pitch: float) -> Floats:
    (cos_yaw, cos_pitch), (sin_yaw, sin_pitch) = np.cos(np.radians([yaw, pitch])), np.sin(np.radians([yaw, pitch]))
    turn = np.array([[cos_yaw, 0, sin_yaw], [0, 1, 0], [-sin_yaw, 0, cos_yaw]], np.float32)
    tilt = np.array([[1, 0, 0], [0, cos_pitch, -sin_pitch], [0, sin_pitch, cos_pitch]], np.float32)
    return tilt @ turn


def _covered(screen: NDArray, triangles: NDArray, side: int) -> tuple[NDArray, NDArray, NDArray]:
    """Each sample inside a triangle that faces the camera: its flat index, the three corners, and their weights."""
    a, b, c = screen[triangles.T]
    area = (b - a)[:, 0] * (c - a)[:, 1] - (b - a)[:, 1] * (c - a)[:, 0]
    facing = area > 1e-6
    triangles, a, b, c, area = triangles[facing], a[facing], b[facing], c[facing], area[facing]

    low = np.ceil(np.min([a, b, c], axis=0) - 0.5).clip(0, side).astype(np.int32)
    extent = np.floor(np.max([a, b, c], axis=0) + 0.5).clip(0, side).astype(np.int32) - low
    counts = extent[:, 0] * extent[:, 1]
    owner = np.repeat(np.arange(len(triangles)), counts)
    row, column = np.divmod(np.arange(len(owner)) - (counts.cumsum() - counts)[owner], extent[:, 0][owner])

    dx, dy = (low + 0.5 - a).T.astype(np.float32)
    dx, dy = dx[owner] + column.astype(np.float32), dy[owner] + row.astype(np.float32)
    (bx, by), (cx, cy) = (b - a).T / area, (c - a).T / area
    second, third = dx * cy[owner] - dy * cx[owner], dy * bx[owner] - dx * by[owner]
    weights = np.stack([1 - second - third, second, third])
    inside = weights.min(axis=0) > -1e-4  # The slack closes the cracks that rounding opens between triangles.
    owner = owner[inside]
    samples = (low[:, 1] * side + low[:, 0])[owner] + row[inside] * side + column[inside]
    return samples, triangles[owner], weights[:, inside].T


def _lit(part: TexturedSurface, rotation: NDArray, corners: NDArray, weights: NDArray) -> NDArray:
    attributes = np.hstack([part.normals @ rotation.T, part.texels])
    blended = np.einsum("nc,nca->na", weights, attributes.take(corners, axis=0))
    normals = blended[:, :3] / np.linalg.norm(blended[:, :3], axis=1, keepdims=True)
    column, row = np.rint(blended[:, 3:]).astype(np.intp).T
    light = 0.30 + 0.08 * normals[:, 1] + 0.74 * (normals @ KEY_LIGHT).clip(0)
    shine = part.gloss * np.exp(70 * (normals @ HIGHLIGHT - 1))
    # The root takes light to the gamma-encoded values of the texture.
    colour = part.texture[row, column] * np.sqrt(light)[:, None]
    return (colour + (255 - colour) * shine[:, None]).clip(0, 255)
