"""From which side an object is seen: the mixture of neighbouring views that explains it best.

Alignment would take a turn of the object for a shift or a tilt, so the views are not aligned one by one. They are laid
on the picture together, in each of a few plausible ways, and the way with the smallest residual is believed.
"""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from viewmatch.density import shape
from viewmatch.features.pyramid import Floats, Pyramid
from viewmatch.recognition.method import View
from viewmatch.recognition.objects.maps import angles, frame_window, similarity, sizes
from viewmatch.recognition.objects.memory import Memory
from viewmatch.recognition.objects.proposals import Proposals
from viewmatch.recognition.objects.subject import Subject
from viewmatch.recognition.objects.template import FINE, cut_patch, sample_patch
from viewmatch.recognition.pose import blend_poses, mixture_weights
from viewmatch.recognition.results import Pose

MOST_SIDES = 72
NEARLY_UPRIGHT = 30
"""Degrees. So much of a tilt may be only the look of a turn, seen from above."""
FIXED_CAMERA = 0.88
"""The head start of the way that needs no estimate: the whole taught picture on the whole frame."""
OTHER_SIDE = 1.1
"""The handicap of a side that aligned less well, since these channels do not see colour."""
EVENING = 0.84
"""The power of the weights. Channels overlap less and less with distance, which gives the farther view too little."""


def estimate_pose(
    memory: Memory, seen: Subject | Pyramid, fitting: Proposals, exclude: Collection[int] = ()
) -> Pose | None:
    """`fitting` are the views of one label that align best, the best first."""
    view = memory.views[fitting.views[0]]
    groups = [[view, *memory.roster.neighbours(view, exclude)]]
    if len(groups[0]) == 1:
        return view.pose
    windows, framed = _windows(seen, fitting.maps[0])
    cut_out = isinstance(seen, Subject) and seen.mask is not None and memory.shelves.model(view.id).cut_out
    queries = shape.shape_channels(_samples(seen, windows, cut_out))
    starts = [memory.views[other] for other in fitting.views[1:2].tolist()]
    # Of a thing with the same outline all round, the right side may never have been aligned.
    starts += _closest_sides(memory, view, queries[-1], framed[-1], exclude) if cut_out else []
    for start in starts:
        if start.pose and not any(start in group for group in groups):
            groups.append([start, *memory.roster.neighbours(start, exclude)])

    least, pose = np.inf, view.pose
    for rank, group in enumerate(groups):
        for query, in_frame in zip(queries, framed, strict=True):
            sides = np.array([memory.shapes(side.id)[int(in_frame)] for side in group])
            if not cut_out:
                query, sides = _without_surroundings(query, sides)
            weights = mixture_weights(query, sides)
            misses = ((weights.astype(np.float32) @ sides.reshape(len(group), -1)).reshape(query.shape) - query) ** 2
            residual = np.sqrt(misses.sum(axis=1)).sum() / (np.sqrt((query**2).sum(axis=1)).sum() + 1e-6)
            residual *= (FIXED_CAMERA if in_frame else 1) * OTHER_SIDE**rank
            if residual < least:
                least, pose = residual, blend_poses([side.pose or {} for side in group], weights**EVENING)
    return pose


def _closest_sides(memory: Memory, view: View, query: Floats, in_frame: bool, exclude: Collection[int]) -> list[View]:
    """The view of this label with the most similar channels, unless there are too many to compare."""
    members = memory.roster.labels[view.label]
    if len(members) > MOST_SIDES:
        return []
    sides = [side for side in members if side not in exclude]
    memory.shelves.holding(np.array(sides))  # Read together, they take a third of the time.
    misses = np.array([memory.shapes(side)[int(in_frame)] for side in sides]) - query
    return [members[sides[np.einsum("spc,spc->s", misses, misses).argmin()]]]


def _windows(seen: Subject | Pyramid, placing: Floats) -> tuple[Floats, list[bool]]:
    """Maps from the unit square, and for each whether it stands for the views' whole pictures or for their circles."""
    x, y, radius = placing[0, 2], placing[1, 2], float(sizes(placing))
    if isinstance(seen, Subject) and seen.mask is not None:
        own_x, own_y, own = seen.circle
        if np.hypot(own_x - x, own_y - y) + abs(own - radius) < 0.3 * radius:
            x, y, radius = seen.circle
    angle = float(angles(placing))
    windows = [similarity(x, y, radius, angle)]
    if abs(angle) < NEARLY_UPRIGHT:
        windows.append(similarity(x, y, radius))
        if isinstance(seen, Subject):
            windows.append(frame_window(*seen.frame))
    return np.array(windows), [False, False, True][: len(windows)]


def _samples(seen: Subject | Pyramid, windows: Floats, cut_out: bool) -> NDArray[np.uint8]:
    if cut_out and isinstance(seen, Subject):
        x, y, radius = seen.circle
        inward = (windows - similarity(x, y, 0)) / np.float32(radius)
        return sample_patch(*cut_patch(seen, FINE), inward, shape.GRID)
    samples = (seen.pyramid if isinstance(seen, Subject) else seen).sample(windows, shape.GRID, shape.SPACING)
    samples[..., 3] = 255
    return samples


def _without_surroundings(query: Floats, sides: Floats) -> tuple[Floats, Floats]:
    """Where the picture has no outline of its own, only edges count, and only where some view has the object."""
    cover = sides[:, :, shape.COVER].max(axis=0)[:, None] ** 4
    return query[:, shape.EDGES] * cover, sides[:, :, shape.EDGES] * cover
