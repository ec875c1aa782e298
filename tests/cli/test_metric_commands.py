"""Sizes, points, meshes and cameras on the command line."""

import numpy as np
import pytest
from command_line import viewmatch
from geometry.test_mesh_files import textured
from PIL import Image
from posed import cover, cover_frame

from viewmatch import Gallery
from viewmatch.demo.part import CAMERA, write_files
from viewmatch.geometry.rigid import RigidPose, degrees_between, rotation_about

TRUTH = RigidPose(rotation_about((0.25, -0.2, 0.3)), np.array([20.0, -10, 350]))
FEW_SIDES = ["--up", "z", "--elevation", "75,90"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(tmp_path)
    Image.fromarray(cover()).save("cover.png")
    return tmp_path


@pytest.fixture(scope="module")
def desk():
    return Image.fromarray(cover_frame(TRUTH, CAMERA))


def contents(path):
    with Gallery(path) as gallery:
        return [(view._replace(id=0), gallery.picture(view.id).pixels.tobytes()) for view in gallery.views()]


def test_a_flat_thing_is_located_in_millimetres(folder, desk):
    desk.save("desk.png")
    desk.reduce(2).save("half.png")
    desk.crop((0, 0, 640, 400)).save("wide.png")
    assert viewmatch("teach", "g", "cover.png", "--label", "cover", "--size", 120, "--point", "180,45").status == 0
    done = viewmatch("locate", "g", "desk.png", "half.png", "wide.png", "--camera", "camera.yaml", "--json")
    for record in done.records[:2]:
        (found,) = record["detections"]
        assert degrees_between(np.array(found["rotation"]), TRUTH.rotation) < 0.5
        assert found["translation"] == pytest.approx(TRUTH.translation, abs=1)
        assert found["point_mm"] == pytest.approx(TRUTH.apply((30, -22.5, 0)), abs=1)
    assert "another shape" in done.records[2]["error"]

    boxed = viewmatch("locate", "g", "desk.png", "--camera", "camera.yaml", "--box", "150,40,450,400", "--json")
    assert boxed.records[0]["detections"][0]["translation"] == pytest.approx(TRUTH.translation, abs=1)
    (plain,) = viewmatch("locate", "g", "desk.png", "--json").records[0]["detections"]
    assert plain["rotation"] is plain["translation"] is plain["point_mm"] is None
    assert plain["point"] == pytest.approx(CAMERA.project(TRUTH.apply((30, -22.5, 0))), abs=4)

    table = viewmatch("locate", "g", "desk.png", "--camera", "700,700,319.5,239.5", "--draw", "drawn")
    assert "translation (mm)" in table.out
    with Image.open("drawn/desk.png") as drawn:
        assert drawn.getpixel(tuple(CAMERA.project(TRUTH.apply((30, 0, 0))).round())) == (255, 60, 50)


def test_watch_gives_poses(folder, desk):
    (folder / "frames").mkdir()
    for number in range(3):
        desk.save(f"frames/{number}.png")
    viewmatch("teach", "g", "cover.png", "--label", "cover", "--size", 120)
    done = viewmatch("watch", "g", "frames", "--locate", "--camera", "camera.yaml", "--json", "--record", "seen.mp4")
    translations = np.array([record["detections"][0]["translation"] for record in done.records])
    assert translations == pytest.approx(np.tile(TRUTH.translation, (3, 1)), abs=1)
    assert viewmatch("watch", "g", "frames", "--camera", "camera.yaml").status == 2


def test_a_mesh_is_one_thing(folder):
    taught = viewmatch("teach", "g", "bracket.stl", "--label", "bracket", *FEW_SIDES)
    assert "100 x 60 x 58 mm, without colours" in taught.out
    assert "0 views added" in viewmatch("teach", "g", "bracket.stl", "--label", "bracket", *FEW_SIDES).out
    viewmatch("teach", "g", "cover.png", "--label", "bracket")
    assert viewmatch("rename", "g", "bracket", "holder").status == 0
    assert viewmatch("list", "g", "--json").records == [{"label": "holder", "kind": "object", "views": 8, "meshes": 1}]
    assert [row["mesh"] for row in viewmatch("list", "g", "holder", "--json").records] == ["100 x 60 x 58 mm", None]
    assert "7 views forgotten" in viewmatch("forget", "g", "--view", 3).out
    assert b"mesh.stl" not in (folder / "g").read_bytes()


def test_teaching_a_mesh_again_corrects_its_units(folder):
    viewmatch("teach", "g", "bracket.stl", "--label", "bracket", *FEW_SIDES)
    assert "replaces" in viewmatch("teach", "g", "bracket.stl", "--label", "bracket", "--units", "cm", *FEW_SIDES).out
    with Gallery("g") as gallery:
        assert [mesh.extent for mesh in gallery.meshes()] == [(1000, 600, 580)]


def test_an_export_teaches_an_equal_gallery(folder):
    textured(folder / "square")
    (folder / "parts.csv").write_text(
        "path,label,size,point_x,point_y,point_z,units,up,elevation_low,elevation_high\n"
        "cover.png,cover,120,10.5,20,,,,,\nbracket.stl,bracket,,1,2,3,,z,75,90\nsquare/square.obj,square,,,,,in,-z,90,90\n"
    )
    assert viewmatch("teach", "g", "parts.csv").status == viewmatch("export", "g", "out").status == 0
    assert viewmatch("teach", "copy", "out/manifest.csv").status == 0
    assert contents("copy") == contents("g")
    assert (contents("g")[0][0].size, contents("g")[1][0].point) == (120, (1, 2, 3))
    viewmatch("forget", "g", "square")
    assert viewmatch("export", "g", "out", "--force").status == 0
    assert sorted(path.name for path in (folder / "out").iterdir()) == ["bracket", "cover", "manifest.csv"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["bracket.stl", "--size", "10"], "takes units"),
        (["bracket.stl", "--point", "1,2"], "3 finite numbers"),
        (["bracket.stl", "--elevation", "0,40"], "points up"),
        (["cover.png", "--size", "-1"], "above 0"),
        (["cover.png", "--units", "cm"], "only a mesh"),
    ],
)
def test_measures_that_do_not_fit_are_refused(folder, arguments, cause):
    done = viewmatch("teach", "g", *arguments, "--label", "thing")
    assert done.status != 0
    assert cause in done.err
    assert not (folder / "g").exists()


