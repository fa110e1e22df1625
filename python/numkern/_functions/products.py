"""NumPy's products, each as a matmul or a multiplication."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .. import _core as nk
from .operands import arrays, as_array, check_cast, deliver
from .registry import Function, implements, refuse
from .shapes import moveaxis

# What NumPy passes for `a @= b`, with a matrix and with a vector on the left.
_IN_PLACE_AXES = ([(-2, -1)] * 3, [(-1,), (-2, -1), (-1,)])


def _in_dtype(function: str, a: Any, b: Any, dtype: Any) -> list[Any]:
    operands = arrays(a, b)
    if dtype is None:
        return operands
    for x in operands:
        check_cast(function, x.dtype, np.dtype(dtype), "same_kind")
    return [as_array(x, None, np.dtype(dtype)) for x in operands]


@implements(np.linalg.matmul)
def matmul(a: Any, b: Any, /, out: Any = None, dtype: Any = None, axes: Any = None) -> Any:
    a, b = _in_dtype("numpy.matmul", a, b, dtype)
    if axes is not None and (b.ndim < 2 or axes != _IN_PLACE_AXES[a.ndim == 1]):
        refuse(f"numpy.matmul with axes={axes}")
    return nk.matmul(a, b, out=out)


@implements(np.linalg.vecdot)
def vecdot(a: Any, b: Any, /, out: Any = None, dtype: Any = None, axis: int = -1) -> Any:
    a, b = (moveaxis(x, axis, -1) for x in _in_dtype("numpy.vecdot", a, b, dtype))
    return deliver(nk.squeeze(nk.matmul(a[..., None, :], b[..., None]), (-2, -1)), out)


def _matvec(a: Any, b: Any, /, out: Any = None, dtype: Any = None) -> Any:
    a, b = _in_dtype("numpy.matvec", a, b, dtype)
    return _vecmat(b, nk.matrix_transpose(a), out)


def _vecmat(a: Any, b: Any, /, out: Any = None, dtype: Any = None) -> Any:
    a, b = _in_dtype("numpy.vecmat", a, b, dtype)
    if b.ndim < 2:
        raise ValueError(f"numpy.vecmat: needs a matrix, not shape {b.shape}")
    return deliver(nk.squeeze(nk.matmul(nk.expand_dims(a, -2), b), -2), out)


# By name, since NumPy 2.1 lacks the last two.
UFUNCS: dict[str, Function] = {
    "matmul": matmul,
    "vecdot": vecdot,
    "matvec": _matvec,
    "vecmat": _vecmat,
}


@implements(np.tensordot, np.linalg.tensordot)
def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = arrays(a, b)
    of_a, of_b = axes if np.iterable(axes) else (range(-axes, 0), range(axes))
    of_a, of_b = normalize_axis_tuple(of_a, a.ndim), normalize_axis_tuple(of_b, b.ndim)
    summed = [a.shape[axis] for axis in of_a]
    if summed != [b.shape[axis] for axis in of_b]:
        raise ValueError(
            f"numpy.tensordot: axes {of_a} of shape {a.shape} do not match "
            f"axes {of_b} of shape {b.shape}"
        )
    a = moveaxis(a, of_a, range(-len(summed), 0))
    b = moveaxis(b, of_b, range(len(summed)))
    rows, columns = a.shape[: a.ndim - len(summed)], b.shape[len(summed) :]
    left = nk.reshape(a, (math.prod(rows), math.prod(summed)))
    right = nk.reshape(b, (math.prod(summed), math.prod(columns)))
    return nk.reshape(nk.matmul(left, right), rows + columns)


@implements(np.dot)
def dot(a: Any, b: Any, out: Any = None) -> Any:
    """The product of vectors or matrices, as `np.dot`."""
    a, b = arrays(a, b)
    if a.ndim == 0 or b.ndim == 0:
        return nk.multiply(a, b, out=out)
    return nk.matmul(a, b, out=out) if b.ndim <= 2 else deliver(tensordot(a, b, (-1, -2)), out)


@implements(np.vdot)
def vdot(a: Any, b: Any, /) -> Any:
    return nk.matmul(*(nk.reshape(x, -1) for x in arrays(a, b)))


@implements(np.inner)
def inner(a: Any, b: Any, /) -> Any:
    a, b = arrays(a, b)
    return nk.multiply(a, b) if a.ndim == 0 or b.ndim == 0 else tensordot(a, b, (-1, -1))


@implements(np.outer)
def outer(a: Any, b: Any, out: Any = None) -> Any:
    a, b = arrays(a, b)
    return nk.multiply(nk.reshape(a, (a.size, 1)), nk.reshape(b, -1), out=out)


@implements(np.linalg.outer)
def outer_of_vectors(x1: Any, x2: Any, /) -> Any:
    a, b = arrays(x1, x2)
    if a.ndim != 1 or b.ndim != 1:
        raise ValueError(f"numpy.linalg.outer: needs vectors, not shapes {a.shape} and {b.shape}")
    return outer(a, b)
