"""`viewmatch teach`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from viewmatch.cli import options
from viewmatch.cli.output import (
    complain,
    counted,
    extent_text,
    pose_text,
    print_json,
    print_line,
    printable,
    progress_of,
    say,
)
from viewmatch.media.poses import parse_pose
from viewmatch.recognition.method import Kind

if TYPE_CHECKING:
    from viewmatch.batch import TaughtSource


def _metric(flag: str, metavar: str, description: str, numbers: bool = False) -> Any:
    parser = options.parse_numbers if numbers else None
    return typer.Option(flag, metavar=metavar, help=description, parser=parser, rich_help_panel="Poses in millimetres")


def teach(
    gallery: options.GalleryArgument,
    sources: options.SourcesArgument,
    label: Annotated[
        str | None,
        typer.Option("--label", metavar="LABEL", help="What the sources show (default: from the manifest or folder)."),
    ] = None,
    label_level: options.LabelLevelOption = None,
    label_from_name: options.LabelFromNameOption = False,
    pose: Annotated[
        list[str] | None,
        typer.Option("--pose", metavar="AXIS=NUMBER", help="The viewpoint, such as yaw=30. Repeat it for each axis."),
    ] = None,
    box: options.BoxOption = None,
    zone: Annotated[
        str | None,
        typer.Option("--zone", metavar="NAME", help="Teach the label as a state of this zone. A new zone needs --box."),
    ] = None,
    kind: Annotated[
        Kind | None,
        typer.Option(
            "--kind",
            metavar="object|scene",
            help="Use scene for a place (default: the label's kind so far, or object).",
        ),
    ] = None,
    turntable: Annotated[
        bool, typer.Option("--turntable", help="The video shows one full turn, so give each view its yaw.")
    ] = False,
    sheet: Annotated[
        Path | None, typer.Option("--sheet", metavar="OUT.jpg", help="Draw the taught views on a contact sheet.")
    ] = None,
    size: Annotated[
        float | None, _metric("--size", "MM", "The real width of a flat object's box or, without one, its picture.")
    ] = None,
    point: Annotated[
        Any,
        _metric("--point", "X,Y[,Z]", "A point to report in detections: in pixels, or in mm on a mesh.", numbers=True),
    ] = None,
    units: Annotated[
        Literal["um", "mm", "cm", "m", "in"] | None,
        _metric("--units", "um|mm|cm|m|in", "The unit of a mesh (default: m for glTF, else mm)."),
    ] = None,
    up: Annotated[
        Literal["x", "y", "z", "-x", "-y", "-z"] | None,
        _metric(
            "--up", "AXIS", "The axis of a mesh that points up, such as z or -y. Views from below are then left out."
        ),
    ] = None,
    elevation: Annotated[
        Any,
        _metric("--elevation", "LOW,HIGH", "With --up: the camera's angle above the table, in degrees.", numbers=True),
    ] = None,
    as_json: options.JsonOption = False,
) -> None:
    """Add views to a gallery, which is created if it does not exist.

    A view is never added twice, so an interrupted run can simply be repeated.

    Examples:
      viewmatch teach things.gallery mug.jpg --label mug --pose yaw=0
      viewmatch teach things.gallery photos
      viewmatch teach shop.gallery products --label-from-name
      viewmatch teach shop.gallery annotations/instances_train.json
      viewmatch teach things.gallery turn.mp4 --label mug --turntable
      viewmatch teach things.gallery part.ply --label part --up z
      viewmatch teach places.gallery walk.mp4 --label hall --kind scene
      viewmatch teach a.gallery shelf.jpg --zone bay1 --box 9,9,80,60 --label free
    """
    from viewmatch.batch import teach_sources
    from viewmatch.batch.sheets import check_sheet, write_sheet
    from viewmatch.batch.sources import items_of
    from viewmatch.gallery import Gallery

    if sheet:
        check_sheet(sheet)
    taught: set[int] = set()
    axes = parse_pose(pose or [])
    outcomes: Counter[str] = Counter()
    labels: set[str | None] = set()
    source = None
    try:
        with Gallery(gallery) as opened, progress_of("Teaching", lambda: sum(1 for _ in items_of(sources))) as advance:
            for result in teach_sources(
                opened,
                sources,
                label=label,
                pose=axes,
                box=box,
                zone=zone,
                kind=kind,
                turntable=turntable,
                label_level=label_level,
                label_from_name=label_from_name,
                size=size,
                point=point,
                units=units,
                up=up,
                elevation=elevation,
                progress=advance,
            ):
                _report(result, as_json)
                views = result.mesh.views if result.mesh else [result.taught]
                outcomes.update(view.outcome if view else "failed" for view in views)
                taught.update(view.view for view in views if view)
                labels |= {result.label} if result.taught else set()
                # A video gives many views, but is one step of the bar. A mesh reports its own progress.
                if result.source != source and not result.mesh:
                    source = result.source
                    advance()
            if sheet and taught:
                write_sheet(opened, taught, sheet)
    except KeyboardInterrupt:
        say("Interrupted. What was taught is kept; run the same command again to finish.")
        raise
    if labels and not as_json:
        print_line(printable(f"{gallery}: {_summary(outcomes, labels)}"))
    if not outcomes:
        complain("nothing was taught, since none of the pictures has a box")
    if outcomes["failed"] or not outcomes:
        raise typer.Exit(1)


def _report(result: "TaughtSource", as_json: bool) -> None:
    if result.taught is None:
        complain(f"{result.source}: {result.error}")
    elif mesh := result.mesh:
        for name in mesh.missing:
            say(f"{result.source}: its file {name} is missing, so the mesh is taught without it")
        colours = "with colours" if mesh.coloured else "without colours, so it matches any colour"
        again = "; it replaces the mesh that the label had" * mesh.replaced
        if not as_json:
            print_line(printable(f"{result.source}: a mesh of {extent_text(mesh.extent)}, {colours}{again}"))
    elif old := result.taught.previous:
        before = f"the {old.kind} {old.label} {pose_text(old.pose)}".rstrip()
        say(f"{result.source}: corrected view {old.id}, which was taught as {before}")
    if as_json:
        print_json(result.to_json())


def _summary(outcomes: Counter[str], labels: set[str | None]) -> str:
    """Such as `12 views added, 2 already there (3 labels)`."""
    others = {"corrected": "corrected", "unchanged": "already there", "failed": "skipped"}
    parts = [f"{outcomes[outcome]:,} {words}" for outcome, words in others.items() if outcomes[outcome]]
    named = next(iter(labels)) if len(labels) == 1 else counted(len(labels), "label")
    return f"{', '.join([counted(outcomes['added'], 'view') + ' added', *parts])} ({named})"
