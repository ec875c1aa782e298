"""`viewmatch locate`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from viewmatch.cli import options
from viewmatch.cli.answers import percent, print_answers, written_as_coco
from viewmatch.cli.output import pose_text
from viewmatch.recognition.methods import DEFAULT_METHOD

if TYPE_CHECKING:
    from viewmatch.batch import Answer


def locate(
    gallery: options.GalleryArgument,
    sources: options.SourcesArgument,
    as_json: options.JsonOption = False,
    draw: Annotated[
        Path | None, typer.Option("--draw", metavar="FOLDER", help="Write the pictures with their boxes and labels.")
    ] = None,
    explain: Annotated[
        Path | None,
        typer.Option(
            "--explain",
            metavar="FOLDER",
            help="Draw each detection beside its view, and the best rejected candidates with their reasons.",
        ),
    ] = None,
    coco: Annotated[
        Path | None, typer.Option("--coco", metavar="OUT.json", help="Write the boxes to a COCO file.")
    ] = None,
    every: options.EveryOption = None,
    hits_only: options.HitsOnlyOption = False,
    box: options.BoxOption = None,
    camera: options.CameraOption = None,
    distance: options.DistanceOption = None,
    angles: options.AnglesOption = None,
    scales: options.ScaleRangeOption = None,
    labels: options.LabelsOption = None,
    limit: options.LimitOption = None,
    min_confidence: options.MinConfidenceOption = None,
    method: options.LocatingMethodOption = DEFAULT_METHOD,
    force: options.ForceOption = False,
    jobs: options.JobsOption = None,
    scheduler: options.SchedulerOption = None,
) -> None:
    """Find every taught object in each picture or video frame, and say where it is.

    Examples:
      viewmatch locate things.gallery shelf.jpg
      viewmatch locate things.gallery photos --json --draw found
      viewmatch locate things.gallery shelf.jpg --explain why
      viewmatch locate things.gallery walk.mp4 --every 0.5 --hits-only
      viewmatch locate things.gallery instances_val.json --coco results.json
      viewmatch locate buttons.gallery screen.png --angles 0 --scales 1 --label Save --limit 1
      viewmatch locate things.gallery bench.jpg --camera camera.yaml --json
    """
    from viewmatch.batch import locate_many
    from viewmatch.gallery import Gallery

    with Gallery(gallery, create=False) as opened:
        answers = locate_many(
            opened,
            sources,
            box=box,
            camera=camera,
            distance=distance,
            angles=angles,
            scales=scales,
            labels=labels or None,
            limit=limit,
            method=method,
            min_confidence=min_confidence,
            every=every,
            draw=draw,
            explain=explain,
            draw_hits_only=hits_only,
            force=force,
            jobs=jobs,
            scheduler=scheduler,
        )
        titles = ["label", "confidence", "box", "pose", *["pose confidence", "translation (mm)"] * (camera is not None)]
        rows_of = partial(_rows_of, columns=len(titles))
        if coco is not None:
            answers = written_as_coco(answers, coco, opened, sources, force)
        if not print_answers(
            answers, sources, draw or explain, as_json=as_json, titles=titles, rows_of=rows_of, hits_only=hits_only
        ):
            raise typer.Exit(1)


def _rows_of(answer: "Answer", columns: int) -> list[list[str]]:
    """A box is written as `--box` takes it."""
    rows = [
        [
            found.label,
            percent(found.confidence),
            ",".join(str(round(n)) for n in found.box),
            pose_text(found.pose) or "-",
            "-" if found.pose_confidence is None else percent(found.pose_confidence),
            ",".join(f"{n:z.1f}" for n in found.translation or ()) or "-",
        ]
        for found in answer.detections or []
    ]
    return [row[:columns] for row in rows or [["(nothing)", "-", "-", "-", "-", "-"]]]
