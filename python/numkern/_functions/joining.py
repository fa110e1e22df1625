"""Functions that join, repeat and pick from arrays."""

from __future__ import annotations

import operator
from typing import Any, Literal

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import _core as core
from .._core import Array, indexing
from .._dispatch.define import function
from .._dispatch.indices import bounded, held, integers, is_on_host, row_major, with_axis
from .._dispatch.operands import (
    array,
    arrays,
    as_array,
    check_cast,
    deliver,
    device_of,
    is_scalar,
    shape_of,
)
from .._dispatch.registry import refuse
from .._dispatch.types import (
    Casting,
    DType,
    Operand,
    Operands,
    Out,
    Result,
    Shape,
)
from .._dispatch.values import counter
from .shapes import with_rank


def _parts(name: str, given: Operands, out: Out, dtype: DType, casting: Casting) -> list[Array]:
    """The operands, in the dtype of the result."""
    if out is not None and dtype is not None:
        raise TypeError(f"{name}: takes out or dtype, but not both")
    parts = arrays(*given, out)[:-1] if out is not None else arrays(*given)
    if out is None and dtype is None and casting == "same_kind":
        return parts
    if dtype is None:
        dtype = np.result_type(*(x.dtype for x in parts)) if out is None else out.dtype
    for x in parts:
        check_cast(name, x.dtype, np.dtype(dtype), casting)
    return [as_array(x, None, np.dtype(dtype)) for x in parts]


@function(np.concatenate, primitive=core.concat)
def concat(
    arrays: Operands,
    /,
    axis: int | None = 0,
    out: Out = None,
    *,
    dtype: DType = None,
    casting: Casting = "same_kind",
) -> Result:
    return core.concat(_parts("concat", arrays, out, dtype, casting), axis, out=out)


@function(np.stack, primitive=core.stack)
def stack(
    arrays: Operands,
    /,
    axis: int = 0,
    out: Out = None,
    *,
    dtype: DType = None,
    casting: Casting = "same_kind",
) -> Result:
    return core.stack(_parts("stack", arrays, out, dtype, casting), axis, out=out)


@function(np.vstack)
def vstack(
    arrays: Operands, /, *, dtype: DType = None, casting: Casting = "same_kind", out: Out = None
) -> Result:
    """The arrays joined along the first axis, with vectors as rows."""
    parts = _parts("vstack", arrays, out, dtype, casting)
    return core.concat([with_rank(x, 2) for x in parts], 0, out=out)


@function(np.hstack)
def hstack(
    arrays: Operands, /, *, dtype: DType = None, casting: Casting = "same_kind", out: Out = None
) -> Result:
    """The arrays joined along the second axis, or vectors end to end."""
    parts = [with_rank(x, 1) for x in _parts("hstack", arrays, out, dtype, casting)]
    return core.concat(parts, 1 if parts and parts[0].ndim > 1 else 0, out=out)


@function(np.dstack)
def dstack(parts: Operands, /, *, out: Out = None) -> Result:
    """The arrays joined along the third axis, after atleast_3d()."""
    return core.concat([with_rank(x, 3) for x in arrays(*parts)], 2, out=out)


@function(np.column_stack)
def column_stack(parts: Operands, /, *, out: Out = None) -> Result:
    """The arrays joined along the second axis, with vectors as columns."""
    return core.concat([x if x.ndim > 1 else with_rank(x, 2).T for x in arrays(*parts)], 1, out=out)


@function(np.append)
def append(x: Operand, values: Operand, /, axis: int | None = None, *, out: Out = None) -> Result:
    """x and then values along axis, or both flattened if axis is None."""
    return core.concat(arrays(x, values), axis, out=out)


@function(np.take, primitive=core.take, method=True)
def take(
    x: Operand,
    /,
    indices: Operand,
    axis: int | None = None,
    out: Out = None,
    mode: Literal["raise", "wrap", "clip"] = "raise",
) -> Result:
    if mode != "raise":
        x, axis = with_axis(held(x, device_of(indices, out)), axis)
        indices = bounded("take", integers("take", indices, x.device), x.shape[axis], mode)
    return core.take(x, indices, axis, out=out)


