"""Steps of the outline search that work on a whole vector register, for use in kernels."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from viewmatch.instructions import address, repeated

BLOCK = 64
"""Bytes that are counted at once. LLVM splits them over the registers that the processor has."""
WINDOW = 16


@intrinsic
def edgels_in_window(typing_context: Any, lines: Any, start: Any, orientation: Any, tolerance: Any) -> Any:
    """A bit for each of the `WINDOW` bytes from `start` that is not 0 and is near `orientation`, modulo 256."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        window = ir.VectorType(ir.IntType(8), WINDOW)
        _, start, orientation, tolerance = arguments
        values = builder.load(address(context, builder, lines, (arguments[0], start), window), align=1)
        least, span = (
            repeated(builder, builder.trunc(value, window.element), WINDOW)
            for value in (builder.sub(orientation, tolerance), builder.add(tolerance, tolerance))
        )
        near = builder.icmp_unsigned("<=", builder.sub(values, least), span)
        found = builder.and_(near, builder.icmp_unsigned("!=", values, window(None)))
        return builder.zext(builder.bitcast(found, ir.IntType(WINDOW)), ir.IntType(64))

    return types.int64(lines, types.int64, types.int64, types.int64), generate


def bit_counter(inputs: int) -> Any:
    """`count(planes, start, offsets, first, least, digits)`, on contiguous arrays: each bit is a place in the frame.

    It adds, bit by bit, the `inputs` blocks of the bytes `planes` that begin at `start + offsets[first + i]`, and tells
    whether any sum reaches `least`. Block k of the 64-bit `digits` gets the sums' binary digit k, and that after the
    last digit has a bit set for each sum that reaches `least`, which must be from 1 to `inputs`.
    """
    places = inputs.bit_length()

    @intrinsic
    def count(typing_context: Any, planes: Any, start: Any, offsets: Any, first: Any, least: Any, digits: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            word = ir.IntType(64)
            block = ir.VectorType(word, BLOCK // 8)
            source, table, out = (
                context.make_array(signature.args[k])(context, builder, arguments[k]).data for k in (0, 2, 5)
            )
            source, table = builder.gep(source, [arguments[1]]), builder.gep(table, [arguments[3]])

            def block_at(base: Any, offset: Any) -> Any:
                return builder.bitcast(builder.gep(base, [offset]), block.as_pointer())

            # Carry-save addition: three bits of one weight become one of that weight and one of the next.
            pending: list[list[Any]] = [[] for _ in range(places + 1)]

            def add(place: int, bits: Any) -> None:
                pending[place].append(bits)
                if len(pending[place]) == 3:
                    a, b, c = pending[place]
                    pending[place] = [builder.xor(builder.xor(a, b), c)]
                    add(place + 1, builder.or_(builder.and_(a, b), builder.and_(builder.or_(a, b), c)))

            for i in range(inputs):
                offset = builder.sext(builder.load(builder.gep(table, [word(i)])), word)
                add(0, builder.load(block_at(source, offset), align=1))
            reached = block([-1] * block.count)
            for place in range(places):
                if len(pending[place]) == 2:
                    add(place, block(None))
                (digit,) = pending[place]
                builder.store(digit, block_at(out, word(place * block.count)), align=1)
                # A select would become a branch, and LLVM would then spill the sums to memory in front of it.
                spare = builder.sub(builder.and_(builder.lshr(arguments[4], word(place)), word(1)), word(1))
                either = builder.and_(builder.or_(reached, digit), repeated(builder, spare, block.count))
                reached = builder.or_(builder.and_(reached, digit), either)
            builder.store(reached, block_at(out, word(places * block.count)), align=1)
            whole = ir.IntType(8 * BLOCK)
            return builder.icmp_unsigned("!=", builder.bitcast(reached, whole), whole(0))

        return types.boolean(planes, types.int64, offsets, types.int64, types.int64, digits), generate

    return count
