"""The one way in which a hot loop becomes machine code."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])
Real = float | np.floating
"""A number in a kernel, which may be of single precision."""


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and release the GIL while it runs."""
    return _compiled(function, fastmath=False)  # Left unsaid, it would be taken from whichever kernel calls first.


def summing_kernel(function: Function) -> Function:
    """A `kernel` whose sums may be reordered and fused, without which they cannot use vector instructions."""
    return _compiled(function, fastmath={"reassoc", "contract", "nsz", "arcp"})


def inline(function: Function) -> Function:
    """A piece of a kernel. Keep it in its callers' file: Numba's cache misses an edit to any other."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


def _compiled(function: Function, **options: Any) -> Function:
    # NumPy's error model leaves out the test for zero before each division, which would stop vectorisation.
    options |= {"nogil": True, "error_model": "numpy"}
    # A kernel holds its own, further optimised copy of each that it calls. Unless the copy is inlined, only runs that
    # load from the cache use it, and they round otherwise than the run that compiled.
    options["forceinline"] = True
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # Numba found no folder that it may write to, so each run compiles anew.
        return cast(Function, numba.njit(**options)(function))
