"""How kernels become machine code: the compiler's pipeline, the disk cache, and compiling on all cores.

This package and `viewmatch.jit` override private parts of Numba, so pyproject.toml allows only the release of Numba
that the tests have run on.
"""
