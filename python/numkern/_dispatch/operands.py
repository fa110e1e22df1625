"""Operands of any kind: nk.Arrays, NumPy arrays, lists and scalars, which may be traced."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import _core as core
from .._core import Array, calls


def is_scalar(x: object) -> bool:
    return not hasattr(type(x), "__len__")


def shape_of(x: Any) -> tuple[int, ...]:
    if is_scalar(x):
        return ()
    return tuple(x.shape) if hasattr(x, "shape") else np.shape(x)


def type_of(x: Any) -> Any:
    """The dtype, or the type of a Python number, which takes the dtype beside it."""
    if hasattr(x, "dtype"):
        return x.dtype
    if isinstance(x, bool) or not is_scalar(x):
        return np.asarray(x).dtype
    return int if isinstance(x, int) else complex if isinstance(x, complex) else float


def _is_weak(kind: Any) -> bool:
    return kind is int or kind is float or kind is complex


def promoted(*types: Any) -> np.dtype[Any]:
    return np.result_type(*(t() if _is_weak(t) else t for t in types))


def device_of(*operands: object) -> core.Device | None:
    """A 0-d array on the CPU goes with any device, as a scalar does."""
    found = None
    for x in operands:
        if isinstance(x, Array):
            found = x.device
            if x.ndim or found.kind != "cpu":
                break
    return found


def is_stray(x: Any, device: core.Device | None) -> bool:
    """Whether it is a 0-d array on the CPU, and the other operands are on a GPU."""
    if device is None or type(x) not in (Array, np.ndarray) or x.ndim or device.kind == "cpu":
        return False
    return type(x) is np.ndarray or x.device.kind == "cpu"


def as_array(x: Any, device: core.Device | None, dtype: Any = None) -> Any:
    """Sends a scalar or a list to `device`. An array stays where it is."""
    if isinstance(x, list | tuple | range) or is_stray(x, device):
        return core.asarray(x, dtype=dtype, device=device)
    if is_scalar(x) and device is not None:
        return core.full((), x, dtype=dtype, device=device)
    if not is_scalar(x) and not isinstance(x, Array | np.ndarray):
        x = core.asarray(x)
    if dtype is None or np.dtype(type_of(x)) == dtype:
        return x
    return core.astype(x, dtype)


def array(x: Any, device: core.Device | None = None) -> Array:
    """Any operand as an nk.Array, which shares its memory. A scalar or a list goes to `device`.

    A live call leaves NumPy's arrays as they are, since it may hold them on purpose.
    """
    if type(x) is Array and (device is None or x.ndim):
        return x
    if isinstance(x, list | tuple | range) or is_stray(x, device):
        return core.asarray(x, device=device)
    if is_scalar(x):
        return core.full((), x, device=device)
    if type(x) is Array or (type(x) is np.ndarray and calls.live_device() is not None):
        return x  # type: ignore[return-value]
    return core.asarray(x)


def arrays(*operands: Any) -> list[Array]:
    """The same for several operands, whose scalars and lists join the arrays."""
    for x in operands:
        if type(x) is not Array or not x.ndim:
            device = device_of(*operands)
            return [array(operand, device) for operand in operands]
    return list(operands)


def is_contiguous(x: Array, order: str) -> bool:
    """In the order "C" or "F"."""
    step = x.itemsize
    axes = list(zip(x.shape, x.strides, strict=True))
    for extent, stride in axes[::-1] if order == "C" else axes:
        if extent > 1 and stride != step:
            return x.size == 0
        step *= extent
    return True


def check_cast(function: str, source: Any, target: Any, casting: Any) -> None:
    if _is_weak(source):
        source = promoted(source, target)
    if not np.can_cast(source, target, casting):
        raise TypeError(f"{function}: {source} cannot be cast to {target} by the rule {casting!r}")


def store(target: Any, value: Any, mask: Any = True) -> Any:
    """target[...] = value where `mask` is true, with broadcasting and any cast."""
    if mask is not True:
        if type_of(mask) != np.bool:
            raise TypeError(f"where= must be an array of bool, not {type_of(mask)}")
        value = core.where(mask, as_array(value, device_of(target, mask), target.dtype), target)
    if isinstance(target, Array):
        target[...] = value
        return target
    return core.astype(core.broadcast_to(value, target.shape), target.dtype, out=target)


def deliver(result: Any, out: Any) -> Any:
    """For a result whose last step takes no `out`."""
    return result if out is None else core.copy(result, out=out)


def scalar_if_0d(result: Any) -> Any:
    """As NumPy's ufuncs and reductions give it. Views, copies and `where` give a true 0-d array."""
    return result if result.ndim else result[()]


def along(x: Any, axis: int, start: int | None, stop: int | None) -> Any:
    """x[start:stop] along an axis."""
    return x[(slice(None),) * normalize_axis_index(axis, x.ndim) + (slice(start, stop),)]
