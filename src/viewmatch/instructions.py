"""Machine instructions that Numba does not choose by itself, for use in kernels. LLVM fits them to any processor."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from viewmatch.arrays import Bytes, Integers
from viewmatch.jit import inline, kernel

CACHE_LINE, ROWS_AHEAD = 64, 4
LANES = 64


@intrinsic
def prefetch(typing_context: Any, array: Any, offset: Any) -> Any:
    """Start to fetch the element at this offset from a contiguous array's first. One past the end does no harm."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.gep(
            context.make_array(signature.args[0])(context, builder, arguments[0]).data, [arguments[1]]
        )
        flag = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        # For reading, into every level of the cache, as data.
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"),
            [address, flag(0), flag(3), flag(1)],
        )

    return types.void(array, types.int64), generate


@intrinsic
def popcount(typing_context: Any, word: Any) -> Any:
    """The number of set bits in a 64-bit word."""
    return types.uint64(types.uint64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@intrinsic
def keep_least(typing_context: Any, least: Any, values: Any, start: Any) -> Any:
    """Lower each of the LANES bytes of `least` to the one in `values[start:]`. A loop so short would not vectorise."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        first, second = (context.make_array(signature.args[n])(context, builder, arguments[n]).data for n in (0, 1))
        lanes = ir.VectorType(ir.IntType(8), LANES).as_pointer()
        target, source = builder.bitcast(first, lanes), builder.bitcast(builder.gep(second, [arguments[2]]), lanes)
        old, new = builder.load(target, align=1), builder.load(source, align=1)
        builder.store(builder.select(builder.icmp_unsigned("<", new, old), new, old), target, align=1)

    return types.void(least, values, types.int64), generate


def repeated(builder: Any, value: Any, count: int) -> Any:
    """While code is generated: a vector with this value in each of its lanes."""
    first = builder.insert_element(ir.VectorType(value.type, count)(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), count)(None))


@intrinsic
def _lanes_below(typing_context: Any, values: Any, start: Any, bound: Any) -> Any:
    """A word with a bit for each of the LANES bytes in `values[start:]`, set where the byte is below the bound."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data, lanes = (
            context.make_array(signature.args[0])(context, builder, arguments[0]).data,
            ir.VectorType(ir.IntType(8), LANES),
        )
        row = builder.load(builder.bitcast(builder.gep(data, [arguments[1]]), lanes.as_pointer()), align=1)
        bounds = repeated(builder, builder.trunc(arguments[2], lanes.element), LANES)
        return builder.bitcast(builder.icmp_unsigned("<", row, bounds), ir.IntType(LANES))

    return types.uint64(values, types.int64, types.int64), generate


@kernel
def places_below(values: Bytes, count: int, bound: int, places: Integers) -> int:
    """Put down where the first `count` bytes are below the bound, and return how many are. LANES more may be read."""
    found = 0
    for start in range(0, count, LANES):
        lanes = _lanes_below(values, start, bound)
        while lanes:
            rest = lanes & (lanes - np.uint64(1))
            place, lanes = start + np.int64(popcount(lanes - rest - np.uint64(1))), rest
            if place < count:
                places[found], found = place, found + 1
    return found


@inline
def fetch_row(table: NDArray[np.int8], rows: NDArray[np.int64], n: int) -> None:
    """In a loop over scattered `rows`, at the n-th: fetch one that comes soon, which no processor can guess."""
    start = rows[min(n + ROWS_AHEAD, len(rows) - 1)] * table.shape[1]
    for offset in range(0, table.shape[1] + CACHE_LINE, CACHE_LINE):
        prefetch(table, start + offset)


def short_product(length: int) -> Any:
    """`product(a, i, b, k)`: of the i-th and the k-th run of `length` in two contiguous arrays of integers.

    For runs this short, the start and the end of a vectorised loop cost more than its body.
    """

    @intrinsic
    def product(typing_context: Any, a: Any, i: Any, b: Any, k: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            wide, rows = ir.VectorType(ir.IntType(32), length), []
            for array, value, row in zip(signature.args[::2], arguments[::2], arguments[1::2], strict=True):
                data = context.make_array(array)(context, builder, value).data
                start = builder.gep(data, [builder.mul(row, row.type(length))])
                lanes = ir.VectorType(ir.IntType(array.dtype.bitwidth), length)
                rows.append(builder.sext(builder.load(builder.bitcast(start, lanes.as_pointer()), align=1), wide))
            kind = ir.FunctionType(wide.element, [wide])
            total = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.add.v{length}i32")
            return builder.call(total, [builder.mul(*rows)])

        return types.int32(a, types.int64, b, types.int64), generate

    return product
