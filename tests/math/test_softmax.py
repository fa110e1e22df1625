"""Softmax, its logarithm and its gradient."""

import numpy as np
import pytest
from support import oracles
from support.check import check
from support.compare import assert_close
from support.data import FLOATS, LENGTHS, sample
from support.layouts import LAYOUTS, WRITABLE_LAYOUTS, put

import numkern as nk

FORMS = {
    "short_rows": ((5003, 3), -1),
    "rows": ((131, 100), 1),
    "wide_rows": ((9, 2048), 1),
    "long_rows": ((2, 70001), 1),
    "longest_rows": ((2, 300_004), 1),
    "columns": ((131, 260), 0),
    "long_columns": ((20011, 3), 0),
    "many_long_columns": ((1030, 100), 0),
    "longest_columns": ((33001, 12), 0),
    "channels": ((3, 10, 7, 9), 1),
    "instances": ((3, 10, 7, 9), (1, 2, 3)),
    "separate_axes": ((3, 10, 7, 9), (0, 2)),
    "extent_one": ((37, 1), 1),
    "no_rows": ((0, 5), 1),
    "empty_rows": ((5, 0), 1),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("name", "dtype"), [("softmax", "float32"), ("log_softmax", "float16")])
def test_each_form(device, name, dtype, form):
    shape, axis = FORMS[form]
    x = sample(shape, dtype)
    check(name, device, x, axis=axis, out=np.ones_like(x))


@pytest.mark.parametrize("form", ["rows", "columns", "instances", "separate_axes", "empty_rows"])
def test_backward(device, form):
    shape, axis = FORMS[form]
    y = oracles.softmax(sample(shape), axis)
    check("softmax_backward", device, sample(shape, seed=1), y, axis=axis)


def test_each_length(device):
    for length in (*LENGTHS[:-2], 8193, 16385):
        # Far below 0, so that padding with zeros would swamp the row.
        x = sample((3, length)) - 200
        check("softmax", device, x, out=np.ones_like(x))


@pytest.mark.parametrize("layout", LAYOUTS[1:])
def test_each_layout(device, layout):
    for axis in (1, 2, (1, 2)):
        check("softmax", device, sample((3, 10, 36)), axis=axis, layout=layout)


@pytest.mark.parametrize("layout", WRITABLE_LAYOUTS[1:])
def test_each_layout_of_out(device, layout):
    x = sample((3, 10, 37), "float16")
    check("softmax", device, x, out=np.ones_like(x), out_layout=layout)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("alpha", "beta"), [(2.5, 0), (1, 1), (-0.5, 0.25)])
def test_alpha_and_beta(device, alpha, beta, dtype):
    x = sample((5, 37), dtype)
    old = sample(x.shape, dtype, seed=1) if beta else np.full_like(x, np.nan)
    check("softmax", device, x, alpha=alpha, beta=beta, out=old)


@pytest.mark.parametrize("axis", [0, (0, 2)], ids=str)
def test_alpha_and_beta_along_other_axes(device, axis):
    x = sample((5, 3, 37))
    check("softmax", device, x, axis=axis, alpha=2, beta=-1, out=sample(x.shape, seed=1))


@pytest.mark.parametrize("form", ["longest_rows", "many_long_columns", "longest_columns"])
def test_alpha_and_beta_on_long_rows(device, form):
    shape, axis = FORMS[form]
    old = sample(shape, seed=1) / shape[axis]
    check("softmax", device, sample(shape), axis=axis, alpha=2, beta=-1, out=old)


@pytest.mark.parametrize("length", [5, 128, 1025, 20000, 270_000])
@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
def test_special_values_stay_in_their_rows(device, name, length):
    x = sample((12, length))
    x[0, -1], x[1, 0], x[2, length // 2] = np.nan, np.nan, np.inf
    x[3], x[4, :-1], x[5, 1:] = -np.inf, -np.inf, -np.inf
    x[6] *= 1000
    x[7] = -3e38
    x[8] += 1e5
    x[9] = np.linspace(-40, 40, length)
    check(name, device, x)
    check(name, device, x.T.copy(), axis=0)


@pytest.mark.parametrize("shape", [(37, 5), (5, 1000), (2, 40000), (1, 270_000)], ids=str)
def test_in_place(device, shape):
    values = sample(shape)
    x = put(values, device)
    nk.softmax(x, out=x)
    assert_close(x, oracles.softmax(values.astype(np.float64)), rtol=1e-5)
