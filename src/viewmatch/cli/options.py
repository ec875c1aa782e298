"""The arguments and options that several commands share. Each is declared by its type, with its default after it:

def recognize(gallery: GalleryArgument, box: BoxOption = None, as_json: JsonOption = False): ...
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
ForceOption = Annotated[bool, typer.Option("--force", help="Overwrite files that exist.")]
BoxOption = Annotated[
    Box | None,
    typer.Option(
        "--box", parser=parse_box, metavar="L,T,W,H", help="Use only this region: left, top, width, height in pixels."
    ),
]
LabelLevelOption = Annotated[
    int | None,
    typer.Option(
        "--label-level", min=0, metavar="N", help="Which folder is the label: 0 is the one given, 1 those in it."
    ),
]
LabelFromNameOption = Annotated[
    bool, typer.Option("--label-from-name", help="Each file's name, without its extension, is its label.")
]
EveryOption = Annotated[
    float | None, typer.Option("--every", metavar="SECONDS", help="Take a frame of a video every so many seconds.")
]
HitsOnlyOption = Annotated[
    bool, typer.Option("--hits-only", help="Leave out the pictures and frames in which nothing is found.")
]
CameraOption = Annotated[
    str | None,
    typer.Option(
        "--camera",
        metavar="FX,FY,CX,CY[,K1,...]|FILE",
        help="The camera's numbers, or its calibration file from OpenCV or ROS, for poses in millimetres.",
    ),
]
MinConfidenceOption = Annotated[
    float | None,
    typer.Option(
        "--min-confidence",
        parser=parse_probability,
        metavar="P",
        help=f"Name nothing below this confidence, from 0 to 1 (default {MIN_CONFIDENCE}).",
    ),
]
InspectOption = Annotated[bool, typer.Option("--inspect", help="Say of each frame whether its part is good.")]
ToleranceOption = Annotated[
    float,
    typer.Option("--tolerance", metavar="FACTOR", help="Scale the limit of an inspection: above 1, more parts pass."),
]
JobsOption = Annotated[
    int | None,
    typer.Option("--jobs", parser=parse_count, metavar="N", help="Threads to work on (default: one for each core)."),
]
SchedulerOption = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Spread the work over this Dask cluster.")
]


def _narrowing(flag: str, metavar: str, description: str, parser: Callable[[str], Any] | None = None) -> Any:
    return typer.Option(flag, metavar=metavar, help=description, parser=parser, rich_help_panel="What to look for")


AnglesOption = Annotated[
    Any, _narrowing("--angles", "A[,B]", "This angle, or from A anticlockwise to B, in degrees.", parse_numbers)
]
ScaleRangeOption = Annotated[
    Any, _narrowing("--scales", "S[,T]", "This size over the taught one, or from S to T.", parse_numbers)
]
DistanceOption = Annotated[
    Any, _narrowing("--distance", "NEAR,FAR", "With --camera: only within these millimetres.", parse_numbers)
]
LabelsOption = Annotated[list[str] | None, _narrowing("--label", "LABEL", "Only this label. May be repeated.")]
LimitOption = Annotated[int | None, _narrowing("--limit", "N", "At most so many detections, the surest.", parse_count)]


def _setting(flag: str, metavar: str, description: str, parser: Callable[[str], Any] | None = None) -> Any:
    return typer.Option(flag, metavar=metavar, help=description, parser=parser, rich_help_panel="Method")


MethodOption = Annotated[str, _setting("--method", "NAME", f"One of {', '.join(METHODS)}.")]
LocatingMethodOption = Annotated[str, _setting("--method", "NAME", f"One of {', '.join(LOCATING_METHODS)}.")]
MethodsOption = Annotated[
    str, _setting("--method", "NAME,...", f"One of {', '.join(METHODS)}; or several, to set them side by side.")
]
MeasureOption = Annotated[
    str | None,
    _setting(
        "--measure",
        "NAME",
        "p-channels: kl (default), svd, ridge. "
        "receptive-fields: chi2-t (default), chi2-th, ssd, intersection, product, bayes.",
    ),
]
FeaturesOption = Annotated[str | None, _setting("--features", "NAME", "p-channels: hso (default), orientation, rgb.")]
ChannelsOption = Annotated[
    Any, _setting("--channels", "N,...", "p-channels: channels on all axes, or on each.", parse_counts)
]
FiltersOption = Annotated[
    str | None,
    _setting(
        "--filters", "NAMES", "receptive-fields: DxDy, MD (default), LD, LM, G3, G5, G7, or such as dx:1,dy:1,lap:2."
    ),
]
BinsOption = Annotated[
    Any, _setting("--bins", "N,...", "receptive-fields: bins on all axes, or on each (default 32).", parse_counts)
]
NormalizationOption = Annotated[
    str | None, _setting("--normalization", "NAME", "receptive-fields: none, energy (default), mean-variance.")
]
ScalesOption = Annotated[
    Any, _setting("--scales", "S,...", "receptive-fields: the scales that a taught view stands for.", parse_numbers)
]
RotationsOption = Annotated[
    Any,
    _setting(
        "--rotations",
        "A,...",
        "receptive-fields: the angles that it stands for, or a count of even steps.",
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
    """The method that the options above name. A setting that the method does not have is a wrong call."""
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
