"""The model behind every fitted confidence: a logistic function that is monotone in each of its terms."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class Logistic:
    """Terms are signed so that more is better, and no weight is negative. A term is a number or an array."""

    bias: float
    weights: tuple[tuple[str, float], ...]

    @classmethod
    def of(cls, saved: Mapping[str, float]) -> Self:
        return cls(saved["bias"], tuple((name, weight) for name, weight in saved.items() if name != "bias"))

    def log_odds(self, terms: Mapping[str, Any]) -> Any:
        return self.bias + sum(weight * terms[name] for name, weight in self.weights)

    def probability(self, terms: Mapping[str, Any]) -> Any:
        return sigmoid(self.log_odds(terms))


def sigmoid(log_odds: Any) -> Any:
    return 0.5 + 0.5 * np.tanh(0.5 * log_odds)


@cache
def fitted(task: str, name: str) -> Logistic:
    return Logistic.of(weights_of(task)[name])


@cache
def weights_of(task: str) -> dict[str, Any]:
    """`weights/<task>.json`, which `python -m benchmarks.calibration <task>` writes."""
    return json.loads(files(__package__).joinpath("weights", f"{task}.json").read_text())
