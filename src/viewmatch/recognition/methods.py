"""The methods by name."""

from dataclasses import fields
from functools import cache
from importlib import import_module
from typing import Any

from viewmatch.errors import UsageError
from viewmatch.recognition.method import Method

DEFAULT_METHOD = "robust"
MIN_CONFIDENCE = 0.8
"""Below this an answer becomes "unknown": a wrong label is taken to cost four times as much as a missed one."""

# The methods are imported lazily: each loads Numba, which `--help` and `list` must not wait for.
METHODS = {
    "robust": ("viewmatch.recognition.robust", "Robust"),
    "learned": ("viewmatch.recognition.learned.method", "Learned"),
    "p-channels": ("viewmatch.recognition.p_channels", "PChannels"),
    "receptive-fields": ("viewmatch.recognition.receptive_fields", "ReceptiveFields"),
}
LOCATING_METHODS = ("robust", "learned")


def make_method(method: str | Method | None = None, **settings: Any) -> Method:
    """The method with this name, or the given method itself. A name or a setting that is None keeps its default."""
    given = {setting: value for setting, value in settings.items() if value is not None}
    if method is not None and not isinstance(method, str):
        if given:
            raise UsageError("settings go with the name of a method, not with one that is already made")
        return method
    name = DEFAULT_METHOD if method is None else method
    if name not in METHODS:
        raise UsageError(f"there is no method {name!r}; choose from {', '.join(METHODS)}")
    default = _with_defaults(*METHODS[name])
    if not given:
        return default
    if foreign := sorted(given.keys() - {field.name for field in fields(default)}):
        raise UsageError(f"the method {name} has no setting {foreign[0]!r}")
    return type(default)(**given)


def can_locate(method: Method) -> bool:
    """Only the default method and its subclasses can locate objects."""
    return isinstance(method, type(make_method()))


def locating_method(method: str | Method | None = None, **settings: Any) -> Method:
    if not can_locate(chosen := make_method(method, **settings)):
        raise UsageError(f"only the methods {' and '.join(LOCATING_METHODS)} can locate objects")
    return chosen


@cache
def _with_defaults(module: str, class_name: str) -> Any:
    """Methods are immutable, so one instance serves every call."""
    return getattr(import_module(module), class_name)()
