"""`viewmatch search`."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from viewmatch.cli import options
from viewmatch.cli.answers import percent
from viewmatch.cli.index import IndexArgument
from viewmatch.cli.output import box_text, complain, print_json, print_table, say
from viewmatch.cli.output_files import check_output
from viewmatch.errors import UsageError
from viewmatch.media.frames import clock_text

if TYPE_CHECKING:
    from viewmatch.archive import Searched


def search(
    archive: IndexArgument,
    sources: Annotated[
        list[str] | None,
        typer.Argument(metavar="QUERY", help="What to find: pictures, folders, manifests or a gallery."),
    ] = None,
    box: options.BoxOption = None,
    labels: Annotated[
        list[str] | None,
        typer.Option(
            "--label", metavar="LABEL", help="Find this label of the gallery (default: all). May be repeated."
        ),
    ] = None,
    top: Annotated[int, typer.Option("--top", min=1, metavar="N", help="The number of hits for each query.")] = 10,
    as_json: options.JsonOption = False,
    report: Annotated[
        Path | None,
        typer.Option("--report", metavar="OUT.html", help="Write an HTML page of thumbnails that link to the files."),
    ] = None,
    force: options.ForceOption = False,
) -> None:
    """Find an object or a place in the photos and videos of an index. The best hit comes first.

    Examples:
      viewmatch search family.index cover.jpg
      viewmatch search family.index desk.jpg --box 410,220,180,200 --report hits.html
      viewmatch search family.index things.gallery --label mug --top 50
    """
    from viewmatch.archive import Archive, search_many

    if not sources:
        raise UsageError("say what to find: a picture, or a gallery with --label")
    if report is not None:
        check_output(report, "report", (".html", ".htm"), force, [archive, *sources])
    kept, faults = [], 0

    def reported(results: "Iterator[Searched]") -> "Iterator[Searched]":
        nonlocal faults
        for result in results:
            if result.error is not None:
                complain(f"{result.source}: {result.error}")
                faults += 1
            if report is not None:
                kept.append(result)
            yield result

    with closing(search_many(Archive(archive), sources, box=box, labels=labels or None, top=top)) as results:
        if as_json:
            for result in reported(results):
                print_json(result.to_json())
        else:
            titles = ["query", "confidence", "source", "time", "box"]
            print_table(titles, (row for result in reported(results) for row in _rows_of(result)))
    if report is not None:
        from viewmatch.archive.report import write_report

        write_report(report, kept, archive.name, force=force)
        say(f"The report is in {report}.")
    if faults:
        raise typer.Exit(1)


def _rows_of(result: "Searched") -> Iterator[list[str]]:
    for hit in result.hits:
        time = "-" if hit.start is None or hit.end is None else f"{clock_text(hit.start)}-{clock_text(hit.end)}"
        yield [result.label or result.source, percent(hit.confidence), hit.source, time, box_text(hit.box)]
