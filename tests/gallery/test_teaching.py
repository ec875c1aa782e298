import io
import subprocess
import sys
import unicodedata

import av
import numpy as np
import pytest
from PIL import Image
from thumbnail_method import ThumbnailMatcher, Thumbnails, described, noise

from viewmatch import Gallery, GalleryError, Lesson, SourceError, UsageError
from viewmatch.gallery import records
from viewmatch.media.picture import Picture
from viewmatch.recognition.method import TAUGHT_SIDE, View


def test_a_view_is_recognised_as_soon_as_it_is_taught(gallery):
    for seed in range(4):
        assert gallery.teach(noise(seed), f"thing {seed}", pose={"yaw": 10 * seed}) == (seed + 1, "added", None)
        match = gallery.recognize(noise(seed))
        assert (match.label, match.pose) == (f"thing {seed}", {"yaw": 10 * seed})
    assert len(gallery) == len(described) == 4


def test_the_file_appears_with_the_first_view(gallery, path):
    assert (len(gallery), gallery.labels(), gallery.views(), gallery.origins()) == (0, [], [], {})
    for refused in (lambda: gallery.recognize(noise(0)), lambda: gallery.forget("a"), lambda: gallery.rename("a", "b")):
        with pytest.raises(GalleryError, match="has no"):
            refused()
    with pytest.raises(SourceError):
        gallery.teach(b"not a picture", "mug")
    with pytest.raises(GalleryError, match=r"things\.gallery does not exist"):
        Gallery(path, create=False)
    assert not path.exists()
    gallery.teach(noise(0), "mug")
    assert list(path.parent.iterdir()) == [path]


def test_the_same_pixels_add_nothing_whatever_they_come_in(gallery):
    gallery.teach(noise(0), "mug", pose={"yaw": 5})
    png = io.BytesIO()
    Image.fromarray(noise(0)).convert("RGBA").save(png, "PNG")
    assert gallery.teach(png.getvalue(), "mug", pose={"yaw": 5}).outcome == "unchanged"
    assert gallery.teach(noise(0)[..., ::-1], "mug", bgr=True).outcome == "unchanged"
    assert gallery.views() == [View(1, "mug", "object", {"yaw": 5})]
    assert gallery.teach(noise(0).reshape(32, 24, 3), "mug").outcome == "added"


def test_a_new_label_or_pose_corrects_the_view(gallery):
    gallery.teach(noise(0), "mgu", pose={"yaw": 5})
    assert gallery.recognize(noise(0)).label == "mgu"
    assert gallery.teach(noise(0), "mug") == (1, "corrected", View(1, "mgu", "object", {"yaw": 5}))
    assert gallery.teach(noise(0), "mug", pose={"yaw": 6}) == (1, "corrected", View(1, "mug", "object", {"yaw": 5}))
    match = gallery.recognize(noise(0))
    assert (match.label, match.pose, len(gallery), len(described)) == ("mug", {"yaw": 6}, 1, 1)


def test_a_label_has_one_kind(gallery):
    gallery.teach(noise(0), "hall")
    assert gallery.teach(noise(0), "hall", kind="scene").outcome == "corrected"
    assert len(described) == 2
    with pytest.raises(GalleryError, match="kind scene"):
        gallery.teach(noise(1), "hall", kind="object")
    gallery.teach(noise(1), "mug")
    with pytest.raises(GalleryError, match="cannot be merged"):
        gallery.rename("mug", "hall", force=True)
    assert gallery.labels() == [("hall", "scene", 1), ("mug", "object", 1)]


def test_a_kind_that_is_not_said_is_that_of_the_view_or_of_its_label(gallery):
    first = [Lesson(noise(0), "hall", kind="scene"), Lesson(noise(1), "hall"), Lesson(noise(2), "yard", kind="scene")]
    assert [taught.outcome for taught in gallery.teach_many(first)] == ["added"] * 3
    assert gallery.teach(noise(2), "yard").outcome == "unchanged"
    assert gallery.teach(noise(2), "court").outcome == "corrected"
    gallery.teach(noise(3), "court")
    assert gallery.labels() == [("court", "scene", 2), ("hall", "scene", 2)]
    assert gallery.recognize(noise(1)).candidates[0].view == 2


