"""`viewmatch recognize`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from viewmatch.cli import options
from viewmatch.cli.answers import percent, print_answers
from viewmatch.cli.output import pose_text, say
from viewmatch.recognition.methods import DEFAULT_METHOD
from viewmatch.recognition.results import Candidate

if TYPE_CHECKING:
    from viewmatch.batch import Answer

JSON_CANDIDATES = 5
TABLE_CANDIDATES = 2


def recognize(
    gallery: options.GalleryArgument,
    sources: options.SourcesArgument,
    as_json: options.JsonOption = False,
    top: Annotated[
        int | None,
        typer.Option(
            "--top",
            parser=options.parse_count,
            metavar="N",
            help=f"List this many of the closest labels (default {JSON_CANDIDATES}, or {TABLE_CANDIDATES} in a table).",
        ),
    ] = None,
    box: options.BoxOption = None,
    every: options.EveryOption = None,
    hits_only: options.HitsOnlyOption = False,
    min_confidence: options.MinConfidenceOption = None,
    explain: Annotated[
        Path | None,
        typer.Option("--explain", metavar="FOLDER", help="Draw each picture beside the closest taught view."),
    ] = None,
    force: options.ForceOption = False,
    jobs: options.JobsOption = None,
    scheduler: options.SchedulerOption = None,
    method: options.MethodOption = DEFAULT_METHOD,
    measure: options.MeasureOption = None,
    features: options.FeaturesOption = None,
    channels: options.ChannelsOption = None,
    filters: options.FiltersOption = None,
    bins: options.BinsOption = None,
    normalization: options.NormalizationOption = None,
    scales: options.ScalesOption = None,
    rotations: options.RotationsOption = None,
) -> None:
    """Name the object or place in each picture or video frame, with its pose, or say that it is unknown.

    Examples:
      viewmatch recognize things.gallery query.jpg
      viewmatch recognize things.gallery photos walk.mp4 --json
      viewmatch recognize things.gallery query.jpg --explain why
      viewmatch recognize things.gallery query.jpg --method p-channels
    """
    from viewmatch.batch import recognize_many
    from viewmatch.gallery import Gallery

    chosen = options.chosen_method(method, measure, features, channels, filters, bins, normalization, scales, rotations)
    any_unknown = False

    def rows_of(answer: "Answer") -> list[list[str]]:
        nonlocal any_unknown
        match = answer.match
        assert match is not None
        any_unknown |= match.label is None
        zones = [
            [
                f"{name}: {state.label or '(unknown)'}",
                percent(state.confidence if state.label else None),
                "-",
                f"{state.closest} {state.confidence:.2f}" if state.closest else "-",
            ]
            for name, state in match.zones.items()
            if state.closest  # Not those of other cameras.
        ]
        if zones and not match.candidates:
            return zones
        closest = _scores_text(match.candidates[: top or TABLE_CANDIDATES])
        confidence = percent(match.confidence if match.label else None)
        return [[match.label or "(unknown)", confidence, pose_text(match.pose) or "-", closest], *zones]

    with Gallery(gallery, create=False) as opened:
        answers = recognize_many(
            opened,
            sources,
            top=top or JSON_CANDIDATES,
            box=box,
            method=chosen,
            min_confidence=min_confidence,
            every=every,
            explain=explain,
            draw_hits_only=hits_only,
            force=force,
            jobs=jobs,
            scheduler=scheduler,
        )
        titles = ["label", "confidence", "pose", "closest"]
        done = print_answers(
            answers, sources, explain, as_json=as_json, titles=titles, rows_of=rows_of, hits_only=hits_only
        )
        if any_unknown and any(label.kind == "object" for label in opened.labels()):
            say("If a taught object is only a small part of the frame, find it with `viewmatch locate`, or use --box.")
    if not done:
        raise typer.Exit(1)


def _scores_text(candidates: Sequence[Candidate]) -> str:
    """Two decimals, or more for the measures whose scores are all small."""
    decimals = 2 if any(abs(each.score) >= 0.1 for each in candidates) else 5
    return ", ".join(f"{each.label} {each.score:z.{decimals}f}" for each in candidates) or "-"
