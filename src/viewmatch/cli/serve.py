"""`viewmatch serve`: the web page and the HTTP API."""

import os
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from viewmatch.cli.options import GalleryArgument, JobsOption
from viewmatch.cli.output import print_line, say


def serve(
    gallery: GalleryArgument,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="The port; 0 takes a free one.")] = 8000,
    host: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS",
            help="Listen here, such as 0.0.0.0, and require a token: VIEWMATCH_TOKEN, or a new one that is printed.",
            show_default="this machine only",
        ),
    ] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Also answer to this name, and require a token.")
    ] = None,
    cert: Annotated[Path | None, typer.Option(metavar="FILE", help="Speak HTTPS with this PEM certificate.")] = None,
    key: Annotated[Path | None, typer.Option(metavar="FILE", help="The certificate's private key.")] = None,
    max_upload: Annotated[int, typer.Option(min=1, metavar="MB", help="The largest upload, in megabytes.")] = 32,
    jobs: JobsOption = None,
) -> None:
    """Teach and recognise in the browser, and over HTTP.

    Examples:
      viewmatch serve things.gallery
      viewmatch serve things.gallery --host 0.0.0.0 --cert cert.pem --key key.pem
    """
    from viewmatch.gallery import Gallery
    from viewmatch.web import server
    from viewmatch.web.service import Service

    access = server.choose_access(host, allow_host or [], max_upload)
    tls = server.load_certificate(cert, key)
    with Gallery(gallery) as opened, closing(Service(opened, jobs)) as service, server.listen(host, port) as listener:
        # A token of the user's own stays out of the logs.
        own_token = bool(os.environ.get(server.TOKEN_VARIABLE))
        say(f"Serving {gallery} until Ctrl-C. Open this address in a browser:")
        print_line(server.page_address(host, listener.getsockname()[1], bool(tls), None if own_token else access.token))
        if own_token:
            say(f"Add ?token= and the value of {server.TOKEN_VARIABLE} to it.")
        if host is not None and not tls:
            say("Without --cert and --key nothing is encrypted, and browsers elsewhere will not offer their camera.")
        server.run(service, access, listener, tls)
