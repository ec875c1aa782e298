import io

import numpy as np
import pytest
import trimesh
from PIL import Image

from viewmatch import Camera, GalleryError, SourceError
from viewmatch.geometry import mesh_files
from viewmatch.geometry.mesh_files import parse_mesh, read_mesh
from viewmatch.geometry.packing import PackedMesh, pack_mesh
from viewmatch.geometry.rendering import render
from viewmatch.geometry.rigid import RigidPose
from viewmatch.geometry.viewpoints import Sides
from viewmatch.media import limits

BOX = trimesh.creation.box((10, 20, 30))
SQUARE = "v -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0\nvt 0 1\nvt 1 1\nvt 1 0\nvt 0 0\nusemtl paint\nf 1/1 2/2 3/3 4/4\n"
QUARTERS = np.uint8([[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (255, 255, 0)]])


def written(mesh, kind, **options):
    data = mesh.export(file_type=kind, **options)
    return data.encode() if isinstance(data, str) else data


def textured(folder, texture="maps/paint 1.png"):
    (folder / "maps").mkdir(parents=True)
    Image.fromarray(QUARTERS.repeat(16, 0).repeat(16, 1)).save(folder / "maps" / "paint 1.png")
    (folder / "square.mtl").write_text(f"newmtl paint\nKd 1 1 1\nmap_Kd {texture}\n")
    (folder / "square.obj").write_text("mtllib square.mtl\n" + SQUARE)
    return folder / "square.obj"


def quarters(mesh):
    pose = RigidPose(np.eye(3), np.array([0, 0, mesh.extent[0]]))
    return render(mesh, pose, Camera(2, 2, 0.5, 0.5), 2, 2).albedo


@pytest.mark.parametrize(("kind", "unit"), [("ply", 1), ("obj", 1), ("stl", 1), ("stl_ascii", 1), ("glb", 1000)])
def test_each_format_gives_the_same_plain_mesh_in_its_own_units(kind, unit):
    mesh = parse_mesh(written(BOX, kind), f"BOX.{kind[:3].upper()}").mesh
    assert (len(mesh.vertices), len(mesh.faces), mesh.colours) == (8, 12, None)
    assert mesh.extent == pytest.approx(unit * BOX.extents)
    assert parse_mesh(written(BOX, kind), f"box.{kind[:3]}", "in").mesh.extent == pytest.approx(25.4 * BOX.extents)


@pytest.mark.parametrize("kind", ["ply", "obj", "glb"])
def test_vertex_colours_are_read(kind):
    box = BOX.copy()
    box.visual.vertex_colors = np.where(box.vertices > 0, 255, 0)
    mesh = parse_mesh(written(box, kind), f"box.{kind}").mesh
    assert np.array_equal(mesh.colours, np.where(mesh.vertices[mesh.faces] > 0, 255, 0))


def test_a_texture_lies_the_right_way_up_in_every_format(tmp_path):
    path = textured(tmp_path, "maps\\paint 1.png")
    assert np.array_equal(quarters(read_mesh(path).mesh), QUARTERS)
    scene = trimesh.load_scene(textured(tmp_path / "again"))
    assert np.array_equal(quarters(parse_mesh(written(scene, "glb"), "square.glb").mesh), QUARTERS)
    for name, data in scene.export(file_type="gltf").items():
        (tmp_path / name).write_bytes(data)
    assert np.array_equal(quarters(read_mesh(tmp_path / "model.gltf").mesh), QUARTERS)
    with pytest.raises(SourceError, match=r"it needs .*bin"):
        parse_mesh((tmp_path / "model.gltf").read_bytes(), str(tmp_path / "model.gltf"))


def test_the_nodes_of_a_scene_place_its_parts():
    scene = trimesh.Scene(BOX)
    scene.add_geometry(BOX, transform=trimesh.transformations.translation_matrix((100, 0, 0)))
    assert parse_mesh(written(scene, "glb"), "two.glb", "mm").mesh.extent == pytest.approx((110, 20, 30))


@pytest.mark.parametrize("how", ["up", "absolute", "link"])
def test_a_mesh_names_nothing_outside_its_folder(tmp_path, how):
    Image.fromarray(QUARTERS).save(outside := tmp_path / "outside.png")
    path = textured(tmp_path / "part", {"up": "../outside.png", "absolute": outside, "link": "link.png"}[how])
    (tmp_path / "part" / "link.png").symlink_to(outside)
    with pytest.raises(SourceError, match="in or below its own folder"):
        read_mesh(path)


