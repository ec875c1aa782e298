"""Editing a gallery from a client, such as the web page: refusing edits of stale data, and undoing edits."""

import json
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

from viewmatch.errors import GalleryError, UsageError
from viewmatch.gallery import changes
from viewmatch.gallery.gallery import Gallery
from viewmatch.gallery.stamps import StampedLabel, StampedView, stamped_labels, stamped_views
from viewmatch.gallery.undo import Undo
from viewmatch.media.labels import known_label

_AMONG = "IN (SELECT value FROM json_each(?))"


class LabelListing(NamedTuple):
    stamp: str
    """The stamp of the whole gallery."""
    labels: list[StampedLabel]


class Seen(NamedTuple):
    """The labels and views that a change concerns, and the stamps of those that existed when the user looked."""

    stamps: Collection[str]
    labels: Collection[str] = ()
    views: Collection[int] = ()
    zone: str | None = None
    """If set, only views in this zone are concerned: those of `labels` or, without labels, all of them."""

    def check(self, connection: sqlite3.Connection | None) -> None:
        now: Sequence[StampedLabel | StampedView]
        if self.views:
            now = stamped_views(connection, f"id {_AMONG}", json.dumps(list(self.views))) if connection else []
        else:
            now = stamped_labels(_chosen(connection, self.labels, self.zone))
        if {thing.stamp for thing in now} != set(self.stamps):
            what = "a view" if self.views else " or ".join(f"“{name}”" for name in self.labels or [str(self.zone)])
            raise GalleryError(f"nothing was done, since {what} was changed elsewhere in the meantime")


class Editor:
    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        self._database = gallery._database
        self._overview = LabelListing("", [])

    def stamp(self) -> str:
        position = changes.latest(self._database)
        return f"{position.id}.{position.token}" if position else "empty"

    def overview(self) -> LabelListing:
        """An open page asks every few seconds, so the views are read only after a change."""
        with self._database.reading() as connection:
            if (stamp := self.stamp()) != self._overview.stamp:
                self._overview = LabelListing(stamp, stamped_labels(stamped_views(connection)) if connection else [])
            return self._overview

    def views(self, label: str | None, zone: str | None) -> list[StampedView]:
        with self._database.reading() as connection:
            return _chosen(connection, [] if label is None else [label], zone)

    def view(self, view: int) -> StampedView | None:
        with self._database.reading() as connection:
            found = stamped_views(connection, f"id {_AMONG}", json.dumps([view])) if connection else []
        return found[0] if found else None

    def move(self, view: int, label: str) -> None:
        """Give one view another label. It keeps its id, its pixels and its pose."""
        picture = self._gallery.picture(view)
        if (found := self.view(view)) is None or found.view.mesh is not None or found.view.zone:
            raise UsageError("the view of a mesh or of a zone cannot be moved by itself")
        self._gallery.teach(picture, label)  # The same pixels under a new label are a correction.

    @contextmanager
    def editing(self, seen: Seen | None, undo: Undo | None) -> Iterator[None]:
        """Refuse this thread's changes in the block unless the gallery is as `seen`, and record them in `undo`."""

        @contextmanager
        def transaction(connection: sqlite3.Connection) -> Iterator[None]:
            nonlocal seen
            if seen:
                seen.check(connection)
                seen = None  # Later transactions would take the changes of this one for a conflict.
            with undo.recording(connection) if undo else nullcontext():
                yield

        if seen:  # Checked here too, or a label that is gone would be refused with a less helpful message.
            with self._database.reading() as connection:
                seen.check(connection)
        with self._database.around_transactions(transaction):
            yield

    def undo(self, undo: Undo) -> int:
        return undo.apply(self._database)


def _chosen(connection: sqlite3.Connection | None, labels: Collection[str], zone: str | None) -> list[StampedView]:
    if connection is None:
        return []
    named = json.dumps([known_label(label) for label in labels])
    views = stamped_views(connection, f"label {_AMONG}", named) if labels else stamped_views(connection)
    if zone is None:
        return views
    name = known_label(zone)
    return [stamped for stamped in views if stamped.view.zone and stamped.view.zone.name == name]
