"""The taught views in a gallery file: reading, adding, correcting and forgetting them."""

import sqlite3
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from viewmatch.compiling.expectation import FIRST_ANSWER, expecting
from viewmatch.errors import GalleryError
from viewmatch.gallery import attachments, caches, changes, erasures, records
from viewmatch.gallery.database import Database, Unwritable
from viewmatch.gallery.lessons import NewView, Taught
from viewmatch.media.picture import Picture
from viewmatch.recognition.method import Descriptor, Kind, Method, View, Zone

_VIEWS = f"SELECT {records.VIEW_COLUMNS} FROM views"
_LARGEST_ID = 2**63 - 1
DEFAULT_KIND: Kind = "object"


class LabelInfo(NamedTuple):
    label: str
    kind: Kind
    views: int


class MissingView(GalleryError):
    """The view was never taught, or has been forgotten."""


class Entry(NamedTuple):
    """A view that is already packed and described, so that the transaction that stores it is short."""

    view: NewView
    packed: bytes
    descriptors: dict[Kind, Descriptor]
    """The descriptor for the kind that the view is expected to get. It is empty if the gallery has the view."""


class Store:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._labels: tuple[changes.Position | None, list[LabelInfo]] = None, []

    def count(self) -> int:
        return sum(count for (count,) in self._database.rows("SELECT count(*) FROM views"))

    def views(self, label: str | None = None, zone: str | None = None) -> list[View]:
        with self._database.reading() as connection:
            return _chosen(connection, label, zone) if connection else []

    def ids(self) -> list[int]:
        """The ids of all views, including damaged ones."""
        return [view for (view,) in self._database.rows("SELECT id FROM views ORDER BY id")]

    def view(self, view: int) -> View:
        with self._database.reading() as connection:
            if connection is None or not (found := _select(connection, "id = ?", self._possible(view))):
                raise self._no_view(view)
        return found[0]

    def labels(self) -> list[LabelInfo]:
        # An open page asks every few seconds, and counting means reading and checking every view.
        position, (counted_at, labels) = changes.latest(self._database), self._labels
        if position is None or position != counted_at:
            counts = Counter((view.label, view.kind) for view in self.views())
            labels = [LabelInfo(label, kind, views) for (label, kind), views in sorted(counts.items())]
            self._labels = position, labels
        return list(labels)

    def origins(self) -> dict[int, tuple[str, int]]:
        rows = self._database.rows("SELECT id, clip, frame FROM views WHERE clip IS NOT NULL AND frame IS NOT NULL")
        return {view: (clip, frame) for view, clip, frame in rows}

    def picture(self, view: int, *, detailed: bool = False) -> Picture:
        with self._database.naming_failures():
            return (records.unpack_detailed if detailed else records.unpack_picture)(self.packed(view))

    def packed(self, view: int) -> bytes:
        find = "SELECT data, pictures.checksum FROM views LEFT JOIN pictures USING (id) WHERE views.id = ?"
        if not (rows := self._database.rows(find, self._possible(view))):
            raise self._no_view(view)
        with self._database.naming_failures():
            return records.checked(rows[0][0], rows[0][1], view, f"the picture of view {view}")

    def zones(self) -> dict[str, Zone]:
        """Each zone by its name, as the newest of its views has it."""
        return {view.zone.name: view.zone for view in self.views() if view.zone}

    def mesh(self, key: str) -> bytes:
        return self._attachment(key)

    def frame_copy(self, key: str) -> Picture:
        with self._database.naming_failures():
            return records.unpack_picture(self._attachment(key))

    def kind(self, label: str) -> Kind | None:
        with self._database.reading() as connection:
            return _kind_of(connection, label) if connection else None

    def entry(self, view: NewView, method: Method) -> Entry:
        """Pack and describe a view. One that is already stored is not described again, so resuming a job is quick."""
        rows = self._database.rows("SELECT kind FROM views WHERE digest = ?", view.digest)
        known = rows[0][0] if rows else None
        kind = view.kind or known or self.kind(view.label) or DEFAULT_KIND
        # A zone's views are compared from their pixels, and no method needs to describe them.
        with expecting(FIRST_ANSWER if kind == "object" and "mesh" not in view.extras else None):
            descriptors = {} if kind == known or "zone" in view.extras else {kind: method.describe(view.picture, kind)}
        detailed = view.detailed() if kind == "object" != known else b""
        return Entry(view, records.pack_picture(view.picture) + detailed, descriptors)

    def teach(self, entries: Sequence[Entry], key: str) -> list[Taught | GalleryError]:
        """Store the entries in one transaction, with their descriptors under `key`."""
        descriptors: dict[int, Descriptor] = {}
        with self._database.writing() as connection:
            results = [_teach(connection, entry, descriptors) for entry in entries]
            changed = [result for result in results if isinstance(result, Taught) and result.outcome != "unchanged"]
            changes.record(connection, [taught.view for taught in changed])
            if descriptors:
                caches.save(connection, key, descriptors, taught=True)
            if any(taught.previous and taught.previous.frame_copy for taught in changed):
                attachments.drop_unused(connection)
        return results

    def rename(self, old: str, new: str, *, force: bool, zone: str | None = None) -> int:
        self._require(old, zone)
        with self._database.writing() as connection:
            views = _chosen(connection, old, zone)
            if views and old != new and (kind := _kind_of(connection, new)):
                if kind != views[0].kind:
                    raise GalleryError(f"{old!r} and {new!r} cannot be merged: one is an object, the other a scene")
                if not force and (zone is None or _chosen(connection, new, zone)):
                    raise GalleryError(f"the label {new!r} exists already; use --force to merge {old!r} into it")
            _update(connection, [view._replace(label=new) for view in views])
            changes.record(connection, [view.id for view in views])
        return len(views)

    def rename_zone(self, old: str, new: str) -> int:
        self._require(None, old)
        with self._database.writing() as connection:
            if old != new and _chosen(connection, None, new):
                raise GalleryError(f"the zone {new!r} exists already")
            views = [
                view._replace(zone=view.zone._replace(name=new)) for view in _chosen(connection, None, old) if view.zone
            ]
            _update(connection, views)
            for view in views:  # The zone's name is part of what makes a view the same.
                digest = records.digest(_picture(connection, view.id), view.zone)
                connection.execute("UPDATE views SET digest = ? WHERE id = ?", (digest, view.id))
            changes.record(connection, [view.id for view in views])
        return len(views)

    def forget(self, label: str | None, zone: str | None = None) -> int:
        self._require(label, zone)
        with self._database.writing() as connection:
            views = [view.id for view in _chosen(connection, label, zone)]
            _erase(connection, views)
        self._compact()
        return len(views)

    def forget_views(self, views: Sequence[int]) -> None:
        for view in views:
            if not self._database.rows("SELECT 1 FROM views WHERE id = ?", self._possible(view)):
                raise self._no_view(view)
        if views:
            with self._database.writing() as connection:
                _erase(connection, views)
            self._compact()

    def _attachment(self, key: str) -> bytes:
        if not (rows := self._database.rows("SELECT data FROM attachments WHERE key = ?", key)):
            raise MissingView(f"{self._database.name} lacks the mesh or the copy of a frame that a view refers to")
        with self._database.naming_failures():
            return attachments.checked(key, rows[0][0])

    def _compact(self) -> None:
        try:
            self._database.compact()
        except Unwritable as error:
            raise Unwritable(
                f"the views are forgotten, but traces may stay until it is next opened: {error}"
            ) from error

    def _require(self, label: str | None, zone: str | None = None) -> None:
        if zone is not None and not self.views(None, zone):
            raise GalleryError(f"{self._database.name} has no zone {zone!r}")
        if zone is not None and not self.views(label, zone):
            raise GalleryError(f"{self._database.name} has no label {label!r} in the zone {zone!r}")
        if zone is None and not self._database.rows("SELECT 1 FROM views WHERE label = ? LIMIT 1", label):
            raise GalleryError(f"{self._database.name} has no label {label!r}")

    def _possible(self, view: int) -> int:
        if not 0 < view <= _LARGEST_ID:
            raise self._no_view(view)
        return view

    def _no_view(self, view: int) -> MissingView:
        return MissingView(f"{self._database.name} has no view {view}")


