"""Maximum likelihood for the linear rules of `viewmatch.recognition.decision`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from viewmatch.recognition.decision import WIDEST_MARGIN, Decision

RIDGE = 0.15
"""On the weights of measurements that are scaled to unit deviation."""
MISLABELLED = 2e-3


class Question(NamedTuple):
    """Rival hypotheses for one picture or one place in it. For a stranger none is right."""

    data_set: str
    """What is left out together."""
    labels: list[str]
    right: list[bool]
    measurements: list[Mapping[str, float]]
    known: bool = True
    """Whether a taught thing is there."""
    kind: str = ""
    """Within the data set, for the report."""


class Table:
    """Questions as arrays, padded to the most rivals. `evening` and `strangers` are those of the task."""

    def __init__(
        self, questions: Sequence[Question], names: Sequence[str], evening: float = 0.5, strangers: float | None = None
    ) -> None:
        most, self.names = max(len(question.labels) for question in questions), list(names)
        self.values = np.zeros((len(questions), most, len(names)), np.float32)
        self.labels, self.right = np.full((len(questions), most), -1), np.zeros((len(questions), most), bool)
        for row, (_, labels, right, measurements, *_) in enumerate(questions):
            self.values[row, : len(labels)] = [[one.get(name, 0) for name in names] for one in measurements]
            self.labels[row, : len(labels)], self.right[row, : len(labels)] = list(map(labels.index, labels)), right
        self.data_sets = np.array([question.data_set for question in questions])
        sizes = Counter(question.data_set for question in questions if question.known)
        self.weights = np.array([max(sizes[name], 30) ** -float(evening) for name in self.data_sets])
        if strangers is not None:
            known = np.array([question.known for question in questions])
            self.weights *= np.where(
                known, (1 - strangers) / self.weights[known].sum(), strangers / self.weights[~known].sum()
            )
        self.weights /= self.weights.mean()

    def columns(self, names: Sequence[str]) -> np.ndarray:
        return self.values[..., [self.names.index(name) for name in names]]

    def scores(self, ranking: Mapping[str, float]) -> np.ndarray:
        return np.where(self.labels >= 0, self.columns(list(ranking)) @ np.array(list(ranking.values())), -np.inf)

    def winners(self, ranking: Mapping[str, float]) -> tuple[np.ndarray, np.ndarray]:
        """Each question's best hypothesis, and its margin."""
        scores, rows = self.scores(ranking), np.arange(len(self.labels))
        best = scores.argmax(axis=1)
        rivals = np.where(self.labels == self.labels[rows, best, None], -np.inf, scores).max(axis=1)
        return best, np.log1p((scores[rows, best] - rivals).clip(0, WIDEST_MARGIN))


def fit(
    table: Table, ranking: str, reasons: Sequence[str], doubts: Sequence[str], leave_out: str | None = None
) -> Decision:
    """Each rule names its measurements. With + or - before a name, its weight must have that sign."""
    weights = table.weights * (table.data_sets != leave_out)
    scoring = fit_ranking(table, ranking.split(), weights)[0]
    rows, (best, margins) = np.arange(len(weights)), table.winners(scoring)
    winners = dict(zip(table.names, table.values[rows, best].T, strict=True)) | {"margin": margins}
    rules = list(map(_rounded, fit_rules(winners, table.right[rows, best], reasons, doubts, weights)[0]))
    return Decision(_rounded(scoring), tuple(rules[: len(reasons)]), tuple(rules[len(reasons) :]))


def _bounds(signed: Sequence[str]) -> list[tuple[float | None, float | None]]:
    return [{"+": (0, None), "-": (None, 0)}.get(name[0], (None, None)) for name in signed]


def unsigned(names: Sequence[str]) -> list[str]:
    return [name.lstrip("+-") for name in names]


def fit_ranking(table: Table, signed: Sequence[str], weights: np.ndarray) -> tuple[dict[str, float], float]:
    """So that a softmax over the rivals picks a right one. Returns the loss too."""
    names, rows = unsigned(signed), table.right.any(axis=1) & (weights > 0)
    values, right, valid, weights = (
        table.columns(names)[rows],
        table.right[rows],
        table.labels[rows] >= 0,
        weights[rows],
    )
    if not (valid & ~right).any():
        return dict.fromkeys(names, 1.0), 0.0
    deviations = values[valid].std(axis=0) + 1e-6
    values = values / deviations

    def loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        chances = softmax(np.where(valid, values @ coefficients, -np.inf), axis=1)
        hits = (chances * right).sum(axis=1, keepdims=True)
        slopes = weights[:, None] * chances * (hits - right) / (hits + MISLABELLED)
        total = RIDGE * coefficients @ coefficients - weights @ np.log(hits[:, 0] + MISLABELLED)
        return total, np.tensordot(slopes, values) + 2 * RIDGE * coefficients

    found = minimize(loss, np.full(len(names), 0.3), jac=True, bounds=_bounds(signed), tol=1e-6)
    return dict(zip(names, (found.x / deviations).tolist(), strict=True)), found.fun


def fit_rules(
    winners: Mapping[str, np.ndarray],
    right: np.ndarray,
    reasons: Sequence[str],
    doubts: Sequence[str],
    weights: np.ndarray,
) -> tuple[list[dict[str, float]], float]:
    """The reasons and then the doubts, so that their probability predicts which winners are right; and the loss."""
    rules, count = [rule.split() for rule in (*reasons, *doubts)], len(reasons)
    columns = [np.array([winners[name] for name in unsigned(rule)], float).T for rule in rules]
    scales = [(values.mean(axis=0), values.std(axis=0) + 1e-6) for values in columns]
    designs = [
        np.c_[(values - mean) / deviation, np.ones(len(right))]
        for values, (mean, deviation) in zip(columns, scales, strict=True)
    ]
    ends = np.cumsum([len(rule) + 1 for rule in rules])[:-1]
    ridge = np.concatenate([[RIDGE] * len(rule) + [0] for rule in rules])

    def loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        odds = np.array([design @ part for design, part in zip(designs, np.split(coefficients, ends), strict=True)])
        for_it = np.logaddexp.reduce(odds[:count])
        chances = expit(for_it) * expit(odds[count:]).prod(axis=0)
        likelihoods = np.where(right, chances, 1 - chances) + MISLABELLED
        slopes = weights * np.where(right, -chances, chances) / likelihoods
        slopes = slopes * np.vstack([expit(-for_it) * softmax(odds[:count], axis=0), expit(-odds[count:])])
        gradient = np.concatenate([slope @ design for slope, design in zip(slopes, designs, strict=True)])
        return ridge @ coefficients**2 - weights @ np.log(likelihoods), gradient + 2 * ridge * coefficients

    start = [
        [*(-0.5 if name[0] == "-" else 0.7 for name in rule), -2 if n < count else 4] for n, rule in enumerate(rules)
    ]
    bounds = [bound for rule in rules for bound in _bounds([*rule, "constant"])]
    found, fitted = minimize(loss, np.concatenate(start), jac=True, bounds=bounds, tol=1e-7), []
    for rule, part, (mean, deviation) in zip(rules, np.split(found.x, ends), scales, strict=True):
        slopes = part[:-1] / deviation
        fitted.append(dict(zip(unsigned(rule), slopes, strict=True)) | {"constant": part[-1] - slopes @ mean})
    return fitted, found.fun


def _rounded(weights: Mapping[str, float]) -> tuple[tuple[str, float], ...]:
    return tuple((name, round(float(weight), 3)) for name, weight in weights.items())
