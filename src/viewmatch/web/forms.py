"""What clients send. The gallery checks the meaning of each value, as it does for every caller."""

from typing import Annotated, Any, Literal, Self

from fastapi import UploadFile
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from viewmatch.gallery.inspecting import INSPECTING_METHODS
from viewmatch.geometry.calibration import parse_calibration, parse_camera
from viewmatch.geometry.camera import Camera
from viewmatch.media.poses import parse_pose
from viewmatch.recognition.method import Kind
from viewmatch.recognition.methods import DEFAULT_METHOD, METHODS, MIN_CONFIDENCE
from viewmatch.web.answers import ViewId


def _only_a_file(value: Any) -> Any:
    if isinstance(value, str):
        raise ValueError("upload it as a file; the server reads no path and no URL")
    return value


def _blank_examples(schema: dict[str, Any]) -> None:
    """Give optional fields an empty example. Swagger UI would otherwise fill each with "string", and send that."""
    for name, field in schema["properties"].items():
        if name not in schema.get("required", ()) and field.get("default") in (None, []):
            field["examples"] = [field.get("default") if field.get("type") == "array" else ""]


def _numbers(text: str | None) -> Any:
    return text.split(",") if text else None


def _camera(text: str) -> Camera:
    """Parse a camera here, because the gallery would take text for a path on the server."""
    return parse_calibration(text.encode(errors="replace")) if ":" in text or "<" in text else parse_camera(text)


class Strict(BaseModel):
    """A misspelt field is refused, not dropped."""

    model_config = ConfigDict(extra="forbid", json_schema_extra=_blank_examples)


class BoxField(Strict):
    box: str | None = Field(None, description="Use only this region: `left,top,width,height` in pixels.")

    def region(self) -> Any:
        return _numbers(self.box)


class Upload(Strict):
    image: Annotated[UploadFile, BeforeValidator(_only_a_file), Field(description="The picture file.")]


class QueryOptions(BoxField):
    method: str = Field(DEFAULT_METHOD, description=f"One of {', '.join(f'`{name}`' for name in METHODS)}.")
    min_confidence: float = Field(MIN_CONFIDENCE, description="Answer unknown below this confidence, from 0 to 1.")
    overlay: bool = Field(False, description="Add what drawing needs: each zone's box, and each metric pose's axes.")


class LocateOptions(QueryOptions):
    angles: str | None = Field(None, description="One angle in degrees, or `least,greatest`.")
    scales: str | None = Field(None, description="One size over the taught one, or `least,greatest`.")
    labels: list[str] = Field([], description="Report only these. Repeat the field for each.")
    limit: int | None = Field(None, description="Report only this many, the most confident.")
    camera: str | None = Field(None, description="`FX,FY,CX,CY[,K1,...]`, or the text of a calibration file.")
    distance: str | None = Field(None, description="`near,far` in millimetres. It needs `camera`.")

    def for_locate(self) -> dict[str, Any]:
        camera = _camera(self.camera) if self.camera else None
        given = self.model_dump(include={"method", "min_confidence", "limit"})
        ranges = {"box": self.region(), "angles": _numbers(self.angles), "scales": _numbers(self.scales)}
        ranges["distance"] = _numbers(self.distance)
        return given | ranges | {"labels": list(filter(None, self.labels)) or None, "camera": camera}


class RecognizeOptions(QueryOptions):
    top: int = Field(5, description="How many of the closest labels to list.")
    measure: str | None = Field(None, description="The measure of a published method.")

    def for_recognize(self) -> dict[str, Any]:
        return {"box": self.region()} | self.model_dump(include={"top", "method", "measure", "min_confidence"})


class InspectOptions(BoxField):
    label: list[str] = Field([], description="The expected part; repeat it for several. By default, the best fitting.")
    tolerance: float = Field(1.0, description="Scales the limit: above 1, more parts pass.")
    method: str = Field(DEFAULT_METHOD, description=f"One of {', '.join(f'`{name}`' for name in INSPECTING_METHODS)}.")
    overlay: bool = Field(False, description="Add the `corners` of the inspected region.")

    def for_inspect(self) -> dict[str, Any]:
        given = self.model_dump(include={"tolerance", "method"})
        return given | {"box": self.region(), "label": list(filter(None, self.label)) or None}


class InspectForm(InspectOptions, Upload):
    pass


class LocateForm(LocateOptions, Upload):
    pass


class RecognizeForm(RecognizeOptions, Upload):
    pass


class ExplainOptions(RecognizeOptions):
    narrow: bool = Field(False, description="Put the panels in a column, for a small screen.")


