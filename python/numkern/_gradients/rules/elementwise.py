"""The rules for elementwise primitives, and for the operators that spell them."""

import math
from collections.abc import Callable
from typing import Any

from ... import _core as core
from .registry import RULES, Function, Partials, conj, is_complex, rule

_LN2, _LN10 = math.log(2), math.log(10)


def _pullback(formula: Function, values: dict[str, Any]) -> Function:
    code = formula.__code__
    saved = [values[name] for name in code.co_varnames[1 : code.co_argcount]]
    return lambda g: formula(g, *map(conj, saved))


def formulas(name: str, *of_operands: Function | None) -> None:
    """A rule from one formula for each operand. Their parameters' names say what is saved.

    After `g`, they are any of the operand `x`, or the operands `a` and `b`, and the result `y`.
    Complex ones come conjugated, so a formula is just g times the derivative.
    """
    names = "x" if len(of_operands) == 1 else "ab"

    def apply(result: Any, *operands: Any) -> Partials:
        values = dict(zip(names, operands, strict=True), y=result)
        for operand, formula in zip(operands, of_operands, strict=True):
            yield operand, formula and _pullback(formula, values)

    RULES[name] = apply


def _nonzero(x: Any) -> Any:
    """A divisor that gives 0 in place of 0 / 0."""
    return core.where(x == 0, math.inf, x)


_UNARY: dict[str, Function] = {
    "negative": lambda g: -g,
    "square": lambda g, x: g * (2 * x),
    "reciprocal": lambda g, y: -g * (y * y),
    "sqrt": lambda g, y: g / (2 * y),
    "cbrt": lambda g, y: g / (3 * (y * y)),
    "exp": lambda g, y: g * y,
    "complex_exp2": lambda g, y: g * y * _LN2,
    "expm1": lambda g, x: g * core.exp(x),
    "log1p": lambda g, x: g / (1 + x),
    "log2": lambda g, x: g / (x * _LN2),
    "log10": lambda g, x: g / (x * _LN10),
    "sin": lambda g, x: g * core.cos(x),
    "cos": lambda g, x: -g * core.sin(x),
    "tan": lambda g, y: g * (1 + y * y),
    "asin": lambda g, x: g / core.sqrt((1 - x) * (1 + x)),
    "acos": lambda g, x: -g / core.sqrt((1 - x) * (1 + x)),
    "atan": lambda g, x: g / (1 + x * x),
    "sinh": lambda g, x: g * core.cosh(x),
    "cosh": lambda g, x: g * core.sinh(x),
    "tanh": lambda g, y: g * (1 - y * y),
    "asinh": lambda g, x: g / (core.sqrt(1 + x * x) if is_complex(x) else core.hypot(x, 1)),
    "acosh": lambda g, x: g / (core.sqrt(x - 1) * core.sqrt(x + 1)),
    "atanh": lambda g, x: g / ((1 - x) * (1 + x)),
    "sigmoid": lambda g, y: g * (y * (1 - y)),
}


def _of_base(g: Any, a: Any, b: Any) -> Any:
    if type(b) in (int, float):
        return None if b == 0 else g if b == 1 else g * (b * (a if b == 2 else a ** (b - 1)))
    # Where the exponent is 0 so is the derivative, even at a base of 0.
    b = core.add(core.zeros((), dtype=g.dtype, device=g.device), b)
    return g * (b * core.pow(a, core.where((b == 0) & (a == 0), 1, b - 1)))


def _of_exponent(g: Any, a: Any, y: Any) -> Any:
    a = core.add(core.zeros((), dtype=g.dtype, device=g.device), a)
    return g * (y * core.log(core.where((a == 0) & core.isfinite(y), 1, a)))


def _of_extreme(loses: Function) -> tuple[Function, Function]:
    """At a tie each gets half."""

    def share(g: Any, own: Any, other: Any) -> Any:
        return core.where(loses(own, other), 0, core.where(core.equal(own, other), g / 2, g))

    return lambda g, a, b: share(g, a, b), lambda g, a, b: share(g, b, a)


def _of_present_extreme(wins: Function) -> tuple[Function, Function]:
    """At a tie the first gets all."""

    def is_first(a: Any, b: Any) -> Any:
        return core.logical_or(wins(a, b), core.isnan(b) if type(b) is core.Array else b != b)

    return (
        lambda g, a, b: core.where(is_first(a, b), g, 0),
        lambda g, a, b: core.where(is_first(a, b), 0, g),
    )


def _over_square(x: Any, a: Any, b: Any) -> Any:
    """x / (a * a + b * b), without overflow."""
    length = _nonzero(core.hypot(a, b))
    return x / length / length


def _quotient(a: Any, b: Any, rest: Any) -> Any:
    return core.round(core.divide(core.subtract(a, rest), b))


