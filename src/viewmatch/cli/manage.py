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
    as_json: JsonOption = False,
) -> None:
    """List the labels of a gallery, or the views of one label.

    Examples:
      viewmatch list things.gallery
      viewmatch list things.gallery mug --json
    """
    with _open(gallery) as opened:
        records = _label_records(opened) if label is None else _view_records(opened, label)
    if not records:
        say(f"{gallery} has no views.")
    elif as_json:
        for record in records:
            print_json(record)
    else:
        print_table(list(records[0]), ([_cell(value) for value in record.values()] for record in records))


def rename(
    gallery: GalleryArgument,
    old: Annotated[str, typer.Argument(metavar="OLD", help="The label as it is.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The label as it should be.")],
    force: Annotated[bool, typer.Option("--force", help="Merge OLD into NEW if that exists.")] = False,
) -> None:
    """Give a label another name, or merge it into another.

    Examples:
      viewmatch rename things.gallery mug "blue mug"
    """
    with _open(gallery) as opened:
        views = opened.rename(old, new, force=force)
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
            help="Forget only this view or mesh; `list GALLERY LABEL` has ids.",
        ),
    ] = None,
) -> None:
    """Erase a label, or single views, from the gallery file. This cannot be undone.

    Examples:
      viewmatch forget things.gallery jar
      viewmatch forget things.gallery --view 3 --view 4
    """
    views = set(view or [])
    if label is None and not views:
        raise UsageError("say what to forget: a LABEL, or --view ID")
    with _open(gallery) as opened:
        if label is not None and not views:
            forgotten = opened.forget(label)
        else:
            if label is not None and (strays := views - {each.id for each in opened.views(label)}):
                raise GalleryError(f"{gallery} has no view {min(strays)} of {label!r}")
            forgotten = opened.forget_view(*views)
    print_line(printable(f"{gallery}: {counted(forgotten, 'view')} forgotten"))


def export(
    gallery: GalleryArgument,
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where to write them.")],
    force: ForceOption = False,
) -> None:
    """Write the taught pictures and a manifest, from which teach builds an equal gallery.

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


def _view_records(gallery: "Gallery", label: str) -> list[dict[str, Any]]:
    if not (views := gallery.views(label)):
        raise GalleryError(f"{gallery.path} has no label {label!r}")
    origins, meshes = gallery.origins(), {mesh.views[0]: mesh for mesh in gallery.meshes(label)}
    records = [
        {"view": view.id, "label": view.label, "kind": view.kind, "pose": None if view.mesh else view.pose}
        | dict(zip(("clip", "frame"), origins.get(view.id, (None, None)), strict=True))
        | {"size": view.size, "point": view.point, "mesh": extent_text(meshes[view.id].extent) if view.mesh else None}
        for view in views
        if view.mesh is None or view.id in meshes
    ]
    unused = {key for key in ("size", "point", "mesh") if all(record[key] is None for record in records)}
    return [{key: value for key, value in record.items() if key not in unused} for record in records]


def _cell(value: object) -> object:
    if isinstance(value, tuple):
        return ",".join(f"{number:g}" for number in value)
    return "-" if value is None else pose_text(value) if isinstance(value, dict) else value
