import numpy as np
import pytest

from viewmatch.demo.rendering import OBJECTS, clutter, on_backdrop, paste, render


@pytest.mark.parametrize("name", OBJECTS)
def test_an_object_stays_inside_the_picture_and_differs_from_each_side(name):
    views = [render(name, yaw, size=96) for yaw in range(0, 360, 45)]
    for view in views:
        alpha = view[..., 3]
        assert max(alpha[[0, -1]].max(), alpha[:, [0, -1]].max()) < 128
        assert alpha[48, 48] == 255
        assert ((alpha > 0) & (alpha < 255)).any()
    flat = np.array([on_backdrop(view) for view in views], float)
    assert min(np.abs(flat[one] - flat[other]).mean() for one in range(8) for other in range(one)) > 2


def test_the_same_call_gives_the_same_pixels():
    assert np.array_equal(render("mug", 30), render("mug", 30))
    assert np.array_equal(clutter(120, 90, 1), clutter(120, 90, 1))
    assert not np.array_equal(clutter(120, 90, 1), clutter(120, 90, 2))


def test_paste_turns_anticlockwise_and_returns_the_visible_box():
    bar = np.zeros((40, 40, 4), np.uint8)
    bar[18:22, 20:] = 255  # From the centre to the right.
    frame = np.zeros((100, 100, 3), np.uint8)
    assert paste(frame, bar, (50, 50), angle=90) == (48, 30, 4, 20)
    assert frame[30:50, 48:52].all() and frame.sum() == 80 * 3 * 255
    assert paste(frame, bar, (90, 50)) == (90, 48, 10, 4)
