"""Batch normalization: training, inference and the gradient."""

import numpy as np
import pytest
from support import nn_oracles
from support.compare import assert_close, assert_same
from support.data import FLOATS, sample, uniform
from support.layers import ORDERS, assert_near, check_layer, is_channels_last, to_torch
from support.layouts import LAYOUTS, Placed, fetch, put

import numkern as nk

SHAPE = (3, 5, 6, 7)

each_order = pytest.mark.parametrize("order", ORDERS)


def batch(shape, dtype="float32", parameter_dtype=None):
    """x, with a mean of its own for each channel, then scale and bias."""
    channels, parameter_dtype = shape[1], parameter_dtype or dtype
    x = sample(shape, dtype) + sample((channels, *[1] * (len(shape) - 2)), dtype, 1)
    return x, sample(channels, parameter_dtype, 2), sample(channels, parameter_dtype, 3)


def check_batch_norm(device, x, scale, bias, layout="contiguous", **eps):
    """Checks each call, and returns those results that have the shape of x."""
    __tracebackhide__ = True
    options = {"layout": layout} | eps
    wide = np.promote_types(x.dtype, np.float32)
    y, *saved = check_layer(
        "batch_norm_train", device, x, scale, bias, dtypes=(x.dtype, wide, wide), **options
    )
    mean, var = sample(scale.shape, scale.dtype, 4), uniform(0.1, 3, scale.shape, scale.dtype)
    inferred = check_layer("batch_norm_inference", device, x, scale, bias, mean, var, **options)

    dy = sample(x.shape, x.dtype, 5)
    options["dtypes"] = (x.dtype, scale.dtype, scale.dtype)
    dx, _, _ = check_layer("batch_norm_backward", device, dy, x, scale, **options)
    # A broadcast layout would replace the saved statistics with their first channel's.
    if "broadcast" not in layout:
        check_layer("batch_norm_backward", device, dy, x, scale, *map(fetch, saved), **options)
    return y, inferred, dx


@each_order
@pytest.mark.parametrize("dtype", FLOATS)
def test_dtype_and_memory_order(device, dtype, order):
    for home in (device, None) if device == "cpu" else (device,):
        for result in check_batch_norm(home, *batch(SHAPE, dtype), order):
            assert is_channels_last(result) == (order == "rotated")


def test_float32_parameters_beside_float16_data(device):
    check_batch_norm(device, *batch(SHAPE, "float16", "float32"))


@pytest.mark.parametrize(
    "shape", [(9, 33), (4, 3, 17), (1, 3, 2, 3), (5, 1, 3, 3), (2, 3, 2, 3, 4)], ids=str
)
def test_shape(device, shape):
    check_batch_norm(device, *batch(shape), eps=0.01)


@each_order
def test_large_batch(device, order):
    check_batch_norm(device, *batch((4, 67, 28, 29)), order)


@pytest.mark.parametrize("layout", [x for x in LAYOUTS if x not in ORDERS])
def test_strided_inputs(device, layout):
    check_batch_norm(device, *batch(SHAPE), layout)


@pytest.mark.parametrize(
    "dtypes", [(dtype, dtype) for dtype in FLOATS] + [("float16", "float32")], ids="-".join
)
def test_running_statistics(device, dtypes):
    x, scale, bias = batch(SHAPE, *dtypes)
    start = sample(5, dtypes[1], 4), uniform(0.5, 2, 5, dtypes[1])
    running = [Placed(values, device, "sliced") for values in start]
    for options in ({}, {"momentum": 0}, {"momentum": 0.7}, {"momentum": 1}):
        expected = [to_torch(statistic.read()) for statistic in running]
        nn_oracles.batch_norm_train(*map(to_torch, (x, scale, bias)), *expected, **options)
        arrays = [put(values, device) for values in (x, scale, bias)]
        nk.nn.batch_norm_train(*arrays, *(statistic.array for statistic in running), **options)
        for statistic, true in zip(running, expected, strict=True):
            assert_near(statistic.read(), true.numpy(), f"with {options}")
            statistic.assert_guard_intact("batch_norm_train")


