"""Elementwise functions: the primitives, and those that are not ufuncs in NumPy."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import _core as core
from .._core import Array
from .._dispatch.define import export, function, implements
from .._dispatch.fusing import fused
from .._dispatch.operands import (
    along,
    array,
    arrays,
    as_array,
    deliver,
    device_of,
    is_scalar,
    promoted,
    scalar_if_0d,
    type_of,
)
from .._dispatch.registry import refuse
from .._dispatch.types import (
    Casting,
    DType,
    Operand,
    Out,
    Result,
)
from .._dispatch.ufuncs import apply_elementwise
from .._dispatch.values import computed_limits, is_narrowed
from .._dtypes import kind_of
from .._gradients.custom import stop_gradient
from .selecting import nonzero

# The rows of csrc/core/scalar_ops.def, and the ufuncs written over them.
# `round` gains its decimals below.
export(*(getattr(core, name) for name in core.table_arities if name != "round"))
export(core.clip_mask, core.gelu, core.relu, core.relu_mask)


@function(primitive=core.log)
def log(
    x: Operand,
    /,
    *,
    base: float | np.number[Any] | None = None,
    out: Out = None,
    where: Operand = True,
    dtype: DType = None,
    casting: Casting = "same_kind",
) -> Result:
    def to_base(x: Operand, out: Out = None) -> Result:
        return core.log(x, base=base, out=out)

    return apply_elementwise(np.log, to_base, (x,), out, where, dtype, casting)


@function(np.where, primitive=core.where)
def where(
    condition: Operand, x1: Operand | None = None, x2: Operand | None = None, /, *, out: Out = None
) -> Result:
    """x1 where the condition is true and x2 elsewhere; without them, nonzero(condition)."""
    if x1 is None and x2 is None and out is None:
        return nonzero(condition)
    if x1 is None or x2 is None:
        refuse("numpy.where with None for x or y, or with only one of them,")
    return core.where(condition, x1, x2, out=out)


@function(primitive=core.clip, method=True)
def clip(
    x: Operand, /, min: Operand | None = None, max: Operand | None = None, out: Out = None
) -> Result:
    return core.clip(x, min, max, out=out)


@implements(np.clip)
def _numpy_clip(
    x: Operand,
    /,
    a_min: Operand | None = None,
    a_max: Operand | None = None,
    out: Out = None,
    *,
    min: Operand | None = None,
    max: Operand | None = None,
) -> Result:
    if min is None and max is None:
        return core.clip(x, a_min, a_max, out=out)
    if a_min is not None or a_max is not None:
        raise ValueError("numpy.clip: takes a_min and a_max, or min and max, but not both")
    return core.clip(x, min, max, out=out)


def _round_integers(x: Array, step: int, out: Out) -> Result:
    """To a multiple of `step`, halves to even, with no float that could lose digits."""
    limits = np.iinfo(x.dtype)
    count, rest = x // step, x % step
    count = count + (rest > step // 2 - count % 2)
    below = core.where(count < -(-limits.min // step), limits.min, count * step)
    return core.where(count > limits.max // step, limits.max, below, out=out)


@function(np.round, np.around, primitive=core.round, method=True)
def round(x: Operand, /, decimals: int = 0, out: Out = None) -> Result:
    """The elements rounded to `decimals` places, halves to even."""
    x, decimals = array(x, device_of(out)), operator.index(decimals)
    if decimals == 0 or (decimals > 0 and x.dtype.kind in "iu"):
        return core.round(x, out=out)
    if x.dtype.kind == "c":
        return core.from_parts(round(real(x), decimals), round(imag(x), decimals), out=out)
    if x.dtype == np.bool:
        raise TypeError("round: bool cannot be rounded to decimals")
    scale = 10.0 ** abs(decimals)
    if is_narrowed(x):
        if x.dtype.kind in "iu" and scale <= np.iinfo(x.dtype).max:
            return _round_integers(x, 10**-decimals, out)
        if decimals > 0:
            # Past 2^24 there is no fraction left to round, and the product may have overflowed.
            scaled = core.multiply(x, scale)
            rounded = core.round(scaled) / scale
            return core.where(core.abs(scaled) < 2**24, rounded, stop_gradient(x), out=out)
        if scale > float(np.finfo(np.float32).max):
            # The step would count as infinity. Every finite value is less than half of it.
            return core.where(core.isfinite(x), core.multiply(x, 0), stop_gradient(x), out=out)
    if decimals > 0:
        return core.divide(core.round(core.multiply(x, scale)), scale, out=out)
    rounded = core.multiply(core.round(core.divide(x, scale)), scale)
    return core.astype(rounded, x.dtype, copy=False, out=out)


@function(np.fix)
def fix(x: Operand, /, out: Out = None) -> Result:
    """x rounded toward zero, as by trunc()."""
    return core.trunc(x, out=out)


@function(np.real)
def real(x: Operand, /) -> Result:
    """The real part, as a view."""
    x = array(x)
    return core.real_part(x) if x.dtype.kind == "c" else x


@function(np.imag)
def imag(x: Operand, /) -> Result:
    """The imaginary part, as a view; of a real array, read-only zeros."""
    x = array(x)
    if x.dtype.kind == "c":
        return core.imag_part(x)
    return core.broadcast_to(core.zeros((), dtype=x.dtype, device=x.device), x.shape)


@function(np.angle)
def angle(z: Operand, /, deg: bool = False, *, out: Out = None) -> Result:
    """The angle from the positive real axis, up to a half turn either way."""
    z = array(z, device_of(out))
    parts = (imag(z), real(z)) if z.dtype.kind == "c" else (0, z)
    if not deg:
        return core.atan2(*parts, out=out)
    return core.multiply(core.atan2(*parts), 180 / math.pi, out=out)


def _is_infinity(x: Operand, infinity: float, out: Out) -> Result:
    if np.dtype(type_of(x)).kind == "c":
        raise TypeError("a complex infinity has no sign; use isinf, or pass x.real or x.imag")
    return core.equal(x, infinity, out=out)


@function(np.isposinf)
def isposinf(x: Operand, /, out: Out = None) -> Result:
    """Whether x is positive infinity."""
    return _is_infinity(x, math.inf, out)


@function(np.isneginf)
def isneginf(x: Operand, /, out: Out = None) -> Result:
    """Whether x is negative infinity."""
    return _is_infinity(x, -math.inf, out)


@function(np.nan_to_num)
def nan_to_num(
    x: Operand,
    /,
    copy: bool = True,
    nan: Operand = 0.0,
    posinf: Operand | None = None,
    neginf: Operand | None = None,
    *,
    out: Out = None,
) -> Result:
    """x with numbers for NaN and the infinities: by default 0 and the largest finite ones."""
    if not copy and out is None and isinstance(x, Array | np.ndarray):
        if kind_of(x.dtype) not in "fc":
            return x
        out = x
    x = array(x, device_of(out))
    if x.dtype.kind == "c":
        parts = (nan_to_num(part(x), True, nan, posinf, neginf) for part in (real, imag))
        return core.from_parts(*parts, out=out)
    if kind_of(x.dtype) != "f":
        return scalar_if_0d(core.copy(x)) if out is None else core.copy(x, out=out)
    largest = float(computed_limits(x).max)
    result = x
    for is_replaced, value in (
        (core.isnan(x), nan),
        (isposinf(x), largest if posinf is None else posinf),
        (isneginf(x), -largest if neginf is None else neginf),
    ):
        result = core.where(is_replaced, as_array(value, x.device, x.dtype), result)
    return deliver(scalar_if_0d(result), out)


@function(np.isclose)
def isclose(
    a: Operand,
    b: Operand,
    /,
    rtol: Operand = 1e-5,
    atol: Operand = 1e-8,
    equal_nan: bool = False,
    *,
    out: Out = None,
) -> Result:
    """Whether abs(a - b) <= atol + rtol * abs(b), or the two are the same infinity."""
    device = device_of(a, b, rtol, atol, out)
    is_weak = is_scalar(b) and not hasattr(b, "dtype")
    b = as_array(b, device, promoted(type_of(a) if is_weak else float, type_of(b), float))
    return _is_near(b, a, rtol, atol, equal_nan, out)


@fused
def _is_near(
    b: Operand, a: Operand, rtol: Operand, atol: Operand, equal_nan: bool, out: Out
) -> Result:
    tolerance = core.add(atol, core.multiply(rtol, core.abs(b)))
    near = core.less_equal(core.abs(core.subtract(a, b)), tolerance)
    return core.logical_or(
        core.logical_and(near, core.isfinite(b)), _equal(a, b, equal_nan), out=out
    )


def _equal(a: Operand, b: Operand, equal_nan: bool) -> Result:
    same = core.equal(a, b)
    if not equal_nan:
        return same
    return core.logical_or(same, core.logical_and(*map(core.isnan, arrays(a, b))))


@function(np.allclose)
def allclose(
    a: Operand,
    b: Operand,
    /,
    rtol: Operand = 1e-5,
    atol: Operand = 1e-8,
    equal_nan: bool = False,
    *,
    out: Out = None,
) -> Result:
    """Whether isclose() holds for all elements."""
    return core.all(isclose(a, b, rtol, atol, equal_nan), out=out)


@function(np.array_equal)
def array_equal(a1: Operand, a2: Operand, /, equal_nan: bool = False, *, out: Out = None) -> Result:
    """Whether the arrays have the same shape and elements."""
    a, b = arrays(a1, a2)
    is_alike = a.shape == b.shape
    return core.all(_equal(a, b, equal_nan) if is_alike else array(False, device_of(a, b)), out=out)


@function(np.array_equiv)
def array_equiv(a1: Operand, a2: Operand, /, *, out: Out = None) -> Result:
    """Whether the arrays broadcast together, and then have the same elements."""
    a, b = arrays(a1, a2)
    pairs = zip(a.shape[::-1], b.shape[::-1], strict=False)
    is_alike = all(m == n or 1 in (m, n) for m, n in pairs)
    return core.all(core.equal(a, b) if is_alike else array(False, device_of(a, b)), out=out)


@function(np.diff)
def diff(
    x: Operand,
    /,
    n: int = 1,
    axis: int = -1,
    prepend: Operand | None = None,
    append: Operand | None = None,
    *,
    out: Out = None,
) -> Result:
    """The differences between neighbours along axis, taken n times."""
    if n < 0:
        raise ValueError(f"diff: the order must not be negative, but is {n}")
    x = array(x, device_of(prepend, append, out))
    if n > 0 and (prepend is not None or append is not None):
        edge = list(x.shape)
        edge[normalize_axis_index(axis, len(edge))] = 1
        parts = arrays(*(part for part in (prepend, x, append) if part is not None))
        x = array(core.concat([p if p.ndim else core.broadcast_to(p, edge) for p in parts], axis))
    difference = core.not_equal if x.dtype == np.bool else core.subtract
    for _ in range(n):
        x = difference(along(x, axis, 1, None), along(x, axis, None, -1))
    return deliver(x, out)
