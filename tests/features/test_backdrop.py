import numpy as np
import pytest

from viewmatch.demo.rendering import OBJECTS, clutter, render
from viewmatch.features.backdrop import find_foreground
from viewmatch.image.reduction import reduce

ROWS = np.linspace(0, 1, 128)[:, None, None]
BACKDROPS = {
    "dark": np.full((128, 128, 3), 0.05),
    "green screen": np.ones((128, 128, 1)) * (0.1, 0.8, 0.2),
    "falling light": np.ones((128, 128, 1)) * (0.5, 0.3, 0.6) * (1.1 - 0.3 * ROWS),
    "wall and table": np.ones((128, 128, 3)) * np.where(ROWS < 0.7, (0.6, 0.3, 0.7), (0.1, 0.7, 0.2)),
    "noisy": np.random.default_rng(0).normal((0.6, 0.2, 0.7), 0.01, (128, 128, 3)),
}


@pytest.mark.parametrize("backdrop", BACKDROPS)
@pytest.mark.parametrize("name", OBJECTS)
def test_a_thing_on_a_plain_backdrop_is_cut_out(name, backdrop):
    rgba = render(name, 40, size=128) / 255
    picture = rgba[..., :3] * rgba[..., 3:] + BACKDROPS[backdrop] * (1 - rgba[..., 3:])
    found, true = (
        find_foreground(np.ascontiguousarray(picture.transpose(2, 0, 1), np.float32))[0] > 0,
        rgba[..., 3] > 0.5,
    )
    assert (found & true).sum() / (found | true).sum() > 0.82


def test_print_in_the_backdrop_s_colour_is_part_of_the_thing():
    planes = np.zeros((3, 64, 64), np.float32)
    planes[:, 16:48, 16:48] = 0.8
    planes[:, 24:40, 24:40] = 0
    assert find_foreground(planes)[0][18:46, 18:46].all()


def test_clutter_an_empty_backdrop_and_scattered_print_have_no_foreground():
    dots = np.ones((3, 64, 64), np.float32)
    dots[:, (np.arange(64) % 16 > 10)[:, None] & (np.arange(64) % 16 > 10)] = 0
    for planes in (reduce(clutter(400, 400, 1), 128, 128), np.full((3, 64, 64), 0.4, np.float32), dots):
        assert find_foreground(planes) is None
