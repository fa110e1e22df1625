"""The table of operations. A new operation is one row here."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

import numkern as nk

from . import oracles
from .accuracy import DIVISION, EQUAL, EXACT, FUNCTION, GELU, POWER, PRODUCT, Accuracy, Summed
from .data import DTYPES, FLOATS, INTEGERS, ONE_OF_EACH_SIZE, SOME_DTYPES, operands, sample, uniform


@dataclass(frozen=True)
class Case:
    # The public name, then a variant after a dash if it has several rows.
    name: str
    reference: Callable
    # From a dtype to the positional arguments.
    arguments: Callable
    accuracy: Accuracy = EXACT
    dtypes: tuple = SOME_DTYPES
    options: dict = field(default_factory=dict)
    elementwise: bool = False
    takes_out: bool = True

    @property
    def public_name(self):
        return self.name.partition("-")[0]

    @property
    def usual_dtype(self):
        return "int32" if self.name.startswith(("bitwise", "gcd", "lcm")) else "float32"

    @property
    def function(self):
        return functools.reduce(getattr, self.public_name.split("."), nk)


def arrays(*shapes, then=()):
    return lambda dtype: (*(sample(s, dtype, seed) for seed, s in enumerate(shapes)), *then)


def factors(*shapes):
    """Mostly positive floats, so that no product's norm is small by cancellation."""

    def make(dtype):
        if np.dtype(dtype).kind != "f":
            return arrays(*shapes)(dtype)
        return tuple(uniform(-0.5, 1, shape, dtype, seed) for seed, shape in enumerate(shapes))

    return make


def powers(dtype):
    base, exponent = operands(dtype, dtype)
    return base, np.where(exponent < 0, ~exponent, exponent) if dtype in INTEGERS else exponent


def shifts(dtype):
    """Counts from the whole range, and then ones on both sides of every width."""
    x, count = operands(dtype, dtype)
    count[-100:] = np.arange(100)
    return x, count


def gelu_inputs(dtype):
    # The formula gives NaN at -inf and the limit is 0, and either is accepted elsewhere.
    (x,) = operands(dtype)
    return (np.where(x == -np.inf, x[-1], x),)


def near_one(dtype):
    return (
        uniform(0.7, 1.4, (5, 37), dtype) if dtype in FLOATS else sample((5, 37), dtype) | True,
    )


def unary(name, reference=None, accuracy=EXACT, dtypes=SOME_DTYPES, arguments=operands, **options):
    reference = reference or getattr(np, name)
    return Case(name, reference, arguments, accuracy, dtypes, options, elementwise=True)


def function(name, reference=None, **options):
    return unary(name, reference, FUNCTION, FLOATS, **options)


def binary(name, accuracy=EXACT, dtypes=SOME_DTYPES):
    return unary(name, None, accuracy, dtypes, lambda dtype: operands(dtype, dtype))


def reduction(name, accuracy=EQUAL, dtypes=SOME_DTYPES, reference=None, arguments=None):
    arguments = arguments or arrays((5, 37))
    return Case(name, reference or getattr(np, name), arguments, accuracy, dtypes, {"axis": 1})


def rearrangement(name, arguments, takes_out=False, **options):
    reference = getattr(np, name.partition("-")[0])
    return Case(name, reference, arguments, EXACT, ONE_OF_EACH_SIZE, options, takes_out=takes_out)


def with_bounds(dtype):
    return (*operands(dtype), *((-0.5, 1.5) if dtype in FLOATS else (1, 7)))


def with_condition(dtype):
    a, b = operands(dtype, dtype)
    return sample(a.shape, "bool"), a, b


def in_a_list(*shapes):
    return lambda dtype: (list(arrays(*shapes)(dtype)),)


def of_magnitudes(reference):
    return Summed(lambda _, *operands, **options: reference(*map(np.abs, operands), **options))


def softmax_scale(y, x, axis=-1):
    # Rounding x - max(x) changes its exponential in proportion to its size.
    return y * (1 + np.abs(oracles.shifted(x, axis)) / 32)


