"""From rough detections to millimetres."""

from itertools import pairwise

import cv2
import numpy as np
import pytest
import trimesh
from PIL import Image
from posed import cover, cover_frame, detection, errors, nearest_view

from viewmatch import Camera, Gallery, UsageError
from viewmatch.demo.part import CAMERA, TRUE_POSE, on_bench, write_bracket
from viewmatch.demo.rendering import clutter
from viewmatch.evaluation import evaluate
from viewmatch.evaluation.summary import figures
from viewmatch.geometry.mesh_files import read_mesh
from viewmatch.geometry.plane import plane_poses
from viewmatch.geometry.rigid import RigidPose, degrees_between, rotation_about
from viewmatch.geometry.viewpoints import Sides

CORNERS = np.array([(-60, -45, 0), (60, -45, 0), (60, 45, 0), (-60, 45, 0)], float)
GRIP = (24, -6, 34)


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    write_bracket(folder / "bracket.stl")
    cup = trimesh.creation.revolve([(0, 0), (30, 0), (30, 15), (14, 20), (14, 60), (0, 60)], sections=48)
    cup.export(folder / "peg.stl")
    trimesh.creation.box((90, 50, 30)).export(folder / "brick.stl")
    with Gallery(folder / "parts.gallery") as gallery:
        gallery.teach(cover(), "cover", size=120, point=(180, 45))
        for path in folder.glob("*.stl"):
            gallery.teach_mesh(path, path.stem, up="z", elevation=(30, 45), point=GRIP)
        yield gallery, {path.stem: read_mesh(path).mesh for path in folder.glob("*.stl")}


@pytest.mark.parametrize("seed", range(5))
def test_a_plane_has_the_two_poses_that_opencv_finds(seed):
    random = np.random.default_rng(seed)
    truth = RigidPose(rotation_about(random.normal(0, 0.5, 3)), random.uniform((-300, -300, 1500), (300, 300, 2500)))
    seen = truth.apply(CORNERS)
    (first, error), (second, _) = plane_poses(CORNERS, seen / seen[:, 2:])
    assert error < 1e-8
    assert max(errors(first, truth)) < 1e-3
    turns = cv2.solvePnPGeneric(CORNERS, seen[:, :2] / seen[:, 2:], np.eye(3), None, flags=cv2.SOLVEPNP_IPPE)[1]
    assert degrees_between(second.rotation, rotation_about(turns[1].ravel())) < 3


def test_a_flat_thing_is_measured_through_a_lens(parts):
    camera = Camera(600, 600, 320, 240, (-0.3, 0.1))
    truth = RigidPose(rotation_about((0.4, -0.3, 1.0)), np.array([80.0, 30, 380]))
    rough = detection(
        "cover", 1, camera.project(truth.apply(CORNERS)) + np.random.default_rng(0).normal(0, 1.5, (4, 2))
    )
    (found,) = parts[0].measure(cover_frame(truth, camera), [rough], camera=camera)
    assert max(errors(found, truth)) < 0.25
    assert found.point_mm == pytest.approx(truth.apply((30, -22.5, 0)), abs=0.7)
    assert found.point == pytest.approx(camera.project(truth.apply((30, -22.5, 0))), abs=0.2)


@pytest.mark.parametrize("slant", [0.6, -0.6])
def test_the_pixels_choose_between_the_two_poses_of_a_distant_plane(parts, slant):
    truth = RigidPose(rotation_about((0, slant, 0)), np.array([0, 0, 900.0]))
    mirrored = RigidPose(rotation_about((0, -slant, 0)), truth.translation)
    corners = 0.4 * CAMERA.project(truth.apply(CORNERS)) + 0.6 * CAMERA.project(mirrored.apply(CORNERS))
    (found,) = parts[0].measure(cover_frame(truth, CAMERA), [detection("cover", 1, corners)], camera=CAMERA)
    assert errors(found, truth)[0] < 2


@pytest.mark.parametrize(("yaw", "pitch", "roll"), [(-35, 33, 0.2), (100, 52, 2.0), (215, 30, -1.0)])
def test_a_plain_mesh_is_refined_beyond_its_nearest_view(parts, yaw, pitch, roll):
    gallery, mesh = parts[0], parts[1]["bracket"]
    truth = RigidPose(rotation_about((0, 0, roll)) @ Sides("z").rotation(yaw, pitch), np.array([60.0, 20, 480]))
    rough = nearest_view(gallery, "bracket", mesh, truth, CAMERA)
    (found,) = gallery.measure(on_bench(mesh, truth), [rough, rough], camera=CAMERA)
    assert max(errors(found, truth)) < 1
    assert found.point_mm == pytest.approx(truth.apply(GRIP), abs=4)
    seen = CAMERA.project(truth.apply(mesh.vertices))
    assert found.box == pytest.approx((*seen.min(axis=0), *np.ptp(seen, axis=0)), abs=4)


