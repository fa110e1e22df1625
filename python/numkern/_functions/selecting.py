"""Functions that pick elements by indices or by conditions."""

from __future__ import annotations

import math
import operator
from typing import Any, Literal

import numpy as np

from .. import _core as core
from .._core import Array, indexing
from .._dispatch.define import function
from .._dispatch.indices import (
    at_axis,
    bounded,
    held,
    held_index,
    integers,
    is_on_host,
    known,
    row_major,
    with_axis,
)
from .._dispatch.operands import deliver, device_of, is_scalar, promoted, shape_of, type_of
from .._dispatch.registry import refuse
from .._dispatch.types import Operand, Operands, Out, Result
from .._dispatch.values import counter


def lane_indices(name: str, x: Array, indices: Operand) -> Array:
    """Those that take_along_axis and put_along_axis are given."""
    indices = held_index(indices, x.device)
    if indices.dtype.kind not in "iu":
        raise IndexError(f"{name}: indices must be integers, not {indices.dtype}")
    if indices.ndim != x.ndim:
        raise ValueError(
            f"{name}: the indices need as many axes as shape {x.shape}, not shape {indices.shape}"
        )
    return indices


@function(np.take_along_axis)
def take_along_axis(
    x: Operand, indices: Operand, /, axis: int | None = -1, *, out: Out = None
) -> Result:
    """For each index, that element of its own lane along axis, as argsort() numbers them."""
    x, axis = with_axis(held(x, device_of(indices)), axis)
    return deliver(indexing.take_along(x, lane_indices("take_along_axis", x, indices), axis), out)


@function(np.nonzero, method=True)
def nonzero(x: Operand, /) -> tuple[Result, ...]:
    """The indices of the elements that are not zero, in one array for each axis."""
    return indexing.nonzero(held(x))  # type: ignore[no-any-return]


@function(np.flatnonzero)
def flatnonzero(x: Operand, /) -> Result:
    """The row-major positions of the elements that are not zero."""
    return indexing.nonzero(held(x), flat=True)


@function(np.argwhere)
def argwhere(x: Operand, /) -> Result:
    """The indices of the elements that are not zero, in one row for each element."""
    x = held(x)
    return core.stack(nonzero(x), 1) if x.ndim else flatnonzero(x)[:, None][:, :0]


@function(np.compress)
def compress(condition: Operand, x: Operand, /, axis: int | None = None, out: Out = None) -> Result:
    """The slices along axis for which a vector, which may be shorter, is true."""
    x = held(x, device_of(condition, out))
    x, axis = with_axis(x if x.ndim else x[None], axis)
    if len(shape := shape_of(condition)) != 1:
        raise ValueError(f"compress: the condition must be a vector, not of shape {shape}")
    if type(condition) is not Array and not is_on_host(x):
        positions = held_index(np.flatnonzero(condition), x.device)
    elif x.shape == shape:
        return deliver(x[held(condition, x.device, np.bool)], out)
    else:
        positions = flatnonzero(condition)
    taken = core.take(x, positions, axis, out=out)
    return row_major(taken) if out is None else taken


@function(np.extract)
def extract(condition: Operand, x: Operand, /) -> Result:
    """The elements of the flattened array for which the flattened condition is true."""
    is_ours = type(condition) is Array
    return compress(core.reshape(condition, -1) if is_ours else np.ravel(condition), x)


def _alternatives(choices: Any, device: core.Device | None, wrapping: slice) -> list[Array]:
    """In their common dtype, which Python's numbers do not widen.

    An integer that the dtype cannot hold is an error, but wraps among `choices[wrapping]`.
    """
    numbers = [type(x) is not Array and is_scalar(x) and not hasattr(x, "dtype") for x in choices]
    parts = [
        x if is_number else held(x, device) for x, is_number in zip(choices, numbers, strict=True)
    ]
    dtype = promoted(*map(type_of, parts))
    if dtype.kind in "iu":
        parts[wrapping] = [
            np.asarray(x).astype(dtype)[()] if type(x) is int else x for x in parts[wrapping]
        ]
    return [held(x, device, dtype) for x in parts]


@function(np.choose)
def choose(
    a: Operand,
    /,
    choices: Operands,
    out: Out = None,
    mode: Literal["raise", "wrap", "clip"] = "raise",
) -> Result:
    """At each place, the element of the choice that the index there names."""
    is_list = isinstance(choices, list | tuple)
    listed: Any = choices if is_list else [choices]
    device = device_of(a, *listed, out)
    if len(choices) == 0:
        raise ValueError("choose: needs at least one choice")
    chosen = bounded("choose", integers("choose", a, device), len(choices), mode)
    if all(type(x) in (bool, int, float) for x in listed):
        table = held(choices, device)
    elif is_list:
        parts = _alternatives(choices, device, wrapping=slice(None))
        common = np.broadcast_shapes(*(x.shape for x in parts))
        if len(parts) * math.prod(common) > 2 * sum(x.size for x in parts):
            # A table would be much larger than the choices.
            conditions = [core.equal(chosen, i) for i in range(len(parts) - 1)]
            return select(conditions, parts[:-1], parts[-1], out=out)
        table = core.stack([core.broadcast_to(x, common) for x in parts])
    else:
        table = held(choices, device)
    shape = np.broadcast_shapes(chosen.shape, table.shape[1:])
    table = table[:, *[None] * (len(shape) + 1 - table.ndim)]
    taken = indexing.take_along(table, core.broadcast_to(chosen, (1, *shape)), 0)[0]
    return deliver(row_major(taken), out)


