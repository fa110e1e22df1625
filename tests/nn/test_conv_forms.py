"""Convolutions in one dimension, and padding by name."""

import numpy as np
import pytest
import torch
from support.data import sample
from support.layers import assert_near, check_layer, is_channels_last, reference, to_torch
from support.layouts import Placed, put

import numkern as nk

pytestmark = pytest.mark.filterwarnings("ignore:Using padding='same' with even kernel")

# The filter's size, and the dilation. The last is larger than the image.
SAME = [((3, 3), 1), ((2, 3), 1), ((4, 2), (1, 3)), ((2, 4), 2), ((8, 9), 1)]


@pytest.mark.parametrize(("size", "dilation"), SAME, ids=str)
def test_same_padding_and_its_gradients(device, size, dilation):
    x, w, dy = sample((2, 4, 6, 7)), sample((6, 2, *size), seed=1), sample((2, 6, 6, 7), seed=2)
    options = {"padding": "same", "dilation": dilation, "groups": 2}
    check_layer("conv2d", device, x, w, sample(6), activation="relu", **options)

    leaves = [to_torch(values).requires_grad_() for values in (x, w)]
    torch.nn.functional.conv2d(*leaves, **options).backward(to_torch(dy))
    dx, dw = Placed(x, device, "sliced"), put(w, device)
    nk.nn.conv2d_backward_data(put(dy, device), dw, x.shape, out=dx.array, **options)
    nk.nn.conv2d_backward_filter(
        put(dy, device), put(x, device), w.shape, beta=1, out=dw, **options
    )
    assert_near(dx.read(), leaves[0].grad.numpy())
    assert_near(dw, leaves[1].grad.numpy() + w)
    dx.assert_guard_intact("conv2d_backward_data")


def test_valid_padding_is_none(device):
    check_layer("conv2d", device, sample((2, 3, 6, 7)), sample((4, 3, 2, 3)), padding="valid")


def test_uneven_padding_keeps_channels_last(cpu):
    x, w = sample((2, 3, 6, 7)), sample((3, 3, 2, 2))
    y = check_layer("conv2d", cpu, x, w, padding="same", layout="rotated")
    assert is_channels_last(y)
    assert is_channels_last(nk.nn.conv2d_backward_data(y, w, x.shape, padding="same"))


@pytest.mark.parametrize(
    "options",
    [{}, {"stride": 2, "padding": 3}, {"stride": (3,), "dilation": [2]}, {"padding": "same"}],
    ids=str,
)
def test_conv1d(device, options):
    arguments = sample((2, 4, 33)), sample((6, 2, 4), seed=1), sample(6)
    for home in (device, None) if device == "cpu" else (device,):
        check_layer("conv1d", home, *arguments, groups=2, activation="relu", **options)


def test_conv1d_of_views_with_out(device):
    x, w, out = sample((2, 4, 33)), sample((6, 4, 3), seed=1), np.ones((2, 6, 31), np.float32)
    for home in (device, None) if device == "cpu" else (device,):
        check_layer("conv1d", home, x, w, layout="transposed", out=out, out_layout="sliced")


def test_compiled(device):
    x, w = sample((2, 4, 33)), sample((6, 4, 4), seed=1)
    layer = nk.compile(lambda x, w: nk.nn.conv1d(x, w, padding="same"), device=device, strict=True)
    assert_near(layer(x, w), *reference("conv1d", x, w, padding="same"))
