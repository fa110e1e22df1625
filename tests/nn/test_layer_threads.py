"""Layers and draws give the same bits at every thread count, and on every run."""

import numpy as np
import pytest
from support.compare import assert_same
from support.data import sample
from support.geometry import PASSES, Conv
from support.graphs import threads
from support.layers import ORDERS, as_tuple
from support.layouts import Placed, fetch

import numkern as nk
from numkern._core.nn import attention_backward, attention_train

CONVS = {
    "3x3": Conv((3, 64, 27, 28), 80, 3, padding=1),
    "one_small_image": Conv((1, 256, 7, 7), 128, 3, padding=1),
    "strided": Conv((5, 3, 64, 63), 24, 5, stride=2, padding=2),
    "strided_and_deep": Conv((2, 48, 30, 27), 136, 3, stride=2, padding=1),
    "1x1": Conv((4, 96, 20, 20), 40, 1),
    "depthwise": Conv((5, 36, 40, 40), 36, 3, padding=1, groups=36),
    "strided_depthwise": Conv((3, 36, 41, 40), 36, 3, stride=2, padding=1, groups=36),
}


def assert_reproducible(device, call):
    """On a GPU the thread count changes nothing, so this compares successive runs."""
    runs = {}
    for count in (1, 2, 3, 8) if device == "cpu" else (1, 2):
        with threads(count):
            # A short call is shared out only once others have woken the threads.
            *_, last = [call() for _ in range(3 if device == "cpu" else 1)]
            runs[count] = [fetch(result) for result in as_tuple(last)]
    for count, results in runs.items():
        for got, expected in zip(results, runs[1], strict=True):
            assert_same(got, expected, f"with {count} threads")


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("name", PASSES)
@pytest.mark.parametrize("conv", CONVS.values(), ids=CONVS)
def test_conv(cpu, conv, name, order):
    first, second, *shape = conv.arguments(name)
    arrays = [Placed(values, cpu, order).array for values in (first, second)]
    assert_reproducible(cpu, lambda: getattr(nk.nn, name)(*arrays, *shape, **conv.options))


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(
    "call",
    [
        "nn.conv2d_backward_bias(x)",
        "nn.max_pool2d(x, 3, stride=2)",
        "nn.max_pool2d_backward(dy, x, 3, stride=1, padding=1)",
        "nn.avg_pool2d(x, 3, stride=2)",
        "nn.avg_pool2d_backward(dy, x.shape, 3, stride=1, padding=1)",
        "nn.batch_norm_train(x, v, v)",
        "nn.batch_norm_backward(dy, x, v)",
        "nn.linear(x, x[0, 0], activation='sigmoid')",
        "nn.linear_backward_weight(dy, x)",
        "nn.cross_entropy(x.reshape(-1, 41), np.arange(x.size // 41) % 41)",
        "nn.dropout(x, 0.3, rng=random.default_rng(0))[0]",
        "random.default_rng(0).normal(size=x.shape)",
        "random.default_rng(0).integers(1000, size=x.shape)",
    ],
)
def test_other_kernels(cpu, call, order):
    x, dy = (Placed(sample((7, 35, 40, 41), seed=seed), cpu, order).array for seed in range(2))
    names = {"nn": nk.nn, "random": nk.random, "np": np, "x": x, "dy": dy, "v": sample(35)}
    assert_reproducible(cpu, lambda: eval(call, names))


def test_pooling_gradients_on_every_run(gpu):
    x, dy = (Placed(sample((2, 19, 20, 37), seed=seed), gpu).array for seed in range(2))
    options = {"stride": 1, "padding": 1}
    assert_reproducible(gpu, lambda: nk.nn.max_pool2d_backward(dy, x, 3, **options))
    assert_reproducible(gpu, lambda: nk.nn.avg_pool2d_backward(dy, x.shape, 3, **options))


@pytest.mark.parametrize(
    ("heads", "queries", "keys"), [(12, 1, 2100), (1, 300, 2100), (13, 200, 300)]
)
def test_attention(cpu, heads, queries, keys):
    q, k = sample((heads, queries, 32)), sample((heads, keys, 32), seed=1)

    def both_passes():
        y, statistics = attention_train(q, k, k, causal="bottom_right")
        return y, *attention_backward(q, q, k, k, y, statistics, causal="bottom_right")

    assert_reproducible(cpu, both_passes)
