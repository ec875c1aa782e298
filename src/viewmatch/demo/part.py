"""The demo's metric pose: a textureless part is taught from its mesh, and located in millimetres."""

from pathlib import Path

import numpy as np
from PIL import Image

from viewmatch.arrays import Bytes
from viewmatch.demo.rendering import clutter
from viewmatch.drawing.annotate import annotate
from viewmatch.gallery import Gallery
from viewmatch.geometry.camera import Camera
from viewmatch.geometry.mesh import Mesh
from viewmatch.geometry.mesh_files import read_mesh
from viewmatch.geometry.rendering import photograph
from viewmatch.geometry.rigid import RigidPose, rotation_about
from viewmatch.geometry.viewpoints import Sides
from viewmatch.recognition.results import Detection

GALLERY, MESH, CALIBRATION, BENCH, POSED = "parts.gallery", "bracket.stl", "camera.yaml", "bench.png", "posed.png"
LABEL = "bracket"
CAMERA = Camera(700, 700, 319.5, 239.5, size=(640, 480))
TRUE_POSE = RigidPose(rotation_about((0, 0, 0.2)) @ Sides("z").rotation(-35, 38), np.array([25.0, 30.0, 430.0]))
PAINT = (1.1, 0.55, 0.2)


def write_bracket(path: Path) -> None:
    """A base, a wall, a rib and a collar, in millimetres and without colours. It stands on z = 0."""
    from trimesh import creation, transformations, util

    pieces = [
        creation.box(bounds=[(-50, -30, 0), (50, 30, 8)]),
        creation.box(bounds=[(-50, -30, 8), (-42, 30, 58)]),
        creation.box(bounds=[(-42, 20, 8), (-8, 30, 34)]),
        creation.annulus(9, 17, 26, transform=transformations.translation_matrix((24, -6, 21))),
    ]
    util.concatenate(pieces).export(path)


def on_bench(mesh: Mesh, pose: RigidPose, seed: int = 2) -> Bytes:
    """A picture of the part before clutter. It is painted, and lit from another side than the taught views."""
    drawn = photograph(mesh, pose, CAMERA, 640, 480, light=(0.45, -0.6, -0.66))
    opacity = drawn[..., 3:] / 255
    return (drawn[..., :3] * PAINT * opacity + clutter(640, 480, seed) * (1 - opacity)).clip(0, 255).astype(np.uint8)


def write_files(folder: Path) -> None:
    """The mesh, a picture of the part, and the calibration of the camera that took it, as ROS writes one."""
    write_bracket(folder / MESH)
    Image.fromarray(on_bench(read_mesh(folder / MESH).mesh, TRUE_POSE)).save(folder / BENCH)
    matrix = [CAMERA.fx, 0, CAMERA.cx, 0, CAMERA.fy, CAMERA.cy, 0, 0, 1]
    lines = ["image_width: 640", "image_height: 480", f"camera_matrix: {{rows: 3, cols: 3, data: {matrix}}}"]
    (folder / CALIBRATION).write_text("\n".join(lines) + "\n", encoding="utf-8")


def find_part(folder: Path) -> list[Detection]:
    write_files(folder)
    with Gallery(folder / GALLERY) as gallery:
        gallery.teach_mesh(folder / MESH, LABEL, up="z")
        detections = gallery.locate(folder / BENCH, camera=folder / CALIBRATION)
    with Image.open(folder / BENCH) as bench:
        annotate(np.asarray(bench), detections).save(folder / POSED)
    return detections