@pytest.mark.parametrize("label", ["peg", "brick"])
def test_a_symmetric_part_keeps_one_of_its_equal_poses(parts, label):
    gallery, mesh, found, turns = parts[0], parts[1][label], [], []
    for step in range(12):
        truth = RigidPose(TRUE_POSE.rotation, TRUE_POSE.translation + np.array([3 * step, 0, 0]))
        equal = RigidPose(truth.rotation @ rotation_about((0, 0, np.pi * step)), truth.translation)
        rough = nearest_view(gallery, label, mesh, equal, CAMERA, id=1)
        found = gallery.measure(on_bench(mesh, truth), [rough], camera=CAMERA, near=found)
        turns.append(np.array(found[0].rotation))
        assert np.linalg.norm(found[0].translation - truth.translation) < 6
    assert max(degrees_between(turn, turns[0]) for turn in turns) < 2


@pytest.mark.parametrize("misplaced", [(45, 0, 0), (0, -45, 0), (-35, 35, 0)])
def test_a_followed_mesh_stays_put_when_its_detection_is_misplaced(parts, misplaced):
    gallery, mesh = parts[0], parts[1]["bracket"]
    frame, beside = on_bench(mesh, TRUE_POSE), RigidPose(TRUE_POSE.rotation, TRUE_POSE.translation + misplaced)
    right, wrong = (nearest_view(gallery, "bracket", mesh, pose, CAMERA, id=1) for pose in (TRUE_POSE, beside))
    before = gallery.measure(frame, [right], camera=CAMERA)
    (found,) = gallery.measure(frame, [wrong], camera=CAMERA, near=before)
    assert max(errors(found, TRUE_POSE)) < 1


def test_a_pose_is_steadied_while_the_thing_stands_still(parts):
    gallery, mesh, random = parts[0], parts[1]["bracket"], np.random.default_rng(0)
    clean, rough = on_bench(mesh, TRUE_POSE), nearest_view(gallery, "bracket", mesh, TRUE_POSE, CAMERA, id=1)
    alone, followed = [], []
    for _ in range(8):
        frame = random.normal(clean, 12).clip(0, 255).astype(np.uint8)
        alone += gallery.measure(frame, [rough], camera=CAMERA)
        followed += gallery.measure(frame, [rough], camera=CAMERA, near=followed[-1:])
    jitter, steadied = (np.abs(np.diff([d.rotation for d in run], axis=0)).mean() for run in (alone, followed))
    assert steadied < 0.6 * jitter


@pytest.mark.parametrize("label", ["cover", "bracket"])
@pytest.mark.parametrize("corners", [(600, 440, 200), (-900, -900, 50), (300, 200, 3), (-4000, -4000, 9000)])
def test_a_detection_in_an_odd_place_of_a_blank_frame_gives_finite_numbers_or_none(parts, label, corners):
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * corners[2] + np.array(corners[:2], float)
    rough = detection(label, parts[0].views(label)[0].id, square)
    (found,) = parts[0].measure(np.zeros((480, 640, 3), np.uint8), [rough], camera=CAMERA)
    assert found.rotation is None or np.isfinite([*found.rotation, found.translation]).all()


def test_a_pose_that_the_picture_does_not_confirm_is_withheld_and_the_detection_stays(parts):
    gallery, meshes = parts
    rough = nearest_view(gallery, "bracket", meshes["bracket"], TRUE_POSE, CAMERA)
    (right,) = gallery.measure(on_bench(meshes["bracket"], TRUE_POSE), [rough], camera=CAMERA)
    assert 0.8 <= right.pose_confidence <= right.confidence
    corners = CAMERA.project(TRUE_POSE.apply(CORNERS))
    for found in gallery.measure(clutter(640, 480, 2), [rough, detection("cover", 1, corners)], camera=CAMERA):
        assert (found.rotation, found.translation, found.point_mm, found.fit) == (None,) * 4
        assert found.to_json()["pose_confidence"] < 0.5
        assert found.confidence == 0.9


