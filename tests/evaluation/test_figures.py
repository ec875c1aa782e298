"""Every figure, on cases small enough to work out on paper."""

from io import BytesIO

import av
import numpy as np
import pytest
from brightness_method import patch
from PIL import Image

from viewmatch import GalleryError
from viewmatch.demo.rendering import clutter
from viewmatch.evaluation import evaluate, running
from viewmatch.evaluation.duplicates import are_duplicates, signature, video_neighbours
from viewmatch.evaluation.metrics import reliability
from viewmatch.evaluation.summary import caveats, percent
from viewmatch.media.reading import read_picture


def test_the_shares_of_right_wrong_and_unknown_answers(gallery, manifest):
    found = evaluate(gallery, manifest)
    assert (found.accuracy, found.wrong, found.unknown, found.top1) == (0.5, 0.25, 0.25, 0.75)
    assert found.false_accepts == 0.5
    assert found.confusions == [("dark", "light", 1)]
    assert found.labels == [("dark", 1, 2, 1, True), ("light", 1, 2, 1, True)]
    assert "lacks their labels: cat." in caveats(found)[0]


def test_the_threshold_trades_unknowns_for_false_accepts(gallery, manifest):
    found = evaluate(gallery, [manifest], min_confidence=0.8)
    assert (found.accuracy, found.wrong, found.unknown, found.false_accepts) == (0.5, 0, 0.5, 0)


def test_the_roc_integral_is_over_all_pairs_of_a_picture_and_a_label(gallery, manifest):
    true, false = np.array([0, 4, 48, 30]), np.array([60, 64, 12, 90, 160, 100, 10, 50])
    assert evaluate(gallery, manifest).roc_integral == pytest.approx(np.mean(true[:, None] < false))


def test_labels_that_were_no_candidates_tie_for_last(gallery, manifest, monkeypatch):
    monkeypatch.setattr(running, "SCORED_LABELS", 1)
    true, false = np.array([0, 4, np.inf, 30])[:, None], np.array([12, 100, 10, *[np.inf] * 5])
    assert evaluate(gallery, manifest).roc_integral == pytest.approx(np.mean((true < false) + 0.5 * (true == false)))


def test_pose_error_goes_the_short_way_round_and_needs_the_right_label(gallery, manifest):
    assert evaluate(gallery, manifest).pose_error == {"yaw": (20, 28, 3)}


def test_reliability_counts_a_stranger_as_wrong(gallery, manifest):
    bins = reliability(evaluate(gallery, manifest).outcomes)
    assert np.array(bins) == pytest.approx(np.array([(0, 0, 1), (0.25, 1, 1), (0.725, 0, 2), (0.95, 1, 2)]))


def test_an_unreadable_picture_is_listed_and_counts_in_no_figure(gallery, manifest):
    (manifest.parent / "88.png").write_bytes(b"")
    found = evaluate(gallery, manifest)
    assert found.failures == [(str(manifest.parent / "88.png"), "the file is empty")]
    assert (len(found.known), found.wrong) == (3, 0)


def test_testing_on_the_taught_pictures_is_pointed_out(gallery, manifest):
    assert not any("flatter" in note for note in caveats(evaluate(gallery, manifest)))
    gallery.teach(manifest.parent / "104.png", "light")
    assert any("flatter" in note for note in caveats(evaluate(gallery, manifest)))


def test_each_frame_of_a_video_is_a_picture(gallery, manifest, tmp_path):
    (tmp_path / "dark").mkdir()
    with av.open(str(tmp_path / "dark/clip.mkv"), "w") as video:
        stream = video.add_stream("ffv1", width=32, height=32, pix_fmt="gray")
        for level in (40, 42, 100, 44):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(patch(level, 5), format="gray")))
        video.mux(stream.encode())
    assert [outcome.verdict for outcome in evaluate(gallery, tmp_path / "dark").outcomes] == [
        "right",
        "right",
        "wrong",
        "right",
    ]


def test_an_empty_gallery_is_refused(gallery):
    with pytest.raises(GalleryError, match="no views"):
        evaluate(gallery)


def test_a_left_out_view_is_not_given_away_by_its_near_duplicate(gallery):
    for level, seed, label in [(40, 0, "a"), (41, 0, "a"), (200, 1, "a"), (50, 2, "b"), (52, 3, "b"), (120, 4, "c")]:
        gallery.teach(patch(level, seed), label)
    found = evaluate(gallery)
    assert [outcome.verdict for outcome in found.known] == ["wrong", "wrong", "unknown", "right", "right"]
    assert found.false_accepts == 4 / 6
    assert {row.label for row in found.labels if row.needs_views} == {"a", "c"}
    assert "not tested: 1." in caveats(found)[0]


def test_a_left_out_view_is_not_given_away_by_its_neighbours_in_a_video(gallery):
    for frame, level in enumerate([40, 42, 100, 102]):
        gallery.teach(patch(level, frame), "a", clip="walk.mp4", frame=frame * 50)
    found = evaluate(gallery)
    assert (len(found.known), found.unknown) == (4, 1)
    assert (found.false_accepts, found.roc_integral) == (None, None)


def test_neighbours_are_the_adjacent_views_and_all_within_ten_frames():
    origins = {1: ("a", 0), 2: ("a", 5), 3: ("a", 10), 4: ("a", 90), 5: ("a", 200), 6: ("b", 1)}
    neighbours = video_neighbours(origins)
    assert (neighbours[1], neighbours[4], neighbours[6]) == ({1, 2, 3}, {3, 4, 5}, {6})


def test_a_near_duplicate_may_be_shifted_dimmed_resized_and_compressed():
    scene = np.array(clutter(320, 240, 0))
    copy = BytesIO()
    Image.fromarray((scene[4:204, 6:306] * 0.8).astype(np.uint8)).resize((150, 100)).save(copy, "JPEG", quality=60)
    changed = scene[:200, :300].copy()
    changed[80:115, 100:150] = 255 - changed[80:115, 100:150]
    others = [copy.getvalue(), changed, scene[40:, 20:], np.array(clutter(300, 200, 1))]
    signatures = np.array([signature(read_picture(other)) for other in others])
    assert are_duplicates(read_picture(scene[:200, :300]), signatures).tolist() == [True, False, False, False]


def test_a_share_is_never_rounded_to_all_or_none():
    assert [percent(share) for share in (0, 1e-5, 0.5, 0.99999, 1)] == ["0%", "0.1%", "50.0%", "99.9%", "100%"]
