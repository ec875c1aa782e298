"""Inspection put to the test, on the rows of manifests whose column `defect` says which parts are good."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from viewmatch.drawing.defects import draw_defects
from viewmatch.errors import SourceError
from viewmatch.evaluation.markup import Html, encoded, image, page, table, tag
from viewmatch.evaluation.metrics import share
from viewmatch.evaluation.outcomes import jpeg
from viewmatch.evaluation.roc import Roc, roc_curve
from viewmatch.evaluation.summary import Figure, percent
from viewmatch.gallery.gallery import LOCATE_SIDE, Gallery
from viewmatch.gallery.inspecting import inspecting
from viewmatch.media.picture import Picture
from viewmatch.media.reading import read_picture
from viewmatch.media.sources import Failure, Item, walk
from viewmatch.media.transform import shrink
from viewmatch.media.writing import write_file
from viewmatch.recognition.inspection.results import Inspection
from viewmatch.recognition.method import Method
from viewmatch.recognition.methods import DEFAULT_METHOD

GOOD = frozenset({"", "0", "0.0", "no", "false", "none", "good", "ok"})
"""What the column says of a good part. Anything else, such as 1 or the defect's name, marks a defective one."""
TOLERANCES = (0.7, 0.8, 0.9, 1.0, 1.1, 1.25, 1.5)
DRAWN_SIDE = 480


class InspectedPart(NamedTuple):
    name: str
    is_defective: bool
    inspection: Inspection
    seconds: float
    drawing: bytes | None
    """Only of a miss or a false alarm."""

    @property
    def deviation(self) -> float:
        """A part that is not found deviates most."""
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
        from viewmatch.evaluation.report import _card, _folded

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
        yield _card("Other tolerances", "What --tolerance would give. The one in use is bold.", rows)
        for title, text, parts in (
            ("Misses", "Defective parts that passed.", self.misses),
            ("False alarms", "Good parts that failed. Teach one as good, and it passes.", self.alarms),
        ):
            if parts:
                yield _card(f"{title} ({len(parts):,})", text, *_folded(parts, drawings))
        if self.failures:
            unread = _folded(self.failures, lambda rows: tag("ul", *(tag("li", ": ".join(row)) for row in rows)))
            yield _card(f"Could not be tested ({len(self.failures):,})", "These count in no figure.", *unread)

    def _of(self, is_defective: bool) -> list[InspectedPart]:
        return [part for part in self.parts if part.is_defective == is_defective]

    def _failing(self, is_defective: bool, tolerance: float) -> float | None:
        return share(part.deviation > tolerance / self.tolerance for part in self._of(is_defective))


def marks_defects(sources: Iterable[str | Path]) -> bool:
    """Whether any source is a manifest with a column `defect`."""
    firsts = (next((item for item in walk([source]) if isinstance(item, Item)), None) for source in sources)
    return any(item is not None and item.defect is not None for item in firsts)


def evaluate_inspection(
    gallery: Gallery,
    sources: str | Path | Iterable[str | Path],
    *,
    tolerance: float = 1.0,
    method: str | Method = DEFAULT_METHOD,
    progress: Callable[[], object] = lambda: None,
) -> InspectionEvaluation:
    """Inspect each row, as its label if it has one. A row that cannot be tested goes to the result's `failures`."""
    learned, taught = inspecting(None, tolerance, method).learned, {info.label for info in gallery.labels()}
    parts, failures = [], []
    for item in walk([sources] if isinstance(sources, str | Path) else sources):
        if isinstance(item, Failure):
            failures.append(item)
        elif item.defect is None:
            failures.append(Failure(item.name, "no column `defect` of a manifest says whether it is good"))
        elif item.label is not None and item.label not in taught:
            failures.append(Failure(item.name, f"the gallery has no label {item.label!r}"))
        else:
            inspect = partial(gallery.inspect, label=item.label, box=item.box, tolerance=tolerance, method=method)
            try:
                for name, picture in _pictures(item):
                    parts.append(_inspected(name, picture, item.defect.strip().lower() not in GOOD, inspect))
                    progress()
            except SourceError as error:
                failures.append(Failure(item.name, str(error)))
    return InspectionEvaluation(gallery.path.name, "learned" if learned else DEFAULT_METHOD, tolerance, parts, failures)


def _pictures(item: Item) -> Iterator[tuple[str, Picture]]:
    if not item.is_video:
        yield item.name, read_picture(item.path, side=None if item.box else LOCATE_SIDE)
        return
    from viewmatch.media.video import read_video

    yield from ((f"{item.name}, frame {frame.index}", frame.picture) for frame in read_video(item.path))


def _inspected(name: str, picture: Picture, is_defective: bool, inspect: Callable[..., Inspection]) -> InspectedPart:
    start = time.perf_counter()
    found = inspect(picture)
    seconds, drawing = time.perf_counter() - start, None
    if found.passed == is_defective:
        small = shrink(picture, DRAWN_SIDE)
        drawing = jpeg(draw_defects(small.pixels, found, small.scale))
    return InspectedPart(name, is_defective, replace(found, map=None), seconds, drawing)
