"""NumPy's views, and its questions about shapes and dtypes."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .. import _core as nk
from .operands import arrays, is_scalar, promoted, type_of
from .registry import implements, require


@implements(np.shape)
def shape(a: Any) -> Any:
    return a.shape


@implements(np.ndim)
def ndim(a: Any) -> Any:
    return a.ndim


@implements(np.size)
def size(a: Any, axis: Any = None) -> Any:
    if axis is None:
        return a.size
    return math.prod(a.shape[i] for i in normalize_axis_tuple(axis, a.ndim))


@implements(np.result_type)
def result_type(*operands: Any) -> Any:
    def describe(x: Any) -> Any:
        is_value = isinstance(x, nk.Array) or (is_scalar(x) and hasattr(type(x), "__float__"))
        return type_of(x) if is_value else np.result_type(x)

    return promoted(*map(describe, operands))


@implements(np.can_cast)
def can_cast(from_: Any, to: Any, casting: Any = "safe") -> bool:
    return np.can_cast(from_.dtype, to, casting)


@implements(np.iscomplexobj)
def iscomplexobj(x: Any) -> bool:
    return False


@implements(np.isrealobj)
def isrealobj(x: Any) -> bool:
    return True


@implements(np.reshape)
def reshape(a: Any, /, shape: Any, order: Any = "C", *, copy: bool | None = None) -> Any:
    require("reshape", "order", order, "C", "F")
    if order == "C":
        return nk.reshape(a, shape, copy=copy)
    return nk.reshape(a.T, tuple(shape)[::-1] if np.iterable(shape) else shape, copy=copy).T


@implements(np.ravel)
def ravel(a: Any, order: Any = "C") -> Any:
    """The elements as one dimension: a view where one exists, else a copy."""
    require("ravel", "order", order, "C", "F")
    flat = reshape(a, -1, order)
    # NumPy's result is always contiguous, so writes to it do not reach a strided operand.
    return flat if flat.size < 2 or flat.strides == (flat.dtype.itemsize,) else nk.copy(flat)


@implements(np.transpose)
def transpose(a: Any, axes: Any = None) -> Any:
    return nk.permute_dims(a, axes)


@implements(np.matrix_transpose, np.linalg.matrix_transpose)
def matrix_transpose(x: Any, /) -> Any:
    return nk.matrix_transpose(x)


@implements(np.swapaxes)
def swapaxes(a: Any, axis1: int, axis2: int) -> Any:
    """A view with two axes swapped."""
    order = list(range(a.ndim))
    first, second = (normalize_axis_index(axis, a.ndim) for axis in (axis1, axis2))
    order[first], order[second] = second, first
    return nk.permute_dims(a, order)


@implements(np.moveaxis)
def moveaxis(a: Any, source: Any, destination: Any) -> Any:
    sources = normalize_axis_tuple(source, a.ndim, "source")
    places = normalize_axis_tuple(destination, a.ndim, "destination")
    if len(sources) != len(places):
        raise ValueError(f"numpy.moveaxis: {sources} and {places} must name as many axes")
    moved = dict(zip(places, sources, strict=True))
    others = (axis for axis in range(a.ndim) if axis not in sources)
    return nk.permute_dims(a, [moved[i] if i in moved else next(others) for i in range(a.ndim)])


@implements(np.expand_dims)
def expand_dims(a: Any, axis: Any) -> Any:
    return nk.expand_dims(a, axis)


@implements(np.squeeze)
def squeeze(a: Any, axis: Any = None) -> Any:
    """A view without axes of extent 1: those named, or all."""
    return nk.squeeze(a, axis)


@implements(np.flip)
def flip(m: Any, axis: Any = None) -> Any:
    return nk.flip(m, axis)


@implements(np.flipud)
def flipud(m: Any) -> Any:
    return nk.flip(m, 0)


@implements(np.fliplr)
def fliplr(m: Any) -> Any:
    return nk.flip(m, 1)


@implements(np.rot90)
def rot90(m: Any, k: int = 1, axes: Any = (0, 1)) -> Any:
    first, second = normalize_axis_tuple(axes, m.ndim)
    for _ in range(k % 4):
        m = swapaxes(nk.flip(m, second), first, second)
    return m


@implements(np.broadcast_to)
def broadcast_to(array: Any, shape: Any, subok: bool = False) -> Any:
    # `subok` changes nothing, since nk.Array has no subclasses.
    return nk.broadcast_to(array, shape)


@implements(np.broadcast_arrays)
def broadcast_arrays(*args: Any) -> tuple[Any, ...]:
    operands = arrays(*args)
    common = np.broadcast_shapes(*(x.shape for x in operands))
    return tuple(x if x.shape == common else nk.broadcast_to(x, common) for x in operands)


def with_rank(x: Any, rank: int) -> Any:
    """Adds axes as atleast_1d, atleast_2d and atleast_3d do."""
    if x.ndim >= rank:
        return x
    if rank == 3:
        return with_rank(x, 2)[..., None]
    return nk.reshape(x, (1,) * (rank - x.ndim) + x.shape)


def _at_least(rank: int) -> Any:
    def at_least(*operands: Any) -> Any:
        results = tuple(with_rank(x, rank) for x in arrays(*operands))
        return results[0] if len(results) == 1 else results

    return at_least


implements(np.atleast_1d)(_at_least(1))
implements(np.atleast_2d)(_at_least(2))
implements(np.atleast_3d)(_at_least(3))


@implements(np.unstack)
def unstack(x: Any, /, *, axis: int = 0) -> tuple[Any, ...]:
    return tuple(moveaxis(x, axis, 0))
