"""The rules for reductions, scans and softmax."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ... import _core as core
from ..._core import indexing
from ..._dispatch.operands import along
from ..._dispatch.values import counter, real_dtype, working
from .indexing import added_along
from .registry import Partials, conj, rule


class _Axes:
    """Those of a reduction."""

    def __init__(self, x: Any, axis: Any) -> None:
        self.shape = shape = x.shape
        given: Any = range(x.ndim) if axis is None else axis
        self.axes = normalize_axis_tuple(given, x.ndim) if x.ndim else ()
        self.count = math.prod(shape[axis] for axis in self.axes)

    def restore(self, y: Any) -> Any:
        """A result, made to broadcast against the operand."""
        return core.reshape(y, [1 if i in self.axes else n for i, n in enumerate(self.shape)])


def _divided(g: Any, count: Any) -> Any:
    """A count may be past float16's range."""
    return core.astype(g, working(g.dtype), copy=False) / count


@rule("sum")
def total(result: Any, x: Any, axis: Any = None, **options: Any) -> Partials:
    yield x, _Axes(x, axis).restore


@rule("mean")
def mean(result: Any, x: Any, axis: Any = None, **options: Any) -> Partials:
    over = _Axes(x, axis)
    yield x, lambda g: over.restore(_divided(g, over.count))


def _deviations(x: Any, over: _Axes, g: Any, correction: Any) -> Any:
    freedom = max(over.count - (correction or 0), 0)
    return (x - core.mean(x, over.axes, keepdims=True)) * over.restore(_divided(g, freedom))


@rule("var")
def variance(result: Any, x: Any, axis: Any = None, *, correction: Any = 0, **_: Any) -> Partials:
    over = _Axes(x, axis)
    yield x, lambda g: _deviations(x, over, 2 * g, correction)


@rule("std")
def deviation(y: Any, x: Any, axis: Any = None, *, correction: Any = 0, **_: Any) -> Partials:
    over = _Axes(x, axis)
    yield x, lambda g: _deviations(x, over, g / core.where(y == 0, math.inf, y), correction)


@rule("max", "min")
def extreme(result: Any, x: Any, axis: Any = None, **options: Any) -> Partials:
    over = _Axes(x, axis)

    def pullback(g: Any) -> Any:
        is_best = x == over.restore(result)
        ties = core.sum(is_best, over.axes, dtype=working(real_dtype(g.dtype)), keepdims=True)
        # With a NaN there are no ties, and the gradient is NaN.
        return is_best * _divided(over.restore(g), ties)

    yield x, pullback


def _products_before(x: Any, axis: int) -> Any:
    running = indexing.accumulate("prod", x, "multiply", axis=axis, include_initial=True)
    return along(running, axis, None, -1)


@rule("prod")
def product(result: Any, x: Any, axis: Any = None, **options: Any) -> Partials:
    over = _Axes(x, axis)

    def pullback(g: Any) -> Any:
        """The product of the others, with no division, which would fail at a zero."""
        order = [*(i for i in range(x.ndim) if i not in over.axes), *over.axes]
        moved = core.permute_dims(core.astype(x, g.dtype, copy=False), order)
        rows = core.reshape(moved, (-1, over.count))
        others = _products_before(rows, 1) * _products_before(rows[:, ::-1], 1)[:, ::-1]
        others = core.permute_dims(core.reshape(others, moved.shape), np.argsort(order).tolist())
        return over.restore(g) * conj(others)

    yield x, pullback


@rule("logsumexp")
def logsumexp(result: Any, x: Any, axis: Any = None, **options: Any) -> Partials:
    over = _Axes(x, axis)
    yield x, lambda g: over.restore(g) * core.exp(x - over.restore(result))


@rule("softmax")
def softmax(y: Any, x: Any, axis: Any = -1, *, beta: float = 0) -> Partials:
    yield x, lambda g: core.softmax_backward(g, y, axis)


@rule("log_softmax")
def log_softmax(y: Any, x: Any, axis: Any = -1) -> Partials:
    yield x, lambda g: g - core.exp(y) * core.sum(g, axis, keepdims=True)


@rule("softmax_backward")
def softmax_backward(result: Any, dy: Any, y: Any, axis: Any = -1) -> Partials:
    def dot(a: Any) -> Any:
        return core.sum(a * y, axis, keepdims=True)

    yield dy, lambda g: core.softmax_backward(g, y, axis)
    yield y, lambda g: g * (dy - dot(dy)) - dy * dot(g)


def _sums_after(g: Any, axis: int) -> Any:
    return core.flip(core.cumulative_sum(core.flip(g, axis), axis), axis)


def _through_products(g: Any, x: Any, axis: int) -> Any:
    """Solves s[i] = g[i] + x[i + 1] * s[i + 1] by doubling. With no division, zeros are safe."""
    x, length = core.astype(conj(x), g.dtype), x.shape[axis]
    sums, factors, span = core.copy(g), along(x, axis, 1, None), 1
    while span < length:
        head = along(sums, axis, None, -span)
        head += factors * along(sums, axis, span, None)
        if 2 * span < length:
            factors = along(factors, axis, None, -span) * along(factors, axis, span, None)
        span *= 2
    return sums * _products_before(x, axis)


def _through_extremes(g: Any, x: Any, running: Any, axis: int) -> Any:
    """Each goes to the latest element that reached the extreme."""
    axis, length = axis % x.ndim, x.shape[axis]
    places = core.arange(length, dtype=counter(length), device=g.device)
    places = core.reshape(places, (length, *[1] * (x.ndim - 1 - axis)))
    reached = core.where((x == running) | core.isnan(x), places, 0)
    return added_along(indexing.accumulate("max", reached, "max", axis=axis), g, x.shape, axis)


@rule("cumulative_sum")
def cumulative_sum(
    result: Any, x: Any, axis: Any = None, *, dtype: Any = None, include_initial: bool = False
) -> Partials:
    axis, first = axis or 0, int(include_initial)
    yield x, lambda g: _sums_after(along(g, axis, first, None), axis)


@rule("indexing.accumulate")
def accumulate(result: Any, name: str, x: Any, how: str, **options: Any) -> Partials:
    axis, first = options.get("axis") or 0, int(options.get("include_initial", False))

    def without_initial(y: Any) -> Any:
        return along(y, axis, first, None)

    if how == "add":
        yield from cumulative_sum(result, x, **options)
    elif how == "multiply":
        yield x, lambda g: _through_products(without_initial(g), x if x.ndim else x[None], axis)
    else:
        yield x, lambda g: _through_extremes(without_initial(g), x, without_initial(result), axis)
