"""The service's TOML file. An error message names the key and never quotes its value, which may be a secret."""

import difflib
import os
import re
import ssl
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import quote, urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from viewmatch.errors import UsageError, ViewmatchError
from viewmatch.gallery import Gallery
from viewmatch.media.addresses import live_address
from viewmatch.media.labels import clean_label
from viewmatch.recognition.methods import MIN_CONFIDENCE

_VARIABLE = re.compile(r"\$(\$?)\{(\w+)\}")
_LOGIN = re.compile(r"\w+://[^/]*@")
_LARGEST_FILE = 2**20


def _beside_the_file(path: Any, info: ValidationInfo) -> Path:
    if not isinstance(path, str) or not path or "\0" in path:
        raise ValueError("should be a path, in quotes")
    return (info.context or Path()) / os.path.expanduser(path)  # noqa: PTH111 (`Path` raises for a name such as ~a.pem)


def _existing(path: Path) -> Path:
    if not os.path.isfile(path):  # noqa: PTH113 (`Path.is_file` raises for a name that is too long)
        raise ValueError("there is no such file")
    return path


def _topic(text: str) -> str:
    if not re.fullmatch(r"[\w.-]+(/[\w.-]+)*", text) or len(text) > 200:
        raise ValueError("should be words of letters, digits, - and _, with / between them")
    return text


ConfigPath = Annotated[Path, BeforeValidator(_beside_the_file)]
ExistingFile = Annotated[ConfigPath, AfterValidator(_existing)]
Name = Annotated[str, AfterValidator(clean_label)]
Topic = Annotated[str, AfterValidator(_topic)]
Watched = Literal["zones", "objects", "place"]


