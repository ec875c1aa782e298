import numpy as np
import pytest
from grey_pictures import random_counts, random_histogram

from viewmatch.density.histogram import Histogram
from viewmatch.density.histogram_stack import HistogramStack
from viewmatch.errors import UsageError
from viewmatch.matching.bayes import PIXELS_PER_MEASUREMENT, STRAY, Likelihoods, all_priors, log_posteriors
from viewmatch.matching.histogram_measures import closeness

FORMULAS = {
    "chi2-t": lambda h, t, pixels: -np.sum((h - t) ** 2 / np.maximum(t, 1 / pixels)),
    "chi2-th": lambda h, t, pixels: -np.sum((h - t)[h + t > 0] ** 2 / (h + t)[h + t > 0]),
    "ssd": lambda h, t, pixels: -np.sum((h - t) ** 2),
    "intersection": lambda h, t, pixels: np.minimum(h, t).sum(),
    "product": lambda h, t, pixels: np.sum(h * t) / np.linalg.norm(h) / np.linalg.norm(t),
}


def stack(count):
    return HistogramStack([random_histogram(seed) for seed in range(count)])


@pytest.mark.parametrize("measure", FORMULAS)
@pytest.mark.parametrize("count", [1, 2, 9])
def test_a_measure_is_its_dense_formula(measure, count):
    taught, observed = [random_counts(seed) for seed in range(count)], random_counts(99)
    expected = [FORMULAS[measure](observed / observed.sum(), t / t.sum(), t.sum()) for t in taught]
    assert closeness(measure, random_histogram(99), stack(count)) == pytest.approx(expected)


@pytest.mark.parametrize("measure", FORMULAS)
def test_a_histogram_is_closest_to_itself_at_any_size(measure):
    for seed in range(9):
        assert closeness(measure, Histogram.from_counts(3 * random_counts(seed)), stack(9)).argmax() == seed


def test_histograms_of_different_shapes_are_refused():
    other = Histogram.from_counts(random_counts(0, (7, 6)))
    with pytest.raises(UsageError, match="shape"):
        closeness("ssd", other, stack(2))
    with pytest.raises(UsageError, match="shape"):
        HistogramStack([other, random_histogram(0)])


def test_the_posterior_is_equation_7():
    observed, priors = random_counts(99) // 20, np.array([0.5, 0.3, 0.2])
    densities = [(1 - STRAY) * t / t.sum() + STRAY / t.size for t in map(random_counts, range(3))]
    joint = priors * [np.prod(density ** (observed / PIXELS_PER_MEASUREMENT)) for density in densities]
    likelihoods = Likelihoods(stack(3)).of_picture(Histogram.from_counts(observed))
    assert np.exp(log_posteriors(likelihoods, priors)) == pytest.approx(joint / joint.sum())


def test_millions_of_measurements_do_not_underflow():
    likelihoods = Likelihoods(stack(3)).of_picture(Histogram.from_counts(random_counts(1) * 10**6))
    posteriors = log_posteriors(likelihoods, np.full(3, 1 / 3))
    assert np.isfinite(posteriors).all() and np.exp(posteriors).tolist() == [0, 1, 0]


def test_labels_without_a_prior_share_the_rest():
    assert all_priors("abc", {"a": 0.5}, "abc") == pytest.approx([0.5, 0.25, 0.25])
    assert all_priors("abc", {"a": 0.7, "b": 0.3}, "abc")[2] == 0
    assert all_priors("ab", {"a": 0.3, "b": 0.1}, "ab") == pytest.approx([0.75, 0.25])


@pytest.mark.parametrize(
    "priors", [{"a": -0.1}, {"a": float("nan")}, {"a": "x"}, {"a": 0.7, "b": 0.7}, {"z": 0.1}, {"a": 0, "b": 0}]
)
def test_bad_priors_are_refused(priors):
    with pytest.raises(UsageError, match="prior"):
        all_priors("ab", priors, "ab")
