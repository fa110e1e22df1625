"""precision="split": as accurate as float32, whatever the data. Only Hopper cards really split."""

import numpy as np
import pytest
from support.compare import assert_close, assert_same
from support.layouts import LAYOUTS, WRITABLE_LAYOUTS, Placed, fetch, put

import numkern as nk

# The shapes of a and b, each large enough to be split.
SHAPES = {
    "whole_tiles": ((1408, 512), (512, 1408)),
    "odd": ((1301, 579), (579, 1403)),
    "several_rounds": ((2500, 260), (260, 1900)),
    "shallow": ((6001, 63), (63, 4002)),
    "deep": ((1100, 4500), (4500, 1000)),
    "batched": ((5, 630, 500), (5, 500, 635)),
    "broadcast_batches": ((3, 1, 500, 400), (1, 4, 400, 510)),
}


def shapes_for(device, name="odd"):
    """Smaller on the devices that never split."""
    if device == "cuda":
        return SHAPES[name]
    return tuple((*shape[:-2], shape[-2] // 16, shape[-1] // 16) for shape in SHAPES[name])


def normal(shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def normal_factors(device, name="odd"):
    return [normal(shape, seed) for seed, shape in enumerate(shapes_for(device, name))]


def scales(low, high, count):
    return np.logspace(low, high, count).astype(np.float32)


def exact(a, b):
    return a.astype(np.float64) @ b.astype(np.float64)


def split(a, b):
    return nk.matmul(a, b, precision="split")


@pytest.fixture(params=["eager", "compiled"])
def multiply(request, device):
    """Takes and gives NumPy arrays."""
    function = nk.compile(split) if request.param == "compiled" else split
    return lambda a, b: fetch(function(put(a, device), put(b, device)))


@pytest.fixture(params=["cuda"])
def hopper(request):
    has_card = any(card.kind == request.param for card in nk.devices())
    if not has_card or "compute capability 9.0" not in nk._core.device_details(request.param):
        pytest.skip("needs a Hopper card")
    return request.param


def assert_accurate(got, a, b):
    """Each result is near the exact one, measured by the size of its own terms."""
    __tracebackhide__ = True
    assert_close(got, exact(a, b), atol=1e-6 * exact(abs(a), abs(b)))


def worst_row_error(got, expected):
    return (np.linalg.norm(got - expected, axis=-1) / np.linalg.norm(expected, axis=-1)).max()


def assert_as_accurate_as_full(got, a, b, device, factor):
    __tracebackhide__ = True
    full = fetch(nk.matmul(put(a, device), put(b, device)))
    expected = exact(a, b)
    assert worst_row_error(got, expected) <= factor * worst_row_error(full, expected)


@pytest.mark.parametrize("name", SHAPES)
def test_each_shape(device, name):
    a, b = normal_factors(device, name)
    assert_accurate(split(put(a, device), put(b, device)), a, b)


@pytest.mark.parametrize("name", SHAPES)
def test_tensor_cores_compute_every_result_of_ordinary_data(hopper, name):
    # Two halves lose the last bit of 1 + 2^-11 - 2^-23, which float32 arithmetic would keep.
    a, b = normal_factors(hopper, name)
    a[..., 0] = 1 + 2**-11 - 2**-23
    b[...] = 0
    b[..., 0, :] = 1
    a, b = put(a, hopper), put(b, hopper)
    assert np.all(fetch(nk.matmul(a, b)) == np.float32(1 + 2**-11 - 2**-23))
    assert np.all(fetch(split(a, b)) == np.float32(1 + 2**-11))
    assert np.all(fetch(nk.compile(split)(a, b)) == np.float32(1 + 2**-11))


@pytest.mark.parametrize("kind", ["normal", "uniform", "scaled_rows", "scaled_columns"])
def test_error_is_near_that_of_float32(device, multiply, kind):
    a, b = normal_factors(device)
    if kind == "uniform":
        rng = np.random.default_rng(0)
        a, b = rng.random(a.shape, np.float32), rng.random(b.shape, np.float32)
    elif kind == "scaled_rows":
        a *= scales(-15, 15, len(a))[:, None]
    elif kind == "scaled_columns":
        b *= scales(-15, 15, b.shape[1])
    got = multiply(a, b)
    assert_as_accurate_as_full(got, a, b, device, factor=4 if kind == "scaled_columns" else 1.5)
    assert_close(got, exact(a, b), atol=2e-6 * exact(abs(a), abs(b)))


def test_columns_and_rows_scaled_inversely(device, multiply):
    a, b = normal_factors(device)
    factors = scales(-8, 8, len(b))
    a, b = a * factors, b / factors[:, None]
    assert_as_accurate_as_full(multiply(a, b), a, b, device, factor=1.1)


@pytest.mark.parametrize("exponent", [10, 20, 26, 28, 30, 36, 45, 100])
def test_small_entries_beside_large_ones_that_meet_zeros(device, multiply, exponent):
    a, b = normal_factors(device)
    a[::3, 0], b[0] = 2.0**exponent, 0
    b[20, ::5], a[:, 20] = 2.0**exponent, 0
    assert_accurate(multiply(a, b), a, b)


def test_sparse_lines_of_a_wide_range(device, multiply):
    rng = np.random.default_rng(2)
    a, b = (
        x * np.exp2(rng.integers(-25, 25, x.shape), dtype=np.float32) * (rng.random(x.shape) < 0.03)
        for x in normal_factors(device)
    )
    a[5], b[:, 7] = 0, 0
    assert_accurate(multiply(a, b), a, b)


def test_a_few_results_that_rest_on_one_tiny_entry(device, multiply):
    a, b = normal_factors(device)
    for row, column in [(0, 0), (9, 3), (70, 77), (-1, -1)]:
        a[row, -1] = 1.2345678e-20
        b[:-1, column] = 0
    assert_accurate(multiply(a, b), a, b)


@pytest.mark.parametrize(("a_scale", "b_scale"), [(5e37, 1e-30), (1e-30, 5e37), (1e18, 1e18)])
def test_the_ends_of_the_range(device, multiply, a_scale, b_scale):
    a, b = normal_factors(device)
    a, b = a * np.float32(a_scale), b * np.float32(b_scale)
    assert_accurate(multiply(a, b), a, b)


def test_large_scales_whose_product_overflows(device, multiply):
    a, b = (x * np.float32(1e17) for x in normal_factors(device))
    a[:, 0], b[0] = 1e23, 0
    a[:, 1], b[1] = 0, 1e23
    assert_accurate(multiply(a, b), a, b)


@pytest.mark.parametrize("device", ["cpu", "cuda"], indirect=True)
def test_subnormal_operands_and_results(device, multiply):
    a, b = normal_factors(device)
    a *= scales(-45, -33, len(a))[:, None]
    assert_accurate(multiply(a, b * 1e30), a, b * 1e30)
    rounding = len(b) * 2.0**-150
    assert_close(multiply(a, b), exact(a, b), atol=1e-6 * exact(abs(a), abs(b)) + rounding)


def test_infinity_and_nan_reach_only_their_own_results(device, multiply):
    a, b = normal_factors(device)
    a[1, 2], a[40, -1], a[-1, 0], b[3, 4], b[-1, -1] = np.inf, np.nan, -np.inf, np.inf, np.nan
    b[2, 10] = 0
    a[50], b[:, 60] = 1e30, 1e30
    with np.errstate(all="ignore"):
        expected = exact(a, b).astype(np.float32)
        bound = np.nan_to_num(1e-5 * exact(abs(a), abs(b)), posinf=0)
    assert_close(multiply(a, b), expected, atol=bound)


def test_one_graph_takes_easy_and_hard_data_in_turn(device):
    a, b = normal_factors(device)
    factors = scales(-8, 8, len(b))
    compiled = nk.compile(split)
    x, y = put(a, device), put(b, device)
    first = fetch(compiled(x, y))
    for _ in range(3):
        x[...], y[...] = put(a * factors, device), put(b / factors[:, None], device)
        assert_accurate(compiled(x, y), a * factors, b / factors[:, None])
        x[...], y[...] = put(a, device), put(b, device)
        assert_same(compiled(x, y), first)


def partly_hard_factors(device, name="odd"):
    """Most results are easy, some tiles have a few that are not, and others have many."""
    a, b = normal_factors(device, name)
    a[..., :20, 2], a[..., -1, 2], b[..., 2, :] = 1e20, 1e20, 0
    a[..., 1], b[..., 1, -1] = 0, 1e20
    return a, b


@pytest.mark.parametrize("name", ["odd", "batched"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout(device, layout, name):
    a, b = partly_hard_factors(device, name)
    out = np.full((*a.shape[:-1], b.shape[-1]), np.nan, np.float32)
    a, b = Placed(a, device, layout), Placed(b, device, layout)
    out = Placed(out, device, layout if layout in WRITABLE_LAYOUTS else "contiguous")
    nk.matmul(a.array, b.array, precision="split", out=out.array)
    assert_accurate(out.read(), a.values, b.values)
    out.assert_guard_intact(layout)


@pytest.mark.parametrize("name", ["whole_tiles", "odd"])
@pytest.mark.parametrize("beta", [0, -0.5])
def test_alpha_and_beta(device, beta, name):
    a, b = partly_hard_factors(device, name)
    old = normal((len(a), b.shape[1]), seed=2)
    out = put(old if beta else old * np.nan, device)
    x, y = put(a.T, device), put(b, device)
    nk.blas.gemm(x, y, trans_a=True, alpha=3, beta=beta, precision="split", out=out)
    assert_close(out, 3 * exact(a, b) + beta * old, atol=3e-6 * exact(abs(a), abs(b)))


@pytest.mark.parametrize("activation", [None, "relu", "sigmoid"])
def test_bias_and_activation(device, activation):
    a, b = partly_hard_factors(device)
    a[30, 5] = np.nan
    bias = normal(b.shape[1], seed=2)
    expected = exact(a, b) + bias
    if activation is not None:
        expected = (
            np.maximum(expected, 0) if activation == "relu" else (1 + np.tanh(expected / 2)) / 2
        )

    def layer(x, w, bias):
        return nk.nn.linear(x, w, bias, activation=activation, precision="split")

    for function in (layer, nk.compile(layer)):
        got = function(put(a, device), put(b.T, device), put(bias, device))
        assert_close(got, expected, atol=np.nan_to_num(1e-6 * exact(abs(a), abs(b))))


@pytest.mark.parametrize("dtype", ["float16", "float32", "int32"])
def test_small_products_and_other_dtypes_are_as_in_full(device, dtype):
    a, b = (put((8 * normal((70, 70), seed)).astype(dtype), device) for seed in range(2))
    assert_same(split(a, b), fetch(nk.matmul(a, b)))


def test_a_convolution_is_not_narrowed(device):
    x, w = put(normal((2, 16, 12, 12)), device), put(normal((8, 16, 3, 3), seed=1), device)
    assert_close(nk.nn.conv2d(x, w, precision="split"), fetch(nk.nn.conv2d(x, w)), atol=5e-5)
