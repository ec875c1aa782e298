"""The taught views in a gallery file: reading, adding, correcting and forgetting them."""

import sqlite3
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from viewmatch.errors import GalleryError
from viewmatch.gallery import caches, changes, records
from viewmatch.gallery.database import Database, Unwritable
from viewmatch.gallery.lessons import NewView, Taught
from viewmatch.media.picture import Picture
from viewmatch.recognition.method import Descriptor, Kind, Method, View
from viewmatch.recognition.results import Pose

_VIEWS = f"SELECT {records.VIEW_COLUMNS} FROM views"
_LARGEST_ID = 2**63 - 1


class LabelInfo(NamedTuple):
    label: str
    kind: Kind
    views: int


class MissingView(GalleryError):
    """The view was never taught, or has been forgotten."""


class Entry(NamedTuple):
    """A view with the slow work done, so that the transaction that stores it is short."""

    view: NewView
    packed: bytes
    descriptor: Descriptor | None


class Store:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._labels: tuple[changes.Position | None, list[LabelInfo]] = None, []

    def count(self) -> int:
        return sum(count for (count,) in self._database.rows("SELECT count(*) FROM views"))

    def views(self, label: str | None = None) -> list[View]:
        with self._database.reading() as connection:
            if connection is None:
                return []
            return _select(connection, "1") if label is None else _select(connection, "label = ?", label)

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

    def picture(self, view: int) -> Picture:
        find = "SELECT data, pictures.checksum FROM views LEFT JOIN pictures USING (id) WHERE views.id = ?"
        if not (rows := self._database.rows(find, self._possible(view))):
            raise self._no_view(view)
        with self._database.naming_failures():
            return records.unpack_picture(records.checked(rows[0][0], rows[0][1], view, f"the picture of view {view}"))

    def entry(self, view: NewView, method: Method) -> Entry:
        """Views that are already there are not described again, so an interrupted job soon catches up."""
        known = self._database.rows("SELECT 1 FROM views WHERE digest = ? AND kind = ?", view.digest, view.kind)
        descriptor = None if known else method.describe(view.picture, view.kind)
        return Entry(view, records.pack_picture(view.picture), descriptor)

    def teach(self, entries: Sequence[Entry], key: str) -> list[Taught | GalleryError]:
        """Store the entries in one transaction, with their descriptors under `key`."""
        with self._database.writing() as connection:
            results = [_teach(connection, entry) for entry in entries]
            changed = [
                (result, entry.descriptor)
                for result, entry in zip(results, entries, strict=True)
                if isinstance(result, Taught) and result.outcome != "unchanged"
            ]
            changes.record(connection, [taught.view for taught, _ in changed])
            if descriptors := {taught.view: descriptor for taught, descriptor in changed if descriptor}:
                caches.save(connection, key, descriptors, taught=True)
        return results

    def rename(self, old: str, new: str, *, force: bool) -> int:
        self._require(old)
        with self._database.writing() as connection:
            views = _select(connection, "label = ?", old)
            if views and old != new and (kind := _kind_of(connection, new)):
                if kind != views[0].kind:
                    raise GalleryError(f"{old!r} and {new!r} cannot be merged: one is an object, the other a scene")
                if not force:
                    raise GalleryError(f"the label {new!r} exists already; use --force to merge {old!r} into it")
            _update(connection, [view._replace(label=new) for view in views])
            changes.record(connection, [view.id for view in views])
        return len(views)

    def forget(self, label: str) -> int:
        self._require(label)
        with self._database.writing() as connection:
            views = [view.id for view in _select(connection, "label = ?", label)]
            _delete(connection, views)
        self._compact()
        return len(views)

    def forget_views(self, views: Sequence[int]) -> None:
        for view in views:
            if not self._database.rows("SELECT 1 FROM views WHERE id = ?", self._possible(view)):
                raise self._no_view(view)
        if views:
            with self._database.writing() as connection:
                _delete(connection, views)
            self._compact()

    def _compact(self) -> None:
        try:
            self._database.compact()
        except Unwritable as error:
            raise Unwritable(f"the views are forgotten, but traces may stay until the next forget: {error}") from error

    def _require(self, label: str) -> None:
        if not self._database.rows("SELECT 1 FROM views WHERE label = ? LIMIT 1", label):
            raise GalleryError(f"{self._database.name} has no label {label!r}")

    def _possible(self, view: int) -> int:
        if not 0 < view <= _LARGEST_ID:
            raise self._no_view(view)
        return view

    def _no_view(self, view: int) -> MissingView:
        return MissingView(f"{self._database.name} has no view {view}")


def _select(connection: sqlite3.Connection, condition: str, *values: object) -> list[View]:
    return records.unpack_views(connection.execute(f"{_VIEWS} WHERE {condition} ORDER BY id", values).fetchall())


def _kind_of(connection: sqlite3.Connection, label: str, ignoring: int = 0) -> Kind | None:
    rows = connection.execute("SELECT kind FROM views WHERE label = ? AND id != ? LIMIT 1", (label, ignoring))
    return next((kind for (kind,) in rows.fetchall()), None)


def _teach(connection: sqlite3.Connection, entry: Entry) -> Taught | GalleryError:
    new = entry.view
    old = next(iter(_select(connection, "digest = ?", new.digest)), None)
    if (kind := _kind_of(connection, new.label, old.id if old else 0)) not in (None, new.kind):
        return GalleryError(f"{new.label!r} is taught with the kind {kind}; use that kind, or forget the label first")
    if old is None:
        return Taught(_insert(connection, entry, new.pose), "added")
    # Teaching a folder again without its manifest must not wipe the poses.
    view = View(old.id, new.label, new.kind, new.pose or old.pose)
    if view == old:
        return Taught(old.id, "unchanged")
    if view.kind == old.kind:
        _update(connection, [view])
        return Taught(old.id, "corrected", old)
    # Descriptors depend on the kind. A new id keeps out the old ones, even one that is being made elsewhere just now.
    _delete(connection, [old.id])
    return Taught(_insert(connection, entry, view.pose), "corrected", old)


def _insert(connection: sqlite3.Connection, entry: Entry, pose: Pose | None) -> int:
    new = entry.view
    view = (
        1 + connection.execute("SELECT ifnull(max(seq), 0) FROM sqlite_sequence WHERE name = 'views'").fetchall()[0][0]
    )
    row = (*records.pack_view(View(view, new.label, new.kind, pose)), new.digest, new.clip, new.frame)
    connection.execute("INSERT INTO views VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
    records.write_blob(connection, "pictures", view, entry.packed)
    return int(view)


def _update(connection: sqlite3.Connection, views: Sequence[View]) -> None:
    connection.executemany(
        "UPDATE views SET label = ?, kind = ?, pose = ?, checksum = ? WHERE id = ?",
        [(*records.pack_view(view)[1:], view.id) for view in views],
    )


def _delete(connection: sqlite3.Connection, views: Sequence[int]) -> None:
    for table in ("views", "pictures"):
        connection.executemany(f"DELETE FROM {table} WHERE id = ?", [(view,) for view in views])
    caches.purge(connection, views)
    changes.record(connection, views)
