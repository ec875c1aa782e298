"""Anchors: blobs with a direction and 256 bits about their neighbourhood. One matched anchor places a whole view."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from viewmatch.features.pyramid import Floats, Pyramid, square_grid
from viewmatch.jit import inline, summing_kernel

RADIUS = 8.5
"""Of the neighbourhood, in pixels of the blob's level."""
WORDS = 4
LIGHTNESS_WORDS = 2
"""The first words speak of lightness alone; the others of colour."""
TONES, TAG_BITS = 6, 10
"""The lowest bits are a tag, which says what an anchor need not be compared with. Bit 0: the blob is lighter than what
surrounds it. Bits 1 to 3: the tone of its middle, grey or one of five hues. Then a bit for each tone that it might have
been in other light."""

_TONE_AXES = np.array([(np.cos(turn), np.sin(turn)) for turn in 0.3 + 2 * np.pi * np.arange(TONES - 1) / (TONES - 1)])
_TURN_SIDE, _TURN_SPACING, _TURN_STEPS = 8, 1.75, 32
_GOLDEN = (5**0.5 - 1) / 2


class Anchors(NamedTuple):
    frames: Floats
    """(anchors, 4): x, y, and the anchor's own x axis, one pixel of its level long."""
    bits: NDArray[np.uint64]
    """(WORDS, anchors)"""

    def take(self, chosen: NDArray[np.bool_]) -> "Anchors":
        return Anchors(self.frames.compress(chosen, axis=0), self.bits.compress(chosen, axis=1))


def _sunflower(count: int) -> Floats:
    order = np.arange(count)
    points = RADIUS * ((order + 0.3) / count) ** 0.6 * np.exp(2j * np.pi * _GOLDEN * order)
    return np.array([points.real, points.imag], np.float32)


POINTS = _sunflower(48)


