"""Reductions and running sums."""

from __future__ import annotations

import numpy as np

from .. import _core as core
from .._core import Array
from .._dispatch.define import export, function, implements
from .._dispatch.operands import (
    array,
    arrays,
    as_array,
    device_of,
    promoted,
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

export(core.softmax, core.log_softmax, core.softmax_backward)


def _accumulator(x: Operand, dtype: DType, out: Out) -> DType:
    """NumPy accumulates in a dtype that holds both the operand and `out`."""
    return promoted(type_of(x), out.dtype) if dtype is None and out is not None else dtype


def _masked(x: Operand, where: Operand, fill: Operand) -> Result:
    if where is True:
        return x
    x, where = arrays(x, where)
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
    dtype = _accumulator(x, dtype, out)
    if initial is None:
        return reduce(x, axis, dtype=dtype, keepdims=keepdims, out=out)
    total = reduce(x, axis, dtype=dtype, keepdims=keepdims)
    return combine(total, as_array(initial, device_of(total), total.dtype), out=out)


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
    x = x if where is True else _masked(x, where, 0)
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
    x = x if where is True else _masked(x, where, 1)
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
    start = as_array(initial, device_of(x, where, out), x.dtype)
    if x.size == 0:
        shape = core.any(x, axis, keepdims=keepdims).shape
        return core.copy(core.broadcast_to(start, shape), out=out)
    return combine(reduce(_masked(x, where, start), axis, keepdims=keepdims), start, out=out)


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


@function(np.any, np.logical_or.reduce, primitive=core.any, method=True)
def any(
    x: Operand,
    /,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: Operand = True,
) -> Result:
    return core.any(_masked(x, where, False), axis, keepdims=keepdims, out=out)


@function(np.all, np.logical_and.reduce, primitive=core.all, method=True)
def all(
    x: Operand,
    /,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: Operand = True,
) -> Result:
    return core.all(_masked(x, where, True), axis, keepdims=keepdims, out=out)


@function(np.argmax, primitive=core.argmax, method=True)
def argmax(x: Operand, /, axis: Axes = None, out: Out = None, *, keepdims: bool = False) -> Result:
    return core.argmax(x, axis, keepdims=keepdims, out=out)


@function(np.argmin, primitive=core.argmin, method=True)
def argmin(x: Operand, /, axis: Axes = None, out: Out = None, *, keepdims: bool = False) -> Result:
    return core.argmin(x, axis, keepdims=keepdims, out=out)


@function(np.mean, primitive=core.mean, method=True)
def mean(
    x: Operand,
    /,
    axis: Axes = None,
    dtype: DType = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: Operand = True,
) -> Result:
    if where is not True:
        refuse("numpy.mean with where=")
    if out is not None and np.dtype(type_of(x)).kind == "f":
        dtype = _accumulator(x, dtype, out)
    return core.mean(x, axis, dtype=dtype, keepdims=keepdims, out=out)


def _dispersion(
    reduce: Function,
    x: Operand,
    axis: Axes,
    dtype: DType,
    out: Out,
    ddof: float,
    keepdims: bool,
    where: Operand,
    mean: Operand | None,
    correction: float,
) -> Result:
    if where is not True or mean is not None:
        refuse(f"numpy.{reduce.__name__} with {'where' if mean is None else 'mean'}=")
    if correction and ddof:
        raise ValueError(f"{reduce.__name__}: takes ddof or correction, but not both")
    options = {"correction": correction or ddof, "keepdims": keepdims}
    if dtype is None:
        return reduce(x, axis, out=out, **options)
    if np.dtype(dtype).kind != "f":
        refuse(f"numpy.{reduce.__name__} with dtype={np.dtype(dtype)}")
    wide = as_array(x, None, promoted(type_of(x), np.dtype(dtype)))
    return core.astype(reduce(wide, axis, **options), dtype, copy=False, out=out)


@function(np.var, primitive=core.var)
def var(
    x: Operand,
    /,
    axis: Axes = None,
    dtype: DType = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Operand = True,
    mean: Operand | None = None,
    correction: float = 0,
) -> Result:
    """The variance along axis, over the count less ddof, which is also called correction."""
    return _dispersion(core.var, x, axis, dtype, out, ddof, keepdims, where, mean, correction)


@function(np.std, primitive=core.std)
def std(
    x: Operand,
    /,
    axis: Axes = None,
    dtype: DType = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Operand = True,
    mean: Operand | None = None,
    correction: float = 0,
) -> Result:
    return _dispersion(core.std, x, axis, dtype, out, ddof, keepdims, where, mean, correction)


@function(np.nansum)
def nansum(
    x: Operand,
    /,
    axis: Axes = None,
    dtype: DType = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Operand | None = None,
    where: Operand = True,
) -> Result:
    """The sum along axis, without the NaNs."""
    x = array(x, device_of(where, out))
    return sum(_masked(x, core.equal(x, x), 0), axis, dtype, out, keepdims, initial, where)


@function(np.ptp)
def ptp(x: Operand, /, axis: Axes = None, out: Out = None, keepdims: bool = False) -> Result:
    """The largest value along axis, less the smallest."""
    return core.subtract(max(x, axis, keepdims=keepdims), min(x, axis, keepdims=keepdims), out=out)


@function(np.count_nonzero)
def count_nonzero(
    x: Operand, /, axis: Axes = None, *, keepdims: bool = False, out: Out = None
) -> Result:
    """How many values along axis are not zero."""
    return core.sum(as_array(x, None, np.bool), axis, keepdims=keepdims, out=out)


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
    dtype = _accumulator(x, dtype, out)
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
    x: Array, /, axis: Axes, out: Out = None, keepdims: bool = False
) -> Result:
    dtype = np.logaddexp.resolve_dtypes((x.dtype, x.dtype, None))[0]
    return core.logsumexp(as_array(x, None, dtype), axis, keepdims=keepdims, out=out)
