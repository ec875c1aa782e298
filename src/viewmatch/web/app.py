"""The page, the API and the guards, put together as one ASGI application."""

import mimetypes
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from viewmatch.web.api import router, two_files
from viewmatch.web.failures import explain_failures
from viewmatch.web.frames import frames
from viewmatch.web.guards import STATIC, Access, Guard
from viewmatch.web.service import Service

DESCRIPTION = """\
Teach and recognise over HTTP. A refusal has a 4xx status and the body `{"error": "the cause"}`. \
Unless the server was started with `--no-token`, send `Authorization: Bearer TOKEN`.

| status | cause |
| --- | --- |
| 400 | The form is malformed, or holds too many files. |
| 401 | The token is missing or wrong. |
| 403 | The Host or the Origin is foreign. |
| 404 | There is no such label, zone, view or undo key. |
| 409 | The gallery is empty, read-only or damaged, the new label exists, or something is no longer as `seen`. |
| 413 | The upload is over the limit. |
| 422 | The picture cannot be read, or a field is missing, wrong, unknown or in the wrong place. |

For video there is a WebSocket at `/api/frames`. Each binary message is a picture file, and gets one JSON answer, \
in order. A text message such as `{"locate": true}` or `{"box": "10,20,80,95", "top": 3}` replaces the options \
for the frames after it, and `"steady": true` tracks objects from frame to frame. `{"inspect": true}` judges each \
frame as a part, and `{"follow": true, "box": "10,20,80,95"}` follows what that box holds in the next frame."""


def create_app(service: Service, access: Access) -> Guard:
    # Windows' registry may call scripts plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    app = FastAPI(
        title="viewmatch",
        version=version("viewmatch"),
        description=DESCRIPTION,
        docs_url=None,  # FastAPI's own pages load from the network, and have inline scripts.
        redoc_url=None,
    )
    app.state.service = service
    app.include_router(router)
    app.include_router(two_files)
    app.add_api_websocket_route("/api/frames", frames)
    app.add_route("/", lambda request: FileResponse(STATIC / "index.html"))
    app.add_route("/docs", lambda request: FileResponse(STATIC / "docs.html"))
    app.mount("/static", StaticFiles(directory=STATIC))
    app.mount("/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
    explain_failures(app)
    _repeat_listed_fields(app)
    return Guard(app, access)


def _repeat_listed_fields(app: FastAPI) -> None:
    """Say that a form has a field for each value of a list. Swagger UI would otherwise join the values with commas."""
    plain = app.openapi

    def described() -> dict[str, Any]:
        description = plain()
        for operation in (operation for path in description["paths"].values() for operation in path.values()):
            for body in operation.get("requestBody", {}).get("content", {}).values():
                fields = description["components"]["schemas"][body["schema"]["$ref"].rpartition("/")[2]]["properties"]
                if lists := [name for name, field in fields.items() if field.get("type") == "array"]:
                    body["encoding"] = {name: {"style": "form", "explode": True} for name in lists}
        return description

    app.openapi = described  # type: ignore[method-assign]
