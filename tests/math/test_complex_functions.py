"""The complex ufuncs against NumPy's: over the whole range, and at the special values."""

import itertools

import numpy as np
import pytest
from support.compare import assert_form, assert_same, mismatches, report, ulp
from support.complex_oracles import (
    EXPONENTS,
    by_numpy,
    exact,
    numbers,
    special_values,
    tabulate,
    tabulated,
    widened,
)
from support.layouts import LAYOUTS, WRITABLE_LAYOUTS, Placed, fetch, put

import numkern as nk

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
each_dtype = pytest.mark.parametrize("dtype", ["complex64", "complex128"])

# The manual's value. Since 2.6, NumPy's real part is infinite.
RECIPROCAL_OF_ZERO = complex(np.nan, np.nan)
UNARY = """abs negative positive conj sign square reciprocal sqrt exp exp2 expm1 log log1p log2
log10 sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arccosh arctanh rint isnan isinf
isfinite logical_not""".split()  # noqa: SIM905
BINARY = """add subtract multiply divide maximum minimum fmax fmin equal not_equal less less_equal
greater greater_equal logical_and logical_or logical_xor""".split()  # noqa: SIM905


def hard_values(dtype, device, seed=0, count=200):
    """Near the origin, the unit circle, ±1 and ±i; of every size; and where exp overflows."""
    rng, info = np.random.default_rng(seed), np.finfo(dtype)
    # wgpu may flush subnormal numbers.
    least = info.minexp + (1 if device == "wgpu" else -info.nmant)

    def sized(low, high):
        return rng.choice([-1, 1], count) * 2.0 ** rng.uniform(low, high, count)

    def both(low, high):
        return sized(low, high) + 1j * sized(low, high)

    edge = rng.choice([-1, 1], count) * (np.log(info.max) + rng.uniform(-2, 2, count))
    return np.concatenate(
        [
            both(-3, 3),
            both(-40, 40),
            both(least, info.maxexp - 0.001),
            both(info.maxexp - 2, info.maxexp - 0.001),
            both(least, least + 30),
            np.exp(1j * sized(-10, 2)) * (1 + sized(-30, -1)),
            rng.choice([1, -1, 1j, -1j], count) + both(-70, 0),
            rng.choice([1, -1, 1j, -1j], count) * (1 + 1j * sized(least, -40)),
            edge + 1j * sized(-3, 3),
            sized(-3, 3) + 1j * edge,
        ]
    ).astype(dtype)


def assert_within(ulps, got, expected, operands, device, signs_matter=False):
    """Each part may be off by so many ULP of the whole's magnitude."""
    __tracebackhide__ = True
    if got.dtype == bool:
        return assert_same(got, expected)
    info = np.finfo(got.dtype)
    finite = [np.where(np.isfinite(x), x, 0) for x in (expected.real, expected.imag)]
    step = ulp(np.hypot(*finite), info.dtype)
    # Past the largest number, only infinity is asked for.
    step = np.maximum(step, np.hypot(finite[0] / 2, finite[1] / 2) * info.eps)
    allowed = (4 * ulps * step + 4 * info.tiny) if device == "wgpu" else ulps * step
    for part in (np.real, np.imag):
        ours, theirs = part(got), part(expected)
        wrong = mismatches(ours, theirs, allowed)
        wrong |= signs_matter & (np.signbit(ours) != np.signbit(theirs)) & ~np.isnan(theirs)
        report(part.__name__, wrong, ours, theirs, allowed, operands)


def run(name, device, *operands):
    got = fetch(getattr(np, name)(*(put(x, device) for x in operands)))
    plain = getattr(np, name)(*operands)
    assert_form(got, plain.shape, plain.dtype, name)
    return got


@each_dtype
@pytest.mark.parametrize("name", UNARY)
def test_unary(name, dtype, device):
    z = special_values(dtype)
    # C leaves the signs open where the angle is unknown.
    angle = z.real if name in ("sin", "cos", "tan") else z.imag
    is_periodic = name.startswith(("exp", "sin", "cos", "tan"))
    signs_matter = ~np.isnan(z) & (np.isfinite(angle) | (not is_periodic))
    expected = tabulated().get(name, by_numpy(name, widened(z)))
    if name == "reciprocal":
        expected[z == 0] = RECIPROCAL_OF_ZERO
    assert_within(8, run(name, device, z), expected, [z], device, signs_matter)

    z = hard_values(dtype, device)
    if name == "exp2":
        z = z[abs(z.imag) < 1000]
    if name == "square":
        z = z[abs(z) < np.sqrt(np.finfo(dtype).max)]
    expected = exact(name, z)
    # Of a result that is far out of range, the smaller part may be too.
    z, expected = (x[~(abs(expected) / 1e6 > np.finfo(dtype).max)] for x in (z, expected))
    assert_within(8, run(name, device, z), expected, [z], device)


@each_dtype
@pytest.mark.parametrize("name", BINARY)
def test_binary(name, dtype, device):
    a, b = special_values(dtype)[:, None], special_values(dtype)
    for second in (b, b.real.copy()) if name in ("multiply", "divide", "less") else (b,):
        expected = by_numpy(name, a, second)
        assert_within(2, run(name, device, a, second), expected, [a, second], device, True)

    a, b = hard_values(dtype, device), hard_values(dtype, device, seed=1)
    a, b = np.concatenate([a, a]), np.concatenate([b, np.random.default_rng(0).permutation(b)])
    expected = exact(name, a, b)
    if name in ("multiply", "divide"):
        fits = abs(expected) < np.finfo(dtype).max
        a, b, expected = a[fits], b[fits], expected[fits]
    assert_within(8, run(name, device, a, b), expected, [a, b], device)


