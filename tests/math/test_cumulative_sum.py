"""cumulative_sum, in every form that its kernels take."""

import numpy as np
import pytest
from support.check import check
from support.compare import assert_close, assert_same
from support.data import LENGTHS, sample, uniform, whole_numbers
from support.layouts import LAYOUTS, WRITABLE_LAYOUTS, Placed, put

import numkern as nk


def check_exactly(device, shape, axis, dtype="float32", layout="contiguous"):
    x = Placed(whole_numbers(shape, dtype), device, layout)
    what = f"{dtype} {shape} {layout}, axis {axis}"
    got = nk.cumulative_sum(x.array, axis, dtype=dtype)
    assert_same(got, np.cumsum(x.values, axis, dtype), what)
    x.assert_unchanged(what)


@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_every_length(device, dtype):
    for length in LENGTHS:
        check_exactly(device, (length,), 0, dtype)


@pytest.mark.parametrize("dtype", ["float32", "int32", "float64"])
@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        *(((rows, length), 1) for rows, length in [(3001, 3), (301, 28), (37, 1000), (5, 70001)]),
        *(((length, width), 0) for length, width in [(2, 3001), (999, 9), (50001, 3), (300, 1100)]),
        ((3, 1700, 40), 1),
    ],
)
def test_rows_and_columns(device, shape, axis, dtype):
    check_exactly(device, shape, axis, dtype)


def test_parts_of_parts(device):
    # On a GPU, the totals of this line's parts fill more than one part themselves.
    x = put(np.ones((1, 32), np.int32), device)
    got = nk.cumulative_sum(nk.broadcast_to(x, (17000, 32)), 0, dtype=nk.int32)
    assert_same(got, np.cumsum(np.ones((17000, 32), np.int32), 0, np.int32))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout(device, layout):
    for axis in range(3):
        check_exactly(device, (3, 4, 5), axis, layout=layout)
    for axis in range(2):
        check_exactly(device, (140, 132), axis, layout=layout)


@pytest.mark.parametrize("layout", WRITABLE_LAYOUTS)
@pytest.mark.parametrize("include_initial", [False, True])
def test_each_layout_of_out(device, layout, include_initial):
    x, out = whole_numbers((40, 132)), np.ones((40, 132 + include_initial), np.float32)
    options = {"axis": 1, "include_initial": include_initial}
    check("cumulative_sum", device, x, out=out, out_layout=layout, **options)


@pytest.mark.parametrize("length", [100, 200000])
def test_out_overlaps_the_input(device, length):
    values = whole_numbers(length)
    x = put(values, device)
    assert_same(nk.cumulative_sum(x, out=x), np.cumsum(values))
    x = put(values, device)
    nk.cumulative_sum(x[:-1], include_initial=True, out=x)
    assert_same(x, np.cumulative_sum(values[:-1], include_initial=True))


@pytest.mark.parametrize(
    ("source", "dtype"),
    [("int64", "bool"), ("int32", "uint8"), ("uint32", "uint32"), ("int16", "float32")],
)
def test_dtype_applies_to_each_term(device, source, dtype):
    x = np.concatenate([np.array([0, 1, -1]).astype(source), sample(99, source)])
    assert_same(nk.cumulative_sum(put(x, device), dtype=dtype), np.cumsum(x, dtype=dtype))


def test_float16_accumulates_in_float32(device):
    got = nk.cumulative_sum(put(np.ones(5000, np.float16), device))
    assert_same(got, np.arange(1, 5001).astype(np.float16))


@pytest.mark.parametrize(
    ("shape", "axis"), [((1 << 21,), 0), ((1 << 17, 8), 0), ((32, 1 << 15), 1)]
)
def test_error_does_not_grow_with_the_length(device, shape, axis):
    x = uniform(0.09, 0.11, shape)
    got = nk.cumulative_sum(put(x, device), axis)
    assert_close(got, np.cumsum(x, axis, np.float64), rtol=8 * np.finfo(np.float32).eps)


@pytest.mark.parametrize(("shape", "place"), [((41,), 17), ((200000,), 70001), ((999, 9), 300)])
def test_infinity_and_nan_reach_only_later_sums(device, shape, place):
    x = whole_numbers(shape)
    x[place], x[2 * place] = np.inf, -np.inf
    with np.errstate(invalid="ignore"):
        assert_same(nk.cumulative_sum(put(x, device), 0), np.cumsum(x, 0))


def test_same_bits_on_every_run(device):
    x = put(sample(200000), device)
    assert len({nk.cumulative_sum(x).numpy().tobytes() for _ in range(5)}) == 1


@pytest.mark.parametrize(("shape", "axis"), [((), None), ((0,), None), ((3, 0), 1), ((0, 3), -1)])
def test_few_elements(device, shape, axis):
    for include_initial in (False, True):
        check("cumulative_sum", device, sample(shape), axis=axis, include_initial=include_initial)


def test_bad_axis():
    with pytest.raises(ValueError, match="needs axis"):
        nk.cumulative_sum(np.ones((2, 3)))
    with pytest.raises(np.exceptions.AxisError):
        nk.cumulative_sum(np.ones((2, 3)), 2)