@function(np.select)
def select(
    conditions: Operands, choices: Operands, /, default: Operand = 0, *, out: Out = None
) -> Result:
    """At each place, the choice of the first condition that is true there, or else default."""
    if len(conditions) != len(choices) or len(choices) == 0:
        raise ValueError(
            f"select: needs a choice for each of one or more conditions, not {len(choices)} for "
            f"{len(conditions)}"
        )
    device = device_of(conditions, choices, *conditions, *choices, default, out)
    masks = [held(x, device) for x in conditions]
    for i, mask in enumerate(masks):
        if mask.dtype != np.bool:
            raise TypeError(f"select: condition {i} must be of bool, not {mask.dtype}")
    *parts, result = _alternatives([*choices, default], device, wrapping=slice(-1, None))
    for mask, part in zip(masks[::-1], parts[::-1], strict=True):
        result = core.where(mask, part, result)
    return deliver(row_major(result), out)


def _one_index(name: str, index: Any, extent: int, last: int) -> int:
    index = operator.index(index)
    if not -extent <= index <= last:
        raise IndexError(f"{name}: index {index} is out of range for an axis of length {extent}")
    return index + extent if index < 0 else index  # type: ignore[no-any-return]


def _without(x: Array, axis: int, start: int, stop: int) -> Result:
    return core.concat([x[at_axis(axis, slice(start))], x[at_axis(axis, slice(stop, None))]], axis)


@function(np.delete)
def delete(x: Operand, obj: Operand | slice, /, axis: int | None = None) -> Result:
    """A copy without the slices along axis that an index, indices, a slice or a mask names."""
    x, axis = with_axis(held(x, device_of(obj)), axis)
    extent = x.shape[axis]
    key: Any = obj
    if isinstance(obj, slice):
        start, stop, step = obj.indices(extent)
        if step == 1:
            return _without(x, axis, start, max(start, stop))
    else:
        values = known(obj)
        key = held(obj) if values is None else values
        if key.dtype == np.bool and key.shape != (extent,):
            raise ValueError(f"delete: a mask must have shape {(extent,)}, not {key.shape}")
        if key.dtype.kind in "iu" and key.size == 1:
            if values is not None:
                index = _one_index("delete", values.item(), extent, extent - 1)
                return _without(x, axis, index, index + 1)
            # The result's shape is known without the index.
            places = core.arange(extent, dtype=counter(extent), device=x.device)
            gap = core.take(places, core.reshape(key, 1))
            return core.take(x, places[:-1] + (places[:-1] >= gap), axis)
    keep: Any
    if type(key) is Array:
        keep = core.ones(extent, dtype=np.bool, device=x.device)
    else:
        keep = np.ones(extent, np.bool)
    keep[key] = False
    return compress(keep, x, axis)


def _interleaved(x: Array, indices: Array, values: Array, axis: int) -> Result:
    """Each slice of the values before the old slice at its index. Ties keep their order."""
    extent, count = x.shape[axis], indices.size
    total = extent + count
    dtype = counter(total)
    indices = held(indices, None, np.int64)
    # One that is too low becomes too high, which the assignments refuse.
    indices = core.where(
        indices < 0, core.where(indices < -extent, total, indices + extent), indices
    )
    ordered, order = indexing.sort("insert", indices, 0, gives="both")
    places = core.empty_like(indices)
    places[order] = core.minimum(ordered, total) + core.arange(count, device=x.device)
    if extent:
        steps = core.ones(total, dtype=dtype, device=x.device)
        steps[places] = 0
        steps[:1] -= 1
        result = core.take(x, core.cumulative_sum(steps, dtype=dtype), axis)
    else:
        shape = (*x.shape[:axis], total, *x.shape[axis + 1 :])
        result = core.empty(shape, dtype=x.dtype, device=x.device)
    result[at_axis(axis, places)] = values
    return result


@function(np.insert)
def insert(x: Operand, obj: Operand | slice, values: Operand, /, axis: int | None = None) -> Result:
    """A copy with values put before the slices along axis that obj names."""
    x, axis = with_axis(held(x, device_of(obj, values)), axis)
    extent = x.shape[axis]
    values = held(values, x.device, x.dtype)
    indices: Any = np.arange(*obj.indices(extent)) if isinstance(obj, slice) else known(obj)
    is_known = indices is not None
    indices = indices if is_known else held(obj)
    if indices.ndim > 1 or (indices.dtype == np.bool and indices.ndim == 0):
        raise ValueError(f"insert: needs an index or a vector, not {indices.dtype} {indices.shape}")
    if indices.dtype == np.bool:
        indices = np.flatnonzero(indices)
    if indices.size != 1:
        if indices.dtype.kind not in "iu":
            raise IndexError(f"insert: indices must be integers, not {indices.dtype}")
        if x.ndim == 1 and is_known and is_on_host(x) and is_on_host(values):
            # NumPy's loop takes one pass, where the gather needs a list of places first.
            refuse("numpy.insert at several places on the CPU")
        return _interleaved(x, integers("insert", indices, x.device), values, axis)

    # All the values go to one place.
    values = core.reshape(values, (1,) * (x.ndim - values.ndim) + values.shape)
    if indices.ndim == 0:
        values = core.permute_dims(values, [*range(1, axis + 1), 0, *range(axis + 1, values.ndim)])
    count = values.shape[axis]
    if not is_known:
        indices = core.broadcast_to(integers("insert", indices, x.device), count)
        return _interleaved(x, indices, values, axis)
    index = _one_index("insert", indices.item(), extent, extent)
    shape = (*x.shape[:axis], count, *x.shape[axis + 1 :])
    middle = core.empty(shape, dtype=x.dtype, device=x.device)
    middle[...] = values
    before, after = (x[at_axis(axis, part)] for part in (slice(index), slice(index, None)))
    return core.concat([before, middle, after], axis)
