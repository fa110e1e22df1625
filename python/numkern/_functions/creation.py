"""Functions that make, copy and fill arrays."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from .. import _core as core
from .._compile import host
from .._core import Array, calls
from .._dispatch.define import creator, function, implements
from .._dispatch.operands import (
    array,
    arrays,
    check_cast,
    deliver,
    device_of,
    promoted,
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
from .._graphs.scalars import TracedScalar
from .shapes import moveaxis

for _primitive in (core.arange, core.empty, core.full, core.ones, core.zeros):
    creator()(_primitive)


@creator()
def asarray(
    x: Operand, /, *, dtype: DType = None, device: Place = None, copy: bool | None = None
) -> Array:
    """x as an nk.Array, sharing its memory unless a cast, a move or copy=True needs a copy."""
    try:
        return core.asarray(x, dtype=dtype, device=device, copy=copy)
    except TypeError:
        # NumPy cannot read the items of a list that lie on a GPU.
        home = device_of(*host.arrays_in(x)) if isinstance(x, list | tuple) else None
        if home is None or home.kind == "cpu":
            raise
    if copy is False:
        raise ValueError("asarray: copy=False, but a list of arrays needs a copy")
    return _stacked(x, dtype, device or home)


def _stacked(x: Any, dtype: DType, device: Place) -> Array:
    if isinstance(x, list | tuple) and x:
        return array(core.stack([_stacked(item, dtype, device) for item in x]))
    return core.asarray(x, dtype=dtype, device=device)


@creator()
def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    k: int = 0,
    dtype: DType = None,
    *,
    device: Place = None,
) -> Array:
    """A new nk.Array with ones on the diagonal k places above the main one, and zeros elsewhere."""
    rows, columns, k = map(operator.index, (n_rows, n_rows if n_cols is None else n_cols, k))
    result = core.zeros((rows, columns), dtype=dtype, device=device)
    if (length := min(rows, columns, rows + k, columns - k)) > 0:
        core.reshape(result, -1)[k if k >= 0 else -k * columns :: columns + 1][:length] = 1
    return result


@implements(np.linspace)
@creator()
def linspace(
    start: Operand,
    stop: Operand,
    /,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DType = None,
    axis: int = 0,
    *,
    device: Place = None,
) -> Result:
    """An nk.Array of num evenly spaced values from start to stop; with retstep, also the step."""
    if (num := operator.index(num)) < 0:
        raise ValueError(f"linspace: num={num} is negative")
    if not any(type(end) in (Array, TracedScalar) for end in (start, stop)):
        # NumPy's last bits, even on an adapter without float64.
        ends: Any = start, stop
        values, step = np.linspace(
            ends[0], ends[1], num, endpoint, retstep=True, dtype=dtype, axis=axis
        )
        result = core.asarray(values, device=device or calls.live_device())
        return (result, step) if retstep else result

    device = device or device_of(start, stop)
    wide = promoted(type_of(start), type_of(stop), float)
    first, last = (core.asarray(end, dtype=wide, device=device) for end in arrays(start, stop))
    span, gaps = last - first, num - bool(endpoint)
    step = span / gaps if gaps > 0 else span * math.nan
    places = core.reshape(core.arange(num, device=span.device), (num, *[1] * span.ndim))
    result = core.asarray(places, dtype=wide) * (step if gaps > 0 else span) + first
    if endpoint and num > 1:
        result[-1] = last
    if dtype is not None and np.dtype(dtype).kind in "iu":
        result = core.floor(result)
    result = core.asarray(moveaxis(result, 0, axis), dtype=dtype)
    return (result, step) if retstep else result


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
