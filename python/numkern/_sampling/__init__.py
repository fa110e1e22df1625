"""The generator's methods that are composed of its other draws. docs/random.md defines them.

Each checks its arguments and then draws once, so that a refused call leaves the stream as it was,
and threads may share a generator.
"""

from __future__ import annotations

import math
import operator
from collections.abc import MutableSequence
from typing import Any, Literal

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import _core as core
from .._core import Array, calls
from .._core.random import Generator
from .._dispatch.operands import along, array, as_array, device_of, is_scalar, shape_of
from .._dispatch.types import DType, Operand, Out, Result, Shape
from .._dispatch.values import check, check_real, finish, working
from .._dtypes import kind_of
from . import positions


def _no_draw(rng: Generator) -> Any:
    """An empty result, which tells where the generator's results go, and uses none of it."""
    return rng.random(0)


def _extents(size: Any) -> tuple[int, ...]:
    shape = tuple(map(operator.index, size if shape_of(size) else [size]))
    if min(shape, default=0) < 0:
        raise ValueError(f"size must not be negative, but is {size}")
    return shape


def _exponential(
    name: str, rng: Generator, scale: Any, size: Shape | None, dtype: DType, out: Out
) -> Result:
    result, blank = np.dtype(dtype), _no_draw(rng)
    if kind_of(result) != "f":
        raise TypeError(f"{name}: dtype must be a float, not {result}")
    shape = shape_of(scale if out is None else out) if size is None else _extents(size)
    if np.broadcast_shapes(shape_of(scale), shape) != shape:
        raise ValueError(
            f"{name}: a scale of shape {shape_of(scale)} cannot be broadcast to size {shape}"
        )
    steps, device = working(result), device_of(blank)
    if type(scale) in (int, float):
        if not scale >= 0:
            raise ValueError(f"{name}: scale must be 0 or more, but is {scale}")
        factor = -scale
    else:
        check_real(name, "scale", array(scale, device))
        factor = core.negative(as_array(scale, device, steps))
        check(core.less_equal(factor, 0), f"{name}: scale must be 0 or more")
    # The last steps, on nothing and on zeros, for the errors that they would raise after the draw.
    if not is_scalar(factor):
        core.multiply(blank, core.reshape(factor, -1)[:0])
    if out is not None:
        core.astype(core.broadcast_to(core.sum(blank), shape), result, out=out)
    logarithms = core.log1p(core.negative(rng.random(shape, dtype=steps)))
    values = finish(core.multiply(logarithms, factor), result, out)
    return calls.as_callers(values, (blank, scale, out))


def exponential(
    self: Generator,
    /,
    scale: Operand = 1.0,
    size: Shape | None = None,
    *,
    dtype: DType = "float32",
    out: Out = None,
) -> Result:
    """Exponential, with mean scale."""
    return _exponential("exponential", self, scale, size, dtype, out)


def standard_exponential(
    self: Generator,
    /,
    size: Shape | None = None,
    dtype: DType = "float32",
    method: Literal["zig", "inv"] = "zig",
    out: Out = None,
) -> Result:
    """Exponential, with mean 1. Both of NumPy's methods give the same numbers."""
    if method not in ("zig", "inv"):
        raise ValueError(f"standard_exponential: method={method!r} is not one of 'zig', 'inv'")
    return _exponential("standard_exponential", self, 1.0, size, dtype, out)


def _population(name: str, given: Any, axis: int, device: Any) -> tuple[Any, int]:
    """The items, or None if a number stands for its range; and how many there are."""
    if is_scalar(given) or getattr(given, "ndim", 1) == 0:
        try:
            return None, operator.index(given)
        except TypeError:
            raise ValueError(f"{name}: needs an integer or a sequence, not {given!r}") from None
    try:
        items = core.asarray(given, device=device_of(given) or device)
    except TypeError:
        # Strings and other objects stay on the host.
        items = np.asarray(given)  # type: ignore[assignment]
    if items.ndim == 0:
        raise ValueError(f"{name}: needs an integer or a sequence, not a {type(given).__name__}")
    return items, items.shape[normalize_axis_index(axis, items.ndim)]


def _at(items: Any, chosen: Any, axis: int) -> Result:
    if items is None:
        return chosen
    if isinstance(items, Array):
        return core.take(items, core.asarray(chosen, device=items.device), axis)
    return items.take(chosen.numpy() if isinstance(chosen, Array) else chosen, axis)


def permutation(self: Generator, /, x: Operand, axis: int = 0) -> Result:
    """A copy of x in random order along axis, or of arange(x) for an integer."""
    blank = _no_draw(self)
    items, count = _population("permutation", x, axis, device_of(blank))
    order = positions.permuted(self, max(count, 0), device_of(items, blank))
    return calls.as_callers(_at(items, order, axis), (blank, x))


def shuffle(self: Generator, /, x: Any, axis: int = 0) -> None:
    """Puts an array or a list in random order along axis, in place, as permutation() would."""
    if isinstance(x, Array | np.ndarray):
        if x.ndim == 0:
            raise TypeError("shuffle: needs an array with an axis, not a 0-d one")
        nothing = along(x, axis, 0, 0)
        # A read-only array refuses this too.
        nothing[...] = nothing
        x[...] = _at(x, positions.permuted(self, x.shape[axis], device_of(x)), axis)
    elif not isinstance(x, MutableSequence):
        raise TypeError(f"shuffle: needs an array or a list, not {type(x).__name__}")
    elif axis != 0:
        raise NotImplementedError(f"shuffle: a {type(x).__name__} has only axis 0, not {axis}")
    else:
        before = list(x)
        for place, source in enumerate(positions.permuted(self, len(x), None).tolist()):
            x[place] = before[source]


def choice(
    self: Generator,
    /,
    a: Operand,
    size: Shape | None = None,
    replace: bool = True,
    p: Operand | None = None,
    axis: int = 0,
    shuffle: bool = True,
) -> Result:
    """Items of a along axis, or of arange(a) for an integer, with probabilities p.

    They are always in random order, whatever `shuffle` says.
    """
    blank = _no_draw(self)
    items, count = _population("choice", a, axis, device_of(blank, p))
    shape = () if size is None else _extents(size)
    wanted, device = math.prod(shape), device_of(p, blank)
    if wanted and count <= 0:
        raise ValueError(f"choice: cannot take {wanted} of {count} items")
    if not replace and wanted > max(count, 0):
        raise ValueError(f"choice: cannot take {wanted} of {count} items with replace=False")
    weights = None if p is None else positions.weights_of(core.asarray(p, device=device), count)
    if wanted == 0:
        chosen = core.zeros(0, dtype=np.int64, device=device)
    elif weights is None:
        chosen = (
            self.integers(count, size=wanted)
            if replace
            else positions.distinct(self, count, wanted)
        )
    elif replace:
        chosen = positions.weighted(self, weights, wanted)
    else:
        chosen = positions.weighted_distinct(self, weights, wanted)
    chosen = chosen[0] if size is None else core.reshape(chosen, shape)
    return calls.as_callers(_at(items, chosen, axis), (blank, a, p))


for _method in (exponential, standard_exponential, permutation, shuffle, choice):
    setattr(Generator, _method.__name__, _method)
