"""The sources of a batch, as one lazy stream."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby, islice
from pathlib import Path

from viewmatch.batch.drawing_files import is_drawing
from viewmatch.errors import SourceError, UsageError
from viewmatch.media.frames import clean_every
from viewmatch.media.sources import Failure, Item, walk
from viewmatch.media.transform import clean_box

SourcePath = str | os.PathLike[str]
Sources = SourcePath | Iterable[SourcePath]
"""Pictures, videos, folders and manifests: one, or any number."""
NAMED_FOLDERS = 5


def each_source(sources: Sources) -> Iterable[SourcePath]:
    return [sources] if isinstance(sources, str | os.PathLike) else sources


def items_of(
    sources: Sources,
    box: Sequence[float] | None = None,
    output: SourcePath | None = None,
    label_level: int | None = None,
    every: float | None = None,
    **labelling: bool,
) -> Iterator[Item | Failure]:
    """Each item, with `box` in place of its own. Drawings in an `output` folder inside a source are passed over.

    `every` is the seconds between the frames of a video, and `labelling` is as in `walk`.
    """
    region, every = None if box is None else clean_box(box), clean_every(every)
    for source in each_source(sources):
        drawings = None if output is None else _inside(source, output)
        for item in walk([os.fspath(source)], label_level, **labelling):
            if isinstance(item, Failure):
                yield item
            elif not (drawings and item.relative.is_relative_to(drawings) and is_drawing(item.path)):
                yield item._replace(box=region or item.box, every=every)


def items_to_teach(
    sources: Sources, box: Sequence[float] | None, label: str | None, label_level: int | None, label_from_name: bool
) -> Iterator[Item | Failure]:
    """The items to teach. Without `label`, annotated boxes are used, and a picture that has none is skipped."""
    if label is not None and label_from_name:
        raise UsageError("give --label or --label-from-name, not both")
    if label is None and label_level is None and not label_from_name:
        sources = list(each_source(sources))
        refuse_namesake_folders(sources)
    items = items_of(sources, box, label_level=label_level, labelled=label is None, label_from_name=label_from_name)
    return (item for item in items if isinstance(item, Failure) or item.label or not item.is_annotated)


def refuse_namesake_folders(sources: Iterable[SourcePath]) -> None:
    """Refuse folders such as mug/front and jar/front, which would share a label, perhaps by mistake."""
    folders: dict[str, dict[str, Path]] = defaultdict(dict)
    items = (item for item in items_of(filter(os.path.isdir, sources), labelled=True) if isinstance(item, Item))
    items = (item for item in items if not item.is_annotated)
    for (label, folder), _ in groupby(items, lambda item: (item.label, item.path.parent)):
        if label:
            folders[label].setdefault(os.path.realpath(folder), folder)
    for label, namesakes in folders.items():
        if len(namesakes) > 1:
            named = [str(folder) for folder in islice(namesakes.values(), NAMED_FOLDERS)]
            if more := len(namesakes) - len(named):
                named.append(f"{more} more")
            raise UsageError(
                f"the folders {', '.join(named[:-1])} and {named[-1]} would share the label {label!r}; say with"
                " --label-level which folder is the label: 0 is the one given, 1 those in it, and so on"
            )


def count_answers(item: Item | Failure) -> int:
    """How many answers an item gives: one for a picture or a failure, and one for each frame of a video."""
    if isinstance(item, Item) and item.is_video:
        from viewmatch.media.video import count_frames

        with suppress(SourceError):
            return count_frames(item.path)
    return 1


def _inside(source: SourcePath, output: SourcePath) -> Path | None:
    if not os.path.isdir(source):  # noqa: PTH112 (`Path.is_dir` raises for a name that is too long)
        return None
    outer, inner = Path(os.path.realpath(source)), Path(os.path.realpath(output))
    if inner == outer:
        raise UsageError(f"the drawings would take the names of the pictures in {source}; choose another folder")
    return inner.relative_to(outer) if outer in inner.parents else None
