"""Windows' ways, acted out on any system."""

import errno
import io
import os
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from types import SimpleNamespace

import pytest
import typer.core
from command_line import viewmatch
from photo_folder import photo, save

from viewmatch import Gallery
from viewmatch.cli import app, main, windows


@pytest.fixture(autouse=True)
def on_windows(folder, monkeypatch):
    monkeypatch.setattr(windows, "is_windows", lambda: True)
    monkeypatch.setattr(typer.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(folder))


@pytest.mark.parametrize("label", ["*.jpg", "~", "$HOME", "%USERPROFILE%"])
def test_paths_are_expanded_and_labels_are_not(label, monkeypatch):
    save(Path("a[1].png"), photo("jar"))
    save(Path("a1.png"), photo("box"))
    call = ["teach", "~/new.gallery", "~/photos/mug/*.png", "a[1].png", "--label", label]
    monkeypatch.setattr(sys, "argv", ["viewmatch", *call])
    assert app.run() == 0
    with Gallery("new.gallery") as gallery:
        assert gallery.labels() == [(label, "object", 4)]
        assert gallery.teach(photo("jar"), label).outcome == "unchanged"


def test_a_pattern_that_matches_nothing_is_named():
    assert "*.gif: there is no such file" in viewmatch("teach", "new.gallery", "*.gif").err


def test_a_closed_pipe_ends_a_command_without_a_word():
    class ClosedPipe(io.StringIO):
        def write(self, text):
            raise OSError(errno.EINVAL, "Invalid argument")

    with redirect_stdout(ClosedPipe()), redirect_stderr(io.StringIO()) as err, pytest.raises(SystemExit, match="1"):
        main(["list", "things.gallery"])
    assert err.getvalue() == ""
