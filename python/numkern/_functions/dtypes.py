"""The Array API's questions about one dtype."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._dispatch.define import function
from .._dispatch.types import DType, Target
from .._dtypes import float_limits, is_bfloat16


class FloatLimits(NamedTuple):
    """As Python's floats, which take the dtype of an array beside them; NumPy's would widen it."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: np.dtype[Any]

    @property
    def tiny(self) -> float:
        """NumPy's other name for smallest_normal."""
        return self.smallest_normal


def _dtype_of(x: Any) -> np.dtype[Any]:
    return np.dtype(x if isinstance(x, type) else getattr(x, "dtype", x))


def _names_bfloat16(x: Any) -> bool:
    return isinstance(x, np.dtype | type) and is_bfloat16(np.dtype(x))


@function()
def finfo(type: Target | DType, /) -> FloatLimits:
    """The limits of a float or complex dtype or array: bits, eps, max, min, smallest_normal."""
    limits = float_limits(_dtype_of(type))
    values = (limits.eps, limits.max, limits.min, limits.smallest_normal)
    eps, largest, least, smallest_normal = map(float, values)
    return FloatLimits(limits.bits, eps, largest, least, smallest_normal, limits.dtype)


@function()
def iinfo(type: Target | DType, /) -> np.iinfo[Any]:
    """The limits of an integer dtype or array: bits, max and min."""
    return np.iinfo(_dtype_of(type))


@function()
def isdtype(dtype: DType, kind: DType | tuple[DType, ...]) -> bool:
    """Whether dtype is that dtype, is of a kind such as "real floating", or is any of a tuple."""
    kinds = kind if isinstance(kind, tuple) else (kind,)
    # NumPy refuses bfloat16 on either side.
    others = tuple(one for one in kinds if not _names_bfloat16(one))
    if not _names_bfloat16(dtype):
        return np.isdtype(dtype, others)  # type: ignore[arg-type]
    words = tuple(one for one in others if isinstance(one, str))
    return len(others) < len(kinds) or np.isdtype(np.float32, words)
