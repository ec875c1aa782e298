from pathlib import Path

import pytest
from command_line import viewmatch


def counts(gallery="things.gallery"):
    return {record["label"]: record["views"] for record in viewmatch("list", gallery, "--json").records}


def test_list_shows_the_labels_or_the_views_of_one(folder):
    assert viewmatch("list", "things.gallery", "--json").records[0] == {"label": "box", "kind": "object", "views": 3}
    assert viewmatch("list", "things.gallery").out.splitlines()[:2] == ["label  kind    views", "box    object  3"]
    assert viewmatch("list", "things.gallery", "jar").out.splitlines()[2].split()[:4] == [
        "5",
        "jar",
        "object",
        "yaw=30",
    ]


def test_rename_merges_only_by_force(folder):
    assert viewmatch("rename", "things.gallery", "mug", "[bold]cup").status == 0
    assert "[bold]cup" in viewmatch("list", "things.gallery").out
    refused = viewmatch("rename", "things.gallery", "jar", "box")
    assert (refused.status, counts()["jar"]) == (1, 3)
    assert "--force" in refused.err
    assert viewmatch("rename", "things.gallery", "jar", "box", "--force").status == 0
    assert counts() == {"[bold]cup": 3, "box": 6}


def test_forget_takes_a_label_or_single_views(folder):
    assert viewmatch("forget", "things.gallery", "jar").out == "things.gallery: 3 views forgotten\n"
    assert viewmatch("forget", "things.gallery", "--view", 1, "--view", 7, "--view", 1).status == 0
    assert viewmatch("forget", "things.gallery", "mug", "--view", 8).status == 0
    assert counts() == {"box": 2, "mug": 1}


@pytest.mark.parametrize(
    "call", ["forget cup", "forget --view 1 --view 99", "forget mug --view 1", "rename cup pot", "list cup"]
)
def test_what_is_not_in_the_gallery_gets_one_line_and_changes_nothing(folder, call):
    command, *rest = call.split()
    outcome = viewmatch(command, "things.gallery", *rest)
    assert (outcome.status, outcome.out, len(outcome.messages)) == (1, "", 1)
    assert counts() == {"box": 3, "jar": 3, "mug": 3}


def test_an_emptied_gallery_lists_nothing_and_answers_nothing(folder):
    for label in counts():
        viewmatch("forget", "things.gallery", label)
    assert viewmatch("list", "things.gallery", "--json")[:2] == (0, "")
    outcome = viewmatch("recognize", "things.gallery", "photos", "--explain", "why")
    assert (outcome.status, outcome.messages) == (1, ["error: things.gallery has no views; teach it something first"])
    assert not Path("why").exists()


def test_an_export_teaches_an_equal_gallery_and_is_overwritten_only_by_force(folder):
    viewmatch("rename", "things.gallery", "mug", "=1+1")
    viewmatch("rename", "things.gallery", "jar", "../x")
    assert viewmatch("export", "things.gallery", "out").status == 0
    assert viewmatch("teach", "copy.gallery", "out/manifest.csv").status == 0
    for call in (["list", "../x"], ["list", "=1+1"], ["recognize", "query.jpg"]):
        original, copy = (viewmatch(call[0], name, call[1], "--json") for name in ("things.gallery", "copy.gallery"))
        assert copy.records == original.records != []
    assert viewmatch("export", "things.gallery", "out").status == 1
    assert viewmatch("export", "things.gallery", "out", "--force").status == 0
