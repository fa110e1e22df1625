"""NumPy's functions that join, repeat and pick from arrays."""

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import _core as nk
from . import operands
from .operands import as_array, check_cast
from .registry import implements, refuse, require
from .shapes import with_rank


def _parts(function: str, given: Any, out: Any, dtype: Any, casting: Any) -> list[Any]:
    """The operands, in the dtype of the result."""
    if out is not None and dtype is not None:
        raise TypeError(f"numpy.{function}: takes out or dtype, but not both")
    parts = operands.arrays(*given, out)[:-1] if out is not None else operands.arrays(*given)
    if out is None and dtype is None and casting == "same_kind":
        return parts
    if dtype is None:
        dtype = np.result_type(*(x.dtype for x in (parts if out is None else [out])))
    for x in parts:
        check_cast(f"numpy.{function}", x.dtype, np.dtype(dtype), casting)
    return [as_array(x, None, np.dtype(dtype)) for x in parts]


@implements(np.concatenate)
def concatenate(
    arrays: Any, /, axis: Any = 0, out: Any = None, *, dtype: Any = None, casting: Any = "same_kind"
) -> Any:
    return nk.concat(_parts("concatenate", arrays, out, dtype, casting), axis, out=out)


@implements(np.stack)
def stack(
    arrays: Any, axis: int = 0, out: Any = None, *, dtype: Any = None, casting: Any = "same_kind"
) -> Any:
    return nk.stack(_parts("stack", arrays, out, dtype, casting), axis, out=out)


@implements(np.vstack)
def vstack(tup: Any, *, dtype: Any = None, casting: Any = "same_kind") -> Any:
    return nk.concat([with_rank(x, 2) for x in _parts("vstack", tup, None, dtype, casting)], 0)


@implements(np.hstack)
def hstack(tup: Any, *, dtype: Any = None, casting: Any = "same_kind") -> Any:
    parts = [with_rank(x, 1) for x in _parts("hstack", tup, None, dtype, casting)]
    return nk.concat(parts, 0 if parts[0].ndim == 1 else 1)


@implements(np.dstack)
def dstack(tup: Any) -> Any:
    return nk.concat([with_rank(x, 3) for x in operands.arrays(*tup)], 2)


@implements(np.column_stack)
def column_stack(tup: Any) -> Any:
    return nk.concat([x if x.ndim > 1 else with_rank(x, 2).T for x in operands.arrays(*tup)], 1)


@implements(np.append)
def append(arr: Any, values: Any, axis: Any = None) -> Any:
    return nk.concat(operands.arrays(arr, values), axis)


@implements(np.take)
def take(a: Any, indices: Any, axis: Any = None, out: Any = None, mode: str = "raise") -> Any:
    """The elements at `indices` along `axis`, or of the flattened array."""
    require("take", "mode", mode, "raise")
    return nk.take(a, indices, axis, out=out)


@implements(np.repeat)
def repeat(a: Any, repeats: Any, axis: Any = None) -> Any:
    """Each element `repeats` times along `axis`, or in the flattened array."""
    if not operands.is_scalar(repeats):
        refuse("numpy.repeat with an array of repeats")
    if axis is None:
        a, axis = nk.reshape(a, -1), 0
    axis = normalize_axis_index(axis, a.ndim)
    before, extent, after = a.shape[:axis], a.shape[axis], a.shape[axis + 1 :]
    spread = nk.broadcast_to(nk.expand_dims(a, axis + 1), (*before, extent, repeats, *after))
    return nk.reshape(spread, (*before, extent * repeats, *after), copy=True)


@implements(np.tile)
def tile(A: Any, reps: Any) -> Any:
    if isinstance(reps, nk.Array):
        refuse("numpy.tile with an nk.Array of reps")
    counts = [operator.index(n) for n in (reps if np.iterable(reps) else [reps])]
    rank = max(len(counts), A.ndim)
    counts, extents = ([1] * (rank - len(x)) + list(x) for x in (counts, A.shape))
    pairs = list(zip(counts, extents, strict=True))
    spaced = nk.reshape(A, [n for extent in extents for n in (1, extent)])
    spread = nk.broadcast_to(spaced, [n for pair in pairs for n in pair])
    return nk.reshape(spread, [count * extent for count, extent in pairs], copy=True)


@implements(np.meshgrid)
def meshgrid(*xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> Any:
    if indexing not in ("xy", "ij"):
        raise ValueError(f"numpy.meshgrid: indexing={indexing!r} is not one of 'xy', 'ij'")
    axes = list(range(len(xi)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    grids = [
        nk.reshape(x, [x.size if i == axis else 1 for i in range(len(xi))])
        for axis, x in zip(axes, operands.arrays(*xi), strict=True)
    ]
    if not sparse:
        shape = np.broadcast_shapes(*(x.shape for x in grids))
        grids = [nk.broadcast_to(x, shape) for x in grids]
    return tuple(nk.copy(x, order="C") if copy else x for x in grids)
