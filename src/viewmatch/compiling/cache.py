"""Compiled kernels on disk."""

import hashlib
import inspect
import pickle
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^from viewmatch([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


class KernelCache(FunctionCache):
    """Numba's own cache looks only at a kernel's file, and so keeps code whose callee or constant has changed.

    Making one raises a `RuntimeError` if there is no folder that it may write to.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = _digest(numba.__version__, _fingerprint(Path(inspect.getfile(function))))
        self._cache_file = _Files(self.cache_path, self._impl.filename_base, stamp)

    def holds(self, signature: Sequence[Any], codegen: Any) -> bool:
        return self._cache_file.path(self._index_key(signature, codegen)).exists()


class _Files(IndexDataCacheFile):
    """One file for each signature and processor, named after them.

    Numba numbers the files in an index. Two processes that add different signatures at once can take the same number,
    after which one signature runs the code of the other.
    """

    def path(self, key: Any) -> Path:
        return Path(self._index_path).with_suffix(f".{self._source_stamp}.{_digest(key)}.nbc")

    def load(self, key: Any) -> Any:
        try:
            return pickle.loads(self.path(key).read_bytes())
        except OSError:
            return None

    def save(self, key: Any, data: Any) -> None:
        path = self.path(key)
        self._save_data(path.name, data)
        for other in path.parent.glob(f"{Path(self._index_name).stem}.*.nbc"):
            if self._source_stamp not in other.name:
                with suppress(OSError):
                    other.unlink()


def _digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]


@cache
def _fingerprint(module: Path) -> str:
    """A hash of a module's source, and of every module of the package that it imports, directly or not."""
    found, waiting = {module}, [module]
    while waiting:
        new = _imports(waiting.pop()) - found
        found |= new
        waiting += new
    return hashlib.sha256(b"".join(map(_source, sorted(found)))).hexdigest()


@cache
def _imports(module: Path) -> set[Path]:
    paths = []
    for package, names in _IMPORT.findall(_source(module)):
        base = _PACKAGE.joinpath(*package.decode().split("."))
        paths += [base, *(base / name for name in re.findall(r"\w+", names.decode()))]
    return {path.with_suffix(".py") for path in paths if path.with_suffix(".py").is_file()}


@cache
def _source(module: Path) -> bytes:
    return module.read_bytes()
