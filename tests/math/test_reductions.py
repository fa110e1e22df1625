"""Reductions over shapes that reach each form of kernel."""

import numpy as np
import pytest
from support.check import check
from support.compare import assert_close, assert_same
from support.data import LENGTHS, sample, uniform, whole_numbers
from support.layouts import LAYOUTS, put

import numkern as nk

FORMS = {
    "whole": ((301, 1001), None),
    "rows": ((67, 1024), 1),
    "short_rows": ((20011, 3), 1),
    "middle_rows": ((1003, 37), -1),
    "long_rows": ((3, 70001), 1),
    "columns": ((259, 516), 0),
    "short_columns": ((3, 20011), 0),
    "long_columns": ((70001, 3), 0),
    "middle_axis": ((7, 131, 19), 1),
    "around_channels": ((9, 5, 13, 14), (0, 2, 3)),
    "alternate_axes": ((5, 6, 7, 8), (1, 3)),
    "extent_one": ((37, 1, 5), 1),
}
REDUCTIONS = ["sum", "prod", "mean", "var", "std", "max", "min", "any", "all", "logsumexp"]
POSITIONS = ["argmax", "argmin"]


@pytest.mark.parametrize("form", FORMS)
def test_sum_in_each_form(device, form):
    shape, axis = FORMS[form]
    x = whole_numbers(shape)
    assert_same(nk.sum(put(x, device), axis), x.sum(axis), f"sum of {shape} over {axis}")


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("sum", "int8"), ("mean", "float16"), ("var", "float32"), ("min", "float64")],
)
@pytest.mark.parametrize("form", FORMS)
def test_each_form(device, form, name, dtype):
    shape, axis = FORMS[form]
    check(name, device, sample(shape, dtype), axis=axis)


@pytest.mark.parametrize("form", [f for f in FORMS if not isinstance(FORMS[f][1], tuple)])
def test_positions_in_each_form(device, form):
    shape, axis = FORMS[form]
    ties = whole_numbers(shape)
    check("argmax", device, ties, axis=axis)
    check("argmax", device, sample(shape), axis=axis)
    check("argmax", device, np.where(sample(shape) > 5, np.nan, ties), axis=axis)


@pytest.mark.parametrize("layout", LAYOUTS[1:])
@pytest.mark.parametrize("name", ["sum", "argmin"])
def test_each_layout(device, name, layout):
    for axis in (None, 0, 2):
        check(name, device, whole_numbers((6, 35, 68)), axis=axis, layout=layout)


def test_each_length(device):
    for length in LENGTHS:
        x = whole_numbers(length)
        assert_same(nk.sum(put(x, device)), x.sum(), f"sum of {length} values")
        # All below 0, so that padding with zeros would win; the largest comes last.
        rising = np.arange(-length, 0, dtype=np.float32)
        check("max", device, rising)
        check("argmax", device, rising)


@pytest.mark.parametrize("axis", [0, 1])
def test_each_length_of_rows_and_columns(device, axis):
    for length in LENGTHS[:-3]:
        for shape in [(5, length), (length, 5)]:
            x = whole_numbers(shape)
            check("sum", device, x, axis=axis, out=np.ones(shape[1 - axis], np.float32))


@pytest.mark.parametrize("name", REDUCTIONS + POSITIONS)
def test_axis_and_keepdims(device, name):
    x = uniform(0.5, 1.5, (3, 4, 5))
    for axis in (None, -2) if name in POSITIONS else (None, -2, (2, 0), ()):
        for keepdims in (False, True):
            check(name, device, x, axis=axis, keepdims=keepdims)
    check(name, device, sample(()))