def test_an_upload_names_nothing_and_what_is_missing_is_reported(tmp_path, monkeypatch):
    path = textured(tmp_path)
    monkeypatch.chdir(tmp_path)
    upload = parse_mesh(path.read_bytes(), str(path))
    assert (upload.mesh.colours, upload.missing, [*upload.files]) == (None, ("square.mtl",), ["mesh.obj"])
    (tmp_path / "maps" / "paint 1.png").unlink()
    assert read_mesh(path).missing == ("maps/paint 1.png",)


def test_a_damaged_texture_is_refused(tmp_path):
    path = textured(tmp_path)
    (tmp_path / "maps" / "paint 1.png").write_bytes(b"not a picture")
    with pytest.raises(SourceError, match="texture"):
        read_mesh(path)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.stl", b"", "empty"),
        ("a.obj", b"v 0 0 0\nv 1 0 0\nv 0 1 0\n", "no faces"),
        ("a.obj", b"v 0 0 nan\nv 1 0 0\nv 0 1 0\nf 1 2 3\n", "finite"),
        ("a.obj", b"v 0 0 0\nv 1 0 0\nv 2 0 0\nf 1 2 3\n", "no surface"),
        ("a.obj", b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 9\n", "damaged"),
        ("a.ply", b"ply\nformat ascii 1.0\nelement vertex 3\nelement face 900000000\nend_header\n", "limit"),
        ("a.fbx", b"Kaydara", "must end in"),
        ("a.obj", b"v 0 0 0\nv 9 0 0\nv 0 9 0\nf 1 2 3\nf 1 2", "ends early"),
        ("a.obj", b"v 0 0 0\nv 9 0 0\nv 0 9 0\nf -1 -2 -4\n", "not there"),
        ("two.stl", (2 * written(BOX, "stl_ascii"))[:-200], "ends early"),
        ("two.stl", written(BOX, "stl") + written(BOX, "stl")[84:], "announces 12 faces"),
        *((f"cut.{kind[:3]}", written(BOX, kind)[:-60], "damaged") for kind in ("ply", "stl", "stl_ascii", "glb")),
        ("cut.ply", written(BOX, "ply", encoding="ascii")[:-30], "damaged"),
        *((f"noise.{kind}", np.random.default_rng(0).bytes(500), "damaged") for kind in ("ply", "obj", "stl", "glb")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_mesh_is_refused_with_its_cause(name, data, cause):
    with pytest.raises(SourceError, match=cause):
        parse_mesh(data, name)


@pytest.mark.parametrize("kind", ["ply", "obj", "stl", "glb"])
@pytest.mark.parametrize(("limit", "value"), [("MAX_MESH_FACES", 11), ("MAX_MESH_BYTES", 100)])
def test_a_mesh_past_a_limit_is_refused(tmp_path, monkeypatch, kind, limit, value):
    monkeypatch.setattr(limits if limit == "MAX_MESH_FACES" else mesh_files, limit, value)
    (path := tmp_path / f"box.{kind}").write_bytes(written(BOX, kind))
    with pytest.raises(SourceError, match="the limit is"):
        read_mesh(path)


def test_a_packed_mesh_gives_back_its_files_and_its_surface(tmp_path):
    read = read_mesh(textured(tmp_path), "cm")
    packed = PackedMesh(pack_mesh(read, Sides("-y", (10, 40))))
    assert {name: packed.file(number) for number, name in enumerate(packed.names)} == read.files
    assert (packed.units, packed.sides, packed.extent) == ("cm", Sides("-y", (10, 40)), (20, 20, 0))
    assert np.array_equal(quarters(packed.mesh()), QUARTERS)


def test_an_unsound_packed_mesh_is_refused(tmp_path):
    read = read_mesh(textured(tmp_path))
    np.savez(empty := io.BytesIO())
    arrays = dict(np.load(io.BytesIO(pack_mesh(read, Sides()))))
    np.savez(stray_face := io.BytesIO(), **arrays | {"faces": arrays["faces"] + 1})
    stray_file = read._replace(files=read.files | {"../paint.png": b""})
    for data in (b"mesh", empty.getvalue(), stray_face.getvalue(), pack_mesh(stray_file, Sides())):
        with pytest.raises(GalleryError, match="damaged"):
            PackedMesh(data).mesh()
