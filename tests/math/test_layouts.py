"""Elementwise operations over layouts, lengths, broadcasting and empty arrays."""

import itertools

import numpy as np
import pytest
from support.check import check
from support.data import LENGTHS, ONE_OF_EACH_SIZE, sample
from support.layouts import LAYOUTS, Placed

import numkern as nk


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout(device, layout, dtype):
    for shape in [(67,), (5, 36), (3, 7, 11)]:
        a, b = sample(shape, dtype), sample(shape, dtype, seed=1)
        check("subtract", device, a, b, layout=layout)
        check("subtract", device, a, b, layout=("contiguous", layout))


@pytest.mark.parametrize("layouts", list(itertools.combinations(LAYOUTS[1:], 2)), ids="-".join)
def test_mixed_layouts(device, layouts):
    check("subtract", device, sample((3, 6, 20)), sample((3, 6, 20), seed=1), layout=layouts)


@pytest.mark.parametrize("layout", ["contiguous", "offset", "reversed"])
@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
def test_each_length(device, dtype, layout):
    for length in LENGTHS:
        a, b = sample(length, dtype), sample(length, dtype, seed=1)
        check("subtract", device, a, b, layout=layout, out=np.ones_like(a), out_layout=layout)


def test_each_length_of_a_function_and_a_comparison(device):
    for length in LENGTHS:
        x = sample(length)
        check("tanh", device, x, out=np.ones_like(x))
        check("less", device, x, 0.5, out=np.ones(length, bool))


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
@pytest.mark.parametrize(
    "shape", [(31, 33), (64, 128), (515, 259), (3, 1001), (1001, 3), (3, 65, 70)]
)
def test_transposing_copy(device, shape, dtype):
    x = sample(shape, dtype)
    layout = "transposed" if len(shape) == 2 else "rotated"
    check("copy", device, x, layout=layout, out=np.ones_like(x))


@pytest.mark.parametrize(
    "shapes",
    [
        ((), ()),
        ((), (5, 3)),
        ((5, 3), (1,)),
        ((37, 1), (1, 41)),
        ((300, 256), (256,)),
        ((300, 257), (300, 1)),
        ((30000, 3), (3,)),
        ((2, 1, 3, 1, 2), (4, 1, 5, 1)),
        ((4, 6, 5, 8), (6, 1, 1)),
        ((2, 1) * 8, (1, 2) * 8),
        ((0,), ()),
        ((3, 0), (3, 1)),
        ((0, 1, 4), (5, 1)),
    ],
    ids=str,
)
def test_broadcasting(device, shapes):
    check("subtract", device, sample(shapes[0]), sample(shapes[1], seed=1))


def test_three_operands_broadcast_together(device):
    check("where", device, sample((4, 1, 1), bool), sample((5, 1)), sample(6, "int8"))
    check("clip", device, sample((4, 1, 1)), sample((5, 1), seed=1), sample(6, seed=2))


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2)], ids=str)
@pytest.mark.parametrize("name", ["exp", "isnan", "relu", "copy", "zeros_like", "flip"])
def test_empty_and_zero_dimensional(device, name, shape):
    check(name, device, sample(shape))


def axes_from_slowest(array):
    return np.argsort([-abs(stride) for stride in array.strides]).tolist()


@pytest.mark.parametrize("layout", ["contiguous", "transposed", "rotated", "sliced", "reversed"])
@pytest.mark.parametrize(
    "operation",
    [
        pytest.param(lambda x, other: nk.negative(x), id="unary"),
        pytest.param(lambda x, other: nk.subtract(x, other), id="binary"),
        pytest.param(lambda x, other: nk.subtract(other[0, 0], x), id="after_a_lower_rank"),
        pytest.param(lambda x, other: nk.subtract(2, x), id="after_a_scalar"),
        pytest.param(lambda x, other: nk.astype(x, np.float16), id="astype"),
        pytest.param(lambda x, other: nk.copy(x), id="copy"),
        pytest.param(lambda x, other: nk.empty_like(x), id="empty_like"),
        pytest.param(lambda x, other: nk.softmax(x, 1), id="softmax"),
    ],
)
def test_result_keeps_the_memory_order(device, operation, layout):
    values = sample((2, 3, 4, 5))
    x, other = Placed(values, device, layout), Placed(values, device)
    result = operation(x.array, other.array)
    assert axes_from_slowest(result) == axes_from_slowest(x.values)
    assert min(result.strides) == result.dtype.itemsize


@pytest.mark.parametrize("order", ["C", "F", "K"])
def test_copy_order(device, order):
    x = Placed(sample((2, 3, 4, 5)), device, "rotated")
    assert nk.copy(x.array, order=order).strides == np.copy(x.values, order=order).strides
    check("copy", device, x.values, layout="rotated", order=order)
