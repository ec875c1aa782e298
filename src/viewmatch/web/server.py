"""Listening on a port, with or without TLS, until interrupted."""

import re
import socket
import ssl
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import uvicorn

from viewmatch.errors import UsageError, ViewmatchError
from viewmatch.web.app import create_app
from viewmatch.web.guards import MEGABYTE, Access
from viewmatch.web.service import Service

LOOPBACK = "127.0.0.1"
EVERY_ADDRESS = ("", "0.0.0.0", "::")


def choose_access(host: str | None, allowed: Sequence[str], max_megabytes: int, token: str | None) -> Access:
    """Only a server that cannot be reached from elsewhere may go without a token."""
    if token is None and (allowed or host not in (None, LOOPBACK, "::1", "localhost")):
        raise UsageError("--no-token is for the loopback address only, so it goes with no --allow-host or other --host")
    if wrong := [name for name in allowed if not re.fullmatch(r"[A-Za-z0-9._-]+", name)]:
        raise UsageError(f"--allow-host takes a name without scheme or port, such as lab.example, not {wrong[0]!r}")
    names = list(allowed)
    if host is not None and token is not None:
        names += [host, socket.gethostname(), f"{socket.gethostname()}.local"]
    return Access(token, frozenset(name.lower() for name in names), max_megabytes * MEGABYTE)


def load_certificate(certificate: Path | None, key: Path | None) -> ssl.SSLContext | None:
    if certificate is None and key is None:
        return None
    if certificate is None or key is None:
        raise UsageError("--cert and --key go together")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key)
    except OSError as error:
        cause = "they are not a certificate and its key in PEM form" if isinstance(error, ssl.SSLError) else None
        raise ViewmatchError(f"cannot use {certificate} and {key}: {cause or error.strerror}") from error
    return context


def listen(host: str | None, port: int) -> socket.socket:
    host = LOOPBACK if host is None else host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:  # A name that cannot be encoded is a TypeError.
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0].lower()
        raise ViewmatchError(f"cannot listen on {host}, port {port}: {cause}") from error
    # Connections inherit this. Without it, the body of each answer waits until its header is acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def page_address(host: str | None, port: int, secure: bool, token: str | None) -> str:
    name = LOOPBACK if host is None else socket.gethostname() if host in EVERY_ADDRESS else host
    name = f"[{name}]" if ":" in name else name
    return f"{'https' if secure else 'http'}://{name}:{port}/" + (f"?token={quote(token, safe='')}" if token else "")


def run(service: Service, access: Access, listener: socket.socket, tls: ssl.SSLContext | None) -> None:
    config = uvicorn.Config(
        create_app(service, access),
        lifespan="off",
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        ws_max_size=access.max_upload,
        ws_per_message_deflate=False,  # Pictures are compressed already.
        timeout_graceful_shutdown=5,
        ssl_context_factory=(lambda *_: tls) if tls else None,
    )
    service.warm_up()
    # Uvicorn finishes the requests under way, then raises the interrupt again.
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
