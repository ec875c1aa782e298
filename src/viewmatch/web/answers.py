"""The schemas of the JSON answers, for the OpenAPI description. The busy routes skip validating against them."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from viewmatch.recognition.method import Kind

PoseJson = Annotated[dict[str, float] | None, Field(description="A number for each taught axis, or null.")]
BoxJson = tuple[float, float, float, float]
PointJson = tuple[float, float]
ViewId = Annotated[int, Field(description="The id of a taught view.")]
Stamp = Annotated[str, Field(description="Changes whenever this does. Send it as `seen` with a change.")]


class ErrorJson(BaseModel):
    error: str = Field(description="The cause, in one line.")


class AboutUploadJson(BaseModel):
    source: str | None = Field(description="The name of the uploaded file.")
    frame: int | None = Field(description="Counts from 0 on the WebSocket; otherwise null.")


class PlacedJson(BaseModel):
    label: str | None = Field(description="Null for unknown.")
    confidence: float | None = Field(description="The probability that the closest label is right.")
    pose: PoseJson
    angle: float | None = Field(description="Degrees anticlockwise in the picture plane.")
    scale: float | None = Field(description="Size in this picture over size in the taught one.")
    corners: list[PointJson] | None = Field(description="The corners of the taught view in this picture.")


class CandidateJson(BaseModel):
    label: str
    score: float = Field(description="Higher is closer.")
    pose: PoseJson
    view: ViewId


class ZoneStateJson(BaseModel):
    label: str | None = Field(description="Null for unknown.")
    confidence: float
    box: BoxJson | None = Field(None, description="With `overlay`: where the zone lies in this picture.")
    view: int | None = Field(None, description="With `overlay`: the closest taught view.")


class RecognizedJson(PlacedJson, AboutUploadJson):
    candidates: list[CandidateJson] = Field(description="The closest labels, best first.")
    zones: dict[str, ZoneStateJson] = Field(description="The state of every taught zone.")


class DetectionJson(PlacedJson):
    box: BoxJson = Field(description="Left, top, width, height.")
    view: ViewId
    centre: PointJson = Field(description="The middle of the box.")
    pose_confidence: float | None = Field(description="The probability that the best pose is right.")
    rotation: list[list[float]] | None = Field(description="A point `p` lies at `rotation @ p + translation`.")
    translation: list[float] | None = Field(
        description="In millimetres, in camera coordinates: x right, y down, z forward."
    )
    point: PointJson | None = Field(description="Where the marked point lies in the picture.")
    point_mm: list[float] | None = Field(description="That point in camera coordinates, in millimetres.")
    axes: list[PointJson] = Field([], description="With `overlay`: the origin, and the ends of the x, y and z axes.")
    outline: list[list[PointJson]] = Field([], description="With `overlay`: closed lines around a mesh.")


class LocatedJson(AboutUploadJson):
    detections: list[DetectionJson]


class DefectJson(BaseModel):
    box: BoxJson = Field(description="Left, top, width, height.")
    deviation: float


class InspectedJson(AboutUploadJson):
    label: str | None = Field(description="Null if no part is found.")
    passed: bool
    deviation: float | None = Field(description="The largest deviation. A part passes up to 1.")
    defects: list[DefectJson] = Field(description="The worst first.")
    corners: list[PointJson] | None = Field(None, description="With `overlay`: the corners of the inspected region.")


class CarriedJson(AboutUploadJson):
    box: BoxJson | None = Field(description="Left, top, width, height; null if the object was not found.")


class CalibrationJson(BaseModel):
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: list[float]
    size: tuple[int, int] | None = Field(description="The picture size of the calibration, if it has one.")
    fisheye: bool


class TaughtJson(AboutUploadJson):
    label: str
    view: ViewId
    outcome: Literal["added", "unchanged", "corrected"] = Field(description="The same pixels are never added twice.")


class TaughtMeshJson(BaseModel):
    label: str
    views: int = Field(description="How many were rendered.")
    outcome: Literal["added", "unchanged", "corrected"]
    extent: list[float] = Field(description="Its length along x, y and z, in millimetres.")
    coloured: bool = Field(description="If not, it matches a part of any colour.")
    missing: list[str] = Field(description="The materials and textures that it names, which were left out.")


class ChangedJson(BaseModel):
    views: int = Field(description="How many views were renamed, removed or put back.")


class LabelJson(BaseModel):
    label: str
    kind: Kind
    views: int = Field(description="The number of its views.")


class ZoneJson(BaseModel):
    zone: str
    box: BoxJson
    frame_size: tuple[int, int] = Field(description="The width and height of the frame that the box is in.")
    labels: dict[str, int] = Field(description="Each with its number of views.")


class StampedLabelJson(LabelJson):
    zone: str | None = Field(description="A label is listed once for each zone that has it.")
    box: BoxJson | None = Field(description="The box of that zone.")
    frame_size: tuple[int, int] | None
    newest: ViewId
    stamp: Stamp


class OverviewJson(BaseModel):
    stamp: Stamp
    labels: list[StampedLabelJson] | None = Field(description="Null if the gallery is as `seen`.")
    undo: list[str] = Field(description="Those of the given keys that can still be undone.")
    methods: list[str] = Field(description="All methods, the default first.")
    locating_methods: list[str] = Field(description="The methods that can locate.")
    inspecting_methods: list[str] = Field(description="The methods that can inspect.")
    min_confidence: float = Field(description="The default threshold of confidence.")


class ViewJson(BaseModel):
    view: ViewId
    label: str
    kind: Kind
    pose: PoseJson
    zone: str | None
    size: float | None = Field(description="The width of a flat object, in millimetres.")
    mesh: bool = Field(description="Whether it is a rendering of a mesh.")
    stamp: Stamp