class _ConfigTable(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key not in cls.model_fields:
                similar = difflib.get_close_matches(key, cls.model_fields, 1)
                hint = f"did you mean {similar[0]}?" if similar else f"the keys are {', '.join(cls.model_fields)}"
                raise _Mistake(key, f"there is no such key; {hint}")
        return table


class _Mistake(ValueError):
    """An error in one key of the table that is being validated."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


class CameraConfig(_ConfigTable):
    stream: str = Field(repr=False)
    gallery: ExistingFile
    watch: list[Watched] = Field(["zones", "objects", "place"], min_length=1)
    only: list[Name] | None = Field(None, min_length=1)
    fps: float = Field(5, ge=0.001)
    hold: float = Field(2, ge=0)
    min_confidence: float = Field(MIN_CONFIDENCE, ge=0, le=1)
    trust: str | None = None

    @field_validator("stream", mode="before")
    @classmethod
    def _stream(cls, stream: Any, info: ValidationInfo) -> Any:
        stream = str(stream) if type(stream) is int else stream
        if not isinstance(stream, str) or re.fullmatch(r"[0-9]{1,3}|video=.+", stream) or live_address(stream, "linux"):
            return stream
        if not os.path.exists(path := _beside_the_file(stream, info)):  # noqa: PTH110
            raise ValueError(
                "should be a URL such as rtsp://camera.local/stream, a camera's number, or an existing video"
            )
        return str(path.absolute())

    @field_validator("gallery")
    @classmethod
    def _gallery(cls, path: Path) -> Path:
        try:
            with Gallery(path, create=False) as gallery:
                len(gallery)
        except ViewmatchError as error:
            raise ValueError(error) from None
        return path.resolve()

    @field_validator("trust")
    @classmethod
    def _trust(cls, trust: str, info: ValidationInfo) -> str:
        if trust != "any":
            _trusting(path := _existing(_beside_the_file(trust, info)))
            return str(path)
        return trust

    @property
    def is_recording(self) -> bool:
        """Whether the stream is a file or a folder, which ends."""
        return Path(self.stream).is_absolute() and not self.stream.startswith("/dev/")


def _trusting(authority: Path | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=authority)
    except OSError:
        raise ValueError("should be a readable certificate in PEM format") from None


def _authority(path: Path) -> Path:
    _trusting(path)
    return path


Authority = Annotated[ExistingFile, AfterValidator(_authority)]


class MqttConfig(_ConfigTable):
    host: str
    port: int | None = Field(None, ge=1, le=65535)
    username: str | None = Field(None, repr=False)
    password: str | None = Field(None, repr=False)
    tls: bool | None = None
    trust: Authority | None = None
    cert: ExistingFile | None = None
    key: ExistingFile | None = None
    topic: Topic = "viewmatch"
    discovery: bool = True
    discovery_prefix: Topic = "homeassistant"

    @field_validator("host")
    @classmethod
    def _host(cls, host: str) -> str:
        if not re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?|[0-9a-fA-F]*:[0-9a-fA-F]*:[\w:.%]*", host):
            raise ValueError("should be a name or an address alone, such as broker.local")
        return host

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.password is not None and self.username is None:
            raise _Mistake("password", "needs a username")
        if self.key and not self.cert:
            raise _Mistake("key", "needs a cert")
        if self.tls is False and (self.trust or self.cert):
            raise _Mistake("tls", "is false, but certificates are given")
        try:
            self.tls_context()
        except OSError:
            raise _Mistake("cert", "should be a PEM certificate that fits its key, which has no password") from None
        return self

    def tls_context(self) -> ssl.SSLContext | None:
        if not (self.port == 8883 or self.trust or self.cert if self.tls is None else self.tls):
            return None
        context = _trusting(self.trust)
        context.verify_flags &= (
            ~ssl.VERIFY_X509_STRICT
        )  # Home-made authorities mostly lack the extensions that it wants.
        if self.cert:
            context.load_cert_chain(self.cert, self.key, password="")
        return context


class WebhookConfig(_ConfigTable):
    url: str = Field(repr=False)
    headers: dict[str, str] = Field({}, repr=False)
    timeout: float = Field(5, gt=0, le=600)
    trust: Authority | None = None

    @field_validator("url")
    @classmethod
    def _url(cls, url: str) -> str:
        try:
            parts = urlsplit(url)
            is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()
        except ValueError:
            is_valid = False
        if not is_valid:
            raise ValueError("should be a URL that starts with http:// or https://")
        return url

    @field_validator("headers")
    @classmethod
    def _headers(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if not re.fullmatch(r"[\w-]+", name, re.ASCII) or not (value.isascii() and value.isprintable()):
                raise _Mistake(name, "a header should be one line of ASCII")
        return {name: value.strip() for name, value in headers.items()}

    def tls_context(self) -> ssl.SSLContext:
        return _trusting(self.trust)


class SnapshotConfig(_ConfigTable):
    folder: ConfigPath
    megabytes: float = Field(100, ge=1)

    @field_validator("folder")
    @classmethod
    def _folder(cls, folder: Path) -> Path:
        nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if os.path.exists(path))  # noqa: PTH110
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise ValueError("should be a folder that can be written")
        return folder.absolute()


class Config(_ConfigTable):
    cameras: dict[Name, CameraConfig] = Field(min_length=1)
    mqtt: MqttConfig | None = None
    webhooks: list[WebhookConfig] = []
    snapshots: SnapshotConfig | None = None


def read_config(path: Path, environment: Mapping[str, str] = os.environ) -> Config:
    """Read and validate the file. Paths are relative to its folder, and `${NAME}` is an environment variable."""
    try:
        with path.open("rb") as file:
            content = file.read(_LARGEST_FILE + 1)
        if len(content) > _LARGEST_FILE:
            raise UsageError("it is too large to be a configuration")
        text = content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
        return Config.model_validate(_filled_in(tomllib.loads(text), (), environment), context=path.parent)
    except OSError as error:
        cause = error.strerror
    except UnicodeDecodeError:
        cause = "it is not text in UTF-8"
    except tomllib.TOMLDecodeError as error:
        cause = f"it is not valid TOML: {error}"
    except ValidationError as error:
        cause = "; ".join(map(_complaint, error.errors(include_input=False)))
    except UsageError as error:
        cause = str(error)
    raise UsageError(f"{path}: {cause}")


def _filled_in(value: Any, key: tuple[str | int, ...], environment: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {name: _filled_in(item, (*key, name), environment) for name, item in value.items()}
    if isinstance(value, list):
        return [_filled_in(item, (*key, index), environment) for index, item in enumerate(value)]
    if not isinstance(value, str):
        return value
    login = _LOGIN.match(value)

    def replacement(found: re.Match[str]) -> str:
        if found[1]:
            return found[0][1:]
        if found[2] not in environment:
            raise UsageError(f"{_dotted(key)}: the environment has no variable {found[2]}")
        text = environment[found[2]]
        return quote(text, safe="", errors="surrogateescape") if login and found.end() < login.end() else text

    return _VARIABLE.sub(replacement, value)


def _complaint(error: Any) -> str:
    cause = error.get("ctx", {}).get("error")
    key = [part for part in error["loc"] if part != "[key]"] + ([cause.key] if isinstance(cause, _Mistake) else [])
    plain = {
        "missing": "it is missing",
        "too_short": "it is empty",
        "model_type": "should be a table",
        "dict_type": "should be a table",
        "list_type": "should be a list" + (", each under [[webhooks]]" if key == ["webhooks"] else ""),
    }
    return f"{_dotted(key)}: {cause or plain.get(error['type']) or error['msg'].removeprefix('Input ')}"


def _dotted(key: Any) -> str:
    """A key's path, such as `webhooks[1].url`. The entries of a list are numbered from 1."""
    return "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in key).removeprefix(".")
