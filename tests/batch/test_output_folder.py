from pathlib import Path

import pytest
from photo_folder import photo, save
from video_files import write_video

from viewmatch import Gallery, ViewmatchError
from viewmatch.batch import locate_many, recognize_many


def explained(gallery, sources, folder="out", force=False):
    answers = recognize_many(gallery, sources, explain=folder, force=force)
    return [answer.drawing_error or answer.drawing.as_posix() for answer in answers]


@pytest.mark.parametrize("force", [False, True])
def test_subfolders_are_mirrored_and_no_two_sources_share_a_drawing(gallery, force):
    for name in ("in/a.jpg", "in/a.png", "in/a.webp", "in/a.webp.jpg", "in/deep/a.jpg", "other/A.jpg"):
        save(Path(name), photo("mug"))
    write_video("in/a.mp4", [photo("jar")] * 2)
    expected = ["a.jpg", "a.mp4/000000.jpg", "a.mp4/000001.jpg", "a.png", "a.webp.jpg", "a.webp-2.jpg", "deep/a.jpg"]
    drawings = explained(gallery, ["in", "other"], force=force)
    assert drawings == [f"out/{name}" for name in [*expected, "A-2.jpg"]]
    assert {path.as_posix() for path in Path("out").rglob("*.*g")} == set(drawings)


def test_force_overwrites_neither_a_source_nor_what_a_link_leads_to(gallery):
    original = Path("query.jpg").read_bytes()
    assert explained(gallery, "query.jpg", ".", force=True) == [
        "its drawing would take its place; choose another folder"
    ]
    Path("out").mkdir()
    Path("precious").write_text("mine")
    Path("out/query.jpg").symlink_to("../precious")
    assert explained(gallery, "query.jpg", force=True) == ["out/query.jpg"]
    assert (Path("query.jpg").read_bytes(), Path("precious").read_text()) == (original, "mine")


def test_drawing_into_the_source_folder_never_replaces_another_source(gallery):
    sources = [save(Path("in", name), photo("mug")) for name in ("a.jpg", "a-2.jpg", "b.webp", "b.webp.jpg")]
    originals = [path.read_bytes() for path in sources]
    with pytest.raises(ViewmatchError, match="another folder"):
        explained(gallery, "in", "in", force=True)
    assert [path.read_bytes() for path in sources] == originals


@pytest.mark.parametrize("given", ["after", "before", "by a link", "in a folder", "in a manifest"])
def test_force_replaces_no_other_input_of_the_run(gallery, given):
    save(Path("sub/1.png"), photo("jar"))
    original = save(Path("in/1.png"), photo("mug")).read_bytes()
    Path("link.png").symlink_to("in/1.png")
    Path("list.csv").write_text("path\nin/1.png\n")
    other = {"by a link": "link.png", "in a folder": "in/..", "in a manifest": "list.csv"}.get(given, "in/1.png")
    sources = [other, "sub/1.png"] if given == "before" else ["sub/1.png", *["query.jpg"] * 9, other]
    answers = list(locate_many(gallery, iter(sources), draw="in", force=True, jobs=1))
    assert Path("in/1.png").read_bytes() == original
    assert "another folder" in answers[0].drawing_error and not any(answer.error for answer in answers)


def test_force_does_not_replace_the_gallery(folder):
    Path("out").mkdir()
    with Gallery(Path("things.gallery").rename("out/query.jpg")) as gallery:
        assert "input out/query.jpg" in explained(gallery, "query.jpg", force=True)[0]
        assert len(gallery) == 9


def test_the_users_own_pictures_in_the_output_folder_are_answered(gallery):
    save(Path("photos/box/a.jpg"), photo("box"))
    first = explained(gallery, "photos", "photos/mug")
    assert len(first) == 10 and "photos/mug/mug/30.png" in first
    assert explained(gallery, "photos", "photos/mug", force=True) == first


def test_a_manifests_paths_cannot_lead_out_of_the_folder(gallery, folder):
    Path("lists").mkdir()
    Path("lists/a.csv").write_text(f"path,label\n../query.jpg,\n{folder / 'photos/mug/0.png'},\n")
    assert [Path(path).resolve().is_relative_to(folder / "out") for path in explained(gallery, "lists/a.csv")] == [
        True
    ] * 2


def test_an_output_folder_inside_the_source_is_not_read_as_input(gallery):
    first = explained(gallery, "photos/mug", "photos/mug/why")
    assert len(first) == 3
    assert explained(gallery, "photos/mug", "photos/mug/why", force=True) == first


def test_a_file_in_the_place_of_the_folder_is_refused_by_name(gallery):
    with pytest.raises(ViewmatchError, match=r"query\.jpg: a file is in the way"):
        explained(gallery, "photos", "query.jpg")
