"""Reductions share one kernel with the maps and reductions around them."""

import json

import numpy as np
import pytest
from support.compare import assert_close, assert_same
from support.data import sample, whole_numbers
from support.graphs import assert_all_match, binds_few_arrays, check_compiled, on, threads
from support.layouts import fetch, put
from support.twins import ways

import numkern as nk


def softmax(x, axis=-1):
    e = np.exp(x - x.max(axis, keepdims=True))
    return e / e.sum(axis, keepdims=True)


def log_softmax(x):
    shifted = x - x.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


def softmax_in_place(x):
    x -= x.max(-1)[..., None]
    np.exp(x, out=x)
    x /= x.sum(-1)[..., None]
    return ()


def layer_norm(x, w):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * w + w[::-1]


def layer_norm_backward(x, dy, w):
    centred = x - x.mean(-1, keepdims=True)
    scale = 1 / np.sqrt((centred**2).mean(-1, keepdims=True) + 1e-5)
    unit, g = centred * scale, dy * w
    return scale * (g - g.mean(-1, keepdims=True) - unit * (g * unit).mean(-1, keepdims=True))


def residual_and_norm(x, y, w):
    total = x + y
    return total, layer_norm(total, w)


def cosines(x, y):
    return (x * y).sum(-1) / (np.linalg.norm(x, axis=-1) * np.linalg.norm(y, axis=-1))


FORMULAS = {
    "softmax": lambda x, y, w: softmax(x),
    "scaled_softmax": lambda x, y, w: softmax(np.where(y > -2, x * 0.125 + w, -np.inf)),
    "softmax_in_place": lambda x, y, w: softmax_in_place(x),
    "softmax_backward": lambda x, y, w: x * (y - (x * y).sum(-1, keepdims=True)),
    "log_softmax": lambda x, y, w: log_softmax(x),
    "layer_norm": lambda x, y, w: layer_norm(x, w),
    "layer_norm_backward": layer_norm_backward,
    "residual_and_norm": residual_and_norm,
    "rms_norm": lambda x, y, w: x / np.sqrt(np.mean(x**2, -1, keepdims=True) + 1e-6) * w,
    "unit_rows": lambda x, y, w: x / np.linalg.norm(x, axis=-1, keepdims=True),
    "cosines": lambda x, y, w: cosines(x, y),
    "doubled_sums": lambda x, y, w: x.sum(-1) * 2,
    "ranges": lambda x, y, w: x.max(-1) - x.min(-1),
    "reshaped": lambda x, y, w: softmax((x + y).reshape(-1, len(w))).reshape(x.shape) * y,
    "transposed": lambda x, y, w: softmax(x.T, 0).T * w,
}


def arguments(length, dtype="float32"):
    shapes = [(2, 3, length), (2, 3, length), (length,)]
    return [sample(shape, dtype, seed) for seed, shape in enumerate(shapes)]


@pytest.mark.parametrize("name", FORMULAS)
def test_a_formula_is_one_kernel(device, name):
    for length in (128, 1000, 8192) if device == "cpu" else (768,):
        check_compiled(FORMULAS[name], device, *arguments(length), kernels=1, tolerance=2e-6)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float16", 2e-3), ("float32", 2e-6)])
def test_the_longest_rows_of_a_gpu(device, dtype, tolerance):
    x = sample((3, 8192), dtype)
    check_compiled(softmax, device, x, kernels=1, tolerance=tolerance)


def test_rows_too_long_to_hold(device):
    check_compiled(softmax, device, sample((2, 70_000)), tolerance=2e-6)


def test_softmax_of_columns(device):
    check_compiled(lambda x: softmax(x, 0), device, sample((100, 70)), kernels=1, tolerance=2e-6)


def test_complex_rows(device):
    z = (sample((9, 40)) + 1j * sample((9, 40), seed=1)).astype("complex64")
    graph = nk.trace(lambda z: z / abs(z).max(-1, keepdims=True), put(z, device))
    assert graph.kernel_count == 1
    difference = fetch(graph(put(z, device))) - z / abs(z).max(-1, keepdims=True)
    assert abs(difference).max() < 1e-6


