"""Verifying a shortlisted picture: a homography is fitted to the keypoints, and the aligned pixels are compared."""

import math
from typing import NamedTuple

import numpy as np

from viewmatch.archive.description import SIDE, Description, frames_of, kinds_of, read_thumbnail
from viewmatch.archive.query import OWN, KeypointPool, Sought
from viewmatch.arrays import Bytes, Doubles, Floats, Integers
from viewmatch.geometry.ransac import find_homographies
from viewmatch.geometry.transforms import distortion, stretch, transformed
from viewmatch.image.pyramid import build_pyramid
from viewmatch.instructions import popcount
from viewmatch.jit import kernel
from viewmatch.matching.keypoint_table import Codes
from viewmatch.media.picture import Box
from viewmatch.recognition.logistic import fitted
from viewmatch.verification import comparison
from viewmatch.verification.alignment import align

FARTHEST, SLACK = 42, 2
"""A keypoint matches its nearest in the query if their Hamming distance is below `FARTHEST`, and no other keypoint of
the picture is nearer to that one by more than `SLACK`.
"""
FEWEST_PLACES = 8
"""With fewer inliers, the pixels are not compared."""
TRIED, STEPS, DISPLACEMENT = 2, 6, 1
NOISE, FAINT = 0.004**2, 0.02**2
"""The band-pass energy of a plain surface, and the energy at which a cell gets half its weight."""
DARK, PALE = 0.24, 0.01**2
"""The sum of the colour channels, and the variance of chromaticity, below which chromaticity is mostly noise."""


class PixelSimilarity(NamedTuple):
    """How similar the query's pixels are to the aligned pixels of the thumbnail."""

    structure: float = 0.0
    """The mean correlation of the cells that have any texture."""
    hue: float = 0.0
    """The correlation of chromaticity over the cells, which no tint changes."""


class PictureScore(NamedTuple):
    confidence: float
    terms: dict[str, float]
    likeness: PixelSimilarity | None = None
    matrix: Doubles | None = None
    """The homography from the query's coordinates to those of the picture's keypoints."""
    inliers: Floats | None = None
    """The positions of the inliers in the query."""


def verify(
    sought: Sought, pool: KeypointPool, picture: int, description: Description, likeness: PixelSimilarity | None = None
) -> PictureScore:
    """Score one picture. Keypoints that query expansion took from this same picture are ignored.

    If `likeness` is given, the pixels are not compared again.
    """
    packed = description.records["frame"]
    codes, handicaps = np.ascontiguousarray(description.records["code"]), (pool.origins == picture) * 128
    rows, nearest, distances = _correspond(codes, kinds_of(packed), pool.codes, pool.starts, handicaps, FARTHEST, SLACK)
    weights = np.minimum((FARTHEST + 2 - distances) / 16, 1).astype(np.float32)
    found = find_homographies(0 * rows, pool.frames.take(nearest, axis=0), frames_of(packed[rows]), weights, TRIED, 1.0)
    best = found.support.argmax() if len(found.views) else None
    inliers, matrix = nearest[found.owners == best], None if best is None else found.matrices[best]
    # Keypoints of several sizes or from several pictures that mark one place are one piece of evidence.
    places, own = (len(set(pool.cells[part].tolist())) for part in (inliers, inliers[pool.origins[inliers] == OWN]))
    if likeness is None and matrix is not None and places >= FEWEST_PLACES:
        likeness = _compare(sought, description, matrix)
    terms = {"places": math.log1p(places), "own": math.log1p(own)} | (likeness or PixelSimilarity())._asdict()
    return PictureScore(
        float(fitted("search", "hit").probability(terms)), terms, likeness, matrix, pool.frames[inliers, :2]
    )


