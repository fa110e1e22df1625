"""Inputs that array libraries have got wrong, inside fused kernels."""

import numpy as np
import pytest
from support.compare import assert_close, assert_same
from support.data import sample, uniform, whole_numbers
from support.graphs import check_compiled
from support.layouts import fetch, put

import numkern as nk
from numkern import nn

LENGTHS = (1, 7, 17, 64, 255, 1025)


@pytest.mark.parametrize(
    ("function", "value", "expected", "rtol"),
    [
        (np.tanh, 44, 1, 0),
        (np.tanh, 45, 1, 0),
        (np.tanh, 1000, 1, 0),
        (np.exp, 88.5, 2.723088e38, 2e-6),
        (np.sin, 1e-7, 1e-7, 2e-6),
        (np.cos, 1e8, -0.36338509, 2e-6),
        (lambda x: x**3, -2, -8, 0),
        (np.round, -2.5, -2, 0),
        (lambda x: np.clip(x, 0, 1), np.nan, np.nan, 0),
        (lambda x: np.isnan(x - x), np.inf, 1, 0),
        (lambda x: x * 0, np.inf, np.nan, 0),
    ],
)
def test_known_value(device, function, value, expected, rtol):
    compiled = nk.compile(lambda half: -function(half + half).astype("float32"))
    for length in LENGTHS:
        result = compiled(put(np.full(length, value / 2, np.float32), device))
        assert_close(result, np.full(length, -expected), rtol=rtol, what=f"length {length}")


def test_float64_is_not_computed_in_float32(device):
    x = uniform(-3, 3, 1001, "float64")
    check_compiled(lambda x, s: x * 0.1 + s, device, x, 1 / 3, tolerance=1e-15)
    if device != "wgpu":
        check_compiled(lambda x: np.sin(x) + np.cos(x) * np.exp(x), device, x, tolerance=2e-15)


def test_sum_of_forty_arrays(device):
    for length in (3, 257):
        ones = [put(np.ones(length, np.float32), device) for _ in range(40)]
        assert_same(nk.compile(sum)(ones), np.full(length, 40, np.float32))


def test_forty_results(device):
    check_compiled(lambda x: [x + i for i in range(40)], device, whole_numbers(33))


def test_more_batches_than_a_grid_axis_holds(device):
    a, b = whole_numbers((70000, 4, 5)), whole_numbers((70000, 5, 6), seed=1)
    assert_same(nk.compile(lambda a, b: nk.relu(a @ b), device=device)(a, b), (a @ b).clip(0))


def test_upload_of_any_byte_count(device):
    for length in (0, 1, 3):
        x = sample(length, "uint16")
        assert_same(nk.compile(lambda x: x, device=device)(x), x)


def test_views_of_one_array_in_and_out(device):
    def function(x, square):
        half = len(x) // 2
        np.negative(x[:half] + 1, out=x[half:])
        np.negative(x[::-1] * 2, out=x[::-1])
        square += square.T

    for length in (3, 17, 257):
        check_compiled(function, device, sample(2 * length), sample((length, length)))


def test_mean_of_twenty_million_rows(device):
    ones = nk.broadcast_to(nk.ones(2, dtype=nk.float32, device=device), (20_000_000, 2))
    assert_same(nk.compile(lambda x: (x * x).mean(axis=0))(ones), np.float32([1, 1]))


def test_argmax_gives_the_first_nan_or_tie(device):
    argmax = nk.compile(lambda x: np.argmax(x * 2), device=device)
    assert argmax(np.float32([3, np.nan, 1, 5])) == 1
    assert argmax(np.zeros(2001, np.float32)) == 0
    # The first in logical order, not in memory.
    assert argmax(np.float32([[0, 0, 1], [1, 0, 0]]).T) == 1


@pytest.mark.parametrize("length", [127, 128])
def test_softmax_of_minus_infinity(device, length):
    result = nk.compile(lambda x: nk.softmax(x - np.inf), device=device)(sample(length))
    assert_same(result, np.full(length, np.nan, np.float32))


def test_product_over_an_empty_axis(device):
    a, b = np.ones((3, 2, 0), np.float32), np.ones((3, 0, 3), np.float32)
    check_compiled(lambda a, b: a @ b + 1, device, a, b)


def test_product_is_not_narrowed(device):
    scales = np.logspace(-8, 8, 512, dtype=np.float32)
    a, b = sample((512, 512)) * scales, sample((512, 512), seed=1) / scales[:, None]
    product = nk.compile(lambda a, b: a @ b, device=device)
    expected = a.astype(np.float64) @ b
    assert np.linalg.norm(product(a, b) - expected) / np.linalg.norm(expected) < 2e-6


def test_batch_norm_far_from_zero(device):
    x, one = np.resize(np.float32([9999, 10001]), (64, 1)), np.ones(1, np.float32)
    train = nk.compile(lambda x, one: nn.batch_norm_train(x, one, one - 1, eps=0), device=device)
    y, mean, inv_std = train(x, one)
    assert_close(np.concatenate([y[:, 0], mean, inv_std]), [*x[:, 0] - 1e4, 1e4, 1], rtol=1e-6)
    with pytest.raises(ValueError, match="batch_norm_train"):
        train(x[:1], one)


def test_batch_norm_backward_channels_last(device):
    dy, x = (sample((2, 5, 5, 3), seed=seed).transpose(0, 3, 1, 2) for seed in (0, 1))
    got = nk.compile(nn.batch_norm_backward, device=device)(dy, x, sample(3))
    for ours, theirs in zip(
        got, nn.batch_norm_backward(dy.copy(), x.copy(), sample(3)), strict=True
    ):
        assert_close(ours, theirs, atol=1e-4)


def test_max_pool_never_invents_a_zero(device):
    pool = nk.compile(lambda x: nn.max_pool2d(-x, (1, 2), padding=(0, 1)), device=device)
    x = np.float32([np.inf, 0, np.nan, np.inf, np.inf, 3]).reshape(1, 1, 1, 6)
    assert_same(pool(x).ravel(), np.float32([-np.inf, np.nan, -np.inf, -3]))


def test_backward_data_zeroes_what_no_window_reaches(device):
    def function(dy, w):
        # Leaves NaN in the memory that the gradient takes over.
        spoilt = nk.softmax(nk.full((1, 1, 1, 1603), np.nan, dtype="float32", device=dy.device))
        return spoilt.max(), nn.conv2d_backward_data(dy, w, spoilt.shape, stride=(1, 4)) + 1

    dy, w = np.ones((1, 1, 1, 400), np.float32), np.ones((1, 1, 1, 4), np.float32)
    _, dx = nk.compile(function, device=device)(dy, w)
    assert_same(dx.ravel(), np.float32([2] * 1600 + [1] * 3))


@pytest.mark.parametrize("value", [0, 5])
def test_quantize_of_a_constant(device, value):
    x = np.full(9, value, np.float32)
    assert_close(
        nk.compile(lambda x: nk.dequantize(nk.quantize(x)), device=device)(x), x, rtol=1e-6
    )


def test_many_calls_without_a_read_keep_memory_flat(device):
    step, x = nk.compile(lambda x: x * 1 + 1), put(np.zeros(16, np.float32), device)
    for call in range(3000):
        if call == 1000:
            before = nk.memory.stats(device).system_allocations
        x = step(x)
    assert (nk.memory.stats(device).system_allocations, fetch(x)[0]) == (before, 3000)
