"""The special functions against mpmath, and the exact ufuncs against NumPy, bit for bit."""

import functools

import mpmath
import numpy as np
import pytest
import scipy.special
from support import oracles
from support.compare import assert_same, mismatches, report, ulp, wider
from support.data import DTYPES, FLOATS, edge_values, every_float16, operands, random_bits, uniform
from support.layouts import fetch, put

import numkern as nk
from numkern._dispatch.ufuncs import DIRECT

WIDE_FLOATS = ("float32", "float64")
COUNT = 120


def near(point, dtype, widest=-1):
    """Both sides of the point, at distances of every size."""
    gaps = np.exp2(uniform(-np.finfo(dtype).nmant - 1, widest, COUNT // 3, dtype))
    return np.concatenate([point - gaps, point + gaps])


def of_every_size(dtype, largest=None):
    """Positive, and subnormal too."""
    info = np.finfo(dtype)
    x = np.abs(np.concatenate([random_bits(COUNT, dtype), uniform(0, 2, 9, dtype) * info.tiny]))
    return x[x < (largest or np.inf)]


def gaussian_points(dtype, width):
    end = width * np.sqrt(-np.log(np.finfo(dtype).smallest_subnormal))
    ranges = [(0, 1), (1, 6), (6, end), (0.9 * end, 1.01 * end)]
    x = np.concatenate([*(uniform(*r, COUNT, dtype) for r in ranges), of_every_size(dtype, 1)])
    return np.concatenate([x, -x])


def erfinv_points(dtype):
    x = np.concatenate([uniform(-1, 1, COUNT, dtype), near(1, dtype), near(-1, dtype, -4)])
    return np.concatenate(
        [x[abs(x) < 1], of_every_size(dtype, 1), [np.nextafter(x.dtype.type(1), 0)]]
    )


def gammaln_points(dtype):
    ranges = [(0, 1), (1, 3), (3, 10), (10, 300), (-1, 0), (-9, -1), (-300, -9), (-1e6, -300)]
    # The zeros, where the regions meet, and some poles.
    points = [1, 2, -2.4570247382208006, -2.7476826467274127, 8, -8, -1, -3, -20]
    parts = [*(uniform(*r, COUNT, dtype) for r in ranges), *(near(p, dtype) for p in points)]
    x = np.concatenate([*parts, of_every_size(dtype), -of_every_size(dtype, 1)])
    return x[(x > 0) | (x != np.round(x))]


def logit_points(dtype):
    parts = [uniform(0, 1, COUNT, dtype), near(0.5, dtype), near(1, dtype), of_every_size(dtype)]
    x = np.concatenate(parts)
    return x[(x > 0) & (x < 1)]


def i0_points(dtype):
    end = np.log(np.finfo(dtype).max)
    ranges = [(-8, 8), (8, 20), (-end, -20), (end - 1, end + 6)]
    parts = [uniform(*r, COUNT, dtype) for r in ranges]
    return np.concatenate([*parts, near(8, dtype), of_every_size(dtype, 1)])


def log_of_gamma(x):
    return mpmath.loggamma(x).real


# For each function: its true value, the points to try, and its bounds in ULP, native and on wgpu.
SPECIAL = {
    scipy.special.erfc: (mpmath.erfc, lambda dtype: gaussian_points(dtype, 1), 8, 16),
    scipy.special.ndtr: (mpmath.ncdf, lambda dtype: gaussian_points(dtype, 2**0.5), 8, 16),
    scipy.special.erfinv: (mpmath.erfinv, erfinv_points, 8, 16),
    scipy.special.gammaln: (log_of_gamma, gammaln_points, 8, 16),
    scipy.special.logit: (lambda p: mpmath.log(p / (1 - p)), logit_points, 4, 16),
    np.i0: (lambda x: mpmath.besseli(0, x), i0_points, 8, 16),
}


def true_values(function, *points):
    with mpmath.workprec(130):
        values = [function(*map(mpmath.mpf, map(float, x))) for x in zip(*points, strict=True)]
        return np.array([np.longdouble(mpmath.nstr(value, 22)) for value in values])


@functools.cache
def points_and_values(function, dtype):
    reference, points, *_ = SPECIAL[function]
    x = points(dtype).astype(dtype)
    return x, true_values(reference, x)


def assert_within(got, expected, allowed, device, what, *inputs):
    got, tiny = fetch(got), np.finfo(inputs[0].dtype).tiny
    assert got.dtype == inputs[0].dtype
    wrong = mismatches(got, expected, allowed)
    if device == "wgpu":
        # Subnormals may flush to zero.
        wrong &= ~((got == 0) & (abs(expected) < tiny + allowed))
        wrong &= ~((inputs[0] != 0) & (abs(inputs[0]) < tiny))
    report(what, wrong, got, expected, allowed, inputs)


@pytest.mark.parametrize("dtype", WIDE_FLOATS)
@pytest.mark.parametrize("function", SPECIAL, ids=lambda f: f.__name__)
def test_accuracy(device, function, dtype):
    x, expected = points_and_values(function, dtype)
    size = abs(expected)
    if function is scipy.special.gammaln:
        # Below -2 it is a difference of logarithms, and has zeros of its own.
        terms = np.maximum(1, scipy.special.gammaln(1 - x.astype(float)))
        size = np.where(x < -2, np.maximum(size, terms), size)
    allowed = SPECIAL[function][3 if device == "wgpu" else 2] * ulp(size, dtype)
    assert_within(function(put(x, device)), expected, allowed, device, function.__name__, x)


@pytest.mark.parametrize("dtype", WIDE_FLOATS)
def test_sinc(device, dtype):
    x = np.concatenate([uniform(-9, 9, 999, dtype), of_every_size(dtype, 1e30), edge_values(dtype)])
    with np.errstate(all="ignore"):
        angle = (np.pi * x).astype(wider(x.dtype))
        expected = np.where(x == 0, 1, np.sin(angle) / angle)
    allowed = (16 if device == "wgpu" else 4) * ulp(expected, dtype)
    assert_within(np.sinc(put(x, device)), expected, allowed, device, "sinc", x)


@pytest.mark.parametrize("dtype", WIDE_FLOATS)
@pytest.mark.parametrize(("function", "base"), [(np.logaddexp, mpmath.e), (np.logaddexp2, 2)])
def test_logaddexp(device, function, base, dtype):
    a = np.concatenate([uniform(-9, 9, COUNT, dtype), np.zeros(COUNT, dtype)])
    b = np.concatenate([uniform(-9, 9, COUNT, dtype, 1), uniform(-160, 0, COUNT, dtype)])
    expected = true_values(
        lambda a, b: max(a, b) + mpmath.log1p(base ** -abs(a - b)) / mpmath.log(base), a, b
    )
    # Beside 0 the tail keeps its digits. Elsewhere the sum may cancel.
    size = np.where(a == 0, expected, np.maximum(abs(expected), 1))
    allowed = (16 if device == "wgpu" else 4) * ulp(size, dtype)
    got = function(put(a, device), put(b, device))
    assert_within(got, expected, allowed, device, function.__name__, a, b)


def assert_identical(got, expected, what, inputs=()):
    """With the signs of zeros."""
    got, expected = fetch(got), np.asarray(expected)
    assert got.dtype == expected.dtype, what
    report(what, mismatches(got, expected, signed_zeros=True), got, expected, inputs=inputs)


INF, NAN = np.inf, np.nan
EXACT_AT = {
    scipy.special.erfc: [0, -0.0, 30, -30, 1e30, INF, -INF, NAN],
    scipy.special.ndtr: [0, -0.0, 40, -40, -1e30, INF, -INF, NAN],
    scipy.special.erfinv: [0, 1, -1, 1.5, -1e30, INF, -INF, NAN],
    scipy.special.gammaln: [1, 2, 0, -0.0, -1, -2, -300, -1e30, -3e38, INF, -INF, NAN],
    scipy.special.logit: [0, -0.0, 0.5, 1, -1e-30, 1.5, 3e38, INF, -INF, NAN],
    np.i0: [800, -1e30, NAN],
    np.sinc: [0, -0.0, INF, NAN],
    np.asinh: [0, -0.0, INF, -INF, NAN],
    np.acosh: [1, 0, -1, -1e30, INF, -INF, NAN],
    np.atanh: [0, -0.0, 1, -1, 2, -3e38, INF, NAN],
}


@pytest.mark.parametrize("dtype", WIDE_FLOATS)
@pytest.mark.parametrize("function", EXACT_AT, ids=lambda f: f.__name__)
def test_special_values(device, function, dtype):
    x = np.array(EXACT_AT[function], dtype)
    with np.errstate(all="ignore"):
        assert_identical(function(put(x, device)), function(x), function.__name__, [x])


@pytest.mark.parametrize("dtype", WIDE_FLOATS)
def test_i0_of_infinity_is_nan_as_before_numpy_2_6(device, dtype):
    assert_identical(np.i0(put(np.array([INF, -INF], dtype), device)), np.full(2, NAN, dtype), "i0")


WITH_SPECIAL_CASES = [f for f in DIRECT if any(loop.startswith("f" * f.nin) for loop in f.types)]


@pytest.mark.parametrize("function", WITH_SPECIAL_CASES, ids=lambda f: f.__name__)
def test_zeros_and_infinities_have_numpys_signs(device, function):
    values = np.float32([0, -0.0, 0.5, -0.5, 1, -1, 2, -3, INF, -INF, NAN])
    x = [grid.ravel() for grid in np.meshgrid(*[values] * function.nin)]
    with np.errstate(all="ignore"):
        expected = function(*x)
    is_special = (expected == 0) | ~np.isfinite(expected)
    if function in (np.maximum, np.minimum, np.fmax, np.fmin):
        # Which of two zeros NumPy gives varies with the processor.
        is_special &= (x[0] != 0) | (x[1] != 0)
    got = fetch(function(*(put(y, device) for y in x)))
    assert_identical(np.where(is_special, got, expected), expected, function.__name__, x)


@pytest.mark.parametrize("dtype", WIDE_FLOATS)
def test_zeros_at_which_numpy_and_scipy_are_no_oracle(device, dtype):
    zeros = np.array([0, -0.0], dtype)
    assert_identical(scipy.special.erfinv(put(zeros, device)), zeros, "erfinv")
    assert_identical(np.i0(put(zeros, device)), zeros + 1, "i0")


@pytest.mark.parametrize("dtype", WIDE_FLOATS)
def test_cubes_have_exact_roots(device, dtype):
    roots = np.concatenate([np.arange(-256, 257), np.exp2(np.arange(-40, 41))]).astype(dtype)
    assert_same(np.cbrt(put(roots * roots * roots, device)), roots)


def floats(dtype, device=None):
    """Without the numbers whose results wgpu may flush, if that is the device."""
    if dtype == "float16":
        return every_float16()
    x = np.concatenate([operands(dtype)[0], random_bits(999, dtype), of_every_size(dtype)])
    least = np.finfo(dtype).tiny / np.finfo(dtype).eps
    return x[~(abs(x) < least)] if device == "wgpu" else x


@pytest.mark.parametrize("dtype", FLOATS)
def test_nextafter_is_exact_among_subnormals_too(device, dtype):
    x, toward = floats(dtype)[:, None], edge_values(dtype)[::3]
    toward = np.concatenate([toward, np.array([0, -0.0, INF, -INF], dtype)])
    with np.errstate(all="ignore"):
        # NumPy's float16 loop alone gives the first of two zeros.
        expected = np.where(x == toward, toward, np.nextafter(x, toward))
    got = np.nextafter(put(x, device), put(toward, device))
    assert_identical(got, expected, "nextafter", [x, toward])


@pytest.mark.parametrize("dtype", FLOATS)
def test_ldexp_rounds_once(device, dtype):
    x, info = floats(dtype), np.finfo(dtype)
    span = info.maxexp - info.minexp + info.nmant + 3
    n = np.random.default_rng(0).integers(-span, span, x.size, np.int32)
    n[::50], n[1::50] = 2**31 - 1, -(2**31)
    with np.errstate(all="ignore"):
        expected = np.ldexp(x, n)
    got = fetch(np.ldexp(put(x, device), put(n, device)))
    if device == "wgpu" and dtype != "float16":
        expected = np.where((got == 0) & (abs(expected) < info.tiny), np.copysign(0, x), expected)
    assert_identical(got, expected, "ldexp", [x, n])


def both_of(function, *inputs):
    return (oracles.frexp if function is np.frexp else function)(*inputs)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("function", [np.frexp, np.modf], ids=lambda f: f.__name__)
def test_two_parts(device, function, dtype):
    x = floats(dtype, device if function is np.modf else None)
    with np.errstate(all="ignore"):
        for got, expected in zip(function(put(x, device)), both_of(function, x), strict=True):
            assert_identical(got, expected, function.__name__, [x])


@pytest.mark.parametrize("dtype", DTYPES)
def test_two_results_of_every_dtype(cpu, dtype):
    a, b = operands(dtype, dtype)
    for function, inputs in ((np.divmod, (a, b)), (np.modf, (a,)), (np.frexp, (a,))):
        with np.errstate(all="ignore"):
            expected = both_of(function, *inputs)
        for pair in zip(function(*(put(x, cpu) for x in inputs)), expected, strict=True):
            assert_identical(*pair, function.__name__, inputs)


def test_a_refused_target_leaves_the_other_alone(device):
    x, first = put(np.float32([1.5, 2.5]), device), nk.zeros(2, device=device)
    with pytest.raises(ValueError, match=r"modf: out has shape \(3,\)|broadcast"):
        np.modf(x, out=(first, nk.zeros(3, device=device)))
    with pytest.raises(TypeError, match="int8"):
        np.modf(x, out=(first, nk.zeros(2, dtype="int8", device=device)))
    assert not first.any()


@pytest.mark.parametrize("name", ["ldexp", "gcd", "bitwise_left_shift", "nextafter", "copysign"])
def test_promotion(cpu, name):
    choices = [*(np.array([3, 1]).astype(dtype) for dtype in DTYPES), True, 2, 2.0]
    for a in choices:
        for b in choices:
            try:
                expected = getattr(np, name)(a, b)
            except TypeError:
                with pytest.raises(TypeError):
                    getattr(nk, name)(a, b)
            else:
                assert_same(getattr(nk, name)(a, b), expected, f"{name}({a!r}, {b!r})")


CALLS = {
    **{f.__name__: f for f in (*SPECIAL, np.sinc, np.spacing, np.modf, np.frexp)},
    "divmod": lambda x: divmod(x, 0.25),
    "logaddexp": lambda x: np.logaddexp(x, 1),
    "logaddexp2": lambda x: np.logaddexp2(x, x[::-1]),
    "heaviside": lambda x: np.heaviside(x, 0.5),
    "nextafter": lambda x: np.nextafter(x, 2),
    "ldexp": lambda x: np.ldexp(x, 3),
}


def count_kernels(call):
    with nk.profile() as profile:
        call()
    return sum(row.calls for row in profile.rows)


@pytest.mark.parametrize("name", CALLS)
def test_one_kernel_eager_and_fused(device, name):
    x = put(uniform(0.1, 0.9, 5001, "float64"), device)
    assert count_kernels(lambda: CALLS[name](x)) == 1

    def function(x):
        results = CALLS[name](x * 0.5 if name != "logaddexp2" else x)
        return results[0] + results[1] if isinstance(results, tuple) else results + 1

    compiled = nk.compile(function, strict=True)
    assert_same(compiled(x), fetch(function(x)))
    assert count_kernels(lambda: compiled(x)) == 1


def test_a_saved_graph_holds_the_longest(device, tmp_path):
    def function(x):
        return scipy.special.gammaln(x) + scipy.special.erfinv(x), *np.frexp(x)

    x = put(uniform(-1, 1, 37, "float64"), device)
    nk.trace(function, x).save(tmp_path / "graph")
    for got, expected in zip(
        nk.Graph.load(tmp_path / "graph", device=device)(x), function(x), strict=True
    ):
        assert_same(got, fetch(expected))
