"""The P-channels of every pixel of a picture: `features/` and `encode_p_channels`, fused for speed.

Each row goes through short branch-free passes, which compile to vector instructions, and ends as one record of eight
bytes for each pixel: five offsets, a count of 1, and the number of its cell. One vector addition then enters a record
in a table that fits the first-level cache. The casts around every sum keep the lanes narrow, since Numba would widen
them to 64 bits. Several short loops run faster than a long one, whose chain of dependent steps fills the processor's
queue. The passes are kernels of their own, because inlining them costs atomic reference counts on each row.

Positions are rounded to 1/256 of a cell, and the gradient's angle is good to 0.05°.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy import float32, int16, uint8, uint16, uint32, uint64
from numpy.typing import NDArray

from viewmatch.arrays import Bytes, Doubles, Floats, Integers, Words
from viewmatch.density.feature_space import FeatureSpace
from viewmatch.errors import SourceError, UsageError
from viewmatch.instructions import prefetch
from viewmatch.jit import inline, summing_kernel
from viewmatch.media.picture import Picture

STEPS = 256
"""Positions in a cell."""

_LANES = 8  # Of a record, and of an entry in the table: five offsets, the count, and two that are never read.
_COUNT = 5
_PADDING = 32  # Rows are lengthened to a multiple of this, so that no pass ends in a scalar loop.
_PIXELS_PER_FLUSH = 2**32 // STEPS
# An addition to the entry just written waits some ten cycles for it, and neighbours mostly share a cell. So they take
# turns between copies of the table, and several stretches of a row advance together.
_COPIES = 2
_STRETCHES = 8


def picture_p_channels(picture: Picture, space: FeatureSpace) -> Doubles:
    """The (K + 1, *cells) P-channels of the visible pixels, along `space.axes`."""
    axes = space.axes
    # The kernel always takes three features. One that has a lone channel changes nothing.
    missing = _COUNT - len(axes)
    cells = np.array([1] * missing + [axis.cells for axis in axes])
    if picture.mask is not None and not picture.mask.any():
        raise SourceError("the picture is wholly transparent")
    height, width = picture.pixels.shape[:2]
    if picture.mask is not None and picture.mask.shape != (height, width):
        raise UsageError("the mask must have the height and the width of the picture")
    mask = np.empty((0, 0), uint8) if picture.mask is None else np.ascontiguousarray(picture.mask).view(uint8)
    pixels = np.ascontiguousarray(picture.pixels).reshape(height, 3 * width)
    # Numba compiles anew for each mix of writable and read-only arrays, so it gets only read-only ones.
    pixels.flags.writeable = mask.flags.writeable = False
    sums = _encode(pixels, mask, space.features == "rgb", cells)
    return sums[missing:].reshape(-1, *(axis.cells for axis in axes))


@summing_kernel
def _encode(pixels: Bytes, mask: Bytes, rgb: bool, cells: Integers) -> Doubles:
    height, width = pixels.shape[0], pixels.shape[1] // 3
    padded = -(-width // _PADDING) * _PADDING
    per_place = cells[0] * cells[1] * cells[2]
    sums = np.zeros((_COUNT + 1, per_place, cells[3], cells[4]))
    table = np.zeros((cells[4], _COPIES, per_place, _LANES), uint32)
    row, records = np.zeros((3, padded), uint8), np.zeros(4 * padded, uint16)
    values, colours = np.zeros((3, padded + 2), uint8), np.zeros((2, 2, padded), uint16)  # Rings of the last rows.
    whole, real = np.zeros((3, padded), int16), np.zeros(padded, float32)  # What one pass leaves for the next.
    places, whole_records = np.zeros((2, padded), uint16), records.view(uint64)
    for x in range(width):
        cell, offset = _place(x, width, cells[4])
        places[0, x], places[1, x] = offset, (cell * _COPIES + x % _COPIES) * per_place

    pending = 0
    for y in range(-1, height):
        band, y_offset = _place(y, height, cells[3])
        if rgb:
            _split_row(pixels, max(y, 0), row)
            _rgb_records(row, cells, y_offset, places, records)
        else:
            # Orientation needs the row below, so the colours run one row ahead.
            above, here, below = max(y - 1, 0) % 3, y % 3, (y + 1) % 3
            _split_row(pixels, min(y + 1, height - 1), row)
            _take_colours(row, cells, colours, (y + 1) % 2, values, below, whole)
            values[below, 0], values[below, width + 1] = values[below, 1], values[below, width]
            _orientations(values, (above, here, below), cells[2], whole, real)
            _orientation_records(colours, y % 2, whole, cells[2], y_offset, places, records)
        if y < 0:
            continue
        if len(mask):
            _hide(whole_records, mask, y)
        _scatter(records, width, table, pixels, min(y + 3, height - 1))
        pending += width
        if y + 1 == height or _place(y + 1, height, cells[3])[0] != band or pending + width > _PIXELS_PER_FLUSH:
            _flush(table, sums, band)
            pending = 0
    return sums


@inline
def _place(pixel: int, pixels: int, cells: int) -> tuple[int, int]:
    """The cell in which a pixel's centre lies, and its position there."""
    position = min(int((pixel + 0.5) * cells * STEPS / pixels + 0.5), cells * STEPS - 1)
    return position // STEPS, position % STEPS


