"""Where NumPy, which has no loop for bfloat16, computes in a wider dtype.

A compiled function must give the plain one's dtypes, so stand-ins follow it. nk.Arrays do not.
"""

from typing import Any

import numpy as np

from .._core import Array, calls
from .._dtypes import is_bfloat16

_PRODUCTS = (
    *(np.matmul, np.vecdot, np.linalg.matmul, np.linalg.vecdot),
    # NumPy 2.1 lacks these two.
    *(getattr(np, name) for name in ("matvec", "vecmat") if hasattr(np, name)),
)
# These take it for an integer.
_IN_DOUBLE = (np.gradient, np.linalg.norm, np.linalg.matrix_norm, np.linalg.vector_norm)
_WIDER: dict[Any, type] = dict.fromkeys(_PRODUCTS, np.float32) | dict.fromkeys(
    _IN_DOUBLE, np.float64
)


def as_numpy_widens(function: Any, args: tuple[Any, ...], kwargs: Any) -> tuple[Any, ...]:
    """The arguments of a call of NumPy's function."""
    dtype = _WIDER.get(function)
    if function is np.linalg.matrix_power and len(args) == 2 and args[1] > 1:
        dtype = np.float32
    if dtype is None or "out" in kwargs or "dtype" in kwargs:
        return args
    if any(type(x) is Array and not calls.role(x)[0] for x in args):
        return args
    return tuple(x.astype(dtype) if type(x) is Array and is_bfloat16(x.dtype) else x for x in args)
