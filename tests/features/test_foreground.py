import numpy as np

from viewmatch.features.foreground import barrier_distances, soft_foreground


def test_a_barrier_is_the_range_of_values_on_the_easiest_path_from_the_border():
    planes = np.zeros((2, 9, 9), np.float32)
    planes[0, 2:7, 2:7], planes[0, 3:6, 3:6], planes[1, 4, 4] = 0.5, 0.1, -0.25
    expected = np.pad(np.full((5, 5), 0.5), 2)
    expected[4, 4] += 0.25
    assert np.array_equal(barrier_distances(planes), expected)


def test_separate_marks_on_shaded_paper_are_foreground_and_noise_has_no_plain_backdrop():
    colours = np.tile(np.linspace(0.6, 0.9, 56, dtype=np.float32), (3, 56, 1))
    marks = np.zeros((56, 56), bool)
    marks[10:20, 15:40] = marks[35:45, 15:40] = True
    colours[1:, marks] *= 0.2
    foreground, plainness = soft_foreground(colours)
    assert np.array_equal(foreground > 0.5, marks) and plainness > 0.7
    assert soft_foreground(np.random.default_rng(0).random((3, 56, 56), np.float32))[1] < 0.1
