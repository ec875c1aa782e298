from functools import cache

import numpy as np
import pytest
from PIL import Image

import viewmatch
from viewmatch import Gallery
from viewmatch.demo.rendering import clutter, on_backdrop, render
from viewmatch.errors import SourceError, UsageError
from viewmatch.media.picture import Picture
from viewmatch.recognition.method import View
from viewmatch.recognition.p_channels import MEASURES, PChannels

LABELS = ["mug", "jar", "box"]
VIEWS = [
    View(100 * i + yaw // 30, name, "object", {"yaw": yaw})
    for i, name in enumerate(LABELS)
    for yaw in range(0, 360, 30)
]
FLAT = np.full((40, 40, 3), (200, 30, 30), np.uint8)


@cache
def photo(label, yaw):
    return Picture(on_backdrop(render(label, yaw, size=64)))


def taught(method, views=VIEWS):
    matcher = method.matcher(None)
    matcher.add(views, [method.describe(photo(view.label, view.pose["yaw"]), "object").summary for view in views])
    return matcher


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("features", ["hso", "orientation", "rgb"])
def test_an_untaught_view_gets_its_label_and_a_nearby_pose(measure, features):
    matcher = taught(PChannels(measure, features))
    for label in LABELS:
        match = matcher.recognize(photo(label, 65), top=2)
        assert (match.label, match.confidence, len(match.candidates)) == (label, None, 2)
        assert match.pose["yaw"] == pytest.approx(65, abs=15)


@pytest.mark.parametrize("measure", ["svd", "ridge"])
@pytest.mark.parametrize("yaw", [45, 345])
def test_least_squares_finds_the_pose_between_two_views(measure, yaw):
    match = taught(PChannels(measure)).recognize(photo("box", yaw), top=1)
    assert match.pose["yaw"] == pytest.approx(yaw, abs=8)
    assert match.candidates[0].pose == match.pose


@pytest.mark.parametrize("measure", MEASURES)
def test_excluded_and_forgotten_views_are_as_if_never_taught(measure):
    method, gone, query = PChannels(measure), {1, 2, 105, 211}, photo("mug", 40)
    expected = taught(method, [view for view in VIEWS if view.id not in gone]).recognize(query, 3)
    matcher = taught(method)
    excluded = matcher.recognize(query, 3, exclude=gone)
    matcher.remove(gone)
    for match in (excluded, matcher.recognize(query, 3)):
        assert [c.view for c in match.candidates] == [c.view for c in expected.candidates]
        assert [c.score for c in match.candidates] == pytest.approx([c.score for c in expected.candidates], abs=1e-5)
        assert match.pose == pytest.approx(expected.pose, abs=1e-3)
    assert matcher.recognize(query, 3, exclude=[view.id for view in VIEWS]).candidates == ()


@pytest.mark.parametrize("measure", MEASURES)
def test_a_gallery_learns_and_forgets_between_queries(measure, tmp_path):
    query, settings = photo("jar", 5).pixels, {"method": "p-channels", "measure": measure}
    with Gallery(tmp_path / "things.gallery") as gallery:
        gallery.teach(photo("mug", 0).pixels, "mug")
        assert gallery.recognize(query, **settings).label == "mug"
        gallery.teach(photo("jar", 0).pixels, "jar")
        assert gallery.recognize(query, **settings).label == "jar"
        gallery.forget("jar")
        assert gallery.recognize(query, **settings).label == "mug"


def test_a_large_grainy_photo_is_compared_at_the_size_of_the_taught_views():
    method, small = PChannels(features="orientation"), clutter(384, 288, seed=0)
    matcher = method.matcher(None)
    matcher.add(VIEWS[:1], [method.describe(Picture(small), "scene").summary])
    large = np.kron(small, np.ones((4, 4, 1))) + np.random.default_rng(0).normal(0, 0.5, (1152, 1536, 3))
    assert matcher.recognize(Picture(large.round().clip(0, 255).astype(np.uint8)), 1).candidates[0].score > -0.1


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (Picture(FLAT), "flat"),
        (Picture(FLAT * 0), "flat"),
        (Picture(FLAT + np.random.default_rng(0).integers(0, 4, FLAT.shape, dtype=np.uint8)), "flat"),
        (Picture(FLAT * np.tri(40, dtype=bool)[..., None], np.tri(40, dtype=bool)), "flat"),
        (Picture(clutter(40, 40, seed=0)[:3]), "small"),
        (Picture(clutter(40, 40, seed=0), np.eye(40, dtype=bool)), "small"),
    ],
)
def test_a_blank_picture_is_refused_as_a_query_and_passed_over_as_a_view(picture, cause):
    method = PChannels("ridge")
    matcher = taught(method)
    matcher.add([View(999, "blank", "object", None)], [method.describe(picture, "object").summary])
    assert {candidate.label for candidate in matcher.recognize(photo("mug", 0), 9).candidates} == set(LABELS)
    with pytest.raises(SourceError, match=cause):
        matcher.recognize(picture, 1)


