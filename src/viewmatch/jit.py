"""The decorators that turn a hot loop into machine code. `viewmatch.compiling` holds the machinery behind them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import serialize
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from viewmatch.compiling.cache import KernelCache
from viewmatch.compiling.interrupts import holding_interrupts, is_inside_llvm
from viewmatch.compiling.pipeline import CalleeCompiler, EntryCompiler
from viewmatch.memory import without_collecting

Function = TypeVar("Function", bound=Callable[..., Any])
Real = float | np.floating
"""A number in a kernel, which may be of single precision."""

# A kernel calls this for each array that it returns, and crashes or garbles the result if that raises, as any Python
# function does after Ctrl-C. The cache is written in C, so the interrupt waits until the kernel has returned.
serialize._numba_unpickle = cache(serialize._numba_unpickle)


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and release the GIL while it runs."""
    return _compiled(function, fastmath=False)  # If unset, it would be inherited from the first calling kernel.


def summing_kernel(function: Function) -> Function:
    """A `kernel` whose sums may be reordered and fused, without which they cannot use vector instructions."""
    return _compiled(function, fastmath={"reassoc", "contract", "nsz", "arcp"})


def inline(function: Function) -> Function:
    """A piece of a kernel, which is copied into each of its callers."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


def _compiled(function: Function, **options: Any) -> Function:
    # NumPy's error model leaves out the test for zero before each division, which would stop vectorisation.
    options |= {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return cast(Function, Kernel(function, options))


class Kernel(CPUDispatcher):
    """A kernel as Python calls it. Its machine code holds a private copy of each kernel that it calls."""

    _is_untried = False

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        super().__init__(function, targetoptions=options, pipeline_class=EntryCompiler)
        self._callee = _Callee(
            function, targetoptions=options | {"no_cpython_wrapper": True}, pipeline_class=CalleeCompiler
        )
        with suppress(RuntimeError):  # Numba found no folder that it may write to, so each run compiles anew.
            self._cache = KernelCache(function)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            if not self._is_untried:
                return CPUDispatcher.__call__(self, *args, **kwargs)
            with holding_interrupts():  # The first result is built with the help of Python, and Ctrl-C could crash it.
                self._is_untried = False
                return CPUDispatcher.__call__(self, *args, **kwargs)
        except SystemError as error:  # So is each named tuple.
            cause: BaseException = error
            while isinstance(cause, SystemError) and cause.__cause__:
                cause = cause.__cause__
            if isinstance(cause, KeyboardInterrupt | SystemExit):
                raise cause from None
            raise

    def is_compiled(self, signature: Sequence[Any]) -> bool:
        """Whether the code for these types of arguments is in memory or on disk."""
        if signature in self.overloads:
            return True
        return isinstance(self._cache, KernelCache) and self._cache.holds(signature, self.targetctx.codegen())

    def compile(self, signature: Sequence[Any]) -> Any:
        """Load the code. If there is none yet, first compile it on all cores, with the kernels that are due next."""
        if not self.is_compiled(signature):
            from viewmatch.compiling import parallel, plan  # Later runs need neither.

            parallel.announce()
            parallel.compile_in_workers(plan.needed_with(plan.Specialisation.of(self, signature)))
        return self.compile_here(signature)

    def compile_here(self, signature: Sequence[Any]) -> Any:
        with holding_interrupts(is_inside_llvm), global_compiler_lock, without_collecting():
            return super().compile(signature)

    def _compile_for_args(self, *args: Any, **kwargs: Any) -> Any:
        """Numba calls the result. Left to itself, it would run the new code without passing through `__call__`."""
        super()._compile_for_args(*args, **kwargs)
        return self

    def add_overload(self, compiled: Any) -> None:
        self._is_untried = True
        super().add_overload(compiled)

    @property
    def _numba_type_(self) -> Any:
        return self._callee._numba_type_


class _Callee(CPUDispatcher):
    """A kernel as other kernels call it."""

    def get_call_template(self, args: Sequence[Any], kws: dict[str, Any]) -> Any:
        # Numba would compile it once more for each constant that is passed.
        return super().get_call_template(tuple(map(numba.types.unliteral, args)), kws)
