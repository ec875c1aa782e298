"""The shapes of the answers, for the OpenAPI description. The busy routes skip validating against them."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from viewmatch.recognition.method import Kind

Pose = Annotated[dict[str, float] | None, Field(description="A number for each taught axis, or null.")]
Box = tuple[float, float, float, float]
Point = tuple[float, float]
ViewId = Annotated[int, Field(description="The id of a taught view.")]
Stamp = Annotated[str, Field(description="Stays the same for as long as the thing does. A change takes it as `seen`.")]


class Error(BaseModel):
    error: str = Field(description="The cause, in one line.")


class AboutUpload(BaseModel):
    source: str | None = Field(description="The name of the uploaded file.")
    frame: int | None = Field(description="Counts from 0 on the WebSocket; otherwise null.")


class Placed(BaseModel):
    label: str | None = Field(description="Null for unknown.")
    confidence: float | None = Field(description="The probability that the closest label is right.")
    pose: Pose
    angle: float | None = Field(description="Degrees anticlockwise in the picture plane.")
    scale: float | None = Field(description="Size in this picture over size in the taught one.")
    corners: list[Point] | None = Field(description="Of the taught view, as it lies in the picture.")


class Candidate(BaseModel):
    label: str
    score: float = Field(description="Higher is closer.")
    pose: Pose
    view: ViewId


class ZoneState(BaseModel):
    label: str | None = Field(description="Null for unknown.")
    confidence: float
    box: Box | None = Field(None, description="With `overlay`: where the zone lies in this picture.")
    view: int | None = Field(None, description="With `overlay`: the closest taught view.")


class Recognized(Placed, AboutUpload):
    candidates: list[Candidate] = Field(description="The closest labels, best first.")
    zones: dict[str, ZoneState] = Field(description="The state of every taught zone.")


class Detection(Placed):
    box: Box = Field(description="Left, top, width, height.")
    view: ViewId
    centre: Point = Field(description="The middle of the box.")
    pose_confidence: float | None = Field(description="The probability that the best pose is right.")
    rotation: list[list[float]] | None = Field(description="A point `p` lies at `rotation @ p + translation`.")
    translation: list[float] | None = Field(description="Millimetres before the camera: x right, y down, z forward.")
    point: Point | None = Field(description="Where the marked point lies in the picture.")
    point_mm: list[float] | None = Field(description="Where it lies before the camera.")
    axes: list[Point] = Field([], description="With `overlay`: the origin, and the ends of the x, y and z axes.")
    outline: list[list[Point]] = Field([], description="With `overlay`: closed lines around a mesh.")


class Located(AboutUpload):
    detections: list[Detection]


class Defect(BaseModel):
    box: Box = Field(description="Left, top, width, height.")
    deviation: float


class Inspected(AboutUpload):
    label: str | None = Field(description="Null if no part is found.")
    passed: bool
    deviation: float | None = Field(description="That of the worst place. A part passes up to 1.")
    defects: list[Defect] = Field(description="The worst first.")
    corners: list[Point] | None = Field(None, description="With `overlay`: of what was inspected.")


class Carried(AboutUpload):
    box: Box | None = Field(description="Left, top, width, height; null if the thing was not found.")


class Calibration(BaseModel):
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: list[float]
    size: tuple[int, int] | None = Field(description="Of the pictures that it was made for, if it says so.")
    fisheye: bool


class Taught(AboutUpload):
    label: str
    view: ViewId
    outcome: Literal["added", "unchanged", "corrected"] = Field(description="The same pixels are never added twice.")


class TaughtMesh(BaseModel):
    label: str
    views: int = Field(description="How many were rendered.")
    outcome: Literal["added", "unchanged", "corrected"]
    extent: list[float] = Field(description="Its length along x, y and z, in millimetres.")
    coloured: bool = Field(description="If not, it matches a part of any colour.")
    missing: list[str] = Field(description="The materials and textures that it names, which were left out.")


class Changed(BaseModel):
    views: int = Field(description="How many views were renamed, removed or put back.")


class Label(BaseModel):
    label: str
    kind: Kind
    views: int = Field(description="Their number.")


class Zone(BaseModel):
    zone: str
    box: Box
    frame_size: tuple[int, int] = Field(description="The width and height of the frame that the box is in.")
    labels: dict[str, int] = Field(description="Each with its number of views.")


class StampedLabel(Label):
    zone: str | None = Field(description="A label is listed once for each zone that has it.")
    box: Box | None = Field(description="The zone's.")
    frame_size: tuple[int, int] | None
    newest: ViewId
    stamp: Stamp


class Overview(BaseModel):
    stamp: Stamp
    labels: list[StampedLabel] | None = Field(description="Null if the gallery is as `seen`.")
    undo: list[str] = Field(description="Those of the given keys that can still be undone.")
    methods: list[str] = Field(description="The default is first.")
    locating_methods: list[str] = Field(description="Those of them that can locate.")
    inspecting_methods: list[str] = Field(description="Those of them that can inspect.")
    min_confidence: float = Field(description="The default.")


class View(BaseModel):
    view: ViewId
    label: str
    kind: Kind
    pose: Pose
    zone: str | None
    size: float | None = Field(description="The width of a flat thing, in millimetres.")
    mesh: bool = Field(description="Whether it was rendered of a mesh.")
    stamp: Stamp
