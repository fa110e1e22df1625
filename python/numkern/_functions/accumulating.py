"""Running products and extremes, and reductions by index: `ufunc.at`, `reduceat` and `bincount`."""

from __future__ import annotations

import math
import operator
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import _core as core
from .._compile import host
from .._core import Array, calls, indexing
from .._dispatch.define import function, implements
from .._dispatch.fusing import fused
from .._dispatch.indices import held, integers, is_on_host, known, target
from .._dispatch.operands import deliver, device_of, is_scalar, promoted, type_of
from .._dispatch.registry import refuse
from .._dispatch.types import DType, Operand, Out, Result
from .._dispatch.ufuncs import DIRECT
from .._dispatch.values import check_real, counter
from .._dtypes import kind_of
from .._gradients.exits import is_differentiated
from .._numpy_version import SINCE_2_6
from .shapes import moveaxis

# On bool, `or` is the maximum and `and` the minimum.
_COMBINATIONS: dict[np.ufunc, Literal["add", "multiply", "max", "min"]] = {
    np.add: "add",
    np.multiply: "multiply",
    np.maximum: "max",
    np.minimum: "min",
    np.logical_or: "max",
    np.logical_and: "min",
}
_LOGICAL = (np.logical_or, np.logical_and)
# Copying an array costs about as much as NumPy takes to update one in this many of its elements.
_ELEMENTS_COPIED_PER_UPDATE = 16
_MANY_REDUCED = 2**14


def _running_dtype(ufunc: np.ufunc, x: Array, dtype: DType, out: Out) -> np.dtype[Any]:
    """The one that NumPy accumulates in."""
    if dtype is not None:
        if ufunc in _LOGICAL and np.dtype(dtype) != np.bool:
            refuse(f"numpy.{ufunc.__name__} with dtype={np.dtype(dtype)}")
        return np.dtype(dtype)
    if ufunc in _LOGICAL:
        return np.dtype(np.bool)
    if out is not None:
        return promoted(x.dtype, out.dtype)
    if ufunc in (np.add, np.multiply) and kind_of(x.dtype) not in "fc":
        return np.dtype(np.uint64 if x.dtype.kind == "u" else np.int64)
    return x.dtype


def _check_out(name: str, dtype: np.dtype[Any], out: Out) -> None:
    """NumPy makes any cast to `out`, and the kernels only those within a kind."""
    if out is not None and not np.can_cast(dtype, out.dtype, "same_kind"):
        refuse(f"numpy.{name} of {dtype} into {out.dtype}")


@function(np.cumulative_prod, np.multiply.accumulate)
def cumulative_prod(
    x: Operand,
    /,
    axis: int | None = None,
    *,
    dtype: DType = None,
    include_initial: bool = False,
    out: Out = None,
) -> Result:
    """The running products along axis, which a vector need not name. include_initial adds a 1."""
    x = held(x, device_of(out))
    dtype = _running_dtype(np.multiply, x, dtype, out)
    _check_out("cumulative_prod", dtype, out)
    options: Any = {"axis": axis, "dtype": dtype, "include_initial": include_initial, "out": out}
    return indexing.accumulate("cumulative_prod", x, "multiply", **options)


@function(np.cumprod, method=True)
def cumprod(x: Operand, /, axis: int | None = None, dtype: DType = None, out: Out = None) -> Result:
    """The running products along axis, or of the flattened array if axis is None."""
    return cumulative_prod(core.reshape(x, -1) if axis is None else x, axis, dtype=dtype, out=out)


def _define_accumulate(ufunc: np.ufunc) -> None:
    name = f"{ufunc.__name__}.accumulate"

    @implements(ufunc.accumulate)
    def accumulate(x: Operand, /, axis: int, dtype: DType = None, out: Out = None) -> Result:
        x = held(x, device_of(out))
        if x.ndim == 0:
            raise TypeError(f"{name}: needs at least 1 dimension")
        x = held(x, None, _running_dtype(ufunc, x, dtype, out))
        _check_out(name, x.dtype, out)
        return indexing.accumulate(name, x, _COMBINATIONS[ufunc], axis=axis, out=out)


