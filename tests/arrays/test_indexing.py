"""Reading and assigning through nk.Array's subscripts."""

import numpy as np
import pytest
from numpy import s_
from support.compare import assert_same
from support.data import sample
from support.layouts import Placed, put

import numkern as nk

SHAPE = (4, 5, 6)
BASIC = [
    *(s_[1], s_[-1, 2], s_[1, 2, -3], s_[np.int8(1)], s_[()], s_[...], s_[1, 2, 3, ...]),
    *(s_[1:3], s_[::-2], s_[3:1], s_[-100:100], s_[:: 10**30], s_[..., 4:0:-3], s_[:, 2]),
    *(s_[None], s_[1, None, ..., None, ::2]),
]


@pytest.mark.parametrize("index", BASIC, ids=str)
def test_basic_index(device, index):
    values = sample(SHAPE)
    result = put(values, device)[index]
    assert isinstance(result, nk.Array)
    assert_same(result, values[index])


@pytest.mark.parametrize("index", BASIC, ids=str)
def test_assignment_to_a_basic_index(device, index):
    expected = sample(SHAPE, "int16")
    x = Placed(expected, device)
    x.array[index] = expected[index] = 7
    assert_same(x.read(), expected, "a scalar")
    new = sample(expected[index].shape[-1:], "int8", seed=1)
    x.array[index], expected[index] = put(new, device), new
    assert_same(x.read(), expected, "a broadcast array")
    x.assert_guard_intact("assignment")


def test_slice_is_a_view_and_one_element_a_copy(device):
    x = put(np.float32([1, 2, 3]), device)
    view, element = x[1:], x[1]
    x[1] = 9
    assert (view[0].item(), element.item(), element.shape) == (9, 2, ())


def test_assignment_idioms(device):
    def change(x):
        x[1:] = x[:-1]
        x[0], x[3] = x[3], x[0]
        x[::2] += 10
        x[4] *= 2
        x[:2] = [-1, -2]
        x[:3] = x[None, 7:10]
        x[5] = 2.9
        x[...] = x[::-1]
        return x

    values = np.arange(1001, dtype=np.int32)
    assert_same(change(put(values, device)), change(values))


@pytest.mark.parametrize("chosen", [[3, -4, 0, 0], [[1], [2]], []], ids=str)
def test_integer_array_index(device, chosen):
    values, array = sample(SHAPE), np.array(chosen, np.int64)
    x = put(values, device)
    for place in (lambda i: i, lambda i: s_[1:, i], lambda i: s_[..., i], lambda i: s_[1, :, i]):
        assert_same(x[place(put(array, device))], values[place(array)], str(place("array")))
    assert_same(x[chosen], values[array])


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize("mask_shape", [SHAPE, SHAPE[:1]], ids=str)
def test_assignment_through_a_mask(device, mask_shape, dtype):
    expected, mask = sample(SHAPE, dtype), sample(mask_shape, bool)
    x = Placed(expected, device, "sliced")
    x.array[put(mask, device)] = expected[mask] = 7
    assert_same(x.read(), expected)
    x.assert_guard_intact("assignment")


@pytest.mark.parametrize(
    "index",
    [
        4,
        -5,
        s_[0, 5],
        s_[0, 0, 0, 0],
        s_[..., ...],
        1.0,
        "a",
        [0.5],
        2**70,
        ([0, 1], [0, 1, 2]),
        [True, False],
        s_[0, np.ones((5, 5), bool)],
        s_[0, 0, np.ones((6, 1), bool)],
    ],
    ids=str,
)
def test_bad_index(device, index):
    x = Placed(sample(SHAPE), device)
    with pytest.raises(IndexError):
        x.array[index]
    with pytest.raises(IndexError):
        x.array[index] = 0
    x.assert_unchanged("assignment")


@pytest.mark.parametrize(
    ("index", "value", "error"),
    [
        (0, [1, 2], ValueError),
        (0, 300, OverflowError),
        (0, [300] * 6, OverflowError),
        (0, 1j, TypeError),
        (s_[::0], 1, ValueError),
        ([True, False], 1, IndexError),
        ([True] * 4, 300, OverflowError),
        ([True] * 4, [1] * 5, ValueError),
        (s_[0, 0, [True, True] + [False] * 4], [1, 2, 3], ValueError),
        ([0, 1], [1, 2], ValueError),
        ([0, 1], 300, OverflowError),
    ],
    ids=str,
)
def test_bad_assignment(device, index, value, error):
    x = Placed(sample(SHAPE, "int8"), device)
    with pytest.raises(error):
        x.array[index] = value
    x.assert_unchanged("assignment")
