"""NumPy's functions that make, copy and fill arrays."""

from typing import Any

import numpy as np

from .. import _core as nk
from .operands import check_cast, store, type_of
from .registry import Function, implements, require


def _blank(function: str, a: Any, dtype: Any, order: Any, shape: Any, device: Any) -> Any:
    require(function, "order", order, "K", "C", "F")
    if order == "K" and shape is None:
        return nk.empty_like(a, dtype=dtype, device=device)
    options = {"dtype": a.dtype if dtype is None else dtype, "device": device or a.device}
    shape = a.shape if shape is None else tuple(shape) if np.iterable(shape) else (shape,)
    return nk.empty(shape[::-1], **options).T if order == "F" else nk.empty(shape, **options)


# `subok` changes nothing in these, since nk.Array has no subclasses.
@implements(np.empty_like)
def empty_like(
    prototype: Any,
    /,
    dtype: Any = None,
    order: Any = "K",
    subok: bool = True,
    shape: Any = None,
    *,
    device: Any = None,
) -> Any:
    return _blank("empty_like", prototype, dtype, order, shape, device)


@implements(np.full_like)
def full_like(
    a: Any,
    fill_value: Any,
    dtype: Any = None,
    order: Any = "K",
    subok: bool = True,
    shape: Any = None,
    *,
    device: Any = None,
) -> Any:
    return store(_blank("full_like", a, dtype, order, shape, device), fill_value)


def _constant_like(function: str, value: int) -> Function:
    def constant_like(
        a: Any,
        dtype: Any = None,
        order: Any = "K",
        subok: bool = True,
        shape: Any = None,
        *,
        device: Any = None,
    ) -> Any:
        return store(_blank(function, a, dtype, order, shape, device), value)

    return constant_like


implements(np.zeros_like)(_constant_like("zeros_like", 0))
implements(np.ones_like)(_constant_like("ones_like", 1))


@implements(np.copy)
def copy(a: Any, order: Any = "K", subok: bool = False) -> Any:
    require("copy", "order", order, "K", "C", "F")
    return nk.copy(a, order=order)


@implements(np.astype)
def astype(x: Any, dtype: Any, /, *, copy: bool = True, device: Any = None) -> Any:
    return nk.asarray(x, dtype=np.dtype(dtype), device=device, copy=copy or None)


@implements(np.copyto)
def copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    check_cast("numpy.copyto", type_of(src), dst.dtype, casting)
    store(dst, src, where)
