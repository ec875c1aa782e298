"""Manifests as spreadsheets save them."""

import csv
from pathlib import Path

import numpy as np
import pytest

from viewmatch.media.labels import clean_label
from viewmatch.media.manifest import ManifestRow, write_manifest
from viewmatch.media.picture import Box
from viewmatch.media.sources import Failure, walk

PLAIN = "path,label,yaw\nsub/a.jpg,crème brûlée,12.5\nb.jpg,Bob's mug,-3\n"
SEMICOLONS = PLAIN.replace(",", ";").replace("12.5", "12,5")
EXPECTED = [("sub/a.jpg", "crème brûlée", {"yaw": 12.5}), ("b.jpg", "Bob's mug", {"yaw": -3})]


@pytest.fixture
def read(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ("sub/a.jpg", "b.jpg", "caf\u00e9.jpg", "=c.jpg"):
        (tmp_path / name).touch()

    def read(text, encoding="utf-8"):
        (tmp_path / "list.csv").write_bytes(text.encode(encoding))
        return list(walk([tmp_path / "list.csv"]))

    return read


FORMS = {
    "plain": PLAIN,
    "semicolons and decimal commas": SEMICOLONS,
    "tabs and decimal commas": SEMICOLONS.replace(";", "\t"),
    "a quoted decimal comma": PLAIN.replace("12.5", '"12,5"'),
    "backslashes": PLAIN.replace("/", "\\"),
    "windows line ends": PLAIN.replace("\n", "\r\n"),
    "old mac line ends": PLAIN.replace("\n", "\r"),
    "a sloppy header": PLAIN.replace("path,label,yaw", " Path , LABEL,\u00a0Yaw "),
    "spaces after commas": PLAIN.replace(",", ", "),
    "all quoted": '"' + PLAIN.strip().replace(",", '","').replace("\n", '"\n"') + '"',
    "empty rows": "\n" + SEMICOLONS.replace("\n", "\n;;\n\n"),
    "the path last": "".join("\t".join(line.split(";")[::-1]) + "\n" for line in SEMICOLONS.splitlines()),
    "a title": "Photos, by path and label;;\n;;\n" + SEMICOLONS,
    "a separator hint": "sep=;\n" + SEMICOLONS,
    "empty columns": "".join(f",{line},,\n" for line in PLAIN.splitlines()),
    "other columns": SEMICOLONS.replace("yaw", "yaw;notes, remarks, and so on;width;height"),
    "signs and degrees": PLAIN.replace("12.5", "+12.5°").replace("-3", "-3.0E0"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_every_form_gives_the_same_items(read, form, encoding):
    assert [(item.relative.as_posix(), item.label, item.pose) for item in read(FORMS[form], encoding)] == EXPECTED


@pytest.mark.parametrize("label", ["№5", "М8", "Lego™", "é", "µ", "杯", "Ã©"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_is_read_as_such_however_little_of_it_there_is(read, monkeypatch, label, encoding):
    assert read(f"path,label\nb.jpg,{label}\n", encoding)[0].label == label
    monkeypatch.setenv("VIEWMATCH_CODE_PAGE", "cp1251")
    assert read(f"path,label\nb.jpg,{label}\n", encoding)[0].label == label


@pytest.mark.parametrize("label", ["Lego™", "Größe", "µ", "5 €"])
def test_western_text_is_read_however_little_of_it_there_is(read, label):
    assert read(f"path,label\nb.jpg,{label}\n", "cp1252")[0].label == label


@pytest.mark.parametrize(("label", "code_page"), [("кружка", "cp1251"), ("κούπα", "cp1253"), ("コップ", "cp932")])
def test_another_code_page_is_read_once_it_is_named_and_never_guessed(read, monkeypatch, label, code_page):
    text = f"path;label\nb.jpg;{label}\n"
    assert "VIEWMATCH_CODE_PAGE" in read(text, code_page)[0].message
    monkeypatch.setenv("VIEWMATCH_CODE_PAGE", code_page)
    assert read(text, code_page)[0].label == read(text)[0].label == label


@pytest.mark.parametrize("text", ["1,250.75", "1.250,75", "1\u00a0250,75", "1'250.75", "1250,750"])
def test_a_number_that_can_mean_only_one_thing_is_read(read, text):
    assert read(f"path;x\nb.jpg;{text}\n")[0].pose == {"x": 1250.75}


def test_all_columns_are_read(read, tmp_path):
    header = "path,label,kind,left,top,width,height,x,pose_Tilt,roll"
    full, bare = read(f"{header}\n{tmp_path / 'sub/a.jpg'},mug,Scene,1,2,30,40,5,6,\nb.jpg\n")
    assert full[2:9] == (Path("sub/a.jpg"), False, "mug", "scene", Box(1, 2, 30, 40), {"x": 5, "tilt": 6}, 1)
    assert bare[4:9] == (None, None, None, None, 1)


def test_a_path_is_found_in_either_normalisation(read):
    assert read("path\ncafe\u0301.jpg\n")[0].path.exists()


def test_a_path_outside_the_manifests_folder_is_mirrored_inside_the_output(read, tmp_path):
    (tmp_path / "sub/list.csv").write_text(f"path\n../b.jpg\n{tmp_path / 'b.jpg'}\n")
    for item in walk([tmp_path / "sub/list.csv"]):
        assert item.relative.name == "b.jpg" and not item.relative.is_absolute() and ".." not in item.relative.parts


@pytest.mark.parametrize(
    ("columns", "cells", "message"),
    [
        ("path,yaw", "b.jpg,left", "column yaw: 'left' is not a plain number"),
        ("path,yaw", "b.jpg,nan", "column yaw"),
        ("path,x", "b.jpg,1e999", "column x"),
        ("path,x", 'b.jpg,"1,234"', "column x: '1,234' is ambiguous"),
        ("path;x;y", "b.jpg;1.234;0,5", "column x: '1.234' is ambiguous"),
        ("path,yaw", "b.jpg,12,5", "column 3: the row is longer than the header"),
        ("path,kind", "b.jpg,thing", "column kind"),
        ("path,label", ",mug", "column path: the cell is empty"),
        ("path,label", "gone.jpg,mug", "column path"),
        ("path,label", "b.jpg," + "x" * 201, "column label: the label has 201 characters"),
        ("path,left,top,width,height", "b.jpg,1,,3,4", "column top"),
        ("path,left,top,width,height", "b.jpg,1,2,0,4", "column width"),
    ],
)
def test_a_bad_row_names_its_row_and_column_and_the_rest_go_on(read, columns, cells, message):
    failure, item = read(f"A title\n{columns}\n\n{cells}\nb.jpg\n")
    assert failure.message.startswith(f"row 4, {message}")
    assert item.path.name == "b.jpg"


def test_a_quotation_mark_left_open_does_not_swallow_rows_silently(read):
    assert "row 2" in read('path,label,notes\nb.jpg,mug,"tall\nsub/a.jpg,jar,\n')[-1].message


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("file,label\nb.jpg,mug", "column named 'path'"),
        ("path,label", "no pictures"),
        ("path,label,Label\nb.jpg,a,b", "label twice"),
        ("path,yaw,pose_yaw\nb.jpg,1,2", "twice"),
        ("path," + ",".join(f"pose_{number}" for number in range(17)), "the limit is 16"),
    ],
)
def test_an_unusable_manifest_is_one_failure(read, text, message):
    (failure,) = read(text)
    assert message in failure.message


def test_a_manifest_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(10**10)
    assert list(walk([tmp_path / "huge.csv"])) == [
        Failure(str(tmp_path / "huge.csv"), "the manifest has 10000 MB; the limit is 128 MB")
    ]


def test_what_is_written_comes_back_unchanged_and_holds_no_formula(read, tmp_path):
    random = np.random.default_rng(0)
    labels = ["../x", "=1+1", "'=x", "''-x", "'tis", "@a", "path", 'a;b,"c"', "x;0,5;", "1,5", "NA", "ǅ§±¶©®"]
    labels += [clean_label("".join(random.choice(list("='+-@\",;\\|é杯x"), 4))) for _ in range(200)]
    rows = [
        ManifestRow(
            "=c.jpg",
            label,
            "scene",
            {"yaw": -1.125, "pose_a b": random.normal()},
            random.uniform(1, 9),
            Box(0, 1, 2, 3),
        )
        for label in labels
    ] + [ManifestRow("sub/a.jpg", None)]
    write_manifest(tmp_path / "out.csv", rows)
    items = list(walk([tmp_path / "out.csv"]))
    assert [
        ManifestRow(item.relative.as_posix(), item.label, item.kind, item.pose, item.scale, item.box) for item in items
    ] == rows
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert not any(cell.startswith(tuple("=+-@")) for row in csv.reader(file) for cell in row[:3])
