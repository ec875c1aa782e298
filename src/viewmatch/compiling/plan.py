"""Which kernels each job calls, and with which types, so that they can be compiled side by side before they are called.

`python tests/kernel_plan.py` writes plan.tsv by running the jobs of `demo/rehearsal.py`. A plan that is out of date
only costs time: a kernel that it lacks is compiled at its first call.
"""

import json
import re
from ast import literal_eval
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np
from numba import from_dtype, types

from viewmatch.compiling.expectation import expected_job

FILE = Path(__file__).with_name("plan.tsv")

_ARRAY = re.compile(r"(const )?(.+)\[(\d)(\w)\]")


class Specialisation(NamedTuple):
    """A kernel with the types of its arguments, as text."""

    name: str
    """The module, a colon, and the function."""
    arguments: str
    """A JSON list."""

    @classmethod
    def of(cls, kernel: Any, signature: Sequence[Any]) -> "Specialisation":
        return cls(_name(kernel), json.dumps([_encoded(kind) for kind in signature]))

    @property
    def package(self) -> str:
        return self.name.rpartition(".")[0]

    def kernel(self) -> Any:
        return resolve_name(self.name)

    def signature(self) -> tuple[Any, ...]:
        return tuple(map(_decoded, json.loads(self.arguments)))


@cache
def read_plan() -> dict[Specialisation, frozenset[str]]:
    """Each specialisation with the jobs that call it. Those that take longest to compile come first."""
    rows = (line.split("\t") for line in FILE.read_text("utf-8").splitlines())
    return {Specialisation(name, arguments): frozenset(jobs.split()) for name, jobs, arguments in rows}


def needed_with(wanted: Specialisation) -> list[Specialisation]:
    """Those that the expected job calls or else, if that is not known, those that every job with `wanted` calls."""
    plan = read_plan()
    jobs = plan.get(wanted, frozenset())
    jobs = jobs & {expected_job.get()} or jobs
    return [each for each, its_jobs in plan.items() if jobs <= its_jobs] if jobs else []


def _name(thing: Any) -> str:
    return f"{thing.__module__}:{thing.__name__}"


def _encoded(kind: Any) -> Any:
    """A Numba type in the terms of JSON."""
    if isinstance(kind, types.Array):
        return f"{'' if kind.mutable else 'const '}{_encoded(kind.dtype)}[{kind.ndim}{kind.layout}]"
    if isinstance(kind, types.BaseTuple):
        items = [_encoded(item) for item in kind]
        return {_name(kind.instance_class): items} if isinstance(kind, types.BaseNamedTuple) else items
    return str(kind.dtype if isinstance(kind, types.Record) else kind)


def _decoded(value: Any) -> Any:
    if isinstance(value, dict):
        ((name, items),) = value.items()
        return types.BaseTuple.from_types([_decoded(item) for item in items], resolve_name(name))
    if isinstance(value, list):
        return types.Tuple([_decoded(item) for item in value])
    if array := _ARRAY.fullmatch(value):
        constant, element, dimensions, layout = array.groups()
        return types.Array(_decoded(element), int(dimensions), layout, readonly=bool(constant))
    if not value.isidentifier():
        return from_dtype(np.dtype(literal_eval(value)))
    return types.boolean if value == "bool" else getattr(types, value)
