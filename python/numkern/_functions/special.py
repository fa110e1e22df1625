"""The special functions of NumPy and SciPy, and the ufuncs that have two results."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from .. import _core as core
from .._dispatch.define import function, scipy_ufunc
from .._dispatch.operands import array, device_of, scalar_if_0d, shape_of, store
from .._dispatch.registry import SCIPY_COUNTERPARTS, Function, refuse
from .._dispatch.types import Axes, Casting, DType, Operand, Out, Result
from .._dispatch.ufuncs import in_loop_dtypes, name_of
from .._dtypes import kind_of
from .._gradients.exits import is_differentiated

_Outs: TypeAlias = "tuple[Out, Out] | None"


def _on_reals(primitive: Function) -> Function:
    """For a function that SciPy has for complex numbers too."""

    @functools.wraps(primitive)
    def checked(x: Any) -> Result:
        if np.iscomplexobj(x):
            refuse(f"scipy.special.{primitive.__name__} of complex numbers")
        return primitive(x)

    return checked


scipy_ufunc("erfc")(_on_reals(core.erfc))
scipy_ufunc("ndtr")(_on_reals(core.ndtr))
scipy_ufunc("erfinv")(core.erfinv)
scipy_ufunc("gammaln")(core.gammaln)
scipy_ufunc("logit")(core.logit)


def _for_gradients(primitive: Function) -> Function:
    """Otherwise SciPy keeps the call, as it has rules of its own for infinities."""

    def counterpart(x: Any, axis: Any = None, **options: Any) -> Result:
        if not is_differentiated(x) or np.iscomplexobj(x) or options.keys() - {"keepdims"}:
            refuse(f"scipy.special.{primitive.__name__} with these arguments")
        return primitive(x, axis, **options)

    return counterpart


def _scipy_logsumexp(x: core.Array, /, axis: Axes = None, **options: Any) -> Result:
    """Keeps the largest terms out of the sum, so that a result near 0 is as precise as SciPy's."""
    if is_differentiated(x):
        return _for_gradients(core.logsumexp)(x, axis, **options)
    is_plain = x.dtype in (np.float32, np.float64) and x.ndim > 0 and x.size > 0
    if not is_plain or options.keys() - {"keepdims"}:
        refuse("scipy.special.logsumexp with these arguments")
    peak = core.max(x, axis, keepdims=True)
    is_peak = core.equal(x, peak)
    peaks = core.sum(core.astype(is_peak, x.dtype), axis, keepdims=True)
    rest = core.sum(core.where(is_peak, 0, core.exp(x - peak)), axis, keepdims=True)
    total = core.log1p(rest / peaks) + core.log(peaks) + peak
    return total if options.get("keepdims") else scalar_if_0d(total.squeeze(axis))


def _scipy_softmax(x: core.Array, /, axis: Axes = None) -> Result:
    if kind_of(x.dtype) != "f" or x.ndim == 0 or x.size == 0:
        refuse("scipy.special.softmax of anything but an array of floats")
    return core.softmax(x, axis)


SCIPY_COUNTERPARTS["special.log_softmax"] = _for_gradients(core.log_softmax)
SCIPY_COUNTERPARTS["special.logsumexp"] = _scipy_logsumexp
SCIPY_COUNTERPARTS["special.softmax"] = _scipy_softmax


def _as_float(x: Operand, out: Out) -> Operand:
    """Unlike a ufunc, these functions give float64 for integers of any width."""
    x = array(x, device_of(out))
    return core.astype(x, np.float64) if x.dtype.kind in "biu" else x


@function(np.i0)
def i0(x: Operand, /, *, out: Out = None) -> Result:
    """The modified Bessel function of the first kind and order 0."""
    return core.i0(_as_float(x, out), out=out)


@function(np.sinc)
def sinc(x: Operand, /, *, out: Out = None) -> Result:
    """sin(pi * x) / (pi * x), and 1 at 0."""
    x = array(_as_float(x, out))
    if x.dtype.kind != "c":
        return core.sinc(x, out=out)
    angle = core.multiply(x, np.pi)
    angle = core.where(core.equal(angle, 0), 1e-20, angle)
    return core.divide(core.sin(angle), angle, out=out)


def _check_target(ufunc: np.ufunc, target: Any, result: Result, where: Operand) -> None:
    shape = np.broadcast_shapes(shape_of(result), shape_of(where), target.shape)
    if target.shape != shape:
        raise ValueError(f"{name_of(ufunc)}: out has shape {target.shape}, not {shape}")


def _two_results(
    ufunc: np.ufunc,
    primitive: Function,
    inputs: Sequence[Operand],
    out: _Outs,
    where: Operand,
    dtype: DType,
    casting: Casting,
) -> tuple[Result, Result]:
    if out is None and where is True and dtype is None and casting == "same_kind":
        return primitive(*inputs)
    targets = (None, None) if out is None else out
    is_pair = isinstance(targets, tuple) and len(targets) == 2
    if not is_pair or not all(isinstance(x, core.Array | np.ndarray | None) for x in targets):
        raise TypeError(f"{ufunc.__name__}: out must be a tuple of two arrays")
    if where is not True and any(target is None for target in targets):
        refuse(f"{name_of(ufunc)} with where= but no out=")
    results = primitive(*in_loop_dtypes(ufunc, inputs, targets, where, dtype, casting))
    # The first target is not written unless the second fits too.
    for target in targets:
        if target is not None:
            _check_target(ufunc, target, results[0], where)
    first, second = (
        scalar_if_0d(result) if target is None else store(target, result, where)
        for target, result in zip(targets, results, strict=True)
    )
    return first, second


@function(np.divmod)
def divmod(
    x1: Operand,
    x2: Operand,
    /,
    *,
    out: _Outs = None,
    where: Operand = True,
    dtype: DType = None,
    casting: Casting = "same_kind",
) -> tuple[Result, Result]:
    """floor_divide() and remainder() together."""
    return _two_results(np.divmod, core.divmod, (x1, x2), out, where, dtype, casting)


@function(np.modf)
def modf(
    x: Operand,
    /,
    *,
    out: _Outs = None,
    where: Operand = True,
    dtype: DType = None,
    casting: Casting = "same_kind",
) -> tuple[Result, Result]:
    """The fractional and the whole part, both with the sign of x."""
    return _two_results(np.modf, core.modf, (x,), out, where, dtype, casting)


@function(np.frexp)
def frexp(
    x: Operand,
    /,
    *,
    out: _Outs = None,
    where: Operand = True,
    dtype: DType = None,
    casting: Casting = "same_kind",
) -> tuple[Result, Result]:
    """m and the int32 n for which x is m * 2**n, with abs(m) in [0.5, 1)."""
    return _two_results(np.frexp, core.frexp, (x,), out, where, dtype, casting)
