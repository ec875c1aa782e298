"""Poses in millimetres: how right they are on drawn and on real pictures, and what a mesh costs."""

import csv
import json
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from itertools import groupby, product
from pathlib import Path

import numpy as np
import trimesh
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

from benchmarks import posed_scenes
from benchmarks.peers import sift_extraction
from benchmarks.posed_scenes import CAMERA, COVER_WIDTH, linemod_meshes
from benchmarks.staging import PAL, Stage, as_bytes, read_rgb
from benchmarks.timing import Figure, peak_megabytes, side_by_side
from benchmarks.workloads import varied_frames
from viewmatch import Camera, Detection, Gallery
from viewmatch.geometry.mesh import Mesh
from viewmatch.geometry.mesh_files import read_mesh
from viewmatch.geometry.rigid import RIGHT_DEGREES, RIGHT_SHARE, RigidPose, degrees_between
from viewmatch.geometry.viewpoints import Sides

LINEMOD_CAMERA = Camera(572.4114, 573.57043, 325.2611, 242.04899)
TEACH = """
import sys, time
from viewmatch import Gallery
start = time.perf_counter()
Gallery(sys.argv[1]).teach_mesh(sys.argv[2], "part")
print(time.perf_counter() - start)
"""


def pose_of(found: Detection) -> RigidPose:
    return RigidPose(np.array(found.rotation), np.array(found.translation))


def errors(detections: Sequence[Detection], label: str, truth: RigidPose) -> tuple[float, float]:
    """Degrees and percent of the distance, for the surest detection of the label; infinite if there is none."""
    found = max((d for d in detections if d.label == label and d.rotation), key=lambda d: d.confidence, default=None)
    if found is None:
        return np.inf, np.inf
    rotation, translation = pose_of(found)
    off = np.linalg.norm(translation - truth.translation) / np.linalg.norm(truth.translation)
    return degrees_between(rotation, truth.rotation), 100 * off


def error_figures(what: str, rows: Sequence[tuple[float, float]], limit: float) -> Iterator[Figure]:
    degrees, percent = np.median(rows, axis=0)
    yield Figure(f"{what}, found", 100 * np.isfinite(rows).mean(), 100, None, "%")
    yield Figure(f"{what}, median error of rotation", degrees, limit, 1, "°")
    yield Figure(f"{what}, median error of translation", percent, limit, 1, "%")


def drawn(stage: Stage, folder: Path) -> Iterator[Figure]:
    """What is not found counts in the medians, as an infinite error."""
    rows = []
    with Gallery(folder / "covers.gallery") as gallery:
        covers = {path.stem: read_rgb(path) for path in sorted((stage.data / "dvds" / "teach").iterdir())[:40]}
        for label, cover in covers.items():
            gallery.teach(cover, label, size=COVER_WIDTH)
        for label, cover in covers.items():
            frame, truth = posed_scenes.cover_scene(stage, cover)
            rows.append(errors(gallery.locate(frame, camera=CAMERA), label, truth))
    yield from error_figures("covers at known poses", rows, 0.5)
    rows = []
    for path in linemod_meshes(stage.data):
        with Gallery(folder / f"{path.stem}.gallery") as gallery:
            gallery.teach_mesh(path, path.stem)
            mesh = read_mesh(path).mesh
            for _ in range(6):
                frame, truth = posed_scenes.mesh_scene(stage, mesh)
                rows.append(errors(gallery.locate(frame, camera=CAMERA), path.stem, truth))
    yield from error_figures("meshes at known poses", rows, 2)


def linemod_errors(gallery: Gallery, data: Path, step: int = 1) -> tuple[np.ndarray, list[bool]]:
    """For each thing in every so many pictures: the mean errors of its box's corners and of its vertices in pixels, and
    of its vertices in diameters (ADD). The egg box and the glue may be turned by half, and are scored by ADD-S.

    Also, for each pose that was given, whether it is right."""
    folder, rows, sound = data / "linemod-pose", [], []
    points = {path.stem: read_mesh(path).mesh.vertices[::8] for path in linemod_meshes(data)}
    diameters = {label: pdist(vertices).max() for label, vertices in points.items()}
    with (folder / "test.csv").open(newline="") as file:
        pictures = [(path, list(group)) for path, group in groupby(csv.DictReader(file), lambda row: row["path"])]
    for path, things in pictures[::step]:
        detections = gallery.locate(folder / path, camera=LINEMOD_CAMERA)
        sound += [any(_is_right(found, thing) for thing in things) for found in detections if found.rotation]
        for thing in things:
            found = [d for d in detections if d.label == thing["label"] and d.rotation]
            if not found:
                rows.append([np.inf] * 3)
                continue
            pose, vertices = pose_of(max(found, key=lambda d: d.confidence)), points[thing["label"]]
            rotation, translation, extent = (
                np.array(json.loads(thing[k])) for k in ("rotation", "translation", "extent")
            )
            truth, symmetric = RigidPose(rotation.reshape(3, 3), translation), thing["symmetric"] == "1"
            corners = np.array(list(product((-0.5, 0.5), repeat=3))) * extent
            ours, true = pose.apply(vertices), truth.apply(vertices)
            gaps = KDTree(ours).query(true)[0] if symmetric else np.linalg.norm(ours - true, axis=1)
            pixels = [_pixels_off(pose, truth, some, symmetric) for some in (corners, vertices)]
            rows.append([*pixels, gaps.mean() / diameters[thing["label"]]])
    return np.array(rows), sound


