"""The arguments and options that several commands share.

Each is an annotated type, so a command declares it as, for example, `box: BoxOption = None`.
"""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from viewmatch.media.picture import Box
from viewmatch.recognition.method import Method
from viewmatch.recognition.methods import LOCATING_METHODS, METHODS, MIN_CONFIDENCE, make_method


def parse_numbers(text: str, number: Callable[[str], Any] = float) -> tuple[Any, ...]:
    """Finite numbers with commas between them."""
    try:
        numbers = tuple(number(part) for part in text.split(","))
        if all(map(math.isfinite, numbers)):
            return numbers
    except (ValueError, OverflowError):
        pass
    raise typer.BadParameter(f"{text!r} is not a list of {'whole ' * (number is int)}numbers with commas between them")


def parse_count(text: str) -> int:
    if text.isdecimal() and len(text) < 19 and int(text) > 0:
        return int(text)
    raise typer.BadParameter(f"{text!r} is not a whole number above 0")


def parse_counts(text: str) -> int | tuple[int, ...]:
    counts = parse_numbers(text, int)
    return counts[0] if len(counts) == 1 else counts


def parse_box(text: str) -> Box:
    if text.count(",") != 3:
        raise typer.BadParameter(f"{text!r} is not left,top,width,height, such as 10,20,80,95")
    box = Box(*parse_numbers(text))
    if box.width <= 0 or box.height <= 0:
        raise typer.BadParameter("the width and the height must be above 0")
    return box


def parse_probability(text: str) -> float:
    try:
        if 0 <= (probability := float(text)) <= 1:
            return probability
    except ValueError:
        pass
    raise typer.BadParameter(f"{text!r} is not a number from 0 to 1")


GalleryArgument = Annotated[Path, typer.Argument(metavar="GALLERY", help="The gallery file.", readable=False)]
SourcesArgument = Annotated[
    list[str], typer.Argument(metavar="SOURCE", help="Pictures, videos, folders or CSV manifests.")
]

JsonOption = Annotated[bool, typer.Option("--json", help="Print lines of JSON instead of a table.")]
ForceOption = Annotated[bool, typer.Option("--force", help="Overwrite existing files.")]
BoxOption = Annotated[
    Box | None,
    typer.Option(
        "--box", parser=parse_box, metavar="L,T,W,H", help="Use only this region: left, top, width, height in pixels."
    ),
]
LabelLevelOption = Annotated[
    int | None,
    typer.Option(
        "--label-level",
        min=0,
        metavar="N",
        help="Take labels from the folders at this depth: 0 is the folder given, and 1 its subfolders.",
    ),
]
LabelFromNameOption = Annotated[
    bool, typer.Option("--label-from-name", help="Use each file's name, without its extension, as its label.")
]
EveryOption = Annotated[
    float | None,
    typer.Option(
        "--every", metavar="SECONDS", help="In a video, process only one frame in each interval of this length."
    ),
]
HitsOnlyOption = Annotated[
    bool, typer.Option("--hits-only", help="Leave out the pictures and frames in which nothing is found.")
]
CameraOption = Annotated[
    str | None,
    typer.Option(
        "--camera",
        metavar="FX,FY,CX,CY|FILE",
        help="Measure poses in millimetres. Give the intrinsics, or a calibration file from OpenCV or ROS.",
    ),
]
MinConfidenceOption = Annotated[
    float | None,
    typer.Option(
        "--min-confidence",
        parser=parse_probability,
        metavar="P",
        help=f"Accept an answer only from this confidence up, between 0 and 1 (default {MIN_CONFIDENCE}).",
    ),
]
InspectOption = Annotated[bool, typer.Option("--inspect", help="Inspect the part in each frame for defects.")]
ToleranceOption = Annotated[
    float,
    typer.Option("--tolerance", metavar="FACTOR", help="Multiply an inspection's limit. Above 1, more parts pass."),
]
JobsOption = Annotated[
    int | None,
    typer.Option("--jobs", parser=parse_count, metavar="N", help="The number of threads (default: one for each core)."),
]
SchedulerOption = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Spread the work over this Dask cluster.")
]


SEARCH_PANEL = "What to look for"


