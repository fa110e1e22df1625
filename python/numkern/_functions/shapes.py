"""Views, and questions about shapes and dtypes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .. import _core as core
from .._core import Array
from .._dispatch.define import function
from .._dispatch.operands import (
    array,
    arrays,
    is_scalar,
    promoted,
    shape_of,
    type_of,
)
from .._dispatch.registry import require
from .._dispatch.types import (
    Axes,
    Casting,
    DType,
    Operand,
    Result,
    Shape,
    Target,
)
from .._dtypes import is_bfloat16


@function(np.shape)
def shape(x: Operand, /) -> tuple[int, ...]:
    """The extent of each axis."""
    return shape_of(x)


@function(np.ndim)
def ndim(x: Operand, /) -> int:
    """The number of axes."""
    return len(shape_of(x))


@function(np.size)
def size(x: Operand, /, axis: int | Sequence[int] | None = None) -> int:
    """The number of elements, or of those along axis."""
    extents = shape_of(x)
    if axis is None:
        return math.prod(extents)
    return math.prod(extents[i] for i in normalize_axis_tuple(axis, len(extents)))


@function(np.result_type)
def result_type(*operands: Operand | DType) -> np.dtype[Any]:
    """The dtype that these arrays, numbers and dtypes promote to."""

    def describe(x: Any) -> Any:
        is_number = isinstance(x, complex) or (is_scalar(x) and hasattr(type(x), "__float__"))
        return type_of(x) if is_number or isinstance(x, Array) else np.result_type(x)

    return promoted(*map(describe, operands))


@function(np.can_cast)
def can_cast(from_: Target | DType, /, to: DType, casting: Casting = "safe") -> bool:
    """Whether an array or a dtype can be cast to another dtype by the rule `casting`."""
    source: Any = from_.dtype if isinstance(from_, Array) else from_
    return np.can_cast(source, np.dtype(to), casting)


@function(np.common_type)
def common_type(*operands: Target) -> type[np.inexact[Any]]:
    """The float or complex scalar type that holds all the arrays; for integers, float64."""
    dtypes = [x.dtype for x in operands]
    if dtypes and all(map(is_bfloat16, dtypes)):
        return dtypes[0].type
    return np.common_type(*(np.empty(0, np.float32 if is_bfloat16(t) else t) for t in dtypes))


@function(np.min_scalar_type)
def min_scalar_type(x: Operand, /) -> np.dtype[Any]:
    """The smallest dtype that holds a scalar's value. Of any other array, its own dtype."""
    if not isinstance(x, Array):
        return np.min_scalar_type(x)
    return x.dtype if x.ndim else np.min_scalar_type(x.dtype.type(x.item()))


@function(np.iscomplexobj)
def iscomplexobj(x: Operand, /) -> bool:
    """Whether the dtype is complex."""
    return isinstance(x, complex) or np.dtype(type_of(x)).kind == "c"


@function(np.isrealobj)
def isrealobj(x: Operand, /) -> bool:
    """Whether the dtype is not complex."""
    return not iscomplexobj(x)


@function(np.reshape, primitive=core.reshape)
def reshape(
    x: Operand, /, shape: Shape, order: Literal["C", "F"] = "C", *, copy: bool | None = None
) -> Result:
    require("reshape", "order", order, "C", "F")
    if order == "C":
        return core.reshape(x, shape, copy=copy)
    reversed_shape = tuple(shape)[::-1] if np.iterable(shape) else shape
    return core.reshape(array(x).T, reversed_shape, copy=copy).T


@function(np.ravel, method=True)
def ravel(x: Operand, /, order: Literal["C", "F"] = "C") -> Result:
    """The elements as one dimension: a view where a contiguous one exists, else a copy."""
    require("ravel", "order", order, "C", "F")
    flat = core.reshape(x if order == "C" else array(x).T, -1)
    return flat if flat.strides[0] == flat.dtype.itemsize or flat.size < 2 else core.copy(flat)


@function(np.transpose, primitive=core.permute_dims)
def permute_dims(x: Operand, /, axes: Axes = None) -> Result:
    return core.permute_dims(x, axes)


@function(np.matrix_transpose, np.linalg.matrix_transpose, primitive=core.matrix_transpose)
def matrix_transpose(x: Operand, /) -> Result:
    return core.matrix_transpose(x)


@function(np.swapaxes, method=True)
def swapaxes(x: Operand, /, axis1: int, axis2: int) -> Result:
    """A view with two axes swapped."""
    x = array(x)
    order = list(range(x.ndim))
    first, second = (normalize_axis_index(axis, x.ndim) for axis in (axis1, axis2))
    order[first], order[second] = second, first
    return core.permute_dims(x, order)


