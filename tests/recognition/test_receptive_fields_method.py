import json
from dataclasses import replace

import numpy as np
import pytest
from grey_pictures import as_picture, blobs
from PIL import Image

import viewmatch
from viewmatch.errors import GalleryError, SourceError, UsageError
from viewmatch.features.receptive_fields import PAIRS
from viewmatch.media.picture import Picture
from viewmatch.recognition import probability_map
from viewmatch.recognition.method import View
from viewmatch.recognition.receptive_fields import MEASURES, ReceptiveFields

GRAINS = {"fine": 0.7, "coarse": 3, "upright": (4, 1)}
FLAT = as_picture(np.full((40, 40), 90, np.uint8))


def texture(label, seed, shape=(96, 96)):
    return blobs(seed, shape, GRAINS[label])


def matcher_of(pictures=None, **settings):
    pictures = pictures or [(label, as_picture(texture(label, 0, (200, 200)))) for label in GRAINS]
    method = ReceptiveFields(**settings)
    matcher = method.matcher(None)
    views = [View(number, label, "object", {"yaw": number}) for number, (label, _) in enumerate(pictures)]
    matcher.add(views, [method.describe(picture, "object").summary for _, picture in pictures])
    return matcher


@pytest.mark.parametrize(
    "settings",
    [{"measure": measure} for measure in MEASURES]
    + [{"filters": pair} for pair in PAIRS]
    + [{"normalization": "none"}, {"normalization": "mean-variance"}]
    + [{"filters": "dx:1,dy:1,lap:1,dx:2,dy:2,lap:2,G5", "bins": [4] * 6 + [3, 3], "measure": "bayes"}],
    ids=str,
)
def test_another_sample_of_a_texture_is_recognised(settings):
    matcher = matcher_of(**settings)
    for number, label in enumerate(GRAINS):
        match = matcher.recognize(as_picture(texture(label, 1, (200, 200))), top=2)
        assert (match.label, match.confidence, match.pose, match.angle) == (label, None, {"yaw": number}, None)
        first, second = match.candidates
        assert first.score > second.score


@pytest.mark.parametrize("measure", ["chi2-t", "bayes"])
def test_excluded_and_removed_views_are_never_named(measure):
    matcher, query = matcher_of(measure=measure), as_picture(texture("fine", 1))
    excluded = matcher.recognize(query, 5, exclude=[0])
    assert matcher.recognize(query, 5, exclude=[0, 1, 2]).candidates == ()
    matcher.remove([0])
    assert [c.label for c in excluded.candidates] == [c.label for c in matcher.recognize(query, 5).candidates]
    assert {candidate.view for candidate in excluded.candidates} == {1, 2}


def test_one_steered_view_gives_the_angle_and_the_scale():
    matcher = matcher_of(filters="mag:4,dir:1.5", bins=16, scales=(0.7, 1, 1.4), rotations=(-30, 0, 30))
    image = Image.fromarray(texture("upright", 0, (200, 200))).rotate(30, Image.Resampling.BICUBIC)
    query = image.crop((30, 30, 170, 170)).resize((196, 196), Image.Resampling.BICUBIC)
    match = matcher.recognize(as_picture(np.asarray(query)), 1)
    assert (match.label, match.angle, match.scale) == ("upright", 30, 1.4)


def test_a_large_query_is_reduced_like_the_taught_view():
    large = as_picture(texture("coarse", 0, (500, 900)))
    assert matcher_of([("large", large)]).recognize(large, 1).candidates[0].score == pytest.approx(0, abs=1e-9)


def test_priors_decide_between_twins_and_zero_rules_out():
    twin = as_picture(texture("fine", 0))
    twins = [("a", twin), ("a", twin), ("b", twin), ("c", twin)]
    match = matcher_of(twins, measure="bayes", priors={"b": 0.7, "c": 0}).recognize(twin, 5)
    assert {c.label: np.exp(c.score) for c in match.candidates} == pytest.approx({"b": 0.7, "a": 0.3})
    json.dumps(match.to_json(), allow_nan=False)


