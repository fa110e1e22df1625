"""bfloat16 gives what float32 gives, rounded once. The other tests hold float32 to its oracles."""

import math
from fractions import Fraction

import numpy as np
import pytest
from ml_dtypes import bfloat16
from support.cases import CASES, ROWS, SHIFTS
from support.check import map_over
from support.compare import assert_same
from support.data import DTYPES, INTEGERS, sample, uniform
from support.graphs import leaves, on
from support.layouts import Placed, fetch, put
from support.numpy_lines import LINES, evaluate
from support.oracles import astype
from support.other_cases import OTHERS

import numkern as nk

EPS = 2.0**-7
EVERY = np.arange(1 << 16, dtype=np.uint16).view(bfloat16)


def single(x):
    """Exactly, and without ml_dtypes' help."""
    return (np.asarray(fetch(x)).view(np.uint16).astype(np.uint32) << 16).view(np.float32)


def assert_bfloat16(got, expected):
    assert got.dtype == bfloat16
    assert_same(single(got), np.asarray(expected, np.float32))


def rounded(value):
    """To 8 bits and to even, in exact arithmetic."""
    if value == 0 or not math.isfinite(value):
        return float(value)
    step = Fraction(2) ** max(math.frexp(value)[1] - 8, -133)
    nearest = round(Fraction(value) / step) * step
    return math.copysign(math.inf if abs(nearest) >= 2**128 else nearest, value)


@np.errstate(all="ignore")
def near_ties(dtype):
    if dtype in INTEGERS:
        ties = [
            (odd << top) + step for odd in (257, 259) for top in range(56) for step in (-1, 0, 1)
        ]
        info = np.iinfo(dtype)
        values = [0, info.min, info.max, *ties, *(-tie for tie in ties)]
        return np.array([n for n in values if info.min <= n <= info.max], dtype)
    bits = np.append(np.arange(0, 1 << 16, 397, dtype=np.uint32), [0x7F7F, 0x7F80, 0x8000])
    points = np.concatenate([(bits << 16) + low for low in (0, 0x8000)]).astype(np.uint32)
    points = points.view(np.float32).astype(dtype)
    if dtype == "bool":
        return points
    return np.concatenate([points, np.nextafter(points, np.inf), np.nextafter(points, -np.inf)])


@pytest.mark.parametrize("source", DTYPES)
def test_cast_rounds_once(device, source):
    values = near_ties(source)
    if device == "wgpu" and source == "float64":
        # Subnormals may flush to zero.
        values = values[~(np.abs(values) < 2.0**-125)]
    got = nk.astype(put(values, device), bfloat16)
    assert_bfloat16(got, [rounded(value) for value in values.tolist()])


def test_ties_and_a_nan_with_few_bits(device):
    values = np.uint32([0x3F808000, 0x3F818000, 0x7F800001, 0xFFFFFFFF] * 9).view(np.float32)
    assert_bfloat16(nk.astype(put(values, device), bfloat16), [1, 1.015625, np.nan, np.nan] * 9)


def test_scalars_round_once(device):
    past_ties = [1 + 2.0**-8 + 2.0**-40, np.int64(2**62 + 2**54 + 1)]
    for value in past_ties:
        assert_bfloat16(nk.full(2, value, dtype=bfloat16, device=device), [rounded(value * 1)] * 2)


@pytest.mark.parametrize("target", DTYPES)
@np.errstate(all="ignore")
def test_every_value_is_cast(device, target):
    values = EVERY if device == "cpu" else EVERY[~(np.abs(single(EVERY)) < 2.0**-126)][::7]
    assert_same(nk.astype(put(values, device), target), astype(single(values), target))


def test_promotion_is_ml_dtypes(cpu):
    x = np.ones(2, bfloat16)
    others = [np.ones(2, dtype) for dtype in (*DTYPES, "complex64", "complex128")]
    for other in [*others, True, 2, 2.5, 1j, np.float32(2), bfloat16(2)]:
        assert nk.add(x, other).dtype == (x + other).dtype == nk.result_type(x, other)
    assert nk.add(x, np.ones(2, np.float16)).dtype == np.float32
    assert nk.atan2(x, np.ones(2, np.int8)).dtype == bfloat16


def as_bfloat16(x):
    with np.errstate(all="ignore"):
        return x.astype(bfloat16) if x.dtype == np.float32 else x


def as_single(x):
    return single(x) if x.dtype == bfloat16 else x


