from pathlib import Path

import numpy as np
import pytest
from photo_folder import save
from PIL import Image
from video_files import write_video

from viewmatch import Gallery
from viewmatch.cli import main
from viewmatch.demo.rendering import clutter, paste, render


@pytest.fixture(scope="module")
def gallery(tmp_path_factory):
    with Gallery(tmp_path_factory.mktemp("heatmap") / "things.gallery") as taught:
        for label in ("jar", "mug"):
            taught.teach(render(label, 30), label)
        taught.teach(np.array(clutter(384, 288, 2)), "backdrop")
    return str(taught.path)


@pytest.fixture
def shelf(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = np.array(clutter(400, 300, 1))
    paste(frame, render("jar", 40), (280, 130))
    save(Path("in/top/shelf.png"), frame)
    return frame


def brightness(path):
    return np.asarray(Image.open(path).convert("L"))[110:150, 260:300].mean()


def test_the_object_glows_unless_its_prior_rules_it_out(gallery, shelf):
    assert main(["heatmap", gallery, "in", "--out", "maps", "--label", "jar"]) == 0
    assert main(["heatmap", gallery, "in", "--out", "never", "--label", "jar", "--prior", "jar=0"]) == 0
    assert brightness("maps/top/shelf.png") > brightness("never/top/shelf.png") + 90


def test_a_map_is_overwritten_only_by_force_and_never_mapped_itself(gallery, shelf, capsys):
    command = ["heatmap", gallery, "in", "--out", "in/zmaps"]
    assert main(command) == 0
    first = Path("in/zmaps/top/shelf.png").read_bytes()
    assert main([*command, "--label", "mug"]) == 1 and "--force" in capsys.readouterr().err
    assert Path("in/zmaps/top/shelf.png").read_bytes() == first
    assert main([*command, "--label", "mug", "--force"]) == 0
    assert [path.read_bytes() != first for path in Path("in/zmaps").rglob("*.png")] == [True]


def test_a_missing_file_and_a_black_frame_are_named_and_the_rest_goes_on(gallery, shelf, capsys):
    write_video("clip.mp4", [shelf * 0, shelf])
    assert main(["heatmap", gallery, "gone.jpg", "clip.mp4", "--out", "maps"]) == 1
    errors = capsys.readouterr().err
    assert "gone.jpg: there is no such file" in errors and "clip.mp4 frame 0: the picture is flat" in errors
    assert [path.name for path in Path("maps").rglob("*.jpg")] == ["000001.jpg"]


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("--prior mug", 2),
        ("--prior mug=2", 2),
        ("--prior cat=0.5", 2),
        ("--prior mug=0.1 --prior mug=0.2", 2),
        ("--prior mug=0.6 --prior jar=0.6", 2),
        ("--filters sobel", 2),
        ("--label cat", 1),
    ],
)
def test_a_wrong_call_gets_one_line_and_writes_nothing(gallery, shelf, capsys, options, status):
    assert main(["heatmap", gallery, "in", "--out", "maps", *options.split()]) == status
    assert len(capsys.readouterr().err.splitlines()) == 1 and not Path("maps").exists()


def test_one_label_is_not_enough(shelf, capsys):
    with Gallery("one.gallery") as one:
        one.teach(render("mug", 0), "mug")
    assert main(["heatmap", "one.gallery", "in", "--out", "maps"]) == 1
    assert "at least two" in capsys.readouterr().err
