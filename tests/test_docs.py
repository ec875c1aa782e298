"""The manual's examples run, its links lead somewhere, and it describes every type that the API returns."""

import inspect
import re
import shlex
import shutil
from functools import cached_property
from pathlib import Path
from typing import get_args, get_type_hints

import numpy as np
import pytest
from command_line import viewmatch
from PIL import Image
from video_files import write_video

from viewmatch import Archive, Gallery, batch, evaluation
from viewmatch.archive import search_many
from viewmatch.demo import circuit
from viewmatch.demo.part import TRUE_POSE, write_files
from viewmatch.demo.rendering import clutter, on_backdrop, paste, render
from viewmatch.errors import ViewmatchError
from viewmatch.gallery.watching import Watcher
from viewmatch.geometry.symmetry import Symmetry
from viewmatch.media.items import Item
from viewmatch.media.video import read_video
from viewmatch.recognition.method import Method
from viewmatch.recognition.probability_map import ProbabilityMap

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("examples"), ["path,label,yaw"]
    with Gallery(folder / "things.gallery") as gallery:
        for name in ("mug", "jar", "box"):
            (folder / "photos" / name).mkdir(parents=True)
            for yaw in (0, 30, 60):
                gallery.teach(on_backdrop(render(name, yaw)), name, pose={"yaw": yaw})
                Image.fromarray(on_backdrop(render(name, yaw + 10))).save(folder / "photos" / name / f"{yaw}.jpg")
                rows.append(f"photos/{name}/{yaw}.jpg,{name},{yaw + 10}")
    (folder / "photos.csv").write_text("\n".join(rows))
    shelf, hall = clutter(480, 360, 1), clutter(480, 160, 2)
    paste(shelf, render("mug", 20), (140, 180))
    paste(shelf, render("jar", 40), (340, 170))
    for name, pixels in {
        "mug": on_backdrop(render("mug", 0)),
        "query": on_backdrop(render("mug", 15)),
        "shelf": shelf,
    }.items():
        Image.fromarray(pixels).save(folder / f"{name}.jpg")
    write_files(folder)
    circuit.write_files(folder)
    write_video(folder / "walk.mp4", [np.ascontiguousarray(hall[:, 8 * step : 8 * step + 200]) for step in range(30)])
    write_video(folder / "turn.mp4", [on_backdrop(render("mug", yaw)) for yaw in range(0, 360, 15)])
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_of_a_page_run(page, files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "examples"))
    names = {}
    for language, code in examples(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        for line in code.splitlines() if language == "sh" else ():
            if line.startswith("viewmatch "):
                done = viewmatch(*shlex.split(line, comments=True)[1:])
                assert done.status == 0, f"{line}\n{done.err}"
    if page.name == "pose.md":
        assert names["found"].translation == pytest.approx(TRUE_POSE.translation, abs=3)
    if page.name == "objects.md":
        assert sorted(names["detections"]["class_name"]) == ["jar", "mug"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_of_a_page_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if heading:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def returned_by(function):
    # The gallery imports these two only for type checking.
    return get_type_hints(function, localns={"Symmetry": Symmetry, "ProbabilityMap": ProbabilityMap}).get("return")


def public_fields(kind):
    properties = inspect.getmembers(kind, lambda member: isinstance(member, property | cached_property))
    hints = get_type_hints(kind) | {
        name: returned_by(getattr(one, "fget", None) or one.func) for name, one in properties
    }
    return {name: hint for name, hint in hints.items() if not name.startswith("_")}


def classes_in(hint):
    if isinstance(hint, type) and hint.__module__.startswith("viewmatch."):
        yield hint
    for argument in get_args(hint):
        yield from classes_in(argument)


def test_every_type_that_the_api_returns_is_described_with_all_its_fields():
    functions = [search_many, read_video, Watcher.push]
    for owner in (Gallery, Archive, batch, evaluation):
        functions += [one for name, one in inspect.getmembers(owner, inspect.isfunction) if not name.startswith("_")]
    # An error, a method and a manifest's row are described as such, and not field by field.
    seen, waiting = {ViewmatchError, Method, Item}, [kind for one in functions for kind in classes_in(returned_by(one))]
    page, missing = (ROOT / "docs" / "types.md").read_text(encoding="utf-8"), []
    for kind in waiting:
        if kind not in seen:
            seen.add(kind)
            section = re.search(rf"^### `{kind.__name__}`(\n(?!#).*)*|^\| `{kind.__name__}` \|.*", page, re.M)
            assert section, f"{kind.__name__} is not described"
            for name, hint in public_fields(kind).items():
                waiting += classes_in(hint)
                missing += [f"{kind.__name__}.{name}"] * (f"`{name}`" not in section[0])
    assert not missing
    assert {"Picture", "Hit", "Candidate", "Advice"} <= {kind.__name__ for kind in seen}
