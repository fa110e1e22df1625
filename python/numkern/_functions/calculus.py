"""Derivatives, integrals and values of functions that are given by samples or coefficients."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .. import _core as core
from .._core import Array, indexing
from .._dispatch.define import function
from .._dispatch.fusing import fused
from .._dispatch.operands import (
    along,
    as_array,
    check_cast,
    deliver,
    device_of,
    promoted,
    scalar_if_0d,
    shape_of,
    type_of,
)
from .._dispatch.registry import refuse
from .._dispatch.types import Operand, Out, Result
from .._dispatch.values import (
    check_real,
    computed_as,
    inexact,
    is_at_hand,
    numbers,
    real_dtype,
    working,
)
from .._dtypes import kind_of
from .._gradients.exits import is_differentiated
from .elementwise import diff, imag, real


def _gaps(spacing: Any, f: Array, axis: int) -> Result:
    """The distances between neighbours along axis, in f's precision: one for all, or one each."""
    shape, device, dtype = shape_of(spacing), device_of(f), real_dtype(f.dtype)
    if shape and shape != (f.shape[axis],):
        raise ValueError(
            f"gradient: coordinates of shape {shape} do not match axis {axis} of shape {f.shape}"
        )
    if isinstance(spacing, int | float):
        return as_array(spacing, device, dtype)
    _, x = numbers("gradient", f, spacing)
    if x.dtype.kind == "c":
        refuse("numpy.gradient with a complex spacing")
    if not shape:
        return as_array(x, None, dtype)
    # Differences come before any narrowing, and those of integers must not wrap.
    if kind_of(x.dtype) != "f":
        x = as_array(x, None, np.int32 if x.itemsize < 4 else np.int64)
    gaps = as_array(diff(x), None, dtype)
    if is_at_hand(gaps) and core.all(gaps == gaps[0]):
        return gaps[0]
    return core.reshape(gaps, (gaps.size, *[1] * (f.ndim - 1 - axis)))


def _derivative(f: Array, gaps: Array, axis: int, edge_order: int) -> Result:
    def gap(start: int | None, stop: int | None) -> Result:
        return gaps[start:stop] if gaps.ndim else gaps

    def slopes(start: int, stop: int) -> Result:
        rise = core.subtract(along(f, axis, start + 1, stop + 1), along(f, axis, start, stop))
        return core.divide(rise, gap(start, stop))

    last = f.shape[axis] - 1
    result = core.empty_like(f)
    inner = along(result, axis, 1, -1)
    if gaps.ndim == 0 or not is_at_hand(gaps):
        rise = core.subtract(along(f, axis, 2, None), along(f, axis, None, -2))
        core.divide(rise, 2 * gap(None, 1), out=inner)
    if gaps.ndim:
        # The slopes on both sides, each weighted by the other's gap.
        sides, before, after = slopes(0, last), gaps[:-1], gaps[1:]
        width = before + after
        uneven = along(sides, axis, None, -1) * (after / width)
        uneven += along(sides, axis, 1, None) * (before / width)
        # Even gaps leave out the value in the middle, which may be NaN.
        is_even = (
            False if is_at_hand(gaps) or is_differentiated(gaps) else core.all(gaps == gaps[:1])
        )
        inner[...] = uneven if is_even is False else core.where(is_even, inner, uneven)

    for place, outer, second in ((0, 0, 1), (last, last - 1, last - 2)):
        slope = slopes(outer, outer + 1)
        if edge_order != 1:
            near, far = gap(outer, outer + 1), gap(second, second + 1)
            slope = slope + (slope - slopes(second, second + 1)) * (near / (near + far))
        along(result, axis, place, place + 1)[...] = slope
    return result


