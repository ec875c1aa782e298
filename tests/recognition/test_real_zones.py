"""The trials of zones on public data, which guard what has been reached."""

import numpy as np
import pytest
from trials import box_of, rows

from viewmatch import Gallery, Lesson


@pytest.fixture
def gallery(tmp_path):
    with Gallery(tmp_path / "zones.gallery") as opened:
        yield opened


def teach(gallery, folder):
    list(
        gallery.teach_many(
            Lesson(row["path"], row["label"], box=box_of(row), zone=row["zone"]) for row in rows(folder, "teach")
        )
    )


@pytest.mark.parametrize(
    ("name", "least", "most_wrong"),
    [
        ("bays", 0.93, 0.02),
        ("ostrava", 0.93, 0.01),
        ("pins", 0.92, 0.02),
        ("../cases/zone-shadow", 1, 0),
        ("../cases/door-shadow", 1, 0),
    ],
)
def test_zones_hold_through_weather_shadows_and_things_that_were_never_taught(gallery, data, name, least, most_wrong):
    teach(gallery, data / name)
    asked = rows(data / name, "test")
    zones = {path: gallery.recognize(path).zones for path in {row["path"] for row in asked}}
    answers = [(zones[row["path"]][row["zone"]].label, row["label"]) for row in asked]
    assert np.mean([answer == label for answer, label in answers]) >= least
    assert np.mean([answer not in (None, label) for answer, label in answers]) <= most_wrong


def test_the_frames_of_other_cameras_leave_a_zone_unknown(gallery, data):
    teach(gallery, data / "../cases/zone-shadow")
    for name in ("bays", "ostrava", "pins"):
        for path in sorted({row["path"] for row in rows(data / name, "test")})[::3]:
            assert gallery.recognize(path).zones["window"].closest is None
