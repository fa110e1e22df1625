"""Error bounds of the elementwise functions, over the whole range of each float dtype."""

import numpy as np
import pytest
from support.cases import CASES
from support.check import check
from support.compare import assert_same
from support.data import every_float16, random_bits, uniform
from support.layouts import fetch, put

import numkern as nk
from numkern._core import table_arities

ON_INTEGERS = ("bitwise", "gcd", "lcm", "ldexp")
ON_FLOATS = {name: n for name, n in table_arities.items() if not name.startswith(ON_INTEGERS)}
UNARY = [name for name, n in ON_FLOATS.items() if n == 1] + ["log", "log-base", "gelu", "gelu-tanh"]
BINARY = [name for name, n in ON_FLOATS.items() if n == 2]
# Values in each part of a sweep. The float64 oracles are much slower.
COUNT = {"float16": 8000, "float32": 8000, "float64": 1500}


def neighbours(values, dtype):
    values = np.asarray(values).astype(dtype)
    return np.concatenate([np.nextafter(values, -np.inf), values, np.nextafter(values, np.inf)])


def sweep(dtype):
    if dtype == "float16":
        return every_float16()
    count, info = COUNT[dtype], np.finfo(dtype)
    overflow, underflow = np.log(info.max), np.log(info.smallest_subnormal)
    sizes = np.concatenate(
        [
            uniform(0, 1, count // 2, dtype),
            uniform(0, 10, count // 2, dtype, seed=1),
            uniform(0, 2 - underflow, count // 2, dtype, seed=2),
            uniform(overflow - 1, overflow + 1, 100, dtype),
            np.exp2(uniform(-info.nmant - 4, info.nmant + 4, count // 2, dtype, seed=3)),
            # Near 1, the zeros of sine and cosine, and the ties of rounding.
            1 + np.exp2(uniform(-info.nmant, 0, 200, dtype)),
            1 - np.exp2(uniform(-info.nmant, 0, 200, dtype)),
            neighbours(np.unique(np.geomspace(1, 1e9, 200).round()) * np.pi / 2, dtype),
            neighbours([0.5, 1.5, 2.5, 2.0**info.nmant - 0.5, overflow, -underflow], dtype),
            uniform(0, 4, 100, dtype) * info.tiny,
        ]
    )
    return np.concatenate([random_bits(count, dtype), sizes, -sizes])


@pytest.mark.parametrize("dtype", COUNT)
@pytest.mark.parametrize("name", UNARY)
def test_unary_sweep(device, name, dtype):
    x = sweep(dtype)
    if name.startswith("gelu"):
        x = x[x != -np.inf]
    check(name, device, x, **CASES[name].options)


@pytest.mark.parametrize("dtype", COUNT)
@pytest.mark.parametrize("name", BINARY)
def test_binary_sweep(device, name, dtype):
    count = COUNT[dtype]
    a = np.concatenate([random_bits(count, dtype), uniform(-100, 100, count, dtype)])
    b = np.concatenate([random_bits(count, dtype, seed=1), uniform(-9, 9, count, dtype, seed=1)])
    check(name, device, a, b)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_pow_with_results_of_every_size(device, dtype):
    count, info = COUNT[dtype], np.finfo(dtype)
    near_one = 1 + uniform(-1, 1, count, dtype) * np.exp2(uniform(-20, 0, count, dtype, seed=1))
    base = np.concatenate([np.abs(random_bits(count, dtype)), near_one])
    result_exponent = uniform(info.minexp - info.nmant - 2, info.maxexp + 2, base.size, dtype, 2)
    with np.errstate(all="ignore"):
        exponent = result_exponent / np.log2(base)
    check("pow", device, base, exponent)
    check("pow", device, -base, np.rint(exponent))


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, -1, -2, 0.5, -0.5, 7, 2.5])
def test_pow_with_a_scalar_exponent(device, exponent):
    x = np.concatenate([sweep("float32")[::8], np.float32([0, -0.0, np.inf, np.nan])])
    check("pow", device, x, exponent)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_pow_keeps_its_sign_when_it_underflows(device, dtype):
    exponents = np.arange(21, 58, dtype=dtype)
    bases = put(np.full_like(exponents, -1e-20), device)
    got = fetch(nk.pow(bases, put(exponents, device)))
    assert not got.any()
    assert_same(np.signbit(got), exponents % 2 == 1)
    assert np.signbit(fetch(bases**21)).all()


@pytest.mark.parametrize("base", [2, 10, 0.5, 1.001, 1e30])
def test_log_to_a_base(device, base):
    check("log", device, sweep("float32")[::8], base=base)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["fmod", "remainder", "floor_divide"])
def test_quotients_of_every_size_beside_whole_numbers(device, name, dtype):
    count, info = COUNT[dtype], np.finfo(dtype)
    divisors = uniform(-9, 9, count, dtype)
    quotients = np.rint(np.exp2(uniform(0, info.nmant + 3, count, dtype, seed=1)))
    if name == "floor_divide":
        quotients = np.minimum(quotients, 2.0 ** (info.nmant - 3))
    check(name, device, neighbours(quotients * divisors, dtype), np.tile(divisors, 3))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_exp2(device, dtype):
    info = np.finfo(dtype)
    whole = np.arange(info.minexp, info.maxexp, dtype=dtype)
    exact = np.append(whole, np.array([info.maxexp, 2500, -2500, np.inf, -np.inf, np.nan], dtype))
    with np.errstate(over="ignore"):
        expected = np.exp2(exact.astype(np.longdouble)).astype(dtype)
    assert_same(nk.exp2(put(exact, device)), expected)
    x = np.append(uniform(whole[0], whole[-1], 4000, dtype), uniform(-1, 1, 4000, dtype))
    error = np.abs(nk.exp2(put(x, device)).numpy() - np.exp2(x.astype(np.longdouble)))
    assert (error <= 4 * np.spacing(np.exp2(x))).all()
