"""What each pass saves, and the cases that it must leave alone."""

import numpy as np
import pytest
from support.compare import assert_close
from support.data import edge_values, sample, uniform, whole_numbers
from support.graphs import check_compiled, passes
from support.layouts import put

import numkern as nk
from numkern import nn

A, B = whole_numbers((9, 20)), whole_numbers((9, 20), seed=1)
W, BIAS = whole_numbers((20, 7), seed=2), whole_numbers(7, seed=3)


def gelu(x):
    return 0.5 * x * (1 + np.tanh(0.79788456 * (x + 0.044715 * x**3)))


def test_a_chain_is_one_kernel_unless_the_passes_are_off(device):
    x = sample(1001)
    check_compiled(gelu, device, x, kernels=1, tolerance=1e-6)
    with passes(on=False):
        assert nk.trace(gelu, put(x, device)).kernel_count == 8


@pytest.mark.parametrize(
    ("function", "kernels"),
    [
        pytest.param(lambda a, b: [a @ b.T, a.sum(), a + b][2], 1, id="dead"),
        pytest.param(lambda a, b: np.cumsum(a, 0) + np.cumsum(a, 0), 2, id="repeated"),
        pytest.param(lambda a, b: (a + b, a * b, (a + b) > 0), 1, id="several_results"),
        pytest.param(lambda a, b: (a + b[0]) * b[:, :1], 1, id="broadcasts"),
        pytest.param(lambda a, b: (a * b).astype("int8") + a.astype("float16"), 1, id="casts"),
        pytest.param(lambda a, b: (a + b).T * 2, 1, id="transposed"),
        pytest.param(lambda a, b: (a + b).reshape(-1) * 2, 1, id="reshaped"),
        pytest.param(lambda a, b: ((a - b) ** 2).sum(), 1, id="sum"),
        pytest.param(lambda a, b: abs(a - b).max(axis=0), 1, id="column_max"),
        pytest.param(lambda a, b: (a * b).argmax(axis=1), 1, id="argmax"),
        pytest.param(lambda a, b: (a < b).any(axis=1), 1, id="any"),
        pytest.param(lambda a, b: (a[:, None] * b).sum(axis=2), 1, id="outer_sum"),
        pytest.param(lambda a, b: a + (np.ones_like(b) * 2).sum(), 1, id="constant"),
    ],
)
def test_kernel_count(device, function, kernels):
    check_compiled(function, device, A, B, kernels=kernels, tolerance=1e-6)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32"])
def test_literals_do_not_use_up_the_scalars(device, dtype):
    def offsets(x):
        for k in range(1, 56):
            x = x + k if k % 2 else x - k
        return x

    check_compiled(offsets, device, A.astype(dtype), kernels=1)


@pytest.mark.parametrize("outer", [np.tanh, nk.erf, nk.gelu, np.arcsinh, np.sign])
@pytest.mark.parametrize("inner", [np.exp, lambda x: x / 3], ids=["exp", "quotient"])
def test_a_function_of_a_fused_value_keeps_its_sign_and_magnitude(device, outer, inner):
    check_compiled(lambda x: outer(inner(x)), device, uniform(-2, 2, 35), kernels=1, tolerance=2e-6)


def test_work_is_repeated_after_its_input_changes(device):
    def function(a, b):
        first = a @ b.T
        a[0] += 1
        return first - a @ b.T

    check_compiled(function, device, A, B)


def test_equal_values_stay_apart_if_one_is_updated(device):
    def function(a, b):
        first, second = a + b, a + b
        first[::2] *= 3
        return first.sum(axis=0), second.sum(axis=0)

    check_compiled(function, device, A, B)


def test_a_stencil_reads_its_neighbours_old_values(device):
    def function(a):
        for _ in range(3):
            a[1:-1] = a[2:] + a[:-2] - a[1:-1]

    check_compiled(function, device, whole_numbers((300, 5)))


