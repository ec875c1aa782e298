"""`viewmatch heatmap`: where in a picture each taught object probably is."""

from collections.abc import Iterator
from contextlib import closing
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from viewmatch.cli.options import (
    BinsOption,
    FiltersOption,
    ForceOption,
    GalleryArgument,
    NormalizationOption,
    RotationsOption,
    ScalesOption,
    SourcesArgument,
    parse_probability,
)
from viewmatch.cli.output import complain, print_line, printable
from viewmatch.errors import GalleryError, SourceError, UsageError, ViewmatchError
from viewmatch.media.labels import clean_label

if TYPE_CHECKING:
    from viewmatch.media.picture import Picture
    from viewmatch.media.sources import Item

DRAWN_SIDE = 1600


def heatmap(
    gallery: GalleryArgument,
    sources: SourcesArgument,
    out: Annotated[Path, typer.Option("--out", metavar="FOLDER", help="Write the heat maps here.")],
    label: Annotated[
        str | None,
        typer.Option("--label", metavar="LABEL", help="Show this label's probability, not the most probable label."),
    ] = None,
    prior: Annotated[
        list[str] | None,
        typer.Option("--prior", metavar="LABEL=P", help="A label's prior probability. The others share the rest."),
    ] = None,
    filters: FiltersOption = None,
    bins: BinsOption = None,
    normalization: NormalizationOption = None,
    scales: ScalesOption = None,
    rotations: RotationsOption = None,
    force: ForceOption = False,
) -> None:
    """Draw how probable each taught label is across a picture, by Bayes' rule on receptive fields.

    Examples:
      viewmatch heatmap things.gallery shelf.jpg --out maps
      viewmatch heatmap things.gallery shelf.jpg --out mugs --label mug --prior mug=0.2
    """
    from viewmatch.batch.output_folder import FORMATS, OutputFolder, drawing_name
    from viewmatch.drawing.heat_map import heat_map
    from viewmatch.gallery import Gallery
    from viewmatch.matching.bayes import all_priors
    from viewmatch.media.sources import Failure, walk
    from viewmatch.media.transform import shrink
    from viewmatch.recognition.methods import make_method

    priors = _parse_priors(prior or [])
    settings = {"filters": filters, "bins": bins, "normalization": normalization}
    settings |= {"scales": scales, "rotations": rotations}
    make_method("receptive-fields", **settings)  # A wrong call is refused before any folder is made.
    failed = False
    with Gallery(gallery, create=False) as opened:
        taught = [info.label for info in opened.labels()]
        if len(taught) < 2:
            raise GalleryError("a heat map weighs labels against each other; teach at least two, such as the backdrop")
        if label is not None and clean_label(label) not in taught:
            raise GalleryError(f"{gallery} has no label {label!r}")
        all_priors(taught, priors, taught)
        with closing(OutputFolder(out, force)) as folder:
            # Listed first, or maps that are written inside a source folder would be mapped in their turn.
            for item in list(walk(sources)):
                try:
                    if isinstance(item, Failure):
                        raise SourceError(item.message)
                    for frame, picture in _pictures(item):
                        try:
                            chances = opened.probability_map(picture, priors=priors, **settings)
                        except SourceError as error:  # One black frame does not end a video.
                            complain(f"{item.name}{'' if frame is None else f', frame {frame}'}: {error}")
                            failed = True
                            continue
                        drawing = heat_map(shrink(picture, DRAWN_SIDE).pixels, chances, label)
                        drawing.save(file := BytesIO(), FORMATS[drawing_name(item, frame).suffix.lower()], quality=90)
                        print_line(printable(folder.write(item, frame, file.getvalue())))
                except (GalleryError, UsageError):
                    raise
                except ViewmatchError as error:
                    complain(f"{item.name}: {error}")
                    failed = True
    if failed:
        raise typer.Exit(1)


def _parse_priors(texts: list[str]) -> dict[str, float]:
    priors: dict[str, float] = {}
    for text in texts:
        name, equals, number = text.rpartition("=")  # The label itself may hold a "=".
        if not equals:
            raise UsageError(f"the prior {text!r} is not LABEL=P, such as mug=0.2")
        if (name := clean_label(name)) in priors:
            raise UsageError(f"there are two priors for {name!r}")
        priors[name] = parse_probability(number)
    return priors


def _pictures(item: "Item") -> Iterator[tuple[int | None, "Picture"]]:
    from viewmatch.media.reading import read_picture

    if item.is_video:
        from viewmatch.media.video import read_video

        yield from ((frame.index, read_picture(frame.picture, box=item.box)) for frame in read_video(item.path))
    else:
        yield None, read_picture(item.path, box=item.box, side=DRAWN_SIDE)
