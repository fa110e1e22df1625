"""For composites that check their operands' values, or whose arithmetic takes several steps."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core as core
from .._compile import host
from .._core import Array, calls, graphs
from .._dtypes import float_limits, is_narrow_float, kind_of
from .._gradients.exits import is_differentiated
from .operands import array, device_of, scalar_if_0d
from .registry import refuse

_SINGLE_PRECISION = {np.dtype("f8"): np.dtype("f4"), np.dtype("c16"): np.dtype("c8")}


def numbers(name: str, *operands: Any) -> list[Any]:
    """As `arrays`, but None stays, and what no nk.Array can hold is left to NumPy."""
    device = device_of(*operands)
    try:
        return [None if x is None else array(x, device) for x in operands]
    except TypeError as error:
        refuse(f"numpy.{name} with such an operand ({error})")


def check(verdicts: Any, message: str) -> None:
    """Raises a ValueError unless all are true.

    A replay raises it only after its last kernel, so those must be safe on the values refused.
    No handler in the function would see it then, so under one the verdict is read at once.
    """
    verdict = core.all(verdicts)
    tracer = host.thread.tracer
    if graphs.is_tracing() and not (tracer and tracer.may_catch()):
        graphs.require(verdict, message)
    elif not verdict:
        raise ValueError(message)


def is_at_hand(x: Any) -> bool:
    """Whether its values can be read without waiting for a device or ending a replay."""
    is_queued = graphs.is_tracing() or calls.live_device() is not None
    return not is_queued and (not isinstance(x, Array) or x.device.kind == "cpu")


def inexact(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The dtype of a mean."""
    return dtype if kind_of(dtype) in "fc" else np.dtype(np.float64)


def real_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Of a complex number's parts. Any other dtype gives itself."""
    return np.dtype(dtype.char.lower()) if dtype.kind == "c" else dtype


def check_real(name: str, what: str, *operands: Any) -> None:
    """Raises a TypeError for a complex array among them. None is passed over."""
    for x in operands:
        if x is not None and x.dtype.kind == "c":
            raise TypeError(f"{name}: {what} must be real, not {x.dtype}; take .real or abs()")


def working(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The dtype of the steps toward a result, which for a 16-bit float is rounded only once."""
    return np.dtype(np.float32) if is_narrow_float(dtype) else dtype


def root(total: Any, order: float = 2) -> Any:
    """The last step of a norm. At 0, where the norm has a kink, its gradient is 0."""
    is_kink = core.equal(total, 0) if is_differentiated(total) and order > 0 else None
    if is_kink is not None:
        total = core.where(is_kink, 1, total)
    result = core.sqrt(total) if order == 2 else core.pow(total, 1 / order)
    return result if is_kink is None else scalar_if_0d(core.where(is_kink, 0, result))


def counter(most: int) -> type[np.signedinteger[Any]]:
    """A dtype for counts and positions, narrow where it can be: some adapters lack int64."""
    return np.int32 if most < 2**31 else np.int64


def computed_as(dtype: Any, x: Array) -> Any:
    """`dtype`, or its single-precision twin where allow_float32 applies to work on `x`."""
    single = _SINGLE_PRECISION.get(dtype)
    narrows = single is not None and calls.narrows_float64(calls.live_device() or x.device)
    return single if narrows else dtype


def is_narrowed(x: Array) -> bool:
    """Whether allow_float32 has floating-point work on `x` done in single precision, not double."""
    dtype = inexact(x.dtype)
    return bool(computed_as(dtype, x) != dtype)


def computed_limits(x: Array) -> np.finfo[Any]:
    """The precision and range of arithmetic on a float or complex array."""
    return float_limits(computed_as(x.dtype, x))


def finish(result: Any, dtype: Any, out: Any) -> Any:
    """The result in its own dtype, and in `out` if there is one."""
    return result if out is None and result.dtype == dtype else core.astype(result, dtype, out=out)