@summing_kernel
def _split_row(pixels: Bytes, y: int, row: Bytes) -> None:
    """Split a row into its three colours."""
    for x in range(pixels.shape[1] // 3):
        row[0, x], row[1, x], row[2, x] = pixels[y, 3 * x], pixels[y, 3 * x + 1], pixels[y, 3 * x + 2]


@summing_kernel
def _rgb_records(row: Bytes, cells: Integers, y_offset: int, places: NDArray[uint16], records: NDArray[uint16]) -> None:
    reds, greens, blues = uint16(cells[0]), uint16(cells[1]), uint16(cells[2])
    for x in range(places.shape[1]):
        red = _plain(float32(row[0, x]) * float32(1 / 255), reds)
        green = _plain(float32(row[1, x]) * float32(1 / 255), greens)
        blue = _plain(float32(row[2, x]) * float32(1 / 255), blues)
        offsets, cell = _paired(red, green, greens)
        _write_record(records, x, offsets, cell, blue, blues, y_offset, places)


@summing_kernel
def _take_colours(
    row: Bytes, cells: Integers, colours: NDArray[uint16], slot: int, values: Bytes, line: int, whole: NDArray[int16]
) -> None:
    """Keep each pixel's value, and the offsets and the cell of its hue and saturation."""
    turn, saturations = uint16(cells[0] * STEPS), uint16(cells[1])
    sixth = float32(turn / 6)
    for x in range(colours.shape[2]):
        red, green, blue = int16(row[0, x]), int16(row[1, x]), int16(row[2, x])
        value = max(red, green, blue)
        chroma = int16(value - min(red, green, blue))
        reddish = int16(green - blue + (int16(6 * chroma) if green < blue else int16(0)))
        other = int16(2 * chroma + blue - red) if value == green else int16(4 * chroma + red - green)
        whole[0, x], whole[1, x], values[line, x + 1] = reddish if value == red else other, chroma, value
    for x in range(colours.shape[2]):
        sixths, chroma, value = float32(whole[0, x]), whole[1, x], int16(values[line, x + 1])
        # One division serves sixths / chroma and chroma / value. On grey, both numerators are 0.
        reciprocal = float32(1) / (float32(chroma) * float32(value) + float32(1e-20))
        hue = _wrapped(_rounded(sixths * float32(value) * reciprocal * sixth), turn)
        saturation = _plain(float32(chroma) * float32(chroma) * reciprocal, saturations)
        colours[slot, 0, x], colours[slot, 1, x] = _paired(hue, saturation, saturations)


@summing_kernel
def _orientations(values: Bytes, lines: tuple[int, int, int], cells: int, whole: NDArray[int16], real: Floats) -> None:
    """Put the position of each pixel's orientation in the second row of `whole`."""
    above, here, below = lines
    turn = uint16(cells * STEPS)
    # The arctangent on -1..1, in half turns. It is exact at 0 and at both ends, where drawn edges pile up.
    first, third, fifth = float32(0.316644 * turn), float32(-0.090857 * turn), float32(0.024213 * turn)
    quarter = float32(turn / 4)
    for x in range(len(real)):
        dx = int16(int16(values[here, x + 2]) - int16(values[here, x]))
        dy = int16(int16(values[below, x + 1]) - int16(values[above, x + 1]))
        rise = max(dy, int16(-dy))
        total = max(int16(rise + max(dx, int16(-dx))), int16(1))  # A flat pixel counts as a gradient along x.
        real[x] = float32(int16(2 * rise - total)) / float32(total)  # The tangent of the angle to the diagonal.
        whole[0, x] = dx ^ dy
    for x in range(len(real)):
        square = real[x] * real[x]
        angle = _rounded(quarter + real[x] * (first + square * (third + square * fifth)))
        whole[1, x] = _wrapped(uint16(turn - angle) if whole[0, x] < 0 else angle, turn)


@summing_kernel
def _orientation_records(
    colours: NDArray[uint16],
    slot: int,
    whole: NDArray[int16],
    cells: int,
    y_offset: int,
    places: NDArray[uint16],
    records: NDArray[uint16],
) -> None:
    for x in range(places.shape[1]):
        _write_record(
            records, x, colours[slot, 0, x], colours[slot, 1, x], uint16(whole[1, x]), cells, y_offset, places
        )


@inline
def _rounded(position: float32) -> uint16:
    return uint16(np.int32(position + float32(0.5)))


@inline
def _wrapped(position: uint16, turn: uint16) -> uint16:
    """Centre the first cell on 0. Short of a full turn the difference underflows, and loses to the sum."""
    shifted = uint16(position + STEPS // 2)
    return min(shifted, uint16(shifted - turn))


@inline
def _plain(fraction: float32, cells: uint16) -> uint16:
    return min(_rounded(fraction * float32(cells * STEPS)), uint16(cells * STEPS - 1))


@inline
def _paired(first: uint16, second: uint16, seconds: uint16) -> tuple[uint16, uint16]:
    """Two positions as their two offsets in one word, and their joint cell."""
    return uint16((first & 255) | (second << 8)), uint16(uint16(uint16(first >> 8) * seconds) + uint16(second >> 8))


@inline
def _write_record(
    records: NDArray[uint16],
    x: int,
    offsets: uint16,
    cell: uint16,
    third: uint16,
    thirds: Any,
    y_offset: int,
    places: NDArray[uint16],
) -> None:
    entry = uint16(uint16(uint16(cell * uint16(thirds)) + uint16(third >> 8)) + places[1, x])
    ends = uint16(uint16(third & 255) | uint16(y_offset << 8)), uint16(places[0, x] | (1 << 8))
    records[4 * x], records[4 * x + 1], records[4 * x + 2], records[4 * x + 3] = offsets, ends[0], ends[1], entry


@summing_kernel
def _hide(records: NDArray[uint64], mask: Bytes, y: int) -> None:
    for x in range(mask.shape[1]):
        records[x] = records[x] if mask[y, x] else uint64(0)


@summing_kernel
def _scatter(records: NDArray[uint16], width: int, table: Words, pixels: Bytes, ahead: int) -> None:
    """Meanwhile the row `ahead` is fetched: rows are read in bursts, for which the processor would have to wait."""
    stretch = width // _STRETCHES
    for x in range(stretch):
        prefetch(pixels, 3 * (ahead * width + _STRETCHES * x))
        for part in range(_STRETCHES):
            _add_record(table, records, part * stretch + x)
    for x in range(_STRETCHES * stretch, width):
        _add_record(table, records, x)


@intrinsic
def _add_record(typing_context: Any, table: Any, records: Any, x: Any) -> Any:
    """Widen record x to eight 32-bit lanes, and add it to the entry that its last word names."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        entries, words = (context.make_array(signature.args[i])(context, builder, arguments[i]).data for i in (0, 1))
        narrow, wide = (ir.VectorType(ir.IntType(bits), _LANES) for bits in (8, 32))
        record = builder.gep(builder.bitcast(words, narrow.as_pointer()), [arguments[2]])
        number = builder.load(builder.gep(builder.bitcast(record, words.type), [ir.IntType(64)(3)]))
        entry = builder.gep(builder.bitcast(entries, wide.as_pointer()), [builder.zext(number, ir.IntType(64))])
        total = builder.add(builder.load(entry, align=4), builder.zext(builder.load(record, align=2), wide))
        builder.store(total, entry, align=4)

    return types.void(table, records, types.int64), generate


@summing_kernel
def _flush(table: Words, sums: Doubles, band: int) -> None:
    """Empty the table into its band of the P-channels, turning positions into offsets from the centre."""
    places, copies, cells, _ = table.shape
    for place in range(places):
        for copy in range(copies):
            for cell in range(cells):
                count = table[place, copy, cell, _COUNT]
                if count:
                    sums[_COUNT, cell, band, place] += count
                    for lane in range(_COUNT):
                        sums[lane, cell, band, place] += table[place, copy, cell, lane] / STEPS - count / 2
    table.ravel()[:] = 0
