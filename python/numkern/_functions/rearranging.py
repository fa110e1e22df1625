"""NumPy's functions that pad, roll, split and take diagonals."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import _core as nk
from .operands import is_scalar
from .registry import implements, refuse, require
from .shapes import moveaxis


@implements(np.pad)
def pad(
    array: Any,
    pad_width: Any,
    mode: Any = "constant",
    *,
    constant_values: Any = None,
    reflect_type: str = "even",
) -> Any:
    require("pad", "mode", mode, "constant", "edge", "reflect", "wrap")
    require("pad", "reflect_type", reflect_type, "even")
    return nk.pad(array, pad_width, mode=mode, constant_values=constant_values)


@implements(np.roll)
def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    return nk.roll(a, shift, axis)


@implements(np.tril)
def tril(m: Any, k: int = 0) -> Any:
    return nk.tril(m, k=k)


@implements(np.triu)
def triu(m: Any, k: int = 0) -> Any:
    return nk.triu(m, k=k)


@implements(np.split)
def split(ary: Any, indices_or_sections: Any, axis: int = 0) -> Any:
    if isinstance(indices_or_sections, nk.Array):
        refuse("numpy.split at indices in an nk.Array, on which the shapes would depend,")
    return nk.split(ary, indices_or_sections, axis)


@implements(np.array_split)
def array_split(ary: Any, indices_or_sections: Any, axis: int = 0) -> Any:
    cuts = indices_or_sections
    if is_scalar(cuts) and cuts > 0:
        size, longer = divmod(ary.shape[normalize_axis_index(axis, ary.ndim)], cuts)
        cuts = [i * size + min(i, longer) for i in range(1, cuts)]
    return split(ary, cuts, axis)


@implements(np.hsplit)
def hsplit(ary: Any, indices_or_sections: Any) -> Any:
    return split(ary, indices_or_sections, 0 if ary.ndim == 1 else 1)


@implements(np.vsplit)
def vsplit(ary: Any, indices_or_sections: Any) -> Any:
    if ary.ndim < 2:
        raise ValueError(f"numpy.vsplit: needs at least 2 dimensions, not shape {ary.shape}")
    return split(ary, indices_or_sections, 0)


@implements(np.dsplit)
def dsplit(ary: Any, indices_or_sections: Any) -> Any:
    return split(ary, indices_or_sections, 2)


def _diagonal_of(matrices: Any, k: int) -> Any:
    """A view if each matrix is contiguous."""
    *batch, rows, columns = matrices.shape
    start = k if k >= 0 else -k * columns
    count = max(min(rows, columns, rows + k, columns - k), 0)
    return nk.reshape(matrices, (*batch, rows * columns))[..., start :: columns + 1][..., :count]


@implements(np.trace)
def trace(
    a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None, out: Any = None
) -> Any:
    matrices = moveaxis(a, (axis1, axis2), (-2, -1))
    return nk.sum(_diagonal_of(matrices, offset), -1, dtype=dtype, out=out)


@implements(np.diag)
def diag(v: Any, k: int = 0) -> Any:
    if v.ndim == 2:
        diagonal = _diagonal_of(v, k)
        return nk.broadcast_to(diagonal, diagonal.shape)
    if v.ndim != 1:
        raise ValueError(f"numpy.diag: needs a vector or a matrix, not shape {v.shape}")
    matrix = nk.zeros((v.size + abs(k),) * 2, dtype=v.dtype, device=v.device)
    _diagonal_of(matrix, k)[...] = v
    return matrix