@pytest.mark.linux
def test_the_table_of_special_values_is_numpys():
    assert tabulated().keys() == tabulate().keys()
    for name, expected in tabulate().items():
        assert_within(1, tabulated()[name], expected, [], "cpu", signs_matter=True)


def test_hard_inputs(device):
    assert_same(nk.sqrt(put(np.complex64([complex(-9, -0.0)]), device)), np.complex64([-3j]))
    assert fetch(abs(put(np.complex64([3e30 + 4e30j]), device))) == pytest.approx(5e30, rel=2e-7)
    huge = put(np.complex64([3e38 + 3e38j]), device)
    assert fetch(huge / huge) == pytest.approx(1, rel=2e-7)


@each_dtype
def test_general_powers(dtype, device):
    z = hard_values(dtype, device)
    rng = np.random.default_rng(2)
    w = numbers(*rng.choice([0.3, 1, 4, 30], z.size) * rng.uniform(-1, 1, (2, z.size)), dtype)
    expected = exact("power", z, w)
    fits = (abs(expected) < np.finfo(dtype).max) & (z != 0)
    if dtype == "complex128":
        # The oracle has only eleven bits more.
        fits &= abs(w * np.log(z)) < 1000
    z, w, expected = z[fits], w[fits], expected[fits]
    assert_within(np.maximum(8, 3 * abs(w)), run("power", device, z, w), expected, [z, w], device)


@each_dtype
def test_powers_of_special_values(dtype, device):
    z, exponents = special_values(dtype), np.array(EXPONENTS, dtype)
    expected = np.column_stack([tabulated()[f"power {w}"] for w in EXPONENTS])
    z, expected = z[~np.isnan(z)], expected[~np.isnan(z)]
    got = run("power", device, z[:, None], exponents)
    assert_within(8, got, expected, [z[:, None], exponents], device)
    for column in (0, 1, 3, 6, 8):
        power = exponents[column].item()
        got = fetch(nk.pow(put(z, device), power))
        assert_within(8, got, expected[:, column], [z], device)


def test_whole_powers_are_products(device):
    n = np.arange(-99, 100)
    units = np.complex64([1, 1j, -1, -1j])
    assert_same(1j ** put(n.astype(np.float32), device), units[n % 4])
    assert_same(put(np.complex64([1 + 1j]), device) ** 40, np.complex64([2**20]))


@pytest.mark.parametrize("power", [2, -1, 0.5, 2.0, -1.0, np.float32(0.5)])
def test_the_power_operators_shortcuts(power, device):
    z = special_values("complex64")
    # NumPy has no shortcut for its own scalar.
    expected = tabulated()["power 0.5"] if type(power) is np.float32 else z**power
    if power == -1:
        expected[z == 0] = RECIPROCAL_OF_ZERO
    z, expected = z[~np.isnan(z)], expected[~np.isnan(z)]
    assert_within(8, fetch(put(z, device) ** power), expected, [z], device)


@pytest.mark.parametrize(
    "formula",
    [
        lambda z: np.angle(z),
        lambda z: np.angle(z, deg=True),
        lambda z: np.angle(z.real),
        lambda z: np.round(z * 1.2345, 2),
        lambda z: np.nan_to_num(z, nan=3, posinf=4, neginf=-4),
        lambda z: np.clip(z, -0.5 + 1j, 1 - 1j),
        lambda z: np.where(z, z, 2j),
        lambda z: np.isclose(z, 1 + 2j),
        lambda z: np.isclose(z, z * (1 + 1e-6j), equal_nan=True),
        lambda z: z.conj(),
        lambda z: z.real.conjugate(),
    ],
)
def test_other_functions(formula, device):
    z = special_values("complex64")
    got, expected = fetch(formula(put(z, device))), formula(z)
    assert_form(got, expected.shape, expected.dtype, "result")
    assert_within(2, got, expected, [z], device)


@each_dtype
@pytest.mark.parametrize("shape", [(), (0, 3), (5, 7), (70, 66)], ids=str)
def test_layouts(shape, dtype, device):
    rng = np.random.default_rng(0)
    a, b = (numbers(*rng.integers(-9, 10, (2, *shape)), dtype) for _ in range(2))
    for layout, out_layout in zip(LAYOUTS, itertools.cycle(WRITABLE_LAYOUTS[::-1]), strict=False):
        x, out = Placed(a, device, layout), Placed(b, device, out_layout)
        nk.multiply(x.array, out.array, out=out.array)
        assert_same(out.read(), x.values * b, layout)
        out.assert_guard_intact(layout)


def test_a_logarithm_to_any_base():
    z = np.complex64([-9, 3j])
    assert_within(8, nk.log(z, base=3), np.log(widened(z)) / np.log(3), [z], "cpu")


@pytest.mark.parametrize(
    "name",
    "floor ceil trunc invert fabs isposinf erf sigmoid gelu relu relu_mask floor_divide remainder "  # noqa: SIM905
    "atan2 hypot bitwise_and logaddexp heaviside".split(),
)
def test_what_has_no_complex_form_is_refused(name, device):
    z = put(np.complex64([1j]), device)
    function = getattr(nk, name, None) or getattr(np, name)
    with pytest.raises(TypeError, match=r"complex|not supported for the input types"):
        function(*[z] * getattr(getattr(np, name, None), "nin", 1))