@function(np.moveaxis)
def moveaxis(
    x: Operand, /, source: int | Sequence[int], destination: int | Sequence[int]
) -> Result:
    """A view with some axes moved to new places, and the others in their order."""
    x = array(x)
    sources = normalize_axis_tuple(source, x.ndim, "source")
    places = normalize_axis_tuple(destination, x.ndim, "destination")
    if len(sources) != len(places):
        raise ValueError(f"moveaxis: {sources} and {places} must name as many axes")
    moved = dict(zip(places, sources, strict=True))
    others = (axis for axis in range(x.ndim) if axis not in sources)
    return core.permute_dims(x, [moved[i] if i in moved else next(others) for i in range(x.ndim)])


@function(np.rollaxis)
def rollaxis(x: Operand, /, axis: int, start: int = 0) -> Result:
    """A view with an axis moved to lie before the axis `start`."""
    x = array(x)
    axis = normalize_axis_index(axis, x.ndim)
    if not -x.ndim <= start <= x.ndim:
        raise np.exceptions.AxisError(f"rollaxis: start={start} is not in [{-x.ndim}, {x.ndim}]")
    start += x.ndim if start < 0 else 0
    return moveaxis(x, axis, start - (axis < start))


@function(np.expand_dims, primitive=core.expand_dims)
def expand_dims(x: Operand, /, axis: Shape = 0) -> Result:
    return core.expand_dims(x, axis)


@function(np.squeeze, primitive=core.squeeze, method=True)
def squeeze(x: Operand, /, axis: Axes = None) -> Result:
    """A view without axes of extent 1: those named, or all."""
    return core.squeeze(x, axis)


@function(np.flip, primitive=core.flip)
def flip(x: Operand, /, axis: Axes = None) -> Result:
    return core.flip(x, axis)


@function(np.flipud)
def flipud(x: Operand, /) -> Result:
    """A view with the first axis reversed."""
    return core.flip(x, 0)


@function(np.fliplr)
def fliplr(x: Operand, /) -> Result:
    """A view with the second axis reversed."""
    return core.flip(x, 1)


@function(np.rot90)
def rot90(x: Operand, /, k: int = 1, axes: Sequence[int] = (0, 1)) -> Result:
    """A view turned k quarters, from the first of two axes toward the second."""
    x = array(x)
    first, second = normalize_axis_tuple(axes, x.ndim)
    for _ in range(k % 4):
        x = swapaxes(core.flip(x, second), first, second)
    return x


@function(np.broadcast_to, primitive=core.broadcast_to)
def broadcast_to(x: Operand, /, shape: Shape, subok: bool = False) -> Result:
    # `subok` changes nothing, since nk.Array has no subclasses.
    return core.broadcast_to(x, shape)


@function()
def broadcast_shapes(*shapes: Shape) -> tuple[int, ...]:
    """The shape that arrays of these shapes broadcast to."""
    return np.broadcast_shapes(*shapes)


@function(np.broadcast_arrays)
def broadcast_arrays(*operands: Operand) -> tuple[Result, ...]:
    """The arrays, as views of their common shape."""
    parts = arrays(*operands)
    common = np.broadcast_shapes(*(x.shape for x in parts))
    return tuple(x if x.shape == common else core.broadcast_to(x, common) for x in parts)


def with_rank(x: Array, rank: int) -> Result:
    """Adds axes as atleast_1d, atleast_2d and atleast_3d do."""
    if x.ndim >= rank:
        return x
    if rank == 3:
        return with_rank(x, 2)[..., None]
    return core.reshape(x, (1,) * (rank - x.ndim) + x.shape)


def _at_least(rank: int, operands: Sequence[Operand]) -> Result:
    results = tuple(with_rank(x, rank) for x in arrays(*operands))
    return results[0] if len(results) == 1 else results


@function(np.atleast_1d)
def atleast_1d(*operands: Operand) -> Result:
    """A view of each array, with a scalar as a vector."""
    return _at_least(1, operands)


@function(np.atleast_2d)
def atleast_2d(*operands: Operand) -> Result:
    """A view of each array, with leading axes of extent 1 to make two."""
    return _at_least(2, operands)


@function(np.atleast_3d)
def atleast_3d(*operands: Operand) -> Result:
    """As atleast_2d(), and then with a last axis of extent 1 to make three."""
    return _at_least(3, operands)


@function(np.unstack)
def unstack(x: Operand, /, *, axis: int = 0) -> tuple[Result, ...]:
    """The views at each index of axis."""
    return tuple(moveaxis(x, axis, 0))
