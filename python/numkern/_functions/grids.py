"""Indices that depend only on shapes, and values that are evenly spaced on a logarithmic scale."""

from __future__ import annotations

import operator

import numpy as np

from .. import _core as core
from .._core import Array, indexing
from .._dispatch.define import function
from .._dispatch.indices import held, held_index
from .._dispatch.operands import device_of, promoted, shape_of, type_of
from .._dispatch.types import DType, Operand, Result
from .._dispatch.values import check
from .creation import linspace
from .shapes import moveaxis


@function(np.ix_)
def ix_(*vectors: Operand) -> tuple[Result, ...]:
    """Vectors of indices, or masks, shaped so that together they index all their combinations."""
    device = device_of(*vectors)
    grids = []
    for axis, given in enumerate(vectors):
        x = held_index(given, device)
        if x.ndim != 1:
            raise ValueError(f"ix_: argument {axis} must be a vector, not of shape {x.shape}")
        if x.dtype == np.bool:
            x = indexing.nonzero(x, flat=True)
        grids.append(core.reshape(x, [x.size if i == axis else 1 for i in range(len(vectors))]))
    return tuple(grids)


@function(np.diag_indices_from)
def diag_indices_from(arr: Operand, /) -> tuple[Result, ...]:
    """The indices of the main diagonal of an array whose axes have one length."""
    shape = shape_of(arr)
    if len(shape) < 2 or len(set(shape)) > 1:
        raise ValueError(f"diag_indices_from: needs two or more equal axes, not shape {shape}")
    return (core.arange(shape[0], device=device_of(arr)),) * len(shape)


def _triangle(name: str, arr: Operand, k: int, is_lower: bool) -> tuple[Result, Result]:
    """Their number follows from the shape, so no value is read, as nonzero() would."""
    if len(shape := shape_of(arr)) != 2:
        raise ValueError(f"{name}: needs a matrix, not shape {shape}")
    rows, columns = shape
    edge = min(max(operator.index(k) + is_lower, -rows), columns)
    device = device_of(arr)
    left = core.clip(core.arange(edge, edge + rows, device=device), 0, columns)
    on_the_left = int(np.arange(edge, edge + rows).clip(0, columns).sum())
    count = on_the_left if is_lower else rows * columns - on_the_left
    ends = core.cumulative_sum(left if is_lower else columns - left)
    places = core.arange(count, device=device)
    row = indexing.search(ends, places, right=True)
    return row, places - core.take(ends - (left if is_lower else columns), row)


@function(np.tril_indices_from)
def tril_indices_from(arr: Operand, /, k: int = 0) -> tuple[Result, Result]:
    """The rows and the columns of a matrix's elements on and below the diagonal k."""
    return _triangle("tril_indices_from", arr, k, is_lower=True)


@function(np.triu_indices_from)
def triu_indices_from(arr: Operand, /, k: int = 0) -> tuple[Result, Result]:
    """The rows and the columns of a matrix's elements on and above the diagonal k."""
    return _triangle("triu_indices_from", arr, k, is_lower=False)


@function(np.logspace)
def logspace(
    start: Operand,
    stop: Operand,
    /,
    num: int = 50,
    endpoint: bool = True,
    base: Operand = 10.0,
    dtype: DType = None,
    axis: int = 0,
) -> Result:
    """base to the powers that linspace() gives."""
    device = device_of(start, stop, base)
    if shape_of(base):
        operands = [held(x, device) for x in (start, stop, base)]
        rank = max(x.ndim for x in operands)
        start, stop, base = (x[(None,) * (rank - x.ndim)] for x in operands)
        base = core.expand_dims(base, axis)
    powers = core.pow(base, linspace(start, stop, num, endpoint, axis=axis, device=device))
    return core.asarray(powers, dtype=dtype)


@function(np.geomspace)
def geomspace(
    start: Operand,
    stop: Operand,
    /,
    num: int = 50,
    endpoint: bool = True,
    dtype: DType = None,
    axis: int = 0,
) -> Result:
    """num values from start to stop, each a constant multiple of the last."""
    device = device_of(start, stop)
    ends: list[Array] = [held(x, device) for x in (start, stop)]
    wide = promoted(*map(type_of, ends), float, np.dtype(dtype))
    first, last = (held(x, None, wide) for x in ends)
    check(core.logical_and(first, last), "geomspace: neither start nor stop may be 0")
    # With the start turned onto the positive axis, the logarithms cross no branch cut.
    turn = core.sign(first)
    first, last = first / turn, last / turn
    result = logspace(core.log10(first), core.log10(last), num, endpoint)
    result[:1] = first
    if endpoint and num > 1:
        result[-1] = last
    return core.asarray(moveaxis(result * turn, 0, axis), dtype=dtype)
