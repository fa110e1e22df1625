"""The linear layer, its gradients, and add_bias."""

import numpy as np
import pytest
from support.compare import assert_same
from support.data import FLOATS, sample
from support.layers import ACTIVATIONS, activation_options, assert_near, check_layer, reference
from support.layouts import LAYOUTS, WRITABLE_LAYOUTS, put

import numkern as nk

each_activation = pytest.mark.parametrize("activation", ACTIVATIONS)


def layer(batch, inputs, outputs, dtype="float32"):
    """x, w, bias and dy. The weights are scaled so that a sigmoid does not saturate."""
    w = (sample((outputs, inputs), "float64", 1) / max(inputs, 1) ** 0.5).astype(dtype)
    x, dy = sample((*batch, inputs), dtype), sample((*batch, outputs), dtype, 3)
    return x, w, sample(outputs, dtype, 2), dy


def check_linear(device, x, w, bias, dy, activation=None, **placing):
    __tracebackhide__ = True
    check_layer("linear", device, x, w, bias, activation=activation, **placing)
    options = activation_options(activation, dy.shape, dy.dtype) | placing
    check_layer("linear_backward_input", device, dy, w, **options)
    check_layer("linear_backward_weight", device, dy, x, **options)
    check_layer("linear_backward_bias", device, dy, **options)


@each_activation
@pytest.mark.parametrize("dtype", FLOATS)
def test_layer(device, dtype, activation):
    for home in (device, None) if device == "cpu" else (device,):
        check_linear(home, *layer((19,), 37, 21, dtype), activation)


@pytest.mark.parametrize(
    "shape",
    [((), 33, 9), ((1,), 512, 100), ((2, 3, 5), 7, 9), ((130,), 257, 131), ((9,), 5, 1)],
    ids=str,
)
def test_shape(device, shape):
    check_linear(device, *layer(*shape), "relu")


@each_activation
@pytest.mark.parametrize(
    "shape", [((0,), 3, 4), ((2, 0), 3, 4), ((3,), 0, 4), ((3,), 4, 0)], ids=str
)
def test_empty(device, shape, activation):
    check_linear(device, *layer(*shape), activation)


@pytest.mark.parametrize("layout", LAYOUTS[1:])
def test_strided_inputs(device, layout):
    check_linear(device, *layer((3, 5), 11, 9), "relu", layout=layout)


@pytest.mark.parametrize("layout", WRITABLE_LAYOUTS)
def test_strided_out(device, layout):
    x, w, bias, dy = layer((3, 5), 11, 9)
    check_layer("linear", device, x, w, bias, activation="relu", out=dy, out_layout=layout)
    check_layer("linear_backward_input", device, dy, w, out=x, out_layout=layout)


@each_activation
def test_nan_and_infinities_go_through(device, activation):
    x, w, bias, _ = layer((19,), 37, 21)
    check_layer("linear", device, x, w, activation=activation)
    x[3, 5], x[4, 0] = np.nan, np.inf
    bias[:3] = np.nan, 1000, -1000
    check_layer("linear", device, x, w, bias, activation=activation)


def test_relu_gradient_stops_at_a_closed_unit_and_passes_a_nan_output(device):
    dy = np.float32([[np.inf, np.nan, 2, 3, np.nan]])
    y = np.float32([[0, 0, np.nan, 1, 1]])
    db = check_layer("linear_backward_bias", device, dy, y=y, activation="relu")
    assert_same(db, np.float32([0, 0, 2, 3, np.nan]))


@each_activation
@pytest.mark.parametrize("dtype", FLOATS)
def test_gradients_blend_into_out(device, dtype, activation):
    x, w, bias, dy = layer((19,), 37, 21, dtype)
    options = activation_options(activation, dy.shape, dtype)
    for name, arguments, old in [("weight", (dy, x), w), ("bias", (dy,), bias)]:
        for blend in (
            {"alpha": -0.05, "beta": 1, "out": old},
            {"alpha": 0.25, "beta": -3, "out": old},
            {"alpha": 2, "out": np.full_like(old, np.nan)},
            {"alpha": 2},
        ):
            check_layer(f"linear_backward_{name}", device, *arguments, **options, **blend)


def test_empty_batch_only_scales_out(device):
    x, w, bias, dy = layer((0,), 3, 4)
    check_layer("linear_backward_weight", device, dy, x, beta=0.5, out=w)
    check_layer("linear_backward_bias", device, dy, beta=0.5, out=bias)


def test_out_may_be_an_input(device):
    values = layer((21,), 21, 21)[:3]
    for target in (0, 1):
        arrays = [put(x, device) for x in values]
        assert_near(nk.nn.linear(*arrays, out=arrays[target]), *reference("linear", *values))
    x, w, y = (put(x, device) for x in (*values[:2], values[0]))
    expected = reference("linear", values[0], values[1], values[0][3])
    assert_near(nk.nn.linear(x, w, y[3], out=y), *expected)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_add_bias(device, axis, dtype):
    x = sample((3, 5, 4, 7), dtype)
    bias = sample(x.shape[axis], dtype, 1)
    check_layer("add_bias", device, x, bias, axis=axis, layout="rotated")
    check_layer("add_bias", device, x, bias, axis=axis, out=x, out_layout="sliced")
