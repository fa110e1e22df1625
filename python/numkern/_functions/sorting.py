"""Functions that sort, partition and search. NaN is the largest value, and -0.0 ties with 0.0."""

from __future__ import annotations

import operator
from typing import Any, Literal

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import _core as core
from .._core import Array, indexing
from .._dispatch.define import function
from .._dispatch.indices import all_held, bounded, held, integers, known, row_major, with_axis
from .._dispatch.operands import deliver, device_of
from .._dispatch.registry import require
from .._dispatch.types import Operand, Operands, Out, Result
from .._dispatch.values import finish
from .._dtypes import kind_of
from .assigning import put_along_axis

# Each key of a lexsort takes a few kernels. More keys than this are first merged in pairs.
_MOST_KEYS_SORTED_IN_TURN = 16
# The Sort kernel holds this many. A whole sort is a partition too.
_MOST_PIVOTS = 16


def _check_options(name: str, kind: str | None, order: Any, stable: bool | None) -> None:
    """Every kind of sort gives way to the stable one."""
    require(name, "order", order, None)
    if kind is not None:
        np.empty(0).sort(kind=kind, stable=stable)  # type: ignore[arg-type]


@function(np.sort)
def sort(
    x: Operand,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool | None = False,
    out: Out = None,
) -> Result:
    """A sorted copy, along axis or flattened. The sort is always stable, and NaN is largest."""
    _check_options("sort", kind, order, stable)
    x, axis = with_axis(held(x, device_of(out)), axis)
    return deliver(indexing.sort("sort", x, axis, descending=bool(descending)), out)


@function(np.sort_complex)
def sort_complex(x: Operand, /, *, out: Out = None) -> Result:
    """A complex copy, sorted along the last axis by real part and then by imaginary part."""
    ordered = sort(held(x, device_of(out)))
    is_narrow = ordered.dtype.char in "bhBHF"
    return finish(ordered, np.complex64 if is_narrow else np.complex128, out)


@function(np.argsort)
def argsort(
    x: Operand,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool | None = False,
    out: Out = None,
) -> Result:
    """The indices that sort x along axis. Ties keep their order, also when descending."""
    _check_options("argsort", kind, order, stable)
    x = held(x, device_of(out))
    x, axis = with_axis(x if x.ndim else x[None], axis)
    ranked = indexing.sort("argsort", x, axis, gives="indices", descending=bool(descending))
    return deliver(row_major(ranked), out)


def _partitioned(
    name: str, x: Array, kth: Any, axis: int | None, kind: str, gives: Literal["values", "indices"]
) -> Result:
    if kind != "introselect":
        raise ValueError(f"{name}: kind={kind!r} is not 'introselect'")
    x, axis = with_axis(x, axis)
    values = known(kth)
    ranks = kth if values is None else values
    if ranks.dtype.kind not in "iu":
        error = ValueError if ranks.dtype == np.bool else TypeError
        raise error(f"{name}: kth must be integers, not {ranks.dtype}")
    if ranks.ndim > 1:
        raise ValueError(f"{name}: kth must be an integer or a vector, not shape {ranks.shape}")
    pivots = [] if values is None or x.size == 0 else values.reshape(-1).tolist()
    length = x.shape[axis]
    for pivot in pivots:
        if not -length <= pivot < length:
            raise ValueError(f"{name}: kth={pivot} is out of range for an axis of length {length}")
    pivots = sorted({pivot % length for pivot in pivots})
    is_few = 0 < len(pivots) <= _MOST_PIVOTS
    return indexing.sort(name, x, axis, gives=gives, pivots=pivots if is_few else None)


@function(np.partition)
def partition(
    x: Operand,
    /,
    kth: Operand,
    axis: int | None = -1,
    kind: Literal["introselect"] = "introselect",
    order: None = None,
    *,
    out: Out = None,
) -> Result:
    """A copy whose elements of rank kth are in place: none larger before, none smaller after."""
    require("partition", "order", order, None)
    x = held(x, device_of(kth, out))
    return deliver(_partitioned("partition", x, kth, axis, kind, "values"), out)


