"""The one way in which a hot loop becomes machine code."""

import hashlib
import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile

Function = TypeVar("Function", bound=Callable[..., Any])
Real = float | np.floating
"""A number in a kernel, which may be of single precision."""

_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(rb"^from viewmatch([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and release the GIL while it runs."""
    return _compiled(function, fastmath=False)  # Left unsaid, it would be taken from whichever kernel calls first.


def summing_kernel(function: Function) -> Function:
    """A `kernel` whose sums may be reordered and fused, without which they cannot use vector instructions."""
    return _compiled(function, fastmath={"reassoc", "contract", "nsz", "arcp"})


def inline(function: Function) -> Function:
    """A piece of a kernel, which is copied into each of its callers."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


def _compiled(function: Function, **options: Any) -> Function:
    # NumPy's error model leaves out the test for zero before each division, which would stop vectorisation.
    options |= {"nogil": True, "error_model": "numpy"}
    # A kernel holds its own, further optimised copy of each that it calls. Unless the copy is inlined, only runs that
    # load from the cache use it, and they round otherwise than the run that compiled.
    options["forceinline"] = True
    dispatcher: Any = numba.njit(**options)(function)
    with suppress(RuntimeError):  # Numba found no folder that it may write to, so each run compiles anew.
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


class _Cache(FunctionCache):
    """Numba's own cache looks only at a kernel's file, and so keeps code whose callee or constant has changed."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = _fingerprint(Path(inspect.getfile(function)))
        self._cache_file = IndexDataCacheFile(self.cache_path, self._impl.filename_base, stamp)


@cache
def _fingerprint(module: Path) -> str:
    """Of a module's source, and that of every module of the package that it imports, directly or not."""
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