def test_gradients_are_fused_too(device):
    x, dy, w = arguments(96)
    gradient = nk.grad(lambda x, dy, w: (layer_norm(x, w) * dy).sum())
    graph = nk.trace(gradient, *on(device, (x, dy, w)))
    assert_close(graph(*on(device, (x, dy, w))), layer_norm_backward(x, dy, w), atol=2e-5)
    assert graph.kernel_count == (2 if binds_few_arrays(device) else 1), graph


def test_rows_that_are_not_finite(device):
    x = sample((5, 130))
    x[0, 7], x[1, 129], x[2, :100], x[3] = np.nan, np.inf, -np.inf, -np.inf
    check_compiled(softmax, device, x, kernels=1, tolerance=2e-6)


def test_a_small_spread_about_a_large_mean(device):
    x, w = 1000 + sample((7, 512)), np.ones(512, "float32")
    got = nk.compile(layer_norm)(*on(device, (x, w)))
    assert_close(got, layer_norm(x.astype("float64"), w), atol=2e-4)


def jacobi_step(old, new):
    new[1:-1, 1:-1] = old[2:, 1:-1] + old[:-2, 1:-1] + old[1:-1, 2:] + old[1:-1, :-2]
    return np.abs(new[1:-1, 1:-1] - old[1:-1, 1:-1]).max()


def update_and_measure(x, y):
    before = x.max()
    x += y
    return before - (x * y).sum()


@pytest.mark.parametrize(
    ("function", "shape", "kernels"),
    [
        (jacobi_step, (1030, 1031), 2),
        (update_and_measure, (1 << 20,), 2),
        # No length of piece divides it, so what is left over has a kernel of its own.
        (lambda x, y: (x.min(), x.max(), (x * x).sum()), (1_048_583,), 3),
        (lambda x, y: (x.min(0), x.max(0), (x * y).sum(0)), (16_384, 260), 2),
    ],
    ids=["jacobi", "update", "siblings", "columns"],
)
def test_one_pass_over_a_large_array(device, function, shape, kernels):
    x, y = whole_numbers(shape), whole_numbers(shape, seed=1)
    x.flat[x.size - 3] = 9
    graph = check_compiled(function, device, x, y, kernels=kernels)
    assert str(graph).count("= rows(") == kernels


def test_a_live_call_fuses_rows(device):
    def function(x, y, long):
        if x[0, 0] > 100:
            return None
        return softmax(x + y), long[1:].max() - long[1:].min()

    compiled = nk.compile(function)
    shapes = [(600, 256), (256,), ((1 << 20) + 8,)]
    for call in range(3):
        given = [sample(shape, seed=call) for shape in shapes]
        placed = on(device, given)
        with nk.profile() as profile:
            got = compiled(*placed)
        assert_all_match(got, function(*given), "result", 2e-6)
    assert ways(compiled) == {"live"}
    assert "rows_max_sum" in str(profile)
    assert "rows_max_min" in str(profile)


def test_bits_repeat_at_any_thread_count(cpu):
    compiled = nk.compile(lambda x, w: (layer_norm(x, w), x.sum() / (x * w).max()))
    given = sample((700, 1000)), sample(1000)
    results = []
    for count in (1, 2, 5):
        with threads(count):
            compiled.clear_cache()
            results.append(compiled(*given))
            assert_all_match(results[-1], results[0], f"{count} threads")


def test_results_that_bypass_the_caches(cpu):
    x = whole_numbers((6200, 1029))
    function = lambda x: x - x.max(-1, keepdims=True) * x.sum(-1, keepdims=True)  # noqa: E731
    assert_same(nk.compile(function)(x), function(x))


def test_fused_rows_are_printed_but_never_saved():
    x = sample((4, 64))
    graph = nk.trace(softmax, x)
    assert "row_max(" in str(graph)
    assert "row_sum(" in str(graph)
    document = json.loads(graph.to_json())
    assert not any("rows" in node["operation"] for node in document["graph"]["nodes"])
    assert nk.Graph.from_json(graph.to_json()).kernel_count == 1

    node = next(node for node in document["graph"]["nodes"] if "map" in node["operation"])
    node["operation"] = {"rows": {**node["operation"]["map"], "folds": [], "interleaved": False}}
    with pytest.raises(ValueError, match="cannot hold fused rows"):
        nk.Graph.from_json(json.dumps(document))
