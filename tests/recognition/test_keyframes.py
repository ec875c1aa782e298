import weakref

import numpy as np
import pytest
from scipy.ndimage import uniform_filter
from video_files import pan, texture

from viewmatch.demo.rendering import on_backdrop, render
from viewmatch.media.frames import Frame
from viewmatch.media.picture import Picture
from viewmatch.recognition.keyframes import keyframes

SIZE = (160, 120)


def kept(pictures, kind="scene", **options):
    frames = (Frame(Picture(pixels), index, index / 25) for index, pixels in enumerate(pictures))
    return [frame.index for frame in keyframes(frames, kind, **options)]


@pytest.mark.parametrize("kind", ["scene", "object"])
def test_a_still_clip_with_noise_and_flicker_gives_one_view(kind):
    rng, still = np.random.default_rng(0), texture(*SIZE) * 0.8
    frames = [(still * rng.uniform(0.8, 1.1) + rng.normal(0, 5, still.shape)).clip(0, 255) for _ in range(40)]
    assert kept((frame.astype(np.uint8) for frame in frames), kind) == [0]


@pytest.mark.parametrize("step", [0.25, 1, 3])
def test_a_pan_is_covered_evenly_to_its_end_however_slow(step):
    places = step * np.array(kept(pan(int(120 / step), step, SIZE)))
    assert places[0] == 0 and places[-1] > 112
    assert np.diff(places).max() < SIZE[0] / 8
    assert np.median(np.diff(places)) > SIZE[0] / 32


def test_the_way_back_adds_nothing():
    there = pan(60, 2, SIZE)
    assert max(kept(there + there[::-1])) < 60


def test_a_passer_by_adds_nothing_to_a_scene():
    frames = [texture(*SIZE) for _ in range(28)]
    for index, pixels in enumerate(frames[1:-1]):
        pixels[50:110, 5 * index : 5 * index + 20] = 30
    assert kept(frames) == [0]


@pytest.mark.parametrize("smear", [(1, 7, 1), (7, 1, 1), (5, 5, 1)])
def test_blurred_and_blank_frames_are_skipped(smear):
    frames = pan(120, 3, SIZE)
    blurred = {*range(20), *range(21, 120, 2), *range(60, 80)}
    for index in blurred:
        frames[index] = uniform_filter(frames[index], smear)
    frames[20] = frames[100] = np.zeros_like(frames[0])
    chosen = kept(frames)
    assert len(chosen) > 10
    assert not {*blurred, 20, 100} & set(chosen)


def test_a_small_object_on_a_plain_backdrop_is_kept_from_every_side_while_the_light_fades():
    sides = (on_backdrop(render("mug", yaw, size=64)) for yaw in range(0, 360, 5))
    frames = (np.pad(side, ((150, 146), (300, 276), (0, 0)), "edge") for side in sides)
    chosen = kept(((frame * (1 - index / 300)).astype(np.uint8) for index, frame in enumerate(frames)), "object")
    assert np.diff([*chosen, 72]).max() * 5 <= 60
    assert len(chosen) <= 36


def test_slight_changes_are_kept_where_the_gap_would_grow_too_long():
    frames = pan(40, 0.25, SIZE)
    assert np.diff(kept(frames, "object")).max() > 15
    assert np.diff(kept(frames, "object", longest_gap=12)).max() <= 12


def test_a_long_clip_is_not_held_in_memory():
    alive, most = weakref.WeakValueDictionary(), 0

    def frames():
        nonlocal most
        for index, pixels in enumerate(pan(600, 1, (48, 32))):
            alive[index] = copy = pixels.copy()
            most = max(most, len(alive))
            yield copy

    assert len(kept(frames())) > 50
    assert most < 100
