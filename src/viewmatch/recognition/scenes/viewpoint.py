"""Where the camera stands between the taught views, and where the closest view lies in the frame."""

from collections.abc import Callable

import numpy as np

from viewmatch.recognition.pose import blend_poses, interpolate_pose
from viewmatch.recognition.results import Corners, Pose
from viewmatch.recognition.scenes.cells import COLUMNS, ROWS
from viewmatch.recognition.scenes.comparison import Comparison

Around = Callable[[Comparison], list[Comparison]]
"""The query's comparisons with the views next to one in pose."""

_ALIGNED_NEIGHBOURS = 4
_LIKENESS_SCALE = 0.05
_CORNERS = np.array([[-0.5, -0.5, 1], [0.5, -0.5, 1], [0.5, 0.5, 1], [-0.5, 0.5, 1]])


def scene_pose(best: Comparison, around: Around) -> Pose | None:
    if not best.view.pose:
        return None
    if best.is_aligned:
        nearest = sorted(around(best), key=lambda found: (found.cells_shifted, -found.likeness))[:_ALIGNED_NEIGHBOURS]
        if aligned := [found for found in nearest if found.is_aligned]:
            return _pose_without_motion([best, *aligned])
    return _pose_by_likeness(best, around)


def _pose_without_motion(views: list[Comparison]) -> Pose:
    """The pose of the mixture of views whose shifts and zooms from the query cancel."""
    warps = np.array([found.alignment.warp for found in views])
    zooms = warps[:, 0, 0] + warps[:, 1, 1] - 2
    motions = np.column_stack([warps[:, 0, 2] * COLUMNS, warps[:, 1, 2] * ROWS, zooms * ROWS / 4])
    # The first column holds the weights' sum at one. The last ones favour near views, whose motion is the most linear.
    mixed = np.column_stack([np.full(len(views), 3), motions, 0.1 * np.diag((motions**2).sum(axis=1) + 0.1)])
    still = np.zeros((1, mixed.shape[1]))
    still[0, 0] = 3
    return interpolate_pose(still, mixed[:, None], [found.view.pose or {} for found in views])


def _pose_by_likeness(best: Comparison, around: Around) -> Pose:
    """On a walk, shifts come from the swaying camera and say nothing of the way; but near views look more alike."""
    views = [best, *around(best)]
    for found in views:  # Grows along the route for as long as the views stay alike.
        if found.likeness > best.likeness - 2 * _LIKENESS_SCALE and len(views) < 7:
            views += [further for further in around(found) if further not in views]
    weights = np.exp([(found.likeness - best.likeness) / _LIKENESS_SCALE for found in views])
    return blend_poses([found.view.pose or {} for found in views], weights)


def geometry(found: Comparison, origin: tuple[float, float]) -> tuple[float | None, float | None, Corners | None]:
    """The angle, scale and corners of the taught view in the user's picture, if one warp aligns it."""
    if not found.is_aligned or np.linalg.det(found.alignment.warp) < 0.1:
        return None, None, None
    to_query = np.linalg.inv(found.alignment.warp)[:2]
    corners = (_CORNERS @ to_query.T + 0.5) * found.query.size + origin
    (a, b), (c, d) = to_query[:, :2] * np.outer(found.query.size, np.reciprocal(found.taught.size))
    angle = float(np.degrees(np.arctan2(b - c, a + d)))
    return angle, float(np.sqrt(a * d - b * c)), tuple(map(tuple, corners.tolist()))
