"""Operands of any kind: nk.Arrays, NumPy arrays, lists and scalars, which may be traced."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import _core as nk


def is_scalar(x: object) -> bool:
    return not hasattr(type(x), "__len__")


def shape_of(x: Any) -> tuple[int, ...]:
    if is_scalar(x):
        return ()
    return tuple(x.shape) if hasattr(x, "shape") else np.shape(x)


def type_of(x: Any) -> Any:
    """The dtype, or `int` or `float` for a Python number, which takes the dtype beside it."""
    if hasattr(x, "dtype"):
        return x.dtype
    if isinstance(x, bool) or not is_scalar(x):
        return np.asarray(x).dtype
    return int if isinstance(x, int) else float


def promoted(*types: Any) -> np.dtype[Any]:
    return np.result_type(*(t() if t is int or t is float else t for t in types))


def device_of(*operands: object) -> nk.Device | None:
    return next((x.device for x in operands if isinstance(x, nk.Array)), None)


def as_array(x: Any, device: nk.Device | None, dtype: Any = None) -> Any:
    """Sends a scalar or a list to `device`. An array stays where it is."""
    if isinstance(x, list | tuple | range):
        return nk.asarray(x, dtype=dtype, device=device)
    if is_scalar(x) and device is not None:
        return nk.full((), x, dtype=dtype, device=device)
    if not is_scalar(x) and not isinstance(x, nk.Array | np.ndarray):
        x = nk.asarray(x)
    if dtype is None or np.dtype(type_of(x)) == dtype:
        return x
    return nk.astype(x, dtype)


def arrays(*operands: Any) -> list[Any]:
    device = device_of(*operands)
    return [as_array(x, device) for x in operands]


def check_cast(function: str, source: Any, target: Any, casting: Any) -> None:
    if source is int or source is float:
        source = promoted(source, target)
    if not np.can_cast(source, target, casting):
        raise TypeError(f"{function}: {source} cannot be cast to {target} by the rule {casting!r}")


def store(target: Any, value: Any, mask: Any = True) -> Any:
    """target[...] = value where `mask` is true, with broadcasting and any cast."""
    if mask is not True:
        if type_of(mask) != np.bool:
            raise TypeError(f"where= must be an array of bool, not {type_of(mask)}")
        value = nk.where(mask, as_array(value, device_of(target, mask), target.dtype), target)
    if isinstance(target, nk.Array):
        target[...] = value
        return target
    return nk.astype(nk.broadcast_to(value, target.shape), target.dtype, out=target)


def deliver(result: Any, out: Any) -> Any:
    return result if out is None else nk.copy(result, out=out)


def along(x: Any, axis: int, start: int | None, stop: int | None) -> Any:
    """x[start:stop] along an axis."""
    return x[(slice(None),) * normalize_axis_index(axis, x.ndim) + (slice(start, stop),)]
