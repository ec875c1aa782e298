import re
from pathlib import Path

import numpy as np
import pytest
from command_line import viewmatch
from photo_folder import save
from PIL import Image
from video_files import write_video

from benchmarks.calibration.search import average_precision, questions
from viewmatch import Archive, Box, Gallery
from viewmatch.demo.rendering import clutter, on_backdrop, paste, render


def sure(hits):
    return sorted(hit.source for hit in hits if hit.confidence >= 0.5)


def test_a_thing_is_found_with_its_box_and_the_rest_follow(archive, pictures):
    hits = archive.search("box.png")
    assert sure(hits) == sorted(pictures[1]) and len(hits) == 6
    assert [hit.confidence for hit in hits] == sorted((hit.confidence for hit in hits), reverse=True)
    assert all(hit.box.overlap(Box(*pictures[1][hit.source])) > 0.7 for hit in hits[:2])
    assert archive.search("box.png", top=1) == hits[:1]


def test_a_box_asks_for_a_part_of_a_place(archive):
    best = archive.search("photos/3.jpg", box=(200, 100, 160, 140))[0]
    assert best.source == "photos/3.jpg" and best.box == pytest.approx((200, 100, 160, 140), abs=3)


def test_boxes_are_in_pixels_of_a_large_photo_held_upright(archive, pictures):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(pictures[0][1]).resize((3840, 2880)).rotate(90, expand=True).save("photos/big.jpg", exif=exif)
    archive.index("photos")
    (hit,) = (hit for hit in archive.search("box.png") if "big" in hit.source)
    assert hit.box.overlap(Box(*(8 * n for n in pictures[1]["photos/1.jpg"]))) > 0.7


@pytest.mark.parametrize("shape", [(8, 8), (8, 3000), (3000, 9), (300, 300)])
@pytest.mark.parametrize("most", [1, 256])
def test_blank_pictures_and_slivers_are_indexed_and_asked_without_a_sure_mistake(archive, shape, most):
    save(Path("photos/odd.png"), np.random.default_rng(0).integers(most, size=(*shape, 3), dtype=np.uint8))
    assert archive.index("photos")[-1].outcome == "added"
    hits = archive.search("photos/odd.png")
    assert len(hits) == 7 and set(sure(hits)) <= {"photos/odd.png"}


def test_the_command_prints_what_python_answers(archive):
    outcome = viewmatch("search", "a.index", "box.png", "gone.png", "--json", "--top", 3)
    assert outcome.status == 1 and outcome.records[1].keys() == {"source", "error"}
    assert outcome.records[0] == {"source": "box.png", "hits": [h.to_json() for h in archive.search("box.png", top=3)]}
    assert list(outcome.records[0]["hits"][0]) == ["source", "frame", "start", "end", "box", "confidence"]
    assert len(viewmatch("search", "a.index", "photos", "--json").records) == 6
    assert viewmatch("search", "a.index", "box.png").out.split()[:5] == ["query", "confidence", "source", "time", "box"]


def test_a_label_of_a_gallery_is_sought_by_its_views(archive, pictures):
    with Gallery("things.gallery") as gallery:
        for name, yaw in (("box", 180), ("box", 0), ("jar", 0)):
            gallery.teach(render(name, yaw, size=256), name)
        hits = archive.search_label(gallery, "box")
    assert sure(hits) == sorted(pictures[1]) and len(hits) == 6
    assert [row["label"] for row in viewmatch("search", "a.index", "things.gallery", "--json").records] == [
        "box",
        "jar",
    ]
    assert "no label 'cat'" in viewmatch("search", "a.index", "things.gallery", "--label", "cat").err
    assert viewmatch("search", "a.index", "box.png", "--label", "box").status == 2


SHOWN = {"box": [(2.2, 6.6), (13.0, 15.0)], "jar": [(8.4, 12.4)]}


