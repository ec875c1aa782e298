"""Maximum likelihood for the rules of `viewmatch.recognition.objects.decision`."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from viewmatch.recognition.objects.decision import SHARPNESS, Rules


class Question(NamedTuple):
    truth: str
    labels: list[str]
    cues: np.ndarray
    """A row for each of `labels`. Where none of them is the truth, the right answer is "unknown"."""
    weight: float = 1.0


def fit(questions: Sequence[Question], reasons: int, vetoes: int, shrinkage: float = 2.0) -> Rules:
    keys = [(number, label) for number, question in enumerate(questions) for label in question.labels]
    order = sorted(range(len(keys)), key=keys.__getitem__)
    groups = sorted(set(keys))
    group_of = np.cumsum([0] + [keys[a] != keys[b] for a, b in pairwise(order)])
    question_of = np.array([number for number, _ in groups])
    right = np.array([questions[number].truth == label for number, label in groups])
    group_starts, question_starts = (np.flatnonzero(np.diff(of, prepend=-1)) for of in (group_of, question_of))

    cues = np.concatenate([question.cues for question in questions])[order]
    mean, deviation = cues.mean(axis=0), cues.std(axis=0) + 1e-3
    inputs = np.column_stack([(cues - mean) / deviation, np.ones(len(cues))]).astype(np.float32).T.copy()

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        values = flat.reshape(reasons + vetoes, -1).astype(np.float32) @ inputs
        most = values[:reasons].max(axis=0)
        parts = np.exp(values[:reasons] - most)
        rows = (most + np.log(parts.sum(axis=0)) - np.logaddexp(values[reasons:], 0).sum(axis=0)).astype(float)
        peak = np.maximum.reduceat(rows, group_starts)
        within = np.exp(SHARPNESS * (rows - peak[group_of]))
        sums = np.add.reduceat(within, group_starts)
        odds = peak + np.log(sums) / SHARPNESS
        totals = np.logaddexp(np.logaddexp.reduceat(odds, question_starts), 0)
        pull = ((np.exp(odds - totals[question_of]) - right) / sums)[group_of] * within
        slopes = np.concatenate([parts / parts.sum(axis=0), -expit(values[reasons:])]) * pull.astype(np.float32)
        value = totals.sum() - odds[right].sum() + shrinkage * flat @ flat
        return value, (slopes @ inputs.T).ravel() + 2 * shrinkage * flat

    start = np.random.default_rng(0).normal(0, 0.1, (reasons + vetoes) * len(inputs))
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 500})
    table = found.x.reshape(reasons + vetoes, -1).T
    table[:-1] /= deviation[:, None]
    table[-1] -= mean @ table[:-1]
    return Rules(table[:, :reasons], table[:, reasons:])
