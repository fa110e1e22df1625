"""A product runs the map that follows it. On cuda, a large one takes only what cuBLASLt offers."""

import numpy as np
import pytest
from support.data import whole_numbers
from support.graphs import assert_all_match, check_compiled, on

import numkern as nk

X, W, R = whole_numbers((70, 24)), whole_numbers((24, 72), seed=1), whole_numbers((70, 72), seed=2)


def gelu(x):
    return 0.5 * x * (1 + np.tanh(0.79788456 * (x + 0.044715 * x**3)))


def add_in_place(x, w, r):
    r += x @ w


def subtract_in_place(x, w, r):
    r -= x @ w


def descend(x, w, r):
    r -= 0.25 * (x @ w) + r


def add_then_use(x, w, r):
    r += x @ w
    return abs(r)


# Each with its number of kernels on cuda.
TAILS = {
    "scaled": (lambda x, w, r: (x @ w) * 0.125, 1),
    "added in place": (add_in_place, 1),
    "subtracted in place": (subtract_in_place, 1),
    "residual": (lambda x, w, r: r + x @ w, 2),
    "gelu": (lambda x, w, r: gelu((x @ w + r[0]) / 16), 2),
    "after a relu": (lambda x, w, r: np.maximum(x @ w + r[0], 0) * r, 2),
    "masked": (lambda x, w, r: np.where(r[:, :1] > 0, x @ w, -np.inf), 3),
    "other dtypes": (lambda x, w, r: ((y := x @ w) > r, y.astype(np.int16)), 2),
    "product is kept": (lambda x, w, r: ((y := x @ w), y * r), 2),
    "reshaped": (lambda x, w, r: (x @ w).reshape(70, 8, 9) - r.reshape(70, 8, 9), 2),
    "transposed": (lambda x, w, r: (x @ w).T * r.T, 2),
    "update": (descend, 2),
    "added and used": (add_then_use, 2),
}


@pytest.mark.parametrize("name", TAILS)
def test_one_kernel(device, name):
    function, on_cuda = TAILS[name]
    # A mask of another shape takes a kernel of its own.
    kernels = on_cuda if device == "cuda" else 1 + (name == "masked")
    check_compiled(function, device, X, W, R, kernels=kernels, tolerance=1e-6 * (name == "gelu"))


@pytest.mark.parametrize(
    ("batch", "m", "n", "k", "dtype"),
    [
        ((), 17, 65, 5, "float16"),
        ((3,), 50, 131, 3, "float64"),
        ((), 2, 700, 40, "float32"),
        ((), 900, 64, 2, "float32"),
        ((), 20, 67, 5000, "float32"),
        ((), 4, 64, 70_000, "float32"),
    ],
)
def test_shapes(device, batch, m, n, k, dtype):
    x, w = whole_numbers((*batch, m, k), dtype), whole_numbers((*batch, k, n), dtype, seed=1)
    r = whole_numbers((m, n), dtype, seed=2)
    kernels = 2 if device == "cuda" and m > 4 else 1
    check_compiled(lambda x, w, r: abs(x @ w) - r, device, x, w, r, kernels=kernels)


@pytest.mark.parametrize(
    ("m", "n", "k", "order", "dtype"),
    [
        (1, 72, 136, "F", "float32"),
        (3, 67, 37, "F", "float16"),
        (1, 130, 41, "C", "float64"),
        (4, 64, 3000, "C", "float32"),
    ],
)
def test_few_rows(device, m, n, k, order, dtype):
    def function(x, w, r):
        y = x @ (w.T if order == "F" else w) + 1
        r -= abs(y)
        return y > 0, y

    x, r = whole_numbers((m, k), dtype), whole_numbers((m, n), dtype, seed=2)
    w = whole_numbers((k, n), dtype, seed=1)
    # Past the end of the sum, neither may meet a 0.
    x[0, -1], w[-1, 5] = 1, np.inf
    w = w.T.copy() if order == "F" else w
    check_compiled(function, device, x, w, r, kernels=None if device == "cpu" else 1)


@pytest.mark.parametrize(
    ("m", "k", "axis"), [(1, 40, 0), (6, 5000, 1), (37, 70, 1), (20, 3000, 0), (1, 1, 0)]
)
def test_int8_weights(device, m, k, axis):
    def function(x, levels, scale, zero_point, r):
        r -= abs(nk.nn.linear(x, nk.Quantized(levels, 2 * scale, zero_point, axis), r[0] / 2))

    x, r = whole_numbers((m, k)), whole_numbers((m, 70), seed=2)
    levels = whole_numbers((70, k), "int8", seed=1)
    scale, zero_point = (whole_numbers(levels.shape[axis], t, 3) for t in ("float32", "int32"))
    kernels = 4 if device == "cpu" else 3
    check_compiled(function, device, x, levels, abs(scale) + 1, zero_point, r, kernels=kernels)


def factor_is_the_output(x, w, r):
    r[:, :24] = x
    r[...] = r[:, :24] @ w - r


def factor_changes(x, w, r):
    y = x @ w
    x += x.max(axis=0)
    r *= r.min(axis=0)
    return y * r


@pytest.mark.parametrize("function", [factor_is_the_output, factor_changes])
def test_values_where_the_map_may_have_to_stay(device, function):
    check_compiled(function, device, X, W, R)


def test_a_factor_of_zero_keeps_nan(device):
    x = X.copy()
    x[2, 3] = np.nan
    check_compiled(lambda x, w: np.isnan((x @ w) * 0), device, x, W)


def test_a_live_call(device):
    def function(x, w, r):
        for step in range(3):
            if r[0, 0] < 1e30:
                r = abs(x @ w) * step - r
        return r

    compiled = nk.compile(function)
    for _ in range(2):
        assert_all_match(compiled(*on(device, (X, W, R))), function(X, W, R), "result")
    assert "live" in compiled.explain()
