"""The rules of each format that real files use."""

import base64
import io
import json
import struct
import sys

import numpy as np
import pytest
import trimesh
from PIL import Image

from viewmatch import Camera, Gallery, SourceError, UsageError
from viewmatch.geometry.mesh_files import parse_mesh, read_mesh
from viewmatch.geometry.rendering import render
from viewmatch.geometry.rigid import RigidPose

BOX = trimesh.creation.box((100, 60, 40))
ELL = np.array([(100, 0, 0), (100, 20, 0), (20, 20, 0), (20, 100, 0), (0, 100, 0), (0, 0, 0)], float)
SQUARE = np.float32([(-1, -1, 0), (1, -1, 0), (-1, 1, 0), (1, 1, 0)])
UV = (SQUARE[:, :2] + 1) / 2
RED, GREEN, BLUE, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)
QUARTERS = np.uint8([[RED, GREEN], [BLUE, WHITE]])


def area(mesh):
    a, b, c = mesh.vertices[mesh.faces.T]
    return np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2


def quarters(mesh):
    pose = RigidPose(np.eye(3), np.array([0, 0, mesh.extent[0]]))
    return render(mesh, pose, Camera(2, 2, 0.5, 0.5), 2, 2).albedo.round()


def png(pixels):
    Image.fromarray(pixels.repeat(16, 0).repeat(16, 1)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def obj(vertices, polygons):
    lines = [*(("v", *point) for point in vertices), *(("f", *np.add(polygon, 1)) for polygon in polygons)]
    return "".join(" ".join(map(str, line)) + "\n" for line in lines).encode()


def ply(vertices, polygons, form="binary_little_endian", comments="", of_faces=("", None)):
    """`of_faces` are more properties, and each face's values as (type, value) pairs."""
    header = f"ply\nformat {form} 1.0\n{comments}element vertex {len(vertices)}\n"
    header += "".join(f"property double {axis}\n" for axis in "xyz")
    header += f"element face {len(polygons)}\nproperty list uchar int vertex_indices\n{of_faces[0]}end_header\n"
    rows = [[("d", value) for value in point] for point in vertices]
    for polygon, more in zip(polygons, of_faces[1] or [[]] * len(polygons), strict=True):
        rows.append([("B", len(polygon)), *(("i", index) for index in polygon), *more])
    if form == "ascii":
        return (header + "".join(" ".join(str(value) for _, value in row) + "\n" for row in rows)).encode("cp1252")
    order = "<" if "little" in form else ">"
    return header.encode("cp1252") + b"".join(struct.pack(order + kind, value) for row in rows for kind, value in row)


def gltf(attributes=(), material=None, picture=QUARTERS, node=(), primitive=(), **more):
    """A square as a strip. Whole numbers are normalised."""
    arrays, uri = {"POSITION": SQUARE, "TEXCOORD_0": UV} | dict(attributes), "data:;base64,"
    types = {"int16": 5122, "uint16": 5123, "float32": 5126}
    own = {"attributes": {name: number for number, name in enumerate(arrays)}, "mode": 5, "material": 0}
    tree = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0} | dict(node), {"mesh": 0, "translation": [50, 0, 0]}],
        "meshes": [{"primitives": [own | dict(primitive)]}],
        "materials": [material or {}],
        "textures": [{"source": 0, "sampler": 0}],
        "samplers": [{}],
        "images": [{"uri": uri + base64.b64encode(png(picture)).decode()}],
        "buffers": [{"uri": uri + base64.b64encode(array.tobytes()).decode()} for array in arrays.values()],
        "bufferViews": [{"buffer": n, "byteLength": array.nbytes} for n, array in enumerate(arrays.values())],
        "accessors": [
            {"bufferView": n, "componentType": types[a.dtype.name], "count": 4, "type": f"VEC{a.shape[1]}"}
            | {"normalized": a.dtype.kind != "f"}
            for n, a in enumerate(arrays.values())
        ],
    }
    return parse_mesh(json.dumps(tree | more).encode(), "square.gltf").mesh


def textured(factor=(1, 1, 1, 1), **reference):
    return {"pbrMetallicRoughness": {"baseColorTexture": {"index": 0} | reference, "baseColorFactor": factor}}