def test_a_swap_through_a_copy(device):
    def function(a, b):
        old = a.copy()
        a[...] = b
        b[...] = old

    check_compiled(function, device, A, B)


@pytest.mark.parametrize("dtype", ["float16", "int8"])
def test_fusion_keeps_the_rounding_of_narrow_dtypes(device, dtype):
    x = (np.arange(-100, 100) * 1.01).astype(dtype)
    check_compiled(lambda x: (x * x + x).astype("float32") - x, device, x, kernels=1)


@pytest.mark.parametrize("exponent", [-8, -3, -1, 1, 2, 3, 4, 7, 8])
def test_small_powers_become_products(device, exponent):
    x = np.concatenate([uniform(-3, 3, 200), np.float32([0, -0.0, np.inf, -np.inf, np.nan])])
    graph = nk.trace(lambda x: x**exponent, put(x, device))
    assert "**" not in str(graph)
    with np.errstate(all="ignore"):
        assert_close(graph(put(x, device)), x.astype(np.float64) ** exponent, rtol=2e-6)


@pytest.mark.parametrize("exponent", [0, 0.25, 2.3, 8.5, 9, -9])
def test_other_powers_are_as_eager(cpu, exponent):
    check_compiled(lambda x: nk.pow(x, exponent), cpu, edge_values("float32"))


def test_a_power_that_is_an_argument_is_not_expanded(device):
    power = nk.compile(lambda x, exponent: x**exponent)
    for exponent in (2.0, 3.0, 0.5):
        assert_close(power(put(abs(A), device), exponent), abs(A) ** exponent, rtol=1e-5)


@pytest.mark.parametrize(
    ("function", "kernels"),
    [
        pytest.param(lambda x, w, b: x @ w + b, 1, id="bias"),
        pytest.param(lambda x, w, b: np.maximum(b + x @ w, 0), 1, id="bias_relu"),
        pytest.param(lambda x, w, b: nk.relu(x @ w), 1, id="relu"),
        pytest.param(lambda x, w, b: nk.sigmoid(x @ w + b), 1, id="bias_sigmoid"),
        pytest.param(lambda x, w, b: nk.relu(x @ w) + b, 2, id="bias_after_relu"),
        pytest.param(lambda x, w, b: np.maximum(x @ w, 1), 2, id="not_relu"),
        pytest.param(lambda x, w, b: x @ w + x[:, :1], 2, id="bias_of_rows"),
        pytest.param(lambda x, w, b: ((y := x @ w), nk.relu(y)), 2, id="product_is_needed"),
        pytest.param(lambda x, w, b: nk.relu(nk.blas.gemm(x, w, alpha=-2)), 2, id="scaled"),
    ],
)
def test_epilogue_of_a_product(device, function, kernels):
    # On wgpu any map becomes the product's tail, however small.
    kernels = 1 if device == "wgpu" else kernels
    check_compiled(function, device, A, W, BIAS, kernels=kernels, tolerance=1e-6)


def test_an_epilogue_sees_updates_in_their_order(device):
    def function(x, w, b):
        y = x @ w
        b += 1
        y += b
        x[:, :7] = np.maximum(y, 0)

    check_compiled(function, device, A, W, BIAS)


def test_nan_goes_through_a_fused_relu(device):
    x = A.copy()
    x[2, 3] = np.nan
    check_compiled(lambda x, w, b: np.maximum(x @ w + b, 0), device, x, W, BIAS, kernels=1)


IMAGES, FILTERS = sample((2, 4, 6, 6)), sample((6, 4, 3, 3), seed=1)
NORM = [uniform(-2, 2, 6, seed=2), sample(6, seed=3), sample(6, seed=4), uniform(0.5, 2, 6)]


def test_epilogue_of_a_convolution(device):
    def function(x, w, b):
        return nk.relu(nn.conv2d(x, w) + b[:, None, None])

    check_compiled(function, device, IMAGES, FILTERS, NORM[1], kernels=1, tolerance=1e-5)


