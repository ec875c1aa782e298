"""Flat things and meshes, drawn at known poses on real backdrops."""

from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.staging import PAL, Stage, as_bytes
from viewmatch.geometry.camera import Camera
from viewmatch.geometry.mesh import Mesh
from viewmatch.geometry.rendering import photograph
from viewmatch.geometry.rigid import RigidPose, facing, rotation_about

CAMERA = Camera(800, 800, 359.5, 287.5)
COVER_WIDTH = 135.0
"""Millimetres, as on a DVD's case."""
SAMPLES = 3


def placed(stage: Stage, rotation: np.ndarray, centre: np.ndarray, radius: float, span: float) -> RigidPose:
    """Somewhere wholly in the frame, where the thing spans `span` pixels. `rotation` is about the line of sight."""
    room = np.maximum(np.array(PAL) - span, 0) / 2
    ray = CAMERA.rays(np.array(PAL) / 2 + stage.random.uniform(-room, room) * 0.8)
    rotation = facing(ray).T @ rotation
    return RigidPose(rotation, ray * 2 * radius * CAMERA.fx / span - rotation @ centre)


def cover_scene(stage: Stage, cover: np.ndarray) -> tuple[np.ndarray, RigidPose]:
    """At any angle and up to 45° of slant, with a diagonal of 200 to 450 pixels. OpenCV draws it."""
    random, (height, width) = stage.random, cover.shape[:2]
    axis, slant, unit = random.uniform(0, 2 * np.pi), np.radians(random.uniform(0, 45)), COVER_WIDTH / width
    rotation = rotation_about(slant * np.array([np.cos(axis), np.sin(axis), 0]))
    rotation = rotation @ rotation_about((0, 0, random.uniform(0, 2 * np.pi)))
    pose = placed(stage, rotation, np.zeros(3), unit * np.hypot(width, height) / 2, random.uniform(200, 450))
    corners = np.array([(0, 0), (width, 0), (width, height), (0, height)])
    seen = CAMERA.project(pose.apply(np.column_stack([(corners - (width / 2, height / 2)) * unit, np.zeros(4)])))
    homography = cv2.getPerspectiveTransform(np.float32(corners - 0.5), np.float32(SAMPLES * seen - 0.5))
    size = (SAMPLES * PAL[0], SAMPLES * PAL[1])
    drawn = cv2.warpPerspective(np.dstack([cover, np.full((height, width), 255, np.uint8)]), homography, size)
    drawn = cv2.resize(drawn, PAL, interpolation=cv2.INTER_AREA)
    return _photographed(stage, drawn[..., :3] + stage.backdrop(*PAL) * (1 - drawn[..., 3:] / 255)), pose


def mesh_scene(stage: Stage, mesh: Mesh) -> tuple[np.ndarray, RigidPose]:
    """From any side, 130 to 300 pixels across, under a lamp that stands anywhere on the camera's side."""
    rotation = Rotation.from_quat(stage.random.normal(size=4)).as_matrix()
    pose = placed(stage, rotation, mesh.centre, mesh.radius, stage.random.uniform(130, 300))
    lamp = np.array([*stage.random.normal(0, 0.7, 2), -1])
    return _photographed(stage, drawn_on(stage.backdrop(*PAL), mesh, pose, lamp / np.linalg.norm(lamp))), pose


def drawn_on(backdrop: np.ndarray, mesh: Mesh, pose: RigidPose, lamp: np.ndarray) -> np.ndarray:
    drawn = photograph(mesh, pose, CAMERA, *PAL, tuple(lamp))
    opacity = drawn[..., 3:] / np.float32(255)
    return drawn[..., :3] * opacity + backdrop * (1 - opacity)


def linemod_meshes(data: Path) -> list[Path]:
    return sorted((data / "linemod-pose").glob("*.ply"))


def _photographed(stage: Stage, light: np.ndarray) -> np.ndarray:
    """Every picture has a little blur and noise, and some have worse."""
    light = cv2.GaussianBlur(np.float32(light), (0, 0), 0.5)
    return stage.photograph(as_bytes(light + 2 * stage.random.standard_normal(light.shape, np.float32)), 0.2)
