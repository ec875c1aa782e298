"""A heat map of each picture and each frame, written into a folder."""

from collections.abc import Generator, Mapping
from contextlib import closing
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

from viewmatch.batch.answer import Answer
from viewmatch.batch.output_folder import FORMATS, OutputFolder, drawing_name
from viewmatch.batch.questions import frames_of
from viewmatch.batch.sources import Source, Sources, items_of
from viewmatch.drawing.heat_map import heat_map
from viewmatch.errors import GalleryError, SourceError, ViewmatchError
from viewmatch.gallery import Gallery
from viewmatch.matching.bayes import all_priors
from viewmatch.media.frames import Frame
from viewmatch.media.labels import clean_label
from viewmatch.media.reading import read_picture
from viewmatch.media.sources import Failure, Item
from viewmatch.media.transform import shrink
from viewmatch.recognition.methods import make_method
from viewmatch.recognition.receptive_fields_matcher import clean_priors

DRAWN_SIDE = 1600


def draw_heat_maps(
    gallery: Gallery,
    sources: Sources,
    folder: Source,
    *,
    label: str | None = None,
    priors: Mapping[str, float] | None = None,
    force: bool = False,
    **settings: Any,
) -> Generator[Answer, None, None]:
    """Draw `Gallery.probability_map` of each source, as the result is iterated: of `label`, or of every label."""
    # All that can be wrong with the call is refused before a folder is made.
    make_method("receptive-fields", **settings)
    taught = [info.label for info in gallery.labels()]
    if len(taught) < 2:
        raise GalleryError("a heat map weighs labels against each other; teach at least two, such as the backdrop")
    if label is not None and clean_label(label) not in taught:
        raise GalleryError(f"{gallery.path} has no label {label!r}")
    all_priors(taught, clean_priors(priors), taught)

    def drawn(item: Item, frame: Frame | None, output: OutputFolder) -> Answer:
        answer = Answer(item.name) if frame is None else Answer(item.name, frame.index, frame.time)
        try:
            picture = read_picture(item.path if frame is None else frame.picture, side=DRAWN_SIDE)
            chances = gallery.probability_map(picture, priors=priors, **settings)
        except SourceError as error:
            return replace(answer, error=str(error))
        image = heat_map(shrink(picture, DRAWN_SIDE).pixels, chances, label)
        image.save(file := BytesIO(), FORMATS[drawing_name(item, answer.frame).suffix.lower()], quality=90)
        try:
            return replace(answer, drawing=output.write(item, answer.frame, file.getvalue()))
        except ViewmatchError as error:
            return replace(answer, drawing_error=str(error))

    with closing(OutputFolder(Path(folder), force)) as output:
        for item in items_of(sources, output=folder):
            if isinstance(item, Failure):
                yield Answer(item.name, error=item.message)
                continue
            for frame in frames_of(item):
                if isinstance(frame, SourceError):
                    yield Answer(item.name, error=str(frame))
                else:
                    yield drawn(item, frame, output)
