from pathlib import Path

import pytest
from painted_yard import frame, teach_yard
from video_files import write_video

from viewmatch import Gallery


@pytest.fixture
def gallery(tmp_path, monkeypatch):
    """`yard.gallery`, and `yard.mp4`, in which the door is open for a moment and then for good."""
    monkeypatch.chdir(tmp_path)
    write_video(Path("yard.mp4"), [frame()] * 25 + [frame("open")] * 5 + [frame()] * 20 + [frame("open")] * 25)
    with Gallery("yard.gallery") as opened:
        teach_yard(opened)
        yield opened
