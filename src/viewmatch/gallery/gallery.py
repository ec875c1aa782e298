"""`Gallery`: the main class of the Python API."""

import math
import operator
import os
import threading
import time
from collections.abc import Collection, Generator, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

from viewmatch.errors import SourceError, UsageError, ViewmatchError
from viewmatch.gallery import clips, watching
from viewmatch.gallery.database import Database
from viewmatch.gallery.export import export
from viewmatch.gallery.follower import Follower
from viewmatch.gallery.inspecting import Inspector, inspecting
from viewmatch.gallery.lessons import Lesson, Taught, prepare, visible_part
from viewmatch.gallery.meshes import OWN_MEASURES, MeshInfo, TaughtMesh, list_meshes, symmetries, teach_mesh
from viewmatch.gallery.store import Entry, LabelInfo, MissingView, Store
from viewmatch.gallery.threads import one_blas_thread
from viewmatch.gallery.zones import ZoneInfo, ZoneTeacher, list_zones
from viewmatch.geometry.calibration import CameraLike, read_camera
from viewmatch.geometry.camera import Camera
from viewmatch.media.items import is_mesh
from viewmatch.media.labels import clean_label, known_label
from viewmatch.media.picture import Picture
from viewmatch.media.reading import PictureLike, read_picture
from viewmatch.memory import keep_freed_memory
from viewmatch.recognition import methods
from viewmatch.recognition.inspection.results import Inspection
from viewmatch.recognition.method import Kind, Locator, Matcher, Method, View
from viewmatch.recognition.results import Detection, Explanation, Match, Rejection, ZoneState
from viewmatch.recognition.search import Search, clean_distance, clean_search

if TYPE_CHECKING:
    from viewmatch.geometry.symmetry import Symmetry
    from viewmatch.recognition.measuring import Measurer
    from viewmatch.recognition.probability_map import ProbabilityMap

RECOGNIZE_SIDE = 1600
LOCATE_SIDE = 4000
"""A large JPEG is decoded no smaller than this, on its longer side."""
KEPT_MATCHERS = 8
BATCH_VIEWS = 256
BATCH_SECONDS = 0.5
"""`teach_many` commits when it has this many views, or has worked for this long."""


