"""What clients send. The gallery checks the meaning of each value, as it does for every caller."""

from typing import Annotated, Any

from fastapi import UploadFile
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from viewmatch.media.poses import parse_pose
from viewmatch.recognition.method import Kind
from viewmatch.recognition.methods import DEFAULT_METHOD, METHODS, MIN_CONFIDENCE


def _only_a_file(value: Any) -> Any:
    if isinstance(value, str):
        raise ValueError("upload the picture as a file; the server reads no path and no URL")
    return value


def _blank_examples(schema: dict[str, Any]) -> None:
    """Or Swagger UI would fill each optional field with "string", and send that."""
    for name, field in schema["properties"].items():
        if name not in schema.get("required", ()) and field.get("default") in (None, []):
            field["examples"] = [field.get("default") if field.get("type") == "array" else ""]


class Strict(BaseModel):
    """A misspelt field is refused, not dropped."""

    model_config = ConfigDict(extra="forbid", json_schema_extra=_blank_examples)


class Region(Strict):
    box: str | None = Field(None, description="Use only this region: `left,top,width,height` in pixels.")

    def region(self) -> Any:
        return self.box.split(",") if self.box else None


class Upload(Strict):
    image: Annotated[UploadFile, BeforeValidator(_only_a_file), Field(description="The picture file.")]


class LocateOptions(Region):
    min_confidence: float = Field(MIN_CONFIDENCE, description="Name nothing below this confidence, from 0 to 1.")


class RecognizeOptions(LocateOptions):
    top: int = Field(5, description="How many of the closest labels to list.")
    method: str = Field(DEFAULT_METHOD, description=f"One of {', '.join(f'`{name}`' for name in METHODS)}.")
    measure: str | None = Field(None, description="The measure of a published method.")


class LocateForm(LocateOptions, Upload):
    pass


class RecognizeForm(RecognizeOptions, Upload):
    pass


class FrameSettings(RecognizeOptions):
    """A text message on the WebSocket."""

    locate: bool = False
    steady: bool = False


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


class ForgetViews(Change):
    view: list[int] = Field(description="An id. Repeat it for several views.")


class TeachForm(Change, Region, Upload):
    label: str = Field(description="What the picture shows.")
    kind: Kind = Field("object", description="A thing, or a place that fills the frame.")
    pose: list[str] = Field([], description="Such as `yaw=30`. Repeat the field for each axis.")

    def axes(self) -> dict[str, float]:
        return parse_pose(filter(None, self.pose))


class RenameForm(Change):
    old: str = Field(description="The label as it is.")
    new: str = Field(description="The label as it shall be.")
    force: bool = Field(False, description="Merge the two, if the new label exists.")
