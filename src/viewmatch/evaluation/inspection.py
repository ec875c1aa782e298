"""Evaluating inspection on manifests whose column `defect` says which parts are good."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from viewmatch.drawing.defects import draw_defects
from viewmatch.errors import SourceError
from viewmatch.evaluation.inspection_result import InspectedPart, InspectionEvaluation
from viewmatch.evaluation.thumbnails import jpeg
from viewmatch.gallery.gallery import LOCATE_SIDE, Gallery
from viewmatch.gallery.inspecting import inspecting
from viewmatch.media.picture import Picture
from viewmatch.media.reading import read_picture
from viewmatch.media.sources import Failure, Item, walk
from viewmatch.media.transform import shrink
from viewmatch.recognition.inspection.results import Inspection
from viewmatch.recognition.method import Method
from viewmatch.recognition.methods import DEFAULT_METHOD

GOOD = frozenset({"", "0", "0.0", "no", "false", "none", "good", "ok"})
"""The values of that column for a good part. Anything else, such as 1 or a defect's name, marks a defective one."""
DRAWN_SIDE = 480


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
    """Inspect each row, expecting its label if it has one. Rows that cannot be tested are listed in `failures`."""
    learned, taught = inspecting(None, tolerance, method).learned, {info.label for info in gallery.labels()}
    parts, failures = [], []
    for item in walk([sources] if isinstance(sources, str | Path) else sources):
        if isinstance(item, Failure):
            failures.append(item)
        elif item.defect is None:
            failures.append(Failure(item.name, "it is not a row of a manifest with a column `defect`"))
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