class Gallery:
    """A file of taught views, with the methods that teach, query and edit it.

    Any number of threads may share a `Gallery`, and any number of processes its file. The file appears with the first
    view taught; with `create=False` a missing file is an error.

    Keep it open between queries: the first one loads the descriptors, and later ones read only what has changed. While
    a call runs, BLAS is held to one thread, and afterwards gets the caller's setting back.
    """

    def __init__(self, path: str | os.PathLike[str], *, create: bool = True) -> None:
        keep_freed_memory()
        self.path = Path(path)
        self._database = Database(self.path, create=create)
        self._store = Store(self._database)
        self._followers = lru_cache(KEPT_MATCHERS)(partial(Follower, self._database))
        self._followers_lock = threading.Lock()
        self._inspector = Inspector(self._database)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __len__(self) -> int:
        """The number of views."""
        return self._store.count()

    def __repr__(self) -> str:
        return f"Gallery({str(self.path)!r})"

    def close(self) -> None:
        self._database.close()
        self._followers.cache_clear()
        self._inspector.clear()

    def teach(
        self,
        picture: PictureLike,
        label: str,
        *,
        pose: Mapping[str, float] | None = None,
        box: Sequence[float] | None = None,
        kind: Kind | None = None,
        bgr: bool = False,
        clip: str | None = None,
        frame: int | None = None,
        size: float | None = None,
        point: Sequence[float] | None = None,
        zone: str | None = None,
    ) -> Taught:
        """Add a view, which is on the disk and can be recognised when this returns.

        The same pixels are never added twice: a new label or pose corrects the old view, which keeps its other values.
        A new view without a `kind` has that of its label, or else is an object. `clip` and `frame` note which video a
        view came from, so that an evaluation can keep neighbouring frames apart. `size` is the width of a flat
        object in millimetres, and `point` a point in the picture that comes back with each detection. The path of a
        mesh goes to `teach_mesh`, and gives its first view. With a `zone`, the picture is a fixed camera's frame, and
        the label is a state of that zone; only a new zone needs its `box`.
        """
        if isinstance(picture, str | os.PathLike) and is_mesh(Path(picture)):
            if pose or box is not None or size is not None or kind == "scene" or zone is not None:
                raise UsageError(OWN_MEASURES)
            return self.teach_mesh(picture, label, point=point).views[0]
        lesson = Lesson(picture, label, pose, box, kind, bgr, clip, frame, size=size, point=point, zone=zone)
        (result,) = self.teach_many([lesson])
        if isinstance(result, ViewmatchError):
            raise result
        return result

    def teach_many(self, lessons: Iterable[Lesson]) -> Iterator[Taught | ViewmatchError]:
        """Teach in batches, as the result is iterated. Yields for each lesson, in order, once it is on the disk.

        A lesson that is refused yields its error, and the rest go on. A gallery that cannot be written raises.
        """
        method, zones = methods.make_method(), ZoneTeacher(self._store.zones)
        batch: list[Entry | ViewmatchError] = []
        started = time.monotonic()
        for lesson in lessons:
            batch.append(self._entry(lesson, method, zones))
            if len(batch) >= BATCH_VIEWS or time.monotonic() - started >= BATCH_SECONDS:
                yield from self._commit(batch, method)
                batch, started = [], time.monotonic()
        yield from self._commit(batch, method)

    def teach_video(self, path: str | os.PathLike[str], label: str, **options: Any) -> list[Taught]:
        """Teach the keyframes of a video. Options: `kind`, `box`, `pose`, `turntable`, `zone`."""
        return list(clips.teach_video(self, path, label, **options))

    def teach_mesh(self, source: str | os.PathLike[str] | bytes, label: str, **options: Any) -> TaughtMesh:
        """Teach a PLY, OBJ, STL, glTF or STEP file, by rendering its sides.

        The options are `units`, `up`, `elevation`, `point` and `progress`. Bytes need the `name` of their file.
        """
        return teach_mesh(self._store, methods.make_method(), source, label, **options)

    def recognize(
        self,
        picture: PictureLike,
        *,
        top: int = 5,
        box: Sequence[float] | None = None,
        bgr: bool = False,
        method: str | Method | None = None,
        min_confidence: float | None = None,
        exclude: Collection[int] = (),
        **settings: Any,
    ) -> Match:
        """What the picture shows, and from where, with the `top` closest labels.

        Below `min_confidence` the answer is "unknown": its label and pose are None. The views in `exclude` count as
        never taught. `settings`, such as `measure="svd"`, go to the method. Zones are in the whole picture, whatever
        the `box`.
        """
        top, threshold = _clean_top(top), _threshold(min_confidence)
        follower = self._follower(methods.make_method(method, **settings))
        query = visible_part(read_picture(picture, bgr=bgr, box=box, side=RECOGNIZE_SIDE))

        def with_zones(match: Match) -> Match:
            if follower.zones is None:
                return match
            side = math.ceil(follower.zones.needed_side)
            will_do = box is None and query.mask is None and (query.scale == 1 or max(query.pixels.shape) >= side)
            states = follower.zones.states(query if will_do else read_picture(picture, bgr=bgr, side=side), exclude)
            return replace(match, zones=_named(states, threshold))

        match = follower.ask(
            lambda matcher: with_zones(matcher.recognize(query, top, exclude)),
            lambda: with_zones(Match(None, 0.0, None, ())),
        )
        if match.confidence is not None and match.confidence < threshold:
            return replace(match, label=None, pose=None)
        return match

    def zone_states(
        self,
        picture: PictureLike,
        *,
        bgr: bool = False,
        method: str | Method | None = None,
        min_confidence: float | None = None,
    ) -> dict[str, ZoneState]:
        """Only the `zones` of `recognize`, which saves the time of matching objects and places."""
        threshold, follower = _threshold(min_confidence), self._follower(methods.make_method(method))

        def states(*_: object) -> dict[str, ZoneState]:
            return _named(follower.zones.states(read_picture(picture, bgr=bgr)), threshold) if follower.zones else {}

        return follower.ask(states, states)

    def locate(
        self,
        picture: PictureLike,
        *,
        box: Sequence[float] | None = None,
        bgr: bool = False,
        min_confidence: float | None = None,
        near: Sequence[Detection] = (),
        search: bool = True,
        camera: CameraLike | None = None,
        distance: Sequence[float] | None = None,
        angles: float | Sequence[float] | None = None,
        scales: float | Sequence[float] | None = None,
        labels: str | Collection[str] | None = None,
        limit: int | None = None,
        method: str | Method | None = None,
    ) -> list[Detection]:
        """Every taught object in the picture.

        `near` are the detections of the frame before, which are followed first. With `search=False`, nothing else is
        looked for, which is much cheaper. `angles` and `scales` are each one value, or the least and the greatest. Only
        `labels` are reported, and of those the surest `limit`. With a `camera`, meshes and things of known size get
        their metric pose, if it is confirmed, and are looked for only within a `distance` of NEAR, FAR millimetres.
        """
        wanted = clean_search(_threshold(min_confidence), near, search, angles, scales, labels, limit)
        return self._located(picture, box, bgr, camera, distance, method, wanted, None).detections

    def explain(
        self,
        picture: PictureLike,
        *,
        top: int = 6,
        box: Sequence[float] | None = None,
        bgr: bool = False,
        min_confidence: float | None = None,
        camera: CameraLike | None = None,
        distance: Sequence[float] | None = None,
        method: str | Method | None = None,
        **sought: Any,
    ) -> Explanation:
        """The detections of `locate`, and the `top` best candidates that it rejects, each with its reason.

        `sought` are the other options of `locate`: `angles`, `scales`, `labels` and `limit`.
        """
        wanted = clean_search(_threshold(min_confidence), **sought)
        return self._located(picture, box, bgr, camera, distance, method, wanted, _clean_top(top))

    def inspect(
        self,
        picture: PictureLike,
        *,
        label: str | Collection[str] | None = None,
        box: Sequence[float] | None = None,
        bgr: bool = False,
        tolerance: float = 1.0,
        method: str | Method | None = None,
    ) -> Inspection:
        """Find the part, and say where it differs from its label's views, which are its good examples.

        `label` is the expected part, or several. `tolerance` scales the limit: above 1, more parts pass.
        """
        asked = inspecting(label, tolerance, method)
        return self._inspector.inspect(read_picture(picture, bgr=bgr, box=box, side=LOCATE_SIDE), asked, self.recognize)

    def measure(
        self,
        picture: PictureLike,
        found: Sequence[Detection],
        *,
        camera: CameraLike,
        near: Sequence[Detection] = (),
        min_confidence: float | None = None,
        distance: Sequence[float] | None = None,
    ) -> list[Detection]:
        """Add metric poses to the picture's detections. `near`, those of the previous frame, smooth them."""
        whole = read_picture(picture, side=LOCATE_SIDE)
        limits = _threshold(min_confidence), clean_distance(distance, camera)
        return self._measured(found, whole, read_camera(camera).for_picture(whole), near, *limits)[0]

    def watch(self, frames: watching.Stream, **options: Any) -> Generator[watching.Observation, None, None]:
        """An answer for each frame of a camera, a URL, a video file, a folder or any pictures, smoothed over time.

        The options are those of `recognize` except `exclude` or, with `locate=True`, those of `locate` except `near`
        and `search`. `trust` is a camera's own certificate. Close the iterator to release a camera.
        """
        return watching.watch(self, frames, **options)

    def watcher(self, **options: Any) -> watching.Watcher:
        """`watch` for a program that is handed its frames: `push` each into the result. The options are the same."""
        return watching.Watcher(self, **options)

    def probability_map(
        self, picture: PictureLike, *, priors: Mapping[str, float] | None = None, **settings: Any
    ) -> "ProbabilityMap":
        """How probable each label is at each place of the picture, by Bayes' rule on receptive fields."""
        follower = self._follower(methods.make_method("receptive-fields", **settings))
        query = read_picture(picture, side=LOCATE_SIDE)
        return follower.ask(lambda matcher: matcher.probability_map(query, priors))

    def labels(self) -> list[LabelInfo]:
        """Each label with its kind and its number of views, sorted by label."""
        return self._store.labels()

    def kind(self, label: str) -> Kind | None:
        """The kind of a label, or None if it has no views."""
        return self._store.kind(clean_label(label))

    def views(self, label: str | None = None, *, zone: str | None = None) -> list[View]:
        """The views of one label or of all, in one zone or anywhere, oldest first."""
        return self._store.views(_name(label), _name(zone))

    def zones(self) -> list[ZoneInfo]:
        """Each zone with its box and its labels, oldest first."""
        return list_zones(self._store.views())

    def meshes(self, label: str | None = None) -> list[MeshInfo]:
        """The meshes of one label or of all, oldest first."""
        return list_meshes(self._store, None if label is None else clean_label(label))

    def symmetries(self) -> dict[str, "Symmetry"]:
        """For each label that is a mesh, the rotations under which it is symmetric."""
        return symmetries(self._store)

    def picture(self, view: int) -> Picture:
        """The pixels and mask that the gallery keeps of a view."""
        return self._store.picture(operator.index(view))

    def frame_copy(self, view: int) -> Picture:
        """The coarse copy of the whole frame that a zone's view keeps."""
        if (key := self._store.view(operator.index(view)).frame_copy) is None:
            raise UsageError(f"view {view} belongs to no zone, and keeps nothing outside its box")
        return self._store.frame_copy(key)

    def origins(self) -> dict[int, tuple[str, int]]:
        """The clip and frame of each view that came from a video."""
        return self._store.origins()

    def rename(self, old: str, new: str, *, force: bool = False, zone: str | None = None) -> int:
        """Rename a label, everywhere or in one zone, and return its number of views. Only `force` merges two."""
        return self._store.rename(known_label(old), clean_label(new), force=force, zone=_name(zone))

    def rename_zone(self, old: str, new: str) -> int:
        """Rename a zone, and return its number of views. Zones never merge."""
        return self._store.rename_zone(known_label(old), clean_label(new))

    def forget(self, label: str | None = None, *, zone: str | None = None) -> int:
        """Erase the pixels and descriptors of a label, a zone or a label in a zone, and return the number of views."""
        if label is None and zone is None:
            raise UsageError("say what to forget: a label or a zone")
        return self._store.forget(_name(label), _name(zone))

    def forget_view(self, *views: int) -> int:
        """Erase views by id, a mesh with all its views, and return their number. Each call rewrites the whole file."""
        ids = {operator.index(view) for view in views}
        for view in sorted(ids):
            if (found := self._store.view(view)).mesh is not None:
                ids.update(other.id for other in self._store.views(found.label) if other.mesh == found.mesh)
        self._store.forget_views(sorted(ids))
        return len(ids)

    def export(self, folder: str | os.PathLike[str], *, force: bool = False) -> Path:
        """Write each view as a PNG file, and return the manifest from which `teach` builds an equal gallery."""
        return export(self._store, Path(folder), force=force)

    def backup(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Copy the gallery as it is at one instant, even while it is being taught. The copy is checked."""
        self._database.back_up(Path(path), force=force)

    @cached_property
    def _measurer(self) -> "Measurer":
        from viewmatch.recognition.measuring import Measurer  # Looking after a gallery needs no Numba.

        return Measurer(self._store)

    def _located(
        self,
        picture: PictureLike,
        box: Sequence[float] | None,
        bgr: bool,
        camera: CameraLike | None,
        distance: Sequence[float] | None,
        method: str | Method | None,
        wanted: Search,
        top: int | None,
    ) -> Explanation:
        """Search the picture and measure what is found. Rejections are listed only if there is a `top`."""
        within = clean_distance(distance, camera)
        if camera is not None:  # The calibration is that of the whole picture.
            whole = read_picture(picture, bgr=bgr, side=LOCATE_SIDE if box is None else None)
            picture, camera = whole, read_camera(camera).for_picture(whole)
            if within and not wanted.scales:
                views = [view for view in self.views() if wanted.labels is None or view.label in wanted.labels]
                wanted = replace(wanted, scales=self._measurer.scales(views, camera, within))
        query = visible_part(read_picture(picture, bgr=bgr, box=box, side=LOCATE_SIDE))

        def searched(matcher: Matcher) -> Explanation:
            locator = _locator(matcher)
            return locator.explain(query, wanted, top) if top else Explanation(locator.locate(query, wanted), [])

        found, rejections = self._follower(methods.make_method(method)).ask(searched)
        shot = query if camera is None else whole, camera, wanted.near, wanted.min_confidence, within
        measured, too_far = self._measured(found, *shot)
        rejections = [*(Rejection(one, "its distance was not asked for") for one in too_far), *rejections]
        return Explanation(measured, rejections[:top])

    def _measured(
        self,
        found: Sequence[Detection],
        picture: Picture,
        camera: Camera | None,
        near: Sequence[Detection],
        threshold: float,
        distance: tuple[float, float] | None,
    ) -> tuple[list[Detection], list[Detection]]:
        """The detections with their poses and points, and those that lie outside the `distance`."""
        from viewmatch.recognition.measuring import ANY_DISTANCE, Shot, distinct

        shot = Shot(picture, camera, threshold, distance or ANY_DISTANCE, near)
        measured: list[Detection | None] = [*found]
        with one_blas_thread():
            for number, detection in enumerate(found):
                with suppress(MissingView):  # It has just been forgotten.
                    measured[number] = self._measurer.measure(detection, shot)
        return distinct([*filter(None, measured)]), [one for one, kept in zip(found, measured, strict=True) if not kept]

    def _follower(self, method: Method) -> Follower:
        with self._followers_lock:  # Or threads that start together would each build a matcher.
            return self._followers(cast(Hashable, method))

    def _entry(self, lesson: Lesson, method: Method, zones: ZoneTeacher) -> Entry | ViewmatchError:
        try:
            with one_blas_thread():
                entry = self._store.entry(prepare(lesson := zones.complete(lesson)), method)
            zones.accept(lesson)
            return entry
        except (SourceError, UsageError) as error:
            return error

    def _commit(self, batch: Sequence[Entry | ViewmatchError], method: Method) -> list[Taught | ViewmatchError]:
        entries = [entry for entry in batch if isinstance(entry, Entry)]
        results = iter(self._store.teach(entries, method.key) if entries else [])
        return [next(results) if isinstance(entry, Entry) else entry for entry in batch]


def _locator(matcher: Matcher) -> Locator:
    if not hasattr(matcher, "locate"):
        raise UsageError(f"this method cannot locate; {' and '.join(methods.LOCATING_METHODS)} can")
    return cast(Locator, matcher)


def _clean_top(top: int) -> int:
    if not isinstance(top, Integral) or top < 1:
        raise UsageError(f"top must be a whole number from 1 up, not {top!r}")
    return top


def _name(name: str | None) -> str | None:
    return None if name is None else known_label(name)


def _named(states: dict[str, ZoneState], threshold: float) -> dict[str, ZoneState]:
    return {name: one if one.confidence >= threshold else replace(one, label=None) for name, one in states.items()}


def _threshold(min_confidence: float | None) -> float:
    if min_confidence is None:
        return methods.MIN_CONFIDENCE
    if not 0 <= min_confidence <= 1:
        raise UsageError(f"the minimum confidence must be from 0 to 1, not {min_confidence}")
    return min_confidence
