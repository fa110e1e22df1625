"""Convolution and its gradients."""

import numpy as np
import pytest
from support.compare import assert_same
from support.data import FLOATS, sample, uniform
from support.geometry import PASSES, Conv, chooser, random_conv
from support.layers import (
    ACTIVATIONS,
    ORDERS,
    activation_options,
    assert_near,
    check_layer,
    is_channels_last,
    reference,
)
from support.layouts import LAYOUTS, WRITABLE_LAYOUTS, Placed, put

import numkern as nk

SMALL = Conv((2, 5, 9, 8), 7, (3, 2), stride=(2, 1), padding=1)
# The kinds of layer that a back end may give a kernel of their own.
KINDS = {
    "general": SMALL,
    "3x3": Conv((2, 32, 13, 14), 48, 3, padding=1),
    "1x1": Conv((2, 24, 6, 7), 20, 1),
    "depthwise": Conv((2, 20, 9, 19), 20, 3, padding=1, groups=20),
}
EDGES = {
    "one_value": Conv((1, 1, 1, 1), 1, 1),
    "kernel_as_large_as_the_padded_input": Conv((3, 5, 4, 3), 6, (8, 5), padding=(2, 1)),
    "windows_wholly_in_the_padding": Conv((2, 3, 2, 3), 5, 2, padding=4),
    "stride_past_the_kernel": Conv((2, 3, 12, 13), 5, (1, 2), stride=(3, 5)),
    "stride_past_the_image": Conv((2, 3, 4, 4), 5, 3, stride=100),
    "stride_and_dilation_share_a_factor": Conv((1, 3, 17, 18), 4, 3, (2, 4), 2, (2, 6)),
    "one_row": Conv((1, 4, 1, 301), 3, (1, 7), padding=(0, 3)),
    "one_column": Conv((1, 4, 301, 1), 3, (7, 1), stride=2),
    "3x3_on_one_pixel": Conv((3, 64, 1, 1), 64, 3, padding=1),
    "depthwise_with_a_multiplier": Conv((2, 6, 9, 10), 18, 5, 2, 2, groups=6),
    "one_filter_for_each_group": Conv((2, 12, 7, 7), 4, 3, groups=4),
    "batch_past_a_grid_limit": Conv((70000, 1, 2, 2), 2, 2),
    "groups_past_a_grid_limit": Conv((1, 66000, 2, 2), 66000, 2, groups=66000),
}
# Large enough for several tiles and blocks along every axis, and for Winograd's transforms.
LARGE = {
    "stem": Conv((2, 3, 75, 70), 64, 7, stride=2, padding=3),
    "3x3_wide": Conv((1, 64, 56, 56), 64, 3, padding=1),
    "3x3_odd": Conv((3, 67, 15, 29), 83, 3, padding=(0, 2)),
    "3x3_deep": Conv((2, 512, 7, 7), 272, 3, padding=1),
    "one_deep_image": Conv((1, 131, 9, 12), 37, 3, stride=(1, 2), padding=(2, 0), dilation=(2, 1)),
    "one_unpadded_image": Conv((1, 96, 8, 7), 40, (2, 3)),
    "3x3_stride_2": Conv((2, 64, 28, 28), 128, 3, stride=2, padding=1),
    "3x3_groups": Conv((2, 128, 14, 14), 96, 3, padding=1, groups=2),
    "1x1_stride_2": Conv((3, 128, 28, 28), 256, 1, stride=2),
    "depthwise": Conv((2, 72, 56, 56), 72, 3, padding=1, groups=72),
    "depthwise_stride_2": Conv((2, 40, 57, 56), 40, 3, stride=2, padding=1, groups=40),
}

each_pass = pytest.mark.parametrize("name", PASSES)
each_order = pytest.mark.parametrize("order", ORDERS)


def orders_for(device, case, cases):
    """A GPU compiles a kernel for each call, so there the cases take turns."""
    return ORDERS if device == "cpu" else [ORDERS[list(cases).index(case) % 2]]


