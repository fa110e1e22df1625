"""The CPU computes integers of one and two bytes in their own width, with the same results."""

import itertools
import operator

import numpy as np
import pytest
from support.compare import assert_same

import numkern as nk

NARROW = [np.uint8, np.int8, np.uint16, np.int16]
# On both sides of each vector's width, and of a block's.
LENGTHS = [1, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 129, 2049, 4111]
COMPARISONS = [operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne]
CHAINS = {
    "wrapping": lambda x, y: (x + y) * x - np.square(y) + -x * 3,
    "bitwise": lambda x, y: (~x & y) ^ (x | 5),
    "shifts": lambda x, y: [x << y, x >> y, (x + 1 << (y & 15)) >> 3, 77 >> y, np.bitwise_count(x)],
    "order": lambda x, y: np.maximum(x + y, 7) - np.minimum(x, y) + np.minimum(100, y),
    "clipping": lambda x, y: [np.clip(x, 9, 80), np.clip(x, y, 100) > 50, np.clip(x, 3, y) >> 1],
    "comparisons": lambda x, y: [test(x + 1, y) for test in COMPARISONS],
    "choice": lambda x, y: np.where((x > 3) ^ ~(y == x), x - y, 9) + np.where(x < y, 1, y),
    "wide steps between": lambda x, y: (x * y) // 7 + abs(x - y) % 5,
    "widened after wrapping": lambda x, y: [(x + y).astype(t) * 3 for t in [*NARROW, "i8", "f4"]],
    "widened first": lambda x, y: (x.astype("i4") * y + 70000, (x.astype("u4") - 9).astype("i1")),
    "unsigned words": lambda x, y: x.astype("u4") < y.astype("u4"),
    "bools": lambda x, y: (x > y).astype(x.dtype) + (x != 0) + (x + y).astype(bool),
    "sum": lambda x, y: ((x + y) * (x < 9)).sum(),
}


def values(dtype, shape, seed=0):
    """The dtype's ends and small numbers, among others."""
    rng, limits = np.random.default_rng(seed), np.iinfo(dtype)
    common = np.array([limits.min, limits.max, 0, 1, 2, 3, 7], dtype)
    spread = rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    return np.where(rng.random(shape) < 0.5, rng.choice(common, shape), spread)


def check(function, *arguments):
    got, expected = nk.compile(function, strict=True)(*arguments), function(*arguments)
    if not isinstance(expected, list | tuple):
        got, expected = [got], [expected]
    for ours, theirs in zip(got, expected, strict=True):
        assert_same(ours, theirs, f"shape {arguments[0].shape}")


@pytest.mark.parametrize("dtype", NARROW)
@pytest.mark.parametrize("chain", CHAINS.values(), ids=CHAINS)
def test_chains(cpu, chain, dtype):
    for length in LENGTHS:
        check(chain, values(dtype, length), values(dtype, length, seed=1))
    x = values(dtype, (5, 203))
    for y in (x[::-1], x[:, :1], x[0], x[:, ::-1]):
        check(chain, x, y)


@pytest.mark.parametrize(("first", "second"), list(itertools.permutations(NARROW, 2)))
def test_mixed_dtypes(cpu, first, second):
    for name in ("wrapping", "shifts", "order", "comparisons", "widened after wrapping"):
        check(CHAINS[name], values(first, 203), values(second, 203, seed=1))


@pytest.mark.parametrize("dtype", NARROW)
@pytest.mark.parametrize("number", [-65536, -32769, -129, -1, 0, 3, 128, 256, 259, 32768, 65539])
def test_a_scalar_may_lie_outside_the_narrow_range(cpu, dtype, number):
    def function(x):
        wide = x.astype(np.int32)
        tests = [test(*pair) for test in COMPARISONS for pair in [(wide, number), (number, wide)]]
        bounded = [np.maximum(wide, number), np.minimum(number, wide)]
        bounded += [wide << number, wide >> number]
        return tests + [y.astype(dtype) for y in bounded]

    check(function, values(dtype, 131))


@pytest.mark.parametrize("dtype", NARROW)
def test_in_place_each_element_changes_once_and_no_other(cpu, dtype):
    for length in LENGTHS:
        x = values(dtype, length + 2)
        expected = x.copy()
        expected[1:-1] += 3
        nk.add(x[1:-1], 3, out=x[1:-1])
        assert_same(x, expected)


def test_any_byte_but_zero_is_true(cpu):
    for length in LENGTHS:
        x = values(np.uint8, length)
        counted = nk.compile(lambda flags, x: flags + x)(x.view(bool), x)
        assert_same(counted, (x != 0) + x)
