"""Values that cannot change, which a trace shares with the caller and guards by equality."""

import sys
from typing import Any

import numpy as np

from ..._core import Device

# What an empty slot holds.
ABSENT: Any = object()

_SIMPLE = frozenset(
    {
        type(None),
        bool,
        int,
        float,
        complex,
        str,
        bytes,
        range,
        type(...),
        type(NotImplemented),
        Device,
    }
)
# By name, so that their modules need not be imported.
_STANDARD = frozenset(
    {("datetime", "date"), ("datetime", "datetime"), ("datetime", "timedelta")}
    | {("decimal", "Decimal"), ("fractions", "Fraction"), ("re", "Pattern")}
)


def is_immutable(value: Any) -> bool:
    kind = type(value)
    if kind in _SIMPLE:
        return True
    if kind is tuple or kind is frozenset:
        return all(map(is_immutable, value))
    if kind is slice:
        return is_immutable((value.start, value.stop, value.step))
    if issubclass(kind, np.generic | np.dtype):
        return kind is not np.void
    return (kind.__module__, kind.__name__) in _STANDARD and kind.__module__ in sys.modules


def are_equal(a: Any, b: Any) -> bool:
    """Whether no program could tell them apart, but by `is`: -0.0 is not 0.0, nor 1 True."""
    if a is b:
        return True
    kind = type(a)
    if kind is not type(b) or not is_immutable(a) or not is_immutable(b):
        return False
    if kind is tuple:
        return len(a) == len(b) and all(map(are_equal, a, b))
    if issubclass(kind, np.generic):
        return bool(a.dtype == b.dtype and a.tobytes() == b.tobytes())
    if kind is frozenset:
        return sorted(map(repr, a)) == sorted(map(repr, b))
    return bool(repr(a) == repr(b) and (kind in (float, complex) or a == b))
