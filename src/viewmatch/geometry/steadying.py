"""A pose from one frame to the next, without jitter."""

import numpy as np
from scipy.spatial.transform import Rotation

from viewmatch.arrays import Doubles
from viewmatch.geometry.rigid import RigidPose, facing

JITTER = 0.03
"""A move that shifts the thing's image by less than this share of its radius is mostly taken for noise."""
LEAST_SHARE = 0.25


def steadied(pose: RigidPose, previous: RigidPose, centre: Doubles, radius: float) -> RigidPose:
    """Interpolate between two poses: near `previous` after a small move, and at `pose` after a large one."""
    before, now = previous.apply(centre), pose.apply(centre)
    turn = Rotation.from_matrix(pose.rotation @ previous.rotation.T).as_rotvec()
    shift = facing(before) @ (now - before) / np.array([radius, radius, np.linalg.norm(before)])
    moved = (turn @ turn / 4 + shift @ shift) / JITTER**2
    share = max(moved / (1 + moved), LEAST_SHARE)
    return previous.stepped(share * np.concatenate([turn, now - before]), before)