def film(path, step):
    """18 seconds at five frames a second, from a camera that pans by `step` pixels a frame."""
    wall, things = clutter(480 + 90 * step, 360, 9), {name: render(name, 0, size=200) for name in SHOWN}
    frames = [np.array(wall[:, step * number : step * number + 480]) for number in range(90)]
    for number, frame in enumerate(frames):
        for name, ranges in SHOWN.items():
            if any(start <= number / 5 <= end for start, end in ranges):
                box = paste(frame, things[name], (200 + step * number // 3, 190))
        if number == 20:
            seen = frame, box
    write_video(path, frames, times=[200 * number for number in range(90)], options={"preset": "ultrafast"})
    return seen


@pytest.mark.parametrize("step", [0, 4])
def test_each_thing_in_a_video_has_its_seconds(tmp_path, step):
    frame, (left, top, width, height) = film(tmp_path / "walk.mp4", step)
    archive = Archive(tmp_path / "a.index")
    (indexed,) = archive.index(tmp_path / "walk.mp4")
    assert indexed.pictures == 7 if step == 0 else 18 <= indexed.pictures <= 26
    queries = [(name, on_backdrop(render(name, 5, size=256)), None) for name in SHOWN]
    # The background in a box around the thing is there all the time.
    for name, picture, box in [*queries, ("box", frame, (left, top, width, height))]:
        hits = sorted((hit for hit in archive.search(picture, box=box) if hit.confidence >= 0.5), key=lambda h: h.start)
        assert np.array([(hit.start, hit.end) for hit in hits]) == pytest.approx(np.array(SHOWN[name]), abs=1.5)
        assert all(hit.start <= hit.frame / 5 <= hit.end for hit in hits)


def test_a_small_and_unsure_thing_has_one_range_too(tmp_path):
    wall, thing = clutter(720, 360, 9), render("box", 0, size=80)
    frames = [np.array(wall[:, 20 * second : 20 * second + 480]) for second in range(12)]
    for frame in frames[3:9]:
        paste(frame, thing, (200, 190))
    write_video(tmp_path / "walk.mp4", frames, times=[1000 * second for second in range(12)])
    archive = Archive(tmp_path / "a.index")
    archive.index(tmp_path / "walk.mp4")
    best = archive.search(on_backdrop(render("box", 10, size=256)))[0]
    assert (best.start, best.end) == pytest.approx((3, 8), abs=1.5)


def test_a_long_range_does_not_hide_the_other_hits(archive, pictures):
    wall, frames = clutter(1100, 240, 8), []
    for number in range(130):
        frames.append(np.array(wall[:, 6 * number : 6 * number + 320]))
    thing = render("box", 5, size=200)
    for frame in frames:
        paste(frame, thing, (160, 120))
    write_video("long.mp4", frames, times=[1000 * number for number in range(130)], options={"preset": "ultrafast"})
    for number in range(20):
        save(Path(f"photos/other-{number}.jpg"), clutter(240, 180, 20 + number))
    archive.index(["photos", "long.mp4"])
    assert sure(archive.search("box.png", top=3)) == ["long.mp4", *sorted(pictures[1])]


def test_the_report_leads_to_the_files_and_keeps_names_as_text(archive, pictures):
    write_video("<b>a #1.mp4", [pictures[0][0]] * 30 + [pictures[0][1]] * 30)
    archive.index("<b>a #1.mp4")
    assert viewmatch("search", "a.index", "box.png", "--report", "hits.html").status == 0
    text = Path("hits.html").read_text()
    assert "<b>" not in text and "photos/1.jpg" in re.findall('href="(.*?)"', text)
    assert re.search(r'href="%3Cb%3Ea%20%231.mp4#t=1\.[23]', text)
    assert "--force" in viewmatch("search", "a.index", "box.png", "--report", "hits.html").err


def test_real_photographs_are_ranked_well(data, tmp_path):
    pictures, asked = questions(data, ["paintings", "beers"], most=12)
    archive = Archive(tmp_path / "a.index")
    archive.index(pictures, jobs=1)
    right = ([hit.path in question.relevant for hit in archive.search(question.path)] for question in asked)
    assert np.mean([average_precision(r, len(q.relevant)) for r, q in zip(right, asked, strict=True)]) > 0.92