def _dtype_to_combine_in(ufunc: np.ufunc, x: Array, given: Any, values: Array) -> np.dtype[Any]:
    """NumPy casts back to the array's dtype after each step. This gives the same, or is refused."""
    if ufunc in _LOGICAL:
        loop = np.dtype(np.bool)
    else:
        is_number = type(given) is not Array and is_scalar(given) and kind_of(x.dtype) in "fc"
        types = (x.dtype, type_of(given) if is_number else values.dtype, None)
        loop = ufunc.resolve_dtypes(types, casting="unsafe")[2]
    if "c" in (loop.kind, x.dtype.kind):
        if x.dtype.kind == "c" and ufunc in (np.add, np.subtract):
            return loop
    elif ufunc is np.divide:
        # The divisors are multiplied together first, which needs a range wider than theirs.
        if kind_of(x.dtype) == "f" and x.itemsize < 8:
            return np.dtype(np.float64)
    elif loop == x.dtype or (kind_of(x.dtype) == "f" and ufunc not in _LOGICAL):
        # Rounding keeps the order of values, so an extreme needs no wider dtype.
        return x.dtype if ufunc in (np.maximum, np.minimum) else loop
    elif x.dtype.kind in "iu" and values.dtype.kind in "iu":
        limits = np.iinfo(x.dtype)
        fits = isinstance(given, int | np.integer) and limits.min <= given <= limits.max
        # Sums and products wrap alike in any width.
        if fits or (loop.kind in "iu" and ufunc in (np.add, np.subtract, np.multiply)):
            return x.dtype
    refuse(f"numpy.{ufunc.__name__}.at of {values.dtype} values into {x.dtype}")


def _names_few(x: Array, key: Any) -> bool:
    """A rough test of whether a subscript of index arrays names a small share of the elements."""
    items = key if type(key) is tuple else (key,)
    if any(item is None or item is ... or isinstance(item, slice) for item in items):
        return False
    count = max(map(np.size, items), default=1)
    return count * _ELEMENTS_COPIED_PER_UPDATE < math.prod(x.shape[: len(items)])


def _define_at(ufunc: np.ufunc) -> None:
    name = f"{ufunc.__name__}.at"

    @implements(ufunc.at)
    def at(x: Any, key: Any, given: Operand, /) -> None:
        x = target(name, x)
        is_numpys = is_on_host(x) and not is_differentiated(given)
        if ufunc is np.divide and is_numpys:
            # NumPy's loop takes no pass over the array, and forms no product that could overflow.
            refuse(f"numpy.{name} on the CPU")
        if SINCE_2_6 and type(given) is int and x.dtype.kind in "iu" and ufunc not in _LOGICAL:
            # This raises if the number does not fit, where earlier versions let it wrap.
            given = x.dtype.type(given)
        values = held(given, x.device)
        dtype = _dtype_to_combine_in(ufunc, x, given, values)
        # Kernels combine in 4 bytes or more, so any other dtype has the whole array copied.
        if (dtype != x.dtype or x.itemsize < 4) and is_numpys and _names_few(x, key):
            refuse(f"numpy.{name} of a few elements of {x.dtype}")
        is_float = type(given) is not Array and is_scalar(given) and kind_of(dtype) in "fc"
        values = held(given, x.device, dtype) if is_float else held(values, None, dtype)
        if ufunc is np.divide:
            divisors = core.ones_like(x, dtype=dtype)
            indexing.combine_at(divisors, key, values, "multiply")
            core.divide(x, divisors, out=x)
            return
        combined = held(x, None, dtype)
        if ufunc is np.subtract:
            indexing.combine_at(combined, key, -values, "add")
        else:
            indexing.combine_at(combined, key, values, _COMBINATIONS[ufunc])
        if dtype != x.dtype:
            x[...] = combined


def _reduce_ranges(combine: Any, x: Array, starts: Array, stops: Array, longest: int) -> Result:
    """Reduces x[start:stop] along the first axis, or gives x[start] where that range is empty.

    The ranges may overlap. Each is made of at most two nodes from each level of a tree of pairs,
    so the work is that of one pass over x, and of log(longest) passes over the ranges.
    """
    column = (slice(None), *[None] * (x.ndim - 1))
    total = core.take(x, starts, 0)
    starts = starts + 1
    for level in range(max(longest - 1, 0).bit_length()):
        if level:
            x = combine(x[:-1:2], x[1::2])
            starts, stops = (starts + 1) // 2, stops // 2
        is_open = starts < stops
        for end, node in ((starts, core.minimum(starts, len(x) - 1)), (stops, stops - 1)):
            # A node at an odd end has its partner outside the range.
            is_taken = core.logical_and(is_open, end & 1)
            total = core.where(is_taken[column], combine(total, core.take(x, node, 0)), total)
    return total


