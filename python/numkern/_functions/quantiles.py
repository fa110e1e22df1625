"""Medians and quantiles, which sort only the ranks that they need."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .. import _core as core
from .._core import Array, indexing
from .._core.graphs import Symbol
from .._dispatch.define import function
from .._dispatch.operands import array, as_array, device_of, promoted
from .._dispatch.registry import refuse
from .._dispatch.types import Axes, Operand, Out, Result
from .._dispatch.values import check, check_real, counter, inexact, is_at_hand, numbers, working
from .._dtypes import kind_of
from . import ranks
from .shapes import moveaxis

# Up to this many places, one for each q and each count of values that are not NaN, are found on the
# host. That saves a dozen kernels, and float64 on the device.
_MOST_TABULATED = 1 << 14


def _as_rows(x: Array, axis: Any, keepdims: bool) -> tuple[Array, tuple[int, ...]]:
    """A matrix with a row for each result, and the results' shape."""
    axes = tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)
    kept = [n for i, n in enumerate(x.shape) if i not in axes]
    # The order within a row does not matter, and that of memory seldom needs a copy.
    axes = tuple(sorted(axes, key=lambda i: -abs(x.strides[i])))
    moved = moveaxis(x, axes, range(len(kept), x.ndim))
    rows = core.reshape(moved, (math.prod(kept), math.prod(x.shape[i] for i in axes)))
    return rows, tuple([1 if i in axes else n for i, n in enumerate(x.shape)] if keepdims else kept)


def _shaped(values: Any, shape: tuple[int, ...], dtype: Any, out: Out) -> Result:
    """A result of no dimensions is a scalar, as a reduction's is."""
    values = core.reshape(values, shape) if shape else core.reshape(values, -1)[0]
    return core.astype(values, dtype, out=out)


def _with_nans(rows: Array, results: Any) -> Result:
    """NaN for each row that holds one."""
    if kind_of(rows.dtype) != "f":
        return results
    return core.where(core.isnan(core.max(rows, 1)), np.nan, results)


def _count_present(rows: Array) -> Result:
    return core.sum(core.equal(rows, rows), 1, dtype=counter(rows.shape[1]))


def _pick(ordered: Array, rank: Any) -> Result:
    """From a table of ranks, with a row for each q and a column for each row of values, or one."""
    if rank.shape[1] == 1:
        return core.take(ordered, rank[:, 0], 1).T
    count = ordered.shape[0]
    return ordered[core.arange(count, dtype=counter(count), device=device_of(ordered)), rank]


