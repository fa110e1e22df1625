"""Means, variances and covariances, with masks and weights."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .. import _core as core
from .._core import Array
from .._dispatch.define import function
from .._dispatch.operands import (
    array,
    arrays,
    as_array,
    deliver,
    device_of,
    promoted,
    scalar_if_0d,
    type_of,
)
from .._dispatch.registry import Function, refuse
from .._dispatch.types import Axes, DType, Operand, Out, Result
from .._dispatch.values import (
    check,
    check_real,
    counter,
    finish,
    inexact,
    numbers,
    real_dtype,
    root,
    working,
)
from .._dtypes import kind_of
from .complex_arrays import as_real, sum_of_squares
from .rearranging import diag
from .reductions import accumulator, as_mask, masked
from .shapes import with_rank


def _dtypes(name: str, x: Array, dtype: DType) -> tuple[np.dtype[Any], np.dtype[Any]]:
    """Of the result, and of the steps toward it."""
    result = inexact(x.dtype) if dtype is None else np.dtype(dtype)
    if kind_of(result) not in ("c" if x.dtype.kind == "c" else "fc"):
        refuse(f"numpy.{name} of {x.dtype} with dtype={result}")
    return result, working(promoted(x.dtype, result))


def _count(x: Array, where: Array, axis: Axes, keepdims: bool, dtype: Any) -> Result:
    kept = core.broadcast_to(where, x.shape)
    return core.astype(
        core.sum(kept, axis, dtype=counter(x.size), keepdims=keepdims), real_dtype(dtype)
    )


def masked_mean(
    name: str, x: Operand, axis: Axes, dtype: DType, out: Out, keepdims: bool, where: Operand
) -> Result:
    x, where = arrays(x, as_mask(where, device_of(x)))
    result, steps = _dtypes(name, x, dtype)
    total = core.sum(masked(x, where, 0), axis, dtype=steps, keepdims=keepdims)
    return finish(core.divide(total, _count(x, where, axis, keepdims, steps)), result, out)


def masked_dispersion(
    name: str,
    x: Operand,
    axis: Axes,
    dtype: DType,
    out: Out,
    ddof: float,
    keepdims: bool,
    where: Operand,
    mean: Operand | None,
) -> Result:
    """What the function `name` gives: var, std, nanvar or nanstd."""
    x, mask, centre = numbers(name, x, as_mask(where, device_of(x, mean)), mean)
    result, steps = _dtypes(name, x, dtype)
    if dtype is None and centre is not None and not name.startswith("nan"):
        result, steps = _dtypes(name, x, inexact(promoted(x.dtype, type_of(mean))))
    result = real_dtype(result) if dtype is None else result
    count = _count(x, mask, axis, True, steps)
    if centre is None:
        centre = core.divide(core.sum(masked(x, where, 0), axis, dtype=steps, keepdims=True), count)
    if promoted(x.dtype, centre.dtype).kind in "iu":
        # Large integers differ by less than a float could tell.
        deviations = core.astype(core.subtract(x, centre), steps)
    else:
        deviations = core.subtract(as_array(x, None, steps), as_array(centre, None, steps))
    total = sum_of_squares(masked(deviations, where, 0), axis, keepdims)
    freedom = core.subtract(
        core.reshape(count, total.shape), as_array(ddof, device_of(x), count.dtype)
    )
    lacking = np.nan if name.startswith("nan") else 0
    variance = core.divide(total, core.where(core.greater(freedom, 0), freedom, lacking))
    return finish(root(variance) if name.endswith("std") else variance, result, out)


def one_correction(name: str, ddof: float, correction: float) -> float:
    if correction and ddof:
        raise ValueError(f"{name}: takes ddof or correction, but not both")
    return correction or ddof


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
    if out is not None and kind_of(np.dtype(type_of(x))) in "fc":
        dtype = accumulator(x, dtype, out)
    if where is not True:
        return masked_mean("mean", x, axis, dtype, out, keepdims, where)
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
    name = reduce.__name__
    ddof = one_correction(name, ddof, correction)
    if where is not True or mean is not None:
        return masked_dispersion(name, x, axis, dtype, out, ddof, keepdims, where, mean)
    options = {"correction": ddof, "keepdims": keepdims}
    if dtype is None:
        return reduce(x, axis, out=out, **options)
    x = array(x, device_of(out))
    result, _ = _dtypes(name, x, dtype)
    wide = as_array(x, None, promoted(x.dtype, result))
    return finish(reduce(wide, axis, **options), result, out)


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


def _spread_weights(weights: Array, x: Array, axes: tuple[int, ...] | None) -> Result:
    """Weights that are given for `axes` alone, with an axis of length 1 for each other one."""
    if axes is None:
        raise TypeError(f"average: weights of shape {weights.shape} for {x.shape} need an axis")
    if weights.shape != tuple(x.shape[axis] for axis in axes):
        raise ValueError(
            f"average: weights of shape {weights.shape} do not match axes {axes} of shape {x.shape}"
        )
    ordered = core.permute_dims(weights, sorted(range(len(axes)), key=axes.__getitem__))
    return core.reshape(ordered, [n if axis in axes else 1 for axis, n in enumerate(x.shape)])


@function(np.average)
def average(
    x: Operand,
    /,
    axis: Axes = None,
    weights: Operand | None = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
    out: Out = None,
) -> Result:
    """The weighted mean along axis; with `returned`, also the sum of the weights."""
    x, w = numbers("average", x, weights)
    given: Any = axis
    axes = None if axis is None else normalize_axis_tuple(given, x.ndim, "axis")
    if w is None:
        result = core.mean(x, axes, keepdims=keepdims, out=out)
        if not returned:
            return result
        return result, scalar_if_0d(core.full_like(result, x.size / result.size))
    if w.shape != x.shape:
        w = _spread_weights(w, x, axes)
    dtype = promoted(inexact(x.dtype), w.dtype)
    w = as_array(w, None, working(dtype))
    total = core.sum(w, axes, keepdims=keepdims)
    # A replay's checks raise only ValueError. A list is summed here, so that it still replays.
    if isinstance(weights, list | tuple):
        is_weighty = np.all(np.reshape(weights, w.shape).sum(axes, w.dtype))
    else:
        is_weighty = core.all(total)
    if not is_weighty:
        raise ZeroDivisionError("average: the weights sum to zero")
    weighted = core.sum(core.multiply(x, w), axes, keepdims=keepdims)
    result = finish(core.divide(weighted, total), dtype, out)
    if not returned:
        return result
    return result, scalar_if_0d(core.astype(core.broadcast_to(total, result.shape), dtype))


def _sample_weights(name: str, weights: Array | None, count: int, dtype: DType) -> Result:
    if weights is None:
        return None
    check_real("cov", name, weights)
    if name == "fweights" and kind_of(weights.dtype) == "f":  # noqa: SIM102
        if not core.all(core.equal(weights, core.round(weights))):
            raise TypeError("cov: fweights must be whole numbers; pass others as aweights")
    if weights.shape != (count,):
        raise RuntimeError(f"cov: {name} has shape {weights.shape}, but there are {count} samples")
    check(core.logical_not(core.less(weights, 0)), f"cov: {name} must not be negative")
    return as_array(weights, None, dtype)


def _covariance_dtype(name: str, x: Array, y: Array | None, dtype: DType) -> np.dtype[Any]:
    natural = promoted(np.float64, *(part.dtype for part in (x, y) if part is not None))
    result = natural if dtype is None else np.dtype(dtype)
    if kind_of(result) not in (kind_of(natural), "c"):
        refuse(f"numpy.{name} of {natural} with dtype={result}")
    return result


@function(np.cov)
def cov(
    m: Operand,
    /,
    y: Operand | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: Operand | None = None,
    aweights: Operand | None = None,
    *,
    dtype: DType = None,
    out: Out = None,
) -> Result:
    """The covariances of the rows of m and y, or of their columns; in float64 by default."""
    if ddof is not None and ddof != int(ddof):
        raise ValueError(f"cov: ddof must be an integer, not {ddof}")
    ddof = int(not bias) if ddof is None else ddof
    x, more, repeats, trust = numbers("cov", m, y, fweights, aweights)
    result = _covariance_dtype("cov", x, more, dtype)
    for part in (x, more):
        if part is not None and part.ndim > 2:
            raise ValueError(f"cov: needs at most 2 dimensions, not shape {part.shape}")
    steps = working(result)
    x = with_rank(x, 2) if rowvar or x.ndim == 1 else with_rank(x, 2).T
    if x.shape[0] == 0:
        return deliver(core.zeros((0, 0), dtype=np.float64, device=device_of(x)), out)
    if more is not None:
        more = with_rank(more, 2)
        x = core.concat([x, more if rowvar or more.shape[0] == 1 else more.T])
    x, count = as_array(x, None, steps), x.shape[1]
    w = _sample_weights("fweights", repeats, count, real_dtype(steps))
    trust = _sample_weights("aweights", trust, count, real_dtype(steps))
    if trust is not None:
        w = trust if w is None else core.multiply(w, trust)

    weighted = centred = core.subtract(x, average(x, 1, w, keepdims=True))
    freedom: Any = max(count - ddof, 0)
    if w is not None:
        weighted, total = core.multiply(centred, w), core.sum(w)
        lost = ddof if trust is None else ddof * core.matmul(w, trust) / total
        freedom = core.maximum(total - lost, 0)
    products = core.matmul(centred, weighted.conj().T)
    return finish(core.squeeze(core.divide(products, freedom)), result, out)


@function(np.corrcoef)
def corrcoef(
    x: Operand,
    /,
    y: Operand | None = None,
    rowvar: bool = True,
    *,
    dtype: DType = None,
    out: Out = None,
) -> Result:
    """Pearson's correlations of the rows of x and y, or of their columns; in float64 by default."""
    first, more = numbers("corrcoef", x, y)
    result = _covariance_dtype("corrcoef", first, more, dtype)
    c = cov(first, more, rowvar, dtype=working(result))
    if c.ndim == 0:
        return finish(core.divide(c, c), result, out)
    deviations = core.sqrt(diag(c).real)
    scaled = core.divide(core.divide(c, core.expand_dims(deviations, 1)), deviations)
    parts = as_real(scaled) if scaled.dtype.kind == "c" else scaled
    core.clip(parts, -1, 1, out=parts)
    return finish(scaled, result, out)
