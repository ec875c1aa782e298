"""Dense verification: warp each proposed view onto the picture, refine its homography, and measure the agreement."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from viewmatch.arrays import Doubles
from viewmatch.cores import spread
from viewmatch.features.cutout import Cutout
from viewmatch.geometry.ransac import find_homographies
from viewmatch.geometry.transforms import distortion, nearest_similarity, stretch
from viewmatch.matching.correspondences import mutual_matches
from viewmatch.recognition.evidence import Evidence, Likeness, Measurements
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.keypoint_extraction import KeypointExtractor
from viewmatch.recognition.proposers.keypoints import region_of
from viewmatch.recognition.proposers.protocol import Hypothesis, Query
from viewmatch.recognition.views import Appearance
from viewmatch.verification.alignment import align
from viewmatch.verification.comparison import compare
from viewmatch.verification.correspondence import inliers
from viewmatch.verification.overlay import Template, flat_share, grid_spacing, make_template
from viewmatch.verification.photometric import Photometric, light, measure, middle, placed_support
from viewmatch.verification.silhouette import overlap, prominence

MOST_DISTORTION, LEAST_RADIUS, LEAST_IN_FRAME = 0.75, 6.0, 0.3
"""A hypothesis is dropped if it is more distorted, smaller in pixels, or less inside the frame than this."""
ANCHORED = 6
"""With this many keypoint votes, a homography is accurate enough to skip the coarse alignment."""
KEPT_POINTS = 800
DRAWING = 0.3
"""The `flat_share` from which a view is taken for a drawing."""
CENTRE_SPREAD = 0.9
"""In an unsegmented view, a keypoint this far from the centre has a quarter of the weight, as it may be backdrop."""

Steps = tuple[int, int]
"""A number of grid points, and of Gauss-Newton steps on them."""


@dataclass(frozen=True)
class DenseVerifier:
    extractor: KeypointExtractor = KeypointExtractor()
    coarse: Steps = (200, 4)
    medium: Steps = (800, 3)
    fine: Steps = (3200, 3)
    compared: int = 10000
    displacement: int = 3
    """The largest local displacement of a cell, in grid points."""
    rigid_within: float = 0.8
    """A homography within this many pixels of a similarity is refitted as one, which is less sensitive to noise."""
    drawing_rigid_within: float = 3.0
    """The same for a drawing, whose lines snap to other pixels at another display scaling."""
    views_of_a_label: int = 3
    reach: float = 2.5
    """The largest gap in merit between a finalist and the best hypothesis."""

    @property
    def key(self) -> str:
        return f"cutouts-2-{self.extractor.key}"

    def describe(self, view: Features) -> bytes:
        return Appearance(view.cutout, self.extractor.taught(view)).packed()

    def begin(self, query: Query, likeness: Likeness = lambda _: {}) -> "DenseVerification":
        return DenseVerification(self, query, likeness)


class Screened(NamedTuple):
    hypothesis: Hypothesis
    photometric: Photometric

    @property
    def merit(self) -> float:
        """A rough score of the pixels, used only to choose the finalists."""
        (_, matrix, _, exact, _), found = self.hypothesis, self.photometric
        return found.agreement + 0.3 * found.closeness - distortion(matrix) + 5 * exact


class DenseVerification:
    def __init__(self, settings: DenseVerifier, query: Query, likeness: Likeness) -> None:
        self._settings, self._query, self._likeness = settings, query, likeness
        self._waiting: list[Screened] = []
        self._examined: list[Screened] = []
        self._evidence: list[Evidence] = []

    def verify(self, hypotheses: Sequence[Hypothesis], finalists: int, everywhere: bool) -> list[Evidence]:
        self._query.views.appearances([one.view for one in hypotheses], self._query.exclude)  # Read in one go.
        self._waiting += filter(None, spread(self.screen, hypotheses))
        chosen = self._finalists(finalists)
        self._evidence += spread(lambda one: self._of_the_whole(self.examine(one.hypothesis, everywhere)), chosen)
        return list(self._evidence)

    def screen(
        self, hypothesis: Hypothesis, steps: Sequence[Steps] | None = None, displacement: int = 1
    ) -> Screened | None:
        """Align and compare roughly. Returns None if the hypothesis is implausible or mostly outside the frame."""
        if not _is_plausible(hypothesis.matrix):
            return None
        settings, features, cutout = self._settings, self._query.features, self._query.cutout(hypothesis.view)
        if steps is None:
            steps = (settings.medium,) if hypothesis.votes >= ANCHORED else (settings.coarse, settings.medium)
        grey, region = features.grey or cutout.grey, self._region(hypothesis, cutout)
        matrix = self._aligned(hypothesis, cutout, steps, region)
        template = _template(cutout, settings.medium[0], matrix, region)
        comparison = compare(features.pyramid, template, matrix, displacement, grey)
        if comparison.in_frame < LEAST_IN_FRAME:
            return None
        return Screened(hypothesis._replace(matrix=matrix), measure(comparison, grey, 0.0)[0])

    def examine(self, hypothesis: Hypothesis, everywhere: bool | None) -> Evidence:
        """Align and compare finely.

        `everywhere` selects the picture's keypoints, and None skips the count of inliers.
        """
        settings, query, features = self._settings, self._query, self._query.features
        cutout, ((_, taught),) = (
            query.cutout(hypothesis.view),
            query.views.appearances([hypothesis.view], query.exclude),
        )
        grey, region = features.grey or cutout.grey, self._region(hypothesis, cutout)
        matrix = self._aligned(hypothesis, cutout, (settings.fine,), region)
        # The keypoints may cover only a logo that similar products share, so the whole view is compared.
        template = _template(cutout, settings.compared, matrix, region if query.search else None)
        # A rendered mesh has flat faces, but must not be taken for a drawing, which has to match exactly.
        flat = 0.0 if query.views[hypothesis.view].mesh else flat_share(template)
        within = settings.drawing_rigid_within if flat > DRAWING else settings.rigid_within
        if not hypothesis.exact and distortion(matrix) * nearest_similarity(matrix)[2] < within:
            matrix = align(features.pyramid, template, matrix, 3, grey, rigid=True)
        comparison = compare(features.pyramid, template, matrix, settings.displacement, grey)
        (photometric, cells), count = measure(comparison, grey, flat), 0.0
        if everywhere is not None:
            weights, places = inliers(taught, settings.extractor.seen(features, everywhere), matrix)
            weights, places = weights[rows := np.flatnonzero(weights)], places[rows]
            if not cutout.masked:
                weights = weights / (1 + (places**2).sum(axis=1) / CENTRE_SPREAD**2) ** 2
            count = float(weights @ (cutout.opacity(0.97 * places) > 0.3))
        measured = Measurements(
            **photometric._asdict(),
            light=light(comparison, cutout),
            grey_cutout=float(grey and cutout.masked),
            middle=0.0 if cutout.masked or cutout.has_still_backdrop else middle(cells),
            inliers=math.log1p(count),
            copy=float(hypothesis.exact),
        )
        label, support = query.views[hypothesis.view].label, placed_support(cells, matrix @ template.matrix)
        return Evidence(hypothesis._replace(matrix=matrix), label, measured, support)

    def usual(self, evidence: Evidence) -> Measurements | None:
        view, views = evidence.hypothesis.view, self._query.views
        if not (siblings := views.siblings(view, self._query.exclude)):
            return None
        known = _USUAL.setdefault(self._query.cutout(view), {})
        if (key := (self._settings, siblings)) not in known:
            known.clear()
            query = self._query._replace(features=Features(views.source.picture(view)), search=None)
            known[key] = self._settings.begin(query)._best_of(siblings)
        return known[key]

    def _best_of(self, views: Sequence[int]) -> Measurements | None:
        """Measure the best of these views, each tried at its keypoint homography and on the picture's own cut-out."""
        features, hypotheses = self._query.features, []
        seen = self._settings.extractor.seen(features, False)
        for view, (_, taught) in zip(views, self._query.views.appearances(views, self._query.exclude), strict=True):
            rows, others = mutual_matches(taught, seen).T
            found = find_homographies(
                0 * rows, taught.frames[rows], seen.frames[others], np.ones(len(rows), np.float32), 1, 3
            )
            for matrix, votes in zip(found.matrices, found.support, strict=True):
                hypotheses.append(
                    Hypothesis(view, matrix, votes, region=region_of(taught.frames[rows[found.owners == 0]]))
                )
            hypotheses.append(Hypothesis(view, features.from_cutout))
        return next((one.measured for one in self.verify(hypotheses, 1, False)), None)

    def _of_the_whole(self, evidence: Evidence) -> Evidence:
        """Add the measurements that assume that the whole picture shows one object."""
        features, (view, matrix, *_) = self._query.features, evidence.hypothesis
        cutout, seen, matrix = self._query.cutout(view), features.cutout, np.linalg.inv(features.from_cutout) @ matrix
        measured = evidence.measured._replace(
            overlap=overlap(cutout, seen, matrix),
            plainness=cutout.foreground.plainness * seen.foreground.plainness * cutout.foreground.margin,
            prominence=prominence(cutout, seen, features.salience, matrix),
            **self._likeness(view),
        )
        return evidence._replace(measured=measured)

    def _finalists(self, count: int) -> list[Screened]:
        """Choose the best hypotheses not yet examined.

        Duplicates are skipped, and one slot is left for another label.
        """
        # Keypoints vouch for a view, but the pixels tell which of its alignments is best. That one gets its votes.
        screened, votes = sorted([*self._examined, *self._waiting], key=lambda one: -one.merit), dict[int, float]()
        for view, _, own, *_ in (one.hypothesis for one in screened):
            votes[view] = max(votes.get(view, 0), own)
        merits = [
            one.merit + 0.5 * math.log1p(votes.pop(one.hypothesis.view, one.hypothesis.votes)) for one in screened
        ]
        kept: list[Screened] = []
        labels: list[str] = []
        for merit, one in sorted(zip(merits, screened, strict=True), key=lambda pair: -pair[0]):
            label = self._query.views[one.hypothesis.view].label
            if len(kept) == count or merit < max(merits) - self._settings.reach:
                break
            others = (other for other in (*kept, *self._examined) if other is not one)
            is_new = any(one is other for other in self._examined) or not any(_is_same(one, other) for other in others)
            if is_new and labels.count(label) < min(self._settings.views_of_a_label, max(count - 1, 1)):
                kept.append(one)
                labels.append(label)
        chosen = [one for one in kept if not any(one is other for other in self._examined)]
        self._examined += chosen
        self._waiting = [one for one in self._waiting if not any(one is other for other in chosen)]
        return chosen

    def _aligned(
        self, hypothesis: Hypothesis, cutout: Cutout, steps: Sequence[Steps], region: Doubles | None
    ) -> Doubles:
        """Refine the homography. If the result is implausible, as for a deformable object, the initial one is kept."""
        features, matrix = self._query.features, hypothesis.matrix
        for points, count in () if hypothesis.exact else steps:
            template = _template(cutout, points, hypothesis.matrix, region)
            matrix = align(features.pyramid, template, matrix, count, features.grey or cutout.grey)
        return matrix if _is_plausible(matrix) else hypothesis.matrix

    def _region(self, hypothesis: Hypothesis, cutout: Cutout) -> Doubles | None:
        """The object's region in an unsegmented view, if known: the 2×3 map from an ellipse to the unit circle."""
        if cutout.masked:
            return None
        if self._query.search:  # An object taught by a box touches its sides, so only the corners may be backdrop.
            return stretch(1.75 / cutout.bounds.width, 1.75 / cutout.bounds.height)[:2]
        return hypothesis.region


