"""Norms of float16, whose powers leave its range. NumPy's overflow, so the oracle is float64."""

import numpy as np
import pytest
from support.compare import assert_close, assert_same
from support.data import uniform
from support.layouts import put

import numkern as nk

ORDERS = (None, 2, 0, 1, 3, 0.5, 30, -1, -2, -30, np.inf, -np.inf)


@np.errstate(all="ignore")
def check_norm(device, x, norm=np.linalg.norm, **options):
    expected = norm(x.astype(np.float64), **options)
    for function in (lambda x: norm(x, **options), nk.compile(lambda x: norm(x, **options))):
        got = function(put(x, device))
        assert got.dtype == np.float16
        # One place of a normal result, or of a subnormal one.
        assert_close(got, expected, rtol=2.0**-10, atol=2.0**-24, what=f"{x.shape}, {options}")


def test_four_values_of_300(device):
    assert_same(np.linalg.norm(put(np.full(4, 300, np.float16), device)), np.float16(600))


@pytest.mark.parametrize("order", ORDERS)
def test_vectors(device, order):
    for length in (1, 4, 17, 255, 1025):
        for size in (1e-4, 300, 30000):
            check_norm(device, uniform(-size, size, length, "float16"), ord=order)


@pytest.mark.parametrize("order", ORDERS)
def test_zeros_infinities_and_nan(device, order):
    x = np.float16([[0, 0], [0, 300], [np.inf, 300], [np.inf, -np.inf], [np.nan, 300]])
    check_norm(device, x, ord=order, axis=1)


@pytest.mark.parametrize("order", [2, 3, -2])
@pytest.mark.parametrize("keepdims", [False, True])
def test_axes(device, order, keepdims):
    x = uniform(200, 400, (3, 5, 17), "float16")
    for axis in (None, 0, -1, (0, 2)):
        check_norm(device, x, np.linalg.vector_norm, ord=order, axis=axis, keepdims=keepdims)
    check_norm(device, x[:, :0], ord=order, axis=1, keepdims=keepdims)


@pytest.mark.parametrize("order", ["fro", 1, -1, np.inf, -np.inf])
def test_matrices(device, order):
    x = uniform(-400, 400, (3, 5, 17), "float16")
    check_norm(device, x[0], ord=order)
    check_norm(device, x, ord=order, axis=(2, 0), keepdims=True)
    check_norm(device, x, np.linalg.matrix_norm, ord=order)
