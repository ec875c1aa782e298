"""HTML in which text stays text: whatever is not itself `Html` is escaped."""

from base64 import b64encode
from collections.abc import Iterable
from html import escape
from importlib.resources import files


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
