"""A heat map of each picture and each frame, written into a folder."""

from collections.abc import Generator, Mapping
from functools import partial
from typing import Any

from viewmatch.batch.answer import Answer
from viewmatch.batch.many import answers
from viewmatch.batch.questions import HeatMap
from viewmatch.batch.sources import SourcePath, Sources, items_of
from viewmatch.errors import GalleryError
from viewmatch.gallery import Gallery
from viewmatch.matching.bayes import all_priors
from viewmatch.media.labels import clean_label
from viewmatch.recognition.methods import make_method
from viewmatch.recognition.receptive_fields_matcher import clean_priors


def draw_heat_maps(
    gallery: Gallery,
    sources: Sources,
    folder: SourcePath,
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
    return answers(
        gallery, HeatMap(label, priors, settings), sources, partial(items_of, output=folder), folder, force, None, None
    )
