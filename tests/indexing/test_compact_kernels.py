"""Reading through a mask, in every form that its kernels take."""

import numpy as np
import pytest
from support.compare import assert_same
from support.data import ONE_OF_EACH_SIZE, lengths_around, sample
from support.layouts import Placed, put

from numkern._core import indexing


def random_mask(shape, share=0.5):
    return np.random.default_rng(1).random(shape) < share


def check_compact(device, values, mask, layout="contiguous", mask_layout="contiguous"):
    x, m = Placed(values, device, layout), Placed(mask, device, mask_layout)
    what = f"{values.dtype} {values.shape} {layout}, mask {mask_layout}"
    assert_same(x.array[m.array], x.values[m.values], what)
    assert_same(indexing.nonzero(m.array, flat=True), np.flatnonzero(m.values), what)


@pytest.mark.parametrize("share", [0, 0.002, 0.5, 1])
def test_every_length(device, share):
    for length in (1, *lengths_around(16, 2048, 4096), 70001):
        check_compact(device, sample(length), random_mask(length, share))


@pytest.mark.parametrize("dtype", ["bool", *ONE_OF_EACH_SIZE])
def test_every_size_of_element(device, dtype):
    check_compact(device, sample(9001, dtype), random_mask(9001))


@pytest.mark.parametrize("layout", ["padded", "transposed"])
def test_layouts_keep_row_major_order(device, layout):
    shape = (5, 40, 48)
    check_compact(device, sample(shape), random_mask(shape), layout, "contiguous")
    check_compact(device, sample(shape), random_mask(shape), "reversed", layout)


def test_a_mask_that_is_not_aligned(device):
    check_compact(device, sample(9001), random_mask(9001), mask_layout="offset")


def test_any_byte_but_zero_is_true(device):
    flags = sample(9001, "uint8")
    mask = indexing.view_as(put(flags, device), np.bool_)
    assert_same(indexing.nonzero(mask, flat=True), np.flatnonzero(flags))
