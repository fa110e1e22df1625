"""Functions that make, copy and fill arrays."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core as core
from .._core import Array
from .._dispatch.define import export, function
from .._dispatch.operands import (
    array,
    check_cast,
    deliver,
    store,
    type_of,
)
from .._dispatch.registry import require
from .._dispatch.types import (
    Casting,
    DType,
    Operand,
    Order,
    Out,
    Place,
    Result,
    Shape,
    Target,
)

export(core.asarray, core.arange, core.empty, core.full, core.ones, core.zeros)


def _blank(name: str, x: Operand, dtype: DType, order: Order, shape: Any, device: Place) -> Result:
    require(name, "order", order, "K", "C", "F")
    if order == "K" and shape is None:
        return core.empty_like(x, dtype=dtype, device=device)
    x = array(x)
    dtype, device = x.dtype if dtype is None else dtype, device or x.device
    shape = x.shape if shape is None else tuple(shape) if np.iterable(shape) else (shape,)
    blank = core.empty(shape[::-1] if order == "F" else shape, dtype=dtype, device=device)
    return blank.T if order == "F" else blank


# `subok` changes nothing in these, since nk.Array has no subclasses.
@function(np.empty_like, primitive=core.empty_like)
def empty_like(
    x: Operand,
    /,
    dtype: DType = None,
    order: Order = "K",
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: Place = None,
) -> Result:
    return _blank("empty_like", x, dtype, order, shape, device)


@function(np.full_like, primitive=core.full_like)
def full_like(
    x: Operand,
    /,
    fill_value: Operand,
    dtype: DType = None,
    order: Order = "K",
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: Place = None,
) -> Result:
    return store(_blank("full_like", x, dtype, order, shape, device), fill_value)


@function(np.zeros_like, primitive=core.zeros_like)
def zeros_like(
    x: Operand,
    /,
    dtype: DType = None,
    order: Order = "K",
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: Place = None,
) -> Result:
    return store(_blank("zeros_like", x, dtype, order, shape, device), 0)


@function(np.ones_like, primitive=core.ones_like)
def ones_like(
    x: Operand,
    /,
    dtype: DType = None,
    order: Order = "K",
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: Place = None,
) -> Result:
    return store(_blank("ones_like", x, dtype, order, shape, device), 1)


@function(np.copy, primitive=core.copy)
def copy(x: Operand, /, order: Order = "K", subok: bool = False, *, out: Out = None) -> Result:
    require("copy", "order", order, "K", "C", "F")
    return core.copy(x, order=order, out=out)


@function(np.astype, primitive=core.astype)
def astype(
    x: Operand, /, dtype: DType, *, copy: bool = True, device: Place = None, out: Out = None
) -> Result:
    if out is not None and device is None:
        return core.astype(x, np.dtype(dtype), out=out)
    return deliver(core.asarray(x, dtype=np.dtype(dtype), device=device, copy=copy or None), out)


@function(np.copyto)
def copyto(
    dst: Target, src: Operand, /, casting: Casting = "same_kind", where: Operand = True
) -> None:
    """Writes src into dst, with broadcasting, where the mask is true."""
    if not isinstance(dst, Array | np.ndarray):
        raise TypeError(f"copyto: dst must be an array, not {type(dst).__name__}")
    check_cast("copyto", type_of(src), dst.dtype, casting)
    store(dst, src, where)
