from pathlib import Path

import pytest
from command_line import viewmatch
from photo_folder import photo, save
from video_files import pan, write_video

from viewmatch import Gallery


def views(path="new.gallery"):
    with Gallery(path) as gallery:
        return [(view.label, view.kind, view.pose) for view in gallery.views()]


def test_folders_give_the_labels_and_teaching_them_again_adds_nothing(folder):
    assert viewmatch("teach", "new.gallery", "photos")[:2] == (0, "new.gallery: 9 views added (3 labels)\n")
    assert "0 views added, 9 already there" in viewmatch("teach", "new.gallery", "photos").out
    assert [label for label, _, _ in views()] == ["box"] * 3 + ["jar"] * 3 + ["mug"] * 3


@pytest.mark.parametrize(("sources", "level"), [(["sides"], 1), (["sides/jar", "sides/mug"], 0)])
def test_folders_of_one_name_are_refused_until_a_level_is_chosen(folder, sources, level):
    for label, side, yaw in [("jar", "back", 180), ("jar", "front", 0), ("mug", "front", 0), ("mug", ".", 30)]:
        save(Path("sides", label, side, "a.png"), photo(label, yaw))
    refused = viewmatch("teach", "new.gallery", *sources)
    assert refused.status == 2 and not Path("new.gallery").exists()
    assert "sides/jar/front and sides/mug/front" in refused.err and "--label-level" in refused.err
    assert viewmatch("teach", "new.gallery", *sources, "--label-level", level).status == 0
    assert [label for label, _, _ in views()] == ["jar", "jar", "mug", "mug"]


def test_one_folder_given_twice_is_no_namesake_and_a_picture_above_the_level_has_no_label(folder):
    assert viewmatch("teach", "new.gallery", "photos", folder / "photos/mug").status == 0
    assert viewmatch("teach", "new.gallery", "photos/mug", "--label-level", 1).err.count("has no label") == 3


def test_a_scene_stays_one_when_it_is_taught_again_without_its_kind(folder):
    viewmatch("teach", "new.gallery", "photos/mug/0.png", "--label", "mug", "--kind", "scene")
    assert viewmatch("teach", "new.gallery", "photos/mug").status == 0
    assert views() == [("mug", "scene", None)] * 3


def test_a_new_label_or_pose_corrects_the_view_and_says_so(folder):
    outcome = viewmatch("teach", "things.gallery", "photos/mug/30.png", "--label", "cup", "--pose", "yaw=35")
    assert outcome.status == 0
    assert "1 corrected" in outcome.out
    assert outcome.messages == ["photos/mug/30.png: corrected view 8, which was taught as the object mug yaw=30"]
    assert views("things.gallery")[7] == ("cup", "object", {"yaw": 35})


def test_flags_win_over_a_manifest(folder):
    Path("list.csv").write_text("path,label,kind,yaw,pitch,left,top,width,height\nquery.jpg,mug,scene,10,5,0,0,90,80\n")
    viewmatch("teach", "plain.gallery", "list.csv")
    flags = ["--label", "cup", "--kind", "object", "--pose", "Yaw=20", "--pose", "x=-1", "--box", "10,10,60,50"]
    viewmatch("teach", "new.gallery", "list.csv", *flags)
    assert views("plain.gallery") == [("mug", "scene", {"yaw": 10, "pitch": 5})]
    assert views() == [("cup", "object", {"yaw": 20, "pitch": 5, "x": -1})]
    with Gallery("plain.gallery") as plain, Gallery("new.gallery") as flagged:
        assert (plain.picture(1).pixels.shape, flagged.picture(1).pixels.shape) == ((80, 90, 3), (50, 60, 3))


def test_each_bad_source_is_named_in_order_and_the_rest_is_taught(folder):
    Path("photos/jar/15.jpg").write_bytes(Path("query.jpg").read_bytes()[:1500])
    Path("photos/jar/20.mp4").write_text("no video")
    outcome = viewmatch("teach", "new.gallery", "gone.jpg", "photos/jar", "query.jpg", "--json")
    assert outcome.status == 1
    results = [(Path(record["source"]).name, record.get("outcome")) for record in outcome.records]
    assert results == [
        *[("gone.jpg", None), ("0.png", "added"), ("15.jpg", None), ("20.mp4", None)],
        *[("30.png", "added"), ("60.png", "added"), ("query.jpg", None)],
    ]
    assert len(outcome.messages) == 4
    assert "ends before" in outcome.messages[1]
    assert "--label" in outcome.messages[3]


def test_no_gallery_is_made_when_nothing_is_taught(folder):
    assert viewmatch("teach", "new.gallery", "query.jpg")[:2] == (1, "")
    assert not Path("new.gallery").exists()


def test_a_picture_in_the_place_of_the_gallery_is_not_overwritten(folder):
    before = Path("query.jpg").read_bytes()
    outcome = viewmatch("teach", "query.jpg", "photos")
    assert (outcome.status, len(outcome.messages)) == (1, 1)
    assert Path("query.jpg").read_bytes() == before


def test_a_folder_whose_name_is_no_label_stops_no_other(folder):
    save(Path("photos", " ", "a.png"), photo("mug", 25))
    outcome = viewmatch("teach", "new.gallery", "photos")
    assert (outcome.status, len(outcome.messages), len(views())) == (1, 1, 9)


def test_a_walk_keeps_some_frames_with_their_time_as_position(folder):
    write_video("walk.mp4", pan(50))
    assert viewmatch("teach", "new.gallery", "walk.mp4", "--label", "hall", "--kind", "scene").status == 0
    kept = viewmatch("list", "new.gallery", "hall", "--json").records
    assert 1 < len(kept) < 50
    assert all((view["kind"], view["pose"]) == ("scene", {"position": view["frame"] / 25}) for view in kept)


def test_a_turntable_spreads_yaw_over_a_video_and_refuses_a_picture(folder):
    write_video("turn.mp4", [photo("mug", yaw) for yaw in range(0, 360, 30)])
    outcome = viewmatch("teach", "new.gallery", "query.jpg", "turn.mp4", "--label", "mug", "--turntable")
    assert outcome.status == 1
    assert "query.jpg: --turntable needs a video" in outcome.messages[0]
    assert [pose["yaw"] for _, _, pose in views()] == list(range(0, 360, 30))


def test_evaluate_reads_the_same_level_and_its_report_replaces_no_input(folder):
    save(Path("sides/mug/front/a.png"), photo("mug", 25))
    assert viewmatch("evaluate", "things.gallery", "sides", "--label-level", 1, "--json").records[0]["known"] == 1
    Path("things.gallery").rename("things.html")
    assert viewmatch("evaluate", "things.html", "--report", "things.html", "--force").status == 2
    assert len(views("things.html")) == 9
