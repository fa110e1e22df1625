"""Functions that write to chosen elements of an array."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import _core as core
from .._core import Array, calls, indexing
from .._dispatch.define import function
from .._dispatch.indices import (
    bounded,
    cycled,
    held,
    held_index,
    integers,
    is_on_host,
    target,
)
from .._dispatch.operands import check_cast
from .._dispatch.types import Operand, Target
from .._dispatch.values import counter
from .positions import FlatIterator, write_flat
from .selecting import lane_indices


@function(np.put)
def put(
    x: Target,
    indices: Operand,
    values: Operand,
    /,
    mode: Literal["raise", "wrap", "clip"] = "raise",
) -> None:
    """Writes values, which repeat if they are too few, at row-major positions."""
    x = target("put", x)
    positions = core.reshape(integers("put", indices, x.device), -1)
    if mode != "raise":
        positions = bounded("put", positions, x.size, mode)
    values = held(values, x.device, x.dtype)
    if values.size:
        write_flat(x, positions, cycled(values, positions.size))


@function(np.put_along_axis)
def put_along_axis(x: Target, /, indices: Operand, values: Operand, axis: int | None) -> None:
    """Writes values to the elements that take_along_axis() would read."""
    x = target("put_along_axis", x)
    values = held(values, x.device, x.dtype)
    if axis is None:
        # Only its rank matters.
        vector = core.empty(0, dtype=x.dtype, device=x.device)
        return write_flat(x, lane_indices("put_along_axis", vector, indices), values)
    axis = normalize_axis_index(axis, x.ndim)
    key = [
        lane_indices("put_along_axis", x, indices)
        if i == axis
        else core.arange(n, dtype=counter(n), device=x.device)[:, *[None] * (x.ndim - 1 - i)]
        for i, n in enumerate(x.shape)
    ]
    x[tuple(key)] = values


def _masked_write(name: str, x: Target, mask: Operand, values: Any) -> tuple[Array, Array, Array]:
    """The target, a mask of its shape, and values of its dtype."""
    x = target(name, x)
    mask = held(held_index(mask, x.device), None, np.bool)
    if mask.size != x.size:
        raise ValueError(f"{name}: a mask of shape {mask.shape} does not fit shape {x.shape}")
    if isinstance(values, Array | np.ndarray) and not calls.role(values)[1]:
        check_cast(name, values.dtype, x.dtype, "safe")
    return x, core.reshape(mask, x.shape), held(values, x.device, x.dtype)


@function(np.putmask)
def putmask(x: Target, mask: Operand, values: Operand, /) -> None:
    """Where the mask is true, writes the value at the same position. The values repeat to fit."""
    x, mask, values = _masked_write("putmask", x, mask, values)
    if values.size:
        source = (
            values if values.shape == x.shape else core.reshape(cycled(values, x.size), x.shape)
        )
        core.where(mask, source, x, out=x)


@function(np.place)
def place(x: Target, mask: Operand, values: Operand, /) -> None:
    """Where the mask is true, writes the values one after another. They repeat to fit."""
    x, mask, values = _masked_write("place", x, mask, values)
    if values.size == 0:
        if core.any(mask):
            raise ValueError("place: the mask selects elements, but there are no values")
    elif values.size == 1:
        x[mask] = core.reshape(values, ())
    elif is_on_host(x):
        positions = indexing.nonzero(mask, flat=True)
        write_flat(x, positions, cycled(values, positions.size))
    else:
        ranks = core.cumulative_sum(core.reshape(mask, -1), dtype=counter(x.size)) - 1
        source = core.take(cycled(values, x.size), core.reshape(ranks, x.shape))
        core.where(mask, source, x, out=x)


@function(np.fill_diagonal)
def fill_diagonal(x: Target, values: Operand, /, wrap: bool = False) -> None:
    """Writes values, which repeat to fit, to the main diagonal. wrap goes on down a tall matrix."""
    x = target("fill_diagonal", x)
    if x.ndim < 2 or (x.ndim > 2 and len(set(x.shape)) > 1):
        raise ValueError(
            f"fill_diagonal: needs a matrix or axes of one length, not shape {x.shape}"
        )
    values = held(values, x.device, x.dtype)
    if wrap and x.shape[0] > x.shape[1]:
        FlatIterator(x)[:: x.shape[1] + 1] = values
    elif values.size:
        length = min(x.shape)
        diagonal = indexing.affine_view(x, [length], [[1] * x.ndim], [0] * x.ndim, writable=True)
        diagonal[...] = cycled(values, length)