def test_evaluate_scores_the_poses_of_a_manifest(folder, desk):
    desk.save("desk.png")
    viewmatch("teach", "g", "cover.png", "--label", "cover", "--size", 120)
    turned = (rotation_about((0, 0, np.radians(10))) @ TRUTH.rotation).ravel().tolist()
    rows = [f'desk.png,cover,"{turned}","[{x}, -10, 350]"' for x in (-200, 28)]
    (folder / "test.csv").write_text("\n".join(["path,label,rotation,translation", *rows]))
    poses = viewmatch("evaluate", "g", "test.csv", "--camera", "camera.yaml", "--json").records[0]["poses"]
    assert (poses["shown"], poses["found"], poses["close"]) == (2, 1, 0)
    assert (poses["median_degrees"], poses["median_mm"]) == pytest.approx((10, 8), abs=0.5)
    assert "translation error" in viewmatch("evaluate", "g", "test.csv", "--camera", "camera.yaml").out
    assert "needs --camera" in viewmatch("evaluate", "g", "test.csv").err


def test_two_meshes_in_one_command_do_not_share_a_label(folder):
    (folder / "other.stl").write_bytes((folder / "bracket.stl").read_bytes())
    done = viewmatch("teach", "g", "bracket.stl", "other.stl", "--label", "bracket", *FEW_SIDES)
    assert done.status == 1
    assert "a label has one mesh" in done.err
