import numpy as np

from benchmarks.metric_poses import linemod_errors
from viewmatch import Gallery


def test_a_sample_of_real_frames_gets_its_poses(data, tmp_path):
    labels = ("duck", "holepuncher")
    with Gallery(tmp_path / "parts.gallery") as gallery:
        for label in labels:
            gallery.teach(data / "linemod-pose" / f"{label}.ply", label)
        corners = linemod_errors(gallery, data, step=12)[:, 0]
    found = corners[np.isfinite(corners)]
    assert np.count_nonzero(found <= 10) >= 10
    assert np.mean(found <= 10) >= 0.65
