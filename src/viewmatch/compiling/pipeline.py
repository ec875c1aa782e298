"""Numba's compiler, changed so that each kernel that Python calls is optimised and assembled once, as a whole.

Numba by itself optimises and assembles each callee alone, and again inside every caller above it. It does the same for
its own implementations of `min`, `np.empty` and the like. It also shares those copies by name, so that rounding would
depend on which was loaded first.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.targetconfig import ConfigStack


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """As in Numba, except that no pass manager is built for a mere declaration."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)


class _EntryLibrary(_Library):
    """The code of a kernel that Python calls, with a private copy of everything that it calls."""

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr" and function.name.startswith("_ZN"):
                function.linkage = "internal"
        super()._optimize_final_module()


class _CalleeLibrary(_Library):
    """Code that is only ever linked into other code, and so is neither optimised as a module nor assembled."""

    @property
    def codegen(self) -> Any:
        """Numba would write an address into the assembled code, which does not exist."""
        return SimpleNamespace(set_env=lambda name, environment: None)

    def add_ir_module(self, module: Any) -> None:
        if module.name != "cfunc_wrapper":  # Numba gives each of its own functions an entry for callers in C.
            super().add_ir_module(module)

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class EntryCompiler(Compiler):
    """Compiles a kernel for Python to call. Whatever else Numba compiles meanwhile is a callee of that kernel."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        codegen = self.state.targetctx.codegen()
        self.state.library = _EntryLibrary(codegen, function.__qualname__)
        self.state.library.enable_object_caching()

        def create_library(name: str) -> JITCodeLibrary:
            flags = ConfigStack().top()
            is_callee = flags.no_cpython_wrapper or flags == self.state.flags  # The latter is a piece of this kernel.
            return (_CalleeLibrary if is_callee else JITCodeLibrary)(codegen, name)

        # Numba's global lock is held, so no code of another thread can get one of these libraries by mistake.
        codegen.create_library = create_library
        try:
            return super().compile_extra(function)
        finally:
            del codegen.create_library


class CalleeCompiler(Compiler):
    """Compiles a kernel for other kernels to call."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _CalleeLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
