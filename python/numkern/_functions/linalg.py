"""Norms, and the functions of nk.linalg that differ from their namesakes in `nk`."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .. import _core as core
from .._core import Array, blas
from .._dispatch.define import function
from .._dispatch.operands import (
    array,
    arrays,
    deliver,
)
from .._dispatch.types import (
    Axes,
    DType,
    Operand,
    Out,
    Result,
)
from .._dispatch.values import is_at_hand, root
from .._dtypes import is_narrow_float, kind_of
from . import factorizations, products, rearranging, reductions, shapes, views
from .complex_arrays import as_real, sum_of_squares


def _narrow_float_norm(x: Array, axis: Axes, keepdims: bool, ord: float | None) -> Result:
    """Computed in float32, which rounds once, and holds the powers that leave float16's range."""
    dtype, x = x.dtype, core.astype(x, np.float32)
    if ord is None or ord == 2:
        return core.astype(_vector_norm(x, axis, keepdims), dtype)
    # High powers leave float32's range too, so they are taken in units of the dominant element.
    sizes = core.abs(x)
    extreme, initial = (reductions.max, 0) if ord > 0 else (reductions.min, math.inf)
    unit = extreme(sizes, axis, keepdims=True, initial=initial)
    unit = core.where(core.logical_and(core.isfinite(unit), core.greater(unit, 0)), unit, 1)
    scaled = _vector_norm(core.divide(sizes, unit), axis, keepdims, ord)
    return core.astype(core.multiply(scaled, core.reshape(unit, scaled.shape)), dtype)


def _vector_norm(x: Array, axis: Axes, keepdims: bool, ord: float | str | None = 2) -> Result:
    if isinstance(ord, str):
        raise ValueError(f"linalg.norm: ord={ord!r} is not an order for vectors")
    if x.dtype.char not in "fd":
        if x.dtype.kind == "c" and ord not in (None, 2):
            x = core.abs(x)
        if kind_of(x.dtype) not in "fc":
            x = core.astype(x, np.float64)
        if is_narrow_float(x.dtype) and ord not in (0, 1, math.inf, -math.inf):
            return _narrow_float_norm(x, axis, keepdims, ord)
    if ord is None or ord == 2:
        if axis is None and not keepdims:
            parts = as_real(x) if x.dtype.kind == "c" else x
            flat = parts if parts.ndim == 1 else core.reshape(parts, -1)
            # A product is faster on the CPU, but a sum fuses with the steps before it.
            return root((core.matmul if is_at_hand(flat) else blas.dot)(flat, flat))
        return root(sum_of_squares(x, axis, keepdims))
    if ord == 0:
        return core.sum(core.not_equal(x, 0), axis, dtype=x.dtype, keepdims=keepdims)
    sizes = core.abs(x)
    if ord == math.inf:
        return reductions.max(sizes, axis, keepdims=keepdims, initial=0)
    if ord == -math.inf:
        return core.min(sizes, axis, keepdims=keepdims)
    if ord == 1:
        return core.sum(sizes, axis, keepdims=keepdims)
    return root(core.sum(core.pow(sizes, float(ord)), axis, keepdims=keepdims), float(ord))


@function(np.linalg.vector_norm)
def vector_norm(
    x: Operand, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2, out: Out = None
) -> Result:
    """The norm of order `ord` along axis, or of the flattened array."""
    return deliver(_vector_norm(array(x), axis, keepdims, ord), out)


@function(np.linalg.norm)
def norm(
    x: Operand,
    /,
    ord: float | str | None = None,
    axis: int | Sequence[int] | None = None,
    keepdims: bool = False,
    *,
    out: Out = None,
) -> Result:
    """vector_norm() over one axis, or matrix_norm() over two."""
    x = array(x)
    if axis is None and ord is None:
        return deliver(_vector_norm(x, None, keepdims), out)
    axes = tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)
    if len(axes) == 1:
        return deliver(_vector_norm(x, axis, keepdims, ord), out)
    if len(axes) != 2:
        raise ValueError(f"linalg.norm: needs one or two axes, not {len(axes)}")
    if ord in (None, "fro", "f"):
        return deliver(_vector_norm(x, axis, keepdims), out)
    if ord in (2, -2, "nuc"):
        s = factorizations.svdvals(shapes.moveaxis(x, axes, (-2, -1)))
        result = _vector_norm(s, -1, False, {2: math.inf, -2: -math.inf, "nuc": 1}[ord])
        return deliver(core.expand_dims(result, axes) if keepdims else result, out)
    if ord not in (1, -1, math.inf, -math.inf):
        raise ValueError(f"linalg.norm: ord={ord!r} is not an order for matrices")
    sums = _vector_norm(x, axes[0 if ord in (1, -1) else 1], True, 1)
    extreme = math.inf if ord in (1, math.inf) else -math.inf
    return deliver(_vector_norm(sums, axes, keepdims, extreme), out)


@function(np.linalg.matrix_norm)
def matrix_norm(
    x: Operand, /, *, keepdims: bool = False, ord: float | str = "fro", out: Out = None
) -> Result:
    """The norm of each matrix in the last two axes: 'fro', 'nuc', or 1, 2, inf or a negative."""
    return norm(x, ord, (-2, -1), keepdims, out=out)


@function(np.linalg.outer)
def outer(x1: Operand, x2: Operand, /, *, out: Out = None) -> Result:
    """The outer product of two vectors."""
    a, b = arrays(x1, x2)
    if a.ndim != 1 or b.ndim != 1:
        raise ValueError(f"linalg.outer: needs vectors, not shapes {a.shape} and {b.shape}")
    return products.outer(a, b, out)


@function(np.linalg.diagonal)
def diagonal(x: Operand, /, *, offset: int = 0) -> Result:
    """A read-only view of the diagonal `offset` of each matrix in the last two axes."""
    return views.diagonal(x, offset, -2, -1)


@function(np.linalg.trace)
def trace(x: Operand, /, *, offset: int = 0, dtype: DType = None, out: Out = None) -> Result:
    """The sum of the diagonal `offset` of each matrix in the last two axes."""
    return rearranging.trace(x, offset, -2, -1, dtype, out)


@function(np.linalg.cross)
def cross(x1: Operand, x2: Operand, /, *, axis: int = -1, out: Out = None) -> Result:
    """The cross products of the vectors of length 3 along axis, with broadcasting."""
    a, b = arrays(x1, x2)
    if a.shape[axis] != 3 or b.shape[axis] != 3:
        raise ValueError(
            f"cross: needs length 3 along axis {axis}, not shapes {a.shape} and {b.shape}"
        )
    return products.cross(a, b, axis=axis, out=out)
