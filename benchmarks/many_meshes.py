"""Thirty similar parts in one gallery: whether each is still found, and how the time of a search grows with them."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from benchmarks.posed_scenes import drawn_on, placed
from benchmarks.staging import PAL, Stage, as_bytes
from benchmarks.timing import Figure, side_by_side
from viewmatch import Gallery
from viewmatch.geometry.mesh_files import parse_mesh

PARTS, FEW = 30, 3


def bracket(stage: Stage) -> bytes:
    """A plate of 80 × 50 mm with a wall at one end and two blocks on it, as an STL file."""
    random = stage.random
    blocks = [((0, 0, 0), (80, 50, 8)), ((0, 0, 0), (8, random.uniform(25, 50), random.uniform(22, 50)))]
    for left in (random.uniform(16, 30), random.uniform(50, 62)):
        corner = np.array([left, random.uniform(0, 30), 0])
        blocks.append((corner, corner + random.uniform((9, 9, 16), (18, 20, 40))))
    return trimesh.util.concatenate([trimesh.creation.box(bounds=bounds) for bounds in blocks]).export(file_type="stl")


def rendering(stage: Stage, stl: bytes) -> np.ndarray:
    """From above, between the taught sides and a little turned, on a plain backdrop."""
    mesh, random = parse_mesh(stl, "part.stl", None).mesh, stage.random
    angles = random.uniform((0, 115, -20), (360, 150, 20))
    pose = placed(stage, Rotation.from_euler("zxz", angles, True).as_matrix(), mesh.centre, mesh.radius, 240)
    return as_bytes(drawn_on(np.full((PAL[1], PAL[0], 3), 40, np.uint8), mesh, pose, np.array([-0.3, -0.5, -0.81])))


def many_meshes(stage: Stage, folder: Path) -> Iterator[Figure]:
    parts = {f"part-{number}": bracket(stage) for number in range(PARTS)}
    frames = {label: rendering(stage, stl) for label, stl in parts.items()}
    with Gallery(folder / "few.gallery") as few, Gallery(folder / "many.gallery") as many:
        for number, (label, stl) in enumerate(parts.items()):
            for gallery in (many, few)[: 1 + (number < FEW)]:
                gallery.teach_mesh(stl, label, name="part.stl")
        found = {label: [one.label for one in many.locate(frame)] for label, frame in frames.items()}
        right = sum(label in labels for label, labels in found.items())
        yield Figure(f"of {PARTS} similar meshes, found under their label", right, PARTS, 1, "", at_least=True)
        yield Figure("found under another label", sum(map(len, found.values())) - right, PARTS, 0, "")
        more, fewer = side_by_side(list(frames.values())[:10], many.locate, few.locate, rounds=1).mean(axis=1)
        yield Figure(f"locate, {len(many):,} views / {len(few)} views", more, fewer, len(many) / len(few))