@pytest.mark.parametrize("special", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("name", ["sum", "var", "max", "min", "all", "logsumexp", *POSITIONS])
def test_special_value_in_each_place(device, name, special):
    x = sample((70, 70))
    np.fill_diagonal(x, special)
    x[1], x[2, 40] = special, -special
    for axis in (0, 1):
        check(name, device, x, axis=axis)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint32", "int64", "uint64"])
@pytest.mark.parametrize("name", ["max", "min", *POSITIONS])
def test_rows_that_hold_only_a_limit_of_the_dtype(device, name, dtype):
    limits = [0, 1] if dtype == "bool" else [np.iinfo(dtype).min, np.iinfo(dtype).max]
    check(name, device, np.resize(np.array(limits, dtype), (37, 2)).T.copy(), axis=1)


@pytest.mark.parametrize("place", [0, 4097, 99999])
def test_any_and_all_find_one_element(device, place):
    x = np.zeros(100000, bool)
    x[place] = True
    check("any", device, x)
    check("all", device, ~x)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", [name for name in REDUCTIONS if name not in ("max", "min")])
def test_empty(device, name):
    for axis in (None, 0, 1):
        check(name, device, sample((0, 3)), axis=axis)


@pytest.mark.parametrize("name", ["max", "min", *POSITIONS])
def test_extreme_of_nothing(device, name):
    check(name, device, sample((0, 3)), axis=1)
    with pytest.raises(ValueError, match=name):
        getattr(nk, name)(put(sample((0, 3)), device), 0)


@pytest.mark.parametrize(
    ("name", "source", "dtype"),
    [
        ("sum", "int8", "int8"),
        ("sum", "bool", "bool"),
        ("sum", "int32", "float32"),
        ("sum", "float32", "float64"),
        ("sum", "float32", "int32"),
        ("prod", "uint8", "uint16"),
        ("mean", "int16", "float32"),
        ("mean", "float16", "float32"),
    ],
)
def test_dtype_option(device, name, source, dtype):
    check(name, device, sample((37, 5), source), axis=1, dtype=np.dtype(dtype))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("correction", [1, 0.5, 5, 7])
@pytest.mark.parametrize("name", ["var", "std"])
def test_correction(device, name, correction):
    check(name, device, sample((37, 5)), axis=1, correction=correction)


@pytest.mark.parametrize(("shape", "axis"), [((1 << 21,), 0), ((1 << 20, 2), 0), ((2, 1 << 20), 1)])
def test_long_sums_do_not_drift(device, shape, axis):
    # A running float32 sum of these is 1% off.
    x = np.full(shape, 0.1, np.float32)
    assert_close(nk.sum(put(x, device), axis), x.sum(axis, np.float64), rtol=1e-5)


def test_float16_accumulates_in_float32(device):
    assert_same(nk.sum(put(np.ones(5000, np.float16), device)), np.float16(5000))
    large = put(np.full(5000, 60000, np.float16), device)
    assert_same(nk.mean(large), np.float16(60000))
    check("std", device, 300 * sample(5000, "float16"))


@pytest.mark.parametrize("axis", [0, 1])
def test_variance_beside_a_large_mean(device, axis):
    x = 10000 + sample((300, 200))
    assert_close(nk.var(put(x, device), axis), x.var(axis, np.float64), rtol=1e-3)


@pytest.mark.parametrize("name", POSITIONS)
@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((9, 8192), 1),
        ((2, 8193), 1),
        ((2, 70001), 1),
        ((7, 67), 0),
        ((131, 67), 0),
        ((1100, 67), 0),
    ],
)
def test_first_of_ties_that_are_read_side_by_side(cpu, name, shape, axis):
    rng = np.random.default_rng(0)
    for special in (1, -1, np.nan) * 4:
        x = np.where(rng.random(shape) < 3 / shape[axis], special, 0).astype(np.float32)
        assert_same(getattr(nk, name)(x, axis), getattr(np, name)(x, axis))


@pytest.mark.parametrize("form", FORMS)
def test_sum_of_magnitudes(cpu, form):
    shape, axis = FORMS[form]
    x = whole_numbers(shape)
    assert_same(nk.compile(lambda x: abs(x).sum(axis))(x), abs(x).sum(axis))


def test_logsumexp_of_large_values(device):
    check("logsumexp", device, sample((3, 37)) + np.float32([[1000], [-1000], [3e38]]), axis=1)
