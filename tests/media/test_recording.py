import shutil

import numpy as np
import pytest
from PIL import Image
from video_files import distance, played

from viewmatch.errors import UsageError, ViewmatchError
from viewmatch.media.recording import Recording
from viewmatch.media.video import read_video

RED = (200, 40, 30)


def record(path, sizes, times, **options):
    with Recording(path, **options) as recording:
        for size, time in zip(sizes, times, strict=True):
            recording.add(Image.new("RGB", size, RED), time)
    return list(read_video(path))


@pytest.mark.parametrize("name", ["out.mp4", "out.MOV", "out.mkv"])
def test_pictures_keep_their_colour_and_their_times(tmp_path, name):
    frames = record(tmp_path / name, [(64, 48)] * 5, [7, 7.04, 7.1, 9, 9.5])
    assert [frame.time for frame in frames] == pytest.approx([0, 0.04, 0.1, 2, 2.5], abs=0.001)
    assert all(distance(frame.picture.pixels, np.array(RED)) < 3 for frame in frames)


def test_odd_sides_and_a_later_change_of_size_are_fitted_in(tmp_path):
    first, narrow = (frame.picture.pixels for frame in record(tmp_path / "out.mp4", [(95, 47), (30, 30)], [0, 1]))
    assert first.shape == narrow.shape == (48, 96, 3)
    assert distance(narrow[:, 28:68], np.array(RED)) < 4
    assert narrow[:, :20].mean() < 3


def test_times_that_stand_still_or_jump_back_lose_no_picture(tmp_path):
    assert len(record(tmp_path / "out.mp4", [(32, 32)] * 5, [1, 1, 1.0001, 0, 0.04])) == 5


def test_a_recording_that_is_never_closed_plays_up_to_its_last_second(tmp_path):
    with Recording(tmp_path / "out.mp4") as recording:
        for index in range(100):
            recording.add(Image.new("RGB", (64, 48), RED), index / 25)
        shutil.copy(tmp_path / "out.mp4", tmp_path / "killed.mp4")
    assert len(played(tmp_path / "killed.mp4")) >= 74


def test_an_old_file_is_replaced_only_by_force_and_only_by_a_picture(tmp_path):
    (path := tmp_path / "out.mp4").write_bytes(b"precious")
    with pytest.raises(ViewmatchError, match="--force"):
        Recording(path)
    Recording(path, force=True).close()
    assert path.read_bytes() == b"precious"
    assert len(record(path, [(32, 32)], [0], force=True)) == 1


def test_nothing_is_left_of_a_recording_without_pictures(tmp_path):
    Recording(tmp_path / "out.mp4").close()
    with pytest.raises(UsageError, match=r"must end in \.mp4"):
        Recording(tmp_path / "out.txt")
    with pytest.raises(ViewmatchError, match="cannot be written"):
        Recording(tmp_path / "missing" / "out.mp4")
    assert not list(tmp_path.iterdir())
