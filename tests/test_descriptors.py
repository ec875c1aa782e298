from dataclasses import replace

import numpy as np
from descriptor_records import RECORDS, descriptors, likeness, likeness_of_patches

from viewmatch.media.picture import Picture
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.proposers.keypoints import KeypointMatches

ALIKE = 0.85


def test_no_descriptor_has_changed_under_its_key():
    records = np.load(RECORDS)
    for key, data in descriptors(records["picture"]).items():
        assert key in records, "record the new key with `python tests/descriptor_records.py`"
        compare = likeness_of_patches if key.startswith("dinov2") else likeness
        assert compare(data, records[key].tobytes()) > ALIKE, f"{key} has changed: raise the version in its key"


def test_a_small_change_to_a_descriptor_would_be_noticed():
    view, usual = Features(Picture(np.load(RECORDS)["picture"])), KeypointMatches()
    assert (
        likeness(usual.describe(view), KeypointMatches(replace(usual.extractor, most_zoom=1.9)).describe(view)) < ALIKE
    )