def _tests() -> NDArray[np.int32]:
    """(256, 6): a bit is set where `weights · first point - weights · second point` passes a threshold.

    The columns are the two points, the three weights and the threshold. The last word has no second point (the same
    one stands twice): it cuts colour itself along many lines, so that bits differ as far as colours do.
    """
    count = POINTS.shape[1]
    gaps = np.hypot(*(POINTS[:, :, None] - POINTS[:, None, :]))
    pairs = np.argwhere((gaps > 3) & (gaps < 9))
    tests = np.zeros((64 * WORDS, 6), np.int32)
    for bit in range(len(tests)):
        turn = 2 * np.pi * _GOLDEN * bit
        colour = 0, round(16 * np.cos(turn)), round(16 * np.sin(turn))
        pair = pairs[int(bit * 2**0.5 % 1 * len(pairs))]
        if bit < 64 * LIGHTNESS_WORDS:
            tests[bit] = *pair, 16, 0, 0, 16 * 2
        elif bit < 64 * (WORDS - 1):
            tests[bit] = *pair, *colour, 16 * 3
        else:
            point = bit * 7 % (count * 2 // 3)
            tests[bit] = point, point, *colour, 16 * (4 + 44 * (bit * 3**0.5 % 1) ** 1.5) + 128 * sum(colour)
    return tests


def _known_with(tests: NDArray[np.int32]) -> NDArray[np.uint64]:
    """(groups, 256, WORDS): for each eight points and each choice of them, the bits that need none of the others."""
    groups = POINTS.shape[1] // 8
    inside = np.ones((groups, 256, groups, 8), np.bool_)
    inside[range(groups), :, range(groups)] = np.arange(256)[:, None] >> np.arange(8) & 1
    inside = inside.reshape(groups, 256, -1)
    known = inside[..., tests[:, 0]] & inside[..., tests[:, 1]]
    known[..., :TAG_BITS] = False
    return np.ascontiguousarray(np.packbits(known, axis=2, bitorder="little")).view(np.uint64)


TESTS = _tests()
_KNOWN_WITH = _known_with(TESTS)
_TURN_GRID = square_grid(_TURN_SIDE, _TURN_SPACING)
_TURN_WEIGHTS = np.exp(-(_TURN_GRID**2).sum(0) / (2 * 3.0**2)) * (abs(_TURN_GRID).max(0) < _TURN_GRID.max())
_TURN_WAVES = np.array(
    [
        weight * wave(order * 2 * np.pi * np.arange(_TURN_STEPS) / _TURN_STEPS)
        for order, weight in ((1, 1.0), (2, 0.7), (3, 0.4))
        for wave in (np.cos, np.sin)
    ],
    np.float32,
)


def describe_blobs(blobs: Floats, smooth: Pyramid) -> Anchors:
    """Turn each blob to its dominant gradient, and read its bits there."""
    frames = np.zeros((len(blobs), 4), np.float32)
    frames[:, :3] = blobs[:, :3]
    _turn(smooth.sample(_maps(frames), _TURN_GRID, 1.0), _TURN_WEIGHTS, _TURN_WAVES, frames)
    return Anchors(frames, _bits(smooth.sample(_maps(frames), POINTS, 1.0), TESTS))


def known_bits(inside: NDArray[np.bool_]) -> NDArray[np.uint64]:
    """(anchors, WORDS) masks of the bits that read only points which are `inside`, an (anchors, points) array."""
    groups = np.packbits(inside, axis=1, bitorder="little")
    known = _KNOWN_WITH[0].take(groups[:, 0], axis=0)
    for group in range(1, groups.shape[1]):
        known &= _KNOWN_WITH[group].take(groups[:, group], axis=0)
    return known


@summing_kernel
def _maps(frames: Floats) -> Floats:
    maps = np.empty((len(frames), 2, 3), np.float32)
    for n in range(len(frames)):
        maps[n, 0, 0], maps[n, 0, 1], maps[n, 0, 2] = frames[n, 2], -frames[n, 3], frames[n, 0]
        maps[n, 1, 0], maps[n, 1, 1], maps[n, 1, 2] = frames[n, 3], frames[n, 2], frames[n, 1]
    return maps


@summing_kernel
def _turn(samples: NDArray[np.uint8], weights: Floats, waves: Floats, frames: Floats) -> None:
    """The peak of the density of gradient directions, from its first three harmonics: no arctangent is needed."""
    side, steps = _TURN_SIDE, waves.shape[1]
    lightness, density = np.empty(side * side, np.float32), np.empty(steps, np.float32)
    left, right, down, inner = lightness[side - 1 :], lightness[side + 1 :], lightness[2 * side :], weights[side:]
    for n in range(len(samples)):
        for i in range(side * side):
            lightness[i] = samples[n, i, 0]
        c1 = s1 = c2 = s2 = c3 = s3 = np.float32(0)
        for i in range(side * (side - 2)):
            dx, dy = right[i] - left[i], down[i] - lightness[i]
            inverse = np.float32(1) / np.sqrt(dx * dx + dy * dy + np.float32(0.01))
            cos, sin, x, y = dx * inverse, dy * inverse, dx * inner[i], dy * inner[i]
            c1, s1 = c1 + x, s1 + y
            x, y = x * cos - y * sin, x * sin + y * cos
            c2, s2 = c2 + x, s2 + y
            c3, s3 = c3 + x * cos - y * sin, s3 + x * sin + y * cos
        for i in range(steps):
            density[i] = c1 * waves[0, i] + s1 * waves[1, i] + c2 * waves[2, i] + s2 * waves[3, i]
            density[i] += c3 * waves[4, i] + s3 * waves[5, i]
        best = np.argmax(density)
        before, after = density[best - 1], density[(best + 1) % steps]
        angle = 2 * np.pi / steps * (best + 0.5 * (after - before) / (2 * density[best] - before - after + 1e-6))
        frames[n, 2], frames[n, 3] = frames[n, 2] * np.cos(np.float32(angle)), frames[n, 2] * np.sin(np.float32(angle))


@summing_kernel
def _bits(samples: NDArray[np.uint8], tests: NDArray[np.int32]) -> NDArray[np.uint64]:
    count, points, _ = samples.shape
    # With the anchors innermost, one instruction makes the same test for many of them.
    planes = np.zeros((points + 1, 3, count), np.int16)
    for n in range(count):
        for point in range(points):
            for channel in range(3):
                planes[point, channel, n] = samples[n, point, channel]
    bits = np.zeros((WORDS, count), np.uint64)
    for bit in range(len(tests)):
        first, second, light, red, yellow, threshold = tests[bit]
        a, b = planes[first], planes[second if second != first else points]
        a0, a1, a2, b0, b1, b2 = a[0], a[1], a[2], b[0], b[1], b[2]
        word, flag = bits[bit // 64], np.uint64(1) << np.uint64(bit % 64)
        for n in range(count):
            value = np.int16(light * (a0[n] - b0[n]) + red * (a1[n] - b1[n]) + yellow * (a2[n] - b2[n]))
            word[n] |= flag if value > np.int16(threshold) else np.uint64(0)
    for n in range(count):
        bits[0, n] = bits[0, n] >> np.uint64(TAG_BITS) << np.uint64(TAG_BITS) | np.uint64(_tag(samples[n]))
    return bits


@inline
def _tag(samples: NDArray[np.uint8]) -> int:
    contrast, red, yellow = 0, -128.0, -128.0
    for point in range(16):
        contrast += samples[point, 0] * (3 if point < 4 else -1)
    for point in range(4):
        red, yellow = red + samples[point, 1] / 4, yellow + samples[point, 2] / 4
    chroma = np.sqrt(red * red + yellow * yellow)
    own, strongest, possible = 0, 13.0, int(chroma < 23)
    for tone in range(1, TONES):
        along = _TONE_AXES[tone - 1, 0] * red + _TONE_AXES[tone - 1, 1] * yellow
        if along > strongest:
            own, strongest = tone, along
        possible |= int(along > 4 + 0.35 * chroma) << tone
    return int(contrast > 0) | own << 1 | possible << 4
