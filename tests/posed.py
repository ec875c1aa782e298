"""Things at known poses, and detections of them as rough as a detector's."""

import numpy as np
from PIL import Image

from viewmatch import Box, Detection
from viewmatch.demo.rendering import clutter
from viewmatch.geometry.rigid import RigidPose, degrees_between, facing


def errors(found, truth):
    """Degrees, and percent of the distance."""
    off = np.linalg.norm(found.translation - truth.translation) / np.linalg.norm(truth.translation)
    return degrees_between(np.array(found.rotation), truth.rotation), 100 * off


def detection(label, view, corners, id=None):
    low, high = corners.min(axis=0), corners.max(axis=0)
    return Detection(label, 0.9, Box(*low, *(high - low)), None, view, 0, 1, tuple(map(tuple, corners)), id)


def nearest_view(gallery, label, mesh, truth, camera, id=None):
    """The rendered view nearest to the truth, laid on the frame by a similarity."""
    local = truth.turned(facing(truth.apply(mesh.centre)))
    view = max(gallery.views(label), key=lambda view: view.camera.rotation[2] @ local.rotation[2])
    seen = RigidPose(*map(np.array, view.camera[:2])).apply(mesh.vertices)
    source = (seen[:, :2] / seen[:, 2:] * view.camera.focal + view.camera.centre) @ (1, 1j)
    zoom, shift = np.polyfit(source, camera.project(truth.apply(mesh.vertices)) @ (1, 1j), 1)
    height, width = gallery.picture(view.id).pixels.shape[:2]
    corners = zoom * np.array([0, width, width + 1j * height, 1j * height]) + shift
    return detection(label, view.id, np.column_stack([corners.real, corners.imag]), id)


def cover():
    """240 x 180 pixels of print."""
    cells = np.random.default_rng(3).integers(256, size=(15, 20, 3), dtype=np.uint8)
    return (
        np.asarray(Image.fromarray(cells).resize((240, 180), Image.Resampling.BICUBIC)) // 2 + clutter(240, 180, 5) // 2
    )


def cover_frame(pose, camera, size=120.0):
    """`cover` through a lens, by following each pixel's ray to the plane."""
    from scipy import ndimage

    grid = camera.rays(np.dstack(np.meshgrid(np.linspace(0, 640, 81), np.linspace(0, 480, 61))))
    places = (np.mgrid[:960, :1280] + 0.5) / 16
    rays = np.dstack([ndimage.map_coordinates(grid[..., k], places, order=1) for k in range(3)])
    hits = rays @ np.linalg.inv(np.column_stack([pose.rotation[:, :2], pose.translation])).T
    x, y = (hits[..., k] / hits[..., 2] * 240 / size + half - 0.5 for k, half in enumerate((120, 90)))
    drawn = np.dstack(
        [ndimage.map_coordinates(plane, [y, x], order=1, cval=128) for plane in cover().transpose(2, 0, 1)]
    )
    return np.asarray(Image.fromarray(drawn).reduce(2))
