import numpy as np
import pytest
import trimesh
from scipy import ndimage

from viewmatch import Camera, UsageError
from viewmatch.geometry.close_up import close_up
from viewmatch.geometry.mesh import Mesh
from viewmatch.geometry.rendering import render
from viewmatch.geometry.rigid import RigidPose, rotation_about
from viewmatch.geometry.sparse_model import Budget, sample_views
from viewmatch.geometry.viewpoints import UP_AXES, Sides, render_views
from viewmatch.media.picture import Picture

CAMERA = Camera(90, 95, 30.2, 24.7)


def mesh_of(shape):
    return Mesh(np.array(shape.vertices), np.int32(shape.faces))


@pytest.mark.parametrize("seed", range(3))
def test_the_renderer_agrees_with_casting_rays(seed):
    random = np.random.default_rng(seed)
    colours = random.integers(256, size=(12, 3, 3), dtype=np.uint8)
    mesh = Mesh(np.float32(random.normal(0, 25, (36, 3))), np.arange(36, dtype=np.int32).reshape(12, 3), colours)
    pose = RigidPose(rotation_about(random.normal(size=3)), np.array([5.0, -5, 150]))
    surface = render(mesh, pose, CAMERA, 64, 48)

    rays = CAMERA.rays(np.dstack(np.meshgrid(np.arange(64), np.arange(48))) + 0.5)
    weights = np.einsum("hwk,fkc->hwfc", rays, np.linalg.inv(pose.apply(mesh.vertices[mesh.faces])))
    nearness = np.where((weights >= 0).all(axis=3), weights.sum(axis=3), 0)
    face, hit = nearness.argmax(axis=2), nearness.any(axis=2)
    assert np.array_equal(surface.depth > 0, hit)
    assert surface.depth[hit] == pytest.approx(1 / nearness.max(axis=2)[hit], rel=1e-5)
    shares = weights[hit, face[hit]] * surface.depth[hit, None]
    assert surface.albedo[hit] == pytest.approx(np.einsum("nc,nck->nk", shares, colours[face[hit]]), abs=0.01)
    assert ((surface.normals * rays).sum(axis=2)[hit] < 0).all()


def test_the_edges_of_a_ball_lie_on_its_circle_and_point_outward():
    eye, ball = np.array([0.6, 0, 0.8]), mesh_of(trimesh.creation.icosphere(4, 1))
    points, normals = np.hsplit(sample_views(ball, 10 * eye[None], Budget(80, 100, 10, 10)).outline[0], 2)
    arms = points - 10 * eye
    assert np.sin(np.arccos(arms @ -eye / np.linalg.norm(arms, axis=1))).mean() == pytest.approx(0.1, rel=0.003)
    assert (points * normals).sum(axis=1).min() > 0.9


@pytest.mark.parametrize("radius", [15, 120])
def test_a_close_up_has_its_point_in_the_middle(radius):
    camera, point = Camera(600, 600, 320, 240, (-0.3, 0.1)), np.array([150.0, -90, 500])
    x, y = (camera.project(point) - (40, 20)) / 2
    rows, columns = np.mgrid[:200, :280] + 0.5
    spot = 255 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (radius / 9) ** 2)
    frame = Picture(np.uint8(spot.round()[..., None].repeat(3, 2)), None, 2, (40, 20))
    view = close_up(frame, camera, point, radius, 40, 61)
    assert ndimage.center_of_mass(np.nan_to_num(view.grey)) == pytest.approx((30, 30), abs=0.1)


def test_a_simplified_mesh_keeps_its_shape():
    ball = mesh_of(trimesh.creation.icosphere(5, 40))
    light = ball.simplified(20)
    assert len(light.faces) < len(ball.faces) / 4
    assert np.linalg.norm(light.vertices, axis=1) == pytest.approx(40, abs=0.1)


@pytest.mark.parametrize("up", UP_AXES)
def test_the_views_cover_the_sides_that_are_asked_for(up):
    axis = np.eye(3)["xyz".index(up[-1])] * (-1 if "-" in up else 1)
    rotations = np.array([Sides(up).rotation(*viewpoint) for viewpoint in Sides(up).viewpoints()])
    assert np.linalg.det(rotations) == pytest.approx(1)
    assert (rotations @ axis)[:, 1:].max() < 1e-9  # It points up in the picture, and never away.
    eyes = np.random.default_rng(0).normal(size=(500, 3))
    eyes = eyes[eyes @ axis > 0] / np.linalg.norm(eyes[eyes @ axis > 0], axis=1, keepdims=True)
    assert np.degrees(np.arccos((-eyes @ rotations[:, 2].T).max(axis=1))).max() < 12


@pytest.mark.parametrize("sides", [("w", None), (None, (0, 40)), ("z", (50, 40)), ("z", (0, 100))])
def test_impossible_sides_are_refused(sides):
    with pytest.raises(UsageError):
        Sides(*sides)


def test_a_symmetric_part_has_few_views():
    rod = mesh_of(trimesh.creation.cylinder(10, 40, sections=48))
    views = [view for view in render_views(rod, Sides()) if view]
    assert len(views) <= 13
    assert all((view.picture.pixels == view.picture.pixels[..., :1]).all() for view in views)