@each_pass
@pytest.mark.parametrize("first_seed", range(0, 240, 20))
def test_seeded_geometries(device, name, first_seed):
    for seed in range(first_seed, first_seed + (20 if device == "cpu" else 1)):
        pick = chooser([seed, 1])
        random_conv(seed).check(
            name,
            device,
            pick("float32", *FLOATS),
            bias=pick(False, True),
            layout=[pick(*ORDERS), pick(*ORDERS)],
        )


@each_pass
@pytest.mark.parametrize("case", EDGES)
def test_edge_geometry(device, name, case):
    for order in orders_for(device, case, EDGES):
        EDGES[case].check(name, device, bias=True, layout=order)


@each_pass
@each_order
@pytest.mark.parametrize("case", LARGE)
def test_large_layer(device, name, case, order):
    LARGE[case].check(name, device, bias=True, layout=order)


@each_pass
@pytest.mark.parametrize("dtype", ["float16", "float64"])
@pytest.mark.parametrize("kind", KINDS)
def test_other_dtypes(device, name, kind, dtype):
    for order in orders_for(device, kind, KINDS):
        KINDS[kind].check(name, device, dtype, bias=True, layout=order)


@each_pass
@pytest.mark.parametrize("layout", [x for x in LAYOUTS if x not in ORDERS])
def test_strided_inputs(device, name, layout):
    for conv in KINDS.values() if device == "cpu" else [SMALL]:
        conv.check(name, device, bias=True, layout=layout)


@each_pass
@pytest.mark.parametrize("layout", WRITABLE_LAYOUTS)
def test_strided_out(device, name, layout):
    # Odd widths of float16 make neighbours share a word.
    dtype = "float16" if layout in ("offset", "sliced") else "float32"
    for conv in KINDS.values() if device == "cpu" else [SMALL]:
        out = np.full(conv.result_shape(name), np.nan, dtype)
        for order in orders_for(device, layout, WRITABLE_LAYOUTS):
            conv.check(name, device, dtype, layout=order, out=out, out_layout=layout)


@each_pass
@each_order
def test_numpy_arrays_and_the_memory_order_of_the_result(device, name, order):
    for home in (device, None) if device == "cpu" else (device,):
        result = SMALL.check(name, home, layout=order)
        assert is_channels_last(result) == (order == "rotated")


@pytest.mark.parametrize("activation", ACTIVATIONS[1:])
@pytest.mark.parametrize("kind", KINDS)
def test_activation(device, kind, activation):
    for order in orders_for(device, kind, KINDS):
        KINDS[kind].check("conv2d", device, bias=True, activation=activation, layout=order)


@pytest.mark.parametrize("activation", ACTIVATIONS[1:])
@each_pass
def test_activation_without_a_bias_and_backward(device, name, activation):
    SMALL.check(name, device, activation=activation)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("kind", KINDS)
def test_nan_goes_through_and_stays_in_its_image(device, kind, activation):
    conv = KINDS[kind]
    x, w, bias = conv.arguments("conv2d", bias=True)
    bias[:3] = np.nan, np.inf, -np.inf
    x[1, 4, 3, 3] = np.nan
    options = conv.options | {"activation": activation}
    (expected,) = reference("conv2d", x, w, bias, **options)
    for order in orders_for(device, kind, KINDS):
        y = nk.nn.conv2d(*(Placed(a, device, order).array for a in (x, w, bias)), **options).numpy()
        assert_near(y[0], expected[0], order)
        # Winograd's transform may spread it further.
        assert np.isnan(y[np.isnan(expected)]).all()


@pytest.mark.parametrize("kind", KINDS)
def test_filter_gradient_blends_into_out(device, kind):
    conv, name = KINDS[kind], "conv2d_backward_filter"
    for order in orders_for(device, kind, KINDS):
        layouts = {"layout": order, "out_layout": order}
        old = sample(conv.filter, seed=5)
        conv.check(name, device, alpha=-0.01, beta=1, out=old, **layouts)
        conv.check(name, device, alpha=0.03, beta=-2.5, out=old, **layouts)
        conv.check(name, device, alpha=3, out=np.full_like(old, np.nan), **layouts)


