"""What `recognize` and `locate` share: printing a batch's answers as they come."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from viewmatch.cli.output import complain, counted, print_json, print_table, progress_of, say
from viewmatch.errors import UsageError

if TYPE_CHECKING:
    from viewmatch.batch import Answer

Rows = Callable[["Answer"], Iterable[Sequence[object]]]


def print_answers(
    answers: "Generator[Answer, None, None]",
    sources: Sequence[str],
    folder: Path | None,
    *,
    as_json: bool,
    titles: Sequence[str],
    rows_of: Rows,
) -> bool:
    """Print JSON lines, or a table with the source before `titles`. Returns whether all was done."""
    from viewmatch.batch.sources import count_answers, items_of

    faults = drawings = 0

    def total() -> int:
        with suppress(UsageError):  # The answers raise it too.
            return sum(map(count_answers, items_of(sources, output=folder)))
        return 0

    def reported(advance: Callable[[], None]) -> Iterator["Answer"]:
        nonlocal faults, drawings
        for answer in answers:
            if fault := answer.error or answer.drawing_error:
                complain(f"{_place(answer)}: {fault}")
                faults += 1
            drawings += answer.drawing is not None
            advance()
            yield answer

    with closing(answers), progress_of("Looking", total) as advance:
        if as_json:
            for answer in reported(advance):
                print_json(answer.to_json())
        else:
            good = (answer for answer in reported(advance) if answer.error is None)
            print_table(["source", *titles], ([_place(answer), *row] for answer in good for row in rows_of(answer)))
    if drawings:
        say(f"Wrote {counted(drawings, 'picture')} to {folder}.")
    return not faults


def percent(confidence: float | None) -> str:
    """Rounded down, so that neither 100% nor a threshold is shown before it is reached."""
    return "-" if confidence is None else f"{int(confidence * 100)}%"


def _place(answer: "Answer") -> str:
    return answer.source if answer.frame is None else f"{answer.source} frame {answer.frame}"
