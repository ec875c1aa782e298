"""Verify: lay each proposed view on the picture, refine its homography, and compare the two point by point."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from viewmatch.arrays import Doubles
from viewmatch.cores import spread
from viewmatch.features.cutout import Cutout, pack_cutout
from viewmatch.geometry.transforms import distortion, nearest_similarity, stretch
from viewmatch.recognition.context import context
from viewmatch.recognition.evidence import Evidence, Measure
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.proposers.protocol import Hypothesis, Query
from viewmatch.verification.alignment import align
from viewmatch.verification.comparison import compare
from viewmatch.verification.lighting import lighting
from viewmatch.verification.measurements import measure as measure_cells
from viewmatch.verification.overlay import Template, grid_spacing, make_template

MOST_DISTORTION, LEAST_RADIUS, LEAST_IN_FRAME = 0.75, 6.0, 0.3
"""Beyond these a view is too flattened, too small in pixels or too far outside to prove anything."""
COARSE = "agreement", "closure", "hue"
"""What is kept of the first, coarse comparison, which forgives more."""
MANY_SIDES = {True: 6, False: 3}
"""A thing with a pose, or with so many views that are cut out or not, is known to turn or to move before its backdrop.
That explains a part that disagrees."""
ANCHORED, OVERWHELMING = math.log1p(8), math.log1p(30)
"""As measurements of inliers: enough that a coarse alignment could only harm; and that far fewer are hopeless."""
KEPT_POINTS = 800


@dataclass(frozen=True)
class DenseVerifier:
    """Each alignment is a number of grid points and of steps."""

    coarse: tuple[int, int] = (200, 4)
    medium: tuple[int, int] = (800, 3)
    fine: tuple[int, int] = (3200, 3)
    compared: int = 10000
    slip: int = 3
    rigid_within: float = 0.8
    """Pixels. A homography this near to a similarity is taken for one, in which noise has fewer numbers to move."""
    finalists: int = 7
    """Of one place."""
    views_of_a_label: int = 3
    reach: float = 2.0
    """How far a finalist's rough score may be below the best at its place."""
    least_rough_score: float = 1.0
    """In a search."""

    key = "cutouts-1"

    def describe(self, view: Features) -> bytes:
        return pack_cutout(view.cutout)

    def screen(self, query: Query, hypotheses: Sequence[Hypothesis], measure: Measure) -> list[Evidence]:
        hypotheses = [hypothesis for hypothesis in hypotheses if _is_plausible(hypothesis.matrix)]
        cutouts = query.views.cutouts([hypothesis.view for hypothesis in hypotheses])
        inliers = np.array([measure(hypothesis).get("inliers", 0.0) for hypothesis in hypotheses])
        if not hypotheses:
            return []

        def roughly(row: int) -> Evidence | None:
            stages = (self.medium,) if inliers[row] >= ANCHORED else (self.coarse, self.medium)
            return self.examine(query, hypotheses[row], cutouts[row], stages, self.medium[0], 1, measure)

        rows = np.flatnonzero(~_outvoted(hypotheses, inliers) | [one.exact for one in hypotheses]).tolist()
        return sorted(filter(None, spread(roughly, rows)), key=rough_score, reverse=True)

    def verify(self, query: Query, screened: Sequence[Evidence], measure: Measure) -> list[Evidence]:
        finalists = self._finalists(sorted(screened, key=rough_score, reverse=True), query.search is not None)
        if query.glance:  # The best, and its best rival.
            rivals = [one for one in finalists if one.label != finalists[0].label]
            finalists = [one for one in finalists if one.label == finalists[0].label][:2] + rivals[:1]
        cutouts = query.views.cutouts([one.hypothesis.view for one in finalists])

        def finely(row: int) -> Evidence | None:
            rough, cutout = finalists[row], cutouts[row]
            found = self.examine(
                query, rough.hypothesis, cutout, (self.fine,), self.compared, self.slip, measure, whole=True
            )
            if found is None:
                return None
            measurements = {**found.measurements, **{f"coarse_{name}": rough.measurements[name] for name in COARSE}}
            measurements |= context(query, found.hypothesis, cutout)
            if measurements.get("upstaged"):  # It is surely there, but perhaps not what the picture is of.
                measurements["copy"] = 0.0
            return found._replace(measurements=measurements)

        return list(filter(None, spread(finely, range(len(finalists)))))

    def examine(
        self,
        query: Query,
        hypothesis: Hypothesis,
        cutout: Cutout,
        alignments: Sequence[tuple[int, int]],
        points: int,
        slip: int,
        measure: Measure,
        whole: bool = False,
    ) -> Evidence | None:
        """Align, then compare on a grid of so many `points`.

        Where the thing's region in a view is known, only that counts. It may be little more than a logo, which sister
        products share, so a comparison can ask for the `whole` view.
        """
        pyramid, matrix = query.features.pyramid, hypothesis.matrix
        region = query.regions(hypothesis.view) if query.regions and not cutout.masked else None
        region = _boxed(query, cutout) if region is None else region
        grey, radius = query.features.grey or cutout.grey, nearest_similarity(matrix)[2]
        if not hypothesis.exact:
            for count, steps in alignments:
                matrix = align(pyramid, _template(cutout, count, radius, region), matrix, steps, grey)
            if not _is_plausible(matrix):
                return None
            if whole and distortion(matrix) * radius < self.rigid_within:
                matrix = align(pyramid, _template(cutout, points, radius, region), matrix, 3, grey, rigid=True)
        comparison = compare(
            pyramid, _template(cutout, points, radius, _boxed(query, cutout) if whole else region), matrix, slip, grey
        )
        if comparison.in_frame < LEAST_IN_FRAME:
            return None
        hypothesis, view = hypothesis._replace(matrix=matrix), query.views[hypothesis.view]
        found = measure_cells(comparison)._asdict() | lighting(comparison, cutout) | dict(measure(hypothesis))
        found |= {"distortion": distortion(matrix), "grey": float(grey), "copy": float(hypothesis.exact)}
        if grey:
            found |= dict.fromkeys(("colour", "exact_colour", "hue"), 0.0)
        if hypothesis.exact or view.pose or len(query.views.labels[view.label]) >= MANY_SIDES[cutout.masked]:
            found["contradiction"] = 0.0
        return Evidence(hypothesis, view.label, found)

    def _finalists(self, screened: Sequence[Evidence], is_search: bool) -> list[Evidence]:
        """The best few at each place, with no view twice in one pose."""
        finalists: list[Evidence] = []
        circles = np.empty((len(screened), 4))
        for one in screened:
            x, y, radius, angle = circle = nearest_similarity(one.hypothesis.matrix)
            if is_search and rough_score(one) < self.least_rough_score:
                break
            earlier = circles[: len(finalists)]
            gaps = np.hypot(earlier[:, 0] - x, earlier[:, 1] - y) / radius + abs(np.log(earlier[:, 2] / radius))
            rows = np.flatnonzero(gaps < (0.4 if is_search else np.inf)).tolist()
            alike = [row for row in rows if finalists[row].label == one.label]
            turns = abs((earlier[alike, 3] - angle + 180) % 360 - 180) / 60 + gaps[alike]
            if any(
                finalists[row].hypothesis.view == one.hypothesis.view and turn < 0.12
                for row, turn in zip(alike, turns, strict=True)
            ):
                continue
            # The best rival is measured even from further behind, since the margin over it counts.
            is_first_rival = not alike and all(finalists[row].label == finalists[rows[0]].label for row in rows)
            if rows and rough_score(finalists[rows[0]]) - rough_score(one) > self.reach * (1 + 0.5 * is_first_rival):
                continue
            if len(rows) < self.finalists and len(alike) < self.views_of_a_label:
                circles[len(finalists)] = circle
                finalists.append(one)
        return finalists


