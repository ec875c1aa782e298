from dataclasses import replace

import numpy as np

from benchmarks.metric_poses import linemod_errors
from viewmatch import Box, Detection, Gallery
from viewmatch.recognition.mesh_decision import MOST_FAILURES, judged
from viewmatch.recognition.results import PoseFit


def detected(label, confidence):
    return Detection(label, confidence, Box(0, 0, 100, 100), None, 1, 0, 1, ())


def decide(detections, scores):
    """`scores` has the fit of each label that is a mesh. Gives the labels that are kept, and those that were fitted."""
    fitted = []

    def measure(found):
        fitted.append(found.label)
        return replace(found, fit=PoseFit("mesh", scores[found.label], (), ((),))) if found.label in scores else found

    return [found.label for found in judged(detections, 0.8, lambda found: found.label in scores, measure)], fitted


def test_a_good_fit_vouches_for_a_doubtful_mesh_and_for_nothing_else():
    found = [detected("sure", 0.9), detected("doubtful", 0.5), detected("fits", 0.5), detected("misfits", 0.5)]
    assert decide(found, {"fits": 3, "misfits": -0.5})[0] == ["sure", "fits"]


def test_a_frame_full_of_doubtful_meshes_is_soon_given_up():
    kept, fitted = decide([detected("misfits", 0.4)] * 50, {"misfits": -0.5})
    assert (kept, len(fitted)) == ([], MOST_FAILURES)


def test_a_sample_of_real_frames_gets_its_poses(data, tmp_path):
    labels = ("duck", "holepuncher")
    with Gallery(tmp_path / "parts.gallery") as gallery:
        for label in labels:
            gallery.teach(data / "linemod-pose" / f"{label}.ply", label)
        corners = linemod_errors(gallery, data, step=12)[:, 0]
    found = corners[np.isfinite(corners)]
    assert np.count_nonzero(found <= 10) >= 8
    assert np.mean(found <= 10) >= 0.75
