"""A formulation's parameters, which are the fields of a frozen dataclass."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np

from svmforms.kernels import Linear


def require_dataclass(kind: type) -> None:
    """Raise if the class declares parameters that no ``dataclass`` has made into fields."""
    declared = [a for a in inspect.get_annotations(kind).values() if "ClassVar" not in str(a)]
    if (declared or "__init__" in vars(kind)) and "__dataclass_fields__" not in vars(kind):
        raise TypeError(
            f"Decorate {kind.__name__} with @dataclass(frozen=True), and declare its "
            f"parameters as fields (C: float = 1.0) in place of an __init__."
        )


def as_call(form: Any) -> str:
    """The call that makes the formulation, without a linear kernel or a usual option."""
    usual = [f.name for f in fields(form) if f.kw_only and _is(getattr(form, f.name), f.default)]
    names = sorted((f.name for f in fields(form) if f.name not in usual), key="kernel".__eq__)
    values = [getattr(form, name) for name in names]
    values = [value.item() if isinstance(value, np.generic) else value for value in values]
    shown = (f"{name}={value!r}" for name, value in zip(names, values, strict=True))
    return f"{type(form).__name__}({', '.join(shown)})"


def _is(value: Any, default: Any) -> bool:
    return isinstance(value, bool | Linear) and value == default


def changed(value: Any, changes: Mapping[str, Any]) -> Any:
    """A copy of a dataclass with new values, where ``outer__inner`` reaches into a field."""
    known = [f.name for f in fields(value)]
    direct = {name: new for name, new in changes.items() if "__" not in name}
    nested: dict[str, dict[str, Any]] = {}
    for name, new in changes.items():
        outer, _, inner = name.partition("__")
        if outer not in known:
            raise ValueError(f"{value!r} has no parameter {outer!r}. It has {known}.")
        if inner:
            nested.setdefault(outer, {})[inner] = new
    for outer, inner_changes in nested.items():
        direct[outer] = changed(direct.get(outer, getattr(value, outer)), inner_changes)
    return replace(value, **direct)
