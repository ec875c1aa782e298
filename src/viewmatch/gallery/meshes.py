"""Meshes in a gallery. Each is one object, and is stored with the views that were rendered of it."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from viewmatch.errors import SourceError, ViewmatchError
from viewmatch.gallery import extras
from viewmatch.gallery.lessons import Lesson, Taught, prepare
from viewmatch.gallery.store import Store
from viewmatch.gallery.threads import one_blas_thread
from viewmatch.media.labels import clean_label
from viewmatch.recognition.method import Method, View, ViewCamera

if TYPE_CHECKING:
    from viewmatch.geometry.symmetry import Symmetry

OWN_MEASURES = "a mesh is an object with its own sides and size: it takes no pose, box or size, but it takes units"


class MeshInfo(NamedTuple):
    label: str
    views: list[int]
    extent: tuple[float, ...]
    """Its length along x, y and z, in millimetres."""
    point: tuple[float, ...] | None


class TaughtMesh(NamedTuple):
    views: list[Taught]
    extent: tuple[float, ...]
    """Its length along x, y and z, in millimetres."""
    coloured: bool
    missing: tuple[str, ...]
    """The materials and textures that the mesh refers to, but that were not found."""
    replaced: bool
    """Whether the label had another mesh, or this one with other units or sides."""


def by_mesh(views: Iterable[View]) -> dict[str, list[View]]:
    groups = defaultdict(list)
    for view in views:
        if view.mesh is not None:
            groups[view.mesh].append(view)
    return groups


def list_meshes(store: Store, label: str | None) -> list[MeshInfo]:
    if not (groups := by_mesh(store.views(label))):
        return []
    from viewmatch.geometry.packing import PackedMesh

    return [
        MeshInfo(views[0].label, [view.id for view in views], PackedMesh(store.mesh(key)).extent, views[0].point)
        for key, views in groups.items()
    ]


def symmetries(store: Store) -> dict[str, "Symmetry"]:
    from viewmatch.geometry.packing import PackedMesh

    return {views[0].label: PackedMesh(store.mesh(key)).symmetry() for key, views in by_mesh(store.views(None)).items()}


def teach_mesh(
    store: Store,
    method: Method,
    source: str | os.PathLike[str] | bytes,
    label: str,
    *,
    name: str = "",
    units: str | None = None,
    up: str | None = None,
    elevation: Sequence[float] | None = None,
    point: Sequence[float] | None = None,
    progress: Callable[[float], object] = lambda share: None,
) -> TaughtMesh:
    """Render and store all views in one transaction. After each, `progress` is called with its share of the work."""
    from viewmatch.geometry.mesh_files import parse_mesh, read_mesh
    from viewmatch.geometry.packing import PackedMesh, pack_mesh
    from viewmatch.geometry.viewpoints import Sides, render_views

    label, sides = clean_label(label), Sides(up, None if elevation is None else extras.clean_elevation(elevation))
    point = None if point is None else extras.clean_mesh_point(point)
    with one_blas_thread():
        read = parse_mesh(source, name, units) if isinstance(source, bytes) else read_mesh(Path(source), units)
        packed, entries, share = pack_mesh(read, sides), [], 1 / len(sides.viewpoints())
        earlier = []
        for key, views in by_mesh(store.views(label)).items():
            earlier += [view.id for view in views]
            old = PackedMesh(store.mesh(key))
            if old.units == read.units and old.file() == next(iter(read.files.values())):
                point = point or views[0].point  # In another mesh, it could lie anywhere.
        for view in render_views(read.mesh, sides):
            if view is not None:
                rotation, translation = (part.tolist() for part in view.pose)
                camera = ViewCamera(rotation, translation, view.camera.fx, (view.camera.cx + 0.5, view.camera.cy + 0.5))
                pose = {"yaw": view.yaw, "pitch": view.pitch}
                lesson = Lesson(view.picture, label, pose, kind="object", point=point, mesh=packed, camera=camera)
                entries.append(store.entry(prepare(lesson), method))
            progress(share)
    if not entries:
        raise SourceError("the mesh is too thin to see from these sides")
    taught = []
    for result in store.teach(entries, method.key):
        if isinstance(result, ViewmatchError):
            raise result
        taught.append(result)
    # A label has one mesh. Left there, the old views would go on giving wrong distances.
    stale = sorted(set(earlier) - {result.view for result in taught})
    store.forget_views(stale)
    return TaughtMesh(
        taught, tuple(read.mesh.extent.tolist()), read.mesh.colours is not None, read.missing, bool(stale)
    )
