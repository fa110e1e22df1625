"""Values for which the CPU's vector arithmetic takes a way of its own."""

import numpy as np
import pytest
from support import oracles
from support.compare import assert_same

import numkern as nk

INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
FLOATS = [np.float32, np.float64]
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def integers(dtype, seed=0):
    """The ends, the neighbours of each power of two, and numbers of every size."""
    limits = np.iinfo(dtype)
    near = [sign * 2**n + step for sign in (1, -1) for n in range(65) for step in (-1, 0, 1)]
    rng = np.random.default_rng(seed)
    spread = rng.integers(limits.min, limits.max, 300, dtype)
    spread >>= rng.integers(0, limits.bits, 300, dtype)
    return np.append(np.array([n for n in near if limits.min <= n <= limits.max], dtype), spread)


def floats(dtype, count, seed=0):
    """Of every exponent, subnormals too."""
    bits = np.random.default_rng(seed).bytes(count * np.dtype(dtype).itemsize)
    tiny = np.finfo(dtype).smallest_subnormal
    special = [0, -0.0, np.inf, -np.inf, np.nan, tiny, -3 * tiny, np.finfo(dtype).max]
    return np.append(np.frombuffer(bits, dtype), np.array(special, dtype))


def ulps(got, expected):
    return np.abs(got - expected) / np.spacing(np.abs(expected).astype(got.dtype))


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
@pytest.mark.parametrize("name", ["floor_divide", "remainder", "fmod"])
def test_integer_division(cpu, name, dtype):
    ours, theirs = getattr(nk, name), getattr(np, name)
    x = integers(dtype)
    for divisor in integers(dtype, seed=1)[:-250]:
        assert_same(ours(x, divisor), theirs(x, divisor), f"by {divisor}")
    for length in (1, 7, 31, 33, 63, 65):
        part = x[:length].copy()
        assert_same(ours(part, 7, out=part), theirs(x[:length], 7))
    assert_same(ours(x, x[:, None]), theirs(x, x[:, None]))
    assert_same(ours(x[:, None], x), theirs(x[:, None], x))


@pytest.mark.parametrize("dtype", INTEGERS[:2] + INTEGERS[4:6], ids=str)
@pytest.mark.parametrize("number", [-(2**31), -65536, -300, -1, 0, 1, 255, 256, 65535, 70000])
def test_a_divisor_may_lie_outside_the_narrow_range(cpu, dtype, number):
    def function(x):
        wide = x.astype(np.int32)
        results = [wide // number, wide % number, abs(wide), np.sign(wide)]
        return [y.astype(f"{kind}{x.itemsize}") for y in results for kind in "iu"]

    x = integers(dtype)
    for got, expected in zip(nk.compile(function, strict=True)(x), function(x), strict=True):
        assert_same(got, expected)


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_functions_of_integers(cpu, dtype):
    x = integers(dtype)
    exponents = np.abs(x[::-1] // 2)
    for function in (np.abs, np.sign, np.bitwise_count, lambda x: x**3, lambda x: x**exponents):
        assert_same(np.asarray(function(nk.asarray(x))), function(x))
    assert_same(nk.astype(x, np.float16), x.astype(np.float16))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ["fmod", "remainder"])
def test_remainders_of_huge_quotients_are_exact(cpu, name, dtype):
    x, y = floats(dtype, 150)[:, None], floats(dtype, 150, seed=1)
    assert_same(getattr(nk, name)(x, y), getattr(np, name)(x, y))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_huge_angles(cpu, name, dtype):
    # Of all floats, these lie nearest to a multiple of pi / 2.
    nearest = 16367173 * 2.0**72 if dtype == np.float32 else 6381956970095103 * 2.0**797
    around_limits = [limit * (1 + np.arange(-4, 5) * 2.0**-23) for limit in (2.0**17, 2.0**40)]
    x = np.concatenate([floats(dtype, 20000), [nearest, -2 * nearest], *around_limits], dtype=dtype)
    # Beside the poles and zeros, up to the largest angle that three parts of pi reduce.
    quarters = np.geomspace(2.0**10, 2.0**41, 5000).round().astype(np.longdouble)
    x = np.append(x, (quarters * np.arccos(np.longdouble(0))).astype(dtype))
    got, expected = getattr(nk, name)(x), getattr(np, name)(x.astype(np.longdouble))
    assert_same(np.isnan(got), ~np.isfinite(x))
    assert ulps(got, expected)[np.isfinite(x)].max() <= 4
    assert_same(getattr(nk, name)(x[::-1])[::-1], got)


@pytest.mark.parametrize("dtype", FLOATS)
def test_tiny_arguments(cpu, dtype):
    x = np.geomspace(float(np.finfo(dtype).smallest_subnormal), 2.0**-28, 999).astype(dtype)
    tiny = x[x < np.finfo(dtype).eps / 32]
    beside_others = np.stack([-tiny, np.full_like(tiny, 0.5)], 1)
    for name in ("sin", "tan", "asin", "atan", "sinh", "tanh", "asinh", "atanh", "expm1", "log1p"):
        assert_same(getattr(nk, name)(-tiny), -tiny, name)
        assert_same(getattr(nk, name)(beside_others)[:, 0], -tiny, name)
    assert ulps(nk.log(x), np.log(x.astype(np.longdouble))).max() <= 2


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("base", [2, 10, 0.3, -2, 0, np.inf, np.nan])
def test_one_base_gives_the_bits_of_many(cpu, dtype, base):
    y = np.append(floats(dtype, 99), np.arange(-40, 40, 0.5, dtype))
    assert_same(nk.pow(base, y), nk.pow(np.full_like(y, base), y))


@pytest.mark.parametrize("dtype", FLOATS)
def test_parts_of_floats(cpu, dtype):
    x = floats(dtype, 999)
    for got, expected in zip(nk.frexp(x), oracles.frexp(x), strict=True):
        assert_same(got, expected)
    powers = np.arange(x.size, dtype=np.int32) % 600 - 300
    assert_same(nk.ldexp(x, powers), np.ldexp(x, powers))


def test_every_float16_keeps_all_but_its_sign(cpu):
    x = np.arange(2**16, dtype=np.uint16).view(np.float16)
    for part in (x, x[:5], x[-37:]):
        assert nk.abs(part).tobytes() == np.abs(part).tobytes()
        assert nk.negative(part).tobytes() == np.negative(part).tobytes()


@pytest.mark.parametrize("length", [1, 15, 17, 63, 65, 4111])
def test_logic_takes_any_byte_but_zero_for_true(cpu, length):
    x, y = np.random.default_rng(0).choice(np.uint8([0, 0, 0, 1, 2, 128, 255]), (2, length))

    def function(a, b, v):
        mixed = np.where(a & (v > 9), v, 0)
        return [a & b, a | b, a ^ b, ~a, a == b, a ^ b[0], a.astype(np.int8), mixed]

    v = np.arange(length, dtype=np.float32)
    for form in (lambda *arrays: function(*map(nk.asarray, arrays)), nk.compile(function)):
        results = form(x.view(bool), y.view(bool), v)
        for got, expected in zip(results, function(x != 0, y != 0, v), strict=True):
            assert np.asarray(got).tobytes() == expected.tobytes()