def softmax_backward_scale(_, dy, y, axis=-1):
    return np.abs(y) * (np.abs(dy) + np.abs(dy * y).sum(axis, keepdims=True))


RELATIVE = Summed(lambda result, *_, **__: np.abs(result))
EACH_FACTOR = Summed(
    lambda result, x, **_: np.abs(result) * (1 + x.size / max(result.size, 1) / 32)
)
LOGARITHM = Summed(lambda result, *_, **__: np.abs(result) + 1)
SOFTMAX = Summed(softmax_scale)

NUMBERS = SOME_DTYPES[1:]
FEW = ("bool", "int8", "uint64", *FLOATS)
WITH_FRACTIONS = ("int16", *FLOATS)
BITS = ("bool", "int8", "uint16", "int32", "uint64", "float32")
SHIFTS = ("bitwise_left_shift", "bitwise_right_shift")
BLOCK = arrays((3, 1, 5))
VECTOR = arrays(301)

ROWS = [
    *(unary(name, dtypes=DTYPES) for name in ("abs", "negative", "square")),
    unary("sign", accuracy=EQUAL),
    unary("sqrt", accuracy=DIVISION, dtypes=WITH_FRACTIONS),
    unary("reciprocal", oracles.reciprocal, DIVISION),
    *map(function, ("exp", "expm1", "log1p", "log2", "log10", "sin", "cos", "tan")),
    *map(function, ("asin", "acos", "atan", "sinh", "cosh", "tanh")),
    *map(function, ("asinh", "acosh", "atanh", "cbrt")),
    function("log", oracles.log),
    function("log-base", oracles.log, base=3),
    function("erf", oracles.erf),
    function("sigmoid", oracles.sigmoid),
    unary("gelu", oracles.gelu, GELU, FLOATS, gelu_inputs),
    unary("gelu-tanh", oracles.gelu, GELU, FLOATS, gelu_inputs, approximate="tanh"),
    *(unary(name, dtypes=WITH_FRACTIONS) for name in ("floor", "ceil", "round", "trunc")),
    *(unary(name, dtypes=WITH_FRACTIONS) for name in ("isnan", "isinf", "isfinite", "signbit")),
    unary("logical_not", dtypes=FEW),
    unary("bitwise_invert", dtypes=BITS),
    *(binary(name, dtypes=DTYPES) for name in ("add", "subtract", "multiply")),
    binary("divide", DIVISION, WITH_FRACTIONS),
    binary("floor_divide", DIVISION, DTYPES),
    binary("remainder", EXACT, DTYPES),
    binary("fmod", EXACT, DTYPES),
    binary("copysign", EXACT, FLOATS),
    unary("pow", None, POWER, SOME_DTYPES, powers),
    binary("atan2", FUNCTION, FLOATS),
    binary("hypot", FUNCTION, FLOATS),
    *(binary(name, EQUAL) for name in ("maximum", "minimum", "fmax", "fmin")),
    *map(binary, ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")),
    *(binary(name, dtypes=FEW) for name in ("logical_and", "logical_or", "logical_xor")),
    *(binary(name, dtypes=BITS) for name in ("bitwise_and", "bitwise_or", "bitwise_xor")),
    *(unary(name, dtypes=DTYPES, arguments=shifts) for name in SHIFTS),
    unary("bitwise_count", dtypes=BITS),
    *(binary(name, dtypes=BITS[1:]) for name in ("gcd", "lcm")),
    unary("ldexp", dtypes=FLOATS, arguments=lambda dtype: operands(dtype, "int8")),
    unary("spacing", dtypes=FLOATS),
    binary("nextafter", EQUAL, FLOATS),
    binary("heaviside", EXACT, FLOATS),
    *(binary(name, LOGARITHM, FLOATS) for name in ("logaddexp", "logaddexp2")),
    unary("where", arguments=with_condition),
    unary("clip", None, EQUAL, NUMBERS, with_bounds),
    unary("astype", oracles.astype, EXACT, FLOATS, lambda dtype: (*operands(dtype), np.int16)),
    unary("relu", oracles.relu, EQUAL, NUMBERS),
    unary("relu-leaky", oracles.relu, EQUAL, FLOATS, negative_slope=0.125),
    unary("relu_mask", oracles.relu_mask, EQUAL, WITH_FRACTIONS),
    unary("relu_mask-leaky", oracles.relu_mask, EQUAL, FLOATS, negative_slope=0.01),
    unary("clip_mask", oracles.clip_mask, EQUAL, WITH_FRACTIONS, with_bounds),
    reduction("sum", of_magnitudes(np.sum), DTYPES),
    reduction("cumulative_sum", of_magnitudes(np.cumulative_sum), DTYPES),
    reduction("prod", EACH_FACTOR, arguments=near_one),
    reduction("mean", of_magnitudes(np.mean), FEW),
    *(reduction(name, RELATIVE, WITH_FRACTIONS) for name in ("var", "std")),
    *map(reduction, ("max", "min", "argmax", "argmin")),
    *(reduction(name, dtypes=FEW, arguments=arrays((37, 2))) for name in ("any", "all")),
    reduction("logsumexp", LOGARITHM, FLOATS, oracles.logsumexp),
    Case("softmax", oracles.softmax, arrays((5, 37)), SOFTMAX, FLOATS),
    Case("log_softmax", oracles.log_softmax, arrays((5, 37)), LOGARITHM, FLOATS),
    Case(
        "softmax_backward",
        oracles.softmax_backward,
        arrays((5, 37), (5, 37)),
        Summed(softmax_backward_scale),
        FLOATS,
    ),
    Case("matmul", oracles.matmul, factors((2, 9, 21), (21, 19)), PRODUCT, (*INTEGERS, *FLOATS)),
    Case("blas.gemm", oracles.gemm, factors((9, 21), (21, 19)), PRODUCT, FLOATS),
    Case("blas.gemv", oracles.gemv, factors((9, 21), 21), PRODUCT, FLOATS),
    Case("blas.dot", np.dot, arrays(301, 301), of_magnitudes(np.dot), FLOATS),
    Case("blas.asum", lambda x: np.abs(x).sum(), VECTOR, RELATIVE, FLOATS),
    Case("blas.nrm2", oracles.nrm2, VECTOR, RELATIVE, FLOATS),
    Case("blas.max_idx", np.argmax, VECTOR, EXACT, FLOATS),
    Case("blas.iamax", lambda x: np.argmax(np.abs(x)), VECTOR, EXACT, FLOATS),
    rearrangement("reshape", arrays((3, 4, 5), then=[(6, -1)])),
    rearrangement("permute_dims", arrays((3, 4, 5), then=[(2, 0, 1)])),
    rearrangement("matrix_transpose", BLOCK),
    rearrangement("expand_dims", BLOCK, axis=-2),
    rearrangement("squeeze", BLOCK, axis=1),
    rearrangement("flip", BLOCK, axis=2),
    rearrangement("broadcast_to", arrays((3, 1, 5), then=[(2, 3, 4, 5)])),
    rearrangement("concat", in_a_list((3, 5), (3, 1), (3, 7)), True, axis=1),
    rearrangement("stack", in_a_list((3, 5), (3, 5)), True, axis=1),
    rearrangement("take", arrays((3, 7, 5), then=[np.array([6, -7, 2, 2])]), True, axis=1),
    rearrangement("pad", arrays((3, 5), then=[((1, 2), (7, 0))]), True),
    rearrangement("pad-reflect", arrays((3, 5), then=[((1, 2), (7, 0))]), True, mode="reflect"),
    rearrangement("roll", arrays((3, 5), then=[(1, -2)]), True, axis=(0, 1)),
    rearrangement("tril", arrays((2, 4, 5)), True, k=1),
    rearrangement("triu", arrays((2, 4, 5)), True, k=-1),
    rearrangement("copy", BLOCK, True),
    rearrangement("zeros_like", BLOCK),
    rearrangement("ones_like", BLOCK),
    rearrangement("full_like", arrays((3, 5), then=[7])),
]
CASES = {case.name: case for case in ROWS}
