"""Distinct values, membership and the operations of sets. Every result is sorted."""

from __future__ import annotations

import functools
from typing import Any, Literal

import numpy as np

from .. import _core as core
from .._core import Array, indexing
from .._dispatch.define import function
from .._dispatch.indices import all_held, held, is_on_host, row_major, with_axis
from .._dispatch.operands import deliver, is_scalar, promoted, type_of
from .._dispatch.registry import Function
from .._dispatch.types import Operand, Out, Result
from .._dtypes import kind_of
from .shapes import moveaxis
from .sorting import differs, lexsort, sort

# Up to this many values, comparing with each is quicker than searching.
_MOST_VALUES_COMPARED = 8
# A table of flags may have this many bytes for each element of the operands, as NumPy's.
_TABLE_BYTES_PER_ELEMENT = 6


def _run_starts(length: int, rises: Array) -> Array:
    """The mask of the first of each run of equal values, from which neighbours differ."""
    first = core.ones(min(length, 1), dtype=np.bool, device=rises.device)
    return core.concat([first, rises])  # type: ignore[no-any-return]


@function(np.unique)
def unique(
    x: Operand,
    /,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Result:
    """The distinct values, or slices along axis, sorted.

    On request also where each first is, the indices that rebuild x, and how often each occurs.
    """
    given = held(x)
    x, axis = with_axis(given, axis)
    length = x.shape[axis]
    if x.ndim > 1:
        rows = core.reshape(moveaxis(x, axis, 0), (length, x.size // max(length, 1)))
        order = lexsort(rows.T[::-1]) if rows.size else core.arange(length, device=x.device)
        ordered = core.take(rows, order, 0)
        is_first = _run_starts(length, core.any(ordered[:-1] != ordered[1:], 1))
    else:
        if return_index or return_inverse:
            ordered, order = indexing.sort("unique", x, 0, gives="both")
        else:
            ordered = indexing.sort("unique", x, 0)
        is_first = _run_starts(length, differs(ordered[:-1], ordered[1:], equal_nan))
        if not (return_index or return_counts or return_inverse):
            return ordered[is_first]

    starts = indexing.nonzero(is_first, flat=True)
    if x.ndim > 1:
        results = [core.take(x, core.take(order, starts), axis)]
    else:
        results = [core.take(ordered, starts)]
    if return_index:
        results.append(core.take(order, starts))
    if return_inverse:
        inverse = core.empty_like(order)
        inverse[order] = core.cumulative_sum(is_first[1:], include_initial=True)[:length]
        results.append(inverse if x.ndim > 1 else core.reshape(inverse, given.shape)[...])
    if return_counts:
        end = core.full(min(length, 1), length, dtype=np.int64, device=x.device)
        results.append(core.concat([starts[1:], end]) - starts)
    return tuple(results) if len(results) > 1 else results[0]


@functools.cache
def _result_class(spelling: Function) -> Any:
    """NumPy's named tuple, which has no public name."""
    return type(spelling(np.empty(0)))


@function(np.unique_values)
def unique_values(x: Operand, /) -> Result:
    """The distinct values, sorted. Each NaN is one of its own."""
    return unique(x, equal_nan=False)


@function(np.unique_counts)
def unique_counts(x: Operand, /) -> Result:
    """unique_values() and how often each occurs, as the named tuple (values, counts)."""
    return _result_class(np.unique_counts)(*unique(x, return_counts=True, equal_nan=False))


@function(np.unique_inverse)
def unique_inverse(x: Operand, /) -> Result:
    """unique_values() and the indices that rebuild x, as (values, inverse_indices)."""
    return _result_class(np.unique_inverse)(*unique(x, return_inverse=True, equal_nan=False))


@function(np.unique_all)
def unique_all(x: Operand, /) -> Result:
    """All that unique() finds, as (values, indices, inverse_indices, counts). NaNs are distinct."""
    return _result_class(np.unique_all)(*unique(x, True, True, True, equal_nan=False))


def _isin_by_table(x: Array, values: Array) -> Result:
    """For integers in a narrow range; else None."""
    if values.itemsize < 4:
        low, high = (np.iinfo(values.dtype).min, np.iinfo(values.dtype).max)
    elif is_on_host(values):
        low, high = int(core.min(values)), int(core.max(values))
    else:
        return None
    is_short = high - low <= _TABLE_BYTES_PER_ELEMENT * (x.size + values.size)
    if not is_short or max(-low, high) >= 2**62 or x.dtype == np.uint64:
        return None
    dtype = np.promote_types(x.dtype, np.int32 if max(-low, high) < 2**29 else np.int64)
    # The flags at both ends stand for all that lies outside.
    flags = core.zeros(high - low + 3, dtype=np.bool, device=x.device)
    flags[held(values, None, dtype) - (low - 1)] = True
    places = core.clip(held(x, None, dtype), low - 1, high + 1)
    return core.take(flags, core.subtract(places, low - 1, out=places))


def _isin(x: Array, values: Array) -> Result:
    if values.size == 0:
        return core.zeros_like(x, dtype=np.bool)
    if values.size <= _MOST_VALUES_COMPARED:
        return functools.reduce(core.logical_or, (core.equal(x, value) for value in values))
    are_integers = x.dtype.kind in "iu" and values.dtype.kind in "iu"
    if are_integers and (found := _isin_by_table(x, values)) is not None:
        return found
    table = sort(values)
    # int64 and uint64 would be searched as float64. The comparison is exact, and undoes any wrap.
    sought = held(x, None, table.dtype) if are_integers else x
    # Without its last entry, the search gives no place past the end.
    return core.equal(core.take(table, indexing.search(table[:-1], sought)), x)


@function(np.isin)
def isin(
    x: Operand,
    test_elements: Operand,
    /,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: Literal["sort", "table"] | None = None,
    out: Out = None,
) -> Result:
    """Whether each element of x is among test_elements. assume_unique and kind change nothing."""
    if kind not in (None, "sort", "table"):
        raise ValueError(f"isin: kind={kind!r} is not one of None, 'sort', 'table'")
    x, values = all_held(x, test_elements)
    if kind == "table" and {kind_of(x.dtype), kind_of(values.dtype)} & {"f", "c"}:
        raise ValueError(f"isin: kind='table' needs integers, not {x.dtype} and {values.dtype}")
    found = row_major(_isin(x if x.ndim else x[None], core.reshape(values, -1)))
    return deliver(core.reshape(~found if invert else found, x.shape)[...], out)


def _as_sets(x1: Operand, x2: Operand, assume_unique: bool) -> list[Array]:
    return [core.reshape(x, -1) if assume_unique else unique(x) for x in all_held(x1, x2)]


@function(np.intersect1d)
def intersect1d(
    x1: Operand, x2: Operand, /, assume_unique: bool = False, return_indices: bool = False
) -> Result:
    """The distinct values that are in both, and on request where they first are in each."""
    if not return_indices:
        both = sort(core.concat(_as_sets(x1, x2, assume_unique)))
        return both[:-1][both[:-1] == both[1:]]
    if assume_unique:
        a, b = _as_sets(x1, x2, True)
    else:
        (a, first_in_a), (b, first_in_b) = (unique(x, True) for x in all_held(x1, x2))
    both, order = indexing.sort("intersect1d", core.concat([a, b]), 0, gives="both")
    pairs = indexing.nonzero(both[:-1] == both[1:], flat=True)
    in_a, in_b = order[pairs], order[1:][pairs] - a.size
    if assume_unique:
        return both[pairs], in_a, in_b
    return both[pairs], first_in_a[in_a], first_in_b[in_b]


@function(np.union1d)
def union1d(x1: Operand, x2: Operand, /) -> Result:
    """The distinct values that are in either."""
    parts = all_held(x1, x2)
    # A Python number takes the dtype of the array beside it.
    types = (type_of(x if is_scalar(x) else part) for x, part in zip((x1, x2), parts, strict=True))
    dtype = promoted(*types)
    return unique(core.concat([held(part, None, dtype) for part in parts], None))


@function(np.setdiff1d)
def setdiff1d(x1: Operand, x2: Operand, /, assume_unique: bool = False) -> Result:
    """The distinct values of x1 that are not in x2. With assume_unique they keep their order."""
    a, b = all_held(x1, x2)
    a = core.reshape(a, -1) if assume_unique else unique(a)
    return a[isin(a, b, invert=True)]


@function(np.setxor1d)
def setxor1d(x1: Operand, x2: Operand, /, assume_unique: bool = False) -> Result:
    """The distinct values that are in just one of the two."""
    both = sort(core.concat(_as_sets(x1, x2, assume_unique)))
    edge = core.ones(min(both.size, 1), dtype=np.bool, device=both.device)
    bounds = core.concat([edge, both[:-1] != both[1:], edge])
    return both[bounds[:-1] & bounds[1:]]
