import numpy as np
import pytest
from scipy import ndimage

from viewmatch.demo.part import CAMERA, TRUE_POSE, on_bench, write_bracket
from viewmatch.geometry import refinement, solver
from viewmatch.geometry.close_up import close_up
from viewmatch.geometry.mesh_files import read_mesh
from viewmatch.geometry.rigid import degrees_between, rotation_about
from viewmatch.geometry.symmetry import NO_SYMMETRY
from viewmatch.geometry.viewpoints import Sides
from viewmatch.media.picture import Picture


@pytest.fixture(scope="module")
def bracket(tmp_path_factory):
    write_bracket(path := tmp_path_factory.mktemp("bracket") / "bracket.stl")
    mesh = read_mesh(path).mesh
    return refinement.Model(mesh, NO_SYMMETRY, Sides("z")), Picture(on_bench(mesh, TRUE_POSE))


@pytest.mark.parametrize("seed", range(4))
def test_following_converges_without_rendering(bracket, seed, monkeypatch):
    (model, frame), random = bracket, np.random.default_rng(seed)
    monkeypatch.setattr("viewmatch.geometry.sparse_model.render", None)
    start = TRUE_POSE.stepped(random.normal(0, [0.06] * 3 + [4, 4, 10]), TRUE_POSE.apply(model.centre))
    pose = refinement.follow(model, start, frame, CAMERA).pose
    assert degrees_between(pose.rotation, TRUE_POSE.rotation) < 1.5
    assert pose.translation == pytest.approx(TRUE_POSE.translation, abs=5)
    assert pose.rotation @ pose.rotation.T == pytest.approx(np.eye(3), abs=1e-9)


def test_the_search_mostly_finds_the_pose_from_any_other_side(bracket):
    (model, frame), errors = bracket, []
    for turn in np.random.default_rng(0).normal(0, 1.5, (12, 3)):
        start = TRUE_POSE.stepped(np.array([*turn, 5, -5, 20]), TRUE_POSE.apply(model.centre))
        errors.append(
            degrees_between(refinement.search(model, [start], frame, CAMERA)[0].pose.rotation, TRUE_POSE.rotation)
        )
    assert np.count_nonzero(np.less(errors, 1.5)) >= 8


def test_the_edges_of_a_close_up_agree_with_numpy():
    pixels = ndimage.gaussian_filter(np.random.default_rng(0).uniform(0, 255, (80, 80, 3)), (2, 2, 0)).astype(np.uint8)
    view = close_up(Picture(pixels), type(CAMERA)(400, 400, 39.5, 39.5), np.array([0, 0, 10.0]), 1, 80, 80)

    def filtered(planes, taps):
        return ndimage.convolve1d(ndimage.convolve1d(planes, taps, 0), taps, 1) / sum(taps) ** 2

    down, across = np.gradient(16 * filtered(np.sqrt(pixels + 8.0), [1, 2, 1]), axis=(0, 1))
    along, whole = np.square(down).sum(axis=2), (down**2 + across**2).sum(axis=2)
    contrast = np.sqrt(whole)
    for _ in range(3):
        contrast = filtered(contrast, [1, 2, 3, 4, 3, 2, 1])
    expected = along * (along / (whole + 1e-9)) ** 3 / ((contrast + 2) ** 2 + along / 1.5)
    assert view.edges[4, 14:-14, 14:-14] == pytest.approx(expected[14:-14, 14:-14], abs=1e-3)


def test_a_step_and_its_equations_agree_with_numpy():
    random = np.random.default_rng(0)
    jacobian, residuals, solution = random.normal(size=(20, 6)), random.normal(size=20), np.zeros(6)
    solver._eliminate(jacobian.T @ np.c_[jacobian, residuals], solution)
    assert solution == pytest.approx(np.linalg.lstsq(jacobian, residuals)[0])
    pose, move = np.c_[rotation_about((1, 2, 3)), (0, 1, 9)], 0.02 * random.normal(size=6)
    expected = np.c_[rotation_about(move[:3]) @ pose[:, :3], pose[:, 3] + move[3:]]
    solver._move(pose, move)
    assert pose == pytest.approx(expected, abs=1e-5)
