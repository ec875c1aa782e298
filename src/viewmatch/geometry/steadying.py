"""A pose from one frame to the next: without jitter, and without turning where nothing shows a turn."""

import numpy as np
from scipy.spatial.transform import Rotation

from viewmatch.arrays import Doubles
from viewmatch.geometry.mesh import Mesh
from viewmatch.geometry.rigid import RigidPose, facing, rotation_about

JITTER = 0.03
"""A move that shifts the thing's image by less than this share of its radius is mostly taken for noise."""
LEAST_SHARE = 0.25
SLIP = 0.12
"""A turn is a symmetry if the surface moves across itself by less than this share of how far it moves at all."""


def steadied(pose: RigidPose, previous: RigidPose, centre: Doubles, radius: float) -> RigidPose:
    """Between the two: near `previous` if the move is small, and at `pose` if it is large, so that nothing lags."""
    before, now = previous.apply(centre), pose.apply(centre)
    turn = Rotation.from_matrix(pose.rotation @ previous.rotation.T).as_rotvec()
    shift = facing(before) @ (now - before) / np.array([radius, radius, np.linalg.norm(before)])
    moved = (turn @ turn / 4 + shift @ shift) / JITTER**2
    share = max(moved / (1 + moved), LEAST_SHARE)
    return previous.stepped(share * np.concatenate([turn, now - before]), before)


def free_turns(mesh: Mesh) -> tuple[Doubles, Doubles]:
    """The (n, 3) axes about which a plain mesh turns without changing, and a point on them: one for a rod, or none.

    This is slippage analysis (Gelfand and Guibas, 2004), for turns about the centre of the surface.
    """
    corners = mesh.vertices[mesh.faces].astype(float)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    areas = np.linalg.norm(normals, axis=1) + 1e-30
    centre = np.average(corners.mean(axis=1), axis=0, weights=areas)
    if mesh.textures is not None or (mesh.colours is not None and np.ptp(mesh.colours, axis=(0, 1)).max() > 8):
        return np.zeros((0, 3)), centre
    # A facet's own normal would hide the corners of a prism, such as a nut, and so the test is at the corners.
    arms = corners - centre
    across = (np.cross(arms, (normals / areas[:, None])[:, None]) * np.sqrt(areas)[:, None, None]).reshape(-1, 3)
    arms = (arms * np.sqrt(areas)[:, None, None]).reshape(-1, 3)
    slips, axes = np.linalg.eigh(across.T @ across)
    moves = np.square(arms).sum() - np.square(arms @ axes).sum(axis=0)
    return axes.T[slips < SLIP**2 * moves], centre


def unspun(pose: RigidPose, previous: RigidPose, axes: Doubles, centre: Doubles) -> RigidPose:
    """Of the poses that differ from `pose` by a turn about the free axes, the nearest to `previous`."""
    if not len(axes):
        return pose
    rotation = previous.rotation
    if len(axes) == 1:
        before, now = previous.rotation @ axes[0], pose.rotation @ axes[0]
        if before @ now < 0:  # It has been turned over, which is no spin.
            return pose
        tilt = np.cross(before, now)
        sine = np.linalg.norm(tilt) + 1e-30
        rotation = rotation_about(tilt / sine * np.arctan2(sine, before @ now)) @ rotation
    return RigidPose(rotation, pose.apply(centre) - rotation @ centre)
