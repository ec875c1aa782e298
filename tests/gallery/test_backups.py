"""Copying a gallery that is in use, and putting the copy back after a crash."""

import os
import resource
import shutil
import signal
import sqlite3
from contextlib import closing
from itertools import count
from pathlib import Path, PureWindowsPath

import pytest
from command_line import viewmatch
from thumbnail_method import forked, noise, succeeds

from viewmatch import Gallery, GalleryError
from viewmatch.gallery import files
from viewmatch.gallery.database import Database


def labels(path):
    with Gallery(path, create=False) as gallery:
        found = [view.label for view in gallery.views()]
    files.check_whole(path)
    return found


def crash(path):
    """Leave the file torn, with the journal that mends it."""

    def write_and_die():
        connection = sqlite3.connect(path, isolation_level=None)
        connection.executescript(
            "PRAGMA cache_size = 1; BEGIN; DELETE FROM views; DELETE FROM pictures;"
            "INSERT INTO pictures VALUES (99, zeroblob(900000), x'00')"
        )
        os._exit(0)

    assert succeeds(forked(write_and_die)) and Path(f"{path}-journal").exists()


@pytest.mark.parametrize("put", [shutil.move, shutil.copyfile])
@pytest.mark.parametrize("is_open", [False, True])
@pytest.mark.parametrize("backup", ["older", "newer", "format 1"])
def test_a_backup_put_beside_the_journal_of_a_crash_stays_whole(taught, put, is_open, backup):
    copy = taught.with_name("copy")
    shutil.copyfile(Path(__file__).parent / "fixtures/format-1.gallery" if backup == "format 1" else taught, copy)
    with Gallery(copy if backup == "newer" else taught) as changed:
        changed.teach(noise(9), "later")
    expected = labels(copy)
    with Gallery(taught) as running:
        if not is_open:
            running.close()
        crash(taught)
        put(copy, taught)
        assert not is_open or [view.label for view in running.views()] == expected
    assert labels(taught) == expected and not Path(f"{taught}-journal").exists()


def test_the_journal_still_mends_the_file_that_it_belongs_to(taught):
    before = taught.read_bytes()
    crash(taught)
    assert taught.read_bytes() != before
    assert len(labels(taught)) == 6 and taught.read_bytes() == before


def test_a_read_only_backup_beside_a_journal_is_refused_untouched(taught):
    before = taught.read_bytes()
    crash(taught)
    taught.write_bytes(before)
    taught.chmod(0o444)
    with pytest.raises(GalleryError, match="interrupted"):
        Gallery(taught)
    assert taught.read_bytes() == before


def test_each_backup_of_a_gallery_that_is_being_taught_is_whole(taught):
    def teach():
        with Gallery(taught) as gallery:
            for seed in range(6, 40):
                gallery.teach(noise(seed, 90, 90), f"thing {seed}")

    process, copy, sizes = forked(teach), taught.with_name("copy"), []
    with Gallery(taught) as gallery:
        while not sizes or (sizes[-1] < 40 and not process.exitcode):
            gallery.backup(copy, force=True)
            sizes.append(len(found := labels(copy)))
            assert found == [f"thing {seed}" for seed in range(len(found))]
    assert succeeds(process) and set(taught.parent.iterdir()) == {taught, copy}


def test_a_backup_replaces_a_file_only_by_force_and_only_with_a_sound_copy(taught):
    def on_a_full_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, resource.RLIM_INFINITY))
        assert "disk is full" in viewmatch("backup", taught, copy, "--force").err

    taught.chmod(0o600)
    copy = taught.with_name("copy")
    assert viewmatch("backup", taught, copy).status == 0 and copy.stat().st_mode == taught.stat().st_mode
    before = copy.read_bytes()
    assert "--force" in viewmatch("backup", taught, copy).err
    assert "itself" in viewmatch("backup", taught, taught, "--force").err
    assert "cannot write" in viewmatch("backup", taught, taught.parent / "absent/copy").err
    assert succeeds(forked(on_a_full_disk))
    with closing(sqlite3.connect(taught)) as connection:
        connection.executescript("UPDATE pictures SET data = x'00' WHERE id = 2")
    assert "damaged" in viewmatch("backup", taught, copy, "--force").err
    assert copy.read_bytes() == before and set(taught.parent.iterdir()) == {taught, copy}


def test_a_forget_killed_at_any_statement_keeps_the_views_or_no_trace(taught, monkeypatch):
    def forget_and_die_at(last):
        statements, open_plainly = count(), Database._open

        def open_fatally(self, mode):
            connection = open_plainly(self, mode)
            # Every deleted byte now stays until the file is written anew, as otherwise only stray copies do.
            connection.executescript("PRAGMA secure_delete = OFF; PRAGMA cache_size = 1")
            connection.set_trace_callback(lambda _: next(statements) == last and os.kill(os.getpid(), signal.SIGKILL))
            return connection

        monkeypatch.setattr(Database, "_open", open_fatally)
        Gallery(taught).forget("thing 3")

    before, finished_later = taught.read_bytes(), 0
    for last in count():
        taught.write_bytes(before)
        is_done = succeeds(forked(forget_and_die_at, last))
        had_traces = b"thing 3" in taught.read_bytes()
        if "thing 3" not in labels(taught):
            assert not any(b"thing 3" in file.read_bytes() for file in taught.parent.iterdir())
            finished_later += had_traces
        if is_done:
            break
    assert finished_later


@pytest.mark.filterwarnings("ignore:pathlib.PurePath.as_uri")  # Only this test has a path that is not a `Path`.
def test_a_unc_path_makes_a_uri_without_a_host(taught):
    assert files.uri(PureWindowsPath(r"\\nas\share\a b"), "mode=ro") == "file:////nas/share/a%20b?mode=ro"
    assert files.uri(PureWindowsPath(r"C:\a"), "mode=ro") == "file:///C:/a?mode=ro"
    # Linux reads //tmp/x as /tmp/x, so SQLite can show here that it takes such a URI.
    with closing(sqlite3.connect(files.uri(PureWindowsPath(f"/{taught}"), "mode=ro"), uri=True)) as connection:
        assert connection.execute("SELECT count(*) FROM views").fetchone() == (6,)
