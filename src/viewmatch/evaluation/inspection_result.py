"""What `evaluate_inspection` returns: its figures, as numbers, as JSON and as an HTML page."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from viewmatch.evaluation.markup import Html, card, encoded, folded, image, page, table, tag
from viewmatch.evaluation.metrics import share
from viewmatch.evaluation.roc import Roc, roc_curve
from viewmatch.evaluation.summary import Figure, percent
from viewmatch.media.sources import Failure
from viewmatch.media.writing import write_file
from viewmatch.recognition.inspection.results import Inspection

TOLERANCES = (0.7, 0.8, 0.9, 1.0, 1.1, 1.25, 1.5)
"""The values of `--tolerance` whose effect the report shows."""


class InspectedPart(NamedTuple):
    name: str
    is_defective: bool
    inspection: Inspection
    seconds: float
    drawing: bytes | None
    """A JPEG, kept only for a missed defect or a false alarm."""

    @property
    def deviation(self) -> float:
        """The deviation, which is infinite if no part was found."""
        return np.inf if self.inspection.deviation is None else self.inspection.deviation


@dataclass(frozen=True)
class InspectionEvaluation:
    gallery: str
    method: str
    tolerance: float
    parts: list[InspectedPart]
    failures: list[Failure]

    @property
    def misses(self) -> list[InspectedPart]:
        """The defective parts that passed, the most clearly first."""
        return sorted((part for part in self._of(True) if part.inspection.passed), key=lambda part: part.deviation)

    @property
    def alarms(self) -> list[InspectedPart]:
        """The good parts that failed, the most clearly first."""
        failed = (part for part in self._of(False) if not part.inspection.passed)
        return sorted(failed, key=lambda part: -part.deviation)

    @property
    def caught(self) -> float | None:
        return self._failing(True, self.tolerance)

    @property
    def false_alarms(self) -> float | None:
        return self._failing(False, self.tolerance)

    @property
    def roc(self) -> Roc | None:
        if not (self._of(True) and self._of(False)):
            return None
        return roc_curve([part.deviation for part in self.parts], [part.is_defective for part in self.parts])

    def figures(self) -> list[Figure]:
        rows = []
        if defective := len(self._of(True)):
            rows.append(Figure("caught", percent(self.caught), f"of {defective:,} defective parts failed"))
        if good := len(self._of(False)):
            rows.append(Figure("false alarms", percent(self.false_alarms), f"of {good:,} good parts failed"))
        if roc := self.roc:
            rows.append(Figure("ROC integral", f"{roc.integral:.4f}", "1 is perfect, 0.5 is chance"))
        return rows

    def to_json(self) -> dict[str, Any]:
        def listed(parts: Sequence[InspectedPart]) -> list[dict[str, Any]]:
            return [{"source": part.name} | part.inspection.to_json() for part in parts]

        return {
            "method": self.method,
            "tolerance": self.tolerance,
            "good": len(self._of(False)),
            "defective": len(self._of(True)),
            "caught": self.caught,
            "false_alarms": self.false_alarms,
            "roc_integral": roc.integral if (roc := self.roc) else None,
            "median_ms": round(1000 * float(np.median([one.seconds for one in self.parts])), 2) if self.parts else None,
            "misses": listed(self.misses),
            "alarms": listed(self.alarms),
            "errors": [{"source": name, "error": message} for name, message in self.failures],
        }

    def write_report(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """One HTML page that needs no other file and no network. Only `force` overwrites a file."""
        write_file(path, encoded(page(f"{self.gallery}: evaluation", tag("body", *self._sections()))), force)

    def _sections(self) -> Iterator[Html]:
        def drawings(parts: Sequence[InspectedPart]) -> Html:
            cells = ((image(one.drawing or b"", one.name), tag("p.source", tag("bdi", one.name))) for one in parts)
            return tag("div.frames", *(tag("div", *cell) for cell in cells))

        def row(tolerance: float) -> list[Html]:
            texts = f"{tolerance:g}", percent(self._failing(True, tolerance)), percent(self._failing(False, tolerance))
            return [tag("b" if tolerance == self.tolerance else "span", text) for text in texts]

        facts = tag("ul.facts", tag("li", f"method {self.method}"), tag("li", f"tolerance {self.tolerance:g}"))
        yield tag("header", tag("p.brand", "viewmatch evaluation of inspection"), tag("h1", self.gallery), facts)
        tiles = ((tag("h3", name), tag("strong", value), tag("p", text)) for name, value, text in self.figures())
        yield tag("div.tiles", *(tag("div.tile", *tile) for tile in tiles))
        rows = table(("tolerance", "caught", "false alarms"), map(row, sorted({*TOLERANCES, self.tolerance})))
        yield card("Other tolerances", "What --tolerance would give. The one in use is bold.", rows)
        for title, text, parts in (
            ("Misses", "Defective parts that passed.", self.misses),
            ("False alarms", "Good parts that failed. Teach one as good, and it passes.", self.alarms),
        ):
            if parts:
                yield card(f"{title} ({len(parts):,})", text, *folded(parts, drawings))
        if self.failures:
            unread = folded(self.failures, lambda rows: tag("ul", *(tag("li", ": ".join(row)) for row in rows)))
            yield card(f"Could not be tested ({len(self.failures):,})", "These count in no figure.", *unread)

    def _of(self, is_defective: bool) -> list[InspectedPart]:
        return [part for part in self.parts if part.is_defective == is_defective]

    def _failing(self, is_defective: bool, tolerance: float) -> float | None:
        return share(part.deviation > tolerance / self.tolerance for part in self._of(is_defective))
