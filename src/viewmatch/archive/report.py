"""The hits of searches as one page of HTML, with its pictures inside it, and no script."""

import os
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from PIL import Image

from viewmatch.archive.description import read_thumbnail
from viewmatch.archive.hits import Hit
from viewmatch.archive.many import Searched
from viewmatch.archive.searching import SHOWN
from viewmatch.drawing.annotate import draw_box
from viewmatch.evaluation.markup import Html, encoded, image, page, tag
from viewmatch.evaluation.thumbnails import jpeg, thumbnail
from viewmatch.media.frames import clock_text
from viewmatch.media.picture import Box
from viewmatch.media.writing import write_file

SURE, UNSURE = (64, 224, 160), (255, 214, 64)


def write_report(path: str | os.PathLike[str], results: Iterable[Searched], title: str, *, force: bool = False) -> None:
    """Write the page. Each thumbnail links to its file, and in a video to its time. Only `force` overwrites a file."""
    folder = Path(os.path.realpath(Path(path).parent))
    hint = "The best hit comes first, and a yellow box is an unsure one. Click a picture to open its file."
    header = tag("header", tag("p.brand", "viewmatch search"), tag("h1", title), tag("p", hint))
    body = tag("body", header, *(_section(result, folder) for result in results))
    write_file(path, encoded(page(f"{title}: search", body)), force)


def _section(result: Searched, folder: Path) -> Html:
    name = result.label or result.source
    sought = [] if result.picture is None else [image(thumbnail(result.picture), "What was sought")]
    heading = tag("div.sought", *sought, tag("h2", name, dir="auto"))
    if not result.hits:
        return tag("section", heading, tag("p", result.error or "The index is empty."))
    return tag("section", heading, tag("div.hits", *(_card(hit, folder) for hit in result.hits)))


def _card(hit: Hit, folder: Path) -> Html:
    drawing = Image.fromarray(read_thumbnail(hit.thumbnail))
    zoom = drawing.width / hit.size[0]
    draw_box(drawing, Box(*(zoom * number for number in hit.box)), SURE if hit.confidence >= SHOWN else UNSURE)
    address, caption = _address(hit.path, folder), f"{int(100 * hit.confidence)}%"
    if hit.start is not None and hit.end is not None:
        # A media fragment, at which a browser starts to play.
        address, caption = (
            f"{address}#t={max(hit.start, 0):.2f}",
            f"{caption} · {clock_text(hit.start)} to {clock_text(hit.end)}",
        )
    source = tag("p.source", tag("bdi", hit.source), title=hit.source)
    return tag("a", image(jpeg(drawing), hit.source), tag("strong", caption), source, href=address)


def _address(path: Path, folder: Path) -> str:
    """A link to the file. It is relative if the file lies below the page, so that both can be moved together."""
    if path.is_relative_to(folder):
        return quote(os.fsencode(path.relative_to(folder).as_posix()))
    return path.as_uri()
