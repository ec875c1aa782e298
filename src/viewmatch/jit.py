"""The one way in which a hot loop becomes machine code.

It overrides private parts of Numba, so pyproject.toml allows only the release of Numba that the tests have run on.
"""

import gc
import hashlib
import inspect
import logging
import re
import signal
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

Function = TypeVar("Function", bound=Callable[..., Any])
Real = float | np.floating
"""A number in a kernel, which may be of single precision."""

_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(rb"^from viewmatch([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)

# A kernel calls this for each array that it returns, and crashes or garbles the result if that raises, as any Python
# function does after Ctrl-C. The cache is written in C, so the interrupt waits until the kernel has returned.
serialize._numba_unpickle = cache(serialize._numba_unpickle)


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
    options |= {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return cast(Function, _Kernel(function, options))


class _Kernel(CPUDispatcher):
    """A kernel as Python calls it. Its machine code holds a private copy of each kernel that it calls.

    Numba by itself optimises a callee alone and again in every caller above it, which takes twice as long. It also
    shares the copies by name, so that rounding would depend on which was loaded first.
    """

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        super().__init__(function, targetoptions=options, pipeline_class=_compiler(_Whole))
        self._callee = _Callee(
            function, targetoptions=options | {"no_cpython_wrapper": True}, pipeline_class=_compiler(_Part)
        )
        with suppress(RuntimeError):  # Numba found no folder that it may write to, so each run compiles anew.
            self._cache = _Cache(function)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return CPUDispatcher.__call__(self, *args, **kwargs)
        except SystemError as error:  # A first result, or a named tuple, is still built with the help of Python.
            cause: BaseException = error
            while isinstance(cause, SystemError) and cause.__cause__:
                cause = cause.__cause__
            if isinstance(cause, KeyboardInterrupt | SystemExit):
                raise cause from None
            raise

    def compile(self, signature: Any) -> Any:
        with _interrupts_outside_llvm(), global_compiler_lock:
            # The compiler makes millions of objects, and collecting among them takes an eighth of its time.
            was_collecting = gc.isenabled()
            gc.disable()
            try:
                return super().compile(signature)
            finally:
                if was_collecting:
                    gc.enable()

    @property
    def _numba_type_(self) -> Any:
        return self._callee._numba_type_


class _Callee(CPUDispatcher):
    """A kernel as other kernels call it."""

    def get_call_template(self, args: Sequence[Any], kws: dict[str, Any]) -> Any:
        # Numba would compile it once more for each constant that is passed.
        return super().get_call_template(tuple(map(numba.types.unliteral, args)), kws)


@contextmanager
def _interrupts_outside_llvm() -> Iterator[None]:
    """LLVM calls back into Python, which would print a Ctrl-C there and go on. Such a one waits for the block's end."""
    usual = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(usual):
        yield
        return
    waiting = []

    def interrupt(number: int, frame: FrameType | None) -> None:
        modules = (each.f_globals.get("__name__", "") for each, _ in traceback.walk_stack(frame))
        if any(module.startswith("llvmlite.binding") for module in modules):
            waiting.append(number)
        else:
            usual(number, frame)

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
        if waiting:
            usual(signal.SIGINT, None)


class _Whole(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr" and function.name.startswith("_ZN"):
                function.linkage = "internal"
        super()._optimize_final_module()


class _Part(JITCodeLibrary):
    """Code that is only ever linked into other code, and so is neither optimised nor assembled."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_specific(self) -> None:
        self._finalized = True
        self._get_module_for_linking()
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"
        super()._finalize_specific()


@cache
def _announce() -> None:
    """Explain the wait, once."""
    message = "Compiling for this processor. It takes a while, and is kept for later runs."
    try:
        _Cache(kernel)
    except RuntimeError:
        message = "Compiling for this processor. To keep the result, set NUMBA_CACHE_DIR to a writable folder."
    logging.getLogger(__name__).warning(message)


@cache
def _compiler(library: type[JITCodeLibrary]) -> type[Compiler]:
    class IntoLibrary(Compiler):
        def compile_extra(self, function: Callable[..., Any]) -> Any:
            _announce()
            self.state.library = library(self.state.targetctx.codegen(), function.__qualname__)
            self.state.library.enable_object_caching()
            return super().compile_extra(function)

    return IntoLibrary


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