def _select(connection: sqlite3.Connection, condition: str, *values: object) -> list[View]:
    return records.unpack_views(connection.execute(f"{_VIEWS} WHERE {condition} ORDER BY id", values).fetchall())


def _picture(connection: sqlite3.Connection, view: int) -> Picture:
    ((data, checksum),) = connection.execute("SELECT data, checksum FROM pictures WHERE id = ?", (view,)).fetchall()
    return records.unpack_picture(records.checked(data, checksum, view, f"the picture of view {view}"))


def _chosen(connection: sqlite3.Connection, label: str | None, zone: str | None) -> list[View]:
    views = _select(connection, "1") if label is None else _select(connection, "label = ?", label)
    return views if zone is None else [view for view in views if view.zone and view.zone.name == zone]


def _kind_of(connection: sqlite3.Connection, label: str, ignoring: int = 0) -> Kind | None:
    rows = connection.execute("SELECT kind FROM views WHERE label = ? AND id != ? LIMIT 1", (label, ignoring))
    return next((kind for (kind,) in rows.fetchall()), None)


def _teach(connection: sqlite3.Connection, entry: Entry, descriptors: dict[int, Descriptor]) -> Taught | GalleryError:
    """Insert or correct one view. If it gets a new id, its descriptor is added to `descriptors`."""
    new = entry.view
    old = next(iter(_select(connection, "digest = ?", new.digest)), None)
    label_kind = _kind_of(connection, new.label, old.id if old else 0)
    kind = new.kind or (old.kind if old else label_kind) or ("scene" if "zone" in new.extras else DEFAULT_KIND)
    if label_kind not in (None, kind):
        return GalleryError(
            f"{new.label!r} is taught with the kind {label_kind}; use that kind, or forget the label first"
        )
    attachments.save(connection, new.attachments)
    if old is None:
        view = View(0, new.label, kind, new.pose, **new.extras)
    else:
        # Values that are not given are kept: teaching a folder again without its manifest must not wipe the poses.
        view = old._replace(label=new.label, kind=kind, pose=new.pose or old.pose, **new.extras)
        if view == old:
            return Taught(old.id, "unchanged")
        if kind == old.kind:
            _update(connection, [view])
            return Taught(old.id, "corrected", old)
        if new.clip is None:
            clip, frame = connection.execute("SELECT clip, frame FROM views WHERE id = ?", (old.id,)).fetchall()[0]
            new = new._replace(clip=clip, frame=frame)
        # Descriptors depend on the kind. A new id keeps out the old ones, even one that is being made elsewhere now.
        _delete(connection, [old.id])
    added = _insert(connection, view, new, entry.packed)
    if kind in entry.descriptors:  # If the label has just got another kind, the first query describes the view.
        descriptors[added] = entry.descriptors[kind]
    return Taught(added, "corrected" if old else "added", old)


