"""Building the HTML of the reports. Every string that is not marked as `Html` is escaped."""

from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence
from html import escape
from importlib.resources import files
from typing import TypeVar

Listed = TypeVar("Listed")
UNFOLDED = 12
MAX_SHOWN = 1000
"""The most rows in any list. With more, the page would be too large to open."""


class Html(str):
    """Markup that is safe as it stands."""


def tag(name: str, /, *children: object, **attributes: str) -> Html:
    """An element. `name` may carry a class, as in `p.note`."""
    element, _, style = name.partition(".")
    written = "".join(f' {key}="{escape(value)}"' for key, value in ({"class": style} | attributes).items() if value)
    if element in ("img", "meta"):
        return Html(f"<{element}{written}>")
    content = "".join(child if isinstance(child, Html) else escape(str(child)) for child in children)
    return Html(f"<{element}{written}>{content}</{element}>")


def image(content: bytes, description: str, media_type: str = "image/jpeg") -> Html:
    return tag("img", src=f"data:{media_type};base64,{b64encode(content).decode()}", alt=description)


def table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> Html:
    head = tag("thead", tag("tr", *(tag("th", title) for title in header)))
    return tag("table", head, tag("tbody", *(tag("tr", *(tag("td", cell) for cell in row)) for row in rows)))


def card(title: str, explanation: str, *content: Html) -> Html:
    return tag("section", tag("h2", title), tag("p", explanation), *content)


def folded(rows: Sequence[Listed], show: Callable[[Sequence[Listed]], Html], first: int = UNFOLDED) -> Iterator[Html]:
    """The first few rows, and the others behind a click."""
    yield show(rows[:first])
    if rest := rows[first:MAX_SHOWN]:
        left_off = f" (another {len(rows) - MAX_SHOWN:,} are left off)" if len(rows) > MAX_SHOWN else ""
        yield tag("details", tag("summary", f"{len(rest):,} more{left_off}"), show(rest))


def page(title: str, body: Html) -> str:
    """A whole page in the style of the reports, which can run no script and load no other file."""
    policy = {
        "http-equiv": "Content-Security-Policy",
        "content": "default-src 'none'; img-src data:; style-src 'unsafe-inline'",
    }
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", **policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", Html(files("viewmatch.evaluation").joinpath("report.css").read_text("utf-8"))),
    )
    return "<!doctype html>\n" + tag("html", head, body, lang="en")


def encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")  # A file's name may not be valid Unicode.
