"""The network's weights: from Hugging Face once, or from a file that the user names, and always the same bytes."""

import hashlib
import os
from pathlib import Path

import huggingface_hub
import safetensors.numpy
from huggingface_hub.constants import HF_HUB_ETAG_TIMEOUT
from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled

from viewmatch.arrays import Floats
from viewmatch.errors import ViewmatchError

REPOSITORY, FILE, REVISION = "facebook/dinov2-small", "model.safetensors", "ed25f3a31f01632728cabb09d1542f84ab7b0056"
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
"""Cached descriptors and the calibration hold for these weights alone."""
VARIABLE = "VIEWMATCH_WEIGHTS"


def read_weights() -> dict[str, Floats]:
    named = os.environ.get(VARIABLE)
    path = Path(named).expanduser() if named else _cached() or _downloaded()
    remedy = f"set {VARIABLE} to {FILE} of {REPOSITORY}, or unset it" if named else "delete it and try again"
    try:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise ViewmatchError(f"cannot read the weights {path}: {error.strerror}; {remedy}") from error
    if digest != SHA256:
        # The hub's cache holds a link, and would link to the same broken file again.
        raise ViewmatchError(f"{path.resolve()} is damaged, or is not the weights of DINOv2-small; {remedy}")
    return safetensors.numpy.load_file(path)


def _cached() -> Path | None:
    found = huggingface_hub.try_to_load_from_cache(REPOSITORY, FILE, revision=REVISION)
    return Path(found) if isinstance(found, str) else None


def _downloaded() -> Path:
    verbosity = huggingface_hub.logging.get_verbosity()
    huggingface_hub.logging.set_verbosity_error()  # It would report each retry, and advertise its tokens.
    try:
        # The download would retry for minutes where there is no network. The file is public, and needs no token.
        address = huggingface_hub.hf_hub_url(REPOSITORY, FILE, revision=REVISION)
        huggingface_hub.get_hf_file_metadata(address, token=False, timeout=HF_HUB_ETAG_TIMEOUT)
        return Path(huggingface_hub.hf_hub_download(REPOSITORY, FILE, revision=REVISION, token=False))
    except Exception as error:  # The hub's HTTP clients share no narrower class.
        raise ViewmatchError(
            f"cannot download {FILE} of {REPOSITORY} from Hugging Face ({_cause(error)}); "
            f"try again, or fetch it elsewhere and set {VARIABLE} to its path"
        ) from error
    finally:
        huggingface_hub.logging.set_verbosity(verbosity)


def _cause(error: BaseException) -> str:
    if isinstance(error, HfHubHTTPError):
        return f"the server answered with status {error.response.status_code}"
    if isinstance(error, OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE forbids it"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return _cause(error.__cause__) if isinstance(error.__cause__, HfHubHTTPError) else "check the connection"
