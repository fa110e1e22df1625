"""NumPy's functions that make an array on the device of another, as `np.zeros(3, like=x)` does."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core as core
from .._compile import host
from .._core import Array, Device, calls
from .._dispatch.operands import is_contiguous, store
from .._dispatch.registry import MAKERS, Function
from .._dispatch.types import DType
from .assigning import fill_diagonal

# NumPy's letters for what np.require can ask, by their other names.
_REQUIREMENTS = {
    **{"C_CONTIGUOUS": "C", "CONTIGUOUS": "C", "F_CONTIGUOUS": "F", "FORTRAN": "F"},
    **{"ALIGNED": "A", "WRITEABLE": "W", "OWNDATA": "O", "ENSUREARRAY": "E"},
}


def _makes(*spellings: Function) -> Callable[[Function], Function]:
    """NumPy's own `device=` can only name the host, so the definitions take it and pass it over."""

    def define(definition: Function) -> Function:
        MAKERS.update(dict.fromkeys(spellings, definition))
        return definition

    return define


def _layout(order: str | None, allowed: str) -> str:
    letter = (order or allowed[0]).upper()
    if len(letter) != 1 or letter not in allowed:
        raise ValueError(f"order={order!r} is not one of {', '.join(map(repr, allowed))}")
    return letter


def gathered(value: Any, place: Device) -> Array:
    """Any operand on this device, even nested lists that hold arrays which lie there."""
    if type(value) in (list, tuple) and any(True for _ in host.arrays_in(value)):
        return core.stack([gathered(item, place) for item in value])  # type: ignore[no-any-return]
    return core.asarray(value, device=place)


@_makes(np.empty)
def empty(
    place: Device, /, shape: Any, dtype: DType = None, order: str = "C", *, device: Any = None
) -> Array:
    extents = tuple(shape) if np.iterable(shape) else (shape,)
    if _layout(order, "CF") == "C":
        return core.empty(extents, dtype=dtype, device=place)
    return core.empty(extents[::-1], dtype=dtype, device=place).T


@_makes(np.zeros)
def zeros(place: Device, /, *args: Any, **kwargs: Any) -> Any:
    return store(empty(place, *args, **kwargs), 0)


@_makes(np.ones)
def ones(place: Device, /, *args: Any, **kwargs: Any) -> Any:
    return store(empty(place, *args, **kwargs), 1)


@_makes(np.full)
def full(place: Device, /, shape: Any, fill_value: Any, dtype: DType = None, **kwargs: Any) -> Any:
    value = array(place, fill_value, dtype, copy=None)
    return store(empty(place, shape, value.dtype, **kwargs), value)


@_makes(np.eye)
def eye(place: Device, /, N: int, M: int | None = None, k: int = 0, **kwargs: Any) -> Any:
    result = zeros(place, (N, N if M is None else M), **kwargs)
    fill_diagonal(result[max(-k, 0) :, max(k, 0) :], 1)
    return result


@_makes(np.identity)
def identity(place: Device, /, n: int, dtype: DType = None) -> Any:
    return eye(place, n, dtype=dtype)


@_makes(np.tri)
def tri(place: Device, /, N: int, M: int | None = None, k: int = 0, dtype: DType = None) -> Any:
    shape = max(N, 0), max(N if M is None else M, 0)
    return core.tril(core.broadcast_to(ones(place, (), dtype), shape), k=k)


@_makes(np.arange)
def arange(
    place: Device,
    /,
    start: Any = None,
    stop: Any = None,
    step: Any = None,
    dtype: DType = None,
    *,
    device: Any = None,
) -> Any:
    bounds = 0 if start is None else start, stop, 1 if step is None else step
    known: list[Any] = [x.numpy()[()] if type(x) is Array else x for x in bounds]
    return core.arange(*known, dtype=dtype, device=place)


@_makes(np.fromfunction)
def fromfunction(
    place: Device, /, function: Function, shape: Any, *, dtype: DType = float, **kwargs: Any
) -> Any:
    extents = tuple(map(operator.index, shape))
    grids = empty(place, (len(extents), *extents), dtype)
    for axis, n in enumerate(extents):
        grids[axis] = core.arange(n, dtype=dtype, device=place)[
            :, *[None] * (grids.ndim - 2 - axis)
        ]
    return function(*grids, **kwargs)


@_makes(np.array)
def array(
    place: Device,
    /,
    object: Any,
    dtype: DType = None,
    *,
    copy: bool | None = True,
    order: str | None = "K",
    subok: bool = False,
    ndmin: int = 0,
    ndmax: int | None = None,
) -> Any:
    layout = _layout(order, "KACF")
    if type(object) is Array or not any(True for _ in host.arrays_in(object)):
        result = core.asarray(object, dtype=dtype, device=place, copy=copy)
    else:
        result = core.asarray(gathered(object, place), dtype=dtype)
    if ndmax is not None and result.ndim > ndmax:
        raise ValueError(f"array: shape {result.shape} has more axes than ndmax={ndmax}")
    if calls.role(result)[1]:
        result = core.copy(result[...])
    if layout in "CF" and not is_contiguous(result, layout):
        if copy is False:
            raise ValueError(f"array: order={order!r} needs a copy, which copy=False forbids")
        result = core.copy(result, order="C" if layout == "C" else "F")
    return result[(None,) * (ndmin - result.ndim)] if ndmin > result.ndim else result


@_makes(np.asarray, np.asanyarray)
def asarray(
    place: Device,
    /,
    a: Any,
    dtype: DType = None,
    order: str | None = None,
    *,
    device: Any = None,
    copy: bool | None = None,
) -> Any:
    return array(place, a, dtype, copy=copy, order=order)


@_makes(np.ascontiguousarray)
def ascontiguousarray(place: Device, /, a: Any, dtype: DType = None) -> Any:
    return array(place, a, dtype, copy=None, order="C", ndmin=1)


@_makes(np.asfortranarray)
def asfortranarray(place: Device, /, a: Any, dtype: DType = None) -> Any:
    return array(place, a, dtype, copy=None, order="F", ndmin=1)


@_makes(np.require)
def require(place: Device, /, a: Any, dtype: DType = None, requirements: Any = None) -> Any:
    letters = {_REQUIREMENTS.get(name.upper(), name.upper()) for name in requirements or ()}
    if not letters <= set(_REQUIREMENTS.values()) or letters >= {"C", "F"}:
        raise ValueError(f"require: no array meets the requirements {requirements!r}")
    order = "C" if "C" in letters else "F" if "F" in letters else "K"
    result = array(place, a, dtype, copy=None, order=order)
    # An nk.Array does not know whether it owns its memory.
    needs_copy = "O" in letters or ("W" in letters and not calls.is_writable(result))
    return core.copy(result) if needs_copy else result
