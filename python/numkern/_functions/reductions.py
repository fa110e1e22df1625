"""Reductions and running sums."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core as core
from .._core import Array, indexing
from .._dispatch.define import export, function, implements
from .._dispatch.operands import (
    array,
    arrays,
    as_array,
    deliver,
    device_of,
    promoted,
    scalar_if_0d,
    shape_of,
    type_of,
)
from .._dispatch.registry import Function, refuse
from .._dispatch.types import (
    Axes,
    DType,
    Operand,
    Out,
    Result,
)
from .._dispatch.values import is_at_hand

export(core.softmax, core.log_softmax, core.softmax_backward)


def accumulator(x: Operand, dtype: DType, out: Out) -> DType:
    """NumPy accumulates in a dtype that holds both the operand and `out`."""
    return promoted(type_of(x), out.dtype) if dtype is None and out is not None else dtype


def as_mask(where: Any, device: core.Device | None) -> Result:
    """NumPy takes Python's numbers for their truth, but an array only if it is of bool."""
    is_pythons = isinstance(where, int | list | tuple)
    return as_array(array(where, device), None, np.bool) if is_pythons else where


def starting_value(initial: Any, device: core.Device | None, dtype: np.dtype[Any]) -> Result:
    """A reduction's `initial`, in the result's dtype."""
    if shape := shape_of(initial):
        raise ValueError(f"initial= must be a scalar, not of shape {shape}")
    if type(initial) in (int, float) and dtype.kind in "iu":
        # This refuses what the dtype cannot hold, where a cast would wrap or saturate.
        initial = dtype.type(initial)
    return as_array(initial, device, dtype)


def masked(x: Operand, where: Operand, fill: Operand) -> Result:
    """x, with `fill` for the elements that a reduction's `where` leaves out."""
    if where is True:
        return x
    x, where = arrays(x, as_mask(where, device_of(x)))
    if where.dtype != np.bool:
        raise TypeError(f"where= must be an array of bool, not {where.dtype}")
    fill = as_array(fill, device_of(x, where), x.dtype)
    return core.where(core.broadcast_to(where, x.shape), x, fill)


def _arithmetic(
    reduce: Function,
    combine: Function,
    x: Operand,
    axis: Axes,
    dtype: DType,
    out: Out,
    keepdims: bool,
    initial: Operand | None,
) -> Result:
    dtype = accumulator(x, dtype, out)
    if initial is None:
        return reduce(x, axis, dtype=dtype, keepdims=keepdims, out=out)
    total = reduce(x, axis, dtype=dtype, keepdims=keepdims)
    return combine(total, starting_value(initial, device_of(total), total.dtype), out=out)


@function(np.sum, np.add.reduce, primitive=core.sum, method=True)
def sum(
    x: Operand,
    /,
    axis: Axes = None,
    dtype: DType = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Operand | None = None,
    where: Operand = True,
) -> Result:
    x = x if where is True else masked(x, where, 0)
    return _arithmetic(core.sum, core.add, x, axis, dtype, out, keepdims, initial)


@function(np.prod, np.multiply.reduce, primitive=core.prod, method=True)
def prod(
    x: Operand,
    /,
    axis: Axes = None,
    dtype: DType = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Operand | None = None,
    where: Operand = True,
) -> Result:
    x = x if where is True else masked(x, where, 1)
    return _arithmetic(core.prod, core.multiply, x, axis, dtype, out, keepdims, initial)


def _extreme(
    reduce: Function,
    combine: Function,
    x: Operand,
    axis: Axes,
    out: Out,
    keepdims: bool,
    initial: Operand | None,
    where: Operand,
) -> Result:
    if initial is None:
        raise ValueError(f"{reduce.__name__}: where= needs initial=")
    x = array(x, device_of(where, out))
    start = starting_value(initial, device_of(x, where, out), x.dtype)
    if x.size == 0:
        shape = core.any(x, axis, keepdims=keepdims).shape
        return deliver(scalar_if_0d(core.copy(core.broadcast_to(start, shape))), out)
    return combine(reduce(masked(x, where, start), axis, keepdims=keepdims), start, out=out)


@function(np.max, np.amax, np.maximum.reduce, primitive=core.max, method=True)
def max(
    x: Operand,
    /,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Operand | None = None,
    where: Operand = True,
) -> Result:
    if initial is None and where is True:
        return core.max(x, axis, keepdims=keepdims, out=out)
    return _extreme(core.max, core.maximum, x, axis, out, keepdims, initial, where)


@function(np.min, np.amin, np.minimum.reduce, primitive=core.min, method=True)
def min(
    x: Operand,
    /,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Operand | None = None,
    where: Operand = True,
) -> Result:
    if initial is None and where is True:
        return core.min(x, axis, keepdims=keepdims, out=out)
    return _extreme(core.min, core.minimum, x, axis, out, keepdims, initial, where)


