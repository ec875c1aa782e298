"""Where the camera stands between the taught views, and where the closest view lies in the frame."""

from collections.abc import Callable, Sequence

import numpy as np

from viewmatch.arrays import Doubles
from viewmatch.density.scene_layout import COLUMNS, ROWS
from viewmatch.geometry.transforms import corners, nearest_similarity, stretch, transformed
from viewmatch.recognition.pose import blend_poses, mixture_weights
from viewmatch.recognition.results import Corners, Pose
from viewmatch.recognition.scenes.comparison import ViewComparison

Around = Callable[[ViewComparison], list[ViewComparison]]
"""Gives the query's comparisons with those views that neighbour a given view in pose."""

_ROUGHLY_ALIGNED, _WELL_ALIGNED = 0.5, 0.8
_STILL = 0.5
"""The residual motion, in cells, that the mixture of neighbours may leave."""
_HALF_CELL_LOSS = 0.25
_RESEMBLANCE_SCALE, _STILL_ALIKE = 0.35, 1.5


def scene_pose(best: ViewComparison, closest: Sequence[ViewComparison], around: Around) -> Pose | None:
    """Interpolate the pose around the `best` view. `closest` are the views of its label, the closest first.

    If the camera only rotated or moved sideways, the pose comes from the image motion. Otherwise the views are weighted
    by their similarity to the query.
    """
    if not best.view.pose:
        return None
    if best.alignment.correlation > _ROUGHLY_ALIGNED:
        # A view a whole number of cells away can fit better than a nearer one that is half a cell off.
        as_good = (found for found in closest if found.view.pose and found.likeness > best.likeness - _HALF_CELL_LOSS)
        centre = min(as_good, key=lambda found: found.cells_shifted)
        # Alignment is the costly step, and the nearest few nearly always surround the query.
        views = _aligned(centre, sorted(around(centre), key=lambda found: (found.cells_shifted, -found.likeness))[:4])
        weights, unexplained = _cancel_motion(views)
        if unexplained > _STILL / 2:
            heaviest = views[int(weights.argmax())]
            views = _aligned(heaviest, around(heaviest))
            weights, unexplained = _cancel_motion(views)
        correlation = views[0].alignment.correlation
        if correlation > (_ROUGHLY_ALIGNED if unexplained < _STILL else _WELL_ALIGNED):
            return _blend(views, weights)
    return _pose_by_likeness(best, around)


def _aligned(centre: ViewComparison, others: list[ViewComparison]) -> list[ViewComparison]:
    return [centre, *(found for found in others if found.alignment.correlation > _ROUGHLY_ALIGNED)]


def _cancel_motion(views: list[ViewComparison]) -> tuple[Doubles, float]:
    """The mixture of the views in which their shifts and zooms from the query cancel, and the motion left, in cells."""
    warps = np.array([found.alignment.warp for found in views])
    zooms = (warps[:, [0, 1], [0, 1]] / [found.extent for found in views]).sum(axis=1) - 2
    motions = np.column_stack([warps[:, 0, 2] * COLUMNS, warps[:, 1, 2] * ROWS, zooms * ROWS / 4])
    # The first column holds the weights' sum at one. The last ones favour near views, whose motion is the most linear.
    mixed = np.column_stack([np.full(len(views), 3), motions, 0.1 * np.diag((motions**2).sum(axis=1) + 0.1)])
    still = np.zeros((1, mixed.shape[1]), np.float32)
    still[0, 0] = 3
    weights = mixture_weights(still, mixed[:, None].astype(np.float32))
    return weights, float(np.linalg.norm(weights @ motions) / weights.sum())


def _blend(views: list[ViewComparison], weights: Doubles) -> Pose:
    return blend_poses([found.view.pose for found in views if found.view.pose], weights)


def _pose_by_likeness(best: ViewComparison, around: Around) -> Pose:
    """Weight the views by similarity. On a walk, image shifts come from the camera's sway and not from progress."""
    views = [best, *around(best)]
    for found in views:  # Grows along the route for as long as the views stay alike.
        if found.resemblance > best.resemblance - _STILL_ALIKE and len(views) < 9:
            views += [further for further in around(found) if further not in views]
    weights = np.exp([(found.resemblance - best.resemblance) / _RESEMBLANCE_SCALE for found in views])
    return _blend(views, weights)


def geometry(found: ViewComparison) -> tuple[float | None, float | None, Corners | None]:
    """The angle, scale and corners of the taught view in the user's picture, if one warp aligns it."""
    if not found.is_aligned or np.linalg.det(found.alignment.warp) < 0.1:
        return None, None, None
    matrix = found.query.to_user @ np.linalg.inv(found.alignment.warp)
    outline = corners(-0.5, -0.5, 1, 1)
    if (outline @ matrix[2, :2] / matrix[2, 2] < -0.9).any():  # A corner lies behind the camera, or nearly.
        return None, None, None
    _, _, scale, angle = nearest_similarity(matrix @ stretch(*np.reciprocal(found.taught.size)))
    return angle, scale, tuple(map(tuple, transformed(matrix, outline).tolist()))