@pytest.mark.parametrize("measure", MEASURES)
def test_tiny_flat_and_faint_pictures_are_refused_and_match_nothing(measure):
    speck = np.zeros((96, 96), bool)
    speck[:5, :5] = True
    fine = texture("fine", 0)
    blanks = [FLAT, as_picture(fine // 64), as_picture(fine[:3]), as_picture(fine, speck)]
    matcher = matcher_of([*(("blank", blank) for blank in blanks), ("fine", as_picture(fine))], measure=measure)
    for blank in blanks:
        with pytest.raises(SourceError, match=r"flat|too small"):
            matcher.recognize(blank, 5)
    assert [c.label for c in matcher.recognize(as_picture(texture("coarse", 0)), 5).candidates] == ["fine"]


def test_a_picture_that_fills_one_cell_is_refused():
    ramp = as_picture(np.tile(np.arange(200, 240, dtype=np.uint8), (40, 1)))
    with pytest.raises(SourceError, match="no detail"):
        matcher_of(bins=8).recognize(ramp, 1)


def test_encode_counts_every_pixel_and_is_defined_on_black():
    grey = np.zeros((500, 700), np.uint8)
    grey[250, 350] = 255
    density = viewmatch.encode(grey, method="receptive-fields", filters="DxDy", bins=(8, 6))
    assert density.shape == (8, 6)
    assert (density * grey.size).round()[4, 3] == grey.size - 8
    assert viewmatch.encode(grey * 0, method="receptive-fields")[0, 0] == 1


def test_the_default_descriptor_is_small():
    assert len(ReceptiveFields().describe(as_picture(texture("fine", 0, (384, 384))), "object").summary) < 3000


def test_equal_settings_are_one_method_and_measures_share_a_cache():
    method = ReceptiveFields(filters="md", bins=np.array([32, 32]), scales=[1.2, 1], rotations=(4.0,))
    same = ReceptiveFields(filters=["mag", "dir"], scales=(1, 1.2), rotations=range(0, 360, 90))
    assert len({method, same, replace(method)}) == 1
    assert replace(method, measure="bayes", priors={"a": 1}).key == method.key
    changes = [{"filters": "LD"}, {"bins": 8}, {"normalization": "none"}, {"scales": 1}, {"rotations": 1}]
    assert len({method.key, *(replace(method, **change).key for change in changes)}) == 6


BAD_SETTINGS = {
    "measure": ["kl", 3, ["ssd"]],
    "normalization": ["variance", []],
    "filters": ["XY", "dx," * 40 + "dx", "MD," * 7 + "MD"],
    "bins": [1, 2.5, 10**400, "8", (8, 8, 8), (), True, float("nan")],
    "scales": [0, -1, 100, (1, float("inf")), "big", []],
    "rotations": [-1, 2.5, 1000, (10, 10), (0, float("nan")), range(10**12)],
    "priors": [{"a": 0.5}, "a", 3, {"a": 2}, {1: 0.5}],
}


@pytest.mark.parametrize("settings", [{name: bad} for name, values in BAD_SETTINGS.items() for bad in values])
def test_a_bad_setting_is_a_usage_error(settings):
    with pytest.raises(UsageError):
        ReceptiveFields(**settings)


@pytest.mark.parametrize("settings", [{"rotations": 200, "scales": (1, 2)}, {"rotations": 12, "filters": "MD,DxDy"}])
def test_a_descriptor_beyond_the_limit_is_refused(settings):
    with pytest.raises(UsageError, match="limit is"):
        ReceptiveFields(**settings)


def halves():
    return np.hstack([texture("fine", 1), texture("upright", 1)])


def test_the_map_finds_each_texture_where_it_is():
    chances = matcher_of().probability_map(replace(as_picture(halves()), origin=(5, 7)))
    assert chances.probabilities.shape == (12, 24, 3) and chances.box == (5, 7, 192, 96)
    np.testing.assert_allclose(chances.probabilities.sum(axis=-1), 1, atol=1e-5)
    assert chances["fine"][:, :9].min() > 0.99 and chances["upright"][:, 15:].min() > 0.99


def test_a_region_of_the_map_is_the_whole_picture_rule_and_hidden_regions_keep_the_priors():
    pictures = [(label, as_picture(texture("fine", seed))) for seed, label in enumerate("a" * 130 + "b")]
    matcher, mask = matcher_of(pictures, measure="bayes", bins=8, priors={"a": 0.2}), np.zeros((96, 96), bool)
    mask[:16, :16] = True
    query = as_picture(texture("fine", 999), mask)
    whole = {candidate.label: np.exp(candidate.score) for candidate in matcher.recognize(query, 2).candidates}
    chances = matcher.probability_map(query)
    assert (chances["a"][1, 1], chances["a"][-1, -1]) == pytest.approx((whole["a"], 0.2), abs=1e-5)
    assert matcher.probability_map(query, {"a": 0})["b"].min() == 1


def test_a_map_is_made_at_the_scale_of_the_taught_views():
    frame = as_picture(texture("fine", 1, (64, 960)))
    halved = [(label, Picture(as_picture(texture(label, 0)).pixels, scale=2)) for label in GRAINS]
    assert matcher_of().probability_map(frame).probabilities.shape[1] == 960 // 8
    assert matcher_of(halved).probability_map(frame).probabilities.shape[1] == 480 // 8


def test_a_map_refuses_what_it_cannot_do(monkeypatch):
    with pytest.raises(SourceError, match="flat"):
        matcher_of().probability_map(FLAT)
    with pytest.raises(GalleryError, match="nothing to map"):
        matcher_of([("flat", FLAT)]).probability_map(as_picture(halves()))
    with pytest.raises(UsageError, match="no label 'cat'"):
        matcher_of().probability_map(as_picture(halves()))["cat"]
    monkeypatch.setattr(probability_map, "MAX_PROBABILITIES", 100)
    with pytest.raises(UsageError, match="limit"):
        matcher_of().probability_map(as_picture(halves()))
