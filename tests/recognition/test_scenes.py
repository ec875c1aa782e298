import json

import numpy as np
import pytest
from painted_places import HEIGHT, WIDTH, in_grey, place, shot, through_fisheye, with_patch

from viewmatch import Gallery
from viewmatch.media.picture import Picture
from viewmatch.recognition.method import View
from viewmatch.recognition.methods import MIN_CONFIDENCE
from viewmatch.recognition.scenes import Scenes

SPOT, PASSER_BY, IN_FRONT = (320, 220, 350, 250), (470, 160, 530, 370), (300, 170, 375, 370)
STATES = {
    "empty": place(0),
    "red": with_patch(place(0), SPOT, (210, 40, 30)),
    "blue": with_patch(place(0), SPOT, (30, 60, 210)),
}


class Taught:
    """Rows of label, picture and perhaps pose, behind a matcher."""

    def __init__(self, *rows):
        self.pictures = [row[1] for row in rows]
        self.descriptors = [Scenes().describe(picture, "scene") for picture in self.pictures]
        self.matcher = Scenes().matcher(self)
        views = [View(number, label, "scene", (*pose, None)[0]) for number, (label, _, *pose) in enumerate(rows)]
        self.matcher.add(views, [descriptor.summary for descriptor in self.descriptors])

    def details(self, views):
        return [self.descriptors[view].detail for view in views]

    def picture(self, view):
        return self.pictures[view]

    def ask(self, picture, exclude=()):
        match = self.matcher.recognize(picture, 5, exclude)
        json.dumps(match.to_json(), allow_nan=False)
        scores = [candidate.score for candidate in match.candidates]
        assert scores == sorted(scores, reverse=True)
        assert all(0 <= score <= match.confidence <= 1 for score in scores)
        return match

    def name(self, picture, exclude=()):
        match = self.ask(picture, exclude)
        return match.label if match.confidence >= MIN_CONFIDENCE else None


def masked(picture, mask):
    return Picture(picture.pixels * mask[..., None], mask)


@pytest.fixture(scope="module", params=[1, 6], ids=["one view", "six places"])
def places(request):
    return Taught(*((f"place{seed}", shot(place(seed))) for seed in range(request.param)))


@pytest.mark.parametrize(
    "query",
    [
        shot(place(0), 30, -12),
        shot(place(0), exposure=0.25),
        shot(place(0), exposure=1.7),
        shot(place(0), angle=6, zoom=1.1),
        shot(place(0), angle=90),
        shot(place(0), angle=-147, zoom=1.3),
        shot(place(0), zoom=2),
        shot(place(0), zoom=0.5),
        Picture(shot(place(0)).pixels[:, 70:-70].copy()),
        shot(place(0), size=(64, 48)),
        shot(place(0), size=(1280, 720)),
        Picture(shot(place(0)).pixels[30:-30]),
        in_grey(shot(place(0), 5, 5)),
        through_fisheye(shot(place(0))),
        shot(with_patch(place(0), (330, 130, 440, 370), (20, 200, 20))),
        masked(shot(place(0)), np.indices((HEIGHT, WIDTH))[1] < 130),
    ],
    ids=[
        "moved",
        "dark",
        "bright",
        "turned",
        "on its side",
        "rolled",
        "zoomed in",
        "zoomed out",
        "portrait",
        "tiny",
        "large",
        "wide",
        "grey",
        "fisheye",
        "passer-by",
        "masked",
    ],
)
def test_a_taught_place_is_known(places, query):
    assert places.name(query) == "place0"


def test_untaught_places_are_unknown(places):
    assert [places.name(shot(place(seed))) for seed in range(10, 30)] == [None] * 20