def _repays_running_live(x: Array) -> bool:
    """Whether a trace on the CPU had better end, since the tree has a tenth of NumPy's speed."""
    tracer = host.thread.tracer
    is_large = x.size >= _MANY_REDUCED and x.device.kind == "cpu"
    return is_large and tracer is not None and tracer.may_run_live and not is_differentiated(x)


def _define_reduceat(ufunc: np.ufunc) -> None:
    name = f"{ufunc.__name__}.reduceat"
    reduce_ranges = fused(partial(_reduce_ranges, DIRECT[ufunc]))

    @implements(ufunc.reduceat)
    def reduceat(
        x: Operand, indices: Operand, /, axis: int, dtype: DType = None, out: Out = None
    ) -> Result:
        arguments, device = (x, indices, axis, dtype, out), device_of(indices, out)
        x = held(x, device)
        # NumPy's loop takes one pass, and the tree many.
        if is_on_host(x) and (device is None or device.kind == "cpu"):
            return host.call(f"numpy.{name}", ufunc.reduceat, arguments, {})
        if _repays_running_live(x):
            refuse(f"numpy.{name} on the CPU")
        if x.ndim == 0:
            raise TypeError(f"{name}: needs at least 1 dimension")
        axis = normalize_axis_index(axis, x.ndim)
        longest = length = x.shape[axis]
        starts = integers(name, indices, x.device)
        if starts.ndim != 1:
            raise ValueError(f"{name}: the indices must be a vector, not of shape {starts.shape}")
        if (values := known(indices)) is not None and values.size:
            if (wrong := values[(values < 0) | (values >= length)]).size:
                raise IndexError(f"{name}: index {wrong[0]} is outside [0, {length})")
            longest = int(np.diff(values.astype(np.int64), append=length).max())
        # A negative index is out of range here.
        starts = held(starts, None, np.promote_types(starts.dtype, counter(length + 1)))
        starts = core.where(starts < 0, length, starts)
        end = core.full(min(starts.size, 1), length, dtype=starts.dtype, device=x.device)
        dtype = _running_dtype(ufunc, x, dtype, out)
        x = held(held(moveaxis(x, axis, 0), None, dtype), None, "f4" if dtype == "f2" else dtype)
        stops = core.concat([starts[1:], end])
        if values is None and starts.size and not calls.is_inside():
            # One wait for the device costs less than a level of the tree.
            longest = min(int(core.max(stops - starts)), length)
        total = reduce_ranges(x, starts, stops, longest)
        return deliver(moveaxis(held(total, None, dtype), 0, axis), out)


_ufunc: np.ufunc
for _ufunc in (np.maximum, np.minimum, *_LOGICAL):
    _define_accumulate(_ufunc)
for _ufunc in (*_COMBINATIONS, np.subtract, np.divide):
    _define_at(_ufunc)
for _ufunc in _COMBINATIONS:
    _define_reduceat(_ufunc)


@function(np.bincount)
def bincount(x: Operand, /, weights: Operand | None = None, minlength: int = 0) -> Result:
    """How often each non-negative integer occurs in a vector, or the float64 sum of its weights."""
    bins = integers("bincount", x, device_of(x, weights))
    if bins.ndim != 1:
        raise ValueError(f"bincount: needs a vector, not shape {bins.shape}")
    if (length := operator.index(minlength)) < 0:
        raise ValueError(f"bincount: minlength={length} is negative")
    if weights is not None:
        weights = held(weights, bins.device)
        check_real("bincount", "the weights", weights)
        weights = held(weights, None, np.float64)
        if weights.shape != bins.shape:
            raise ValueError(f"bincount: the weights have shape {weights.shape}, not {bins.shape}")
    if bins.size == 0:
        return core.zeros(length, dtype=np.int64, device=bins.device)
    # Seen as unsigned, a negative value is the largest, which spares a pass over the common dtype.
    is_int64 = bins.dtype == np.int64
    highest = int(core.max(indexing.view_as(bins, np.uint64) if is_int64 else bins))
    if (not is_int64 or highest >= 2**63) and (lowest := int(core.min(bins))) < 0:
        raise ValueError(f"bincount: cannot count the negative value {lowest}")
    if highest == 2**63 - 1:
        raise ValueError(f"bincount: no array can have a bin for {highest}")
    # GPUs add 32 bits at a time.
    count_dtype = np.int64 if bins.device.kind == "cpu" else counter(bins.size)
    dtype = count_dtype if weights is None else np.float64
    totals = core.zeros(max(length, highest + 1), dtype=dtype, device=bins.device)
    indexing.combine_at(totals, bins, 1 if weights is None else weights, "add")
    return totals if weights is not None else held(totals, None, np.int64)
