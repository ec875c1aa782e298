import asyncio
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from io import BytesIO

import numpy as np
import pytest
from PIL import Image
from posed import cover, cover_frame
from served import PATIENCE, Served, jpeg, moving, part, photo, teach_good_parts, teach_things, tray
from websockets.sync.client import connect

from viewmatch import Gallery
from viewmatch.demo.part import CAMERA, write_files
from viewmatch.demo.rendering import clutter, paste, render
from viewmatch.gallery.editor import Editor, Seen
from viewmatch.geometry.rigid import RigidPose, rotation_about
from viewmatch.web import answers
from viewmatch.web.edits import Edits


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Served(tmp_path_factory.mktemp("api") / "things.gallery") as server:
        yield server


@pytest.fixture
def server(running):
    """Its views are taught by this process, behind the server's back."""
    running.clear()
    teach_things(running.gallery)
    return running


def frames_of(server):
    return connect(server.url.replace("http", "ws") + "/api/frames", proxy=None, open_timeout=PATIENCE)


def exchange(socket, picture):
    socket.send(picture)
    return json.loads(socket.recv(PATIENCE))


def command_line(*arguments):
    command = [sys.executable, "-m", "viewmatch", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def test_a_gallery_that_does_not_exist_appears_with_the_first_view(tmp_path):
    with Served(tmp_path / "new.gallery") as server:
        assert server.counts() == {}
        refusal = server.post("recognize", photo("mug"))
        assert refusal.status_code == 409 and "teach" in refusal.json()["error"]
        assert not server.gallery.exists()
        assert server.post("teach", photo("mug"), label="mug").json()["outcome"] == "added"
        assert server.post("recognize", photo("mug")).json()["label"] == "mug"
        assert server.stop() == 0
    assert [path.name for path in tmp_path.iterdir()] == ["new.gallery"]


@pytest.mark.parametrize(
    "options", [{}, {"top": 2, "box": "4,4,150,150"}, {"method": "p-channels", "measure": "ridge"}], ids=str
)
def test_recognize_answers_alike_everywhere(server, tmp_path, options):
    picture = tmp_path / "query.jpg"
    picture.write_bytes(photo("jar", 12))
    with Gallery(server.gallery) as gallery:
        box = {"box": (4, 4, 150, 150)} if "box" in options else {}
        expected = gallery.recognize(picture, **options | box).to_json()
    assert expected["label"] == "jar"

    over_http = server.post("recognize", picture.read_bytes(), **options).json()
    assert over_http == {"source": "query.jpg", "frame": None} | expected
    assert answers.RecognizedJson(**over_http).model_dump(mode="json", exclude_unset=True) == over_http
    flags = [f"--{name}={value}" for name, value in options.items()]
    assert command_line("recognize", server.gallery, picture, *flags) == over_http | {"source": str(picture)}
    with frames_of(server) as socket:
        socket.send(json.dumps(options))
        assert exchange(socket, picture.read_bytes()) == {"source": None, "frame": 0} | expected


def test_locate_answers_alike_everywhere(server, tmp_path):
    frame = clutter(480, 320, seed=1)
    paste(frame, render("box", 0), (120, 160))
    paste(frame, render("jar", 30), (340, 170))
    picture = tmp_path / "shelf.jpg"
    picture.write_bytes(jpeg(frame))
    with Gallery(server.gallery) as gallery:
        expected = [detection.to_json() for detection in gallery.locate(picture)]
    assert {detection["label"] for detection in expected} == {"box", "jar"}

    over_http = server.post("locate", picture.read_bytes()).json()
    assert over_http["detections"] == expected
    assert answers.LocatedJson(**over_http).model_dump(mode="json", exclude_unset=True) == over_http
    assert command_line("locate", server.gallery, picture)["detections"] == expected
    with frames_of(server) as socket:
        socket.send('{"locate": true}')
        assert exchange(socket, picture.read_bytes())["detections"] == expected

    for narrowing, found in (
        ({"labels": ["jar"], "angles": "-20,20", "scales": "0.8,1.2"}, ["jar"]),
        ({"limit": 1}, [expected[0]["label"]]),
    ):
        detections = server.post("locate", picture.read_bytes(), **narrowing).json()["detections"]
        assert [detection["label"] for detection in detections] == found


def test_teach_keeps_pose_kind_and_box(server):
    fields = {"label": " hall ", "kind": "scene", "pose": ["yaw=30", "x=1.5"], "box": "10,20,100,80"}
    taught = answers.TaughtJson(**server.post("teach", photo("can"), **fields).json())
    assert (taught.label, taught.outcome) == ("hall", "added")
    newest = server.client.get("/api/views", params={"limit": 1}).json()
    view = answers.ViewJson(**newest[0])
    assert (view.view, view.label, view.kind, view.pose) == (taught.view, "hall", "scene", {"yaw": 30, "x": 1.5})
    for query, size in (("", (100, 80)), ("?side=50", (50, 40))):
        assert Image.open(BytesIO(server.client.get(f"/api/views/{taught.view}/picture{query}").content)).size == size
    assert server.post("teach", photo("can"), **fields).json()["outcome"] == "unchanged"


@pytest.mark.parametrize("label", ["..", "a/b?c#d&e=%20+", "<b>'\"", "茶碗"])
def test_any_label_can_be_given_listed_and_forgotten(server, label):
    assert server.client.post("/api/rename", data={"old": "mug", "new": label}).json() == {"views": 2}
    assert [view["label"] for view in server.client.get("/api/views", params={"label": label}).json()] == [label] * 2
    assert server.client.delete("/api/labels", params={"label": label}).json() == {"views": 2}
    assert server.client.delete("/api/labels", params={"label": label}).status_code == 404
    assert server.counts() == {"box": 2, "jar": 2}


def test_labels_merge_only_by_force(server):
    assert server.client.post("/api/rename", data={"old": "mug", "new": "jar"}).status_code == 409
    assert server.client.post("/api/rename", data={"old": "mug", "new": "jar", "force": True}).status_code == 200
    assert server.counts() == {"box": 2, "jar": 4}


def test_views_are_removed_all_or_none(server):
    views = [view["view"] for view in server.client.get("/api/views?offset=1&limit=2").json()]
    assert server.client.delete("/api/views", params={"view": [*views, 10**30]}).status_code == 404
    assert server.client.delete("/api/views", params={"view": views}).json() == {"views": 2}
    assert server.counts() == {"box": 1, "jar": 1, "mug": 2}
    assert server.client.get(f"/api/views/{views[0]}/picture").status_code == 404


BAD_FIELDS = [
    ("recognize", {"top": "0"}, "top"),
    ("recognize", {"top": "many"}, "top"),
    ("recognize", {"box": "1,2,3"}, "four numbers"),
    ("recognize", {"box": "nan,0,9,9"}, "finite"),
    ("recognize", {"box": "900,900,50,50"}, "none of the picture"),
    ("recognize", {"method": "magic"}, "magic"),
    ("recognize", {"measure": "svd"}, "measure"),
    ("locate", {"min_confidence": "nan"}, "confidence"),
    ("locate", {"angles": "a,b"}, "angles"),
    ("locate", {"scales": "2,1"}, "scales"),
    ("teach", {}, "label"),
    ("teach", {"label": "  "}, "empty"),
    ("teach", {"label": "a\nb"}, "line break"),
    ("teach", {"label": "a", "kind": "animal"}, "kind"),
    ("teach", {"label": "a", "pose": "30"}, "yaw=30"),
    ("teach", {"label": "a", "pose": "yaw=inf"}, "finite"),
    ("teach", {"label": "a", "pose": ["yaw=1", "yaw=2"]}, "twice"),
    ("teach", {"label": "a", "yaw": "30"}, "yaw: there is no such field"),
]


def test_bad_fields_are_refused_with_their_cause(server):
    for action, fields, cause in BAD_FIELDS:
        response = server.post(action, photo("can"), **fields)
        assert (response.status_code, cause in response.json()["error"]) == (422, True), (fields, response.text)
    assert server.counts() == {"box": 2, "jar": 2, "mug": 2}


def test_two_pictures_in_one_request_are_refused_rather_than_one_dropped(server):
    files = [("image", ("a.jpg", photo("can"))), ("image", ("b.jpg", photo("can", 30)))]
    response = server.client.post("/api/teach", files=files, data={"label": "can"})
    assert response.status_code == 400 and "Too many files" in response.json()["error"]


def test_what_is_not_a_picture_is_refused(server):
    for content in (b"", b"hello", photo("mug")[:900]):
        response = server.post("recognize", content)
        assert response.status_code == 422 and response.json()["error"]
    for kind in ("multipart/form-data", "multipart/form-data; boundary=x", "application/json", "image/jpeg"):
        response = server.client.post("/api/recognize", content=photo("mug"), headers={"content-type": kind})
        assert response.is_client_error and response.json()["error"]


def test_a_path_or_url_is_never_read(server, tmp_path):
    (tmp_path / "mug.jpg").write_bytes(photo("mug"))
    view = server.client.get("/api/views").json()[0]["view"]
    for name in (str(tmp_path / "mug.jpg"), f"{server.url}/api/views/{view}/picture"):
        assert "no path and no URL" in server.client.post("/api/recognize", data={"image": name}).json()["error"]
        assert server.post("recognize", name.encode()).status_code == 422
        assert server.client.post("/api/recognize", files={"image": (name, b"")}).status_code == 422


def test_the_socket_outlives_bad_frames_and_bad_settings(server):
    with frames_of(server) as socket:
        assert "error" in exchange(socket, b"not a picture")
        for settings in ("{", "[]", '{"tops": 1}'):
            socket.send(settings)
            assert "error" in exchange(socket, photo("mug"))
        socket.send("{}")
        answer = exchange(socket, photo("mug"))
        assert (answer["frame"], answer["label"]) == (4, "mug")


def test_many_clients_recognise_while_another_teaches(server):
    def teach():
        return [server.post("teach", photo("duck", yaw), label="duck").json()["view"] for yaw in range(0, 80, 10)]

    with ThreadPoolExecutor(17) as pool:
        taught = pool.submit(teach)
        names = ["mug", "jar", "box"] * 32
        assert list(pool.map(lambda name: server.post("recognize", photo(name)).json()["label"], names)) == names
    with Gallery(server.gallery) as gallery:
        assert [view.id for view in gallery.views("duck")] == taught.result()


def test_an_option_in_the_wrong_place_is_refused_rather_than_ignored(server):
    refusal = server.post("recognize?top=1", photo("mug"))
    assert (refusal.status_code, refusal.json()) == (422, {"error": "top: send it in the form, not in the address"})
    assert server.client.get("/api/views?lable=mug").status_code == 422
    assert server.client.delete("/api/labels?label=mug&sen=1").status_code == 422
    with connect(server.url.replace("http", "ws") + "/api/frames?top=1", proxy=None) as socket:
        assert "top" in exchange(socket, photo("mug"))["error"]


def test_a_client_can_keep_a_copy_change_only_what_it_saw_and_undo(server):
    overview = answers.OverviewJson(**server.client.get("/api/gallery").json())
    assert server.client.get("/api/gallery", params={"seen": overview.stamp}).json()["labels"] is None
    box, jar, _ = overview.labels
    assert server.client.delete("/api/labels", params={"label": "box", "seen": jar.stamp}).status_code == 409
    assert server.client.delete("/api/labels", params={"label": "box", "seen": box.stamp, "undo": "k"}).is_success
    assert server.post("teach", photo("can"), label="can", undo="k").is_success
    assert server.client.post("/api/undo", data={"undo": "k"}).json() == {"views": 3}
    assert answers.OverviewJson(**server.client.get("/api/gallery").json()).labels == overview.labels
    assert server.client.post("/api/undo", data={"undo": "k"}).status_code == 404


def test_an_undo_key_that_is_never_given_up_expires(server):
    async def forget_and_wait(gallery):
        edits = Edits(Editor(gallery), undo_seconds=0.01)
        await edits.change(lambda: gallery.forget("mug"), Seen([]), "k")
        await asyncio.sleep(0.05)
        edits.close()
        return edits.drop("k")

    # Playwright, which other tests start, keeps an event loop running in the main thread.
    with Gallery(server.gallery) as gallery, ThreadPoolExecutor(1) as thread:
        assert thread.submit(asyncio.run, forget_and_wait(gallery)).result() is None


def test_an_undo_that_meets_a_passing_failure_can_be_repeated(server):
    server.client.delete("/api/labels?label=mug&undo=k").raise_for_status()
    server.gallery.chmod(0o444)
    refusal = server.client.post("/api/undo", data={"undo": "k"}).json()["error"]
    server.gallery.chmod(0o644)
    assert refusal == "the gallery cannot be changed: it, or its folder, is read-only"
    assert server.client.get("/api/gallery?undo=k&undo=other").json()["undo"] == ["k"]
    assert server.client.post("/api/undo", data={"undo": "k"}).json() == {"views": 2}


def test_the_oldest_undo_keys_make_room(server, monkeypatch):
    async def forget_all(gallery):
        edits = Edits(Editor(gallery))
        for label in ("mug", "jar"):
            await edits.change(partial(gallery.forget, label), Seen([]), label)
        edits.close()
        return edits.held(["mug", "jar"])

    monkeypatch.setattr("viewmatch.web.edits.MOST_BYTES", 1)
    with Gallery(server.gallery) as gallery, ThreadPoolExecutor(1) as thread:
        assert thread.submit(asyncio.run, forget_all(gallery)).result() == ["jar"]


def test_one_view_is_moved_unless_it_has_changed(server):
    view = server.client.get("/api/views?label=mug").json()[0]
    fields = {"view": view["view"], "label": "jar", "seen": view["stamp"]}
    assert server.client.post("/api/move", data=fields).json() == {"views": 1}
    assert server.client.post("/api/move", data=fields | {"label": "box"}).status_code == 409
    moved = server.client.get(f"/api/views/{view['view']}").json()
    assert (moved["label"], moved["pose"]) == ("jar", view["pose"])
    for missing in (0, 10**30):
        assert server.client.get(f"/api/views/{missing}").status_code == 404
        assert server.client.post("/api/move", data={"view": missing, "label": "jar"}).status_code == 404


def test_a_box_is_carried_to_another_picture_and_nothing_is_taught(server):
    first, second, third = (clutter(480, 320, seed) for seed in (1, 2, 3))
    box, truth = paste(first, render("box", 0), (120, 160)), paste(second, render("box", 8), (330, 150))

    def carried(picture):
        files = {"example": jpeg(first), "image": picture}
        return server.client.post("/api/carry", files=files, data={"box": ",".join(map(str, box))})

    assert carried(jpeg(second)).json()["box"] == pytest.approx(truth, abs=12)
    assert carried(jpeg(third)).json()["box"] is None
    assert carried(b"no picture").status_code == 422
    assert server.counts() == {"box": 2, "jar": 2, "mug": 2}


def test_steady_frames_outlast_one_odd_frame_but_not_a_rename(server):
    with frames_of(server) as socket:
        socket.send('{"steady": true}')
        assert {exchange(socket, photo(name))["label"] for name in ("mug", "mug", "jar", "mug")} == {"mug"}
        server.client.post("/api/rename", data={"old": "mug", "new": "cup"})
        assert exchange(socket, photo("mug"))["label"] == "cup"


def test_a_size_and_a_camera_give_pythons_metric_pose(server, tmp_path):
    write_files(tmp_path)
    desk = jpeg(cover_frame(RigidPose(rotation_about((0.25, -0.2, 0.3)), np.array([20.0, -10, 350])), CAMERA))
    server.post("teach", jpeg(cover()), label="cover", size=120, point="180,45").raise_for_status()
    with Gallery(server.gallery) as gallery:
        expected = [found.to_json() for found in gallery.locate(desk, camera=CAMERA)]
    assert expected[0]["point_mm"]
    for camera in ("700,700,319.5,239.5", (tmp_path / "camera.yaml").read_text()):
        assert server.post("locate", desk, camera=camera).json()["detections"] == expected
    assert server.post("locate", desk, camera=str(tmp_path / "camera.yaml")).status_code == 422
    with frames_of(server) as socket:
        socket.send(json.dumps({"locate": True, "steady": True, "camera": camera, "overlay": True}))
        (found,) = [exchange(socket, desk) for _ in range(3)][-1]["detections"]
        assert found["axes"][0] == pytest.approx(CAMERA.project(found["translation"]), abs=0.1)
        socket.send(json.dumps({"camera": camera}))
        assert "camera needs locate" in exchange(socket, desk)["error"]


def test_an_uploaded_mesh_opens_no_file_that_it_names(server, tmp_path):
    (tmp_path / "red.mtl").write_text("newmtl red\nKd 1 0 0\n")
    corners = "v 0 0 0\nv 40 0 0\nv 0 30 0\nv 0 0 20\nusemtl red\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
    upload = {"mesh": (str(tmp_path / "wedge.obj"), f"mtllib {tmp_path / 'red.mtl'}\n{corners}".encode())}
    fields = {"label": "wedge", "units": "cm", "up": "z", "elevation": "80,90"}
    taught = answers.TaughtMeshJson(**server.client.post("/api/teach-mesh", files=upload, data=fields).json())
    assert (taught.extent, taught.coloured, taught.missing) == ([400, 300, 200], False, [str(tmp_path / "red.mtl")])
    assert (taught.outcome, taught.views) == ("added", server.counts()["wedge"])
    assert server.client.post("/api/teach-mesh", files={"mesh": ("a.ply", b"ply")}, data=fields).status_code == 422


def test_zones_are_taught_listed_answered_renamed_and_forgotten(server):
    server.post("teach", tray(), label="free", zone="left", box="40,80,160,160").raise_for_status()
    server.post("teach", tray("left"), label="taken", zone="left").raise_for_status()
    assert "needs a box" in server.post("teach", tray(), label="free", zone="right").json()["error"]
    zone = {"zone": "left", "box": [40, 80, 160, 160], "frame_size": [480, 320], "labels": {"free": 1, "taken": 1}}
    assert server.client.get("/api/zones").json() == [zone]
    with Gallery(server.gallery) as gallery:
        expected = gallery.recognize(tray("left"), min_confidence=0).to_json()["zones"]
    assert expected["left"]["label"] == "taken"
    assert server.post("recognize", tray("left"), min_confidence=0).json()["zones"] == expected

    assert server.client.post("/api/rename-zone", data={"old": "left", "new": "bay"}).json() == {"views": 2}
    assert server.client.delete("/api/labels?label=mug&zone=bay").status_code == 404
    assert server.client.delete("/api/labels?label=free&zone=bay").json() == {"views": 1}
    assert [view["label"] for view in server.client.get("/api/views?zone=bay").json()] == ["taken"]
    assert server.client.delete("/api/zones?zone=bay").json() == {"views": 1}


def test_inspect_answers_alike_everywhere(server, tmp_path):
    teach_good_parts(server.gallery)
    (picture := tmp_path / "part.jpg").write_bytes(part(9, scratched=True))
    with Gallery(server.gallery) as gallery:
        expected = gallery.inspect(picture, label=["tea", "jar"], tolerance=1.1).to_json()
    assert (expected["label"], expected["passed"]) == ("tea", False)
    options = {"label": ["tea", "jar"], "tolerance": 1.1}
    over_http = server.post("inspect", picture.read_bytes(), **options).json()
    assert over_http == {"source": "query.jpg", "frame": None} | expected
    assert answers.InspectedJson(**over_http).model_dump(mode="json", exclude_unset=True) == over_http
    assert Image.open(BytesIO(server.post("draw-defects", picture.read_bytes()).content)).size == (320, 320)
    for fields, status in (({"tolerance": 0}, 422), ({"method": "p-channels"}, 422), ({"label": "none"}, 409)):
        assert server.post("inspect", picture.read_bytes(), **fields).status_code == status
    with frames_of(server) as socket:
        socket.send(json.dumps({"inspect": True} | options))
        assert exchange(socket, picture.read_bytes()) == {"source": None, "frame": 0} | expected
        socket.send('{"inspect": true, "locate": true}')
        assert "locate" in exchange(socket, picture.read_bytes())["error"]


def test_the_socket_follows_a_box_and_says_when_it_is_lost(server):
    frames = list(moving([*((x, 160) for x in range(120, 200, 8)), None]))
    with frames_of(server) as socket:
        for settings in ({}, {"box": "1,2"}, {"box": "900,900,50,50"}):
            socket.send(json.dumps({"follow": True} | settings))
            assert "box" in exchange(socket, frames[0][0])["error"]
        socket.send(json.dumps({"follow": True, "box": ",".join(map(str, frames[0][1]))}))
        for frame, truth in frames:
            assert exchange(socket, frame)["box"] == (truth and pytest.approx(truth, abs=12))