def test_one_small_mark_is_enough_not_to_be_flat():
    marked = FLAT.copy()
    marked[1, 1] = 255
    assert PChannels().describe(Picture(marked), "object").summary


@pytest.mark.parametrize("features", ["hso", "orientation", "rgb"])
def test_a_default_descriptor_is_under_ten_kilobytes(features):
    assert 0 < len(PChannels(features=features).describe(photo("mug", 0), "object").summary) < 10_000


def test_measures_share_a_cache_and_other_settings_do_not():
    assert PChannels("kl").key == PChannels("svd").key
    assert PChannels(channels=[12, 4, 6, 4, 4]) in {PChannels()}
    assert PChannels(channels=4) == PChannels(channels=(4, 4, 4, 4, 4))
    assert len({PChannels().key, PChannels(channels=4).key, PChannels(features="rgb", channels=4).key}) == 3


@pytest.mark.parametrize(
    "settings",
    [
        {"measure": "chi2-t"},
        {"features": "hsv"},
        {"features": ["hso"]},
        *({"channels": bad} for bad in [(4, 4), (), 0, 1, 65, 4.5, "many", (64, 64, 64, 4, 4), 10**30]),
    ],
)
def test_wrong_settings_are_refused(settings):
    with pytest.raises(UsageError):
        PChannels(**settings)


def test_encode_gives_one_density_for_every_form_of_a_picture():
    pixels = clutter(90, 70, seed=1)
    density = viewmatch.encode(pixels)
    assert density.shape == (12, 4, 6, 4, 4)
    assert density.min() >= 0 and density.sum() == pytest.approx(1)
    np.testing.assert_array_equal(viewmatch.encode(pixels[..., ::-1], bgr=True), density)
    np.testing.assert_array_equal(viewmatch.encode(Image.fromarray(pixels)), density)
    assert viewmatch.encode(pixels, features="orientation", channels=(6, 3, 2)).shape == (6, 3, 2)
    assert viewmatch.encode(FLAT * 0).sum() == pytest.approx(1)


def test_the_density_does_not_depend_on_brightness():
    dim = clutter(90, 70, seed=2) // 2
    np.testing.assert_allclose(viewmatch.encode(dim * 2), viewmatch.encode(dim), atol=1e-6)


def test_what_is_transparent_does_not_count():
    opacity = np.tri(50, dtype=np.uint8)[..., None]
    shown = clutter(50, 50, seed=3) * opacity
    first, second = (np.dstack([shown + clutter(50, 50, seed) * (1 - opacity), opacity * 255]) for seed in (4, 5))
    np.testing.assert_array_equal(viewmatch.encode(first), viewmatch.encode(second))
    assert viewmatch.encode(first)[..., 0, -1].sum() == 0


def test_encode_refuses_a_method_without_a_density():
    with pytest.raises(UsageError, match="no single density"):
        viewmatch.encode(FLAT, method="robust")