class ExplainForm(ExplainOptions, Upload):
    pass


class CarryForm(BoxField, Upload):
    example: Annotated[UploadFile, BeforeValidator(_only_a_file), Field(description="The picture that `box` is in.")]


class CalibrationForm(Strict):
    camera: str = Field(description="`FX,FY,CX,CY[,K1,...]`, or the text of a calibration file.")

    def parsed(self) -> Camera:
        return _camera(self.camera)


class FrameSettings(RecognizeOptions, LocateOptions):
    """A text message on the WebSocket, unless it asks to inspect or to follow."""

    locate: bool = False
    steady: bool = False
    inspect: Literal[False] = False
    follow: Literal[False] = False

    @model_validator(mode="after")
    def _only_what_is_read(self) -> Self:
        given = self.model_dump(exclude_defaults=True).keys()
        if self.locate and self.measure:
            raise ValueError("measure does not go with locate")
        if not self.locate and (unread := given & LocateOptions.model_fields.keys() - QueryOptions.model_fields.keys()):
            raise ValueError(f"{min(unread)} needs locate")
        return self


class InspectSettings(InspectOptions):
    inspect: Literal[True]


class FollowSettings(BoxField):
    follow: Literal[True]
    box: str


def frame_settings(text: str) -> FrameSettings | InspectSettings | FollowSettings:
    wanted = _Wanted.model_validate_json(text)
    model = InspectSettings if wanted.inspect else FollowSettings if wanted.follow else FrameSettings
    return model.model_validate_json(text)


class _Wanted(BaseModel):
    inspect: bool = False
    follow: bool = False


class Change(Strict):
    seen: list[str] = Field(
        [], description="The stamp of each label or view concerned. If one differs, nothing is done."
    )
    undo: str | None = Field(None, max_length=100, description="A key of your choice, for `POST /api/undo`.")

    def stamps(self) -> list[str]:
        return list(filter(None, self.seen))


class UndoKey(Strict):
    undo: str = Field(description="The key that was sent with the changes.")


# A label is never part of a path, where clients would take "a/b" and ".." for something else.
class ForgetLabel(Change):
    label: str = Field(description="The label to forget.")
    zone: str | None = Field(None, description="Only in this zone. By default, everywhere.")


class ForgetZone(Change):
    zone: str = Field(description="The zone to forget.")


class ForgetViews(Change):
    view: list[int] = Field(description="An id. Repeat it for several views.")


class TeachForm(Change, BoxField, Upload):
    label: str = Field(description="What the picture shows.")
    kind: Kind | None = Field(
        None, description="An object, or a place. By default that of the label, or else `object`."
    )
    pose: list[str] = Field([], description="Such as `yaw=30`. Repeat the field for each axis.")
    size: float | None = Field(None, description="The width of a flat object's box or picture, in millimetres.")
    point: str | None = Field(None, description="`x,y` in the picture. It comes back with each detection.")
    zone: str | None = Field(None, description="The label is a state of this zone. Only a new zone needs `box`.")

    def for_teach(self) -> dict[str, Any]:
        pose = parse_pose(filter(None, self.pose))
        given = self.model_dump(include={"kind", "size", "zone"})
        return given | {"pose": pose, "box": self.region(), "point": _numbers(self.point)}


class MeshForm(Change):
    mesh: Annotated[UploadFile, BeforeValidator(_only_a_file), Field(description="A PLY, OBJ, STL, glTF or STEP file.")]
    label: str = Field(description="What the mesh shows.")
    units: str | None = Field(None, description="`um`, `mm`, `cm`, `m` or `in`. By default the format's, or `mm`.")
    up: str | None = Field(None, description="The axis that points up, such as `z`. Leaves out the views from below.")
    elevation: str | None = Field(None, description="`lowest,highest` angle of the camera above the table.")
    point: str | None = Field(None, description="`x,y,z` in the mesh. It comes back with each detection.")

    def for_teach_mesh(self) -> dict[str, Any]:
        numbers = {"elevation": _numbers(self.elevation), "point": _numbers(self.point)}
        return {"name": self.mesh.filename or "", "units": self.units, "up": self.up} | numbers


class RenameForm(Change):
    old: str = Field(description="The present label.")
    new: str = Field(description="The new label.")
    force: bool = Field(False, description="Merge the two, if the new label exists.")
    zone: str | None = Field(None, description="Only in this zone. By default, everywhere.")


class MoveForm(Change):
    view: ViewId
    label: str = Field(description="The new label of the view.")


class RenameZoneForm(Change):
    old: str = Field(description="The present name of the zone.")
    new: str = Field(description="Its new name.")