def _is_right(found: Detection, thing: dict[str, str]) -> bool:
    rotation, place = np.reshape(json.loads(thing["rotation"]), (3, 3)), np.array(json.loads(thing["translation"]))
    turns = [1, (-1, -1, 1)][: 1 + int(thing["symmetric"])]
    degrees, percent = min(errors([found], thing["label"], RigidPose(rotation * turn, place)) for turn in turns)
    return degrees <= RIGHT_DEGREES and percent <= 100 * RIGHT_SHARE


def _pixels_off(pose: RigidPose, truth: RigidPose, points: np.ndarray, symmetric: bool) -> float:
    true = LINEMOD_CAMERA.project(truth.apply(points))
    turned = (LINEMOD_CAMERA.project(pose.apply(points * turn)) for turn in [1, (-1, -1, 1)][: 1 + symmetric])
    return min(np.linalg.norm(places - true, axis=1).mean() for places in turned)


def real(stage: Stage, folder: Path) -> Iterator[Figure]:
    for name, coloured in (("LINEMOD", True), ("LINEMOD without colours", False)):
        with Gallery(folder / f"{name}.gallery") as gallery:
            for path in linemod_meshes(stage.data):
                gallery.teach_mesh(
                    path if coloured else posed_scenes.without_colours(path), path.stem, name="plain.stl"
                )
            misses, sound = linemod_errors(gallery, stage.data)
        corners, _, add = misses.T
        posed = 100 * np.mean(corners <= 10)
        yield Figure(
            f"{name}, box's corners within 10 pixels", posed, 100, 0.4 if coloured else None, "%", at_least=True
        )
        yield Figure(f"{name}, within a tenth of the diameter", 100 * np.mean(add <= 0.1), 100, None, "%")
        yield Figure(
            f"{name}, given poses that are right",
            100 * np.mean(sound),
            100,
            0.9 if coloured else 0.85,
            "%",
            at_least=True,
        )


def costs(stage: Stage, folder: Path) -> Iterator[Figure]:
    source = trimesh.load_mesh(stage.data / "linemod-pose" / "driller.ply").subdivide()
    source.export(path := folder / "part.ply")
    sift = side_by_side(varied_frames(stage, 20), sift_extraction).mean()
    command = sys.executable, "-c", TEACH
    for name in ("warm", "part"):  # The first run may compile. Reading the file, and trimesh's import, count.
        seconds = float(subprocess.check_output([*command, folder / f"{name}.gallery", path]))
    yield Figure(f"teaching {len(source.faces):,} faces / SIFT on 300 PAL frames", seconds, 0.3 * sift, 1, "s")
    yield Figure("its peak memory / 1 GB", peak_megabytes([*command, folder / "again.gallery", path]), 1000, 1, "MB")


def pose_costs(stage: Stage, folder: Path, scenes: int = 20, clips: int = 4) -> Iterator[Figure]:
    path = stage.data / "linemod-pose" / "driller.ply"
    mesh = read_mesh(path).mesh
    frames = [posed_scenes.mesh_scene(stage, mesh)[0] for _ in range(scenes)]
    with Gallery(folder / "drill.gallery") as gallery:
        gallery.teach_mesh(path, "drill")
        for frame in frames[:3]:  # The first pose computes the points of each viewpoint.
            gallery.locate(frame, camera=CAMERA)
        locating = measuring = 0.0
        for frame in frames:
            start, found, middle = time.perf_counter(), gallery.locate(frame), time.perf_counter()
            if found:
                gallery.measure(frame, found[:1], camera=CAMERA)
                locating, measuring = locating + middle - start, measuring + time.perf_counter() - middle
        ours, sift, posed = np.mean([_watched(gallery, mesh, stage.backdrop(*PAL)) for _ in range(clips)], axis=0)
    yield Figure("fresh poses / the locating before them", measuring, locating, 0.25, "s")
    yield Figure("watch --locate with one mesh and its pose / SIFT", ours, sift, 0.1)
    yield Figure("its frames with a pose within 5°", 100 * posed, 100, None, "%")


def _watched(gallery: Gallery, mesh: Mesh, backdrop: np.ndarray) -> tuple[float, float, float]:
    """In a clip of the mesh drifting and turning: our milliseconds a frame, SIFT's, and the share of right poses."""
    poses = [
        RigidPose(Sides("z").rotation(20 + step, 30), place)
        for step in range(120)
        for place in [np.array([150 * np.sin(step / 25), 80 * np.cos(step / 30), 1100 + 150 * np.sin(step / 40)])]
    ]
    frames = [as_bytes(posed_scenes.drawn_on(backdrop, mesh, pose, np.array([0.4, -0.6, -0.69]))) for pose in poses]
    list(gallery.watch(frames[:10], locate=True, camera=CAMERA))
    start = time.perf_counter()
    seen = [observation.detections for observation in gallery.watch(frames, locate=True, camera=CAMERA)]
    ours = 1000 * (time.perf_counter() - start) / len(frames)
    right = [
        any(found.rotation and degrees_between(np.array(found.rotation), pose.rotation) < 5 for found in detections)
        for detections, pose in zip(seen, poses, strict=True)
    ]
    return ours, side_by_side(frames[::6], sift_extraction).mean(), np.mean(right)
