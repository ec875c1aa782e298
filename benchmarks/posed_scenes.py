"""Flat things and meshes, drawn at known poses on real backdrops."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import trimesh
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


def cover_scene(
    stage: Stage, cover: np.ndarray, spans: tuple[float, float] = (200, 450)
) -> tuple[np.ndarray, RigidPose]:
    """At any angle and up to 45° of slant, with a diagonal of so many pixels. OpenCV draws it."""
    random, (height, width) = stage.random, cover.shape[:2]
    axis, slant, unit = random.uniform(0, 2 * np.pi), np.radians(random.uniform(0, 45)), COVER_WIDTH / width
    rotation = rotation_about(slant * np.array([np.cos(axis), np.sin(axis), 0]))
    rotation = rotation @ rotation_about((0, 0, random.uniform(0, 2 * np.pi)))
    pose = placed(stage, rotation, np.zeros(3), unit * np.hypot(width, height) / 2, random.uniform(*spans))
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


def hard_scene(stage: Stage, mesh: Mesh) -> tuple[np.ndarray, RigidPose]:
    """70 to 250 pixels across, and often partly hidden. A mesh without colours is painted in any."""
    random = stage.random
    rotation = Rotation.from_quat(random.normal(size=4)).as_matrix()
    pose = placed(stage, rotation, mesh.centre, mesh.radius, 70 * (250 / 70) ** random.random())
    if mesh.colours is None:
        paint = as_bytes(random.uniform(40, 220) * np.exp(random.normal(0, random.uniform(0, 0.6), 3)))
        mesh = replace(mesh, colours=np.tile(paint, (len(mesh.faces), 3, 1)))
    lamp, backdrop = np.array([*random.normal(0, 0.7, 2), -1]), stage.backdrop(*PAL)
    frame = as_bytes(drawn_on(backdrop, mesh, pose, lamp / np.linalg.norm(lamp)))
    if stage.chance(0.6):
        stage.cover(frame, (frame != backdrop).any(axis=2), random.uniform(0.1, 0.5))
    return _photographed(stage, frame), pose


def machine_part(random: np.random.Generator) -> Mesh:
    """One to four blocks, pins and rings on common axes, as CAD gives them. Many are symmetric, or nearly so."""
    pieces = []
    for number in range(random.integers(1, 5)):
        sides = random.uniform(10, 60 if number else 100, 3)
        piece = [
            trimesh.creation.box(sides),
            trimesh.creation.cylinder(sides[0] / 2, sides[2], sections=random.choice([6, 48])),
            trimesh.creation.annulus(sides[0] / 4, sides[0] / 2, sides[2]),
        ][random.integers(3)]
        places = np.roll(piece.vertices, random.integers(3), axis=1)
        pieces.append(trimesh.Trimesh(places + random.uniform(-25, 25, 3) * (random.random(3) < 0.6), piece.faces))
    whole = trimesh.util.concatenate(pieces)
    return Mesh(np.array(whole.vertices), np.int32(whole.faces))


def without_colours(path: Path) -> bytes:
    """A mesh as an STL file."""
    return trimesh.load_mesh(path).export(file_type="stl")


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
