"""Every failure becomes a status and `{"error": cause}`."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from viewmatch.errors import GalleryError, ViewmatchError
from viewmatch.gallery.store import MissingView
from viewmatch.web.guards import error_response


def explain_failures(app: FastAPI) -> None:
    for kind in (HTTPException, RequestValidationError, ViewmatchError):
        app.add_exception_handler(kind, _respond)


def describe(error: Exception, gallery: Path) -> str:
    """The message of an error for a client: without the gallery's path, and in valid Unicode, as JSON needs."""
    message = str(error)
    if isinstance(error, GalleryError):
        message = re.sub(
            f"(^|: ){re.escape(str(gallery))} (?=is |has |was |cannot |lacks |does )", r"\1the gallery ", message
        )
    return message.encode(errors="backslashreplace").decode()


def describe_invalid(errors: Sequence[Mapping[str, Any]]) -> str:
    """Pydantic's first few complaints, without the offending values, which may be huge."""
    complaints = []
    for error in errors[:3]:
        field = [part for part in error["loc"] if isinstance(part, str)] or ["the settings"]
        cause = "there is no such field" if error["type"] == "extra_forbidden" else error["msg"]
        cause = cause.removeprefix("Value error, ")
        complaints.append(f"{field[-1]:.40}: {cause[0].lower()}{cause[1:]}")
    return "; ".join(complaints)


async def _respond(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return error_response(error)
    if isinstance(error, RequestValidationError):
        return error_response(HTTPException(422, describe_invalid(error.errors())))
    status = 404 if isinstance(error, MissingView) else 409 if isinstance(error, GalleryError) else 422
    return error_response(HTTPException(status, describe(error, request.app.state.service.gallery.path)))