def _median(name: str, x: Operand, axis: Axes, out: Out, keepdims: bool) -> Result:
    (values,) = numbers(name, array(x, device_of(out)))
    rows, shape = _as_rows(values, axis, keepdims)
    length, dtype = rows.shape[1], inexact(rows.dtype)
    if rows.size == 0:
        return _shaped(core.mean(rows, 1), shape, dtype, out)
    if name == "nanmedian" and kind_of(rows.dtype) in "fc":
        count = _count_present(rows)
        if not (is_at_hand(rows) and core.all(count == length)):
            ordered = indexing.sort(name, rows, 1, count=length // 2 + 1)
            low, high = core.maximum(count - 1, 0) // 2, count // 2
            pair = _pick(ordered, core.stack([low, high]))
            return _shaped(core.where(low == high, pair[0], core.mean(pair, 0)), shape, dtype, out)
    first, count = (length - 1) // 2, 2 - length % 2
    if rows.dtype.kind == "c":
        # Complex NaNs differ, and NumPy gives the one that sorts last.
        upper = indexing.sort(name, rows, 1, first=first, count=length - first)
        last, mean = upper[:, -1], core.mean(upper[:, :count], 1)
        return _shaped(core.where(core.isnan(last), last, mean), shape, dtype, out)
    middle = indexing.sort(name, rows, 1, first=first, count=count)
    return _shaped(_with_nans(rows, core.mean(middle, 1)), shape, dtype, out)


# `overwrite_input` only permits a change to the input, and none is made.
@function(np.median)
def median(
    x: Operand,
    /,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Result:
    """The middle value along axis, or the mean of the middle two; NaN if any value is."""
    return _median("median", x, axis, out, keepdims)


@function(np.nanmedian)
def nanmedian(
    x: Operand,
    /,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Result:
    """median(), without the NaNs."""
    return _median("nanmedian", x, axis, out, keepdims)


def _fractions(name: str, q: Any, device: Any) -> Any:
    """`q` in [0, 1]: a NumPy array if its values are known, else a traced float or an nk.Array."""
    scale = 100 if name.endswith("percentile") else 1
    rule = f"{name}: q must lie in [0, {scale}]"
    if isinstance(q, Symbol) and isinstance(q, float):
        traced: Any = q
        # The signs survive in float32.
        margin = core.full((), traced * (scale - traced), dtype=np.float32, device=device)
        check(core.greater_equal(margin, 0), rule)
        return traced / scale
    items = q if isinstance(q, list | tuple) else [q]
    if any(isinstance(x, Array | Symbol) for x in items):
        q = core.asarray(array(q, device), device=device)
        check_real(name, "q", q)
        check((q >= 0) & (q <= scale), rule)
        q = q.numpy() if is_at_hand(q) else q
    else:
        q = np.asarray(q)
        if kind_of(q.dtype) not in "biuf" or q.itemsize > 8:
            refuse(f"numpy.{name} with q of {q.dtype}")
        if not ((q >= 0) & (q <= scale)).all():
            raise ValueError(f"{rule}, not {q}")
    return q if scale == 1 else q / scale


def _between(low: Any, high: Any, fraction: Any) -> Result:
    """Exact at both ends, and right for infinities and for a gap that overflows."""
    gap = high - low
    is_late = fraction >= 0.5
    near = core.where(is_late, high, low)
    ordinary = near + gap * (fraction - is_late)
    extreme = core.where(fraction % 1 == 0, near, low * (1 - fraction) + high * fraction)
    return core.where(core.isfinite(gap), ordinary, extreme)


def _place_among_present(rows: Array, q: Any, method: str, steps: Any) -> ranks.Place:
    count, length, device = _count_present(rows), rows.shape[1], device_of(rows)
    if isinstance(q, np.ndarray) and q.size * length <= _MOST_TABULATED:
        counts = np.arange(length + 1, dtype=q.dtype)
        table = ranks.locate(counts, q, method, length, steps, None)
        return ranks.Place(*(core.take(x, count, 1) for x in _upload(table, steps, device)))
    q = q if isinstance(q, Array | np.ndarray) else core.full((1, 1), q, device=device)
    q = core.asarray(q, device=device)
    return ranks.locate(core.astype(count, q.dtype), q, method, length, steps, device)


def _upload(place: ranks.Place, steps: Any, device: Any) -> list[Array]:
    parts = place[:1] if place.high is None else (*place[:2], place.fraction.astype(steps))
    return [core.asarray(x, device=device) for x in parts]


def _quantile(
    name: str, x: Operand, q: Any, axis: Axes, out: Out, method: str, keepdims: bool, weights: Any
) -> Result:
    if weights is not None:
        refuse(f"numpy.{name} with weights=")
    if method not in ranks.METHODS:
        raise ValueError(f"{name}: method={method!r} is not one of {', '.join(ranks.METHODS)}")
    (values,) = numbers(name, array(x, device_of(q, out)))
    check_real(name, "x", values)
    rows, shape = _as_rows(values, axis, keepdims)
    length, device = rows.shape[1], device_of(rows)
    is_weak = isinstance(q, int | float) and not isinstance(q, np.generic)
    q = _fractions(name, q, device)
    q_shape, q_dtype = ((), np.dtype(float)) if isinstance(q, Symbol) else (q.shape, q.dtype)
    if len(q_shape) > 2:
        raise ValueError(f"{name}: q must be a scalar or a vector, not of shape {q_shape}")
    if method == "linear" and kind_of(q_dtype) != "f":
        method = "lower"
    if method in ranks.DISCRETE:
        dtype = rows.dtype
    elif rows.dtype == np.bool:
        raise TypeError(f"{name}: cannot interpolate bool; cast it, or pass method='nearest'")
    else:
        dtype = promoted(rows.dtype, float if is_weak else inexact(q_dtype))
    steps = working(inexact(dtype))

    omits_nans = name.startswith("nan")
    if omits_nans and rows.size == 0:
        return _shaped(core.mean(rows, 1), shape, inexact(rows.dtype), out)
    if length == 0:
        raise IndexError(f"{name}: there are no values along axis {axis} of shape {values.shape}")
    if not isinstance(q, Symbol):
        q = q.astype(working(inexact(q_dtype))).reshape(math.prod(q_shape), 1)
    omits_nans = omits_nans and kind_of(rows.dtype) == "f"
    if omits_nans and is_at_hand(rows):
        omits_nans = bool(core.any(core.isnan(core.max(rows, 1))))

    first, count = 0, length
    if omits_nans:
        place = _place_among_present(rows, q, method, steps)
    else:
        place = ranks.locate(length, q, method, length, steps, device)
    if isinstance(place.low, np.ndarray):
        ends = [rank for rank in place[:2] if rank is not None]
        if place.low.size:
            first = int(ends[0].min())
            count = int(ends[-1].max()) + 1 - first
        for rank in ends:
            rank -= first
        place = ranks.Place(*_upload(place, steps, device))
    elif place.low.ndim == 0:
        place = ranks.Place(*(core.reshape(part, (1, 1)) for part in place if part is not None))

    ordered = indexing.sort(name, rows, 1, first=first, count=count)
    results = _pick(ordered, place.low)
    if place.high is not None:
        parts = results, _pick(ordered, place.high), place.fraction
        results = _between(*(as_array(part, None, steps) for part in parts))
    return _shaped(
        results if omits_nans else _with_nans(rows, results), q_shape + shape, dtype, out
    )


@function(np.quantile)
def quantile(
    x: Operand,
    /,
    q: Operand,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: None = None,
) -> Result:
    """The values below which the fractions q of those along axis lie, by any of NumPy's methods."""
    return _quantile("quantile", x, q, axis, out, method, keepdims, weights)


@function(np.percentile)
def percentile(
    x: Operand,
    /,
    q: Operand,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: None = None,
) -> Result:
    """quantile(), with q in percent."""
    return _quantile("percentile", x, q, axis, out, method, keepdims, weights)


@function(np.nanquantile)
def nanquantile(
    x: Operand,
    /,
    q: Operand,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: None = None,
) -> Result:
    """quantile(), without the NaNs."""
    return _quantile("nanquantile", x, q, axis, out, method, keepdims, weights)


@function(np.nanpercentile)
def nanpercentile(
    x: Operand,
    /,
    q: Operand,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: None = None,
) -> Result:
    """percentile(), without the NaNs."""
    return _quantile("nanpercentile", x, q, axis, out, method, keepdims, weights)
