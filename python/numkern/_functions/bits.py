"""The bits and bytes of arrays."""

from __future__ import annotations

import operator
from typing import Any, Literal

import numpy as np

from .. import _core as core
from .._core import Array, calls, indexing
from .._dispatch.define import function, method
from .._dispatch.indices import held, row_major, with_axis
from .._dispatch.operands import along, deliver, store
from .._dispatch.registry import refuse
from .._dispatch.types import DType, Operand, Out, Result
from .._dtypes import kind_of


def _place_values(name: str, bitorder: str, x: Array, axis: int) -> Array:
    """Those of a byte's eight bits, along a new axis that follows `axis`."""
    if bitorder not in ("big", "little"):
        raise ValueError(f"{name}: bitorder={bitorder!r} is not one of 'big', 'little'")
    values = [1 << (bit if bitorder == "little" else 7 - bit) for bit in range(8)]
    vector = core.asarray(values, dtype=np.uint8, device=x.device)
    return vector[:, *[None] * (x.ndim - 1 - axis)]


def _with_extents(x: Array, axis: int, *extents: int) -> tuple[int, ...]:
    return (*x.shape[:axis], *extents, *x.shape[axis + 1 :])


@function(np.packbits)
def packbits(
    x: Operand,
    /,
    axis: int | None = None,
    bitorder: Literal["big", "little"] = "big",
    *,
    out: Out = None,
) -> Result:
    """Eight elements to a uint8 along axis, or flattened: a bit is set for each that is not 0."""
    x = held(x)
    if x.dtype.kind not in "biu":
        raise TypeError(f"packbits: needs bool or integers, not {x.dtype}; compare it with 0")
    x, axis = with_axis(held(x if x.ndim else x[None], None, np.bool), axis)
    places = _place_values("packbits", bitorder, x, axis)
    count = -(-x.shape[axis] // 8)
    if missing := 8 * count - x.shape[axis]:
        x = core.pad(x, {axis: (0, missing)})
    octets = core.reshape(x, _with_extents(x, axis, count, 8))
    return core.sum_of_products([octets, places], axis + 1, np.uint8, out=out)


@function(np.unpackbits)
def unpackbits(
    x: Operand,
    /,
    axis: int | None = None,
    count: int | None = None,
    bitorder: Literal["big", "little"] = "big",
    *,
    out: Out = None,
) -> Result:
    """Each uint8 as eight zeros and ones. `count` of them are kept, or if negative, dropped."""
    x = held(x)
    if x.dtype != np.uint8:
        raise TypeError(f"unpackbits: needs uint8, not {x.dtype}; use astype() or view()")
    x, axis = with_axis(x if x.ndim else x[None], axis)
    places = _place_values("unpackbits", bitorder, x, axis)
    total = 8 * x.shape[axis]
    count = total if count is None else operator.index(count)
    if count < -total:
        raise ValueError(f"unpackbits: count={count} would drop more than all {total} bits")
    bits = core.minimum(core.bitwise_and(core.expand_dims(x, axis + 1), places), 1)
    bits = core.reshape(bits, _with_extents(x, axis, total))
    if count > total:
        return core.pad(bits, {axis: (0, count - total)}, out=out)
    return deliver(row_major(along(bits, axis, None, count)), out)


def _parts(x: Array, dtype: Any) -> Any:
    """A view of each element as smaller ones, along a new last axis."""
    return indexing.view_as(x[..., None], dtype)


@method()
def byteswap(self: Array, /, inplace: bool = False) -> Result:
    """The array with the bytes of each number reversed."""
    is_scalar = calls.role(self)[1]
    if inplace and is_scalar:
        raise ValueError("byteswap: a scalar cannot change in place")
    result = self if inplace else core.empty_like(self)
    source, swapped = (_parts(x, np.uint8) for x in (self, result))
    if self.dtype.kind == "c":
        halves = (*self.shape, 2, self.itemsize // 2)
        source, swapped = (core.reshape(x, halves, copy=False) for x in (source, swapped))
    swapped[...] = source[..., ::-1]
    return result[()] if is_scalar else result


@method()
def getfield(self: Array, /, dtype: DType, offset: int = 0) -> Result:
    """A view of the bytes that lie `offset` into each element, as a dtype that is no larger."""
    field = np.dtype(dtype)
    if not 0 <= operator.index(offset) <= self.itemsize - field.itemsize:
        raise ValueError(f"getfield: {self.dtype} has no room for {field} at offset {offset}")
    if kind_of(field) not in "biufc" or not field.isnative or offset % field.itemsize:
        refuse(f"numpy.ndarray.getfield of {field} at offset {offset}")
    return _parts(self, field)[..., offset // field.itemsize]


@method()
def setfield(self: Array, value: Operand, /, dtype: DType, offset: int = 0) -> None:
    """Assigns to the view that getfield() gives."""
    store(getfield(self, dtype, offset), value)
