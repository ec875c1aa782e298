"""Teaching from any mix of pictures, videos, folders and manifests."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from itertools import groupby, tee
from pathlib import Path
from typing import Any, NamedTuple, cast

from viewmatch.batch.sources import Sources, items_to_teach
from viewmatch.errors import UsageError, ViewmatchError
from viewmatch.gallery import Gallery, Lesson, Taught
from viewmatch.gallery.meshes import OWN_MEASURES, TaughtMesh
from viewmatch.media.items import is_mesh
from viewmatch.media.labels import clean_label
from viewmatch.media.poses import clean_pose
from viewmatch.media.sources import Failure, Item
from viewmatch.recognition.method import Kind, Zone


class TaughtSource(NamedTuple):
    """The result of teaching one picture, mesh or keyframe of a video. It has either `taught` or `error`."""

    source: str
    label: str | None
    taught: Taught | None = None
    error: str | None = None
    mesh: TaughtMesh | None = None
    """For a mesh, the whole result. `taught` is then its first view."""

    def to_json(self) -> dict[str, Any]:
        if self.taught is None:
            return {"source": self.source, "error": self.error}
        record = {"source": self.source, "label": self.label, "view": self.taught.view, "outcome": self.taught.outcome}
        if self.mesh is None:
            return record
        return record | {"views": len(self.mesh.views), "extent": [round(side, 3) for side in self.mesh.extent]}


def teach_sources(
    gallery: Gallery,
    sources: Sources,
    *,
    label: str | None = None,
    pose: Mapping[str, float] | None = None,
    box: Sequence[float] | None = None,
    kind: Kind | None = None,
    turntable: bool = False,
    label_level: int | None = None,
    label_from_name: bool = False,
    zone: str | None = None,
    size: float | None = None,
    point: Sequence[float] | None = None,
    units: str | None = None,
    up: str | None = None,
    elevation: Sequence[float] | None = None,
    progress: Callable[[float], object] = lambda share: None,
) -> Generator[TaughtSource, None, None]:
    """Teach as the result is iterated. A view is on the disk when it is yielded, and a bad source stops no other.

    The arguments override what a manifest or a folder says; `pose` does so axis by axis. With `turntable`, each source
    must be a video of one full turn. `label_level` says which folder names the label: 0 is the source, 1 those in it.
    Without it, that is each file's own, and different folders of one name are refused before anything is taught.
    With `label_from_name`, the label is the file's name without its extension.
    `zone`, `size` and `point` are those of `Gallery.teach`, and the rest those of `Gallery.teach_mesh`.
    """
    given = {"size": size, "point": point, "units": units, "up": up, "elevation": elevation}
    measures: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    label, pose = None if label is None else clean_label(label), clean_pose(pose)
    zone = None if zone is None else clean_label(zone)
    items = items_to_teach(sources, box, label, label_level, label_from_name)

    meshes: dict[str, Path] = {}

    def settled(item: Item | Failure) -> Item | Failure:
        if isinstance(item, Failure):
            return item
        if not (label or item.label):
            return Failure(item.name, "it has no label; give one with --label")
        if turntable and not item.is_video:
            return Failure(item.name, "--turntable needs a video; give a picture its angle with --pose yaw=DEGREES")
        if turntable and (zone or item.zone):
            return Failure(item.name, "a zone has states, and is on no turntable")
        if not is_mesh(item.path) and measures.keys() & {"units", "up", "elevation"}:
            return Failure(item.name, "only a mesh takes --units, --up and --elevation")
        item = item._replace(measures=item.measures._replace(**measures), zone=zone or item.zone)
        if item.is_video and (item.measures.size is not None or item.measures.point is not None):
            return Failure(item.name, "a size or a point belongs to one picture, not to a video")
        try:
            name = clean_label(label or item.label or "")
        except UsageError as error:
            return Failure(item.name, str(error))
        if is_mesh(item.path) and meshes.setdefault(name, item.path) != item.path:
            return Failure(item.name, f"a label has one mesh, and {meshes[name].name} has this label")
        return item._replace(label=name, kind=kind or item.kind, pose=(item.pose or {}) | (pose or {}) or None)

    # Pictures that follow each other share transactions.
    for are_pictures, run in groupby(map(settled, items), _is_picture):
        if are_pictures:
            yield from _teach_pictures(gallery, cast(Iterable[Item], run))
            continue
        for item in run:
            if isinstance(item, Failure):
                yield TaughtSource(item.name, None, error=item.message)
            elif is_mesh(item.path):
                yield _teach_mesh(gallery, item, progress)
            else:
                yield from _teach_video(gallery, item, turntable)


def _is_picture(item: Item | Failure) -> bool:
    return isinstance(item, Item) and not item.is_video and not is_mesh(item.path)


def _teach_pictures(gallery: Gallery, pictures: Iterable[Item]) -> Iterator[TaughtSource]:
    ahead, behind = tee(pictures)
    for result, item in zip(gallery.teach_many(map(_lesson, ahead)), behind, strict=True):
        if isinstance(result, ViewmatchError):
            yield TaughtSource(item.name, item.label, error=str(result))
        else:
            yield TaughtSource(item.name, item.label, result)


def _lesson(item: Item) -> Lesson:
    lesson = Lesson(
        item.path, item.label or "", item.pose, item.box, item.kind, scale=item.scale, detailed=item.detailed
    )
    if item.zone and item.box and (frame := item.exported_zone):
        zone = Zone(item.zone, item.box, frame.frame_size)
        return lesson._replace(box=None, zone=zone, frame_copy=frame.frame_copy)
    return lesson._replace(size=item.measures.size, point=item.measures.point, zone=item.zone)


def _teach_mesh(gallery: Gallery, item: Item, progress: Callable[[float], object]) -> TaughtSource:
    size, point, units, up, elevation, *_ = item.measures
    if item.pose or item.box or size is not None or item.kind == "scene" or item.zone:
        return TaughtSource(item.name, item.label, error=OWN_MEASURES)
    try:
        mesh = gallery.teach_mesh(
            item.path, item.label or "", units=units, up=up, elevation=elevation, point=point, progress=progress
        )
    except ViewmatchError as error:
        return TaughtSource(item.name, item.label, error=str(error))
    return TaughtSource(item.name, item.label, mesh.views[0], mesh=mesh)


def _teach_video(gallery: Gallery, video: Item, turntable: bool) -> Iterator[TaughtSource]:
    from viewmatch.gallery.clips import teach_video

    label = video.label or ""
    try:
        for taught in teach_video(
            gallery,
            video.path,
            label,
            kind=video.kind,
            box=video.box,
            pose=video.pose,
            turntable=turntable,
            zone=video.zone,
        ):
            yield TaughtSource(video.name, label, taught)
    except ViewmatchError as error:
        yield TaughtSource(video.name, label, error=str(error))
