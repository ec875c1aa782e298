"""`viewmatch inspect`."""

from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from viewmatch.cli import options
from viewmatch.cli.answers import print_answers
from viewmatch.cli.output import box_text, counted, say
from viewmatch.recognition.methods import DEFAULT_METHOD

if TYPE_CHECKING:
    from viewmatch.batch import Answer

FAILED_STATUS = 3
"""The exit status with `--check` if a part fails. 1 and 2 mean that the command itself went wrong."""
LISTED_DEFECTS = 3


def inspect(
    gallery: options.GalleryArgument,
    sources: options.SourcesArgument,
    as_json: options.JsonOption = False,
    label: Annotated[
        list[str] | None, typer.Option("--label", metavar="LABEL", help="The part that is expected. May be repeated.")
    ] = None,
    box: options.BoxOption = None,
    tolerance: options.ToleranceOption = 1.0,
    draw: Annotated[
        Path | None, typer.Option("--draw", metavar="FOLDER", help="Write the pictures with their defects marked.")
    ] = None,
    check: Annotated[bool, typer.Option("--check", help=f"Exit with status {FAILED_STATUS} if a part fails.")] = False,
    method: options.LocatingMethodOption = DEFAULT_METHOD,
    force: options.ForceOption = False,
    jobs: options.JobsOption = None,
    scheduler: options.SchedulerOption = None,
) -> None:
    """Find the defects of the part in each picture or video frame, by comparing it with the taught good parts.

    Examples:
      viewmatch teach parts.gallery good --label bottle
      viewmatch inspect parts.gallery today --draw marked
      viewmatch inspect parts.gallery next.jpg --label bottle --check --json
    """
    from viewmatch.batch import inspect_many
    from viewmatch.gallery import Gallery

    passed = inspected = 0

    def counting(answers: "Generator[Answer, None, None]") -> "Generator[Answer, None, None]":
        nonlocal passed, inspected
        with closing(answers):
            for answer in answers:
                if answer.inspection is not None:
                    passed, inspected = passed + answer.inspection.passed, inspected + 1
                yield answer

    with Gallery(gallery, create=False) as opened:
        answers = inspect_many(
            opened,
            sources,
            label=label or None,
            box=box,
            tolerance=tolerance,
            method=method,
            draw=draw,
            force=force,
            jobs=jobs,
            scheduler=scheduler,
        )
        titles = ["label", "result", "deviation", "defects"]
        all_done = print_answers(counting(answers), sources, draw, as_json=as_json, titles=titles, rows_of=_rows_of)
    if inspected > 1 and not as_json:
        say(f"{passed:,} of {counted(inspected, 'part')} passed.")
    if not all_done:
        raise typer.Exit(1)
    if check and not 0 < passed == inspected:
        raise typer.Exit(FAILED_STATUS)


def _rows_of(answer: "Answer") -> list[list[str]]:
    found = answer.inspection
    assert found is not None
    boxes = [box_text(defect.box) for defect in found.defects[:LISTED_DEFECTS]]
    if more := len(found.defects) - len(boxes):
        boxes.append(f"and {more} more")
    return [[found.label or "-", found.verdict, found.shown_deviation or "-", " ".join(boxes) or "-"]]