def _repeat_each(x: Array, repeats: Operand, axis: int, out: Out) -> Result:
    counts = integers("repeat", repeats, x.device)
    if counts.shape != (x.shape[axis],):
        raise ValueError(
            f"repeat: needs one count, or one for each of {x.shape[axis]} elements, not shape "
            f"{counts.shape}"
        )
    if counts.size == 0:
        return core.copy(x, out=out)
    values: Any = counts if type(repeats) is Array else np.asarray(repeats)
    least, most, total = map(int, (values.min(), values.max(), values.sum(dtype=np.int64)))
    if least < 0 or total < most:
        raise ValueError(f"repeat: counts from {least} to {most} are negative, or too many")
    if is_on_host(x) and out is None and total > 2 * counts.size:
        # NumPy's loop fills long runs at the speed of a copy.
        refuse("numpy.repeat of long runs on the CPU")
    # The index of the source steps up where each element's copies end.
    dtype = counter(max(total + 1, counts.size))
    steps = core.zeros(total + 1, dtype=dtype, device=x.device)
    indexing.combine_at(steps, core.cumulative_sum(counts, dtype=dtype), 1, "add")
    taken = core.take(x, core.cumulative_sum(steps[:-1], dtype=dtype), axis, out=out)
    return row_major(taken) if out is None else taken


@function(np.repeat, method=True)
def repeat(x: Operand, /, repeats: Operand, axis: int | None = None, *, out: Out = None) -> Result:
    """Each element `repeats` times, or as often as its own count says, along axis or flattened."""
    count: Any = repeats
    if not is_scalar(repeats):
        if shape_of(repeats) not in ((), (1,)):
            x, axis = with_axis(held(x, device_of(repeats, out)), axis)
            return _repeat_each(x, repeats, axis, out)
        given: Any = integers("repeat", repeats, None) if type(repeats) is Array else repeats
        count = int(np.ravel(given)[0])
    x = array(x if axis is not None else core.reshape(x, -1))
    axis = normalize_axis_index(axis or 0, x.ndim)
    before, extent, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    repeated = core.broadcast_to(core.expand_dims(x, axis + 1), (*before, extent, count, *after))
    return deliver(core.reshape(repeated, (*before, extent * count, *after), copy=True), out)


@function(np.tile)
def tile(x: Operand, /, reps: Shape, *, out: Out = None) -> Result:
    """The whole array repeated, `reps` times along each axis."""
    if isinstance(reps, Array):
        refuse("numpy.tile with an nk.Array of reps")
    x = array(x)
    if type(reps) is int and x.ndim == 1:
        return deliver(core.reshape(core.broadcast_to(x, (reps, x.size)), -1, copy=True), out)
    counts = [operator.index(n) for n in (reps if np.iterable(reps) else [reps])]
    rank = max(len(counts), x.ndim)
    counts, extents = ([1] * (rank - len(given)) + list(given) for given in (counts, x.shape))
    pairs = list(zip(counts, extents, strict=True))
    spaced = core.reshape(x, [n for extent in extents for n in (1, extent)])
    repeated = core.broadcast_to(spaced, [n for pair in pairs for n in pair])
    return deliver(core.reshape(repeated, [n * extent for n, extent in pairs], copy=True), out)


@function(np.meshgrid)
def meshgrid(
    *vectors: Operand, copy: bool = True, sparse: bool = False, indexing: Literal["xy", "ij"] = "xy"
) -> tuple[Result, ...]:
    """The coordinates of each point of the grid that the vectors span."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"meshgrid: indexing={indexing!r} is not one of 'xy', 'ij'")
    axes = list(range(len(vectors)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    grids = [
        core.reshape(x, [x.size if i == axis else 1 for i in range(len(vectors))])
        for axis, x in zip(axes, arrays(*vectors), strict=True)
    ]
    if not sparse:
        shape = np.broadcast_shapes(*(x.shape for x in grids))
        grids = [core.broadcast_to(x, shape) for x in grids]
    return tuple(core.copy(x, order="C") if copy else x for x in grids)
