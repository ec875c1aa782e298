"""`viewmatch index`."""

from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from viewmatch.cli import options
from viewmatch.cli.output import complain, counted, print_json, print_line, printable, progress_of, say

IndexArgument = Annotated[Path, typer.Argument(metavar="ARCHIVE.index", help="The index file.", readable=False)]


def index(
    archive: IndexArgument,
    sources: options.SourcesArgument,
    every: Annotated[
        float | None,
        typer.Option(
            "--every", metavar="SECONDS", help="Keep a video's frames at this interval (default: as last time, or 1)."
        ),
    ] = None,
    as_json: options.JsonOption = False,
    jobs: options.JobsOption = None,
    scheduler: options.SchedulerOption = None,
) -> None:
    """Index photos and videos, so that `search` can find objects and places in them.

    Run it again to add new files, update changed ones and drop deleted ones.

    Examples:
      viewmatch index family.index photos walk.mp4
      viewmatch index camera.index recordings --every 5
    """
    from viewmatch.archive import Archive
    from viewmatch.batch.sources import items_of

    outcomes: Counter[str] = Counter()
    results = Archive(archive).indexing(sources, every=every, jobs=jobs, scheduler=scheduler)
    try:
        with (
            closing(results),
            progress_of("Indexing", lambda: len({item.name for item in items_of(sources)})) as advance,
        ):
            for result in results:
                outcomes[result.outcome] += 1
                if result.error is not None:
                    complain(f"{result.source}: {result.error}")
                if as_json:
                    print_json(result.to_json())
                advance(result.outcome != "dropped")
    except KeyboardInterrupt:
        say("Interrupted. The finished files are kept; run the same command again to continue.")
        raise
    if not as_json:
        others = [
            f"{outcomes[name]:,} {name}" for name in ("renewed", "unchanged", "dropped", "failed") if outcomes[name]
        ]
        print_line(printable(f"{archive}: {', '.join([counted(outcomes['added'], 'file') + ' added', *others])}"))
    if outcomes["failed"]:
        raise typer.Exit(1)
