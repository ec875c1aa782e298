"""A process that compiles the specialisation on each line of its input into the cache, and answers with a line.

Nothing else runs here, so it may tune Python and Numba in ways that a library must not impose on its user. None of
them changes the machine code.
"""

import gc
import os
import sys
from contextlib import suppress
from functools import cache

from numba.core import event
from numba.core.compiler import Flags
from numba.core.typing import npydecl

from viewmatch.compiling.plan import Specialisation


def _tune() -> None:
    # The compiler makes millions of objects, and collecting among them takes an eighth of its time.
    gc.set_threshold(3_000_000)
    # The flags are part of the key of each typing cache, and Numba reads them property by property for each look-up.
    defaults = {name: option.default for name, option in Flags.options.items()}
    Flags.values = lambda flags: defaults | flags._values
    # This search for the loop of a ufunc is run for every arithmetic operator, with the same few types.
    find_loop = cache(npydecl.ufunc_find_matching_loop)
    npydecl.ufunc_find_matching_loop = lambda ufunc, kinds: find_loop(ufunc, tuple(kinds))
    # Each call into LLVM would tell Numba's timers.
    event.broadcast = lambda event: None


def _serve() -> None:
    for line in sys.stdin:
        wanted = Specialisation(*line.rstrip("\n").split("\t"))
        with suppress(Exception):  # The parent meets the same error if it needs this kernel, and reports it.
            wanted.kernel().compile_here(wanted.signature())
        print(flush=True)


if __name__ == "__main__":
    _tune()
    # CPython allocates frames in small blocks, and unmaps one as soon as a recursion leaves it. A frame this large
    # gets a block with room for the compiler's whole recursion.
    _serve.__code__ = _serve.__code__.replace(co_stacksize=70_000)
    _serve()
    os._exit(0)  # Freeing those objects would take a second.