@pytest.mark.parametrize("dtype", FLOATS)
def test_long_filter_gradient_blends_once(device, dtype):
    conv = Conv((8, 3, 64, 64), 4, 3)
    old = 100 * sample(conv.filter, dtype, 5)
    conv.check("conv2d_backward_filter", device, dtype, alpha=0.5, beta=2, out=old)


def test_long_sum_of_one_sign_keeps_its_accuracy(device):
    x, dy = uniform(0, 1, (16, 2, 256, 256)), uniform(0, 1, (16, 3, 255, 255), seed=1)
    check_layer("conv2d_backward_filter", device, dy, x, (3, 2, 2, 2))
    check_layer("conv2d_backward_bias", device, dy)


def test_float16_accumulates_in_float32(device):
    x, w = np.ones((1, 1024, 3, 3), np.float16), np.ones((2, 1024, 3, 3), np.float16)
    assert_same(nk.nn.conv2d(put(x, device), put(w, device)), np.full((1, 2, 1, 1), 9216, x.dtype))


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("dtype", FLOATS)
def test_bias_gradient(device, dtype, activation):
    dy = sample((3, 13, 7, 9), dtype)
    options = activation_options(activation, dy.shape, dtype)
    check_layer("conv2d_backward_bias", device, dy, layout="rotated", **options)
    options |= {"alpha": -0.1, "beta": 1, "out": sample(13, dtype, 1), "out_layout": "sliced"}
    check_layer("conv2d_backward_bias", device, dy, **options)


def test_empty_batch(device):
    conv = Conv((0, 3, 5, 5), 4, 3)
    for name in PASSES:
        conv.check(name, device, bias=True)
    old = sample(conv.filter)
    conv.check("conv2d_backward_filter", device, beta=0.5, out=old)
    conv.check("conv2d_backward_filter", device, out=np.full_like(old, np.nan))
    check_layer("conv2d_backward_bias", device, sample(conv.output))


def test_data_gradient_is_zero_where_no_window_reaches(device):
    conv = Conv((1, 2, 1, 1603), 3, (1, 4), stride=4)
    dx = conv.check("conv2d_backward_data", device, out=np.full(conv.input, np.nan, np.float32))
    assert_same(dx[..., -3:], np.zeros((1, 2, 1, 3), np.float32))


def test_out_may_be_an_input(device):
    conv = Conv((2, 6, 12, 12), 6, 3, padding=1)
    for name in PASSES[:2]:
        first, w, *rest = conv.arguments(name)
        (expected,) = reference(name, first, w, *rest, **conv.options)
        out = put(first, device)
        getattr(nk.nn, name)(out, put(w, device), *rest, **conv.options, out=out)
        assert_near(out, expected, name)


def test_operands_may_share_memory(device):
    values = sample((2, 4, 6, 6))
    x = put(values, device)
    assert_near(nk.nn.conv2d(x, x, padding=1), *reference("conv2d", values, values, padding=1))


@each_pass
def test_precision(device, name):
    conv = KINDS["3x3"]
    conv.check(name, device, precision="full")
    arguments = conv.arguments(name)
    (expected,) = reference(name, *arguments, **conv.options)
    arrays = [put(x, device) for x in arguments[:2]]
    got = getattr(nk.nn, name)(*arrays, *arguments[2:], **conv.options, precision="tf32").numpy()
    tolerance = 2e-3 if device == "cuda" else 1e-5
    assert np.linalg.norm(got - expected) <= tolerance * np.linalg.norm(expected)


def test_changed_filter_is_read_again(device):
    conv = KINDS["3x3"]
    x, w = conv.arguments("conv2d")
    images, weights = put(x, device), put(w, device)
    nk.nn.conv2d(images, weights, **conv.options)
    weights *= -2
    expected = reference("conv2d", x, -2 * w, **conv.options)
    assert_near(nk.nn.conv2d(images, weights, **conv.options), *expected)
