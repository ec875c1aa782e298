"""What an inspection answers, and its JSON form. Coordinates are pixels of the user's upright picture."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from viewmatch.arrays import Doubles, Floats
from viewmatch.media.picture import Box


@dataclass(frozen=True)
class Defect:
    """A place where the part deviates beyond the limit, and by how much at worst."""

    box: Box
    deviation: float

    def to_json(self) -> dict[str, Any]:
        return {"box": [round(number, 1) for number in self.box], "deviation": _rounded_up(self.deviation)}


class DeviationMap(NamedTuple):
    values: Floats
    """(rows, columns) of cells on the part: 1 at the limit, and NaN where nothing is inspected."""
    matrix: Doubles
    """The matrix from the cells' coordinates, in which cell edges are whole numbers, to the picture's pixels."""


@dataclass(frozen=True)
class Inspection:
    """`label` and `deviation` are None where no part is found."""

    label: str | None = None
    deviation: float | None = None
    """The deviation of the worst place. It is 1 at the limit."""
    defects: tuple[Defect, ...] = ()
    """The worst first."""
    map: DeviationMap | None = field(default=None, repr=False, compare=False)

    @property
    def passed(self) -> bool:
        return self.deviation is not None and self.deviation <= 1

    @property
    def verdict(self) -> str:
        return "no part" if self.label is None else "passed" if self.passed else "failed"

    @property
    def shown_deviation(self) -> str:
        """The deviation as text, or an empty string if no part was found."""
        return "" if self.deviation is None else f"{_rounded_up(self.deviation, 2):.2f}"

    def to_json(self) -> dict[str, Any]:
        return {
            "label": self.label,
            "passed": self.passed,
            "deviation": None if self.deviation is None else _rounded_up(self.deviation),
            "defects": [defect.to_json() for defect in self.defects],
        }


def _rounded_up(deviation: float, digits: int = 3) -> float:
    """Round up, so that a part which fails never shows a deviation of 1."""
    return math.ceil(deviation * 10**digits) / 10**digits
