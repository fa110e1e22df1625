"""What NumPy programs take for granted of the functions that index, accumulate and sort."""

import numpy as np
import pytest
from support.compare import assert_same
from support.layouts import put

import numkern as nk

COLUMN_MAJOR = np.arange(12, dtype=np.int32).reshape(4, 3).T * 5 % 12


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.argsort(x, 0),
        lambda x: np.argpartition(x, 1, 0),
        lambda x: np.lexsort((x, x)),
        lambda x: np.searchsorted(np.sort(x[0]), x),
        lambda x: np.isin(x, [1, 2]),
        lambda x: np.select([x > 3], [x]),
        lambda x: np.choose(x % 2, [5, 6]),
        lambda x: np.compress([1, 0, 1], x, 0),
        lambda x: np.delete(x, [0, 0], 0),
        lambda x: np.repeat(x, [1, 0, 2], 0),
    ],
)
def test_a_write_through_ravel_reaches_the_result(device, function):
    def filled(x):
        result = function(x)
        result.ravel()[:] = 1
        return result

    x = put(COLUMN_MAJOR.T, device).T
    for run in (filled, nk.compile(filled)):
        assert_same(run(x), np.ones_like(function(COLUMN_MAJOR)))


def test_a_row_swap_by_a_list_that_holds_an_array(device):
    def pivot(a):
        row = np.argmax(a[:, 0])
        a[[0, row]] = a[[row, 0]]
        return np.take(a, (row, -1), 0)

    for run in (pivot, nk.compile(pivot, strict=True)):
        for shift in range(3):
            expected = np.roll(COLUMN_MAJOR, shift, 0)
            a = put(expected.copy(), device)
            assert_same(run(a), pivot(expected))
            assert_same(a, expected)


def test_take_by_a_numpy_array(device):
    x, indices = put(np.float32([5, 6, 7]), device), np.array([2, -3])
    for got in (np.take(x, indices), nk.take(x, indices), x.take(indices)):
        assert got.device == x.device
        assert_same(got, np.float32([7, 5]))


def test_python_numbers_take_the_dtype_of_the_array(device):
    x = put(np.uint8([4, 0, 9]), device)
    assert_same(np.select([x > 0], [x], -1), np.uint8([4, 255, 9]))
    assert_same(np.choose(x > 0, [300, x]), np.uint8([4, 44, 9]))
    assert_same(np.union1d(x, 3), np.uint8([0, 3, 4, 9]))
    with pytest.raises(OverflowError, match="300"):
        np.select([x > 0, x == 0], [x, 300])


def test_the_method_choose_takes_choices_or_out_by_position(device):
    i, a, b, out = (put(np.int64(x), device) for x in ([0, 1], [1, 2], [3, 4], [0, 0]))
    assert_same(i.choose(a, b), np.int64([1, 4]))
    assert i.choose([b, a], out) is out
    assert_same(out, np.int64([3, 2]))
    assert i.choose(np.stack([a, b]), out) is out
    assert_same((i + 3).choose([a, b], None, "wrap"), np.int64([3, 2]))


def test_a_ufunc_method_takes_operands_by_name(device):
    x = put(np.float32([3, 1, 4]), device)
    assert_same(np.add.reduceat(x, indices=[0, 2]), np.float32([4, 4]))
    assert_same(np.maximum.accumulate(array=x), np.float32([3, 3, 4]))


def test_accumulating_into_another_kind(cpu):
    x, out = put(np.float32([2.5, 2, 3.5]), cpu), put(np.zeros(3, np.int64), cpu)
    assert_same(np.cumprod(x, out=out), np.int64([2, 5, 17]))
    assert_same(np.maximum.accumulate(x, out=out), np.int64([2, 2, 3]))


def test_zero_stays_zero_through_many_factors(cpu):
    x = put(np.float32([0, 1]), cpu)
    np.divide.at(x, [0] * 2000, 0.5)
    np.multiply.at(x, [0] * 2000, 2)
    assert_same(x, np.float32([0, 1]))
    factors = put(np.float32([0] + [2] * 300_000), cpu)
    assert_same(np.cumprod(factors), np.zeros(300_001, np.float32))
