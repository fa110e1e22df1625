"""The rules for the special functions."""

import math
from typing import Any

from ... import _core as core
from .elementwise import formulas
from .registry import Partials, rule

_ROOT_PI = math.sqrt(math.pi)
_ROOT_TAU = math.sqrt(math.tau)
# B(2k) / 2k, for the asymptotic series of digamma.
_BERNOULLI_TERMS = (1 / 12, -1 / 120, 1 / 252, -1 / 240, 1 / 132, -691 / 32760, 1 / 12)
# From here on, that series has double precision.
_DIGAMMA_SHIFT = 10
# The same for that of Bessel's function.
_BESSEL_FAR = 20


def _polynomial(x: Any, coefficients: Any) -> Any:
    """With the constant first."""
    total = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total


def _widened(x: Any) -> Any:
    return x if x.itemsize >= 4 else core.astype(x, "float32")


def _digamma(x: Any) -> Any:
    """By recurrence up to a large argument, and by reflection for a negative one."""
    is_reflected = x < 0
    a = core.where(is_reflected, 1 - x, x)
    far = a + _DIGAMMA_SHIFT
    z = 1 / (far * far)
    total = core.log(far) - 0.5 / far - z * _polynomial(z, _BERNOULLI_TERMS)
    for k in reversed(range(_DIGAMMA_SHIFT)):
        total = total - 1 / (a + k)
    fraction = core.where(is_reflected, x - core.round(x), 0.25)
    return total - core.where(is_reflected, math.pi / core.tan(math.pi * fraction), 0)


def _bessel_i1(x: Any) -> Any:
    """By its power series near 0, and else by Hankel's expansion."""
    is_near = core.abs(x) < _BESSEL_FAR
    z = core.square(core.where(is_near, x, 0)) / 4
    near = far = 1
    for k in range(36, 0, -1):
        near = 1 + near * z * (1 / (k * (k + 1)))
    a = core.where(is_near, _BESSEL_FAR, core.abs(x))
    inverse = 1 / a
    for k in range(24, 0, -1):
        far = 1 + far * inverse * (((2 * k - 1) ** 2 - 4) / (8 * k))
    # In two halves, so that it overflows only when the result does.
    half = core.exp(a / 2)
    return core.where(
        is_near, near * x / 2, core.sign(x) * far * half / core.sqrt(math.tau * a) * half
    )


def _sinc_slope(x: Any) -> Any:
    """Near 0 the two terms of the quotient rule cancel, so there it is a series."""
    angle = math.pi * x
    is_near = core.abs(angle) < 0.5
    t = core.where(is_near, angle, 0)
    terms = [(-1) ** k * 2 * k / math.factorial(2 * k + 1) for k in range(1, 9)]
    u = core.where(is_near, 1, angle)
    far = (core.cos(u) - core.sin(u) / u) / u
    return math.pi * core.where(is_near, t * _polynomial(t * t, terms), far)


formulas("erf", lambda g, x: g * (core.exp(-(x * x)) * (2 / _ROOT_PI)))
formulas("erfc", lambda g, x: g * (core.exp(-(x * x)) * (-2 / _ROOT_PI)))
formulas("ndtr", lambda g, x: g * (core.exp(x * x * -0.5) / _ROOT_TAU))
formulas("erfinv", lambda g, y: g * (core.exp(y * y) * (_ROOT_PI / 2)))
formulas("logit", lambda g, x: g / (x * (1 - x)))
formulas("gammaln", lambda g, x: g * _digamma(_widened(x)))
formulas("i0", lambda g, x: g * _bessel_i1(_widened(x)))
formulas("sinc", lambda g, x: g * _sinc_slope(_widened(x)))


def _gelu_slope(x: Any) -> Any:
    # Past 40 the slope is 0 or 1 in any precision, and infinity times 0 would be NaN.
    x = core.clip(x, -40, 40)
    return 0.5 + 0.5 * core.erf(x * math.sqrt(0.5)) + x * core.exp(x * x * -0.5) / _ROOT_TAU


def _gelu_tanh_slope(x: Any) -> Any:
    x = core.clip(x, -40, 40)
    scale, square = 2 * math.sqrt(2 / math.pi), x * x
    gate = core.sigmoid(x * (scale + scale * 0.044715 * square))
    return gate * (1 + x * (1 - gate) * (scale + 3 * scale * 0.044715 * square))


@rule("gelu")
def gelu(result: Any, x: Any, *, approximate: str = "none") -> Partials:
    slope = _gelu_tanh_slope if approximate == "tanh" else _gelu_slope
    yield x, lambda g: g * slope(_widened(x))