@pytest.mark.parametrize("form", ["obj", "ascii", "binary_little_endian", "binary_big_endian"])
@pytest.mark.parametrize("first", range(6))
def test_concave_and_mixed_faces_keep_their_area_far_from_the_origin(form, first):
    vertices = np.vstack([ELL, (0, 0, 7)]) + 1e8
    polygons = [(5, 0, 6), np.roll(range(6), first).tolist()]
    data, name = (obj(vertices, polygons), "a.obj") if form == "obj" else (ply(vertices, polygons, form), "a.ply")
    mesh = parse_mesh(data, name).mesh
    assert (area(mesh), *mesh.extent) == pytest.approx((3600 + 350, 100, 100, 7))


def test_negative_indices_count_back_from_where_they_stand():
    pieces = (obj(BOX.vertices + np.array([0, 0, lift]), BOX.faces - 9) for lift in (0, 50))
    mesh = parse_mesh(b"o piece\n".join(pieces), "two.obj").mesh
    assert (area(mesh), *mesh.extent) == pytest.approx((2 * BOX.area, 100, 60, 90))


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("tabs.obj", obj(BOX.vertices, BOX.faces).replace(b" ", b"\t")),
        ("marked.obj", b"\xef\xbb\xbf" + obj(BOX.vertices, BOX.faces)),
        ("wide.obj", obj(BOX.vertices, BOX.faces).decode().encode("utf-16")),
        ("wrapped.obj", obj(BOX.vertices, BOX.faces).replace(b" ", b" \\\r\n ")),
        ("latin.obj", b"# pi\xe8ce\n" + obj(BOX.vertices, BOX.faces).replace(b"\n", b" # \xe9\r")),
        ("latin.ply", ply(BOX.vertices, BOX.faces, comments="comment pièce\n")),
        ("trailing.ply", ply(BOX.vertices, BOX.faces) + b"\r\n\0"),
        ("trailing.ply", ply(BOX.vertices, BOX.faces, "ascii") + b"end\x1a"),
        ("latin.stl", b"solid pi\xe8ce vertex 1" + BOX.export(file_type="stl_ascii").encode()[5:].upper()),
        ("trailing.stl", b"solid" + BOX.export(file_type="stl")[5:] + bytes(77)),
        ("uncounted.stl", bytes(84) + BOX.export(file_type="stl")[84:]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_as_people_save_it_is_the_clean_one(name, data):
    mesh = parse_mesh(data, name).mesh
    assert (area(mesh), *mesh.extent) == pytest.approx((BOX.area, 100, 60, 40))


@pytest.mark.parametrize("form", ["ascii", "binary_little_endian"])
def test_a_ply_that_is_cut_anywhere_in_its_faces_is_refused(form):
    data = ply(ELL, [(0, 1, 2), (0, 2, 3, 4), (0, 4, 5)], form)
    for lost in range(2, 25):
        with pytest.raises(SourceError, match="ends early"):
            parse_mesh(data[:-lost], "cut.ply")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"material": textured()}, QUARTERS),
        ({"material": textured((1, 0, 0, 1))}, QUARTERS * (1, 0, 0)),
        ({"material": textured(), "attributes": {"COLOR_0": np.float32([(0, 0, 1)] * 4)}}, QUARTERS * (0, 0, 1)),
        ({"attributes": {"COLOR_0": np.uint16([(65535, 0, 0, 65535)] * 4)}}, RED),
        ({"material": textured(), "attributes": {"TEXCOORD_0": np.uint16(65535 * UV)}}, QUARTERS),
        ({"material": textured(texCoord=1), "attributes": {"TEXCOORD_1": 1 - UV}}, QUARTERS[::-1, ::-1]),
        (
            {"material": textured(extensions={"KHR_texture_transform": {"scale": [0.4, 0.4], "offset": [0.5, 0]}})},
            GREEN,
        ),
        ({"material": textured(extensions={"KHR_texture_transform": {"rotation": np.pi / 2}})}, np.rot90(QUARTERS, -1)),
        ({"material": {"extensions": {"KHR_materials_pbrSpecularGlossiness": {"diffuseFactor": [0, 0, 1, 1]}}}}, BLUE),
        ({"material": textured(), "picture": np.uint16([[0x4000]])}, 64),
        *(
            ({"material": textured(), "attributes": {"TEXCOORD_0": UV + 1}, "samplers": [wraps]}, colours)
            for wraps, colours in (({"wrapS": 33648}, QUARTERS[:, ::-1]), ({"wrapT": 33071}, QUARTERS[1]))
        ),
    ],
)
def test_the_colour_of_a_gltf_follows_its_rules(options, expected):
    assert np.array_equal(quarters(gltf(**options)), np.broadcast_to(expected, (2, 2, 3)))


