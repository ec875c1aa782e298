"""`viewmatch heatmap`: where in a picture each taught object probably is."""

from pathlib import Path
from typing import Annotated

import typer

from viewmatch.cli.answers import print_answers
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
from viewmatch.errors import UsageError
from viewmatch.media.labels import clean_label


def heatmap(
    gallery: GalleryArgument,
    sources: SourcesArgument,
    out: Annotated[Path, typer.Option("--out", metavar="FOLDER", help="Write the heat maps here.")],
    label: Annotated[
        str | None,
        typer.Option("--label", metavar="LABEL", help="Draw this label's probability instead of the best label."),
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
    """Draw each label's probability across a picture, by Bayes' rule on receptive field histograms.

    Examples:
      viewmatch heatmap things.gallery shelf.jpg --out maps
      viewmatch heatmap things.gallery shelf.jpg --out mugs --label mug --prior mug=0.2
    """
    from viewmatch.batch.heat_maps import draw_heat_maps
    from viewmatch.gallery import Gallery

    priors = _parse_priors(prior or [])
    with Gallery(gallery, create=False) as opened:
        answers = draw_heat_maps(
            opened,
            sources,
            out,
            label=label,
            priors=priors,
            force=force,
            filters=filters,
            bins=bins,
            normalization=normalization,
            scales=scales,
            rotations=rotations,
        )
        done = print_answers(
            answers, sources, out, as_json=False, titles=["heat map"], rows_of=lambda answer: [[answer.drawing or "-"]]
        )
    if not done:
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
