"""Fitting and saving the models of `viewmatch.recognition.logistic`."""

import json
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from viewmatch.recognition.logistic import Logistic

RIDGE = 1e-4
"""On the weights of terms that are scaled to unit deviation, beside a mean loss."""


def fit_logistic(terms: Mapping[str, np.ndarray], right: np.ndarray, weights: np.ndarray) -> Logistic:
    """Maximum likelihood, with no negative weight. Rows of weight 0 have no part in it."""
    rows = weights > 0
    values, right, weights = np.column_stack(list(terms.values()))[rows], right[rows], weights[rows] / weights.sum()
    mean, deviation = values.mean(axis=0), values.std(axis=0) + 1e-9
    design, ridge = np.c_[(values - mean) / deviation, np.ones(len(values))], np.r_[[RIDGE] * len(terms), 0]

    def loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        odds = design @ coefficients
        total = weights @ np.logaddexp(0, np.where(right, -odds, odds)) + ridge @ coefficients**2
        return total, (weights * (expit(odds) - right)) @ design + 2 * ridge * coefficients

    bounds = [(0, None)] * len(terms) + [(None, None)]
    found = minimize(loss, np.zeros(len(terms) + 1), jac=True, bounds=bounds, tol=1e-10).x
    slopes = found[:-1] / deviation
    return Logistic(round(found[-1] - slopes @ mean, 3), tuple(zip(terms, slopes.round(3).tolist(), strict=True)))


def save(task: str, models: Mapping[str, object]) -> None:
    """They may be nested, and have plain numbers among them."""
    path = Path(str(files("viewmatch.recognition") / "weights" / f"{task}.json"))
    path.parent.mkdir(exist_ok=True)
    path.write_text(
        json.dumps(models, indent=1, default=lambda model: dict(model.weights) | {"bias": float(model.bias)}) + "\n"
    )