@np.errstate(all="ignore")
def assert_rounded(got, expected, roundings=1):
    """Each rounding may cost a unit in the last place of the largest value."""
    __tracebackhide__ = True
    got, expected = as_single(fetch(got)), fetch(expected)
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    if got.dtype.kind in "fc":
        largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
        np.testing.assert_allclose(got, expected, rtol=0, atol=roundings * EPS * largest)
    else:
        assert_same(got, expected)


def in_both(function, arguments, device):
    narrow = map_over(np.ndarray, as_bfloat16, arguments)
    wide = map_over(np.ndarray, as_single, narrow)
    return function(*on(device, narrow)), function(*on(device, wide))


# These depend on the dtype's own last place, or round a number to it first.
OF_THEIR_OWN = ("spacing", "nextafter", "relu_mask-leaky")
TAKE_FLOATS = [
    c.name for c in ROWS if "float16" in c.dtypes and c.name not in (*OF_THEIR_OWN, *SHIFTS)
]
# A GPU's kernels share their loads and stores, so there one of each kind is enough.
ROWS_ON_GPUS = "add less sum cumulative_sum var argmax softmax matmul blas.gemv take".split()  # noqa: SIM905
OTHERS_ON_GPUS = "linear conv2d max_pool2d_backward avg_pool2d layer_norm quantize".split()  # noqa: SIM905


def check_row(name, device):
    case = CASES[name]
    got, expected = in_both(
        lambda *x: case.function(*x, **case.options), case.arguments("float32"), device
    )
    assert (got.dtype == bfloat16) == (expected.dtype == np.float32)
    if case.elementwise:
        assert_same(as_single(fetch(got)), as_single(as_bfloat16(fetch(expected))))
    else:
        assert_rounded(got, expected)


def check_other(name, device):
    function, *arguments = OTHERS[name]
    got, expected = map(leaves, in_both(function, arguments, device))
    for pair in zip(got, expected, strict=True):
        assert_rounded(*pair, roundings=2)
    assert name.startswith("quantize") or got[0].dtype == bfloat16


@pytest.mark.parametrize("name", TAKE_FLOATS)
def test_row(cpu, name):
    check_row(name, cpu)


@pytest.mark.parametrize("name", [name for name in OTHERS if name not in ("arange", "full")])
def test_layers_and_others(cpu, name):
    check_other(name, cpu)


@pytest.mark.parametrize("name", ROWS_ON_GPUS + OTHERS_ON_GPUS)
def test_each_kind_of_kernel(gpu, name):
    (check_row if name in ROWS_ON_GPUS else check_other)(name, gpu)


def test_neighbours(device):
    x = EVERY[(np.arange(1 << 16) & 0x7FFF) < 0x7F80][:: 1 if device == "cpu" else 61]
    for toward in (np.inf, -np.inf, 0):
        expected = np.nextafter(x, bfloat16(toward))
        assert_bfloat16(nk.nextafter(put(x, device), toward), single(expected))
    sizes = np.array([1, 1.5, 2, -256, 2.0**100], bfloat16)
    assert_bfloat16(nk.spacing(put(sizes, device)), [EPS, EPS, 2 * EPS, -2, 2.0**93])


def outcome(line, dtype):
    def place(x):
        return nk.asarray(
            as_single(as_bfloat16(x)).astype(dtype) if x.dtype == np.float32 else x.copy()
        )

    try:
        return leaves(evaluate(line, place))
    except (TypeError, ValueError) as error:
        return type(error)


@pytest.mark.parametrize("line", LINES)
def test_composites_take_it_as_they_take_float16(cpu, line):
    halves, got, singles = (outcome(line, dtype) for dtype in (np.float16, bfloat16, np.float32))
    if isinstance(halves, type):
        return
    assert not isinstance(got, type), got
    for half, result, expected in zip(halves, got, singles, strict=True):
        if isinstance(half, nk.Array):
            follows_operands = half.dtype == np.float16 != expected.dtype
            # ml_dtypes has no loop for np.degrees, so NumPy itself gives float32.
            if "np.degrees" not in line:
                assert result.dtype == (bfloat16 if follows_operands else half.dtype)
            assert_rounded(result, expected.astype(as_single(fetch(result)).dtype), roundings=2)


def test_sums_accumulate_in_float32(device):
    ones = nk.ones(1000, dtype=bfloat16, device=device)
    assert_bfloat16(ones.sum(), 1000)
    assert_bfloat16(ones.mean(), 1)
    assert_bfloat16(nk.cumulative_sum(ones), [rounded(n) for n in range(1, 1001)])
    assert_bfloat16(ones @ ones, 1000)
    assert_bfloat16(nk.stack([ones] * 3) @ nk.stack([ones] * 5).T, np.full((3, 5), 1000))
    assert_bfloat16(np.einsum("i,i,i", ones, ones, ones), 1000)
    images = nk.ones((1, 1000, 1, 1), dtype=bfloat16, device=device)
    assert_bfloat16(nk.nn.conv2d(images, images), [[[[1000]]]])
    total = nk.zeros(3, dtype=bfloat16, device=device)
    np.add.at(total, np.ones(1000, int), ones)
    assert_bfloat16(total, [0, 1000, 0])


