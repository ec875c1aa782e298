from viewmatch import Box, Candidate, Match, ZoneState
from viewmatch.recognition.method import View
from viewmatch.tracking.route import RouteFilter
from viewmatch.tracking.zone_states import ZoneFilter


def walk(*steps, kind="scene"):
    """The positions that are named, of (position, confidence) on a route with a view every half unit."""
    route = RouteFilter(lambda label: [View(n, label, kind, {"position": n / 2}) for n in range(200)], 0.8)
    named = []
    for position, confidence in steps:
        closest = Candidate("hall", confidence, {"position": position}, round(2 * position))
        match = route(
            Match(*(("hall", confidence, closest.pose) if confidence >= 0.8 else (None, confidence, None)), (closest,))
        )
        assert confidence <= match.confidence + 1e-9
        assert match.candidates[0].score == match.confidence <= 1
        named.append(match.pose and match.pose["position"])
    return named


def test_a_doubtful_frame_is_named_where_it_continues_the_walk_and_nowhere_else():
    assert walk((1, 0.95), (1.5, 0.95), (2, 0.4), (2.5, 0.4)) == [1, 1.5, 2, 2.5]
    assert walk((1, 0.95), (1.5, 0.95), (40, 0.7)) == [1, 1.5, None]
    assert walk((1, 0.95), (1.5, 0.95), (2, 0.4), kind="object") == [1, 1.5, None]


def test_doubtful_frames_of_a_steady_walk_strengthen_each_other_but_staring_proves_nothing():
    assert walk(*((step / 2, 0.6) for step in range(6)))[2:] == [1, 1.5, 2, 2.5]
    assert walk(*[(5, 0.7)] * 30) == [None] * 30


def test_the_walk_is_found_again_after_a_jump_and_ends_where_the_taught_route_does():
    assert walk((1, 0.95), (1.5, 0.95), (60, 0.9), (60.5, 0.5), (61, 0.4)) == [1, 1.5, 60, 60.5, 61]
    assert walk((1, 0.95), (1.5, 0.95), *[(2, 0.3)] * 12)[-6:] == [None] * 6


def shown(*seen):
    """Each is a label, which is sure, or the closest label and its confidence."""
    zones, box = ZoneFilter(0.8), Box(0, 0, 9, 9)
    pairs = [(one, 0.99) if isinstance(one, str) else one for one in seen]
    return [zones({"bay": ZoneState(label if p >= 0.8 else None, p, label, 1, box)})["bay"].label for label, p in pairs]


def test_a_zone_changes_after_three_frames_and_not_for_a_slip():
    assert shown(*"aabbaabab") == list("aaaaaaaaa")
    assert shown(*"aabbbb") == list("aaaabb")


def test_a_zone_near_the_threshold_does_not_flicker_but_a_hidden_one_becomes_unknown():
    assert shown("a", *[("a", 0.7)] * 9) == ["a"] * 10
    assert shown("a", *[("a", 0.1)] * 6, *"aaa") == [*"aaaaa", None, None, None, None, "a"]
