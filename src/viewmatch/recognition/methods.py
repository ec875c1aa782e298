"""The methods by name."""

from dataclasses import fields
from importlib import import_module
from typing import Any

from viewmatch.errors import UsageError
from viewmatch.recognition.method import Method

DEFAULT_METHOD = "robust"
MIN_CONFIDENCE = 0.8
"""Below this an answer becomes "unknown": a wrong label is taken to cost four times as much as a missed one."""

# Named, not imported: each pulls in Numba, which `--help` and `list` must not wait for.
METHODS = {
    "robust": ("viewmatch.recognition.robust", "Robust"),
    "p-channels": ("viewmatch.recognition.p_channels", "PChannels"),
    "receptive-fields": ("viewmatch.recognition.receptive_fields", "ReceptiveFields"),
}


def make_method(name: str = DEFAULT_METHOD, **settings: Any) -> Method:
    """The method of this name. A setting that is None keeps its default."""
    if name not in METHODS:
        raise UsageError(f"there is no method {name!r}; choose from {', '.join(METHODS)}")
    module, class_name = METHODS[name]
    method = getattr(import_module(module), class_name)
    given = {setting: value for setting, value in settings.items() if value is not None}
    if foreign := sorted(given.keys() - {field.name for field in fields(method)}):
        raise UsageError(f"the method {name} has no setting {foreign[0]!r}")
    return method(**given)
