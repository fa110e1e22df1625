"""Composites whose eager calls are fused on a GPU."""

import numpy as np
import pytest
from support.compare import assert_close, assert_same
from support.data import uniform, whole_numbers
from support.layouts import put

import numkern as nk


def launches(call):
    call()
    with nk.profile() as profile:
        call()
    return sum(row.calls for row in profile.rows)


def test_isclose_is_one_kernel_whatever_its_tolerance(gpu):
    a, b = uniform(0, 1, 300), uniform(0, 1, 300, seed=1)
    x, y = put(a, gpu), put(b, gpu)
    assert launches(lambda: np.isclose(x, y)) == 1
    for atol in (0.1, 0.3, 0.5):
        assert_same(np.isclose(x, y, atol=atol), np.isclose(a, b, atol=atol))


def test_a_refused_call_leaves_out_and_later_calls_alone(gpu):
    x, out = nk.ones(6, device=gpu), nk.zeros(6, dtype=bool, device=gpu)
    with pytest.raises(ValueError, match="broadcast"):
        nk.isclose(x[:4], x, out=out)
    assert not out.any()
    assert nk.isclose(x, x, out=out) is out
    assert out.all()


def test_interp_repeats_its_first_call(gpu):
    given = uniform(-1, 9, 77, "float64"), np.arange(8.0), uniform(0, 1, 8, "float64", seed=1)
    placed = [put(values, gpu) for values in given]
    first = np.interp(*placed).numpy()
    assert_close(first, np.interp(*given), rtol=1e-12)
    assert_same(np.interp(*placed), first)


@pytest.mark.parametrize("starts", [[0, 2, 3, 70], [90, 5, 5, 99], [7]], ids=str)
def test_reduceat_finds_its_longest_range_on_the_device(gpu, starts):
    x = whole_numbers(100, "int32")
    for _ in range(2):
        got = np.add.reduceat(put(x, gpu), put(np.array(starts), gpu))
        assert_same(got, np.add.reduceat(x, starts))
