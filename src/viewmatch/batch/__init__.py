"""Many files and videos, over threads or a Dask cluster, answered in order and in bounded memory."""

from viewmatch.batch.answer import Answer
from viewmatch.batch.many import inspect_many, locate_many, recognize_many
from viewmatch.batch.teaching import TaughtSource, teach_sources

__all__ = ["Answer", "TaughtSource", "inspect_many", "locate_many", "recognize_many", "teach_sources"]
