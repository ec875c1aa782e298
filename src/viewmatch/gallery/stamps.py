"""Stamps: short hashes that change whenever a view or a label does, like ETags in HTTP.

An id or a name is not enough. A view can get another label, a name can pass to other views, and a gallery that
replaces this one counts its ids from 1 again.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from xxhash import xxh3_64_hexdigest

from viewmatch.gallery import records
from viewmatch.recognition.method import View


class StampedView(NamedTuple):
    view: View
    stamp: str


class StampedLabel(NamedTuple):
    newest: View
    views: int
    stamp: str


def stamped_views(connection: sqlite3.Connection, condition: str = "1", *values: object) -> list[StampedView]:
    """The views that meet an SQL condition, oldest first."""
    select = f"SELECT {records.VIEW_COLUMNS}, checksum, digest FROM views WHERE {condition} ORDER BY id"
    rows = connection.execute(select, values).fetchall()
    views = records.unpack_views([row[:-2] for row in rows])
    # The digest covers the pixels, and the checksum all else.
    return [
        StampedView(view, xxh3_64_hexdigest(repr(row[-2:]).encode())) for view, row in zip(views, rows, strict=True)
    ]


def stamped_labels(views: Iterable[StampedView]) -> list[StampedLabel]:
    """A label counts once for each zone that has it, and once for its views outside zones."""
    groups = defaultdict(list)
    for stamped in views:
        groups[stamped.view.zone.name if stamped.view.zone else "", stamped.view.label].append(stamped)
    return [
        StampedLabel(group[-1].view, len(group), xxh3_64_hexdigest(",".join(stamp for _, stamp in group).encode()))
        for _, group in sorted(groups.items())
    ]
