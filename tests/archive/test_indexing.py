import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from command_line import PROGRAM, viewmatch
from photo_folder import save
from video_files import pan, write_video

from viewmatch import Archive, ArchiveError, Gallery
from viewmatch.archive import indexing


def outcomes(results):
    return {Path(result.source).name: result.outcome for result in results if result.outcome != "unchanged"}


def test_a_second_run_adds_renews_and_drops(archive, pictures):
    before = archive.search("box.png")
    assert outcomes(archive.index(Path("photos").absolute())) == {}
    Path("photos/1.jpg").unlink()
    save(Path("photos/4.jpg"), pictures[0][0])
    save(Path("photos/new/7.jpg"), pictures[0][4])
    assert outcomes(Archive("a.index").index("photos")) == {"1.jpg": "dropped", "4.jpg": "renewed", "7.jpg": "added"}
    assert [hit.source for hit in archive.search("box.png") if hit.confidence > 0.5] == ["photos/new/7.jpg"]
    content = Path("a.index").read_bytes()
    assert b"1.jpg" not in content and not any(hit.thumbnail[-200:] in content for hit in before if "1." in hit.source)


def test_other_sources_stay_and_a_deleted_source_goes(archive):
    archive.index("box.png")
    assert archive.count() == 7
    shutil.rmtree("photos")
    assert outcomes(archive.index("box.png")) == {}
    assert set(outcomes(archive.index("photos")).values()) == {"dropped"} and archive.count() == 1


@pytest.mark.parametrize("leaves_a_folder", [False, True])
def test_a_drive_that_is_not_there_loses_nothing(archive, leaves_a_folder):
    with closing(sqlite3.connect("a.index")) as connection, connection:
        connection.execute("UPDATE files SET device = 'another'")
    shutil.rmtree("photos")
    if leaves_a_folder:
        Path("photos").mkdir()
    assert outcomes(archive.index("photos")) == {"photos": "failed"} and archive.count() == 6
    assert archive.search("box.png")[0].confidence > 0.5


def test_a_bad_file_stops_no_other_and_is_tried_again(archive):
    Path("photos/0.jpg").write_text("no picture")
    Path("photos/bad.mp4").write_text("no video")
    whole = write_video(Path("photos/cut.mp4"), pan(100), codec="mjpeg", container_options={"movflags": "faststart"})
    whole.write_bytes(whole.read_bytes()[: whole.stat().st_size // 2])
    shutil.copy("box.png", "photos/z.png")
    first = viewmatch("index", "a.index", "photos")
    assert (first.status, first.out, len(first.messages)) == (1, "a.index: 1 file added, 5 unchanged, 3 failed\n", 3)
    assert viewmatch("index", "a.index", "photos").messages == first.messages
    found = {Path(hit.source).name for hit in archive.search("box.png", top=50)}
    assert "cut.mp4" in found and "0.jpg" not in found


def test_a_video_keeps_its_interval_until_another_is_given(archive, monkeypatch):
    monkeypatch.setattr(indexing, "FRAMES_PER_TASK", 50)
    write_video("walk.mp4", pan(200), options={"g": "10"})
    assert archive.index("walk.mp4", every=2)[0].pictures == 4
    assert archive.index("walk.mp4")[0].outcome == "unchanged"
    assert archive.index("walk.mp4", every=1)[0][1:3] == ("renewed", 8)
    assert viewmatch("index", "a.index", "walk.mp4", "--every", 0).status == 2


def test_a_kill_loses_no_finished_file(archive):
    for number in range(300):
        shutil.copy("photos/0.jpg", f"photos/copy-{number}.jpg")
    with subprocess.Popen(
        [*PROGRAM, "index", "b.index", "photos", "--json", "--jobs", "1"], stdout=subprocess.PIPE
    ) as job:
        finished = {json.loads(job.stdout.readline())["source"] for _ in range(20)}
        job.kill()
    again = Archive("b.index").index("photos", jobs=1)
    assert finished <= {result.source for result in again if result.outcome == "unchanged"}
    assert again[-1].outcome == "added" and Archive("b.index").count() == 306


def test_even_noise_stays_within_40_kilobytes(tmp_path):
    for number in range(20):
        noise = np.random.default_rng(number).integers(256, size=(160, 200, 3), dtype=np.uint8)
        save(tmp_path / f"{number}.bmp", noise.repeat(3, axis=0).repeat(3, axis=1))
    Archive(tmp_path / "a.index").index(tmp_path)
    assert (tmp_path / "a.index").stat().st_size < 20 * 40_000


def test_a_read_only_index_answers_and_is_not_changed(archive):
    Path("a.index").chmod(0o444)
    assert archive.search("box.png") and outcomes(archive.index("photos")) == {}
    with pytest.raises(ArchiveError, match="read-only"):
        archive.index("box.png")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("PRAGMA user_version = 2", "upgrade viewmatch"),
        ("PRAGMA application_id = 5", "not an index"),
        ("CREATE TRIGGER t AFTER INSERT ON files BEGIN DELETE FROM details; END", "tables are not"),
        ("UPDATE summaries SET data = zeroblob(20) WHERE id = 2", "checksum"),
        ("UPDATE details SET data = zeroblob(99) WHERE id = 2", "checksum"),
        ("UPDATE files SET name = x'41' WHERE id = 2", "checksum"),
        ("UPDATE files SET pictures = 1e15 WHERE id = 2", "do not fit"),
        ("DELETE FROM summaries WHERE id = 2", "missing"),
    ],
)
def test_a_damaged_or_foreign_file_is_refused_and_left_as_it_is(archive, change, words):
    with closing(sqlite3.connect("a.index")) as connection, connection:
        connection.execute(change)
    content = Path("a.index").read_bytes()
    for command in ("index", "search"):
        outcome = viewmatch(command, "a.index", "box.png")
        assert outcome.status == 1 and words in outcome.err
    assert Path("a.index").read_bytes() == content


def test_no_other_file_is_taken_for_an_index(archive):
    with Gallery("things.gallery") as gallery:
        gallery.teach("box.png", "box")
    for name in ("things.gallery", "box.png", "photos"):
        assert "not an index" in viewmatch("index", name, "photos").err
    assert "does not exist" in viewmatch("search", "b.index", "box.png").err
    assert viewmatch("index", "b.index", "gone").status == 1 and not Path("b.index").exists()