def is_placed(evidence: Evidence) -> bool:
    """Whether the homography itself is verified: by the print or, where there is hardly any, by the outline."""
    m = evidence.measurements
    by_print = m["structure"] >= 0.7 or (m["structure"] >= 0.4 and m.get("inliers", 0) >= ANCHORED)
    return bool(m["copy"]) or by_print or (m["printed"] < 0.3 and m["coarse_closure"] >= 0.4)


def rough_score(evidence: Evidence) -> float:
    m = evidence.measurements
    return (
        m["agreement"]
        + 5 * m["copy"]
        + 0.4 * m["colour"]
        + 0.3 * m["lightness"] * m["grey"]
        + 0.3 * m.get("inliers", 0)
        + 0.3 * m.get("votes", 0)
        + 2 * m.get("share", 0)
        - 0.3 * m["tint"]
        - m["distortion"]
        - m["shade"]
    )


def _is_plausible(matrix: Doubles) -> bool:
    finite = math.isfinite(matrix.sum()) and matrix[2, 2] > 0
    return bool(finite and distortion(matrix) < MOST_DISTORTION and nearest_similarity(matrix)[2] >= LEAST_RADIUS)


def _outvoted(hypotheses: Sequence[Hypothesis], inliers: Doubles) -> np.ndarray:
    """Whether each has under a fifth of the inliers of one that has very many, at about its place and size."""
    outvoted = np.zeros(len(hypotheses), np.bool_)
    circles = np.array([nearest_similarity(hypothesis.matrix) for hypothesis in hypotheses])
    for row in np.flatnonzero(inliers >= OVERWHELMING):
        x, y, radius, _ = circles[row]
        gaps = np.hypot(circles[:, 0] - x, circles[:, 1] - y) / radius + abs(np.log(circles[:, 2] / radius))
        outvoted |= (gaps < 1) & (inliers < inliers[row] - math.log(5))
    return outvoted


def _boxed(query: Query, cutout: Cutout) -> Doubles | None:
    """What is searched for was taught by a box, and so reaches its sides. Only the corners may be backdrop."""
    if cutout.masked or query.search is None:
        return None
    return stretch(1.75 / cutout.bounds.width, 1.75 / cutout.bounds.height)[:2]


def _template(cutout: Cutout, points: int, radius: float, region: Doubles | None) -> Template:
    """The latest of each small size is kept with its view, since a video asks for the same ones in every frame."""
    spacing = grid_spacing(cutout, points, radius, region)
    if points > KEPT_POINTS:
        return make_template(cutout, spacing, region)
    kept, key = _TEMPLATES.setdefault(cutout, {}), (spacing, None if region is None else region.tobytes())
    if (latest := kept.get(points)) is None or latest[0] != key:
        latest = kept[points] = key, make_template(cutout, spacing, region)
    return latest[1]


_TEMPLATES: WeakKeyDictionary[Cutout, dict[int, tuple[object, Template]]] = WeakKeyDictionary()
