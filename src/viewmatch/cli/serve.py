"""`viewmatch serve`: the web page and the HTTP API."""

import os
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from viewmatch.cli.options import GalleryArgument, JobsOption
from viewmatch.cli.output import print_line, say
from viewmatch.errors import UsageError

TOKEN_VARIABLE = "VIEWMATCH_TOKEN"


def serve(
    gallery: GalleryArgument,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="The port. 0 picks a free one.")] = 8000,
    host: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS", help="The address to listen on, such as 0.0.0.0.", show_default="this machine only"
        ),
    ] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Also accept this host name, such as a proxy's.")
    ] = None,
    no_token: Annotated[
        bool, typer.Option("--no-token", help="Require no token: any user of this machine can change the gallery.")
    ] = False,
    cert: Annotated[Path | None, typer.Option(metavar="FILE", help="Serve HTTPS with this PEM certificate.")] = None,
    key: Annotated[Path | None, typer.Option(metavar="FILE", help="The certificate's private key.")] = None,
    max_upload: Annotated[int, typer.Option(min=1, metavar="MB", help="The largest upload, in megabytes.")] = 32,
    jobs: JobsOption = None,
) -> None:
    """Serve a web page and an HTTP API for teaching and recognising.

    Every request needs a token. Set it in VIEWMATCH_TOKEN, or use the generated one in the printed address.

    Examples:
      viewmatch serve things.gallery
      viewmatch serve things.gallery --host 0.0.0.0 --cert cert.pem --key key.pem
    """
    from viewmatch.gallery import Gallery
    from viewmatch.web import server
    from viewmatch.web.service import Service

    given = None if no_token else _given_token()
    access = server.choose_access(host, allow_host or [], max_upload, None if no_token else given or _kept_token())
    tls = server.load_certificate(cert, key)
    with Gallery(gallery) as opened, closing(Service(opened, jobs)) as service, server.listen(host, port) as listener:
        say(f"Serving {gallery} until Ctrl-C. Open this address in a browser:")
        # A token that the user chose may be a secret used elsewhere, so it is never printed.
        print_line(server.page_address(host, listener.getsockname()[1], bool(tls), None if given else access.token))
        if given:
            say(f"The page will ask for the token, which is the value of {TOKEN_VARIABLE}.")
        if host is not None and not tls:
            say("Without --cert and --key nothing is encrypted, and browsers elsewhere will not offer their camera.")
        server.run(service, access, listener, tls)


def _given_token() -> str | None:
    from viewmatch.web.token import PRINTABLE

    token = os.environ.get(TOKEN_VARIABLE)
    if token and not PRINTABLE.fullmatch(token):
        raise UsageError(f"{TOKEN_VARIABLE} must be printable ASCII without spaces, since it travels in a header")
    return token or None


def _kept_token() -> str:
    from viewmatch.web.token import kept_token, new_token

    file = Path(typer.get_app_dir("viewmatch"), "token")
    try:
        return kept_token(file)
    except OSError as error:
        say(f"The token lasts for this run only, since {file} cannot keep it ({error.strerror}).")
        return new_token()
