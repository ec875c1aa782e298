"""Searching photos and videos by picture."""

from viewmatch.archive.archive import Archive
from viewmatch.archive.hits import Hit
from viewmatch.archive.indexing import Indexed
from viewmatch.archive.many import Searched, search_many

__all__ = ["Archive", "Hit", "Indexed", "Searched", "search_many"]
