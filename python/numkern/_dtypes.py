"""What NumPy does not know of bfloat16, which the optional package ml_dtypes defines.

NumPy files it under the kind "V", of raw bytes, and outside `np.floating`.
"""

from __future__ import annotations

import importlib
import types
from typing import Any

import numpy as np


def _ml_dtypes() -> types.ModuleType:
    try:
        return importlib.import_module("ml_dtypes")
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            "bfloat16 needs the package ml_dtypes: pip install 'numkern[bfloat16]'", name=error.name
        ) from error


def dtype_named(name: str) -> np.dtype[Any]:
    """NumPy knows the name "bfloat16" only once ml_dtypes has been imported."""
    return np.dtype(_ml_dtypes().bfloat16 if name == "bfloat16" else name)


def is_bfloat16_type(kind: type) -> bool:
    return kind.__name__ == "bfloat16" and kind.__module__ == "ml_dtypes"


def is_bfloat16(dtype: np.dtype[Any]) -> bool:
    return is_bfloat16_type(dtype.type)


def kind_of(dtype: np.dtype[Any]) -> str:
    """`dtype.kind`, but "f" for bfloat16 too."""
    kind = dtype.kind
    return "f" if kind == "V" and is_bfloat16(dtype) else kind


def is_narrow_float(dtype: np.dtype[Any]) -> bool:
    """Whether it is float16 or bfloat16, which are computed in float32."""
    return dtype.itemsize == 2 and kind_of(dtype) == "f"


def float_limits(dtype: np.dtype[Any]) -> np.finfo[Any]:
    return _ml_dtypes().finfo(dtype) if is_bfloat16(dtype) else np.finfo(dtype)
