"""The rules for views, copies, casts, and the primitives that only move elements."""

import itertools
import math
from typing import Any

import numpy as np

from ... import _core as core
from ..._core import Array
from ..._dispatch.indices import at_axis
from ..._dispatch.operands import along, shape_of
from ..._dispatch.values import counter, real_dtype
from .. import exits
from .registry import VIEWS, Function, Partials, rewrite, rule

VIEWS.update(
    """Array.transpose matrix_transpose permute_dims expand_dims squeeze flip broadcast_to split
    real_part imag_part indexing.affine_view indexing.view_as Array.reshape reshape asarray astype
    Array.to_device""".split()  # noqa: SIM905
)


@rule("copy", "Array.copy", "Array.__pos__", "asarray", "astype", "Array.to_device")
def identity(result: Any, x: Any, *args: Any, **options: Any) -> Partials:
    yield x, lambda g: g


@rewrite("Array.__copy__", "Array.__deepcopy__")
def copy_protocol(x: Array, *memo: Any) -> Any:
    return x.copy(order="K")


@rewrite("indexing.view_as")
def view_as(x: Array, dtype: Any) -> Any:
    if real_dtype(np.dtype(dtype)) != real_dtype(x.dtype):
        exits.refuse(f"has its bytes viewed as {np.dtype(dtype)}")
    return NotImplemented


@rule("reshape", "Array.reshape")
def reshape(result: Any, x: Any, *args: Any, **options: Any) -> Partials:
    shape = x.shape
    yield x, lambda g: core.reshape(g, shape)


@rule("full", "full_like")
def full(result: Any, template: Any = None, fill_value: Any = None, **options: Any) -> Partials:
    yield template, None
    yield fill_value, lambda g: g


def _part(axis: int, start: int, stop: int, shape: tuple[int, ...]) -> Function:
    return lambda g: core.reshape(along(g, axis, start, stop), shape)


@rule("concat")
def concat(result: Any, arrays: Any, axis: int | None = 0) -> Partials:
    shapes = [shape_of(x) for x in arrays]
    extents = [math.prod(shape) if axis is None else shape[axis] for shape in shapes]
    for x, shape, stop, n in zip(
        arrays, shapes, itertools.accumulate(extents), extents, strict=True
    ):
        yield x, _part(axis or 0, stop - n, stop, shape)


@rule("stack")
def stack(result: Any, arrays: Any, axis: int = 0) -> Partials:
    for i, x in enumerate(arrays):
        yield x, _part(axis, i, i + 1, shape_of(x))


@rule("roll")
def roll(result: Any, x: Any, shift: Any, axis: Any = None) -> Partials:
    back = [-int(n) for n in shift] if shape_of(shift) else -int(shift)
    yield x, lambda g: core.roll(g, back, axis)


@rule("tril")
def tril(result: Any, x: Any, *, k: int = 0) -> Partials:
    yield x, lambda g: core.tril(g, k=k)


@rule("triu")
def triu(result: Any, x: Any, *, k: int = 0) -> Partials:
    yield x, lambda g: core.triu(g, k=k)


def _widths(pad_width: Any, ndim: int) -> list[list[int]]:
    if not isinstance(pad_width, dict):
        return np.broadcast_to(np.array(pad_width, np.int64), (ndim, 2)).tolist()  # type: ignore[no-any-return]
    widths = np.zeros((ndim, 2), np.int64)
    for axis, pair in pad_width.items():
        widths[axis] = pair
    return widths.tolist()


@rewrite("pad")
def pad(
    x: Any, pad_width: Any, *, mode: Any = "constant", constant_values: Any = None, out: None = None
) -> Any:
    """As writes to an array of the result's shape, whose gradients are slices."""
    x = core.asarray(x) if not isinstance(x, Array | np.ndarray) else x
    # The primitive checks the arguments. Nothing uses this result, so no kernel computes it.
    result = core.empty_like(core.pad(core.empty_like(x), pad_width, mode=mode))
    widths = _widths(pad_width, x.ndim)
    inside = [slice(before, before + n) for (before, _), n in zip(widths, x.shape, strict=True)]
    result[(*inside, ...)] = x
    if mode == "constant":
        given = 0 if constant_values is None else constant_values
        values = core.broadcast_to(
            core.asarray(given, dtype=x.dtype, device=result.device), (x.ndim, 2)
        )
    for axis, (before, after) in enumerate(widths):
        # As in NumPy, each axis pads what the earlier ones have.
        padded, n = result[(*[slice(None)] * (axis + 1), *inside[axis + 1 :])], x.shape[axis]
        for side, ends in enumerate((slice(before), slice(before + n, None))):
            if not (before, after)[side]:
                continue
            if mode == "constant":
                padded[at_axis(axis, ends)] = values[axis, side]
            else:
                places = np.pad(
                    np.arange(before, before + n, dtype=counter(n)), (before, after), mode
                )
                padded[at_axis(axis, ends)] = core.take(padded, places[ends], axis)
    return result
