"""The gallery, and the SQLite file behind it."""

from viewmatch.gallery.gallery import Gallery
from viewmatch.gallery.lessons import Lesson, Taught
from viewmatch.gallery.store import LabelInfo

__all__ = ["Gallery", "LabelInfo", "Lesson", "Taught"]
