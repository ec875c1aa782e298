"""A gallery as PNG files, meshes and a manifest, from which `teach` builds an equal one.

Teaching the manifest gives the same pixels, masks, labels, kinds and poses, under new ids and without the note of which
video a view came from. The intact views of a damaged gallery never replace an earlier export.
"""

from collections.abc import Sequence
from contextlib import closing
from io import BytesIO
from pathlib import Path
from typing import NoReturn

from viewmatch.errors import GalleryError
from viewmatch.gallery import records
from viewmatch.gallery.database import DamagedFile, Database
from viewmatch.gallery.export_folder import MANIFEST, add_file, add_folder, drafting
from viewmatch.gallery.store import MissingView, Store
from viewmatch.media.items import ExportedZone, Measures
from viewmatch.media.manifest import ManifestRow, write_manifest
from viewmatch.media.picture import Picture
from viewmatch.media.transform import to_image
from viewmatch.recognition.method import View


def export(store: Store, folder: Path, *, force: bool, damage: Sequence[DamagedFile] = ()) -> Path:
    """Return the manifest. Damaged views are skipped and reported, so that an export can rescue the others."""
    rows, failures = [], list(damage)
    meshes: set[str] = set()
    exported = 0
    try:
        with drafting(folder, force=force) as draft:
            for view in (views := store.ids()):
                try:
                    if (found := store.view(view)).mesh is None:
                        rows.append(_write(store, found, draft))
                    elif found.mesh not in meshes:
                        rows.append(_write_mesh(store.mesh(found.mesh), found, draft))
                        meshes.add(found.mesh)
                    exported += 1
                except MissingView:  # Forgotten since the export began.
                    continue
                except DamagedFile as error:
                    failures.append(error)
            if failures and (folder / MANIFEST).exists():
                raise GalleryError(f"{failures[0]}; the export in {folder} may hold more, so choose another folder")
            write_manifest(draft / MANIFEST, rows)
    except OSError as error:
        raise GalleryError(f"cannot export to {folder}: {error.strerror or error}") from error
    if failures:
        raise GalleryError(f"{failures[0]}; {exported} of {len(views)} views were exported")
    return folder / MANIFEST


def rescue(path: Path, damage: DamagedFile, folder: Path, *, force: bool) -> NoReturn:
    """Export what can be read of a file that is too damaged to open, and raise an error with the outcome."""
    with closing(Database(path, create=False, salvage=True)) as database:
        export(Store(database), folder, force=force, damage=[damage])
    raise damage


def _write(store: Store, view: View, draft: Path) -> ManifestRow:
    def added(picture: Picture) -> str:
        to_image(picture).save(png := BytesIO(), "PNG")
        return add_file(draft, view, png.getvalue(), ".png")

    picture = store.picture(view.id)
    row = ManifestRow(
        added(picture), view.label, view.kind, view.pose, picture.scale, measures=Measures(view.size, view.point)
    )
    if file := records.detailed_file(store.packed(view.id)):
        # Without a picture's suffix, or teaching the export as a folder would add the view twice.
        row = row._replace(detailed=Path(add_file(draft, view, file, ".detailed")))
    if view.zone and view.frame_copy:
        frame = ExportedZone(Path(added(store.frame_copy(view.frame_copy))), view.zone.frame_size)
        return row._replace(zone=view.zone.name, box=view.zone.box, exported_zone=frame)
    return row


def _write_mesh(data: bytes, view: View, draft: Path) -> ManifestRow:
    """Write the mesh files that were taught, instead of their rendered views."""
    from viewmatch.geometry.packing import PackedMesh

    mesh = PackedMesh(data)
    path, *others = add_folder(draft, view, {name: mesh.file(number) for number, name in enumerate(mesh.names)})
    measures = Measures(None, view.point, mesh.units, mesh.sides.up, mesh.sides.elevation)
    return ManifestRow(path, view.label, view.kind, measures=measures, files=tuple(others))