@pytest.mark.parametrize("shape", [(240, 320), (1, 1), (3, 900), (900, 3)])
def test_frames_that_show_nothing_are_unknown_even_if_such_were_taught(shape):
    frames = [Picture(np.full((*shape, 3), level, np.uint8)) for level in (0, 128, 255)]
    frames.append(masked(frames[1], np.zeros(shape, bool)))
    gallery = Taught(("hall", shot(place(0))), *((str(number), frame) for number, frame in enumerate(frames)))
    frames.append(Picture(np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)))
    assert [gallery.name(frame) for frame in frames] == [None] * 5
    assert gallery.name(shot(place(0), 3)) == "hall"


@pytest.mark.parametrize(
    "frame", [through_fisheye, lambda picture: Picture(np.pad(picture.pixels, ((0, 0), (70, 70), (0, 0))))]
)
def test_a_shared_border_does_not_make_places_alike(frame):
    gallery = Taught(("hall", frame(shot(place(0)))))
    assert gallery.name(frame(shot(place(0), 10))) == "hall"
    assert max(gallery.ask(frame(shot(place(seed)))).confidence for seed in range(10, 20)) < MIN_CONFIDENCE


def test_what_belongs_to_the_camera_does_not_make_places_alike():
    def over_a_bonnet(picture):
        return Picture(np.vstack([picture.pixels[:-50], shot(place(99)).pixels[-50:]]))

    gallery = Taught(*((str(seed), over_a_bonnet(shot(place(seed)))) for seed in range(8)))
    assert [gallery.name(over_a_bonnet(shot(place(seed), 8))) for seed in (0, 1, 20, 21, 22)] == ["0", "1", *[None] * 3]


def test_another_lens_sees_the_same_place(places):
    down, across = np.indices((HEIGHT, WIDTH)) - np.array([HEIGHT, WIDTH])[:, None, None] / 2
    bulge = 0.5 * (1 + 0.35 * (down**2 + across**2) / 200**2)
    wide = shot(place(0), zoom=0.5, size=(2 * WIDTH, 2 * HEIGHT)).pixels
    rows, columns = np.int64(2.4 * bulge * down + HEIGHT), np.int64(2.4 * bulge * across + WIDTH)
    assert places.name(Picture(wide[rows, columns])) == "place0"


def test_a_view_taught_in_grey_or_with_a_mask_is_found_in_a_whole_colour_frame():
    left = np.indices((HEIGHT, WIDTH))[1] < WIDTH / 2
    gallery = Taught(("grey", in_grey(shot(place(0)))), ("half", masked(shot(place(1)), left)))
    assert [gallery.name(shot(place(seed), 6, 4)) for seed in range(3)] == ["grey", "half", None]


@pytest.fixture(scope="module", params=[1, 12], ids=["one view a label", "many views a label"])
def states(request):
    shifts = iter(np.random.default_rng(0).uniform(-5, 5, (99, 2)))
    return Taught(*((state, shot(STATES[state], *next(shifts))) for state in STATES for _ in range(request.param)))


@pytest.mark.parametrize("state", STATES)
def test_states_are_told_apart_by_their_spot_whoever_passes_elsewhere(states, state):
    assert states.name(shot(STATES[state], 4, -3, exposure=0.6)) == state
    assert [states.name(shot(STATES[state], angle=angle)) for angle in (20, 170)] == [state] * 2
    assert states.name(shot(with_patch(STATES[state], PASSER_BY, (210, 40, 30)), -6, 2, exposure=1.2)) == state


@pytest.mark.parametrize("state", STATES)
@pytest.mark.parametrize("coat", [(20, 20, 20), (230, 230, 230), (40, 160, 60), (210, 40, 30)])
def test_a_hidden_spot_gives_unknown_even_behind_a_coat_of_its_colour(states, state, coat):
    assert states.name(shot(with_patch(STATES[state], IN_FRONT, coat), 2, 2)) is None


def test_a_spot_outside_the_mask_gives_unknown(states):
    assert states.name(masked(shot(STATES["red"]), np.indices((HEIGHT, WIDTH))[1] > 130)) is None


def test_one_sight_under_two_labels_is_unknown():
    assert Taught(("a", shot(place(0))), ("b", shot(place(0), 3, 1))).name(shot(place(0), 1, 2)) is None


