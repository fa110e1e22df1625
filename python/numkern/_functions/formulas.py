"""The ufuncs that take a few primitives. Operands arrive in the dtype of NumPy's loop."""

from __future__ import annotations

import functools
import math

import numpy as np

from .. import _core as core
from .._dispatch.define import scipy_ufunc, ufunc
from .._dispatch.registry import Function
from .._dispatch.types import (
    Operand,
    Result,
)
from .._dtypes import is_narrow_float
from .._gradients.exits import is_differentiated
from .shapes import iscomplexobj


def _rounded_once(formula: Function) -> Function:
    """Keeps the steps of a 16-bit formula in float32."""

    @functools.wraps(formula)
    def widened(*operands: Operand) -> Result:
        dtype = getattr(operands[0], "dtype", None)
        if dtype is None or not is_narrow_float(dtype):
            return formula(*operands)
        return core.astype(formula(*(core.astype(x, np.float32) for x in operands)), dtype)

    return widened


@ufunc(np.positive)
def positive(x: Operand) -> Result:
    """+x, which is a copy."""
    return core.copy(x)


@ufunc(np.conjugate)
def conj(x: Operand) -> Result:
    """The complex conjugate, which of a real number is a copy."""
    return core.conj(x)


@ufunc(np.fabs)
def fabs(x: Operand) -> Result:
    """The absolute value, as a float."""
    return core.abs(x)


@ufunc(np.rint)
def rint(x: Operand) -> Result:
    """The nearest whole number, as a float; halves go to even."""
    return core.round(x)


@ufunc(np.float_power)
def float_power(x1: Operand, x2: Operand) -> Result:
    """x1 to the power x2, in float64 or complex128."""
    return core.pow(x1, x2)


@scipy_ufunc("exp2")
@ufunc(np.exp2)
def exp2(x: Operand) -> Result:
    """2 to the power x."""
    return core.complex_exp2(x) if iscomplexobj(x) else core.pow(2, x)


@ufunc(np.deg2rad, np.radians)
@_rounded_once
def deg2rad(x: Operand) -> Result:
    """Degrees as radians."""
    return core.multiply(x, math.pi / 180)


@ufunc(np.rad2deg, np.degrees)
@_rounded_once
def rad2deg(x: Operand) -> Result:
    """Radians as degrees."""
    return core.multiply(x, 180 / math.pi)


scipy_ufunc("erf")(core.erf)
scipy_ufunc("expit")(core.sigmoid)
scipy_ufunc("expm1")(core.expm1)
scipy_ufunc("log1p")(core.log1p)


@scipy_ufunc("log_expit")
def log_expit(x: Operand) -> Result:
    if is_differentiated(x):
        # The two kinks below cancel only in the first derivative.
        return core.negative(core.logaddexp(0, core.negative(x)))
    return core.subtract(core.minimum(x, 0), core.log1p(core.exp(core.negative(core.abs(x)))))


def _times(x: Operand, logarithm: Function, y: Operand) -> Result:
    vanishes = core.logical_and(core.equal(x, 0), core.equal(y, y))
    if is_differentiated(x) or is_differentiated(y):
        # A factor of 0 still has a derivative, and 0 times infinity must not arise in it.
        is_pole = core.logical_and(vanishes, core.logical_not(core.isfinite(logarithm(y))))
        return core.multiply(x, logarithm(core.where(is_pole, 1, y)))
    return core.where(vanishes, 0, core.multiply(x, logarithm(y)))


@scipy_ufunc("xlogy")
def xlogy(x: Operand, y: Operand) -> Result:
    return _times(x, core.log, y)


@scipy_ufunc("entr")
def entr(x: Operand) -> Result:
    return core.where(core.less(x, 0), -math.inf, _times(core.negative(x), core.log, x))


@scipy_ufunc("xlog1py")
def xlog1py(x: Operand, y: Operand) -> Result:
    return _times(x, core.log1p, y)
