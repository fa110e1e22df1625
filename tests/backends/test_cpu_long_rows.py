"""The CPU's loops along rows: extremes and their places, sums of products, and running truths."""

import numpy as np
import pytest
from support.compare import assert_same
from support.data import whole_numbers
from support.graphs import threads

import numkern as nk

# On both sides of a vector, of a group of four and of a stretch of groups, in each set.
LENGTHS = [1, 3, 15, 16, 17, 63, 64, 65, 130, 257, 1016, 2033, 4065, 8127, 8129, 32_513, 70_001]
EXTREMES = ["max", "min", "argmax", "argmin"]


def places_in(length):
    return sorted({0, length // 3, max(length - 17, 0), max(length - 2, 0), length - 1})


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "uint64", "float32", "float64"])
@pytest.mark.parametrize("name", EXTREMES)
def test_the_first_of_tied_extremes(cpu, name, dtype):
    for length in LENGTHS:
        places = places_in(length)
        x = np.full((len(places) + 1, length), 5, dtype)
        for row, place in enumerate(places):
            x[row, place::7] = 9 if "max" in name else 1
        assert_same(getattr(nk, name)(x, axis=1), getattr(np, name)(x, axis=1), f"length {length}")


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", EXTREMES)
def test_nan_is_told_from_opposite_infinities(cpu, name, dtype):
    for length in LENGTHS:
        places = places_in(length)
        x = np.tile(np.resize([1, np.inf, -np.inf], length).astype(dtype), (len(places) + 1, 1))
        for row, place in enumerate(places):
            x[row, place::11] = np.nan
        assert_same(getattr(nk, name)(x, axis=1), getattr(np, name)(x, axis=1), f"length {length}")


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("name", EXTREMES)
def test_a_search_that_ends_at_a_nan(cpu, name, count):
    for place in places_in(600 * 700):
        x = whole_numbers((600, 700))
        x.reshape(-1)[place::100_003] = np.nan
        with threads(count):
            for view in (x, x[:, :300], x[:, 1:], x.reshape(2, -1)[:, ::2]):
                assert_same(getattr(nk, name)(view), getattr(np, name)(view), f"place {place}")


def factors(shape, dtype, seed):
    """So small that every sum is exact."""
    parts = np.random.default_rng(seed).integers(-2, 3, (2, *shape))
    return (parts[0] + 1j * parts[1] if "complex" in dtype else parts[0]).astype(dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
def test_sums_of_products(cpu, dtype):
    def formulas(a, b):
        pairs = [(a, b), (a.conj(), b), (a, b.conj()), (a.conj(), b.conj()), (-a, b), (a, b[:1])]
        return [(x * y).sum(-1) for x, y in pairs] + [np.square(a).mean(-1), (a * b).sum(0)]

    compiled = nk.compile(formulas, strict=True)
    for length in (63, 64, 77, 1025, 4099, 40_001):
        for step in (1, 2, -3):
            a, b = (factors((3, length * abs(step)), dtype, seed)[:, ::step] for seed in (0, 1))
            x, y = nk.asarray(a), nk.asarray(b)
            np.testing.assert_array_equal(np.vecdot(x, y), np.vecdot(a, b))
            np.testing.assert_array_equal(np.vdot(x[0], y[1].copy()), np.vdot(a[0], b[1]))
            np.testing.assert_array_equal(x[0] @ y[1], a[0] @ b[1])
            if length in (77, 4099):
                for got, expected in zip(compiled(a, b), formulas(a, b), strict=True):
                    np.testing.assert_allclose(got, expected, rtol=1e-6)


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_long_sums_of_products_are_accurate_and_repeat(cpu, dtype):
    x = np.full(2**21 + 5, 0.1 + 0.3j if "complex" in dtype else 0.1, dtype)
    for view in (x, x[::2]):
        results = set()
        for count in (1, 2, 5):
            with threads(count):
                results.add(nk.vecdot(view[None], view[None]).item())
        assert len(results) == 1
        assert results.pop() == pytest.approx(view.size * abs(complex(x[0])) ** 2, rel=1e-6)


@pytest.mark.parametrize("ufunc", [np.logical_or, np.logical_and, np.maximum, np.minimum])
def test_running_truths(cpu, ufunc):
    for shape in [(9000,), (140, 65), (2, 3, 2000)]:
        for share in (0, 0.001, 0.999, 1):
            x = np.random.default_rng(0).random(shape) < share
            ours = nk.asarray((x.view(np.uint8) * 77).view(bool))
            assert_same(ufunc.accumulate(ours, -1), ufunc.accumulate(x, -1))
            assert_same(ufunc.accumulate(ours.T, 0), ufunc.accumulate(x.T, 0))
            assert_same(ufunc.accumulate(ours, -1, out=ours), ufunc.accumulate(x, -1))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "float32"])
def test_a_lone_thread_takes_longer_arrays_at_once(cpu, dtype):
    a, b = (factors((70_001,), "int8", seed).astype(dtype) for seed in (0, 1))
    with threads(1):
        x, y = nk.asarray(a), nk.asarray(b)
        for ufunc in (np.add, np.multiply, np.less, np.maximum, np.logical_xor):
            assert_same(ufunc(x, y), ufunc(a, b))
        assert_same(x > 1, a > 1)
        assert_same(x.astype("int16"), a.astype("int16"))
        assert_same(np.count_nonzero(x), np.int64(np.count_nonzero(a)))
        x[...] = 1
    assert (a == 1).all()