_BINARY: dict[str, tuple[Function | None, Function | None]] = {
    "add": (lambda g: g, lambda g: g),
    "subtract": (lambda g: g, lambda g: -g),
    "multiply": (lambda g, b: g * b, lambda g, a: g * a),
    "divide": (lambda g, b: g / b, lambda g, b, y: -(g / b) * y),
    "pow": (_of_base, _of_exponent),
    "remainder": (lambda g: g, lambda g, a, b: -g * core.floor_divide(a, b)),
    "fmod": (lambda g: g, lambda g, a, b, y: -g * _quotient(a, b, y)),
    "atan2": (
        lambda g, a, b: g * _over_square(b, a, b),
        lambda g, a, b: -g * _over_square(a, a, b),
    ),
    "hypot": (lambda g, a, y: g * (a / y), lambda g, b, y: g * (b / y)),
    "copysign": (lambda g, a, y: g * (core.sign(a) * core.sign(y)), None),
    "ldexp": (lambda g, b: core.ldexp(g, b), None),
    "nextafter": (lambda g: g, None),
    "heaviside": (None, lambda g, a: core.where(core.equal(a, 0), g, 0)),
    "maximum": _of_extreme(core.less),
    "minimum": _of_extreme(core.greater),
    "fmax": _of_present_extreme(core.greater_equal),
    "fmin": _of_present_extreme(core.less_equal),
    "logaddexp": (
        lambda g, a, b: g * core.sigmoid(core.subtract(a, b)),
        lambda g, a, b: g * core.sigmoid(core.subtract(b, a)),
    ),
    "logaddexp2": (
        lambda g, a, b: g * core.sigmoid(core.subtract(a, b) * _LN2),
        lambda g, a, b: g * core.sigmoid(core.subtract(b, a) * _LN2),
    ),
    "from_parts": (lambda g: core.real_part(g), lambda g: core.imag_part(g)),
}

for _name, _formula in _UNARY.items():
    formulas(_name, _formula)
for _name, _pair in _BINARY.items():
    formulas(_name, *_pair)


@rule("abs", "Array.__abs__")
def absolute(result: Any, x: Any) -> Partials:
    yield x, lambda g: g * core.sign(x)


@rule("sign")
def sign(y: Any, x: Any) -> Partials:
    def of_complex(g: Any) -> Any:
        """Only the part of g across the direction of x counts."""
        return y * core.from_parts(0, core.imag_part(g * conj(y)) / _nonzero(core.abs(x)))

    yield x, of_complex if is_complex(x) else None


@rule("conj")
def conjugate(result: Any, x: Any) -> Partials:
    yield x, conj


@rule("log")
def log(result: Any, x: Any, *, base: float | None = None) -> Partials:
    yield x, lambda g: g / conj(x if base is None else x * math.log(base))


@rule("where")
def where(result: Any, condition: Any, a: Any, b: Any) -> Partials:
    yield condition, None
    yield a, lambda g: core.where(condition, g, 0)
    yield b, lambda g: core.where(condition, 0, g)


@rule("clip")
def clip(result: Any, x: Any, min: Any = None, max: Any = None) -> Partials:
    low, high = -math.inf if min is None else min, math.inf if max is None else max

    def chosen(test: Callable[[], Any]) -> Function:
        return lambda g: core.where(test(), g, 0)

    # Bounds that cross give the upper one.
    yield x, chosen(lambda: core.greater_equal(x, low) & core.less_equal(x, high))
    yield min, chosen(lambda: core.less(x, low) & core.less_equal(low, high))
    yield max, chosen(lambda: core.greater(core.maximum(x, low), high))


@rule("relu")
def relu(y: Any, x: Any, *, negative_slope: Any = 0) -> Partials:
    if type(negative_slope) is int and negative_slope == 0:
        # The next layer saves the result in any case.
        yield x, lambda g: core.where(y <= 0, 0, g)
    else:
        yield x, lambda g: core.where(x > 0, g, g * negative_slope)


@rule("divmod")
def quotient_and_remainder(result: Any, a: Any, b: Any) -> Partials:
    quotient = result[0]
    yield a, lambda g: g[1]
    yield b, lambda g: None if g[1] is None else -g[1] * quotient


@rule("modf")
def modf(result: Any, x: Any) -> Partials:
    yield x, lambda g: g[0]


@rule("frexp")
def frexp(result: Any, x: Any) -> Partials:
    exponent = result[1]
    yield x, lambda g: core.ldexp(g[0], -exponent)


def reflected(apply: Function) -> Function:
    return lambda result, a, b: apply(result, b, a)


RULES["Array.__neg__"] = RULES["negative"]
for _operator, _name in {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "divide",
    "mod": "remainder",
    "pow": "pow",
}.items():
    RULES[f"Array.__{_operator}__"] = RULES[_name]
    RULES[f"Array.__r{_operator}__"] = reflected(RULES[_name])
