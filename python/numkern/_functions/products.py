"""Products, each as a matmul or a multiplication."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .. import _core as core
from .._core import Array
from .._dispatch.define import function
from .._dispatch.operands import (
    arrays,
    as_array,
    check_cast,
    deliver,
    promoted,
    scalar_if_0d,
)
from .._dispatch.registry import refuse
from .._dispatch.types import (
    DType,
    Operand,
    Out,
    Result,
    Shape,
)
from .._dispatch.values import numbers
from .shapes import moveaxis

# What NumPy passes for `a @= b`, with a matrix and with a vector on the left.
_IN_PLACE_AXES = ([(-2, -1)] * 3, [(-1,), (-2, -1), (-1,)])
# Shorter vectors do not repay a product each.
_SHORTEST_BATCHED_DOT = 64


def _in_dtype(name: str, a: Operand, b: Operand, dtype: DType) -> list[Array]:
    operands = arrays(a, b)
    if dtype is None:
        return operands
    for x in operands:
        check_cast(name, x.dtype, np.dtype(dtype), "same_kind")
    return [as_array(x, None, np.dtype(dtype)) for x in operands]


@function(np.matmul, np.linalg.matmul, primitive=core.matmul)
def matmul(
    a: Operand,
    b: Operand,
    /,
    out: Out = None,
    *,
    precision: Literal["full", "split", "tf32"] = "full",
    dtype: DType = None,
    axes: Sequence[Shape] | None = None,
) -> Result:
    a, b = _in_dtype("matmul", a, b, dtype)
    if axes is not None and (b.ndim < 2 or axes != _IN_PLACE_AXES[a.ndim == 1]):
        refuse(f"numpy.matmul with axes={axes}")
    return core.matmul(a, b, precision=precision, out=out)


def _suits_products(rows: Array) -> bool:
    """Whether a batch of products is faster than a sum, which on the CPU reads floats in place."""
    if rows.dtype.char in "fd" and rows.device.kind == "cpu":
        return False
    return rows.shape[-1] >= _SHORTEST_BATCHED_DOT and rows.strides[-1] == rows.itemsize


@function(np.vecdot, np.linalg.vecdot)
def vecdot(
    a: Operand, b: Operand, /, out: Out = None, *, dtype: DType = None, axis: int = -1
) -> Result:
    """The dot products of the vectors along axis, with broadcasting. Those of a are conjugated."""
    rows, columns = _in_dtype("vecdot", a, b, dtype)
    if axis != -1 or not (rows.ndim and columns.ndim):
        rows, columns = moveaxis(rows, axis, -1), moveaxis(columns, axis, -1)
    if rows.dtype.kind == "c":
        return core.conjugated_dot("vecdot", rows, columns, out=out)
    if rows.ndim == columns.ndim == 1:
        return deliver(core.matmul(rows, columns), out)
    if rows.shape == columns.shape and not _suits_products(rows):
        dtype = rows.dtype if rows.dtype is columns.dtype else promoted(rows.dtype, columns.dtype)
        return deliver(core.sum_of_products((rows, columns), -1, dtype), out)
    products = core.matmul(rows[..., None, :], columns[..., None])
    return deliver(scalar_if_0d(core.squeeze(products, (-2, -1))), out)


def _vectors_by_matrices(a: Array, b: Array, out: Out) -> Result:
    return deliver(core.squeeze(core.matmul(core.expand_dims(a, -2), b), -2), out)


# NumPy 2.1 lacks these two.
@function(getattr(np, "matvec", None))
def matvec(a: Operand, b: Operand, /, out: Out = None, *, dtype: DType = None) -> Result:
    """Each matrix of a times its vector of b, with broadcasting."""
    a, b = _in_dtype("matvec", a, b, dtype)
    return _vectors_by_matrices(b, core.matrix_transpose(a), out)


@function(getattr(np, "vecmat", None))
def vecmat(a: Operand, b: Operand, /, out: Out = None, *, dtype: DType = None) -> Result:
    """Each vector of a, conjugated, times its matrix of b, with broadcasting."""
    a, b = _in_dtype("vecmat", a, b, dtype)
    if b.ndim < 2:
        raise ValueError(f"vecmat: needs a matrix, not shape {b.shape}")
    return _vectors_by_matrices(a.conj(), b, out)


@function(np.tensordot, np.linalg.tensordot)
def tensordot(
    a: Operand, b: Operand, /, axes: int | Sequence[int | Sequence[int]] = 2, *, out: Out = None
) -> Result:
    """The sum of products over a pair of lists of axes, or over a's last and b's first `axes`."""
    a, b = arrays(a, b)
    given: Any = axes
    of_a, of_b = given if np.iterable(axes) else (range(-given, 0), range(given))
    of_a, of_b = normalize_axis_tuple(of_a, a.ndim), normalize_axis_tuple(of_b, b.ndim)
    summed = [a.shape[axis] for axis in of_a]
    if summed != [b.shape[axis] for axis in of_b]:
        raise ValueError(
            f"tensordot: axes {of_a} of shape {a.shape} do not match axes {of_b} of shape {b.shape}"
        )
    left = moveaxis(a, of_a, range(-len(summed), 0))
    right = moveaxis(b, of_b, range(len(summed)))
    rows, columns = left.shape[: a.ndim - len(summed)], right.shape[len(summed) :]
    left = core.reshape(left, (math.prod(rows), math.prod(summed)))
    right = core.reshape(right, (math.prod(summed), math.prod(columns)))
    return deliver(core.reshape(core.matmul(left, right), rows + columns), out)


@function(np.dot, method=True)
def dot(a: Operand, /, b: Operand, out: Out = None) -> Result:
    """The product of vectors or matrices: a sum over a's last axis and b's last but one."""
    if type(a) is Array and type(b) is Array and out is None and a.ndim and 0 < b.ndim <= 2:
        return core.matmul(a, b)
    a, b = arrays(a, b)
    if a.ndim == 0 or b.ndim == 0:
        return core.multiply(a, b, out=out)
    return core.matmul(a, b, out=out) if b.ndim <= 2 else tensordot(a, b, (-1, -2), out=out)


@function(np.vdot)
def vdot(a: Operand, b: Operand, /, *, out: Out = None) -> Result:
    """The dot product of the flattened arrays, of which the first is conjugated."""
    u, v = arrays(a, b)
    if u.ndim != 1 or v.ndim != 1:
        u, v = core.reshape(u, -1), core.reshape(v, -1)
    if u.dtype.kind == "c":
        return core.conjugated_dot("vdot", u, v, out=out)
    return core.matmul(u, v, out=out)


@function(np.inner)
def inner(a: Operand, b: Operand, /, *, out: Out = None) -> Result:
    """The sum of products over the last axis of each."""
    a, b = arrays(a, b)
    if a.ndim == 0 or b.ndim == 0:
        return core.multiply(a, b, out=out)
    if a.ndim == b.ndim == 1:
        return core.matmul(a, b, out=out)
    return tensordot(a, b, (-1, -1), out=out)


@function(np.outer)
def outer(a: Operand, b: Operand, /, out: Out = None) -> Result:
    """The matrix of each element of a times each element of b."""
    a, b = arrays(a, b)
    return core.multiply(core.reshape(a, (a.size, 1)), core.reshape(b, -1), out=out)


@function(np.kron)
def kron(a: Operand, b: Operand, /, *, out: Out = None) -> Result:
    """The Kronecker product: a block for each element of a, which is that element times b."""
    a, b = numbers("kron", a, b)
    rank = max(a.ndim, b.ndim)
    blocks, within = ((1,) * (rank - x.ndim) + x.shape for x in (a, b))
    left = core.reshape(a, [n for extent in blocks for n in (extent, 1)])
    right = core.reshape(b, [n for extent in within for n in (1, extent)])
    shape = [m * n for m, n in zip(blocks, within, strict=True)]
    product = core.multiply(left, right)
    return deliver(core.reshape(product, shape) if rank else product, out)


@function(np.cross)
def cross(
    a: Operand,
    b: Operand,
    /,
    axisa: int = -1,
    axisb: int = -1,
    axisc: int = -1,
    axis: int | None = None,
    *,
    out: Out = None,
) -> Result:
    """The cross products of vectors of length 3, with broadcasting. `axis` sets all three axes."""
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = numbers("cross", a, b)
    if a.ndim == 0 or b.ndim == 0:
        raise ValueError(f"cross: needs vectors, not shapes {a.shape} and {b.shape}")
    u, v = moveaxis(a, axisa, -1), moveaxis(b, axisb, -1)
    lengths = u.shape[-1], v.shape[-1]
    if not set(lengths) <= {2, 3}:
        raise ValueError(f"cross: needs vectors of length 3, not of lengths {lengths}")
    if 2 in lengths:
        refuse("numpy.cross of vectors of length 2, which NumPy has deprecated,")
    parts = [
        core.subtract(core.multiply(u[..., i], v[..., j]), core.multiply(u[..., j], v[..., i]))
        for i, j in ((1, 2), (2, 0), (0, 1))
    ]
    return core.stack(parts, axisc, out=out)
