"""Functions that pad, roll, split and take diagonals."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import _core as core
from .._core import Array
from .._dispatch.define import function, implements, method
from .._dispatch.operands import (
    array,
    deliver,
    is_scalar,
)
from .._dispatch.registry import refuse, require
from .._dispatch.types import (
    Axes,
    DType,
    Operand,
    Out,
    Result,
    Shape,
)
from .assigning import fill_diagonal
from .views import diagonal


@function(np.pad, primitive=core.pad)
def pad(
    x: Operand,
    /,
    pad_width: Any,
    mode: Literal["constant", "edge", "reflect", "wrap"] = "constant",
    *,
    constant_values: Operand | None = None,
    reflect_type: Literal["even"] = "even",
    out: Out = None,
) -> Result:
    require("pad", "mode", mode, "constant", "edge", "reflect", "wrap")
    require("pad", "reflect_type", reflect_type, "even")
    return core.pad(x, pad_width, mode=mode, constant_values=constant_values, out=out)


@function(np.roll, primitive=core.roll)
def roll(x: Operand, /, shift: Shape, axis: Axes = None, *, out: Out = None) -> Result:
    return core.roll(x, shift, axis, out=out)


@function(np.tril, primitive=core.tril)
def tril(x: Operand, /, k: int = 0, *, out: Out = None) -> Result:
    return core.tril(x, k=k, out=out)


@function(np.triu, primitive=core.triu)
def triu(x: Operand, /, k: int = 0, *, out: Out = None) -> Result:
    return core.triu(x, k=k, out=out)


@function(np.split, primitive=core.split)
def split(x: Operand, /, indices_or_sections: Shape, axis: int = 0) -> list[Result]:
    if isinstance(indices_or_sections, Array):
        refuse("numpy.split at indices in an nk.Array, on which the shapes would depend,")
    return core.split(x, indices_or_sections, axis)


@function(np.array_split)
def array_split(x: Operand, /, indices_or_sections: Shape, axis: int = 0) -> list[Result]:
    """As split(), but the sections need not be equal: the first ones are longer by one."""
    x = array(x)
    cuts: Any = indices_or_sections
    if is_scalar(cuts) and cuts > 0:
        size, longer = divmod(x.shape[normalize_axis_index(axis, x.ndim)], cuts)
        cuts = [i * size + min(i, longer) for i in range(1, cuts)]
    return split(x, cuts, axis)


@function(np.hsplit)
def hsplit(x: Operand, /, indices_or_sections: Shape) -> list[Result]:
    """split() along the second axis, or the only one."""
    x = array(x)
    return split(x, indices_or_sections, 0 if x.ndim == 1 else 1)


@function(np.vsplit)
def vsplit(x: Operand, /, indices_or_sections: Shape) -> list[Result]:
    """split() along the first of at least two axes."""
    x = array(x)
    if x.ndim < 2:
        raise ValueError(f"vsplit: needs at least 2 dimensions, not shape {x.shape}")
    return split(x, indices_or_sections, 0)


@function(np.dsplit)
def dsplit(x: Operand, /, indices_or_sections: Shape) -> list[Result]:
    """split() along the third axis."""
    return split(x, indices_or_sections, 2)


# nk.trace records a graph, so this has no `nk` name. nk.linalg.trace is the nearest.
@implements(np.trace)
@method()
def trace(
    x: Operand,
    /,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: DType = None,
    out: Out = None,
) -> Result:
    """The sum of the diagonal `offset` of the matrices in two axes."""
    return core.sum(diagonal(x, offset, axis1, axis2), -1, dtype=dtype, out=out)


@function(np.diag)
def diag(x: Operand, /, k: int = 0, *, out: Out = None) -> Result:
    """The diagonal k of a matrix, read-only; or a matrix with a vector as that diagonal."""
    x = array(x)
    if x.ndim == 2:
        return deliver(diagonal(x, k), out)
    if x.ndim != 1:
        raise ValueError(f"diag: needs a vector or a matrix, not shape {x.shape}")
    matrix = core.zeros((x.size + abs(k),) * 2, dtype=x.dtype, device=x.device)
    fill_diagonal(matrix[max(-k, 0) :, max(k, 0) :], x)
    return deliver(matrix, out)
