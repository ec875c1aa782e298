"""The output of `watch` for people: lines of plain text, and a status line at the bottom of the terminal."""

import sys
import time
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Self

from rich.live import Live
from rich.text import Text

from viewmatch.cli.output import counted, messages, pose_text, printable, say
from viewmatch.gallery.watching import Observation


def plain_line(seen: Observation) -> str:
    """The time, the answer, its confidence, its pose and each zone, separated by tabs, without trailing ones."""
    return "\t".join([f"{seen.time:.3f}", *_fields(seen)]).rstrip("\t")


def _fields(seen: Observation) -> list[str]:
    if seen.status:
        return [seen.status]
    if found := seen.inspection:
        return [found.verdict, printable(found.label or ""), found.shown_deviation]
    zones = [printable(f"{name}={state.label or 'unknown'}") for name, state in seen.zones.items()]
    if seen.detections is not None:
        return [printable(", ".join(f"{found.label} #{found.id}" for found in seen.detections) or "nothing"), *zones]
    if seen.label is None:
        return zones if zones and seen.match and not seen.match.candidates else ["unknown", *zones]
    confidence = "" if seen.confidence is None else f"{seen.confidence:.2f}"
    return [printable(seen.label), confidence, pose_text(seen.pose), *zones]


class StatusLine:
    """Shows the newest answer and the frame rate on a terminal. A final summary goes to standard error in any case."""

    def __init__(self) -> None:
        self._latest: Observation | None = None
        self._frames, self._first_clock = 0, 0.0
        self._clocks: deque[float] = deque(maxlen=30)
        # Rich prints redirected lines above its own, which is right only if they were meant for the terminal.
        self._live = Live(
            console=messages, get_renderable=self._text, transient=True, redirect_stdout=sys.stdout.isatty()
        )

    def following(self, observations: Iterable[Observation]) -> Iterator[Observation]:
        for seen in observations:
            self._latest = seen
            if seen.status:
                self._clocks.clear()
            else:
                self._clocks.append(time.monotonic())
                self._first_clock = self._first_clock or self._clocks[-1]
                self._frames += 1
            yield seen

    def __enter__(self) -> Self:
        if messages.is_terminal:
            self._live.start(refresh=True)
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()
        if self._frames:
            say(", ".join([f"watched {counted(self._frames, 'frame')}", *_rate(self._frames, self._first_clock)]))

    def _text(self) -> Text:
        seen, clocks = self._latest, list(self._clocks)
        if seen is None:
            return Text("waiting for the first frame", "dim")
        parts = [*(_rate(len(clocks), clocks[0]) if clocks else ()), f"{seen.time:.1f} s", *filter(None, _fields(seen))]
        return Text("  ".join(parts), "bold red" if seen.status == "offline" else "bold", no_wrap=True)


def _rate(frames: int, first_clock: float) -> list[str]:
    elapsed = time.monotonic() - first_clock
    return [f"{(frames - 1) / elapsed:.1f} frames/s"] if frames > 1 and elapsed > 0 else []
