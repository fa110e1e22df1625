"""NumPy's functions that make arrays, as a compiled function sees them.

None of them dispatches on its arguments, so the function is given these in their place. Each takes
what NumPy's does, and gives NotImplemented for a call that NumPy itself should have.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core as nk
from .._core import Array, calls
from .._dispatch import registry
from .._dispatch.operands import is_contiguous
from .._dtypes import kind_of
from .._graphs.scalars import TracedScalar

Function = Callable[..., Any]


def _is_small(count: int) -> bool:
    """Whether this is a live call on the CPU, where NumPy is quicker on so few elements."""
    if count > calls.MOST_ELEMENTS_LEFT_TO_NUMPY or calls.keeps_stand_ins():
        return False
    device = calls.live_device()
    return device is not None and device.kind == "cpu"


def _blank(shape: Any, dtype: Any, order: str) -> Any:
    extents = [operator.index(n) for n in (shape if np.iterable(shape) else [shape])]
    if order not in ("C", "F") or _is_small(math.prod(extents)) or not np.dtype(dtype).isnative:
        return NotImplemented
    blank = nk.empty(extents if order == "C" else extents[::-1], dtype=np.dtype(dtype))
    return calls.as_stand_in(blank if order == "C" else blank.T)


def full(shape: Any, fill_value: Any, dtype: Any = None, order: str = "C") -> Any:
    if dtype is None:
        dtype = fill_value.dtype if hasattr(fill_value, "dtype") else _as_array(fill_value).dtype
    result = _blank(shape, dtype, order)
    if result is not NotImplemented:
        result[...] = fill_value
    return result


def empty(shape: Any, dtype: Any = None, order: str = "C") -> Any:
    return _blank(shape, dtype, order)


def zeros(shape: Any, dtype: Any = None, order: str = "C") -> Any:
    return full(shape, 0, np.dtype(dtype), order)


def ones(shape: Any, dtype: Any = None, order: str = "C") -> Any:
    return full(shape, 1, np.dtype(dtype), order)


def eye(N: Any, M: Any = None, k: Any = 0, dtype: Any = None) -> Any:
    rows, columns, k = map(operator.index, (N, N if M is None else M, k))
    result = zeros((rows, columns), dtype)
    if result is not NotImplemented:
        length = max(min(rows, columns, rows + k, columns - k), 0)
        result.reshape(-1)[k if k >= 0 else -k * columns :: columns + 1][:length] = 1
    return result


def identity(n: Any, dtype: Any = None) -> Any:
    return eye(n, dtype=dtype)


def arange(*bounds: Any, dtype: Any = None) -> Any:
    # Of floats, NumPy's own last bits are kept.
    if any(type(x) is not int for x in bounds) or _is_small(len(range(*bounds))):
        return NotImplemented
    return calls.as_stand_in(nk.arange(*bounds, dtype=dtype))


def linspace(
    start: Any, stop: Any, num: Any = 50, endpoint: bool = True, *, dtype: Any = None
) -> Any:
    """Only between ends that are not known yet, by NumPy's formula."""
    if not _holds_traced([start, stop]) or np.ndim(start) or np.ndim(stop) or num < 2:
        return NotImplemented
    wide = np.result_type(start, stop, 1.0)
    if dtype is not None and kind_of(np.dtype(dtype)) not in "fc":
        return NotImplemented
    first, last = (nk.full((), end, dtype=wide) for end in (start, stop))
    result = nk.arange(num, dtype=wide) * ((last - first) / (num - bool(endpoint))) + first
    if endpoint:
        result[-1] = last
    return calls.as_stand_in(result.astype(wide if dtype is None else dtype, copy=False))


def _frequencies(name: str) -> Function:
    def make(n: Any, d: Any = 1.0) -> Any:
        """Only for a spacing that is not known yet."""
        if type(d) is not TracedScalar and (type(d) is not Array or d.ndim):
            return NotImplemented
        return calls.as_stand_in(registry.PUBLIC["numkern.fft"][name][0](n, d))

    return make


def _holds_traced(value: Any) -> bool:
    if type(value) in (list, tuple):
        return any(map(_holds_traced, value))
    return type(value) in (Array, TracedScalar)


def _as_array(value: Any) -> Any:
    """What `np.array` would make of nested lists, without reading any traced value in them."""
    if type(value) is TracedScalar:
        return nk.full((), value)
    if not _holds_traced(value):
        return np.asarray(value)
    return value if type(value) is Array else nk.stack([_as_array(item) for item in value])


def array(
    object: Any,
    dtype: Any = None,
    *,
    copy: bool | None = True,
    order: Any = "K",
    subok: bool = False,
    ndmin: int = 0,
) -> Any:
    if not _holds_traced(object) or order not in (None, "K", "C", "F"):
        return NotImplemented
    result = _as_array(object)
    if result is not object or calls.role(object)[1]:
        # New, and an array even where it is made of one scalar.
        if copy is False:
            return NotImplemented
        result = calls.as_stand_in(nk.copy(result[...]) if result is object else result)
        copy = None
    is_cast = dtype is not None and np.dtype(dtype) != result.dtype
    is_reordered = order in ("C", "F") and not is_contiguous(result, order)
    if copy is False and (is_cast or is_reordered):
        return NotImplemented
    if is_cast:
        result = result.astype(dtype)
    if is_reordered or (copy and not is_cast):
        result = result.copy(order=order or "K")
    if result is not object:
        result = calls.as_stand_in(result)
    return result[(None,) * (ndmin - result.ndim)] if ndmin > result.ndim else result


def asarray(a: Any, dtype: Any = None, order: Any = None, *, copy: bool | None = None) -> Any:
    return array(a, dtype, copy=copy, order=order)


def ascontiguousarray(a: Any, dtype: Any = None) -> Any:
    return array(a, dtype, copy=None, order="C", ndmin=1)


def asfortranarray(a: Any, dtype: Any = None) -> Any:
    return array(a, dtype, copy=None, order="F", ndmin=1)


CREATORS: dict[Function, Function] = {
    np.arange: arange,
    np.array: array,
    np.asanyarray: asarray,
    np.asarray: asarray,
    np.ascontiguousarray: ascontiguousarray,
    np.asfortranarray: asfortranarray,
    np.empty: empty,
    np.eye: eye,
    np.fft.fftfreq: _frequencies("fftfreq"),
    np.fft.rfftfreq: _frequencies("rfftfreq"),
    np.full: full,
    np.identity: identity,
    np.linspace: linspace,
    np.ones: ones,
    np.zeros: zeros,
}