@pytest.mark.parametrize("layout", ["offset", "sliced", "transposed", "broadcast"])
def test_product_of_views(device, layout):
    a, b = (Placed(as_bfloat16(sample(s)), device, layout) for s in ((37, 70), (70, 131)))
    out = Placed(np.ones((37, 131), bfloat16), device, "sliced" if layout == "offset" else "padded")
    nk.matmul(a.array, b.array, out=out.array)
    assert_rounded(out.read(), single(a.values) @ single(b.values))
    out.assert_guard_intact("matmul")


def test_wide_convolution_and_its_gradients(device):
    def passes(x, w):
        return (
            nk.nn.conv2d(x, w, padding=1),
            nk.nn.conv2d_backward_data(x, w, x.shape, padding=1),
            nk.nn.conv2d_backward_filter(x, x, w.shape, padding=1, alpha=0.5),
        )

    arguments = sample((2, 32, 12, 12)), sample((32, 32, 3, 3), seed=1)
    for pair in zip(*in_both(passes, arguments, device), strict=True):
        assert_rounded(*pair)


@pytest.mark.parametrize("count", [20, 1000, 1 << 16])
def test_sort(device, count):
    # Read as float16, the bits of the largest numbers would be NaNs.
    ends = np.array([np.nan, 3e38, -0.0, 1e37, 0.0, np.inf, -np.nan, -3e38], bfloat16)
    x = np.append(np.random.default_rng(0).permutation(EVERY)[:count], ends)
    order = np.argsort(single(x), kind="stable")
    assert_same(nk.argsort(put(x, device)), order)
    assert_bfloat16(nk.sort(put(x, device)), single(x)[order])
    assert_bfloat16(nk.top_k(put(x, device), 3, largest=False)[0], single(x)[order[:3]])


def test_draws(device):
    def draw(method, dtype):
        return getattr(nk.random.default_rng(5, device=device), method)(500, dtype=dtype)

    assert_bfloat16(
        draw("random", bfloat16), np.floor(fetch(draw("random", "float32")) * 256) / 256
    )
    for method in ("standard_normal", "standard_exponential"):
        assert_bfloat16(draw(method, bfloat16), single(as_bfloat16(fetch(draw(method, "float32")))))


def test_fused_steps_round_as_eager_ones(device):
    def steps(x, y, rate):
        z = (x * y + 0.3) / rate - x
        return z, np.tanh(z).astype(np.float16).astype(nk.bfloat16), np.zeros(3, bfloat16) + z[:3]

    x, y = (put(as_bfloat16(uniform(-2, 2, 300, seed=seed)), device) for seed in range(2))
    compiled = nk.compile(steps, strict=True)
    for rate in map(bfloat16, (3, 7)):
        z = (x * y + 0.3) / rate - x
        expected = z, np.tanh(z).astype(np.float16).astype(bfloat16), z[:3]
        for got, wanted in zip(compiled(x, y, rate), expected, strict=True):
            assert_bfloat16(got, single(wanted))
    assert "1 trace" in compiled.explain()


WIDENED = """a @ m, a @ m.astype("int8"), TABLE @ m, np.matmul(a, m), np.linalg.matmul(a, m),
np.vecdot(a, a), np.linalg.matrix_power(m, 2), np.linalg.matrix_power(m, 1), np.linalg.norm(a),
np.linalg.vector_norm(a), np.gradient(a[0]), np.dot(a, m), a.__imatmul__(m)"""
TABLE = np.ones((2, 4), bfloat16)


@pytest.mark.parametrize("read", ["0", "float(a[0, 0])"], ids=["replayed", "live"])
def test_a_compiled_function_widens_it_where_numpy_does(device, read):
    function = eval(f"lambda a, m: ({read}, {WIDENED})[1:]")
    a, m = (np.arange(n * 4).reshape(n, 4).astype(bfloat16) % bfloat16(3) for n in (3, 4))
    compiled = nk.compile(function, device=device)
    for got, expected in zip(compiled(a.copy(), m), function(a.copy(), m), strict=True):
        assert got.dtype == expected.dtype
        assert np.allclose(got.astype(float), expected.astype(float), rtol=1e-12)
    assert nk.compile(lambda a, m: a @ m)(put(a, device), put(m, device)).dtype == bfloat16
