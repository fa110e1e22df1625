"""Dropout and its gradient."""

import numpy as np
import pytest
from support.check import assert_home
from support.compare import assert_close, assert_same
from support.data import FLOATS, sample
from support.layers import ORDERS, is_channels_last
from support.layouts import LAYOUTS, Placed, fetch, put
from support.philox import Stream

import numkern as nk

SEED = 7
SHAPE = (3, 5, 6, 7)


def assert_dropped(got, x, dropped, p):
    __tracebackhide__ = True
    assert got.dtype == x.dtype
    expected = np.where(dropped, 0, x.astype(np.float64) / (1 - p))
    assert_close(got, expected, rtol=2 * np.finfo(x.dtype).eps)


def check_dropout(device, shape, p, dtype="float32", layout="contiguous"):
    """The gradient is given the other memory order, and must still meet the same mask."""
    x = Placed(sample(shape, dtype), device, layout)
    dy = Placed(sample(shape, dtype, 1), device, ORDERS[layout == "contiguous"])
    dropped = Stream(SEED).bernoulli(p, shape)
    y, state = nk.nn.dropout(x.array, p, rng=nk.random.default_rng(SEED))
    assert_home(y, device, "dropout")
    assert_dropped(y, x.values, dropped, p)
    assert_dropped(nk.nn.dropout_backward(dy.array, state), dy.values, dropped, p)
    x.assert_unchanged("dropout")
    return y


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("order", ORDERS)
def test_dtype_and_memory_order(device, dtype, order):
    for home in (device, None) if device == "cpu" else (device,):
        y = check_dropout(home, SHAPE, 0.3, dtype, order)
        assert is_channels_last(y) == (order == "rotated")


@pytest.mark.parametrize("layout", [x for x in LAYOUTS if x not in ORDERS])
def test_strided_input(device, layout):
    check_dropout(device, SHAPE, 0.5, layout=layout)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("shape", [(), (0, 3), (1027,), (4, 64, 28, 28), (3, 35, 7, 7)], ids=str)
def test_shape(device, shape, order):
    check_dropout(device, shape, 0.1, layout=order)


def test_nothing_or_everything_is_dropped(device):
    x = sample(SHAPE)
    x[0, 0, 0, :3] = np.nan, np.inf, -np.inf
    for p, expected in [(0, x), (1, np.zeros_like(x))]:
        y, state = nk.nn.dropout(put(x, device), p, rng=nk.random.default_rng(SEED))
        assert_same(y, expected)
        assert_same(nk.nn.dropout_backward(put(x, device), state), expected)


def test_generator_advances_and_each_state_keeps_its_mask(device):
    rng, stream, x = nk.random.default_rng(SEED, device=device), Stream(SEED), sample(1027)
    results = [nk.nn.dropout(put(x, device), 0.5, rng=rng) for _ in range(3)]
    for y, state in results:
        assert_dropped(y, x, stream.bernoulli(0.5, 1027), 0.5)
        assert_same(nk.nn.dropout_backward(put(x, device), state), fetch(y))
    assert_same(rng.random(5), stream.random(5))


def test_generator_and_state_serve_any_device(gpu):
    x = sample(SHAPE)
    y, state = nk.nn.dropout(x, 0.5, rng=nk.random.default_rng(SEED, device=gpu))
    assert type(y) is np.ndarray
    assert_same(nk.nn.dropout_backward(put(x, gpu), state), y)


def test_gradient_with_out(device):
    x = Placed(sample(SHAPE), device, "sliced")
    y, state = nk.nn.dropout(x.array, 0.5, rng=nk.random.default_rng(SEED))
    assert nk.nn.dropout_backward(x.array, state, out=x.array) is x.array
    assert_same(x.read(), y.numpy())
    x.assert_guard_intact("dropout_backward")
    dy = put(x.values, device)
    assert_same(nk.nn.dropout_backward(dy, state, out=dy[::-1]), y.numpy())
