"""nk.grad through nk.nn.attention."""

import numpy as np
import pytest
from support.attention import Heads, assert_near, expected
from support.gradients import check_gradients, normal
from support.graphs import on

import numkern as nk
from numkern import nn


def test_against_pytorch_eager_and_compiled(device):
    *arrays, dy = Heads(70, 133, heads=4, key_heads=2).arrays()
    mask = np.arange(133) % 5 > 0
    options = {"causal": "bottom_right", "scale": 0.3}

    def loss(q, k, v, dy, mask):
        return (nn.attention(q, k, v, mask=mask, **options) * dy).sum()

    right = expected(*arrays, dy, mask, **options)[1:]
    for function in (nk.grad(loss, (0, 1, 2)), nk.compile(nk.grad(loss, (0, 1, 2)), strict=True)):
        for got, theirs in zip(function(*on(device, [*arrays, dy, mask])), right, strict=True):
            assert_near(got, theirs, "float32", "gradient")


def test_broadcast_arrays_and_one_array_in_three_roles():
    check_gradients(nn.attention, normal((3, 1, 4, 5)), normal((2, 6, 5), 1), normal((6, 2), 2))
    check_gradients(lambda x: nn.attention(x, x, x, causal=True), normal((2, 6, 5)))


@pytest.mark.parametrize("causal", [False, "top_left", "bottom_right"])
def test_a_mask_and_a_scale_that_are_learnt(causal):
    def function(q, k, v, bias, scale):
        return nn.attention(q, k, v, mask=bias, causal=causal, scale=scale)

    *arrays, _ = Heads(7, 5, dim=3, heads=4, key_heads=2, batch=(2,)).arrays("float64")
    check_gradients(function, *arrays, normal((4, 1, 5)), np.array(0.7))
    q, k, v = arrays
    check_gradients(lambda bias: function(q, k, v, bias, None), normal((7, 5)), second=True)


def test_it_has_no_second_derivative():
    first = nk.grad(lambda x: nn.attention(x, x, x).sum())
    with pytest.raises(TypeError, match="attention_backward, which has no second derivative"):
        nk.grad(lambda x: first(x).sum())(normal((3, 4)))
