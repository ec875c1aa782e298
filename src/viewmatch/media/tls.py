"""Choosing which TLS certificates a stream may have, and explaining why one was refused.

A camera's own certificate is accepted at any address; an authority's, only for the hosts that it has signed.
"""

import os
import socket
import ssl
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from viewmatch.errors import UsageError

Trust = str | os.PathLike[str] | None
"""A PEM file with a camera's own certificate or its authority's, or "any" to check nothing. None is the system's."""

_PORTS = {"https": 443, "rtsps": 322, "rtmps": 443}
_DEBIAN_AUTHORITIES = Path("/etc/ssl/certs/ca-certificates.crt")


def tls_options(url: str, trust: Trust, timeout: float) -> dict[str, str]:
    """FFmpeg's options for the check. Left to itself, FFmpeg 8 checks nothing, and 9 does."""
    if trust == "any":
        return {"tls_verify": "0"}
    options = {"tls_verify": "1"}
    if file := _trusted_file(trust):
        options["ca_file"] = file
    if trust is not None and (name := _own_name(url, trust, timeout)):
        options["verifyhost"] = name
    return options


def certificate_fault(url: str, trust: Trust, timeout: float) -> str | None:
    """What is wrong with the server's certificate, if anything. FFmpeg calls every such fault an input/output error."""
    if trust == "any":
        return None
    try:
        with _handshake(url, _context(trust), timeout):
            return None
    except ssl.SSLCertVerificationError as error:
        return (
            f"its certificate is not trusted ({error.verify_message.rstrip('.')}); "
            "give a camera's own as --trust FILE.pem, or check nothing with --trust any"
        )
    except (OSError, ValueError):
        return None


def _trusted_file(trust: Trust) -> str | None:
    if trust is not None:
        return os.fspath(trust)
    if sys.platform != "linux":
        return None
    # PyAV's wheels look for the system's authorities only where Red Hat keeps them.
    return ssl.get_default_verify_paths().cafile or (str(_DEBIAN_AUTHORITIES) if _DEBIAN_AUTHORITIES.exists() else None)


def _own_name(url: str, trust: str | os.PathLike[str], timeout: float) -> str | None:
    """The name in the server's certificate, if that very certificate is the trusted one.

    A camera's own is rarely made out to the address at which it is reached, and needs no name to identify it.
    """
    context = _context(trust)
    context.check_hostname = False
    with suppress(OSError, ValueError), _handshake(url, context, timeout) as connection:
        shown = ssl.DER_cert_to_PEM_cert(connection.getpeercert(binary_form=True) or b"")
        if b"".join(shown.encode().split()) in b"".join(Path(trust).read_bytes().split()):
            fields: Any = connection.getpeercert()
            names = [name for kind, name in fields.get("subjectAltName", ()) if kind in ("DNS", "IP Address")]
            names += [name for part in fields["subject"] for key, name in part if key == "commonName"]
            return next(iter(names), None)
    return None


def _context(trust: Trust) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=_trusted_file(trust))
    except OSError as error:
        cause = "it is not a certificate in PEM format" if isinstance(error, ssl.SSLError) else error.strerror
        raise UsageError(f"{_trusted_file(trust)} cannot be trusted: {cause}") from None
    context.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN  # As in FFmpeg, any certificate in the file ends a chain.
    return context


@contextmanager
def _handshake(url: str, context: ssl.SSLContext, timeout: float) -> Iterator[ssl.SSLSocket]:
    """A connection on which nothing is sent. A URL without TLS is a `ValueError`."""
    parts = urlsplit(url)
    if parts.scheme not in _PORTS or not parts.hostname:
        raise ValueError
    with (
        socket.create_connection((parts.hostname, parts.port or _PORTS[parts.scheme]), timeout) as plain,
        context.wrap_socket(plain, server_hostname=parts.hostname) as connection,
    ):
        yield connection