def test_the_shape_of_a_gltf_follows_its_rules():
    turned = {"scale": [0.05, 0.02, 1], "rotation": [0, 0, 0.5**0.5, 0.5**0.5]}
    assert gltf({"POSITION": np.int16(32767 * SQUARE)}, node=turned).extent == pytest.approx((40, 100, 0))
    assert gltf(node={"children": [1], "scale": [0.001] * 3}).extent == pytest.approx((52, 2, 0))
    assert gltf(node={"weights": [0.5]}, primitive={"targets": [{"POSITION": 0}]}).extent[0] == pytest.approx(3000)
    assert area(gltf({"POSITION": SQUARE[[0, 1, 3, 2]]}, primitive={"mode": 6})) == pytest.approx(4e6)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"extensionsRequired": ["EXT_unheard_of"]}, "requires the extension 'EXT_unheard_of'"),
        ({"extensionsRequired": ["KHR_draco_mesh_compression"]}, "without compression"),
        ({"node": {"skin": 0}}, "skinned"),
        ({"node": {"children": [0]}}, "damaged"),
    ],
)
def test_a_gltf_that_cannot_be_read_rightly_is_refused(options, cause):
    with pytest.raises(SourceError, match=cause):
        gltf(**options)


def test_an_obj_takes_its_vertex_colours_before_its_material_and_a_texture_with_options(tmp_path):
    (tmp_path / "a b.png").write_bytes(png(QUARTERS))
    (tmp_path / "a.mtl").write_text("newmtl grey\nKd .8 .8 .8\nnewmtl map\nmap_Kd -bm 1 -o 0.5 0 -s 0.4 0.4 1 a b.png")
    start = "mtllib a.mtl\n" + "".join(f"v {x} {y} 0 1 0 0\nvt {x > 0:d} {y > 0:d}\n" for x, y, _ in SQUARE.tolist())
    for material, colour in (("grey", RED), ("map", WHITE)):
        (tmp_path / "a.obj").write_text(f"{start}usemtl {material}\nf 1/1 2/2 4/4 3/3\n")
        assert (quarters(read_mesh(tmp_path / "a.obj").mesh) == colour).all()


def test_each_face_of_a_ply_has_its_own_texture(tmp_path):
    for name, colour in (("red.png", RED), ("blue.png", BLUE)):
        (tmp_path / name).write_bytes(png(np.uint8([[colour]])))
    comments = "comment TextureFile red.png\ncomment TextureFile blue.png\n"
    values = [[("B", 6), *[("f", 0.5)] * 6, ("i", number)] for number in (0, 1)]
    more = "property list uchar float texcoord\nproperty int texnumber\n", values
    (tmp_path / "a.ply").write_bytes(ply(SQUARE, [(0, 1, 2), (1, 2, 3)], comments=comments, of_faces=more))
    assert np.array_equal(quarters(read_mesh(tmp_path / "a.ply").mesh)[[0, 1], [0, 1]], [RED, BLUE])


@pytest.mark.parametrize(("scale", "units"), [(0.001, "m"), (1000, "um")])
def test_an_implausible_size_needs_its_unit(scale, units):
    data = obj(BOX.vertices * scale, BOX.faces)
    with pytest.raises(SourceError, match=f"--units {units} makes it 100 mm"):
        parse_mesh(data, "a.obj")
    assert parse_mesh(data, "a.obj", "mm").mesh.extent[0] == pytest.approx(100 * scale)


