"""The HTTP API. Each docstring here is the operation's text in the OpenAPI description."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Form, HTTPException, Path, Query, Request
from fastapi.responses import JSONResponse, Response

from viewmatch.gallery import Gallery
from viewmatch.gallery.editor import Seen
from viewmatch.gallery.inspecting import INSPECTING_METHODS
from viewmatch.gallery.stamps import StampedLabel, StampedView
from viewmatch.geometry.camera import Camera
from viewmatch.media.labels import clean_label
from viewmatch.media.transform import shrink, to_image
from viewmatch.recognition.method import TAUGHT_SIDE
from viewmatch.recognition.methods import LOCATING_METHODS, METHODS, MIN_CONFIDENCE
from viewmatch.web import answers, forms, pictures
from viewmatch.web.carrying import carry_box
from viewmatch.web.encoding import Json, box_json
from viewmatch.web.service import Result, Service

MULTIPART = "multipart/form-data"
PICTURE: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {"image/png": {}}}}}


async def _refuse_unread_options(request: Request) -> None:
    """Refuse unknown query parameters, which FastAPI would silently ignore."""
    read = {"token"}
    for parameter in request.scope["route"].dependant.query_params:
        read |= set(getattr(parameter.field_info.annotation, "model_fields", [parameter.name]))
    if unread := request.query_params.keys() - read:
        cause = "send it in the form, not in the address" if request.method == "POST" else "there is no such field"
        raise HTTPException(422, f"{min(unread):.40}: {cause}")


_ROUTES: dict[str, Any] = {
    "prefix": "/api",
    "responses": {"4XX": {"model": answers.ErrorJson, "description": "Refused"}},
    "dependencies": [Depends(_refuse_unread_options)],
}
# Without the limit, all pictures in one field but the last would be silently ignored.
router = APIRouter(**_ROUTES, form_limits={"max_files": 1})
two_files = APIRouter(**_ROUTES, form_limits={"max_files": 2})


@router.post("/recognize", response_model=answers.RecognizedJson, tags=["ask"])
async def recognize(request: Request, form: Annotated[forms.RecognizeForm, Form(media_type=MULTIPART)]) -> Response:
    """What the picture shows, and from where: the line of `viewmatch recognize --json`."""
    return _about(form, await _service(request).recognize(form.image.file.read, form))


@router.post("/locate", response_model=answers.LocatedJson, tags=["ask"])
async def locate(request: Request, form: Annotated[forms.LocateForm, Form(media_type=MULTIPART)]) -> Response:
    """Which taught objects are in the picture, and where: the line of `viewmatch locate --json`."""
    return _about(form, await _service(request).locate(form.image.file.read, form))


@router.post("/explain", **PICTURE, tags=["ask"])
async def explain(request: Request, form: Annotated[forms.ExplainForm, Form(media_type=MULTIPART)]) -> Response:
    """Why the picture gets its answer: the drawing of `viewmatch recognize --explain`."""
    service = _service(request)
    return await service.compute(lambda: pictures.explanation(service.gallery, form.image.file.read(), form))


@router.post("/inspect", response_model=answers.InspectedJson, tags=["ask"])
async def inspect(request: Request, form: Annotated[forms.InspectForm, Form(media_type=MULTIPART)]) -> Response:
    """Whether the part is like its label's views, and where it is not: the line of `viewmatch inspect --json`."""
    return _about(form, await _service(request).inspect(form.image.file.read, form))


@router.post("/draw-defects", **PICTURE, tags=["ask"])
async def draw_defects(request: Request, form: Annotated[forms.InspectForm, Form(media_type=MULTIPART)]) -> Response:
    """The inspection, drawn on the picture: a heat map of the deviation, and a box around each defect."""
    service = _service(request)
    return await service.compute(lambda: pictures.defects(service.gallery, form.image.file.read(), form))


@router.post("/preview", **PICTURE, tags=["ask"])
async def preview(request: Request, form: Annotated[forms.Upload, Form(media_type=MULTIPART)]) -> Response:
    """The picture as viewmatch sees it, as a JPEG or PNG file of at most 1,280 pixels a side.

    The header `Picture-Size` has its full size.
    """
    return await _service(request).preview(form.image.file.read)


@two_files.post("/carry", response_model=answers.CarriedJson, tags=["ask"])
async def carry(request: Request, form: Annotated[forms.CarryForm, Form(media_type=MULTIPART)]) -> Response:
    """Find in `image` the object that `example` shows in `box`. The gallery is not used, and nothing is stored."""
    box = await _service(request).compute(
        lambda: carry_box(form.example.file.read(), form.region(), form.image.file.read())
    )
    return _about(form, {"box": box_json(box)})