@function(np.argpartition)
def argpartition(
    x: Operand,
    /,
    kth: Operand,
    axis: int | None = -1,
    kind: Literal["introselect"] = "introselect",
    order: None = None,
    *,
    out: Out = None,
) -> Result:
    """The indices that partition x along axis."""
    require("argpartition", "order", order, None)
    x = held(x, device_of(kth, out))
    x = x if x.ndim else x[None]
    return deliver(row_major(_partitioned("argpartition", x, kth, axis, kind, "indices")), out)


@function()
def top_k(x: Operand, /, k: int, *, axis: int = -1, largest: bool = True) -> tuple[Result, Result]:
    """The k largest or smallest values along axis, sorted, and their indices.

    Of ties the first comes first, and NaN counts as largest.
    """
    x, axis = with_axis(held(x), axis)
    if operator.index(k) == 1 and largest and x.shape[axis] > 0 and kind_of(x.dtype) != "c":
        # One pass, where a selection takes several.
        indices = core.argmax(x, axis, keepdims=True)
        return indexing.take_along(x, indices, axis), indices
    options: Any = {"gives": "both", "descending": bool(largest), "count": operator.index(k)}
    return indexing.sort("top_k", x, axis, **options)  # type: ignore[no-any-return]


def differs(a: Array, b: Array, equal_nan: bool) -> Result:
    """a != b, for neighbours in sorted order, where only a NaN can follow a NaN."""
    return (a != b) & (a == a) if equal_nan and kind_of(a.dtype) in "fc" else a != b


def _merged_in_pairs(keys: Array, axis: int) -> Array:
    """Half as many keys that give the same order, each made of the ranks in two."""
    ordered, order = indexing.sort("lexsort", keys, axis, gives="both")
    head = (slice(None),) * axis
    rises = differs(ordered[*head, :-1], ordered[*head, 1:], equal_nan=True)
    ranks = core.empty_like(order)
    put_along_axis(ranks, order, core.cumulative_sum(rises, axis, include_initial=True), axis)
    odd = len(ranks) % 2
    merged = ranks[odd + 1 :: 2] * keys.shape[axis] + ranks[odd::2]
    return core.concat([ranks[:odd], merged])  # type: ignore[no-any-return]


@function(np.lexsort)
def lexsort(keys: Operands, /, axis: int = -1, *, out: Out = None) -> Result:
    """The indices that sort by the last key, its ties by the one before, and so on."""
    rows: Any = all_held(*keys) if isinstance(keys, list | tuple) else held(keys)
    if len(rows) == 0:
        raise TypeError("lexsort: needs at least one key")
    shapes = {rows.shape[1:]} if type(rows) is Array else {key.shape for key in rows}
    if len(shapes) > 1:
        raise ValueError(f"lexsort: the keys must have one shape, not {sorted(shapes)}")
    (shape,) = shapes
    if not shape:
        return deliver(core.zeros((), dtype=np.int64, device=rows[0].device)[()], out)
    axis = normalize_axis_index(axis, len(shape))
    # A pair of ranks must fit in int64. Complex NaNs would tie, though they have an order.
    if type(rows) is Array and rows.dtype.kind != "c" and 0 < shape[axis] < 2**31:
        while len(rows) > _MOST_KEYS_SORTED_IN_TURN:
            rows = _merged_in_pairs(rows, axis + 1)
    first, *others = rows
    order = indexing.sort("lexsort", first, axis, gives="indices")
    for key in others:
        within = indexing.sort(
            "lexsort", indexing.take_along(key, order, axis), axis, gives="indices"
        )
        order = indexing.take_along(order, within, axis)
    return deliver(row_major(order), out)


@function(np.searchsorted, method=True)
def searchsorted(
    x: Operand,
    /,
    v: Operand,
    side: Literal["left", "right"] = "left",
    sorter: Operand | None = None,
    *,
    out: Out = None,
) -> Result:
    """Where each value belongs in a sorted vector, or in x[sorter]: before or after its ties."""
    if side not in ("left", "right"):
        raise ValueError(f"searchsorted: side={side!r} is not one of 'left', 'right'")
    device = device_of(x, v, sorter, out)
    x, v = held(x, device), held(v, device)
    if sorter is not None:
        order = integers("searchsorted", sorter, device)
        if order.shape != x.shape:
            raise ValueError(f"searchsorted: sorter has shape {order.shape}, not {x.shape}")
        x = core.take(x, bounded("searchsorted", order, x.size, "raise"))
    return deliver(row_major(indexing.search(x, v, right=side == "right")), out)