def _narrowing(flag: str, metavar: str, description: str, parser: Callable[[str], Any] | None = None) -> Any:
    return typer.Option(flag, metavar=metavar, help=description, parser=parser, rich_help_panel=SEARCH_PANEL)


AnglesOption = Annotated[
    Any,
    _narrowing("--angles", "A[,B]", "Only objects rotated by A degrees, or by A to B anticlockwise.", parse_numbers),
]
ScaleRangeOption = Annotated[
    Any,
    _narrowing("--scales", "S[,T]", "Only objects at S times their taught size, or at S to T times.", parse_numbers),
]
DistanceOption = Annotated[
    Any,
    _narrowing(
        "--distance", "NEAR,FAR", "With --camera: only objects at this distance, in millimetres.", parse_numbers
    ),
]
LabelsOption = Annotated[list[str] | None, _narrowing("--label", "LABEL", "Only this label. May be repeated.")]
LimitOption = Annotated[
    int | None, _narrowing("--limit", "N", "Report only the N most confident detections.", parse_count)
]


def _method(metavar: str, description: str) -> Any:
    return typer.Option("--method", metavar=metavar, help=description)


MethodOption = Annotated[str, _method("NAME", f"The method to use: {', '.join(METHODS)}.")]
LocatingMethodOption = Annotated[str, _method("NAME", f"The method to use: {', '.join(LOCATING_METHODS)}.")]
MethodsOption = Annotated[
    str, _method("NAME,...", f"The method to test: {', '.join(METHODS)}. Name several to compare them.")
]

PAPERS_PANEL = "Options of the papers' methods"
"""The panels of `--help` come in the order of their first options, so each command declares these last."""


def _of_the_papers(flag: str, metavar: str, description: str, parser: Callable[[str], Any] | None = None) -> Any:
    return typer.Option(flag, metavar=metavar, help=description, parser=parser, rich_help_panel=PAPERS_PANEL)


MeasureOption = Annotated[
    str | None,
    _of_the_papers(
        "--measure",
        "NAME",
        "How densities are compared. p-channels: kl (default), svd or ridge. "
        "receptive-fields: chi2-t (default), chi2-th, ssd, intersection, product or bayes.",
    ),
]
FeaturesOption = Annotated[
    str | None,
    _of_the_papers("--features", "NAME", "p-channels: the features of a pixel. hso (default), orientation or rgb."),
]
ChannelsOption = Annotated[
    Any,
    _of_the_papers(
        "--channels", "N,...", "p-channels: the number of channels, for all axes or for each.", parse_counts
    ),
]
FiltersOption = Annotated[
    str | None,
    _of_the_papers(
        "--filters",
        "NAMES",
        "receptive-fields: the filters. MD (default), DxDy, LD, LM, G3, G5, G7, or a list such as dx:1,dy:1,lap:2.",
    ),
]
BinsOption = Annotated[
    Any,
    _of_the_papers(
        "--bins",
        "N,...",
        "receptive-fields: the number of bins, for all filters or for each (default 32).",
        parse_counts,
    ),
]
NormalizationOption = Annotated[
    str | None,
    _of_the_papers(
        "--normalization",
        "NAME",
        "receptive-fields: how responses are normalised. energy (default), mean-variance or none.",
    ),
]
ScalesOption = Annotated[
    Any,
    _of_the_papers("--scales", "S,...", "receptive-fields: describe each taught view at these scales.", parse_numbers),
]
RotationsOption = Annotated[
    Any,
    _of_the_papers(
        "--rotations",
        "A,...",
        "receptive-fields: describe each taught view at these angles. One number is a count of equal steps.",
        parse_numbers,
    ),
]


def chosen_method(
    method: str,
    measure: str | None = None,
    features: str | None = None,
    channels: Any = None,
    filters: str | None = None,
    bins: Any = None,
    normalization: str | None = None,
    scales: Any = None,
    rotations: Any = None,
) -> Method:
    """The method that these options describe. A setting that the method does not have raises `UsageError`."""
    return make_method(
        method,
        measure=measure,
        features=features,
        channels=channels,
        filters=filters,
        bins=bins,
        normalization=normalization,
        scales=scales,
        rotations=rotations,
    )
