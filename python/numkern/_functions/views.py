"""Views that no subscript gives: diagonals, windows and other dtypes."""

from __future__ import annotations

import builtins
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.lib.stride_tricks import sliding_window_view as numpys_window_view

from .._core import Array, calls, indexing
from .._dispatch.define import function, implements, method
from .._dispatch.operands import array
from .._dispatch.registry import refuse
from .._dispatch.types import Axes, DType, Operand, Result, Shape


def _step_along(axes: Any, rank: int) -> list[int]:
    return [int(axis in axes) for axis in range(rank)]


@function(np.diagonal, method=True)
def diagonal(x: Operand, /, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Result:
    """A read-only view of the diagonal `offset` of the matrices in two axes, as the last axis."""
    x = array(x)
    if x.ndim < 2:
        raise ValueError(f"diagonal: needs at least 2 dimensions, not shape {x.shape}")
    pair = rows, columns = normalize_axis_tuple((axis1, axis2), x.ndim)
    offset = operator.index(offset)
    length = max(min(x.shape[rows] + min(offset, 0), x.shape[columns] - max(offset, 0)), 0)
    start = [0] * x.ndim
    start[rows if offset < 0 else columns] = abs(offset) if length else 0
    others = [axis for axis in range(x.ndim) if axis not in pair]
    steps = [_step_along(axes, x.ndim) for axes in (*([axis] for axis in others), pair)]
    return indexing.affine_view(x, [*(x.shape[axis] for axis in others), length], steps, start)


@implements(numpys_window_view)
@function()
def sliding_window_view(
    x: Operand,
    /,
    window_shape: Shape,
    axis: Axes = None,
    *,
    subok: bool = False,
    writeable: bool = False,
) -> Result:
    """A read-only view of every window of this shape, with the windows' own axes last."""
    x = array(x)
    given: Any = window_shape
    window = [operator.index(n) for n in (given if np.ndim(given) else [given])]
    chosen: Any = range(x.ndim) if axis is None else axis
    axes = normalize_axis_tuple(chosen, x.ndim, allow_duplicate=True)
    if len(window) != len(axes):
        raise ValueError(f"sliding_window_view: window {window} needs a length for axes {axes}")
    shape = list(x.shape)
    for along, length in zip(axes, window, strict=True):
        if not 0 <= length <= shape[along]:
            raise ValueError(f"sliding_window_view: window {window} does not fit shape {x.shape}")
        shape[along] -= length - 1
    steps = [_step_along([along], x.ndim) for along in (*range(x.ndim), *axes)]
    return indexing.affine_view(x, shape + window, steps, [0] * x.ndim, writable=writeable)


@method()
def view(self: Array, /, dtype: DType = None, type: Any = None) -> Result:
    """The same bytes as another dtype. Where the sizes differ, the last axis makes up for it."""
    is_class = isinstance(dtype, builtins.type) and issubclass(dtype, np.ndarray)
    if is_class or type is not None:
        refuse("numpy.ndarray.view as another class")
    wanted = self.dtype if dtype is None else np.dtype(dtype)
    if not wanted.isnative:
        refuse(f"numpy.ndarray.view as {wanted}")
    result = indexing.view_as(self, wanted)
    return result[()] if calls.role(self)[1] else result