@router.post("/calibration", response_model=answers.CalibrationJson, tags=["ask"])
def calibration(form: Annotated[forms.CalibrationForm, Form()]) -> Camera:
    """Check a `camera` for `/locate`, and see how it is understood."""
    return form.parsed()


@router.post("/teach", response_model=answers.TaughtJson, tags=["change"])
async def teach(request: Request, form: Annotated[forms.TeachForm, Form(media_type=MULTIPART)]) -> Response:
    """Add a view. When the answer comes, it is on the disk and can be recognised."""
    label, options = clean_label(form.label), form.for_teach()
    taught = await _change(
        request,
        form,
        lambda gallery: gallery.teach(form.image.file.read(), label, **options),
        labels=[label],
        zone=form.zone,
    )
    return _about(form, {"label": label, "view": taught.view, "outcome": taught.outcome})


@router.post("/teach-mesh", response_model=answers.TaughtMeshJson, tags=["change"])
async def teach_mesh(request: Request, form: Annotated[forms.MeshForm, Form(media_type=MULTIPART)]) -> Json:
    """Teach a mesh by rendering its sides. No file that it names is opened."""
    label, options = clean_label(form.label), form.for_teach_mesh()
    taught = await _change(
        request, form, lambda gallery: gallery.teach_mesh(form.mesh.file.read(), label, **options), labels=[label]
    )
    outcomes = {view.outcome for view in taught.views}
    outcome = outcomes.pop() if len(outcomes) == 1 and not taught.replaced else "corrected"
    return taught._asdict() | {"label": label, "views": len(taught.views), "outcome": outcome}


@router.post("/rename", response_model=answers.ChangedJson, tags=["change"])
async def rename(request: Request, form: Annotated[forms.RenameForm, Form()]) -> Json:
    """Rename a label."""

    def work(gallery: Gallery) -> int:
        return _having(gallery, form.old, form.zone).rename(form.old, form.new, force=form.force, zone=form.zone)

    return {"views": await _change(request, form, work, labels=[form.old, form.new], zone=form.zone)}


@router.post("/move", response_model=answers.ChangedJson, tags=["change"])
async def move(request: Request, form: Annotated[forms.MoveForm, Form()]) -> Json:
    """Give one view another label. `seen` is the view's stamp."""
    editor = _service(request).editor
    await _change(request, form, lambda _: editor.move(form.view, form.label), views=[form.view])
    return {"views": 1}


@router.post("/rename-zone", response_model=answers.ChangedJson, tags=["change"])
async def rename_zone(request: Request, form: Annotated[forms.RenameZoneForm, Form()]) -> Json:
    """Rename a zone. Zones never merge."""

    def work(gallery: Gallery) -> int:
        return _having(gallery, None, form.old).rename_zone(form.old, form.new)

    return {"views": await _change(request, form, work, zone=form.old)}


@router.delete("/labels", response_model=answers.ChangedJson, tags=["change"])
async def forget(request: Request, query: Annotated[forms.ForgetLabel, Query()]) -> Json:
    """Erase a label and all its views."""

    def work(gallery: Gallery) -> int:
        return _having(gallery, query.label, query.zone).forget(query.label, zone=query.zone)

    return {"views": await _change(request, query, work, labels=[query.label], zone=query.zone)}


@router.delete("/zones", response_model=answers.ChangedJson, tags=["change"])
async def forget_zone(request: Request, query: Annotated[forms.ForgetZone, Query()]) -> Json:
    """Erase a zone and all its views."""

    def work(gallery: Gallery) -> int:
        return _having(gallery, None, query.zone).forget(zone=query.zone)

    return {"views": await _change(request, query, work, zone=query.zone)}


@router.delete("/views", response_model=answers.ChangedJson, tags=["change"])
async def forget_views(request: Request, query: Annotated[forms.ForgetViews, Query()]) -> Json:
    """Erase views: all that are named, or none. A mesh is erased with all its views."""
    return {"views": await _change(request, query, lambda gallery: gallery.forget_view(*query.view), views=query.view)}


@router.post("/undo", response_model=answers.ChangedJson, tags=["change"])
async def undo(request: Request, form: Annotated[forms.UndoKey, Form()]) -> Json:
    """Undo all changes that were made with a key, unless the same views have been changed again."""
    return {"views": await _service(request).edits.undo(form.undo)}