@function(np.gradient)
def gradient(
    f: Operand, /, *spacings: Operand, axis: int | Sequence[int] | None = None, edge_order: int = 1
) -> Result:
    """The derivative along each axis, by central differences; a tuple for more axes than one.

    Each spacing is the distance between neighbours, or a vector of coordinates.
    """
    (values,) = numbers("gradient", as_array(f, device_of(*spacings)))
    axes = range(values.ndim) if axis is None else normalize_axis_tuple(axis, values.ndim)
    if not spacings or (len(spacings) == 1 and not shape_of(spacings[0])):
        spacings = (spacings or (1.0,)) * len(axes)
    if len(spacings) != len(axes):
        raise TypeError(f"gradient: got {len(spacings)} spacings for {len(axes)} axes")
    if edge_order > 2:
        raise ValueError(f"gradient: edge_order must be 1 or 2, not {edge_order}")
    if values.dtype == np.bool:
        raise TypeError("gradient: cannot subtract bool; cast it with astype()")
    dtype = inexact(values.dtype)
    values = core.asarray(values, dtype=working(dtype))
    results = []
    for along_axis, spacing in zip(axes, spacings, strict=True):
        if values.shape[along_axis] < (2 if edge_order == 1 else 3):
            raise ValueError(
                f"gradient: axis {along_axis} of shape {values.shape} is too short for "
                f"edge_order={edge_order}, which needs one element more than that"
            )
        gaps = _gaps(spacing, values, along_axis)
        results.append(as_array(_derivative(values, gaps, along_axis, edge_order), None, dtype))
    return results[0] if len(results) == 1 else tuple(results)


@function(np.trapezoid)
def trapezoid(
    y: Operand, /, x: Operand | None = None, dx: Operand = 1.0, axis: int = -1, *, out: Out = None
) -> Result:
    """The integral along axis by the trapezoidal rule, over points x or with a spacing dx."""
    heights, points = numbers("trapezoid", y, x)
    if points is not None and points.ndim == 1:
        trailing = heights.ndim - 1 - normalize_axis_index(axis, heights.ndim)
        dx = diff(points)[(..., *[None] * trailing)]
    elif points is not None:
        dx = diff(points, axis=axis)
    sums = core.add(along(heights, axis, 1, None), along(heights, axis, None, -1))
    return core.sum(core.multiply(core.multiply(dx, sums), 0.5), axis, out=out)


@function(np.ediff1d)
def ediff1d(
    ary: Operand,
    /,
    to_end: Operand | None = None,
    to_begin: Operand | None = None,
    *,
    out: Out = None,
) -> Result:
    """The differences between neighbours in the flattened array, with values for either end."""
    x, *ends = numbers("ediff1d", ary, to_begin, to_end)
    x = core.reshape(x, -1)
    if all(end is None for end in ends):
        return core.subtract(x[1:], x[:-1], out=out)
    for i, end in enumerate(ends):
        check_cast("ediff1d", x.dtype if end is None else end.dtype, x.dtype, "same_kind")
        ends[i] = x[:0] if end is None else as_array(core.reshape(end, -1), None, x.dtype)
    return core.concat([ends[0], core.subtract(x[1:], x[:-1]), ends[1]], out=out)


@function(np.unwrap)
def unwrap(
    p: Operand,
    /,
    discont: float | None = None,
    axis: int = -1,
    *,
    period: float = 2 * math.pi,
    out: Out = None,
) -> Result:
    """Phases with whole periods added, wherever neighbours differ by discont or half a period."""
    (phases,) = numbers("unwrap", p)
    steps = diff(phases, axis=axis)
    dtype = promoted(steps.dtype, type_of(period))
    half = period // 2 if dtype.kind in "iu" else period / 2
    wrapped = core.remainder(core.add(steps, half), period) - half
    if dtype.kind not in "iu" or period % 2 == 0:
        # A step of exactly half a period keeps its direction.
        wrapped = core.where((wrapped == -half) & (steps > 0), half, wrapped)
    is_small = core.abs(steps) < (period / 2 if discont is None else discont)
    turns = core.cumulative_sum(core.where(is_small, 0, wrapped - steps), axis)
    result = core.astype(phases, dtype)
    along(result, axis, 1, None)[...] = core.add(along(phases, axis, 1, None), turns)
    return deliver(result, out)


def _pieces(xp: Array, fp: Array, left: Array, right: Array) -> list[Result]:
    """The slope, and a point, of the line before each of xp, and of the one after the last."""
    slopes = diff(fp) / diff(xp)
    x, y = xp[:-1], fp[:-1]
    # A line from an infinite value stays there, unless it leads to the opposite one or to NaN.
    is_flat = core.isinf(y) & (core.isfinite(fp[1:]) | (y == fp[1:]))
    starts_far = core.isinf(x)
    x, y = core.where(starts_far, xp[1:], x), core.where(starts_far, fp[1:], y)
    zero = core.zeros_like(left)
    return [
        core.concat([zero, core.where(is_flat, 0, slopes), zero]),
        core.concat([zero, x, zero]),
        core.concat([left, y, right]),
    ]


