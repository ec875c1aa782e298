"""Machine instructions that Numba does not choose by itself, for use in kernels. LLVM fits them to any processor."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic
from numpy.typing import NDArray

from viewmatch.arrays import Bytes, Integers
from viewmatch.jit import inline, kernel

CACHE_LINE, ROWS_AHEAD = 64, 4
LANES = 64
_BYTE, _WORD = ir.IntType(8), ir.IntType(64)
_LANES = ir.VectorType(_BYTE, LANES)


def address(context: Any, builder: Any, kind: Any, place: Sequence[Any], item: Any) -> Any:
    """While code is generated: a pointer to an `item` in an array of type `kind`. `place` is (array, offset)."""
    data = context.make_array(kind)(context, builder, place[0]).data
    return builder.bitcast(builder.gep(data, [place[1]]), item.as_pointer())


def repeated(builder: Any, value: Any, count: int) -> Any:
    """While code is generated: a vector with this value in each of its lanes."""
    first = builder.insert_element(ir.VectorType(value.type, count)(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), count)(None))


@intrinsic
def prefetch(typing_context: Any, array: Any, offset: Any) -> Any:
    """Start to fetch the element at this offset from a contiguous array's first. One past the end does no harm."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, flag = address(context, builder, array, arguments, _BYTE), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, flag, flag, flag])
        # For reading, into every level of the cache, as data.
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"),
            [pointer, flag(0), flag(3), flag(1)],
        )

    return types.void(array, types.int64), generate


@intrinsic
def copy_pair(typing_context: Any, source: Any, start: Any, target: Any, offset: Any) -> Any:
    """Copy `source[start : start + 2]` to `target[offset:]` in one move. The elements have four bytes.

    Interpolation gathers its neighbours in a loop of these, so that the loop with the arithmetic can be vectorised.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pair = builder.load(address(context, builder, source, arguments[:2], _WORD), align=4)
        builder.store(pair, address(context, builder, target, arguments[2:], _WORD), align=4)

    return types.void(source, types.int64, target, types.int64), generate


@intrinsic
def popcount(typing_context: Any, word: Any) -> Any:
    """The number of set bits in a 64-bit word."""
    return types.uint64(types.uint64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@intrinsic
def hamming_distances(
    typing_context: Any, codes: Any, start: Any, stop: Any, a: Any, b: Any, out: Any, offset: Any
) -> Any:
    """Put in `out[offset:]` the distances from the words (a, b) to LANES columns in the first two rows of `codes`.

    The columns from `stop` on are read, but get the distance 255.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        table, start, stop, a, b = arguments[:5]
        row = builder.extract_value(context.make_array(codes)(context, builder, table).shape, 1)
        words = ir.VectorType(_WORD, 8)
        count = cgutils.get_or_insert_function(builder.module, ir.FunctionType(words, [words]), "llvm.ctpop.v8i64")

        def differing(place: Any, word: Any) -> Any:
            loaded = builder.load(address(context, builder, codes, (table, place), words), align=8)
            return builder.call(count, [builder.xor(loaded, repeated(builder, word, 8))])

        # Each group of eight columns takes one byte of every word, and one transposition then puts them in order.
        packed = words(None)
        for group in range(8):
            place = builder.add(start, _WORD(8 * group))
            total = builder.add(differing(place, a), differing(builder.add(place, row), b))
            packed = builder.or_(packed, builder.shl(total, words([8 * group] * 8)))
        packed = builder.bitcast(packed, _LANES)
        order = ir.VectorType(ir.IntType(32), LANES)([lane % 8 * 8 + lane // 8 for lane in range(LANES)])
        left = builder.sub(stop, start)
        left = builder.trunc(builder.select(builder.icmp_signed("<", left, _WORD(LANES)), left, _WORD(LANES)), _BYTE)
        past = builder.icmp_signed(">=", _LANES(list(range(LANES))), repeated(builder, left, LANES))
        distances = builder.or_(builder.shuffle_vector(packed, packed, order), builder.sext(past, _LANES))
        builder.store(distances, address(context, builder, out, arguments[5:], _LANES), align=1)

    return types.void(codes, types.int64, types.int64, types.uint64, types.uint64, out, types.int64), generate


@intrinsic
def keep_least(typing_context: Any, least: Any, values: Any, start: Any) -> Any:
    """Lower each of the LANES bytes of `least` to the one in `values[start:]`. A loop so short would not vectorise."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target = address(context, builder, least, (arguments[0], _WORD(0)), _LANES)
        old = builder.load(target, align=1)
        new = builder.load(address(context, builder, values, arguments[1:], _LANES), align=1)
        builder.store(builder.select(builder.icmp_unsigned("<", new, old), new, old), target, align=1)

    return types.void(least, values, types.int64), generate


@intrinsic
def lanes_below(typing_context: Any, values: Any, start: Any, bound: Any) -> Any:
    """A word with a bit for each of the LANES bytes in `values[start:]`, set where the byte is below the bound."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        row = builder.load(address(context, builder, values, arguments[:2], _LANES), align=1)
        bounds = repeated(builder, builder.trunc(arguments[2], _BYTE), LANES)
        return builder.bitcast(builder.icmp_unsigned("<", row, bounds), _WORD)

    return types.uint64(values, types.int64, types.int64), generate


@kernel
def places_below(values: Bytes, count: int, bound: int, places: Integers) -> int:
    """Put down where the first `count` bytes are below the bound, and return how many are. LANES more may be read."""
    found = 0
    for start in range(0, count, LANES):
        lanes = lanes_below(values, start, bound) & ~np.uint64(0) >> np.uint64(max(start + LANES - count, 0))
        while True:  # Most words have one bit or none, and both take one turn, so the branch is predictable.
            places[np.uint64(found)] = start + np.int64(trailing_zeros(lanes))
            found, lanes = found + (lanes != 0), lanes & lanes - np.uint64(1)
            if not lanes:
                break
    return found


@inline
def aligned(spacious: NDArray) -> NDArray:
    """The part of an array that starts on a cache line. A vector that straddles two lines loads at half the speed."""
    return spacious[-np.int64(spacious.ctypes.data) % CACHE_LINE // spacious.itemsize :]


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
                lanes = ir.VectorType(ir.IntType(array.dtype.bitwidth), length)
                start = address(context, builder, array, (value, builder.mul(row, row.type(length))), lanes)
                rows.append(builder.sext(builder.load(start, align=1), wide))
            kind = ir.FunctionType(wide.element, [wide])
            total = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.add.v{length}i32")
            return builder.call(total, [builder.mul(*rows)])

        return types.int32(a, types.int64, b, types.int64), generate

    return product
