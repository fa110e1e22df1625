"""The CPU's special paths, on both sides of the conditions that choose them."""

import operator

import numpy as np
import pytest
from support.compare import assert_same
from support.data import sample, whole_numbers

import numkern as nk

COMPARISONS = [operator.lt, operator.le, operator.gt, operator.ge, operator.ne]
# Each takes the module, a comparison and three arrays.
CHOICES = {
    "arrays": lambda xp, test, x, y, z: xp.where(test(x, y), z, x),
    "number first": lambda xp, test, x, y, z: xp.where(test(x, 0), 1.5, y),
    "number second": lambda xp, test, x, y, z: xp.where(test(1, y), x, -0.0),
    "within arithmetic": lambda xp, test, x, y, z: xp.where(test(x, y + z), x * 2, -z) - y,
    "nested": lambda xp, test, x, y, z: xp.where(test(x, y), xp.where(test(y, z), x, y), z),
    "across a call": lambda xp, test, x, y, z: xp.where(test(x, y), xp.floor(z), x),
    "used twice": lambda xp, test, x, y, z: xp.where(m := test(x, y), x, z) * xp.where(m, z, y),
    "also a bool": lambda xp, test, x, y, z: xp.where(m := test(x, y), x, z) + m,
    "also returned": lambda xp, test, x, y, z: (xp.where(m := test(x, y), x, z), m),
    "other dtype": lambda xp, test, x, y, z: xp.where(test(x, y), z.astype(np.float64), x),
    "by row": lambda xp, test, x, y, z: xp.where(test(x[:, :1], y[:, :1]), z, x),
    "broadcast": lambda xp, test, x, y, z: xp.where(test(x, y[:, :1]), z[:1], x[:, :1]),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("choice", CHOICES.values(), ids=CHOICES)
def test_choice_by_a_comparison(cpu, choice, dtype):
    values = np.array([-np.inf, -2, -0.0, 0, 1, 3, np.inf, np.nan], dtype)
    rng = np.random.default_rng(0)
    for test in COMPARISONS:
        compiled = nk.compile(lambda *arrays, test=test: choice(nk, test, *arrays))
        for shape in [(1, 1), (9, 3), (5, 61), (3, 1100)]:
            arrays = rng.choice(values, (3, *shape))
            with np.errstate(invalid="ignore"):
                expected = choice(np, test, *arrays)
            actual = compiled(*arrays)
            if not isinstance(expected, tuple):
                actual, expected = (actual,), (expected,)
            for got, want in zip(actual, expected, strict=True):
                assert_same(got, want, f"{test.__name__} on {shape}")


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("rows", [2, 7, 8, 9, 17, 128, 129])
def test_sums_of_short_columns(cpu, rows, dtype):
    for columns in (67, 256, 4099):
        x = whole_numbers((rows, columns)).astype(dtype)
        exact = x.astype(np.float64)
        assert_same(nk.sum(x, 0), exact.sum(0).astype(dtype))
        gated = nk.nn.linear_backward_bias(x, y=x[::-1], activation="relu")
        assert_same(gated, np.where(x[::-1] > 0, exact, 0).sum(0).astype(dtype))


def test_results_that_bypass_the_caches(cpu):
    x = sample((2051, 3083))
    assert_same(nk.copy(x.T, order="C"), x.T)
    assert_same(nk.negative(x), -x)
    assert_same(nk.add(x, x[:, :1]), x + x[:, :1])
    assert_same(nk.subtract(1, x[:, 1:]), 1 - x[:, 1:])
    out = np.zeros(x.size + 16, x.dtype)
    for start in (1, 7, 12):
        target = out[start : start + x.size].reshape(x.shape)
        assert_same(nk.add(x, start, out=target), x + start)
    assert not out[0]
    assert not out[12 + x.size :].any()
    expected = x * 3
    assert_same(nk.multiply(x, 3, out=x), expected)


def squares_of_near_ties():
    """Doubles whose roots lie as close as can be to the middle between two others."""
    for gap in range(-2047, 2048, 8):
        # An odd number whose square is `gap` above a multiple of 2^55, found bit by bit.
        root = 1
        for bit in range(3, 55):
            root += ((root * root - gap) >> bit & 1) << (bit - 1)
        yield float(max(root, 2**54 - root) ** 2)


def test_square_roots_round_correctly(cpu):
    ties = np.fromiter(squares_of_near_ties(), np.float64)
    scales = np.exp2([-1070.0, -1012, -1008, -1004, -106, 0, 914])
    edges = [0, -0.0, 5e-324, np.finfo(float).max, np.inf, -1, np.nan]
    hard = np.concatenate([np.outer(scales, ties).ravel(), edges])
    # One hard case can send its whole vector another way, so each also gets vectors to itself.
    for x in (hard, np.repeat(hard, 8), np.abs(sample(1 << 16, np.float64))):
        with np.errstate(invalid="ignore"):
            assert_same(nk.sqrt(x), np.sqrt(x))
