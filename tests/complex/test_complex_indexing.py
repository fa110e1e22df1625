"""Indexing, sorting and searching of complex numbers."""

import numpy as np
import pytest
from support.complex_data import COMPLEX_DTYPES, assert_parts, gaussian_integers, special_pairs
from support.layouts import put

import numkern as nk

pytestmark = pytest.mark.parametrize("dtype", COMPLEX_DTYPES)


@pytest.mark.parametrize("rows", [5, 9000])
def test_reading_and_assigning(device, dtype, rows):
    z = gaussian_integers((rows, 4), dtype)
    picks = np.random.default_rng(0).integers(-rows, rows, rows)
    x = put(z, device)
    for key in (picks, (picks, 1), (picks, picks % 4), np.s_[:, [3, 0]], z.real > 0, z[:, 0] != 0):
        assert_parts(x[key], z[key])
        values = gaussian_integers(z[key].shape, dtype, 1)
        x[key], z[key] = put(values, device), values
        assert_parts(x, z)


@pytest.mark.parametrize("shape", [(7,), (7, 3)])
def test_sums_by_index(device, dtype, shape):
    picks = np.random.default_rng(0).integers(0, 7, 9000)
    z, values = gaussian_integers(shape, dtype), gaussian_integers((9000, *shape[1:]), dtype, 1)
    x = put(z, device)
    np.add.at(x, picks, put(values, device))
    np.add.at(z, picks, values)
    assert_parts(x, z)


def test_order_of_special_values(device, dtype):
    z = special_pairs(dtype)
    x, order = put(z, device), np.argsort(z, stable=True)
    assert_parts(nk.argsort(x), order)
    assert nk.sort(x).numpy().tobytes() == z[order].tobytes()
    for side in ("left", "right"):
        assert_parts(nk.searchsorted(nk.sort(x), x, side), np.searchsorted(z[order], z, side))


@pytest.mark.parametrize(("shape", "axis"), [((20000,), 0), ((50, 3), 0), ((0, 3), 1)])
def test_sorts(device, dtype, shape, axis):
    z = gaussian_integers(shape, dtype)
    x, ordered = put(z, device), np.sort(z, axis)
    assert_parts(nk.sort(x, axis), ordered)
    falling = np.argsort(-z, axis, stable=True)
    assert_parts(nk.argsort(x, axis, descending=True), falling)
    assert_parts(nk.top_k(x, 2, axis=axis)[1], falling.take([0, 1], axis))
    assert_parts(nk.partition(x, 2, axis).take(2, axis), ordered.take(2, axis))


def test_search_in_tables_of_each_short_length(cpu, dtype):
    values = gaussian_integers((9, 11), dtype, 1)
    for length in range(12):
        table = np.sort(gaussian_integers(length, dtype))
        assert_parts(nk.searchsorted(table, values), np.searchsorted(table, values))
        assert_parts(nk.searchsorted(table, values.real), np.searchsorted(table, values.real))