def test_a_new_kind_keeps_what_is_not_said(gallery):
    list(gallery.teach_many([Lesson(noise(0), "hall", {"x": 1}, clip="walk.mp4", frame=7, size=20)]))
    gallery.teach(noise(0), "hall", kind="scene")
    assert gallery.views() == [View(2, "hall", "scene", {"x": 1}, size=20)]
    assert gallery.origins() == {2: ("walk.mp4", 7)}


def test_only_what_is_visible_inside_the_box_is_kept(gallery):
    rgba = np.dstack([noise(0, 60, 80), np.zeros((60, 80), np.uint8)])
    rgba[10:50, 20:70, 3] = 255
    rgba[20:25, 30:35, 3] = 0
    kept = gallery.picture(gallery.teach(rgba, "mug", box=(0, 0, 50, 60)).view)
    visible = rgba[10:50, 20:50, 3] > 0
    assert np.array_equal(kept.mask, visible)
    assert np.array_equal(kept.pixels, rgba[10:50, 20:50, :3] * visible[..., None])


def test_a_large_photo_is_kept_small_and_without_its_metadata(gallery, path, tmp_path):
    exif = Image.Exif()
    exif[0x010F] = "A camera's name"
    Image.fromarray(noise(0)).resize((4 * TAUGHT_SIDE, 3 * TAUGHT_SIDE)).save(tmp_path / "private.jpg", exif=exif)
    kept = gallery.picture(gallery.teach(tmp_path / "private.jpg", "mug").view)
    assert (kept.pixels.shape[1], kept.scale) == (TAUGHT_SIDE, 4)
    assert b"camera" not in path.read_bytes() and b"private" not in path.read_bytes()


@pytest.mark.parametrize("seed", range(10))
def test_packing_a_picture_loses_nothing(seed):
    random = np.random.default_rng(seed)
    height, width = random.integers(1, 70, 2).tolist()
    picture = Picture(noise(seed, height, width), random.random((height, width)) < 0.7 if seed % 2 else None, 1 / 3)
    back = records.unpack_picture(records.pack_picture(picture))
    assert np.array_equal(back.pixels, picture.pixels) and back.pixels.flags.c_contiguous
    assert np.array_equal(back.mask, picture.mask) and back.scale == picture.scale


def test_teach_many_answers_in_order_and_goes_on_after_a_refusal(gallery, path, monkeypatch):
    monkeypatch.setattr("viewmatch.gallery.gallery.BATCH_VIEWS", 3)
    lessons = [
        Lesson(noise(0), "a", clip="walk.mp4", frame=7),
        Lesson(noise(0), "a"),
        Lesson(b"rubbish", "a"),
        Lesson(noise(1), " "),
        Lesson(noise(1), "a", kind="scene"),
        Lesson(noise(1), "b", kind="thing"),
        Lesson(noise(1), "b"),
    ]
    results = gallery.teach_many(lessons)
    assert next(results).outcome == "added"
    with Gallery(path) as other:
        assert other.origins() == {1: ("walk.mp4", 7)}
    rest = [getattr(result, "outcome", type(result)) for result in results]
    assert rest == ["unchanged", SourceError, UsageError, GalleryError, UsageError, "added"]


def test_teach_many_copes_with_a_camera_that_refills_one_array(gallery):
    frame = noise(0)

    def lessons():
        for seed in range(3):
            frame[:] = noise(seed)
            yield Lesson(frame, "mug")

    for seed, taught in enumerate(list(gallery.teach_many(lessons()))):
        assert np.array_equal(gallery.picture(taught.view).pixels, noise(seed))


def test_labels_that_differ_in_normalisation_are_one(gallery):
    composed, decomposed = (unicodedata.normalize(form, "café") for form in ("NFC", "NFD"))
    gallery.teach(noise(0), composed)
    gallery.teach(noise(1), decomposed)
    assert gallery.labels() == [(composed, "object", 2)]
    assert gallery.forget(decomposed) == 2


def test_renaming_merges_only_by_force(taught, gallery):
    assert gallery.rename("thing 0", "'; DROP TABLE views; --") == 1
    assert gallery.recognize(noise(0)).label == "'; DROP TABLE views; --"
    with pytest.raises(GalleryError, match="--force"):
        gallery.rename("thing 1", "thing 2")
    gallery.rename("thing 1", "thing 2", force=True)
    assert [view.id for view in gallery.views("thing 2")] == [2, 3]
    assert gallery.recognize(noise(1)).label == "thing 2"


