"""The method `learned` with the real weights, by each way that a user can ask for it."""

import numpy as np
import pytest
from command_line import viewmatch
from PIL import Image
from served import Served
from trials import rows, teach
from video_files import write_video

from viewmatch import Gallery
from viewmatch.demo.rendering import clutter, on_backdrop, paste, render
from viewmatch.features.dinov2.network import Network
from viewmatch.gallery.threads import one_blas_thread
from viewmatch.media.reading import read_picture
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.learned.proposer import PatchMatches

NAMES = "mug", "jar", "box", "duck"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A gallery that was taught without a thought of the network, and pictures to ask it about."""
    folder = tmp_path_factory.mktemp("learned")
    with Gallery(folder / "things.gallery") as gallery:
        for name in NAMES:
            (folder / "photos" / name).mkdir(parents=True)
            Image.fromarray(on_backdrop(render(name, 12))).save(folder / "photos" / name / "0.png")
            for yaw in (0, 30):
                gallery.teach(on_backdrop(render(name, yaw)), name, pose={"yaw": yaw})
        gallery.teach(clutter(240, 160, 7), "hall", kind="scene")
    shelf = clutter(400, 300, 1)
    paste(shelf, render("box", 0), (250, 150))
    Image.fromarray(shelf).save(folder / "shelf.png")
    write_video(folder / "shelf.mp4", [shelf] * 3)
    return folder


@pytest.fixture(scope="module")
def gallery(folder):
    with Gallery(folder / "things.gallery") as gallery:
        yield gallery


def test_it_names_things_and_places_with_their_pose_and_not_a_stranger(gallery):
    match = gallery.recognize(on_backdrop(render("box", 12)), method="learned")
    assert match.label == "box" and match.pose["yaw"] == pytest.approx(12, abs=6) and match.corners
    assert gallery.recognize(clutter(240, 160, 7)[:, 8:], method="learned").label == "hall"
    for stranger in (on_backdrop(render("teapot", 0)), np.zeros((90, 120, 3), np.uint8)):
        assert gallery.recognize(stranger, method="learned").label is None


def test_a_picture_passes_through_the_network_once_for_objects_and_places(gallery, monkeypatch):
    gallery.recognize(clutter(64, 64, 0), method="learned")
    passes, forward = [], Network.__call__
    monkeypatch.setattr(Network, "__call__", lambda *arguments: passes.append(1) or forward(*arguments))
    gallery.recognize(clutter(640, 480, 3), method="learned")
    assert len(passes) == 1


def test_views_that_are_left_out_are_not_proposed(gallery):
    picture, views = on_backdrop(render("jar", 0)), [view.id for view in gallery.views("jar")]
    match = gallery.recognize(picture, method="learned", exclude=views)
    assert match.label is None and "jar" not in [candidate.label for candidate in match.candidates]
    assert not gallery.recognize(picture, method="learned", exclude=[view.id for view in gallery.views()]).candidates


def test_the_commands_and_http_answer_as_python_does(folder, gallery):
    photo, shelf = folder / "photos/jar/0.png", folder / "shelf.png"
    match = gallery.recognize(photo, method="learned").to_json()
    located = {"detections": [found.to_json() for found in gallery.locate(shelf, method="learned")]}
    assert match["label"] == "jar" and match != gallery.recognize(photo).to_json()
    assert [found["label"] for found in located["detections"]] == ["box"]
    with Served(gallery.path) as server:
        for question, path, expected in (("recognize", photo, match), ("locate", shelf, located)):
            (printed,) = viewmatch(question, gallery.path, path, "--json", "--method", "learned").records
            assert expected.items() <= printed.items()
            assert expected.items() <= server.post(question, path.read_bytes(), method="learned").json().items()
    watched = viewmatch("watch", gallery.path, folder / "shelf.mp4", "--locate", "--json", "--method", "learned")
    assert [(found["id"], found["label"]) for found in watched.records[-1]["detections"]] == [(1, "box")]


def test_evaluate_sets_methods_side_by_side(folder, gallery):
    call = "evaluate", gallery.path, folder / "photos", "--method"
    lines = [line.split() for line in viewmatch(*call, "robust,learned").out.splitlines()]
    assert lines[:2] == [["robust", "learned"], ["accuracy", "100%", "100%"]]
    assert lines[-1][::2] == ["speed", "ms", "ms"]
    assert [line["method"] for line in viewmatch(*call, "learned, robust", "--json").records] == ["learned", "robust"]
    assert viewmatch(*call, "robust,learned", "--report", folder / "both.html").status == 2
    assert "no method 'sift'" in viewmatch(*call, "robust,sift").err


def test_only_some_methods_locate(folder, gallery):
    outcome = viewmatch("locate", gallery.path, folder / "shelf.png", "--method", "p-channels")
    assert outcome.status == 2 and "robust and learned" in outcome.err


def test_forgetting_erases_the_networks_descriptor(tmp_path):
    with Gallery(tmp_path / "two.gallery") as gallery:
        views = [gallery.teach(on_backdrop(render(name, 0)), name).view for name in NAMES[:2]]
        with one_blas_thread():  # As in the gallery: more threads round otherwise, and quantising magnifies that.
            descriptor = PatchMatches().describe(Features(gallery.picture(views[0])))
        # Several, since a page's end or the rounding of one bit may break any one of them.
        traces = [descriptor[start : start + 16] for start in range(1000, 21000, 1000)]
        gallery.recognize(on_backdrop(render("mug", 0)), method="learned")
        assert sum(trace in gallery.path.read_bytes() for trace in traces) >= 10
        gallery.forget(NAMES[0])
        left = b"".join(file.read_bytes() for file in tmp_path.iterdir())
        assert not any(trace in left for trace in traces)


@pytest.fixture(scope="module")
def belongings(data, tmp_path_factory):
    with Gallery(tmp_path_factory.mktemp("belongings") / "belongings.gallery") as gallery:
        teach(gallery, rows(data / "belongings", "teach"))
        yield gallery


def test_soft_things_are_named_first_and_seldom_wrongly(belongings, data):
    asked = rows(data / "belongings", "test")[::2]
    answers = [(row["label"], belongings.recognize(row["path"], method="learned")) for row in asked]
    assert np.mean([match.candidates[0].label == label for label, match in answers if label]) >= 0.93
    assert np.mean([match.label == label for label, match in answers if label]) >= 0.27
    assert np.mean([match.label not in (None, label) for label, match in answers]) <= 0.04


def test_soft_things_are_located_where_the_default_finds_none(belongings, data):
    """In a frame of two photos side by side, each must be found in its own half."""
    asked = [row for row in rows(data / "belongings", "test") if row["label"]][::2]
    counts = {"robust": 0, "learned": 0}
    for pair in zip(asked[:19], asked[19:], strict=False):
        frame = np.hstack([read_picture(row["path"]).pixels for row in pair])
        for method in counts:
            for found in belongings.locate(frame, method=method):
                assert found.label == pair[found.centre[0] > frame.shape[1] / 2]["label"]
                counts[method] += 1
        assert belongings.explain(frame, method="learned").detections == belongings.locate(frame, method="learned")
    assert counts["learned"] >= counts["robust"] + 3
