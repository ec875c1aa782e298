"""A mesh as a pinhole camera sees it, on the CPU: a depth buffer first, then each pixel's normal and colour."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from viewmatch.arrays import Bytes, Floats
from viewmatch.geometry.camera import Camera
from viewmatch.geometry.mesh import PLAIN_GREY, Mesh
from viewmatch.geometry.rigid import RigidPose
from viewmatch.jit import kernel

LIGHT = (-0.35, -0.5, -0.79)
"""Toward the lamp, which is above the camera and to its left."""

_NO_COLOURS, _NO_TEXTURES = np.zeros((0, 3, 3), np.uint8), np.zeros((0, 1, 1, 3), np.uint8)
_NO_LAYERS, _NO_UV = np.zeros(0, np.int32), np.zeros((0, 3, 2), np.float32)


class Surface(NamedTuple):
    """What lies behind the centre of each pixel. All is zero where nothing does."""

    depth: Floats
    """(height, width) z."""
    normals: Floats
    """(height, width, 3) before the camera, on the side that it sees."""
    albedo: Floats
    """(height, width, 3) RGB from 0 to 255."""


def render(mesh: Mesh, pose: RigidPose, camera: Camera, width: int, height: int) -> Surface:
    """The camera's distortion is left out, and so is any face that reaches behind it."""
    rotation, translation = np.ascontiguousarray(pose.rotation, float), np.ascontiguousarray(pose.translation, float)
    pinhole = np.array([camera.fx, camera.fy, camera.cx, camera.cy], float)
    screen = _project(np.asarray(mesh.vertices, float), rotation, translation, pinhole)
    seen = _rasterise(screen, mesh.faces, width, height)
    return Surface(
        *_interpolate(
            screen,
            mesh.faces,
            seen,
            mesh.normals,
            rotation,
            _NO_COLOURS if mesh.colours is None else mesh.colours,
            _NO_TEXTURES if mesh.textures is None else mesh.textures,
            _NO_LAYERS if mesh.face_textures is None else mesh.face_textures,
            _NO_UV if mesh.uv is None else mesh.uv,
        )
    )


def photograph(
    mesh: Mesh, pose: RigidPose, camera: Camera, width: int, height: int, light: tuple[float, float, float] = LIGHT
) -> Bytes:
    """(height, width, 4) RGBA under a soft lamp, from four samples a pixel."""
    doubled = Camera(2 * camera.fx, 2 * camera.fy, 2 * camera.cx + 0.5, 2 * camera.cy + 0.5)
    depth, normals, albedo = render(mesh, pose, doubled, 2 * width, 2 * height)
    return _shade(depth, normals, albedo, np.array(light, float))


@kernel
def _project(vertices: NDArray, rotation: NDArray, translation: NDArray, pinhole: NDArray) -> NDArray:
    """The column, row and inverse depth of each vertex."""
    screen = np.empty((len(vertices), 3))
    for i in range(len(vertices)):
        x, y, z = vertices[i, 0], vertices[i, 1], vertices[i, 2]
        for axis in range(3):
            screen[i, axis] = rotation[axis, 0] * x + rotation[axis, 1] * y + rotation[axis, 2] * z + translation[axis]
        nearness = 1 / screen[i, 2] if screen[i, 2] > 1e-6 else 0.0
        screen[i, 0] = screen[i, 0] * nearness * pinhole[0] + pinhole[2]
        screen[i, 1] = screen[i, 1] * nearness * pinhole[1] + pinhole[3]
        screen[i, 2] = nearness
    return screen


@kernel
def _rasterise(screen: NDArray, faces: NDArray, width: int, height: int) -> NDArray:
    """The nearest face at each pixel, or -1."""
    seen = np.full((height, width), -1, np.int32)
    nearest = np.zeros((height, width))
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        ax, ay, bx, by, cx, cy = screen[a, 0], screen[a, 1], screen[b, 0], screen[b, 1], screen[c, 0], screen[c, 1]
        left, right = np.ceil(max(min(ax, bx, cx), 0.0)), min(max(ax, bx, cx), width - 1.0)
        top, bottom = np.ceil(max(min(ay, by, cy), 0.0)), min(max(ay, by, cy), height - 1.0)
        if not (left <= right and top <= bottom):
            continue
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        az, bz, cz = screen[a, 2], screen[b, 2], screen[c, 2]
        if area == 0 or min(az, bz, cz) <= 0:
            continue
        inverse = 1 / area
        for row in range(int(top), int(bottom) + 1):
            for column in range(int(left), int(right) + 1):
                second = ((column - ax) * (cy - ay) - (row - ay) * (cx - ax)) * inverse
                third = ((row - ay) * (bx - ax) - (column - ax) * (by - ay)) * inverse
                # The slack closes the cracks that rounding opens between faces.
                if min(second, third, 1 - second - third) > -1e-9:
                    nearness = az + second * (bz - az) + third * (cz - az)
                    if nearness > nearest[row, column]:
                        nearest[row, column], seen[row, column] = nearness, face
    return seen