def _compare(sought: Sought, description: Description, matrix: Doubles) -> PixelSimilarity:
    pyramid = build_pyramid(read_thumbnail(description.thumbnail))
    unit = max(description.width, description.height) / SIDE
    into = stretch(unit * pyramid.width / description.width, unit * pyramid.height / description.height)
    sample = pyramid.level_of(16**2).astype(np.int16)
    grey = bool(sought.grey or abs(sample[..., :2] - sample[..., 1:3]).max() < 4)
    aligned = align(pyramid, sought.coarse, into @ matrix, STEPS, grey)
    cells = comparison.compare(pyramid, sought.fine, aligned, DISPLACEMENT, grey).cells.reshape(comparison.PLANES, -1)

    known, shown, weights = cells[comparison.TAUGHT_ENERGY], cells[comparison.SEEN_ENERGY], cells[comparison.SOLID]
    correlations = (cells[comparison.DISPLACED] / np.sqrt((known + NOISE) * (shown + NOISE))).clip(0, 1)
    printed = weights * (known + shown) / (known + shown + 2 * FAINT)
    colours, area = cells[comparison.TAUGHT :].reshape(2, 3, -1), weights.sum() + 1e-6
    chroma = _OPPONENTS @ colours / (colours.sum(axis=1, keepdims=True) + DARK)
    chroma -= (chroma @ weights / area)[..., None]
    variances, product = (chroma**2).sum(axis=1) @ weights, (chroma[0] * chroma[1]).sum(axis=0) @ weights
    structure = printed @ correlations / (printed.sum() + 1)
    # In a grey picture, the correlation of structure stands in for that of colour.
    hue = structure if grey else product / math.sqrt((variances + PALE * area).prod())
    return PixelSimilarity(_sharpened(structure), _sharpened(hue))


_OPPONENTS = np.array([[1, -1, 0], [0.5, 0.5, -1]], np.float32)


def _sharpened(likeness: float) -> float:
    """Stretch a correlation near 1, since the step from 0.9 to 0.95 means more than that from 0.5 to 0.55."""
    return -math.log(1 - min(max(likeness, 0), 1) / 1.02)


def box_of(sought: Sought, verdict: PictureScore, description: Description) -> Box:
    """The box around the query in the picture, clipped to it. Without a homography it is the whole picture."""
    size, matrix = np.array([description.width, description.height]), verdict.matrix
    if matrix is not None and verdict.inliers is not None:
        # A place seen from elsewhere may reach beyond the horizon of its homography.
        is_whole = distortion(matrix) < 1 and (sought.outline @ matrix[2, :2] + matrix[2, 2] > 0).all()
        points = transformed(matrix, sought.outline if is_whole else verdict.inliers) * size.max() / SIDE
        first, last = points.min(axis=0).clip(0, size), points.max(axis=0).clip(0, size)
        if (last - first).min() >= 1:
            return Box(*first.tolist(), *(last - first).tolist())
    return Box(0.0, 0.0, *size.tolist())


@kernel
def _correspond(
    codes: Codes, kinds: Bytes, pool: Codes, starts: Integers, handicaps: Integers, farthest: int, slack: int
) -> Integers:
    """A (3, correspondences) array of the picture's keypoint, the pool's keypoint, and their distance.

    There is no ratio test, because the picture may show the object several times.
    """
    best, least = np.empty(len(codes), np.int64), np.full(pool.shape[1], 128)
    for n in range(len(codes)):
        start, a, b, key = starts[kinds[n]], codes[n, 0], codes[n, 1], np.int64(128 << 32)
        firsts, seconds, extra, nearest = pool[0, start:], pool[1, start:], handicaps[start:], least[start:]
        for i in range(starts[kinds[n] + 1] - start):
            distance = np.int64(popcount(firsts[i] ^ a) + popcount(seconds[i] ^ b)) + extra[i]
            key, nearest[i] = min(key, distance << 32 | i), min(nearest[i], distance)
        best[n] = key + start
    found, count = np.empty((3, len(codes)), np.int64), 0
    for n in range(len(codes)):
        row, distance = best[n] & 0xFFFFFFFF, best[n] >> 32
        if distance < farthest and distance <= least[row] + slack:
            found[0, count], found[1, count], found[2, count] = n, row, distance
            count += 1
    return found[:, :count].copy()
