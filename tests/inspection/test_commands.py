"""`inspect`, `watch --inspect` and `evaluate` with a column `defect`."""

import numpy as np
import pytest
from command_line import viewmatch
from PIL import Image
from video_files import write_video

from viewmatch import Gallery
from viewmatch.demo import circuit


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    circuit.write_files(folder := tmp_path_factory.mktemp("boards"))
    assert viewmatch("teach", folder / "g", folder / circuit.GOOD, "--label", "board").status == 0
    Image.new("RGB", (520, 520), circuit.BELT).save(folder / "empty.png")
    return folder


@pytest.fixture(autouse=True)
def _in_the_folder(files, monkeypatch):
    monkeypatch.chdir(files)


def test_json_has_a_line_for_each_picture_as_python_gives_it():
    done = viewmatch("inspect", "g", circuit.NEW, "empty.png", "--json", "--jobs", 2)
    assert done.status == 0 and [line["passed"] for line in done.records] == [True, False, False, False]
    with Gallery("g") as gallery:
        for line in done.records:
            assert line == {"source": line["source"], "frame": None} | gallery.inspect(line["source"]).to_json()
    assert list(done.records[1]) == ["source", "frame", "label", "passed", "deviation", "defects"]
    assert list(done.records[1]["defects"][0]) == ["box", "deviation"]


def test_the_table_gives_each_verdict_and_draw_writes_each_picture(tmp_path):
    done = viewmatch("inspect", "g", circuit.NEW, "empty.png", "--draw", tmp_path)
    assert [done.out.count(word) for word in ("passed", "failed", "no part")] == [1, 2, 1]
    assert "1 of 4 parts passed" in done.err and len(list(tmp_path.iterdir())) == 4


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["new-boards/fine.jpg"], 0),
        (["new-boards"], 3),
        (["empty.png"], 3),
        (["new-boards", "--tolerance", 50], 0),
        (["new-boards", "absent.jpg"], 1),
        (["new-boards", "--label", "bored"], 1),
        (["new-boards", "--tolerance", "nan"], 2),
        (["new-boards", "--method", "p-channels"], 2),
    ],
)
def test_check_tells_a_failed_part_from_a_failed_command(arguments, status):
    assert viewmatch("inspect", "g", *arguments, "--check").status == status


def test_a_watch_judges_each_frame_alone(tmp_path):
    names = ["new-boards/fine.jpg"] * 2 + ["new-boards/missing-capacitor.jpg", "new-boards/fine.jpg", "empty.png"]
    write_video(clip := tmp_path / "belt.mp4", [np.asarray(Image.open(name)) for name in names])
    options = "watch", "g", clip, "--inspect", "--label", "board", "--tolerance", 1.3
    lines = viewmatch(*options, "--json", "--changes").records
    assert [(line["frame"], line["passed"]) for line in lines] == [(0, True), (2, False), (3, True), (4, False)]
    plain = viewmatch(*options, "--record", tmp_path / "seen.mp4").out.splitlines()
    assert [line.split("\t")[1] for line in plain] == ["passed", "passed", "failed", "passed", "no part"]
    for wrong in (["--inspect", "--locate"], ["--tolerance", 2]):
        assert viewmatch("watch", "g", clip, *wrong).status == 2


def test_evaluate_lists_the_misses_and_the_false_alarms(files, tmp_path):
    rows = ["new-boards/fine.jpg,board,1", "new-boards/scratched.jpg,board,<b>scratch", "empty.png,,No"]
    rows += ["good-boards/1.jpg,board,0", "good-boards/2.jpg,board,", "good-boards/3.jpg,bored,0"]
    (files / "truth.csv").write_text("\n".join(["path,label,defect", *rows]))
    done = viewmatch("evaluate", "g", "truth.csv", "--json", "--report", tmp_path / "report.html")
    (found,) = done.records
    assert done.status == 1 and "no label 'bored'" in found["errors"][0]["error"]
    assert (found["good"], found["defective"], found["caught"]) == (3, 2, 0.5)
    assert (found["false_alarms"], found["roc_integral"]) == pytest.approx((1 / 3, 2 / 3))
    assert [one["source"][-8:] for one in found["misses"] + found["alarms"]] == ["fine.jpg", "mpty.png"]
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "Misses (1)" in page and "False alarms (1)" in page and page.count("data:image/jpeg") == 2
    lenient = viewmatch("evaluate", "g", "truth.csv", "--tolerance", 50).out
    assert lenient.count("missed: ") == 2 and "false alarm: empty.png (no part)" in lenient


@pytest.mark.parametrize("option", [("--draw", "marked"), ("--tolerate", 0.1), ("--min-confidence", 0)])
def test_evaluate_refuses_an_option_that_inspection_would_ignore(files, option):
    (files / "one.csv").write_text("path,label,defect\nnew-boards/fine.jpg,board,0")
    done = viewmatch("evaluate", "g", "one.csv", *option)
    assert done.status == 2 and option[0] in done.err
