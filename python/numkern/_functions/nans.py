"""Reductions and running sums that pass over NaNs. Their quantiles are with the others."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core as core
from .._core import Array, indexing
from .._dispatch.define import function
from .._dispatch.operands import array, deliver, device_of, scalar_if_0d
from .._dispatch.registry import Function
from .._dispatch.types import Axes, DType, Operand, Out, Result
from .._dispatch.values import check, is_at_hand
from .._dtypes import is_narrow_float, kind_of
from . import moments, reductions
from .reductions import accumulator, masked, starting_value


def _filled(x: Operand, fill: float, *beside: object) -> Result:
    x = array(x, device_of(*beside))
    return core.where(core.isnan(x), fill, x) if kind_of(x.dtype) in "fc" else x


def _present(x: Array, where: Operand) -> Result:
    return masked(core.equal(x, x), where, False)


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
    return reductions.sum(_filled(x, 0, where, out), axis, dtype, out, keepdims, initial, where)


@function(np.nanprod)
def nanprod(
    x: Operand,
    /,
    axis: Axes = None,
    dtype: DType = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Operand | None = None,
    where: Operand = True,
) -> Result:
    """The product along axis, without the NaNs."""
    return reductions.prod(_filled(x, 1, where, out), axis, dtype, out, keepdims, initial, where)


@function(np.nancumsum)
def nancumsum(
    x: Operand, /, axis: int | None = None, dtype: DType = None, out: Out = None
) -> Result:
    """cumsum(), with 0 for each NaN."""
    return reductions.cumsum(_filled(x, 0, out), axis, dtype, out)


@function(np.nancumprod)
def nancumprod(
    x: Operand, /, axis: int | None = None, dtype: DType = None, out: Out = None
) -> Result:
    """cumprod(), with 1 for each NaN."""
    factors = _filled(x, 1, out)
    if axis is None or factors.ndim == 0:
        factors = core.reshape(factors, -1)
    dtype = accumulator(factors, dtype, out)
    return indexing.accumulate("nancumprod", factors, "multiply", axis=axis, dtype=dtype, out=out)


def _extreme(
    is_largest: bool,
    x: Operand,
    axis: Axes,
    out: Out,
    keepdims: bool,
    initial: Operand | None,
    where: Operand,
) -> Result:
    reduce, combine = (reductions.max, core.fmax) if is_largest else (reductions.min, core.fmin)
    x = array(x, device_of(where, out))
    if kind_of(x.dtype) not in "fc" or (initial is None and where is not True):
        return reduce(x, axis, out, keepdims, initial, where)
    if initial is None and is_at_hand(x) and x.ndim and not is_narrow_float(x.dtype):
        # NumPy's vector loop takes one pass over the array's own memory, and the steps below four.
        loop = np.fmax if is_largest else np.fmin
        best = core.asarray(loop.reduce(x.numpy(), axis, keepdims=keepdims))
        return deliver(scalar_if_0d(best), out)
    worst: Any = -np.inf if is_largest else np.inf
    if x.dtype.kind == "c":
        worst = complex(worst, worst)
    present = _present(x, where)
    # With a test of its own, each of the two reductions fuses into one pass.
    filled = _filled(x, worst) if where is True else core.where(present, x, worst)
    best = reduce(filled, axis, None, keepdims, None if x.size else worst)
    best = core.where(core.any(present, axis, keepdims=keepdims), best, np.nan)
    if initial is not None:
        best = combine(best, starting_value(initial, device_of(best), x.dtype))
    elif x.size == 0:
        # This raises if a result would need an element.
        best = reduce(x, axis, None, keepdims)
    return deliver(scalar_if_0d(best), out)


@function(np.nanmax, np.fmax.reduce)
def nanmax(
    x: Operand,
    /,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Operand | None = None,
    where: Operand = True,
) -> Result:
    """The largest value along axis; NaN only if all are."""
    return _extreme(True, x, axis, out, keepdims, initial, where)


@function(np.nanmin, np.fmin.reduce)
def nanmin(
    x: Operand,
    /,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Operand | None = None,
    where: Operand = True,
) -> Result:
    """The smallest value along axis; NaN only if all are."""
    return _extreme(False, x, axis, out, keepdims, initial, where)


def _position(
    find: Function, worst: float, x: Operand, axis: Axes, out: Out, keepdims: bool
) -> Result:
    x = array(x, device_of(out))
    if kind_of(x.dtype) in "fc" and x.size:
        present = core.equal(x, x)
        check(core.any(present, axis), f"nan{find.__name__}: a slice holds nothing but NaN")
        x = core.where(present, x, worst)
    return find(x, axis, keepdims=keepdims, out=out)


@function(np.nanargmax)
def nanargmax(
    x: Operand, /, axis: Axes = None, out: Out = None, *, keepdims: bool = False
) -> Result:
    """argmax(), with NaN as minus infinity. A slice of nothing else is a ValueError."""
    return _position(core.argmax, -np.inf, x, axis, out, keepdims)


@function(np.nanargmin)
def nanargmin(
    x: Operand, /, axis: Axes = None, out: Out = None, *, keepdims: bool = False
) -> Result:
    """argmin(), with NaN as infinity. A slice of nothing else is a ValueError."""
    return _position(core.argmin, np.inf, x, axis, out, keepdims)


@function(np.nanmean)
def nanmean(
    x: Operand,
    /,
    axis: Axes = None,
    dtype: DType = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: Operand = True,
) -> Result:
    """The mean along axis, without the NaNs."""
    x = array(x, device_of(where, out))
    if kind_of(x.dtype) not in "fc":
        return moments.mean(x, axis, dtype, out, keepdims, where=where)
    return moments.masked_mean("nanmean", x, axis, dtype, out, keepdims, _present(x, where))


@function(np.nanvar)
def nanvar(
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
    """The variance along axis, without the NaNs."""
    x, ddof = array(x, device_of(where, out)), moments.one_correction("nanvar", ddof, correction)
    if kind_of(x.dtype) not in "fc":
        return moments.var(x, axis, dtype, out, ddof, keepdims, where=where, mean=mean)
    present = _present(x, where)
    return moments.masked_dispersion("nanvar", x, axis, dtype, out, ddof, keepdims, present, mean)


@function(np.nanstd)
def nanstd(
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
    """The square root of nanvar()."""
    x, ddof = array(x, device_of(where, out)), moments.one_correction("nanstd", ddof, correction)
    if kind_of(x.dtype) not in "fc":
        return moments.std(x, axis, dtype, out, ddof, keepdims, where=where, mean=mean)
    present = _present(x, where)
    return moments.masked_dispersion("nanstd", x, axis, dtype, out, ddof, keepdims, present, mean)
