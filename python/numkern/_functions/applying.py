"""Functions that call the user's function on parts of an array."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import _core as core
from .._compile import host
from .._core import Array, calls
from .._dispatch.define import function, implements
from .._dispatch.indices import held, held_index
from .._dispatch.operands import device_of, is_scalar
from .._dispatch.registry import refuse
from .._dispatch.types import Operand, Result
from .._gradients.exits import is_differentiated
from .like import gathered
from .shapes import moveaxis


@implements(np.apply_along_axis)
def apply_along_axis(
    func1d: Callable[..., Any], axis: int, arr: Operand, *args: Any, **kwargs: Any
) -> Result:
    """The function's results for each vector along axis, which they take the place of."""
    if type(arr) is not Array or (
        (arr.device.kind == "cpu" or host.answers_as_numpy(arr)) and not is_differentiated(arr)
    ):
        # Wherever it may run, NumPy's loop is quicker than a few kernels for each vector.
        refuse("numpy.apply_along_axis")
    lanes = moveaxis(arr, axis, -1)
    outer = lanes.shape[:-1]
    if 0 in outer:
        raise ValueError(f"apply_along_axis: shape {arr.shape} has no vector along axis {axis}")
    places = np.ndindex(outer)

    def value_at(index: tuple[int, ...]) -> Array:
        return gathered(func1d(lanes[index], *args, **kwargs), arr.device)

    first = value_at(start := next(places))
    result = core.empty(outer + first.shape, dtype=first.dtype, device=arr.device)
    result[start] = first
    for index in places:
        result[index] = value_at(index)
    start_axis = axis % arr.ndim
    return moveaxis(result, range(-first.ndim, 0), range(start_axis, start_axis + first.ndim))


@function(np.apply_over_axes)
def apply_over_axes(
    func: Callable[[Any, int], Any], a: Operand, /, axes: int | Sequence[int]
) -> Result:
    """Calls func(a, axis) on each axis in turn. An axis that it removes is kept, of length 1."""
    result: Any = a if isinstance(a, Array | np.ndarray) else held(a)
    rank = result.ndim
    chosen: Any = axes if np.ndim(axes) else [axes]
    for axis in (axis + rank if axis < 0 else axis for axis in chosen):
        result = func(result, axis)
        if result.ndim == rank - 1:
            result = core.expand_dims(result, axis)
        if result.ndim != rank:
            raise ValueError(
                f"apply_over_axes: the function must give {rank} axes or one fewer, not shape "
                f"{result.shape}"
            )
    return result


@function(np.piecewise)
def piecewise(x: Any, condlist: Any, funclist: Sequence[Any], *args: Any, **kw: Any) -> Result:
    """Where each condition holds, its function of x or its constant. One more is for the rest."""
    is_one = is_scalar(condlist) or getattr(condlist, "ndim", None) == 0
    if is_one or (np.ndim(x) and np.ndim(condlist[0]) == 0):
        condlist = [condlist]
    device = device_of(x, *condlist)
    x = x if isinstance(x, Array | np.ndarray) else held(x, device)
    masks = [held(held_index(mask, device), None, np.bool) for mask in condlist]
    if len(funclist) == len(masks) + 1:
        masks.append(~core.any(core.stack(masks), 0))
    if len(funclist) != len(masks):
        raise ValueError(
            f"piecewise: {len(masks)} conditions take as many functions or one more, not "
            f"{len(funclist)}"
        )
    result = core.zeros_like(held(x))
    for mask, piece in zip(masks, funclist, strict=True):
        if not callable(piece):
            result[mask] = piece
        elif (values := held(x)[mask]).size:
            result[mask] = piece(calls.as_callers(values, x), *args, **kw)
    return result