def is_placed(measured: Measurements) -> bool:
    """Whether the homography itself is verified: by texture or, for a textureless object, by the outline."""
    by_print = measured.structure >= 0.7 or (measured.structure >= 0.4 and measured.inliers >= math.log1p(ANCHORED))
    return bool(measured.copy) or by_print or (measured.printed < 0.3 and measured.closure >= 0.4)


def _is_plausible(matrix: Doubles) -> bool:
    finite = math.isfinite(matrix.sum()) and matrix[2, 2] > 0
    return bool(finite and distortion(matrix) < MOST_DISTORTION and nearest_similarity(matrix)[2] >= LEAST_RADIUS)


def _is_same(first: Screened, second: Screened) -> bool:
    if first.hypothesis.view != second.hypothesis.view:
        return False
    (x, y, radius, angle), (u, v, size, turn) = (nearest_similarity(one.hypothesis.matrix) for one in (first, second))
    apart = math.hypot(x - u, y - v) / radius + abs(math.log(size / radius))
    return apart + abs((turn - angle + 180) % 360 - 180) / 60 < 0.12


def _template(cutout: Cutout, points: int, matrix: Doubles, region: Doubles | None) -> Template:
    """A view caches its latest template of each small size, since a video needs the same ones in every frame."""
    spacing = grid_spacing(cutout, points, nearest_similarity(matrix)[2], region)
    if points > KEPT_POINTS:
        return make_template(cutout, spacing, region)
    kept, key = _TEMPLATES.setdefault(cutout, {}), (spacing, None if region is None else region.tobytes())
    if (latest := kept.get(points)) is None or latest[0] != key:
        latest = kept[points] = key, make_template(cutout, spacing, region)
    return latest[1]


# Entries live only as long as the view's cut-out, so both caches are bounded and drop a forgotten view.
_TEMPLATES: WeakKeyDictionary[Cutout, dict[int, tuple[object, Template]]] = WeakKeyDictionary()
_USUAL: WeakKeyDictionary[Cutout, dict[object, Measurements | None]] = WeakKeyDictionary()
