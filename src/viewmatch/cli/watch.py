"""`viewmatch watch`: answers over time, from a camera, a URL, a video file or a folder of frames."""

import os
import select
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from viewmatch.cli.options import (
    SEARCH_PANEL,
    AnglesOption,
    BinsOption,
    BoxOption,
    CameraOption,
    ChannelsOption,
    DistanceOption,
    FeaturesOption,
    FiltersOption,
    ForceOption,
    GalleryArgument,
    InspectOption,
    LabelsOption,
    LimitOption,
    MeasureOption,
    MethodOption,
    MinConfidenceOption,
    NormalizationOption,
    RotationsOption,
    ToleranceOption,
    chosen_method,
    parse_count,
    parse_numbers,
)
from viewmatch.cli.output import print_json, print_line
from viewmatch.cli.output_files import is_same_file
from viewmatch.errors import SourceError, UsageError
from viewmatch.media.addresses import without_secrets
from viewmatch.media.picture import Box
from viewmatch.recognition.methods import DEFAULT_METHOD

if TYPE_CHECKING:
    from viewmatch.gallery.watching import Observation
    from viewmatch.media.recording import Recording

RECORDED_SIDE = 1920


def watch(
    context: typer.Context,
    gallery: GalleryArgument,
    stream: Annotated[
        str,
        typer.Argument(
            metavar="STREAM", help="A camera's number or device, an RTSP or HTTP URL, a video, or a folder of frames."
        ),
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each frame.")] = False,
    only_changes: Annotated[
        bool, typer.Option("--changes", help="Print a line only when the label, a zone or the set of objects changes.")
    ] = False,
    locate: Annotated[bool, typer.Option("--locate", help="Detect and track objects. Zones are reported too.")] = False,
    inspect: InspectOption = False,
    tolerance: ToleranceOption = 1.0,
    box: BoxOption = None,
    camera: CameraOption = None,
    distance: DistanceOption = None,
    angles: AnglesOption = None,
    labels: LabelsOption = None,
    limit: LimitOption = None,
    record: Annotated[
        Path | None, typer.Option("--record", metavar="OUT.mp4", help="Write a video with the answers drawn in.")
    ] = None,
    force: ForceOption = False,
    trust: Annotated[
        str | None,
        typer.Option(
            "--trust", metavar="FILE.pem", help="Trust this certificate of a camera. 'any' turns the check off."
        ),
    ] = None,
    top: Annotated[int, typer.Option("--top", min=1, metavar="N", help="The number of candidates in JSON.")] = 5,
    min_confidence: MinConfidenceOption = None,
    method: MethodOption = DEFAULT_METHOD,
    measure: MeasureOption = None,
    features: FeaturesOption = None,
    channels: ChannelsOption = None,
    filters: FiltersOption = None,
    bins: BinsOption = None,
    normalization: NormalizationOption = None,
    scales: Annotated[
        Any,
        typer.Option(
            "--scales",
            metavar="S,...",
            parser=parse_numbers,
            rich_help_panel=SEARCH_PANEL,
            help="With --locate: only objects at S times their taught size, or between two such factors. "
            "With receptive-fields: describe each taught view at these scales.",
        ),
    ] = None,
    rotations: RotationsOption = None,
    jobs: Annotated[
        int | None,
        typer.Option(
            "--jobs", parser=parse_count, metavar="N", help="The number of cores that share each frame (default 1)."
        ),
    ] = None,
) -> None:
    """Recognise or track what a camera, a stream or a video shows, until it ends or you press Ctrl-C.

    Examples:
      viewmatch watch things.gallery 0
      viewmatch watch things.gallery walk.mp4 --locate --record seen.mp4
      viewmatch watch door.gallery rtsp://camera.local/stream --changes --json
    """
    from viewmatch.cli.status_line import StatusLine, plain_line
    from viewmatch.cores import using_cores
    from viewmatch.gallery import Gallery, watching
    from viewmatch.media.recording import Recording

    # The parser would quote surplus arguments in its complaint, and they may be pieces of a password.
    if context.args or without_secrets(str(gallery)) != str(gallery):
        raise UsageError("watch takes one gallery and then one stream; put a URL in quotes")
    if record and any(is_same_file(record, other) for other in (stream, gallery)):
        raise UsageError(f"{record} is being read, and cannot be the recording too")
    chosen = chosen_method(
        method, measure, features, channels, filters, bins, normalization, None if locate else scales, rotations
    )
    source = without_secrets(stream)
    with _ending_quietly(), Gallery(gallery, create=False) as opened, using_cores(jobs or 1), ExitStack() as stack:
        observations = watching.watch(
            opened,
            stream,
            trust=trust,
            locate=locate,
            inspect=inspect,
            tolerance=tolerance,
            box=box,
            camera=camera,
            distance=distance,
            angles=angles,
            scales=scales if locate else None,
            labels=labels or None,
            limit=limit,
            top=top,
            method=chosen,
            min_confidence=min_confidence,
        )
        seen: Iterable[Observation] = stack.enter_context(closing(observations))
        if record:
            seen = _recorded(seen, stack.enter_context(Recording(record, force=force)), box)
        # On a terminal, the status line shows the current answer, so only changes are printed.
        only_changes |= sys.stdout.isatty() and not as_json
        seen = stack.enter_context(StatusLine()).following(seen)
        try:
            for observation in watching.changes(_while_read(seen)) if only_changes else seen:
                if as_json:
                    print_json({"source": source} | observation.to_json())
                else:
                    print_line(plain_line(observation))
        except SourceError as error:
            if as_json:
                print_json({"source": source, "error": str(error).removeprefix(f"{source}: ")})
            raise


def _recorded(
    observations: "Iterable[Observation]", recording: "Recording", box: Box | None
) -> "Iterator[Observation]":
    import numpy as np

    from viewmatch.drawing.annotate import annotate, draw_box
    from viewmatch.drawing.defects import draw_defects
    from viewmatch.media.transform import shrink
    from viewmatch.recognition.results import NOTHING

    for seen in observations:
        if seen.picture is not None:
            picture = shrink(seen.picture, RECORDED_SIDE)
            image = annotate(picture.pixels, seen.match or seen.detections or (), picture.scale)
            if seen.detections is not None and seen.zones:
                image = annotate(np.array(image), replace(NOTHING, zones=seen.zones), picture.scale)
            if seen.inspection:
                image = draw_defects(picture.pixels, seen.inspection, picture.scale)
            if box:
                draw_box(image, Box(*(number / picture.scale for number in box)), (255, 255, 255))
            recording.add(image, seen.time)
        yield seen


def _while_read(observations: "Iterable[Observation]") -> "Iterable[Observation]":
    """Stop when the reader of standard output has gone.

    Otherwise that would be noticed only when the next change is printed, which may be hours later.
    """
    if sys.platform == "win32":
        return observations
    output = select.poll()
    output.register(1, 0)
    return takewhile(
        lambda _: not any(event & (select.POLLERR | select.POLLHUP) for _, event in output.poll(0)), observations
    )


@contextmanager
def _ending_quietly() -> Iterator[None]:
    """Treat Ctrl-C, SIGTERM and a closed pipe as normal ways to end a watch."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        pass
    except BrokenPipeError:
        # Python flushes standard output once more when it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    finally:
        signal.signal(signal.SIGTERM, previous)
