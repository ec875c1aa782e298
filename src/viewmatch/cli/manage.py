"""`viewmatch list`, `rename`, `forget`, `export` and `backup`: looking after a gallery. None of them needs Numba."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from viewmatch.cli.options import ForceOption, GalleryArgument, JsonOption, parse_count
from viewmatch.cli.output import (
    counted,
    extent_text,
    pose_text,
    print_json,
    print_line,
    print_table,
    printable,
    progress_bar,
    say,
)
from viewmatch.errors import GalleryError, UsageError

if TYPE_CHECKING:
    from viewmatch.gallery import Gallery


def list_(
    gallery: GalleryArgument,
    label: Annotated[
        str | None, typer.Argument(metavar="LABEL", help="List this label's views, with their ids.")
    ] = None,
    zone: Annotated[str | None, typer.Option("--zone", metavar="NAME", help="List the views of this zone.")] = None,
    zones: Annotated[bool, typer.Option("--zones", help="List the zones, with their boxes and labels.")] = False,
    as_json: JsonOption = False,
) -> None:
    """List the labels of a gallery, its zones, or the views of one label or zone.

    Examples:
      viewmatch list things.gallery
      viewmatch list things.gallery mug --json
    """
    with _open(gallery) as opened:
        if zones:
            records = [
                info._asdict() for info in opened.zones() if zone in (None, info.zone) and label in (None, *info.labels)
            ]
            records = records if as_json else list(map(_zone_row, records))
        else:
            records = _label_records(opened) if label is None and zone is None else _view_records(opened, label, zone)
    if not records:
        say(f"{gallery} has no {'zones' if zones else 'views'}.")
    elif as_json:
        for record in records:
            print_json(record)
    else:
        print_table(list(records[0]), ([_cell(value) for value in record.values()] for record in records))


def rename(
    gallery: GalleryArgument,
    old: Annotated[str, typer.Argument(metavar="OLD", help="The present name.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The new name.")],
    force: Annotated[bool, typer.Option("--force", help="Merge OLD into NEW if that exists.")] = False,
    zone: Annotated[
        str | None, typer.Option("--zone", metavar="NAME", help="Rename the label only in this zone.")
    ] = None,
    zones: Annotated[bool, typer.Option("--zones", help="OLD and NEW are names of zones, not labels.")] = False,
) -> None:
    """Give a label or a zone another name, or merge a label into another.

    Examples:
      viewmatch rename things.gallery mug "blue mug"
    """
    if zones and zone is not None:
        raise UsageError("--zones renames a zone, and --zone renames a label within a zone; give only one of them")
    with _open(gallery) as opened:
        views = opened.rename_zone(old, new) if zones else opened.rename(old, new, force=force, zone=zone)
    print_line(printable(f"{gallery}: {counted(views, 'view')} renamed from {old} to {new}"))


def forget(
    gallery: GalleryArgument,
    label: Annotated[str | None, typer.Argument(metavar="LABEL", help="The label to forget.")] = None,
    view: Annotated[
        list[int] | None,
        typer.Option(
            "--view",
            parser=parse_count,
            metavar="ID",
            help="Forget only this view or mesh; `list GALLERY LABEL` shows the ids.",
        ),
    ] = None,
    zone: Annotated[
        str | None,
        typer.Option("--zone", metavar="NAME", help="Forget this zone or, with LABEL, that label in this zone."),
    ] = None,
) -> None:
    """Erase a label, a zone, or single views, from the gallery file. This cannot be undone.

    Examples:
      viewmatch forget things.gallery jar
      viewmatch forget things.gallery --view 3 --view 4
    """
    views = set(view or [])
    if label is None and zone is None and not views:
        raise UsageError("say what to forget: a LABEL, --zone NAME or --view ID")
    with _open(gallery) as opened:
        if not views:
            forgotten = opened.forget(label, zone=zone)
        else:
            if (label or zone) and (strays := views - {each.id for each in opened.views(label, zone=zone)}):
                raise GalleryError(f"{gallery} has no view {min(strays)} of {_named(label, zone)}")
            forgotten = opened.forget_view(*views)
    print_line(printable(f"{gallery}: {counted(forgotten, 'view')} forgotten"))


def export(
    gallery: GalleryArgument,
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where to write the pictures.")],
    force: ForceOption = False,
) -> None:
    """Write the taught pictures and a manifest, from which `teach` can rebuild the gallery.

    Examples:
      viewmatch export things.gallery backup
      viewmatch teach copy.gallery backup/manifest.csv
    """
    from viewmatch.gallery.database import DamagedFile
    from viewmatch.gallery.export import rescue

    with progress_bar() as progress:
        progress.add_task("Exporting", total=None)
        try:
            with _open(gallery) as opened:
                views = counted(len(opened), "view")
                manifest = opened.export(folder, force=force)
        except DamagedFile as damage:
            rescue(gallery, damage, folder, force=force)
    print_line(printable(f"{gallery}: {views} exported, listed in {manifest}"))


def backup(
    gallery: GalleryArgument,
    copy: Annotated[Path, typer.Argument(metavar="COPY", help="The file to write.")],
    force: ForceOption = False,
) -> None:
    """Copy a gallery safely, even while it is in use. To restore it, move the copy into the gallery's place.

    Examples:
      viewmatch backup things.gallery monday.gallery
    """
    with _open(gallery) as opened, progress_bar() as progress:
        progress.add_task("Copying", total=None)
        opened.backup(copy, force=force)
    print_line(printable(f"{gallery}: copied to {copy}"))


def _open(path: Path) -> "Gallery":
    from viewmatch.gallery import Gallery

    return Gallery(path, create=False)


def _label_records(gallery: "Gallery") -> list[dict[str, Any]]:
    meshes = Counter(mesh.label for mesh in gallery.meshes())
    return [info._asdict() | ({"meshes": meshes[info.label]} if meshes else {}) for info in gallery.labels()]


def _view_records(gallery: "Gallery", label: str | None, zone: str | None) -> list[dict[str, Any]]:
    if not (views := gallery.views(label, zone=zone)):
        raise GalleryError(f"{gallery.path} has no {'label' if zone is None else 'view of'} {_named(label, zone)}")
    origins, meshes = gallery.origins(), {mesh.views[0]: mesh for mesh in gallery.meshes(label)}
    records = [
        {"view": view.id, "label": view.label, "kind": view.kind, "pose": None if view.mesh else view.pose}
        | dict(zip(("clip", "frame"), origins.get(view.id, (None, None)), strict=True))
        | {"size": view.size, "point": view.point, "mesh": extent_text(meshes[view.id].extent) if view.mesh else None}
        | {"zone": view.zone and view.zone.name}
        for view in views
        if view.mesh is None or view.id in meshes
    ]
    unused = {key for key in ("size", "point", "mesh", "zone") if all(record[key] is None for record in records)}
    return [{key: value for key, value in record.items() if key not in unused} for record in records]


def _zone_row(record: dict[str, Any]) -> dict[str, Any]:
    labels = ", ".join(f"{label} ({views})" for label, views in record["labels"].items())
    return {"zone": record["zone"], "box": ",".join(f"{number:g}" for number in record["box"]), "labels": labels}


def _named(label: str | None, zone: str | None) -> str:
    return repr(label) if zone is None else f"the zone {zone!r}" if label is None else f"{label!r} in the zone {zone!r}"


def _cell(value: object) -> object:
    if isinstance(value, tuple):
        return ",".join(f"{number:g}" for number in value)
    return "-" if value is None else pose_text(value) if isinstance(value, dict) else value
