import os
import tracemalloc
from pathlib import Path

from viewmatch.media.sources import Failure, walk


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def found(*sources):
    return [item.relative.as_posix() for item in walk(sources)]


def test_a_folder_is_walked_to_any_depth_in_natural_order(tmp_path):
    names = ["a/2.jpg", "a/09.jpg", "a/10.JPG", "B/deep/er/x y.HEIC", "c1.png", "c02.mp4", "c10.png", "杯/一.webp"]
    make(tmp_path, *reversed(names))
    assert found(tmp_path) == names
    assert [item.label for item in walk([tmp_path])] == ["a"] * 3 + ["er"] + [tmp_path.name] * 3 + ["杯"]
    assert [item.relative.name for item in walk([tmp_path]) if item.is_video] == ["c02.mp4"]


def test_hidden_files_litter_and_documents_are_passed_over(tmp_path):
    make(
        tmp_path, "a.jpg", "._a.jpg", ".git/b.png", "__MACOSX/a.jpg", "@eaDir/a.jpg/t.jpg", "Thumbs.db", "n.csv", "jpg"
    )
    assert found(tmp_path) == ["a.jpg"]


def test_the_current_folder_gives_its_own_name_as_the_label(tmp_path, monkeypatch):
    make(tmp_path, "cafe\u0301/a.jpg")
    monkeypatch.chdir(tmp_path / "cafe\u0301")
    assert [(item.name, item.label) for item in walk([".", "a.jpg"])] == [("a.jpg", "caf\u00e9"), ("a.jpg", None)]


def test_links_are_followed_but_loops_end(tmp_path):
    make(tmp_path, "photos/mug/a.jpg", "elsewhere/b.jpg", "private.jpg")
    links = {
        "photos/jar": "elsewhere",
        "photos/mug/back": "photos",
        "photos/mug/up": ".",
        "photos/mug/self": "photos/mug/self",
        "photos/alias": "photos/mug",
        "elsewhere/again": "elsewhere",
    }
    for link, target in links.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    assert found(tmp_path / "photos") == ["jar/b.jpg", "mug/a.jpg"]


def test_a_name_that_is_not_unicode_is_still_found(tmp_path):
    make(tmp_path, os.fsdecode(b"caf\xe9.jpg"))
    assert [item.path.exists() for item in walk([tmp_path])] == [True]


def test_a_bad_source_is_named_and_the_rest_go_on(tmp_path):
    make(tmp_path, "empty/notes.txt", "sheet.xlsx", "a.jpg")
    *failures, last = walk(["", *(tmp_path / name for name in ("missing", "empty", "sheet.xlsx", "x" * 999, "a.jpg"))])
    assert all(isinstance(failure, Failure) for failure in failures)
    for failure, words in zip(failures, ["no such", "no such", "no pictures", "as CSV", "too long"], strict=True):
        assert words in failure.message
    assert last.relative == Path("a.jpg")


def test_memory_does_not_grow_with_the_folder(tmp_path):
    def peak(count):
        make(tmp_path / str(count), *(f"{'long name ' * 20}{number}.jpg" for number in range(count)))
        tracemalloc.start()
        try:
            items = walk([tmp_path / str(count)])
            assert next(items).name.endswith(" 0.jpg")
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    # The names of the larger folder alone would take 750 kB.
    assert peak(3000) < peak(30) + 100_000
