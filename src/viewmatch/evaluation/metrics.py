"""The figures of an evaluation. A share runs from 0 to 1, and is None where there was nothing to count."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from viewmatch.evaluation.boxes import ScoredFrame, box_figures
from viewmatch.evaluation.metric_poses import PoseMiss, pose_figures
from viewmatch.evaluation.outcomes import Outcome, OutcomeKind
from viewmatch.evaluation.roc import Roc, roc_curve
from viewmatch.evaluation.thresholds import TABLED, TOLERATED, Advice, Answers, Threshold
from viewmatch.gallery.store import LabelInfo
from viewmatch.media.poses import difference
from viewmatch.media.sources import Failure
from viewmatch.recognition.method import Method
from viewmatch.recognition.methods import METHODS

RELIABILITY_BINS = 10
GOOD_ACCURACY = 0.9
"""A label that is named rightly less often than this needs more views."""


class PoseError(NamedTuple):
    """The error along one pose axis, over the pictures whose first candidate was right."""

    median: float
    percentile_90: float
    pictures: int


class Bin(NamedTuple):
    """Answers of about the same confidence, and the share of them whose closest label was right."""

    confidence: float
    right: float
    pictures: int


class Confusion(NamedTuple):
    label: str
    taken_for: str
    pictures: int


class LabelFigures(NamedTuple):
    label: str
    views: int
    tested: int
    right: int
    needs_views: bool


@dataclass(frozen=True)
class Metrics:
    """What `evaluate` found."""

    gallery: str
    method: Method
    min_confidence: float
    is_leave_one_out: bool
    taught: Sequence[LabelInfo] = field(repr=False)
    outcomes: Sequence[Outcome] = field(repr=False)
    located: Sequence[ScoredFrame] = field(repr=False)
    failures: Sequence[Failure]
    thumbnails: dict[int, bytes] = field(repr=False)
    """JPEGs of the taught views that took part in a mistake, by id."""
    pose_misses: Sequence[PoseMiss | None] = field(default=(), repr=False)
    has_true_poses: bool = field(default=False, repr=False)
    tolerated: float = TOLERATED
    meshes: frozenset[str] = field(default=frozenset(), repr=False)
    """The labels that were taught from a mesh."""
    detections: Counter[str] = field(default_factory=Counter, repr=False)
    """The numbers of objects `found`, `missed` and `false`, judged by their labels alone, and of poses `given`."""

    @cached_property
    def known(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if not outcome.is_stranger]

    @cached_property
    def strangers(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.is_stranger]

    @property
    def accuracy(self) -> float | None:
        """The share of the pictures of taught things that got the right label.

        It sums to 1 with `unknown` and `wrong`.
        """
        return _share_of("right", self.known)

    @property
    def unknown(self) -> float | None:
        return _share_of("unknown", self.known)

    @property
    def wrong(self) -> float | None:
        return _share_of("wrong", self.known)

    @property
    def top1(self) -> float | None:
        """The share whose first candidate was right, whether or not it was accepted."""
        return share(outcome.closest_is_right for outcome in self.known)

    @property
    def false_accepts(self) -> float | None:
        """The share of the pictures of unknown objects that were given a label."""
        return _share_of("false accept", self.strangers)

    @cached_property
    def roc(self) -> Roc | None:
        """The ROC curve over every pair of a picture and a label, ranked by the label's score."""
        true = [outcome.true_score for outcome in self.known]
        false = [outcome.false_scores for outcome in self.outcomes]
        unlisted = sum(outcome.unlisted for outcome in self.outcomes)
        scores = np.concatenate([true, *false, [-np.inf]])
        counts = np.append(np.ones(len(scores) - 1), unlisted)
        if not true or not counts[len(true) :].any():
            return None
        return roc_curve(scores, np.arange(len(scores)) < len(true), counts)

    @property
    def roc_integral(self) -> float | None:
        return self.roc.integral if self.roc else None

    @cached_property
    def pose_error(self) -> dict[str, PoseError]:
        errors = defaultdict(list)
        for outcome in self.known:
            if outcome.closest_is_right and outcome.pose and outcome.closest and (found := outcome.closest.pose):
                for axis in filter(found.__contains__, outcome.pose):
                    errors[axis].append(difference(axis, found[axis], outcome.pose[axis]))
        return {
            axis: PoseError(float(np.median(values)), float(np.percentile(values, 90)), len(values))
            for axis, values in errors.items()
        }

    @property
    def median_ms(self) -> float | None:
        """The time to recognise one picture, without reading its file."""
        return 1000 * float(np.median([outcome.seconds for outcome in self.outcomes])) if self.outcomes else None

    @property
    def boxes(self) -> dict[str, Any] | None:
        """How well `locate` did.

        The keys are `pictures`, `found`, `missed`, `false`, `precision`, `recall`, `f1`, `median_overlap` and
        `median_ms`.
        """
        return box_figures(self.located)

    @property
    def poses(self) -> dict[str, Any] | None:
        """How well `locate` measured the poses of a manifest.

        `shown` counts the true poses, and `found` those with an estimate within a quarter of their distance. The median
        errors of these are `median_degrees`, `median_mm` and `median_share`, a fraction of the distance. `close` is the
        share of `shown` that is within 5° and 5%. `given` counts all estimates, false ones included, and `right` those
        within 15° and 10%.
        """
        return pose_figures(self.pose_misses, self.detections["given"])

    @cached_property
    def thresholds(self) -> list[Threshold]:
        """What some values of `min_confidence` would give. Empty for a method without confidence."""
        if all(outcome.confidence is None for outcome in self.outcomes):
            return []
        return list(map(Answers(self.outcomes).at, sorted({*TABLED, self.min_confidence})))

    @cached_property
    def advice(self) -> Advice | None:
        return Answers(self.outcomes).advice(self.tolerated) if self.thresholds else None

    @cached_property
    def confusions(self) -> list[Confusion]:
        """Taught things that were closest to another label, the most frequent pair first."""
        pairs = Counter(
            (outcome.label, outcome.closest.label)
            for outcome in self.known
            if outcome.label and outcome.closest and not outcome.closest_is_right
        )
        return [Confusion(*pair, count) for pair, count in pairs.most_common()]

    @cached_property
    def labels(self) -> list[LabelFigures]:
        """Every taught label, the weakest first."""
        tested = Counter(outcome.label for outcome in self.known)
        right = Counter(outcome.label for outcome in self.known if outcome.verdict == "right")
        figures = []
        for label, _, views in self.taught:
            # A label that has no view to spare for the test has in effect only one, and so needs more.
            needs_views = right[label] < GOOD_ACCURACY * tested[label] if tested[label] else self.is_leave_one_out
            figures.append(
                LabelFigures(label, views, tested[label], right[label], needs_views and label not in self.meshes)
            )
        return sorted(figures, key=lambda row: (not row.needs_views, row.right / row.tested if row.tested else 2))

    @property
    def method_name(self) -> str:
        names = (name for name, (_, class_name) in METHODS.items() if class_name == type(self.method).__name__)
        return next(names, type(self.method).__name__)

    @property
    def settings(self) -> dict[str, Any]:
        method: Any = self.method
        return {part.name: getattr(method, part.name) for part in fields(method)} if is_dataclass(method) else {}

    def to_json(self) -> dict[str, Any]:
        return {
            "method": self.method_name,
            "leave_one_out": self.is_leave_one_out,
            "known": len(self.known),
            "strangers": len(self.strangers),
            "accuracy": self.accuracy,
            "unknown": self.unknown,
            "wrong": self.wrong,
            "top1": self.top1,
            "false_accepts": self.false_accepts,
            "roc_integral": self.roc_integral,
            "pose_error": {axis: error._asdict() for axis, error in self.pose_error.items()},
            "median_ms": self.median_ms,
            "boxes": self.boxes,
            "box_mistakes": [frame.to_json() for frame in self.located if frame.missed or frame.false],
            "detections": {name: self.detections[name] for name in ("found", "missed", "false")}
            if self.detections.total()
            else None,
            "poses": self.poses,
            "thresholds": [row._asdict() for row in self.thresholds],
            "advice": self.advice._asdict() | {"interval": list(self.advice.interval)} if self.advice else None,
            "reliability": [row._asdict() for row in reliability(self.outcomes)],
            "confusions": [row._asdict() for row in self.confusions],
            "labels": [row._asdict() for row in self.labels],
            "errors": [{"source": name, "error": message} for name, message in self.failures],
        }


def reliability(outcomes: Iterable[Outcome]) -> list[Bin]:
    """Bin the answers by tenths of confidence, leaving out empty bins. For an unknown object no label is right."""
    bins = defaultdict(list)
    for outcome in outcomes:
        if outcome.confidence is not None:
            tenth = min(int(outcome.confidence * RELIABILITY_BINS), RELIABILITY_BINS - 1)
            bins[tenth].append((outcome.confidence, outcome.closest_is_right))
    means = [(np.mean(answers, axis=0).tolist(), len(answers)) for _, answers in sorted(bins.items())]
    return [Bin(confidence, right, pictures) for (confidence, right), pictures in means]


def share(flags: Iterable[bool]) -> float | None:
    counted = list(flags)
    return sum(counted) / len(counted) if counted else None


def _share_of(verdict: OutcomeKind, outcomes: Iterable[Outcome]) -> float | None:
    return share(outcome.verdict == verdict for outcome in outcomes)
