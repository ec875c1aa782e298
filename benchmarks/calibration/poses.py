"""Fits the ranking of a mesh's poses, and the probability that the best pose of a mesh or a flat thing is right."""

import csv
import json
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks import posed_scenes
from benchmarks.calibration.logistic import fit_logistic, save
from benchmarks.posed_scenes import CAMERA, COVER_WIDTH
from benchmarks.staging import PAL, Stage, as_bytes, read_rgb
from viewmatch import Camera, Gallery
from viewmatch.cores import using_cores
from viewmatch.geometry import refinement
from viewmatch.geometry.calibration import parse_camera
from viewmatch.geometry.mesh import Mesh
from viewmatch.geometry.mesh_files import read_mesh
from viewmatch.geometry.plane import PlanarTarget, fit_plane
from viewmatch.geometry.refinement import Fit, Model
from viewmatch.geometry.rigid import RIGHT_DEGREES, RIGHT_SHARE, RigidPose, degrees_between, rotation_about
from viewmatch.geometry.symmetry import NO_SYMMETRY, Symmetry, find_symmetry
from viewmatch.geometry.viewpoints import Sides
from viewmatch.media.picture import Picture
from viewmatch.media.reading import read_picture
from viewmatch.recognition import confirmation
from viewmatch.recognition.logistic import Logistic
from viewmatch.recognition.methods import MIN_CONFIDENCE

RANKING_TERMS = ("outline", "boundary", "inner_edges", "appearance", "variety")
MESH_TERMS = ("margin", "boundary", "inner_edges", "appearance", "variety")
FLAT_TERMS = ("margin", "appearance", "size")
HALF_TURN = Symmetry(np.array([np.eye(3), np.diag([-1.0, -1, 1])]), np.zeros((0, 3)), np.zeros(3))


class Question(NamedTuple):
    model: Model
    start: RigidPose
    frame: Picture
    camera: Camera
    truths: list[tuple[RigidPose, Symmetry]]
    """Of each such thing in the picture."""


class Answer(NamedTuple):
    fits: list[Fit]
    truths: list[tuple[RigidPose, Symmetry]]

    def is_right(self, pose: RigidPose) -> bool:
        for truth, symmetry in self.truths:
            equal, place = symmetry.nearest(pose, truth.rotation), truth.apply(symmetry.centre)
            off = np.linalg.norm(equal.apply(symmetry.centre) - place) / np.linalg.norm(place)
            if off <= RIGHT_SHARE and degrees_between(equal.rotation, truth.rotation) <= RIGHT_DEGREES:
                return True
        return False


