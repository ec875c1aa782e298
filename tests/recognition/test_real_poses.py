import numpy as np

from benchmarks.metric_poses import linemod_errors
from viewmatch import Gallery


def test_a_sample_of_real_frames_gets_its_poses(data, tmp_path):
    labels = ("duck", "holepuncher")
    with Gallery(tmp_path / "parts.gallery") as gallery:
        for label in labels:
            gallery.teach(data / "linemod-pose" / f"{label}.ply", label)
        errors, sound = linemod_errors(gallery, data, step=8)
    assert np.count_nonzero(errors[:, 0] <= 10) >= 5
    assert np.mean(sound) >= 0.85
