"""Who may talk to the server, and how much they may send. One ASGI layer, outside everything else.

Only the page that asks for the token is served without it. An upload is refused as soon as its declared length, or the
bytes that have arrived, pass the limit. The WebSocket passes the same guards: a refused handshake gets 403, and a frame
over the limit closes the connection. The content security policy allows only the server's own scripts.
"""

import hmac
import ipaddress
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MEGABYTE = 1_000_000
STATIC = Path(__file__).parent / "static"

_HOST = re.compile(r"(?:\[(?P<bracketed>[0-9a-f:.]+)\]|(?P<plain>[a-z0-9._-]+))(?::\d+)?")
_PUBLIC = {"/static/base.css", "/static/icon.svg", "/static/locked.js"}
"""The files of the page that asks for the token, which are served without it."""
_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
        b"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    # A forgotten view must not live on in a browser's cache.
    (b"cache-control", b"no-store"),
]


@dataclass(frozen=True)
class Access:
    """Without a token the server answers to loopback names only; with one, also to any IP address and to `names`."""

    token: str | None
    names: frozenset[str]
    max_upload: int
    """Bytes in one request or one frame."""

    def owns(self, host: str) -> bool:
        """Whether a Host header means this server. Another site can point its own name here, but not an address."""
        if not (match := _HOST.fullmatch(host)):
            return False
        name = match["plain"] or match["bracketed"]
        try:
            return ipaddress.ip_address(name).is_loopback or self.token is not None
        except ValueError:
            return name == "localhost" or name in self.names


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self.app = app
        self.access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        connection = HTTPConnection(scope)
        added = list(_HEADERS)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *added]
            await send(message)

        try:
            self._check_site(connection)
            added += self._check_token(connection)
            self._check_size(int(connection.headers.get("content-length", 0)))
        except HTTPException as refusal:
            if scope["type"] == "websocket":
                await send({"type": "websocket.close"})  # Before the handshake, this is a 403.
            else:
                await _refusing(connection, refusal)(scope, receive, send_with_headers)
        else:
            await self.app(scope, self._counting(receive), send_with_headers)

    def _check_site(self, connection: HTTPConnection) -> None:
        headers = connection.headers
        host = headers.get("host", "").lower()
        if not self.access.owns(host):
            raise HTTPException(403, "the Host is not a name of this server; serve with --allow-host to add one")
        # A proxy may speak HTTPS to the browser and HTTP to us, but never the other way round.
        own = [f"https://{host}"] if _is_secure(connection) else [f"https://{host}", f"http://{host}"]
        if headers.get("origin", own[0]).lower() not in own:
            raise HTTPException(403, "the request comes from another Origin")
        # Browsers send no Origin for a picture or a script that another site embeds. A link to the page is harmless.
        if headers.get("sec-fetch-site") in ("cross-site", "same-site") and connection.scope["path"].startswith("/api"):
            raise HTTPException(403, "the request comes from another site")

    def _check_token(self, connection: HTTPConnection) -> list[tuple[bytes, bytes]]:
        """A token in the address becomes a cookie, since a page can put no header on a picture or a WebSocket."""
        if (token := self.access.token) is None or connection.scope["path"] in _PUBLIC:
            return []
        # Browsers share cookies between ports, and two servers on one machine must not overwrite each other's.
        cookie = f"viewmatch-{connection.scope['server'][1]}"
        scheme, _, bearer = connection.headers.get("authorization", "").partition(" ")
        if any(_equal(offered, token) for offered in _tokens_in_address(connection)):
            secure = "; Secure" * _is_secure(connection)
            value = f"{cookie}={quote(token, safe='')}; Path=/; HttpOnly; SameSite=Strict{secure}"
            return [(b"set-cookie", value.encode())]
        if _equal(bearer if scheme.lower() == "bearer" else unquote(connection.cookies.get(cookie, "")), token):
            return []
        message = (
            "the token is missing or wrong; send it as a Bearer token. It is the value of VIEWMATCH_TOKEN if the "
            "server was started with that, and otherwise follows ?token= in the address that the server printed"
        )
        raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})

    def _check_size(self, size: int) -> None:
        if size > self.access.max_upload:
            raise HTTPException(413, f"the upload is larger than the limit of {self.access.max_upload / MEGABYTE:g} MB")

    def _counting(self, receive: Receive) -> Receive:
        """A chunked upload declares no length, so its bytes are counted as they arrive."""
        size = 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            self._check_size(size)
            return message

        return counted


def error_response(refusal: HTTPException) -> JSONResponse:
    return JSONResponse({"error": refusal.detail}, refusal.status_code, refusal.headers)


def _refusing(connection: HTTPConnection, refusal: HTTPException) -> Response:
    """The response to a refused request: a page or plain text for a browser, and JSON for a program."""
    if connection.scope["path"].startswith("/api") or "text/html" not in connection.headers.get("accept", ""):
        return error_response(refusal)
    if refusal.status_code == 401:
        return FileResponse(STATIC / "locked.html", 401, refusal.headers)
    return PlainTextResponse(f"viewmatch refuses this: {refusal.detail}.", refusal.status_code)


def _tokens_in_address(connection: HTTPConnection) -> list[str]:
    """Programs escape a token. People paste it as it is, with any + or & or %, and browsers then escape its quotes."""
    pasted = connection.scope["query_string"].decode("latin-1").partition("token=")[2]
    return [connection.query_params.get("token", "").replace(" ", "+"), pasted, unquote(pasted)]


def _is_secure(connection: HTTPConnection) -> bool:
    return connection.scope["scheme"] in ("https", "wss")


def _equal(offered: str, token: str) -> bool:
    return hmac.compare_digest(offered.encode(), token.encode())
