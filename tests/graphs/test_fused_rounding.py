"""Fused code rounds as its operations do one by one, where algebra would give another answer."""

import numpy as np
import pytest
from support.compare import assert_same, mismatches, report
from support.data import FLOATS
from support.layouts import fetch, put

import numkern as nk

# The last is long enough for wgpu's kernels to take several elements in each thread.
LENGTHS = (1, 7, 17, 255, 257, 1025, 4099)

each_float = pytest.mark.parametrize("dtype", FLOATS)


def anchor(x):
    """A number whose last place is 1, so that adding it rounds: 12582912 in float32."""
    return 1.5 * 2.0 ** np.finfo(x.dtype).nmant


def kahan_error(x, y):
    """What Kahan's summation of x, y, y and y has lost."""
    total, lost = x, x * 0
    for _ in range(3):
        term = y - lost
        larger = total + term
        lost = (larger - total) - term
        total = larger
    return lost


def two_sum_error(x, y):
    total = x + y
    share = total - x
    return (x - (total - share)) + (y - share)


# No product here is rounded and then added, so a fused multiply-add would change nothing.
FORMULAS = {
    "(x + y) - y": lambda x, y: (x + y) - y,
    "(x - y) + y": lambda x, y: (x - y) + y,
    "(x + anchor) - anchor": lambda x, y: (x + anchor(x)) - anchor(x),
    "-(x + y) + y": lambda x, y: -(x + y) + y,
    "x - x": lambda x, y: x - x,
    "x + -x": lambda x, y: x + -x,
    "(x + y) - (y + x)": lambda x, y: (x + y) - (y + x),
    "x * 0": lambda x, y: x * 0,
    "x * mask": lambda x, y: x * (y > 1),
    "x / x": lambda x, y: x / x,
    "x // x": lambda x, y: x // x,
    "x % x": lambda x, y: x % x,
    "x != x": lambda x, y: (x != x).astype(x.dtype),
    "x >= x": lambda x, y: (x >= x).astype(x.dtype),
    "x * 4 * 0.25": lambda x, y: x * 4 * 0.25,
    "x * 4 / 4": lambda x, y: x * 4 / 4,
    "where(x < y, x, y)": lambda x, y: np.where(x < y, x, y),
    "where(y > 1, x, y) - x": lambda x, y: np.where(y > 1, x, y) - x,
    "narrowed and widened": lambda x, y: (x + y).astype("float32").astype(x.dtype) - y,
    "kahan": kahan_error,
    "two-sum": two_sum_error,
}

each_formula = pytest.mark.parametrize("formula", FORMULAS.values(), ids=FORMULAS)


def pairs(dtype):
    """Every pair of some awkward values."""
    info = np.finfo(dtype)
    values = np.array(
        [1.3, np.nan, 2.0 ** (info.nmant + 2), np.inf, -np.inf, 0, -0.7, 3, info.max / 2], dtype
    )
    return [grid.ravel() for grid in np.meshgrid(values, values, indexing="ij")]


@each_float
@each_formula
@np.errstate(all="ignore")
def test_map(device, formula, dtype):
    compiled = nk.compile(formula)
    for length in LENGTHS:
        x, y = (np.resize(values, length) for values in pairs(dtype))
        expected = formula(x, y)
        for way, function in [("eager", formula), ("compiled", compiled)]:
            got = fetch(function(put(x, device), put(y, device)))
            report(f"{way}, {length}", mismatches(got, expected), got, expected, inputs=(x, y))


@each_float
@each_formula
@np.errstate(all="ignore")
def test_elements_of_a_reduction(device, formula, dtype):
    total = nk.compile(lambda x, y, mask: np.where(mask, formula(x, y), 0).sum(axis=1))
    for length in (3, 257):
        x, y = (np.repeat(values[:, None], length, axis=1) for values in pairs(dtype))
        # A sum with one term in each row is exact in any order.
        mask = np.arange(length) == np.arange(len(x))[:, None] % length
        got = total(*(put(values, device) for values in (x, y, mask)))
        assert_same(got, formula(*pairs(dtype)), f"length {length}")


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_sum_of_rounded_values(device, dtype):
    total = nk.compile(lambda x: ((x + anchor(x)) - anchor(x)).sum())
    for length in LENGTHS:
        assert total(put(np.full(length, 1.3, dtype), device)).item() == length


def test_bias_is_added_to_the_finished_product(device):
    layer = nk.compile(lambda a, b, bias: a @ b + bias)
    for size in (2, 17, 130):
        # Each term alone would be lost beside the bias.
        a, b = np.full((size, 4), 0.25, np.float32), np.ones((4, size), np.float32)
        bias = np.full(size, 12582912, np.float32)
        got = layer(*(put(x, device) for x in (a, b, bias)))
        assert_same(got, np.full((size, size), 12582913, np.float32))