@implements(getattr(np, "minmax", None))
def _numpy_minmax(
    x: Operand,
    /,
    axis: Axes = None,
    out: tuple[Out, Out] | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Operand = True,
) -> tuple[Result, Result]:
    if out is not None:
        # The first result could overwrite what the second reads.
        refuse("numpy.minmax with out=")
    low, high = initial if isinstance(initial, tuple) else (initial, initial)
    return min(x, axis, None, keepdims, low, where), max(x, axis, None, keepdims, high, where)


@function(np.any, primitive=core.any, method=True)
def any(
    x: Operand,
    /,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: Operand = True,
) -> Result:
    return core.any(masked(x, where, False), axis, keepdims=keepdims, out=out)


@function(np.all, primitive=core.all, method=True)
def all(
    x: Operand,
    /,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: Operand = True,
) -> Result:
    return core.all(masked(x, where, True), axis, keepdims=keepdims, out=out)


@implements(np.logical_or.reduce)
def _reduce_by_or(
    x: Array,
    /,
    axis: Axes,
    out: Out = None,
    keepdims: bool = False,
    initial: Operand | None = None,
    where: Operand = True,
) -> Result:
    if initial is None:
        return any(x, axis, out, keepdims, where=where)
    return core.logical_or(any(x, axis, None, keepdims, where=where), initial, out=out)


@implements(np.logical_and.reduce)
def _reduce_by_and(
    x: Array,
    /,
    axis: Axes,
    out: Out = None,
    keepdims: bool = False,
    initial: Operand | None = None,
    where: Operand = True,
) -> Result:
    if initial is None:
        return all(x, axis, out, keepdims, where=where)
    return core.logical_and(all(x, axis, None, keepdims, where=where), initial, out=out)


@function(np.argmax, primitive=core.argmax, method=True)
def argmax(x: Operand, /, axis: Axes = None, out: Out = None, *, keepdims: bool = False) -> Result:
    return core.argmax(x, axis, keepdims=keepdims, out=out)


@function(np.argmin, primitive=core.argmin, method=True)
def argmin(x: Operand, /, axis: Axes = None, out: Out = None, *, keepdims: bool = False) -> Result:
    return core.argmin(x, axis, keepdims=keepdims, out=out)


@function(np.ptp)
def ptp(x: Operand, /, axis: Axes = None, out: Out = None, keepdims: bool = False) -> Result:
    """The largest value along axis, less the smallest."""
    return core.subtract(max(x, axis, keepdims=keepdims), min(x, axis, keepdims=keepdims), out=out)


@function(np.count_nonzero)
def count_nonzero(
    x: Operand, /, axis: Axes = None, *, keepdims: bool = False, out: Out = None
) -> Result:
    """How many values along axis are not zero."""
    char = x.dtype.char if type(x) is Array else None
    if char in ("b", "B") and is_at_hand(x):
        # Any byte but 0 is true, so no cast is needed.
        x = indexing.view_as(x, np.bool)
    elif char != "?":
        x = as_array(x, None, np.bool)
    return core.sum(x, axis, keepdims=keepdims, out=out)


@function(np.cumulative_sum, np.add.accumulate, primitive=core.cumulative_sum)
def cumulative_sum(
    x: Operand,
    /,
    axis: int | None = None,
    *,
    dtype: DType = None,
    include_initial: bool = False,
    out: Out = None,
) -> Result:
    dtype = accumulator(x, dtype, out)
    return core.cumulative_sum(x, axis, dtype=dtype, include_initial=include_initial, out=out)


@function(np.cumsum, method=True)
def cumsum(x: Operand, /, axis: int | None = None, dtype: DType = None, out: Out = None) -> Result:
    """The running sums along axis, or of the flattened array if axis is None."""
    return cumulative_sum(core.reshape(x, -1) if axis is None else x, axis, dtype=dtype, out=out)


@function(primitive=core.logsumexp, method=True)
def logsumexp(
    x: Operand, /, axis: Axes = None, *, keepdims: bool = False, out: Out = None
) -> Result:
    return core.logsumexp(x, axis, keepdims=keepdims, out=out)


@implements(np.logaddexp.reduce)
def _reduce_by_logaddexp(
    x: Array,
    /,
    axis: Axes,
    out: Out = None,
    keepdims: bool = False,
    initial: Operand | None = None,
    where: Operand = True,
) -> Result:
    dtype = np.logaddexp.resolve_dtypes((x.dtype, x.dtype, None))[0]
    terms = masked(as_array(x, None, dtype), where, -np.inf)
    if initial is None:
        return core.logsumexp(terms, axis, keepdims=keepdims, out=out)
    total = core.logsumexp(terms, axis, keepdims=keepdims)
    total = core.logaddexp(total, starting_value(initial, device_of(total), dtype))
    return deliver(scalar_if_0d(total), out)
