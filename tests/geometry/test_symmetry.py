import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation
from trimesh.creation import annulus, box, cylinder, icosphere, revolve

from viewmatch.geometry.mesh import Mesh
from viewmatch.geometry.rigid import RigidPose, rotation_about
from viewmatch.geometry.symmetry import find_symmetry

KEY = box(bounds=[(19, -2, 0), (22, 2, 6)])


def symmetry_of(shape, colours=None):
    """Turned and moved, so that no axis is special."""
    vertices = shape.vertices @ rotation_about((0.3, -0.5, 0.9)).T + (200, -40, 7)
    return find_symmetry(Mesh(vertices, np.int32(shape.faces), colours))


@pytest.mark.parametrize(
    ("shape", "turns", "axes"),
    [
        (box((90, 50, 30)), 4, 0),
        (box((50, 50, 30)), 8, 0),
        (box((50, 50, 50)), 24, 0),
        (cylinder(10, 8, sections=6), 12, 0),
        (annulus(8, 20, 30), 2, 1),
        (revolve([(0, 0), (30, 0), (14, 60), (0, 60)], sections=47), 1, 1),
        (icosphere(3, 20), 1, 3),
        (trimesh.util.concatenate([cylinder(20, 30), KEY]), 1, 0),
    ],
)
def test_a_shape_has_its_symmetries_and_no_more(shape, turns, axes):
    symmetry = symmetry_of(shape)
    assert (len(symmetry.turns), len(symmetry.axes)) == (turns, axes)


def test_paint_breaks_a_symmetry():
    shape = box((90, 50, 30))
    colours = np.where(shape.face_normals[:, 2, None, None] > 0.5, (200, 0, 0), np.full((3, 3), 90)).astype(np.uint8)
    assert len(symmetry_of(shape, colours).turns) == 2


@pytest.mark.parametrize("shape", [box((50, 50, 30)), annulus(8, 20, 30)])
def test_the_nearest_equal_pose_undoes_any_symmetry(shape):
    symmetry, random = symmetry_of(shape), np.random.default_rng(0)
    for turn in symmetry.turns:
        truth = RigidPose(Rotation.from_quat(random.normal(size=4)).as_matrix(), random.normal(0, 100, 3))
        rotation = truth.rotation @ turn @ rotation_about(random.uniform(0, 6) * symmetry.axes.sum(axis=0))
        equal = RigidPose(rotation, truth.apply(symmetry.centre) - rotation @ symmetry.centre)
        nearest = symmetry.nearest(equal, truth.rotation)
        assert np.c_[nearest] == pytest.approx(np.c_[truth], abs=1e-3)
        assert symmetry.cosines(np.array([rotation, truth.rotation])) == pytest.approx(1)
