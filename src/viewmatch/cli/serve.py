"""`viewmatch serve`: the web page and the HTTP API."""

from pathlib import Path
from typing import Annotated

import typer


def serve(gallery: Annotated[Path, typer.Argument(help="The gallery file.")], port: int = 8000) -> None:
    """Teach and recognise in the browser, and over HTTP."""
    from viewmatch.web.server import run

    run(gallery, port=port)
