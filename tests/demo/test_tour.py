import re
import shlex

import pytest
from PIL import Image

from viewmatch import Gallery
from viewmatch.cli import main
from viewmatch.demo import circuit, part, tour


def test_the_demo_is_right_about_its_objects_and_its_suggestions_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["demo"]) == 0
    printed, folder = capsys.readouterr().out, tmp_path / "viewmatch-demo"
    assert "rendered" in printed and "wrong" not in printed and printed.count("missed") <= 1
    ((millimetres, degrees),) = re.findall(r"([\d.]+) mm and ([\d.]+)° from the truth", printed)
    assert float(millimetres) < 3 and float(degrees) < 1
    assert re.findall(r"\.jpg +(passed|failed)", printed) == ["passed", "failed", "failed"]
    for name in (tour.SHEET, tour.LOCATED, part.POSED, circuit.INSPECTED):
        with Image.open(folder / name) as image:
            assert min(image.size) > 400

    _, boxes = tour.cluttered_scene()
    with Gallery(folder / tour.GALLERY, create=False) as gallery:
        found = gallery.locate(folder / tour.SCENE)
    assert sorted(detection.label for detection in found) == sorted(tour.TAUGHT)
    assert all(detection.box.overlap(boxes[detection.label]) > 0.5 for detection in found)

    suggested = [shlex.split(line)[1:] for line in printed.splitlines() if line.startswith("  viewmatch ")]
    assert [main(command) for command in suggested if command[0] != "serve"] == [0, 0, 0, 0, 0]


@pytest.mark.parametrize("name", [tour.GALLERY, tour.SHEET, "notes.txt"])
def test_a_folder_in_use_is_left_alone(tmp_path, name):
    assert tour.unused_folder(tmp_path) == tmp_path
    (tmp_path / name).write_text("mine")
    assert [tour.unused_folder(tmp_path).name for _ in range(2)] == ["run-2", "run-3"]


def test_a_file_in_the_place_of_the_folder_is_refused(tmp_path, capsys):
    (tmp_path / "taken").write_text("mine")
    assert main(["demo", str(tmp_path / "taken")]) == 1
    assert "taken" in capsys.readouterr().err and (tmp_path / "taken").read_text() == "mine"