def step(prefix):
    """The box as a faceted solid, in metres with an SI prefix."""
    lines = []

    def add(text):
        lines.append(f"#{len(lines) + 1}={text};")
        return f"#{len(lines)}"

    def triple(kind, values):
        return add(f"{kind}('',({','.join(f'{value:.6f}' for value in values)}))")

    points, faces = [triple("CARTESIAN_POINT", point) for point in BOX.vertices], []
    for face, normal in zip(BOX.faces, BOX.face_normals, strict=True):
        axes = f"{points[face[0]]},{triple('DIRECTION', normal)},{triple('DIRECTION', np.roll(normal, 1))}"
        plane = add("PLANE(''," + add(f"AXIS2_PLACEMENT_3D('',{axes})") + ")")
        loop = add(f"POLY_LOOP('',({','.join(points[index] for index in face)}))")
        faces.append(add("FACE_SURFACE('',(" + add(f"FACE_OUTER_BOUND('',{loop},.T.)") + f"),{plane},.T.)"))
    solid = add("FACETED_BREP(''," + add(f"CLOSED_SHELL('',({','.join(faces)}))") + ")")
    unit = add(f"(LENGTH_UNIT()NAMED_UNIT(*)SI_UNIT(.{prefix}.,.METRE.))")
    space = add(
        f"(GEOMETRIC_REPRESENTATION_CONTEXT(3)GLOBAL_UNIT_ASSIGNED_CONTEXT(({unit}))REPRESENTATION_CONTEXT('',''))"
    )
    shape, use = add(f"FACETED_BREP_SHAPE_REPRESENTATION('',({solid}),{space})"), add("APPLICATION_CONTEXT('')")
    product = add("PRODUCT('box','box','',(" + add(f"PRODUCT_CONTEXT('',{use},'mechanical')") + "))")
    formation, stage = (
        add(f"PRODUCT_DEFINITION_FORMATION('','',{product})"),
        add(f"PRODUCT_DEFINITION_CONTEXT('',{use},'design')"),
    )
    defined = add("PRODUCT_DEFINITION_SHAPE('',''," + add(f"PRODUCT_DEFINITION('','',{formation},{stage})") + ")")
    add(f"SHAPE_DEFINITION_REPRESENTATION({defined},{shape})")
    header = "FILE_DESCRIPTION((''),'2;1');FILE_NAME('','',(''),(''),'','','');FILE_SCHEMA(('AUTOMOTIVE_DESIGN'));"
    return "\n".join(["ISO-10303-21;HEADER;", header, "ENDSEC;DATA;", *lines, "ENDSEC;END-ISO-10303-21;"]).encode()


@pytest.mark.parametrize(("prefix", "millimetres"), [("MILLI", 1), ("CENTI", 10)])
def test_a_step_file_keeps_its_unit_and_its_axes(prefix, millimetres):
    pytest.importorskip("cascadio")
    mesh = parse_mesh(step(prefix), "box.STP").mesh
    assert (*mesh.extent, mesh.colours) == (*map(pytest.approx, BOX.extents * millimetres), None)
    with pytest.raises(UsageError, match="its own unit"):
        parse_mesh(step(prefix), "box.step", "in")
    with pytest.raises(SourceError, match="ends early"):
        parse_mesh(step(prefix)[:-100], "box.step")


def test_a_step_file_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "cascadio", None)
    with pytest.raises(SourceError, match=r"viewmatch\[step\]"):
        parse_mesh(step("MILLI"), "box.step")


def test_a_corrected_mesh_replaces_the_one_that_its_label_had(tmp_path):
    with Gallery(tmp_path / "parts.gallery") as gallery:
        for scale in (0.1, 1):
            data = obj(BOX.vertices * scale, BOX.faces)
            taught = gallery.teach_mesh(data, "box", name="box.obj", up="z", elevation=(80, 90))
        assert taught.replaced
        assert [mesh.extent for mesh in gallery.meshes()] == [(100, 60, 40)]


def test_the_files_that_other_programs_wrote(data):
    folder = data.parent / "files" / "meshes"
    sizes = {"relative2": (100, 60, 60), "concave": (100, 100, 0), "cylinder": (40, 40, 50), "painted": (50, 50, 50)}
    sizes |= dict.fromkeys(("far1e8", "btrail", "two"), (100, 60, 58)) | {"mixed_binary": (50, 50, 40)}
    reds = {"factor_x_texture", "factor_x_vertex", "colour_u16", "vc_mtl", "painted"}
    paths = [path for path in folder.iterdir() if path.suffix not in (".png", ".mtl") and path.stem != "two_cut"]
    assert len(paths) > 20
    for path in paths:
        read = read_mesh(path)
        assert read.mesh.extent == pytest.approx(sizes.get(path.stem, (100, 60, 40)), abs=0.01), path.name
        assert not read.missing
        if path.stem in reds:
            red, *others = read.mesh.colours.mean(axis=(0, 1))
            assert red > 3 * max(others), path.name
