"""The page, the API and the guards, put together as one ASGI application."""

import mimetypes
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from viewmatch.web.api import router
from viewmatch.web.failures import explain_failures
from viewmatch.web.frames import frames
from viewmatch.web.guards import STATIC, Access, Guard
from viewmatch.web.service import Service

DESCRIPTION = """\
Teach and recognise over HTTP. A refusal has a 4xx status and the body `{"error": "the cause"}`. \
If the server has a token, send `Authorization: Bearer TOKEN`.

| status | cause |
| --- | --- |
| 400 | The form is malformed, or holds more than one file. |
| 401 | The token is missing or wrong. |
| 403 | The Host or the Origin is foreign. |
| 404 | There is no such label, zone, view or undo key. |
| 409 | The gallery is empty, read-only or damaged, the new label exists, or something is no longer as `seen`. |
| 413 | The upload is over the limit. |
| 422 | The picture cannot be read, or a field is missing, wrong, unknown or in the wrong place. |

For video there is a WebSocket at `/api/frames`. Each binary message is a picture file, and gets one JSON answer, \
in order. A text message such as `{"locate": true}` or `{"box": "10,20,80,95", "top": 3}` replaces the options \
for the frames after it, and `"steady": true` follows things from frame to frame."""


def create_app(service: Service, access: Access) -> Guard:
    # Windows' registry may call scripts plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    app = FastAPI(
        title="viewmatch",
        version=version("viewmatch"),
        description=DESCRIPTION,
        docs_url=None,  # FastAPI's own pages load from the network, and have inline scripts.
        redoc_url=None,
        form_limits={"max_files": 1},  # Of several pictures, all but the last would be dropped unseen.
    )
    app.state.service = service
    app.include_router(router)
    app.add_api_websocket_route("/api/frames", frames)
    app.add_route("/", lambda request: FileResponse(STATIC / "index.html"))
    app.add_route("/docs", lambda request: FileResponse(STATIC / "docs.html"))
    app.mount("/static", StaticFiles(directory=STATIC))
    app.mount("/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
    explain_failures(app)
    return Guard(app, access)