def test_a_part_whose_telling_feature_is_out_of_sight_gets_no_pose(tmp_path):
    pin = trimesh.creation.box(bounds=[(15, -10, -25), (35, 10, -15)])
    trimesh.util.concatenate([trimesh.creation.box((90, 60, 30)), pin]).export(path := tmp_path / "block.stl")
    mesh, truth = read_mesh(path).mesh, RigidPose(Sides("z").rotation(30, 55), np.array([0, 0, 450.0]))
    with Gallery(tmp_path / "parts.gallery") as gallery:
        gallery.teach_mesh(path, "block", up="z", elevation=(45, 60))
        rough = nearest_view(gallery, "block", mesh, truth, CAMERA)
        (found,) = gallery.measure(on_bench(mesh, truth), [rough], camera=CAMERA)
    assert found.rotation is None


def test_a_distance_limits_the_search(parts):
    gallery, frame = parts[0], on_bench(parts[1]["bracket"], TRUE_POSE)
    (found,) = gallery.locate(frame, camera=CAMERA, distance=(350, 500), labels="bracket")
    assert max(errors(found, TRUE_POSE)) < 1
    for distance in ((100, 250), (500, 900)):
        assert gallery.measure(frame, [found], camera=CAMERA, distance=distance) == []
    for options in ({"distance": (350, 500)}, {"distance": (500, 350), "camera": CAMERA}):
        with pytest.raises(UsageError, match="distance"):
            gallery.locate(frame, **options)


def test_an_explanation_lists_what_the_distance_drops(parts):
    gallery, frame = parts[0], on_bench(parts[1]["bracket"], TRUE_POSE)
    options = {"camera": CAMERA, "distance": (500, 900), "scales": (0.1, 10), "labels": "bracket"}
    found, ((candidate, reason), *_) = gallery.explain(frame, **options)
    assert found == gallery.locate(frame, **options) == []
    assert (candidate.label, reason) == ("bracket", "its distance was not asked for")


def test_a_part_far_from_its_origin_keeps_its_millimetres_in_json(parts, tmp_path):
    mesh, far = parts[1]["bracket"], np.array([1e8, -2e7, 3e6])
    (tmp_path / "far.obj").write_text(trimesh.Trimesh(mesh.vertices + far, mesh.faces).export(file_type="obj"))
    with Gallery(tmp_path / "parts.gallery") as gallery:
        gallery.teach_mesh(tmp_path / "far.obj", "far", up="z", elevation=(30, 45))
        (found,) = (one.to_json() for one in gallery.locate(on_bench(mesh, TRUE_POSE), camera=CAMERA))
    assert found["rotation"] @ (far + GRIP) + found["translation"] == pytest.approx(TRUE_POSE.apply(GRIP), abs=4)


def test_evaluate_leads_with_detections_and_counts_equal_poses_as_right(parts, tmp_path):
    Image.fromarray(on_bench(parts[1]["brick"], TRUE_POSE)).save(tmp_path / "a.png")
    rotation, translation = (TRUE_POSE.rotation * (-1, -1, 1)).ravel().tolist(), TRUE_POSE.translation.tolist()
    rows = [
        f'{name},brick,"{turn}","{translation}"'
        for name, turn in (("a.png", rotation), ("b.png", TRUE_POSE.rotation.ravel().tolist()))
    ]
    (tmp_path / "b.png").write_bytes((tmp_path / "a.png").read_bytes())
    (tmp_path / "test.csv").write_text("\n".join(["path,label,rotation,translation", *rows]))
    trimesh.creation.box((90, 50, 30)).export(tmp_path / "brick.stl")
    with Gallery(tmp_path / "parts.gallery") as gallery:
        gallery.teach_mesh(tmp_path / "brick.stl", "brick", up="z", elevation=(30, 45))
        result = evaluate(gallery, tmp_path / "test.csv", camera=CAMERA)
    detections, *poses = figures(result)[:3]
    assert (detections.name, result.detections["found"]) == ("detections (F1)", 2)
    assert [row[:2] for row in poses] == [("poses", "100%"), ("right poses", "100%")]
    assert not any(row.needs_views for row in result.labels)


def test_a_watched_symmetric_part_never_jumps(data, tmp_path):
    folder = data.parent / "files" / "symmetric-flip"
    with Gallery(tmp_path / "parts.gallery") as gallery:
        gallery.teach_mesh(folder / "part.stl", "part")
        seen = list(gallery.watch(folder / "clip.mp4", locate=True, camera="700,700,319.5,239.5"))
    posed = [(one.frame, np.array(found.rotation)) for one in seen for found in one.detections if found.rotation]
    assert len(posed) > 0.8 * len(seen)
    assert max(degrees_between(a, b) / (j - i) for (i, a), (j, b) in pairwise(posed)) < 12