@fused
def _on_lines(at: Array, xs: Array, ys: Array, first: Array, last: Array) -> Result:
    piece = indexing.search(xs, at, right=True)
    slope, start, value = (core.take(table, piece) for table in _pieces(xs, ys, first, last))
    # An infinite distance, or an infinite slope, times 0 would be NaN.
    largest = float(np.finfo(computed_as(np.dtype(np.float64), at)).max)
    distance = core.clip(at, -largest, largest) - start
    is_exact = distance == 0
    if is_differentiated(at) or is_differentiated(xs):
        # On one of the points, the derivative is the slope to its right.
        is_exact &= ~core.isfinite(slope)
    return core.where(is_exact, value, slope * distance + value)


def _suits_numpy(x: Array, xp: Array) -> bool:
    """NumPy walks on from the last point while x rises, and needs no table of all the pieces."""
    if not (is_at_hand(x) and is_at_hand(xp)):
        return False
    start = x.numpy().flat[:64]
    return 4 * xp.size > x.size or bool((start[:-1] <= start[1:]).all())


@function(np.interp)
def interp(
    x: Operand,
    xp: Operand,
    fp: Operand,
    /,
    left: Operand | None = None,
    right: Operand | None = None,
    period: float | None = None,
    *,
    out: Out = None,
) -> Result:
    """The values at x of the straight lines between points (xp, fp), with xp rising; in float64."""
    given = numbers("interp", x, xp, fp, left, right)
    check_real("interp", "x and xp", *given[:2])
    if given[2].dtype.kind == "c":
        tables: Any = ([a if a is None else f(a) for a in given[2:]] for f in (real, imag))
        parts = (interp(given[0], given[1], y, low, high, period) for y, low, high in tables)
        return core.from_parts(*parts, out=out)
    check_real("interp", "left and right, beside a real fp,", *given[3:])
    at, xs, ys = (core.asarray(a, dtype=float) for a in given[:3])
    below, above = (a if a is None else core.asarray(a, dtype=float) for a in given[3:])
    if xs.ndim != 1 or xs.shape != ys.shape or (xs.size == 0 and at.size):
        raise ValueError(
            f"interp: xp and fp must be vectors of one length that are not empty, not of shapes "
            f"{xs.shape} and {ys.shape}"
        )
    if period is not None and period == 0:
        raise ValueError("interp: period must not be 0")
    if at.size == 0:
        return core.copy(at, out=out)
    if period is not None:
        period, below, above = abs(period), None, None
        at = at % period
        xs, order = indexing.sort("interp", xs % period, 0, gives="both")
        ys = core.take(ys, order)
        xs = core.concat([xs[-1:] - period, xs, xs[:1] + period])
        ys = core.concat([ys[-1:], ys, ys[:1]])

    first = ys[:1] if below is None else core.reshape(below, 1)
    last = ys[-1:] if above is None else core.reshape(above, 1)
    if _suits_numpy(at, xs):
        result = core.asarray(
            np.interp(at.numpy(), xs.numpy(), ys.numpy(), first.item(), last.item())
        )
        return deliver(scalar_if_0d(result), out)
    result = _on_lines(at, xs, ys, first, last)
    if above is not None:
        result = core.where(at == xs[-1], ys[-1], result)
    return deliver(scalar_if_0d(result), out)


@function(np.polyval)
def polyval(p: Operand, x: Operand, /, *, out: Out = None) -> Result:
    """The polynomial with the coefficients p, highest power first, at x."""
    if isinstance(x, np.poly1d):
        refuse("numpy.polyval of a poly1d")
    coefficients, points = numbers("polyval", p, x)
    if coefficients.ndim == 0:
        raise TypeError("polyval: p must be a sequence of coefficients, not a scalar")
    if len(coefficients) == 0:
        return deliver(core.zeros_like(points), out)
    result = core.zeros((), dtype=points.dtype, device=device_of(points))
    for coefficient in coefficients:
        result = core.add(core.multiply(result, points), coefficient)
        # Once, and not in every product.
        points = as_array(points, None, result.dtype)
    return deliver(result, out)