def test_pose_lies_between_unevenly_taught_views_and_wraps():
    grid = [(x, y) for x in (-70, -45, -10, 15, 50) for y in (-25, 0, 25)]
    gallery = Taught(*(("hall", shot(place(0), x, y), {"yaw": x / 5 % 360, "pitch": -y / 5}) for x, y in grid))
    for x, y in np.random.default_rng(0).uniform((-70, -25), (50, 25), (12, 2)):
        pose = gallery.ask(shot(with_patch(place(0), PASSER_BY, "green"), x, y, exposure=0.7)).pose
        assert (pose["yaw"] - x / 5 + 180) % 360 - 180 == pytest.approx(0, abs=0.5)
        assert pose["pitch"] == pytest.approx(-y / 5, abs=0.5)


def test_a_rolled_and_zoomed_camera_keeps_its_pose_and_tells_its_angle():
    gallery = Taught(*(("hall", shot(place(0), x), {"position": x}) for x in range(-60, 61, 30)))
    match = gallery.ask(shot(place(0), 12, angle=115, zoom=1.5))
    assert match.pose["position"] == pytest.approx(12, abs=3)
    assert (match.angle, match.scale) == pytest.approx((115, 1.5), rel=0.03)


def test_pose_is_not_interpolated_across_a_gap():
    positions = {-60: 0, -40: 1, -20: 2, 0: 3, 20: 50, 40: 51, 60: 52}
    gallery = Taught(*(("hall", shot(place(0), x), {"position": at}) for x, at in positions.items()))
    assert gallery.ask(shot(place(0), -10)).pose["position"] == pytest.approx(2.5, abs=0.15)
    assert not 3 < gallery.ask(shot(place(0), 9)).pose["position"] < 50


def test_a_view_without_a_pose_gives_none(places):
    assert places.ask(shot(place(0))).pose is None


def test_angle_scale_and_corners_are_in_the_users_pixels(places):
    match = places.ask(Picture(shot(place(0), angle=4, zoom=1.05).pixels, scale=2, origin=(100, 50)))
    assert match.angle == pytest.approx(4, abs=0.6)
    assert match.scale == pytest.approx(2.1, rel=0.02)
    corners = np.array([-1 - 0.75j, 1 - 0.75j, 1 + 0.75j, -1 + 0.75j]) * 160 * 2.1 * np.exp(-1j * np.radians(4))
    assert np.abs(np.array(match.corners) @ [1, 1j] - corners - (420 + 290j)).max() < 8
    assert places.ask(shot(place(11))).corners is None


def test_excluded_and_removed_views_are_as_if_never_taught():
    rows = [("hall", shot(place(0), 20 * step), {"x": step}) for step in range(4)] + [("yard", shot(place(1)))]
    query, gallery = shot(place(0), 48), Taught(*rows)
    expected = Taught(*rows[:3]).ask(query)
    assert gallery.ask(query) != expected
    assert gallery.ask(query, exclude={3, 4}) == expected
    gallery.matcher.remove([3, 4])
    assert gallery.ask(query) == expected
    assert gallery.ask(query, exclude={0, 1, 2}).candidates == ()
    gallery.matcher.remove([0, 1, 2])
    assert gallery.ask(query).candidates == ()


def test_a_descriptor_is_small(places):
    summary, detail = places.descriptors[0]
    assert len(summary) <= 32_000
    assert len(summary) + len(detail) <= 110_000


def test_states_taught_to_a_gallery_from_large_pictures(tmp_path):
    with Gallery(tmp_path / "places.gallery") as gallery:
        for state, wall in STATES.items():
            gallery.teach(shot(wall, size=(1280, 960)).pixels, state, kind="scene")
        match = gallery.recognize(shot(STATES["blue"], 5).pixels, method=Scenes())
    assert match.label == "blue"
    assert match.scale == pytest.approx(0.25, rel=0.02)
