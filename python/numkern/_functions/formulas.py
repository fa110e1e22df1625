"""The ufuncs that take a few of our operations. Operands arrive in the dtype of NumPy's loop."""

import functools
import math
from typing import Any

import numpy as np

from .. import _core as nk
from .registry import Function


def _rounded_once(formula: Function) -> Function:
    """Keeps the steps of a float16 formula in float32."""

    @functools.wraps(formula)
    def widened(*operands: Any) -> Any:
        if getattr(operands[0], "dtype", None) != np.float16:
            return formula(*operands)
        return nk.astype(formula(*(nk.astype(x, np.float32) for x in operands)), np.float16)

    return widened


def _fmax(a: Any, b: Any) -> Any:
    return nk.where(nk.logical_or(nk.greater_equal(a, b), nk.isnan(b)), a, b)


def _fmin(a: Any, b: Any) -> Any:
    return nk.where(nk.logical_or(nk.less_equal(a, b), nk.isnan(b)), a, b)


def _heaviside(x: Any, at_zero: Any) -> Any:
    return nk.where(nk.equal(x, 0), at_zero, nk.maximum(nk.sign(x), 0))


def _logaddexp(a: Any, b: Any) -> Any:
    # Equal infinities have no difference.
    gap = nk.where(nk.equal(a, b), 0, nk.abs(nk.subtract(a, b)))
    return nk.add(nk.maximum(a, b), nk.log1p(nk.exp(nk.negative(gap))))


def _log_expit(x: Any) -> Any:
    return nk.subtract(nk.minimum(x, 0), nk.log1p(nk.exp(nk.negative(nk.abs(x)))))


def _times(logarithm: Function) -> Function:
    def formula(x: Any, y: Any) -> Any:
        vanishes = nk.logical_and(nk.equal(x, 0), nk.equal(y, y))
        return nk.where(vanishes, 0, nk.multiply(x, logarithm(y)))

    return formula


def _scaled_by(factor: float) -> Function:
    return _rounded_once(lambda x: nk.multiply(x, factor))


NUMPY: dict[np.ufunc, Function] = {
    np.positive: nk.copy,
    np.conjugate: nk.copy,
    np.fabs: nk.abs,
    np.rint: nk.round,
    np.float_power: nk.pow,
    np.exp2: lambda x: nk.pow(2, x),
    np.deg2rad: _scaled_by(math.pi / 180),
    np.radians: _scaled_by(math.pi / 180),
    np.rad2deg: _scaled_by(180 / math.pi),
    np.degrees: _scaled_by(180 / math.pi),
    np.fmax: _fmax,
    np.fmin: _fmin,
    np.heaviside: _heaviside,
    np.logaddexp: _rounded_once(_logaddexp),
}

# By name, so that SciPy need not be imported. erfc and ndtr are absent because a formula in erf
# would lose their tails.
SCIPY: dict[str, Function] = {
    "erf": nk.erf,
    "expit": nk.sigmoid,
    "expm1": nk.expm1,
    "log1p": nk.log1p,
    "exp2": NUMPY[np.exp2],
    "log_expit": _log_expit,
    "xlogy": _times(nk.log),
    "xlog1py": _times(nk.log1p),
}