def test_a_doubtful_match_loses_only_its_label_and_pose(taught, gallery):
    match = gallery.recognize(noise(1), method=Thumbnails(confidence=0.4))
    assert (match.label, match.pose, match.confidence, match.angle) == (None, None, 0.4, 0)
    assert match.candidates[0].label == "thing 1"
    assert gallery.recognize(noise(1), confidence=0.4, min_confidence=0.4).label == "thing 1"
    assert gallery.recognize(noise(1), method=Thumbnails(confidence=None), min_confidence=1).label == "thing 1"
    assert gallery.recognize(noise(1), exclude={2}).label != "thing 1"


@pytest.mark.parametrize(
    "wrong",
    [
        {"top": 0},
        {"top": 2.5},
        {"min_confidence": 50},
        {"min_confidence": float("nan")},
        {"method": "magic"},
        {"colour": "red"},
        {"method": Thumbnails(), "key": "other"},
    ],
)
def test_wrong_arguments_are_named(taught, gallery, wrong):
    with pytest.raises(UsageError):
        gallery.recognize(noise(0), **wrong)


def test_a_speck_on_a_transparent_sheet_is_refused(taught, gallery):
    rgba = np.dstack([noise(0), np.zeros((24, 32), np.uint8)])
    rgba[3:6, 3:30, 3] = 255
    with pytest.raises(SourceError, match="too small"):
        gallery.teach(rgba, "speck")
    with pytest.raises(SourceError, match="too small"):
        gallery.recognize(rgba)


def test_a_frame_reaches_the_matcher_uncopied(taught, gallery, monkeypatch):
    frame = noise(0, 1000, 1200)
    given = []
    monkeypatch.setattr(ThumbnailMatcher, "locate", lambda self, *more: given.extend(more) or [], raising=False)
    gallery.locate(frame, min_confidence=0.25, near=["earlier"], search=False)
    picture, search = given
    assert np.shares_memory(picture.pixels, frame) and picture.pixels.shape == frame.shape
    assert (search.min_confidence, search.near, search.everywhere) == (0.25, ["earlier"], False)


def test_a_closed_gallery_says_so(taught, gallery):
    gallery.close()
    with pytest.raises(GalleryError, match="closed"):
        gallery.recognize(noise(0))


def test_any_file_name_will_do_and_a_change_of_folder_does_no_harm(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    name = "日本 #1 100%?mode=memory"
    with Gallery(name) as gallery:
        monkeypatch.chdir(path.parent.parent)
        gallery.teach(noise(0), "mug")
    assert [file.name for file in path.parent.iterdir()] == [name]


def test_looking_into_a_gallery_loads_no_heavy_library(taught):
    code = (
        "import sys, viewmatch; assert len(viewmatch.Gallery(sys.argv[1]).labels()) == 6;"
        "assert not {'numba', 'scipy', 'av', 'matplotlib', 'fastapi'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, taught], check=True)


def test_frames_can_be_watched(taught, gallery):
    assert [seen.label for seen in gallery.watch([noise(1)] * 4 + [noise(2)] * 4)][::7] == ["thing 1", "thing 2"]


def test_a_video_is_taught_by_the_time_the_call_returns(gallery, tmp_path):
    frames = [Image.fromarray(noise(seed, 6, 8).repeat(16, 0).repeat(16, 1)) for seed in range(3) for _ in range(5)]
    with av.open(tmp_path / "walk.mp4", "w") as video:
        stream = video.add_stream("mpeg4", 10, width=128, height=96)
        for frame in [*map(av.VideoFrame.from_image, frames), None]:
            video.mux(stream.encode(frame))
    taught = gallery.teach_video(tmp_path / "walk.mp4", "hall", kind="scene")
    assert {again.outcome for again in gallery.teach_video(tmp_path / "walk.mp4", "hall")} == {"unchanged"}
    assert gallery.labels() == [("hall", "scene", len(taught))]
    assert {frame // 5 for _, frame in gallery.origins().values()} == {0, 1, 2}
