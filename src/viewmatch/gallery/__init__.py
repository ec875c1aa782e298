"""The gallery, and the SQLite file behind it."""

from viewmatch.gallery.gallery import Gallery
from viewmatch.gallery.lessons import Lesson, Taught
from viewmatch.gallery.store import LabelInfo
from viewmatch.gallery.zones import ZoneInfo

__all__ = ["Gallery", "LabelInfo", "Lesson", "Taught", "ZoneInfo"]
