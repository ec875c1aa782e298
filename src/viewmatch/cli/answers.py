"""Printing the answers of `recognize`, `locate`, `inspect` and `heatmap` as they arrive."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from viewmatch.cli.output import complain, counted, print_json, print_table, progress_of, say
from viewmatch.cli.output_files import check_output
from viewmatch.errors import UsageError
from viewmatch.media.frames import clock_text

if TYPE_CHECKING:
    from viewmatch.batch import Answer
    from viewmatch.gallery import Gallery

Rows = Callable[["Answer"], Iterable[Sequence[object]]]


def print_answers(
    answers: "Generator[Answer, None, None]",
    sources: Sequence[str],
    folder: Path | None,
    *,
    as_json: bool,
    titles: Sequence[str],
    rows_of: Rows,
    hits_only: bool = False,
) -> bool:
    """Print JSON lines, or a table whose columns are the source and `titles`. Returns whether there was no error."""
    from viewmatch.batch.sources import count_answers, items_of

    faults = drawings = 0

    def total() -> int:
        with suppress(UsageError):  # The answers raise it too.
            return sum(map(count_answers, items_of(sources, output=folder)))
        return 0

    def reported(advance: Callable[[int], None]) -> Iterator["Answer"]:
        nonlocal faults, drawings
        last = None
        for answer in answers:
            if fault := answer.error or answer.drawing_error:
                complain(f"{_place(answer)}: {fault}")
                faults += 1
            drawings += answer.drawing is not None
            # The bar counts frames, also those that `--every` passes over.
            advance(answer.frame - last if answer.frame and last is not None and answer.frame > last else 1)
            last = answer.frame
            if answer.is_hit or answer.error or not hits_only:
                yield answer

    with closing(answers), progress_of("Looking", total) as advance:
        if as_json:
            for answer in reported(advance):
                print_json(answer.to_json())
        else:
            good = (answer for answer in reported(advance) if answer.error is None)
            print_table(["source", *titles], ([_moment(answer), *row] for answer in good for row in rows_of(answer)))
    if drawings:
        say(f"Wrote {counted(drawings, 'picture')} to {folder}.")
    return not faults


def written_as_coco(
    answers: "Generator[Answer, None, None]", path: Path, gallery: "Gallery", sources: Sequence[str], force: bool
) -> "Generator[Answer, None, None]":
    """Pass the answers through, and write them as a COCO file after the last one."""
    from viewmatch.batch.coco_results import CocoResults
    from viewmatch.media.writing import write_file

    check_output(path, "COCO file", (".json",), force, [gallery.path, *sources])
    truths = [source for source in sources if source.lower().endswith(".json")]
    if truths and len(sources) > 1:
        raise UsageError("results take their ids from one COCO file, so that must be the only source")
    labels = [info.label for info in gallery.labels() if info.kind == "object"]
    results = CocoResults(truths[0] if truths else None, labels, path.parent)
    with closing(answers):
        for answer in answers:
            results.add(answer)
            yield answer
    write_file(path, results.content(), force)
    if results.unlisted:
        say(f"Left out of {path}, since they are no category of {truths[0]}: {', '.join(sorted(results.unlisted))}.")


def percent(confidence: float | None) -> str:
    """Format a confidence, rounded down so that neither 100% nor a threshold is shown before it is reached."""
    return "-" if confidence is None else f"{int(confidence * 100)}%"


def _place(answer: "Answer") -> str:
    return answer.source if answer.frame is None else f"{answer.source} frame {answer.frame}"


def _moment(answer: "Answer") -> str:
    return _place(answer) + ("" if answer.time is None else f" at {clock_text(answer.time)}")
