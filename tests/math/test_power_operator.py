"""The shortcuts of the `**` operator, which np.power does not always take."""

import operator

import numpy as np
import pytest
from support.compare import assert_same, mismatches, report
from support.data import FLOATS
from support.layouts import fetch, put

import numkern as nk

LENGTHS = (1, 7, 17, 255, 257, 1025)
# Their roots and reciprocals are exact.
BASES = [-np.inf, -0.0, 0, np.inf, np.nan, -4, 4, 0.25, 1]


def assert_same_with_signs(got, expected, what):
    assert_same(got, expected, what)
    got = fetch(got)
    report(what, mismatches(got, expected, signed_zeros=True), got, expected)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("exponent", "shortcut"), [(0.5, np.sqrt), (-1, np.reciprocal), (2, np.square)]
)
@pytest.mark.parametrize("power", [operator.pow, operator.ipow])
@np.errstate(all="ignore")
def test_floats(device, dtype, exponent, shortcut, power):
    ways = {
        "eager": lambda x: power(x, exponent),
        "constant": nk.compile(lambda x: power(x, exponent)),
        "argument": lambda x: nk.compile(lambda x, exponent: power(x, exponent))(x, exponent),
    }
    for length in LENGTHS:
        values = np.resize(np.array(BASES, dtype), length)
        for way, function in ways.items():
            x = put(values, device)
            assert_same_with_signs(function(x), shortcut(values), f"{way}, length {length}")
            assert_same(x, shortcut(values) if power is operator.ipow else values)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "float16", "float32"])
@pytest.mark.parametrize("exponent", [2, 2.0, 0.5, -1.0, True, np.int64(2), np.float32(0.5)])
def test_result_dtype(device, dtype, exponent):
    for function in (lambda x: x**exponent, nk.compile(lambda x: x**exponent)):
        for length in LENGTHS:
            x = np.resize(np.array([1, 4], dtype), length)
            assert_same(function(put(x, device)), x**exponent)


def test_bools_squared(device):
    x = put([True, False], device)
    assert_same(x**2, np.int8([1, 0]))
    assert_same(nk.pow(x, 2), np.int64([1, 0]))
    with pytest.raises(TypeError, match=r"pow.*int8.*bool"):
        x **= 2


def test_integers_have_no_reciprocal(device):
    with pytest.raises(ValueError, match="negative power"):
        put(np.int32([1, 2]), device) ** -1


def test_numpy_scalar_as_exponent(device):
    x = put(np.float16([-np.inf]), device)
    assert_same(x ** np.float32(0.5), np.float32([np.nan]))
    assert_same(x ** np.float16(0.5), np.float16([np.inf]))


def test_exponent_may_change_between_calls(device):
    power, x = nk.compile(lambda x, exponent: x**exponent), put(np.float32([-np.inf]), device)
    for exponent, expected in [(1.5, np.inf), (0.5, np.nan), (2.5, np.inf)]:
        assert_same(power(x, exponent), np.float32([expected]))


def test_scalars_and_the_function_take_no_shortcut(device):
    x = np.float32([-np.inf])
    assert nk.compile(lambda x: x.sum() ** 0.5, device=device)(x) == np.inf
    assert_same(nk.pow(put(x, device), 0.5), np.float32([np.inf]))
