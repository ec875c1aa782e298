"""The HTTP API. Each docstring here is the operation's text in the OpenAPI description."""

from io import BytesIO
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Path, Query, Request
from fastapi.responses import JSONResponse, Response

from viewmatch.gallery import Gallery
from viewmatch.media.labels import clean_label
from viewmatch.media.transform import shrink, to_image
from viewmatch.recognition.method import TAUGHT_SIDE
from viewmatch.web import answers
from viewmatch.web.forms import LocateForm, RecognizeForm, RenameForm, TeachForm, Upload
from viewmatch.web.service import Json, Service

MULTIPART = "multipart/form-data"

router = APIRouter(prefix="/api", responses={"4XX": {"model": answers.Error, "description": "Refused"}})


@router.post("/recognize", response_model=answers.Recognized)
async def recognize(request: Request, form: Annotated[RecognizeForm, Form(media_type=MULTIPART)]) -> Response:
    """What the picture shows, and from where: the line of `viewmatch recognize --json`."""
    return _about(form, await _service(request).recognize(form.image.file.read, form))


@router.post("/locate", response_model=answers.Located)
async def locate(request: Request, form: Annotated[LocateForm, Form(media_type=MULTIPART)]) -> Response:
    """Which taught objects are in the picture, and where: the line of `viewmatch locate --json`."""
    return _about(form, await _service(request).locate(form.image.file.read, form))


@router.post("/teach", response_model=answers.Taught)
async def teach(request: Request, form: Annotated[TeachForm, Form(media_type=MULTIPART)]) -> Response:
    """Add a view. When the answer comes, it is on the disk and can be recognised."""
    label, pose = clean_label(form.label), form.axes()
    taught = await _service(request).change(
        lambda: _gallery(request).teach(form.image.file.read(), label, pose=pose, box=form.region(), kind=form.kind)
    )
    return _about(form, {"label": label, "view": taught.view, "outcome": taught.outcome})


@router.get("/labels", response_model=list[answers.Label])
def labels(request: Request) -> Response:
    """Every label, sorted: the lines of `viewmatch list --json`."""
    return JSONResponse([info._asdict() for info in _gallery(request).labels()])


@router.post("/rename", response_model=answers.Changed)
async def rename(request: Request, form: Annotated[RenameForm, Form()]) -> Json:
    """Rename a label."""
    count = await _service(request).change(
        lambda: _having(_gallery(request), form.old).rename(form.old, form.new, force=form.force)
    )
    return {"views": count}


# A label is never part of a path, where clients would take "a/b" and ".." for something else.
@router.delete("/labels", response_model=answers.Changed)
async def forget(request: Request, label: Annotated[str, Query(description="The label to forget.")]) -> Json:
    """Erase a label and all its views."""
    return {"views": await _service(request).change(lambda: _having(_gallery(request), label).forget(label))}


@router.get("/views", response_model=list[answers.View])
def views(
    request: Request,
    label: Annotated[str | None, Query(description="Only the views of this label.")] = None,
    offset: Annotated[int, Query(ge=0, description="Skip this many.")] = 0,
    limit: Annotated[int, Query(ge=1, description="List at most this many.")] = 100,
) -> Response:
    """The taught views, newest first."""
    page = _gallery(request).views(label)[::-1][offset : offset + limit]
    return JSONResponse([{"view": view.id, "label": view.label, "kind": view.kind, "pose": view.pose} for view in page])


@router.delete("/views", response_model=answers.Changed)
async def forget_views(
    request: Request, view: Annotated[list[int], Query(description="An id. Repeat it for several views.")]
) -> Json:
    """Erase views: all that are named, or none."""
    distinct = set(view)
    await _service(request).change(lambda: _gallery(request).forget_view(*distinct))
    return {"views": len(distinct)}


@router.get("/views/{view}/picture", response_class=Response, responses={200: {"content": {"image/png": {}}}})
def picture(
    request: Request,
    view: Annotated[int, Path(description="The id of a taught view.")],
    side: Annotated[int, Query(ge=1, le=TAUGHT_SIDE, description="The longest side in pixels.")] = TAUGHT_SIDE,
) -> Response:
    """The pixels that the gallery keeps of a view, as a PNG file."""
    file = BytesIO()
    to_image(shrink(_gallery(request).picture(view), side)).save(file, "PNG", compress_level=1)
    return Response(file.getvalue(), media_type="image/png")


def _service(request: Request) -> Service:
    return request.app.state.service


def _gallery(request: Request) -> Gallery:
    return _service(request).gallery


def _having(gallery: Gallery, label: str) -> Gallery:
    if not gallery.views(label):
        raise HTTPException(404, f"there is no label {label!r}")
    return gallery


def _about(upload: Upload, answer: Json) -> Response:
    return JSONResponse({"source": upload.image.filename, "frame": None} | answer)
