"""The binary search of a sorted table."""

import numpy as np
import pytest
from support.compare import assert_same
from support.data import lengths_around, random_bits, sample
from support.layouts import LAYOUTS, Placed, put

from numkern._core import indexing


def check_search(device, table, values, table_layout="contiguous", layout="contiguous"):
    t, x = Placed(table, device, table_layout), Placed(values, device, layout)
    for side in ("left", "right"):
        got = indexing.search(t.array, x.array, right=side == "right")
        what = f"{values.dtype} {values.shape} in {table.size} entries, {side}"
        assert_same(got, np.searchsorted(t.values, x.values, side), what)


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "uint64"])
def test_integers_of_the_whole_range(device, dtype):
    limits = np.iinfo(dtype)
    values = np.append(sample(3000, dtype), np.array([limits.min, limits.max], dtype))
    check_search(device, np.sort(values[1::3]), values)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_nan_is_last_and_zeros_tie(device, dtype):
    tiny = np.finfo(dtype).smallest_subnormal
    special = np.array([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, tiny, -tiny], dtype)
    values = np.concatenate([special, random_bits(2000, dtype)])
    check_search(device, np.sort(values[:500]), values)


def test_every_answer_in_tables_of_every_length(device):
    for length in (*lengths_around(2, 8, 1024), 5000):
        table = np.arange(length, dtype=np.float32)
        check_search(device, table, np.arange(-1, length, 0.5, dtype=np.float32))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(device, layout):
    check_search(device, np.sort(sample(77)), sample((3, 20, 31), seed=1), layout, layout)


def test_an_unsorted_table_gives_places_within_it(device):
    got = indexing.search(put(sample(100), device), put(sample(999, seed=1), device)).numpy()
    assert got.min() >= 0
    assert got.max() <= 100