@pytest.mark.parametrize("dtype", ["<f4", ">f4"])
def test_running_statistics_in_numpy_arrays(dtype):
    x, scale, bias = batch(SHAPE)
    mean, var = np.zeros(5, dtype), np.ones(5, dtype)
    nk.nn.batch_norm_train(x, scale, bias, mean, var, momentum=1)
    assert_close(mean.astype(np.float32), x.mean((0, 2, 3), np.float64), atol=1e-5)
    assert_close(var.astype(np.float32), x.var((0, 2, 3), np.float64, ddof=1), rtol=1e-5)


@each_order
@pytest.mark.parametrize("shape", [(2, 3, 1, 1), (4, 3, 9, 14), (8, 3, 130, 130)], ids=str)
def test_small_spread_around_a_large_mean(device, shape, order):
    signs = np.resize(np.float32([-1, 1]), (shape[1], shape[0], *shape[2:])).swapaxes(0, 1)
    x, ones = Placed(10000 + signs, device, order).array, put(np.ones(3, np.float32), device)
    y, mean, inv_std = nk.nn.batch_norm_train(x, ones, ones - 1, eps=0)
    assert_close(mean, np.full(3, 10000), rtol=2e-7)
    assert_close(inv_std, np.ones(3), rtol=1e-5)
    assert_close(y, signs, atol=2e-3)


def test_float16_whose_sums_and_squares_overflow(device):
    x, scale, bias = batch(SHAPE, "float16", "float32")
    check_batch_norm(device, 1000 * x, 1000 * scale, bias)


def test_constant_channel_gives_its_bias(device):
    x, scale, bias = batch(SHAPE)
    x[:, 2] = 0
    y, _, _ = check_batch_norm(device, x, scale, bias)
    assert (y.numpy()[:, 2] == bias[2]).all()


@each_order
def test_nan_stays_in_its_channel(device, order):
    x, scale, bias = batch(SHAPE)
    x[1, 2, 3, 4] = np.nan
    check_batch_norm(device, x, scale, bias, order)


def test_gradient_uses_the_saved_statistics(device):
    x, scale, _ = batch(SHAPE)
    dy, ones = sample(SHAPE, seed=5), np.ones(5, np.float32)
    _, dscale, _ = nk.nn.batch_norm_backward(*(put(a, device) for a in (dy, x, scale, ones, ones)))
    assert_near(dscale, (dy * (x.astype(np.float64) - 1)).sum((0, 2, 3)))


def test_inference_with_out(device):
    x, scale, bias = batch(SHAPE)
    arguments = x, scale, bias, sample(5), uniform(0.1, 3, 5)
    y = check_layer("batch_norm_inference", device, *arguments, out=x, out_layout="sliced")
    arrays = [put(values, device) for values in arguments]
    assert_close(nk.nn.batch_norm_inference(*arrays, out=arrays[0]), y.numpy(), atol=1e-5)


def test_inference_on_one_value_for_each_channel(device):
    check_layer("batch_norm_inference", device, *batch((1, 5, 1, 1)), sample(5), uniform(1, 3, 5))


def test_empty_batch(device):
    x, scale, bias = (put(values, device) for values in batch((0, 5, 2, 2)))
    running = [Placed(uniform(1, 2, 5, seed=seed), device) for seed in range(2)]
    y, *saved = nk.nn.batch_norm_train(x, scale, bias, *(statistic.array for statistic in running))
    for statistic in running:
        statistic.assert_unchanged("batch_norm_train")
    dx, dscale, dbias = nk.nn.batch_norm_backward(y, x, scale, *saved)
    assert y.shape == dx.shape == x.shape
    assert_same(dscale, np.zeros(5, np.float32))
    assert_same(dbias, np.zeros(5, np.float32))