@kernel
def _interpolate(
    screen: NDArray,
    faces: NDArray,
    seen: NDArray,
    corner_normals: NDArray,
    rotation: NDArray,
    colours: NDArray,
    textures: NDArray,
    layers: NDArray,
    uv: NDArray,
) -> tuple[NDArray, NDArray, NDArray]:
    height, width = seen.shape
    depth = np.zeros((height, width), np.float32)
    normals, albedo = np.zeros((height, width, 3), np.float32), np.zeros((height, width, 3), np.float32)
    side = textures.shape[1]
    for row in range(height):
        for column in range(width):
            face = seen[row, column]
            if face < 0:
                continue
            a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
            bx, by = screen[b, 0] - screen[a, 0], screen[b, 1] - screen[a, 1]
            cx, cy = screen[c, 0] - screen[a, 0], screen[c, 1] - screen[a, 1]
            x, y, area = column - screen[a, 0], row - screen[a, 1], bx * cy - by * cx
            q, r = (x * cy - y * cx) / area, (y * bx - x * by) / area
            # Weights that are linear on the screen become linear on the face.
            p, q, r = (1 - q - r) * screen[a, 2], q * screen[b, 2], r * screen[c, 2]
            z = 1 / (p + q + r)
            p, q, r = p * z, q * z, r * z
            depth[row, column] = z

            nx = p * corner_normals[face, 0, 0] + q * corner_normals[face, 1, 0] + r * corner_normals[face, 2, 0]
            ny = p * corner_normals[face, 0, 1] + q * corner_normals[face, 1, 1] + r * corner_normals[face, 2, 1]
            nz = p * corner_normals[face, 0, 2] + q * corner_normals[face, 1, 2] + r * corner_normals[face, 2, 2]
            unit = (-1.0 if area > 0 else 1.0) / np.sqrt(nx * nx + ny * ny + nz * nz + 1e-20)
            for k in range(3):
                normals[row, column, k] = (rotation[k, 0] * nx + rotation[k, 1] * ny + rotation[k, 2] * nz) * unit

            for k in range(3):
                albedo[row, column, k] = PLAIN_GREY
                if len(colours):
                    albedo[row, column, k] = p * colours[face, 0, k] + q * colours[face, 1, k] + r * colours[face, 2, k]
            if len(layers) and layers[face] >= 0:
                u = (p * uv[face, 0, 0] + q * uv[face, 1, 0] + r * uv[face, 2, 0]) % 1.0
                v = (p * uv[face, 0, 1] + q * uv[face, 1, 1] + r * uv[face, 2, 1]) % 1.0
                down, across = min(int(v * side), side - 1), min(int(u * side), side - 1)
                for k in range(3):
                    albedo[row, column, k] *= textures[layers[face], down, across, k] / 255
    return depth, normals, albedo


@kernel
def _shade(depth: NDArray, normals: NDArray, albedo: NDArray, light: NDArray) -> NDArray:
    """Lambert's law with ambient light, on gamma-encoded colours, averaged over the covered of 2 x 2 samples."""
    pixels = np.zeros((depth.shape[0] // 2, depth.shape[1] // 2, 4), np.uint8)
    for row in range(pixels.shape[0]):
        for column in range(pixels.shape[1]):
            red, green, blue, count = 0.0, 0.0, 0.0, 0
            for y in range(2 * row, 2 * row + 2):
                for x in range(2 * column, 2 * column + 2):
                    if depth[y, x] > 0:
                        lit = normals[y, x, 0] * light[0] + normals[y, x, 1] * light[1] + normals[y, x, 2] * light[2]
                        gain = np.sqrt(min(0.3 + 0.7 * max(lit, 0.0), 1.0))
                        red += gain * albedo[y, x, 0]
                        green += gain * albedo[y, x, 1]
                        blue += gain * albedo[y, x, 2]
                        count += 1
            if count:
                pixels[row, column, 0], pixels[row, column, 1] = red / count + 0.5, green / count + 0.5
                pixels[row, column, 2], pixels[row, column, 3] = blue / count + 0.5, 255 * count / 4 + 0.5
    return pixels
