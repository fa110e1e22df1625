"""NumPy's elementwise functions that are not ufuncs."""

import math
import operator
from typing import Any

import numpy as np

from .. import _core as nk
from .operands import along, arrays, as_array, deliver, device_of, is_scalar, promoted, type_of
from .registry import implements, refuse


@implements(np.where)
def where(condition: Any, x: Any = None, y: Any = None, /) -> Any:
    if x is None or y is None:
        refuse("numpy.where without x and y, whose result's shape depends on the values,")
    return nk.where(condition, x, y)


@implements(np.clip)
def clip(
    a: Any,
    a_min: Any = None,
    a_max: Any = None,
    out: Any = None,
    *,
    min: Any = None,
    max: Any = None,
) -> Any:
    if min is None and max is None:
        return nk.clip(a, a_min, a_max, out=out)
    if a_min is not None or a_max is not None:
        raise ValueError("numpy.clip: takes a_min and a_max, or min and max, but not both")
    return nk.clip(a, min, max, out=out)


@implements(np.round, np.around)
def round(a: Any, decimals: int = 0, out: Any = None) -> Any:
    """The elements rounded to `decimals` places, halves to even."""
    decimals = operator.index(decimals)
    if decimals == 0 or (decimals > 0 and a.dtype.kind in "iu"):
        return nk.round(a, out=out)
    if a.dtype == np.bool:
        raise TypeError("numpy.round: bool cannot be rounded to decimals")
    scale = 10.0 ** abs(decimals)
    if decimals > 0:
        return nk.divide(nk.round(nk.multiply(a, scale)), scale, out=out)
    rounded = nk.multiply(nk.round(nk.divide(a, scale)), scale)
    return nk.astype(rounded, a.dtype, copy=False, out=out)


@implements(np.fix)
def fix(x: Any, out: Any = None) -> Any:
    return nk.trunc(x, out=out)


@implements(np.real)
def real(val: Any) -> Any:
    return val


@implements(np.isposinf)
def isposinf(x: Any, out: Any = None) -> Any:
    return nk.equal(x, math.inf, out=out)


@implements(np.isneginf)
def isneginf(x: Any, out: Any = None) -> Any:
    return nk.equal(x, -math.inf, out=out)


@implements(np.nan_to_num)
def nan_to_num(
    x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    if x.dtype.kind != "f":
        return nk.copy(x) if copy else x
    largest = float(np.finfo(x.dtype).max)
    result = x
    for is_replaced, value in (
        (nk.isnan, nan),
        (isposinf, largest if posinf is None else posinf),
        (isneginf, -largest if neginf is None else neginf),
    ):
        result = nk.where(is_replaced(x), as_array(value, x.device, x.dtype), result)
    return deliver(result, None if copy else x)


@implements(np.isclose)
def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    device = device_of(a, b, rtol, atol)
    is_weak = is_scalar(b) and not hasattr(b, "dtype")
    b = as_array(b, device, promoted(type_of(a) if is_weak else float, type_of(b), float))
    near = nk.less_equal(nk.abs(nk.subtract(a, b)), nk.add(atol, nk.multiply(rtol, nk.abs(b))))
    close = nk.logical_or(nk.logical_and(near, nk.isfinite(b)), nk.equal(a, b))
    return _or_both_nan(close, a, b) if equal_nan else close


def _or_both_nan(same: Any, a: Any, b: Any) -> Any:
    return nk.logical_or(same, nk.logical_and(*map(nk.isnan, arrays(a, b))))


@implements(np.allclose)
def allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    return nk.all(isclose(a, b, rtol, atol, equal_nan))


@implements(np.array_equal)
def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> Any:
    a, b = arrays(a1, a2)
    if a.shape != b.shape:
        return nk.full((), False, device=device_of(a, b))
    same = nk.equal(a, b)
    return nk.all(_or_both_nan(same, a, b) if equal_nan else same)


@implements(np.diff)
def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    if n < 0:
        raise ValueError(f"numpy.diff: the order must not be negative, but is {n}")
    if n == 0:
        return a
    if prepend is not None or append is not None:
        edge = list(np.shape(a))
        edge[np.lib.array_utils.normalize_axis_index(axis, len(edge))] = 1
        parts = arrays(*(x for x in (prepend, a, append) if x is not None))
        a = nk.concat([x if x.ndim else nk.broadcast_to(x, edge) for x in parts], axis)
    difference = nk.not_equal if a.dtype == np.bool else nk.subtract
    for _ in range(n):
        a = difference(along(a, axis, 1, None), along(a, axis, None, -1))
    return a