@pytest.mark.parametrize(("groups", "bias"), [(1, None), (2, NORM[2])], ids=["plain", "grouped"])
def test_batch_norm_folds_into_frozen_filters(device, groups, bias):
    def function(x):
        y = nn.conv2d(x, FILTERS[:, : 4 // groups], bias, padding=1, groups=groups)
        return nk.relu(nn.batch_norm_inference(y, *NORM))

    for freeze in (True, False):
        graph = nk.trace(nk.compile(function, device=device, freeze=freeze), IMAGES)
        assert_close(graph(IMAGES), function(IMAGES), atol=5e-4, what=str(graph))
        assert (graph.kernel_count == 1) == freeze, graph


@pytest.mark.parametrize(
    "after",
    [
        lambda y, c: y * c + 1,
        lambda y, c: (y - c) / 4,
        lambda y, c: c - y,
        lambda y, c: c / (abs(y) + 1),
        lambda y, c: y * y * c,
        lambda y, c: y * c[:, 0, 0][:4],
        lambda y, c: nk.relu(y) * c,
        lambda y, c: nn.batch_norm_inference(y, *NORM) + y,
    ],
)
def test_maps_after_frozen_filters(cpu, after):
    def function(x):
        return after(nn.conv2d(x, FILTERS), NORM[0][:, None, None])

    check_compiled(function, cpu, IMAGES, tolerance=1e-5, freeze=True)


@pytest.mark.parametrize(
    ("function", "results"), [(lambda a, b: gelu(a), 1), (lambda a, b: ((a - b) ** 2).sum(), 0)]
)
def test_no_full_size_temporary(device, function, results):
    a, b = (put(sample(1 << 20, seed=seed), device) for seed in (0, 1))
    compiled = nk.compile(function)
    nk.synchronize(device)
    nk.memory.empty_cache(device)
    before = nk.memory.stats(device)
    result = compiled(a, b)
    nk.synchronize(device)
    after = nk.memory.stats(device)
    taken = after.in_use + after.cached - before.in_use - before.cached
    assert result.nbytes <= taken < (results + 0.5) * a.nbytes


def test_temporaries_share_memory_by_liveness(device):
    def function(x):
        for _ in range(12):
            x = nk.softmax(x)
        return x

    x = put(sample((256, 1024)), device)
    nk.synchronize(device)
    nk.memory.empty_cache(device)
    before = nk.memory.stats(device)
    compiled = nk.compile(function)
    assert_close(compiled(x), np.full(x.shape, 1 / 1024), rtol=1e-4)
    after = nk.memory.stats(device)
    assert after.in_use + after.cached - before.in_use - before.cached < 4 * x.nbytes


def test_a_chain_too_long_for_one_kernel(device):
    def function(x):
        for step in range(150):
            x = (x + step) % 7
        return x

    graph = check_compiled(function, device, whole_numbers(33, "int32"))
    assert graph.kernel_count < 10


def test_a_cheap_value_is_computed_again_rather_than_stored(device):
    def function(a, b):
        a += b
        scaled = 4 * a
        return scaled + a.max(axis=0) - a

    graph = check_compiled(function, device, A, B, kernels=3)
    assert "4.0 *" in str(graph).split("map(")[-1]


def test_a_cheap_value_is_stored_if_its_source_changes(device):
    def function(a, b):
        a += b
        scaled = 4 * a
        a[1:] = a.max(axis=0)
        return scaled - a

    check_compiled(function, device, A, B)


@pytest.mark.parametrize(("step", "shaders"), [(np.sin, 3), (np.tanh, 1)])
def test_a_shader_holds_few_trigonometric_steps(device, step, shaders):
    def function(a):
        for _ in range(20):
            a = step(a)
        return a

    assert nk.trace(function, put(A, device)).kernel_count == (shaders if device == "wgpu" else 1)