def _insert(connection: sqlite3.Connection, view: View, new: NewView, packed: bytes) -> int:
    ((last,),) = connection.execute("SELECT ifnull(max(seq), 0) FROM sqlite_sequence WHERE name = 'views'").fetchall()
    view = view._replace(id=last + 1)
    connection.execute(
        "INSERT INTO views VALUES (:id, :label, :kind, :pose, :checksum, :digest, :clip, :frame, :extras)",
        records.pack_view(view) | {"digest": new.digest, "clip": new.clip, "frame": new.frame},
    )
    records.write_blob(connection, "pictures", view.id, packed)
    return view.id


def _update(connection: sqlite3.Connection, views: Sequence[View]) -> None:
    connection.executemany(
        "UPDATE views SET label = :label, pose = :pose, extras = :extras, checksum = :checksum WHERE id = :id",
        map(records.pack_view, views),
    )


def _erase(connection: sqlite3.Connection, views: Sequence[int]) -> None:
    _delete(connection, views)
    attachments.drop_unused(connection)
    erasures.note(connection)


def _delete(connection: sqlite3.Connection, views: Sequence[int]) -> None:
    for table in ("views", "pictures"):
        connection.executemany(f"DELETE FROM {table} WHERE id = ?", [(view,) for view in views])
    caches.purge(connection, views)
    changes.record(connection, views)
