import json
from html.parser import HTMLParser

import pytest
from brightness_method import patch

from viewmatch import ViewmatchError
from viewmatch.cli import main
from viewmatch.evaluation import evaluate


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, name, attributes):
        self.tags.append((name, dict(attributes)))

    def handle_data(self, text):
        self.text += text


def run(*arguments):
    return main(["evaluate", *map(str, arguments)])


def test_the_report_stands_alone_and_shows_each_mistake_beside_its_view(gallery, manifest, tmp_path):
    assert run(gallery.path, manifest, "--report", tmp_path / "out.html") == 0
    page = Page(tmp_path / "out.html")
    pictures = [attributes["alt"] for name, attributes in page.tags if name == "img"]
    assert pictures == ["The ROC curve", "The reliability plot", "dark", "light", "cat", "dark", "light", "light"]
    assert all(attributes.get("src", "data:").startswith("data:") for _, attributes in page.tags)
    assert not {"script", "link", "a"} & {name for name, _ in page.tags}


def test_a_label_stays_text_in_the_page_and_the_terminal(gallery, manifest, tmp_path, capsys):
    label = '"><script>[red]x'
    gallery.rename("light", label)
    manifest.write_text("path,label\n88.png,dark\n")
    assert run(gallery.path, manifest, "--report", tmp_path / "out.html") == 0
    page = Page(tmp_path / "out.html")
    assert label in page.text and "script" not in {name for name, _ in page.tags}
    assert f"dark with {label} (1)" in capsys.readouterr().out


def test_json_is_one_line_with_the_figures_of_the_python_call(gallery, manifest, capsys):
    assert run(gallery.path, manifest, "--json") == 0
    (line,) = capsys.readouterr().out.splitlines()
    assert json.loads(line) | {"median_ms": 0} == evaluate(gallery, manifest).to_json() | {"median_ms": 0}


def test_only_force_overwrites_a_report_and_nothing_overwrites_the_gallery(gallery, manifest, tmp_path):
    report = tmp_path / "out.html"
    report.write_text("mine")
    assert run(gallery.path, manifest, "--report", report) == 1
    with pytest.raises(ViewmatchError, match="exists"):
        evaluate(gallery, manifest).write_report(report)
    assert report.read_text() == "mine"
    assert run(gallery.path, manifest, "--report", gallery.path, "--force") == 2
    assert run(gallery.path, manifest, "--report", report, "--force") == 0
    assert "Reliability" in report.read_text()


def test_a_bad_source_is_named_and_the_rest_is_evaluated(gallery, manifest, capsys):
    assert run(gallery.path, "missing.jpg", manifest) == 1
    printed = capsys.readouterr()
    assert "missing.jpg: there is no such file" in printed.err
    assert "50.0%" in printed.out


def test_a_gallery_of_one_view_says_that_it_cannot_be_tested(gallery, tmp_path, capsys):
    gallery.teach(patch(40, 0), "only")
    assert run(gallery.path, "--report", tmp_path / "out.html") == 1
    assert "nothing could be tested" in capsys.readouterr().err
    assert "too few to test" in Page(tmp_path / "out.html").text


def test_a_published_method_has_no_reliability_and_no_unknowns(gallery, manifest):
    found = evaluate(gallery, manifest, method="p-channels", measure="ridge").to_json()
    assert (found["method"], found["reliability"], found["unknown"], found["false_accepts"]) == ("p-channels", [], 0, 1)