@router.delete("/undo", status_code=204, tags=["change"])
async def drop_undo(request: Request, query: Annotated[forms.UndoKey, Query()]) -> None:
    """Make the changes with a key final. The server discards its copy of what they erased."""
    _service(request).edits.drop(query.undo)


@router.get("/labels", response_model=list[answers.LabelJson], tags=["list"])
def labels(request: Request) -> Response:
    """Every label, sorted: the lines of `viewmatch list --json`."""
    return JSONResponse([info._asdict() for info in _service(request).gallery.labels()])


@router.get("/zones", response_model=list[answers.ZoneJson], tags=["list"])
def zones(request: Request) -> Response:
    """Every zone, oldest first."""
    return JSONResponse([info._asdict() for info in _service(request).gallery.zones()])


@router.get("/gallery", response_model=answers.OverviewJson, tags=["list"])
def overview(
    request: Request,
    seen: Annotated[str | None, Query(description="The gallery's stamp from the last time.")] = None,
    undo: Annotated[list[str] | None, Query(description="A key to ask about. Repeat it for several.")] = None,
) -> Response:
    """The labels with their stamps, for a client that keeps a copy up to date."""
    stamp, labels = _service(request).editor.overview()
    listed = None if stamp == seen else [_label_json(label) for label in labels]
    methods = {
        "methods": list(METHODS),
        "locating_methods": list(LOCATING_METHODS),
        "inspecting_methods": list(INSPECTING_METHODS),
    }
    held = _service(request).edits.held(undo or [])
    return JSONResponse({"stamp": stamp, "labels": listed, "undo": held, **methods, "min_confidence": MIN_CONFIDENCE})


@router.get("/views", response_model=list[answers.ViewJson], tags=["list"])
def views(
    request: Request,
    label: Annotated[str | None, Query(description="Only the views of this label.")] = None,
    zone: Annotated[str | None, Query(description="Only the views of this zone.")] = None,
    offset: Annotated[int, Query(ge=0, description="Skip this many.")] = 0,
    limit: Annotated[int, Query(ge=1, description="List at most this many.")] = 100,
) -> Response:
    """The taught views, newest first."""
    found = _service(request).editor.views(label, zone)
    return JSONResponse([_view_json(view) for view in found[::-1][offset : offset + limit]])


@router.get("/views/{view}", response_model=answers.ViewJson, tags=["list"])
def view(request: Request, view: Annotated[int, Path(description="The id of a taught view.")]) -> Response:
    """One taught view."""
    if (found := _service(request).editor.view(view)) is None:
        raise HTTPException(404, f"there is no view {view}")
    return JSONResponse(_view_json(found))


@router.get("/views/{view}/picture", **PICTURE, tags=["list"])
def picture(
    request: Request,
    view: Annotated[int, Path(description="The id of a taught view.")],
    side: Annotated[int, Query(ge=1, le=TAUGHT_SIDE, description="The longest side in pixels.")] = TAUGHT_SIDE,
) -> Response:
    """The pixels that the gallery keeps of a view, as a PNG file."""
    return pictures.png(to_image(shrink(_service(request).gallery.picture(view), side)))


def _service(request: Request) -> Service:
    return request.app.state.service


async def _change(request: Request, form: forms.Change, work: Callable[[Gallery], Result], **concerned: Any) -> Result:
    service = _service(request)
    return await service.edits.change(lambda: work(service.gallery), Seen(form.stamps(), **concerned), form.undo)


def _having(gallery: Gallery, label: str | None, zone: str | None) -> Gallery:
    if not gallery.views(label, zone=zone):
        named = [f"{what} {name!r}" for what, name in (("label", label), ("zone", zone)) if name is not None]
        raise HTTPException(404, f"there is no {' in the '.join(named)}")
    return gallery


def _about(upload: forms.Upload, answer: Json) -> Response:
    return JSONResponse({"source": upload.image.filename, "frame": None} | answer)


def _label_json(label: StampedLabel) -> Json:
    view = label.newest
    zone, box, frame_size = view.zone or (None, None, None)
    listed = {"label": view.label, "kind": view.kind, "views": label.views}
    return listed | {"zone": zone, "box": box, "frame_size": frame_size, "newest": view.id, "stamp": label.stamp}


def _view_json(stamped: StampedView) -> Json:
    view, stamp = stamped
    described = {
        "view": view.id,
        "label": view.label,
        "kind": view.kind,
        "pose": view.pose,
        "zone": view.zone and view.zone.name,
    }
    return described | {"size": view.size, "mesh": view.mesh is not None, "stamp": stamp}
