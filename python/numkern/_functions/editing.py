"""Functions that assemble an array from blocks, or trim or resize one."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .. import _core as core
from .._core import Array
from .._dispatch.define import function
from .._dispatch.indices import cycled, held
from .._dispatch.operands import deliver
from .._dispatch.registry import refuse
from .._dispatch.types import Axes, Operand, Out, Result, Shape
from .._dispatch.values import numbers
from .rearranging import diag

# A block, after the index of its first element.
Placed = tuple[list[int], Array]


def _leaves(nested: Any, depth: int = 0) -> list[tuple[int, Any]]:
    """The blocks, each after its depth."""
    if isinstance(nested, tuple):
        raise TypeError("block: only lists arrange blocks; make this tuple a list or an array")
    if not isinstance(nested, list):
        return [(depth, nested)]
    if not nested:
        raise ValueError("block: a list of blocks must not be empty")
    return [leaf for item in nested for leaf in _leaves(item, depth + 1)]


def _arranged(nested: Any, blocks: Any, axis: int, rank: int) -> tuple[list[int], list[Placed]]:
    """The shape of what a list joins along `axis`, and where each of the next `blocks` goes."""
    if not isinstance(nested, list):
        x = next(blocks)
        shape = [1] * (rank - x.ndim) + list(x.shape)
        return shape, [([0] * rank, core.reshape(x, shape))]
    whole, placed = _arranged(nested[0], blocks, axis + 1, rank)
    for item in nested[1:]:
        shape, parts = _arranged(item, blocks, axis + 1, rank)
        if any(shape[i] != whole[i] for i in range(rank) if i != axis):
            raise ValueError(
                f"block: shapes {tuple(whole)} and {tuple(shape)} cannot be joined along axis "
                f"{axis}, since they differ along another"
            )
        for corner, _ in parts:
            corner[axis] += whole[axis]
        whole[axis] += shape[axis]
        placed += parts
    return whole, placed


@function(np.block)
def block(arrays: Any, /, *, out: Out = None) -> Result:
    """Nested lists of blocks as one array. The innermost lists run along the last axis."""
    depths, leaves = zip(*_leaves(arrays), strict=True)
    if len(set(depths)) > 1:
        raise ValueError(f"block: all blocks must be nested equally deep, not {sorted({*depths})}")
    *blocks, _ = numbers("block", *leaves, out)
    rank = max(depths[0], *(x.ndim for x in blocks))
    shape, placed = _arranged(arrays, iter(blocks), rank - depths[0], rank)
    dtype = np.result_type(*{x.dtype for x in blocks})
    result = core.empty(shape, dtype=dtype, device=held(blocks[0]).device)
    for corner, x in placed:
        result[tuple(slice(i, i + n) for i, n in zip(corner, x.shape, strict=True))] = x
    return deliver(result, out)


@function(np.diagflat)
def diagflat(v: Operand, /, k: int = 0, *, out: Out = None) -> Result:
    """A matrix with the flattened array as its diagonal k."""
    (values,) = numbers("diagflat", v)
    return diag(core.reshape(values, -1), k, out=out)


@function(np.resize)
def resize(x: Operand, /, new_shape: Shape, *, out: Out = None) -> Result:
    """A new array of this shape, which the flattened elements fill over and over."""
    x = held(x)
    shape = [operator.index(n) for n in (new_shape if np.iterable(new_shape) else [new_shape])]
    if min(shape, default=0) < 0:
        raise ValueError(f"resize: no array can have shape {tuple(shape)}")
    if x.size == 0:
        return deliver(core.zeros(shape, dtype=x.dtype, device=x.device), out)
    count = math.prod(shape)
    # Only where the elements repeat has cycled() copied them.
    is_new = 1 < x.size < count
    return deliver(core.reshape(cycled(x, count), shape, copy=None if is_new else True), out)


def nonzero_span(x: Array, axis: int) -> tuple[int, int]:
    """The start and stop of the slices along axis that hold all but zeros. It waits for a GPU."""
    if x.size == 0:
        return 0, 0
    is_kept = core.any(x, [other for other in range(x.ndim) if other != axis])
    found = core.stack([core.argmax(is_kept), core.argmax(is_kept[::-1]), core.any(is_kept)])
    leading, trailing, has_any = found.tolist()
    return (leading, x.shape[axis] - trailing) if has_any else (0, 0)


@function(np.trim_zeros)
def trim_zeros(filt: Operand, /, trim: str = "fb", axis: Axes = None) -> Result:
    """A view without the zeros at the front ('f'), the back ('b') or both ends of each axis."""
    if not isinstance(filt, Array | np.ndarray):
        refuse(f"numpy.trim_zeros of a {type(filt).__name__}")
    ends = trim.lower()
    if ends not in ("f", "b", "fb", "bf"):
        raise ValueError(f"trim_zeros: trim={trim!r} is not one of 'f', 'b', 'fb'")
    chosen: Any = range(filt.ndim) if axis is None else axis
    key = [slice(None)] * filt.ndim
    for along in normalize_axis_tuple(chosen, filt.ndim):
        start, stop = nonzero_span(held(filt), along)
        key[along] = slice(start if "f" in ends else 0, stop if "b" in ends or not stop else None)
    return filt[tuple(key)] if key else filt
