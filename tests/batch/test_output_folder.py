from pathlib import Path

import pytest
from photo_folder import photo, save
from video_files import write_video

from viewmatch import ViewmatchError
from viewmatch.batch import recognize_many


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
