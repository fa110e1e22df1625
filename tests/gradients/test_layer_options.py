"""The gradients of the layers that have no backward kernel, against PyTorch's in float64."""

import numpy as np
import pytest
from support import nn_oracles
from support.data import sample
from support.layers import assert_near, to_torch
from support.layouts import put

import numkern as nk

pytestmark = pytest.mark.filterwarnings("ignore:Using padding='same' with even kernel")

LABELS = np.array([[0, 4, -100], [2, -100, 4]])
LOSS = {"weight": np.float64([0.5, 2, 0, 1, 3]), "ignore_index": -100, "label_smoothing": 0.2}
# The layer, the shapes of the operands that are differentiated, any others, and the options.
CALLS = {
    "layer_norm": ("layer_norm", [(3, 5, 40), 40, 40], (), {}),
    "layer_norm-axes": ("layer_norm", [(3, 4, 5), (5, 3), (5, 3)], (), {"axis": (2, 0)}),
    "rms_norm": ("rms_norm", [(3, 40, 2), 40], (), {"axis": 1, "eps": 0.5}),
    "conv1d": ("conv1d", [(2, 4, 9), (6, 2, 3), 6], (), {"stride": 2, "groups": 2}),
    "conv1d-same": ("conv1d", [(2, 3, 9), (2, 3, 2)], (), {"padding": "same", "dilation": 3}),
    "conv2d-same": ("conv2d", [(2, 3, 5, 6), (2, 3, 4, 3), 2], (), {"padding": "same"}),
    "loss": ("cross_entropy", [(2, 3, 5)], (LABELS,), {"axis": -1, **LOSS}),
    "loss-none": ("cross_entropy", [(2, 5, 3)], (LABELS,), {"reduction": "none", **LOSS}),
    "loss-plain": ("cross_entropy", [(5, 2, 3)], (LABELS % 5,), {"axis": 0, "reduction": "sum"}),
}


def check_gradients(call, device, wrap=lambda function: function):
    name, shapes, others, options = CALLS[call]
    operands = [sample(shape, "float64", seed) for seed, shape in enumerate(shapes)]

    def layer(module, place, *inputs):
        placed = {key: place(x) if key == "weight" else x for key, x in options.items()}
        return getattr(module, name)(*inputs, *map(place, others), **placed)

    def oracle(*inputs):
        return layer(nn_oracles, to_torch, *inputs)

    tensors = list(map(to_torch, operands))
    dy = sample(oracle(*tensors).shape, "float64", 9)

    def loss(dy, *inputs):
        return (layer(nk.nn, lambda x: nk.asarray(x, device=device), *inputs) * dy).sum()

    gradient = wrap(nk.grad(loss, tuple(range(1, len(operands) + 1))))
    got = gradient(*(put(x, device) for x in (dy, *operands)))
    for found, expected in zip(
        got, nn_oracles.gradients(oracle, to_torch(dy), *tensors), strict=True
    ):
        assert_near(found, expected.numpy())


@pytest.mark.parametrize("call", CALLS)
def test_eager(cpu, call):
    check_gradients(call, cpu)


@pytest.mark.parametrize("call", ["layer_norm", "rms_norm", "conv1d-same", "loss"])
def test_compiled(device, call):
    check_gradients(call, device, lambda function: nk.compile(function, strict=True))


def test_a_batch_that_is_all_ignored_has_no_gradient():
    gradient = nk.grad(lambda x: nk.nn.cross_entropy(x, [7, 7], ignore_index=7))(sample((2, 5)))
    assert (gradient == 0).all()


@pytest.mark.parametrize("name", ["layer_norm", "rms_norm"])
def test_float16_whose_squares_overflow(name):
    x, dy = np.float16([[600, -600, 300, 0]]), np.float16([[100, 0, -200, 50]])
    got = nk.grad(lambda x: (getattr(nk.nn, name)(x) * dy).sum())(x)
    assert_near(
        got, nn_oracles.gradient(getattr(nn_oracles, name), *map(to_torch, (dy, x))).numpy()
    )