def photographed(folder: Path, coloured: bool) -> Iterator[Question]:
    """What `locate` finds in a set's pictures."""
    camera, truths = parse_camera((folder / "flags").read_text().split()[1]), defaultdict(list)
    with (folder / "test.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            pose = RigidPose(np.reshape(json.loads(row["rotation"]), (3, 3)), np.array(json.loads(row["translation"])))
            truths[row["path"]].append((row["label"], pose, HALF_TURN if row["symmetric"] == "1" else NO_SYMMETRY))
    with tempfile.TemporaryDirectory() as scratch, Gallery(Path(scratch) / "parts.gallery") as gallery:
        for path in sorted(folder.glob("*.ply")):
            gallery.teach_mesh(path if coloured else posed_scenes.without_colours(path), path.stem, name="plain.stl")
        keys = {view.id: view.mesh for view in gallery.views()}
        for name, things in truths.items():
            frame = read_picture(folder / name)
            for found in gallery.locate(frame):
                model, start = gallery._measurer.model(keys[found.view]), gallery._measurer.start(found, camera)
                yield Question(model, start, frame, camera, [thing[1:] for thing in things if thing[0] == found.label])


def drawn(stage: Stage, meshes: Sequence[Mesh], each: int) -> Iterator[Question]:
    """Starts as rough as a detector's: a third are of another side, and in a sixth of the scenes another part lies."""
    random = stage.random
    for number, mesh in enumerate(meshes):
        model = Model(mesh, find_symmetry(mesh), Sides())
        for _ in range(each):
            shown = meshes[number - 1] if stage.chance(1 / 6) else mesh
            frame, truth = posed_scenes.hard_scene(stage, shown)
            turn = Rotation.from_quat(random.normal(size=4)).as_matrix() if stage.chance(1 / 3) else np.eye(3)
            rotation = turn @ rotation_about(random.normal(0, 0.15, 3)) @ truth.rotation
            place = truth.apply(shown.centre) * mesh.radius / shown.radius * np.exp(random.normal(0.03, 0.06))
            start = RigidPose(rotation, place + random.normal(0, 0.06 * mesh.radius, 3) - rotation @ mesh.centre)
            yield Question(model, start, Picture(frame), CAMERA, [(truth, model.symmetry)] * (shown is mesh))


def mesh_sets(data: Path) -> dict[str, Iterator[Question]]:
    """Sets whose names start with the same word share their pictures or meshes, and are left out together."""
    stage = Stage(data, 26)
    scans = [read_mesh(path).mesh for path in posed_scenes.linemod_meshes(data)]
    scans = [replace(mesh, colours=None) if number % 2 else mesh for number, mesh in enumerate(scans)]
    return {
        "linemod": photographed(data / "linemod-pose", True),
        "linemod without colours": photographed(data / "linemod-pose", False),
        "tray": photographed(data / "tray-pose", True),
        "scans, drawn": drawn(stage, scans, 20),
        "parts, drawn": drawn(Stage(data, 27), [posed_scenes.machine_part(stage.random) for _ in range(24)], 10),
    }


def answered(questions: Iterator[Question]) -> list[Answer]:
    answers = (Answer(refinement.search(q.model, [q.start], q.frame, q.camera), q.truths) for q in questions)
    return [answer for answer in answers if answer.fits]


def flat_answers(stage: Stage, folder: Path) -> list[Answer]:
    """Large and tiny, some partly hidden, with corners that are a little off, far off, or around another picture."""
    random, answers = stage.random, []
    covers = [read_picture(read_rgb(path)).pixels for path in sorted(folder.rglob("*.jpg"))[:30]]
    for number in range(5 * len(covers)):
        cover, shown = covers[number % len(covers)], covers[(number - 11 * stage.chance(0.1)) % len(covers)]
        span, plane = 40 * 10 ** random.random(), PlanarTarget(Picture(cover), COVER_WIDTH)
        frame, truth = posed_scenes.cover_scene(stage, shown, (span, span))
        corners = CAMERA.project(truth.apply(plane.corners))
        if stage.chance(0.3):
            stage.cover(
                frame, np.hypot(*(np.mgrid[: PAL[1], : PAL[0]].T - corners.mean(axis=0)[::-1]).T) < span / 3, 0.4
            )
        corners += random.normal(0, 0.7 + span * (0.04 if stage.chance(0.2) else 0.005), (4, 2))
        fits = fit_plane(plane, corners, Picture(as_bytes(frame)), CAMERA)
        answers += [Answer(fits, [(truth, NO_SYMMETRY)] * (shown is cover))] * bool(fits)
    return answers


def fit_meshes(answers: Sequence[Answer]) -> dict[str, Logistic]:
    """The ranking is fitted to the differences between a right and a wrong pose of one detection."""
    gaps = []
    for answer in answers:
        terms, right = (
            _table([fit.terms for fit in answer.fits], RANKING_TERMS),
            [answer.is_right(f.pose) for f in answer.fits],
        )
        rows = np.column_stack(list(terms.values()))
        gaps += [good - bad for good in rows[right] for bad in rows[np.logical_not(right)]]
    both = np.vstack([gaps, np.negative(gaps)])
    ranking = fit_logistic(
        dict(zip(RANKING_TERMS, both.T, strict=True)), np.arange(len(both)) < len(gaps), np.ones(len(both))
    )
    return {"ranking": ranking, "mesh": _fit(answers, lambda fits: confirmation.best_of(fits, ranking), MESH_TERMS)}


def fit_flat(answers: Sequence[Answer]) -> dict[str, Logistic]:
    return {"flat": _fit(answers, _best_flat, FLAT_TERMS)}


def report(sets: Mapping[str, list[Answer]], fit: Callable[[Sequence[Answer]], dict[str, Logistic]]) -> None:
    for name, answers in sets.items():
        models = fit([answer for other, some in sets.items() if other.split()[0] != name.split()[0] for answer in some])
        if "flat" in models:
            best, model = [_best_flat(answer.fits) for answer in answers], models["flat"]
        else:
            best, model = [confirmation.best_of(answer.fits, models["ranking"]) for answer in answers], models["mesh"]
        right = np.array([answer.is_right(one.pose) for answer, one in zip(answers, best, strict=True)], bool)
        given = np.array([model.probability(one.terms) >= MIN_CONFIDENCE for one in best], bool)
        counts = f"{len(right):4} asked, {right.sum():4} best right, {given.sum():4} given"
        print(f"{name:24} {counts}, {(given & ~right).sum():3} of them wrong")


def calibrate(data: Path) -> None:
    meshes = {name: answered(questions) for name, questions in mesh_sets(data).items()}
    flats = {name: flat_answers(Stage(data, 28), data / name / "teach") for name in ("dvds", "paintings", "catalogue")}
    models = {}
    for sets, fit in ((meshes, fit_meshes), (flats, fit_flat)):
        report(sets, fit)
        models |= fit([answer for answers in sets.values() for answer in answers])
    save("poses", models)


def _best_flat(fits: Sequence[Fit]) -> confirmation.Estimate:
    return confirmation.flat(fits, 1)


def _fit(answers: Sequence[Answer], choose: Callable[..., confirmation.Estimate], names: Sequence[str]) -> Logistic:
    best = [choose(answer.fits) for answer in answers]
    right = np.array([answer.is_right(one.pose) for answer, one in zip(answers, best, strict=True)])
    return fit_logistic(_table([one.terms for one in best], names), right, np.ones(len(right)))


def _table(rows: Sequence[Mapping[str, float]], names: Sequence[str]) -> dict[str, np.ndarray]:
    return {name: np.array([row[name] for row in rows]) for name in names}


if __name__ == "__main__":
    with using_cores(1):
        calibrate(Path(sys.argv[1]))
