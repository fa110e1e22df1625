"""int8 quantization."""

import numpy as np
import pytest
from support.check import assert_home
from support.compare import assert_close, assert_same
from support.data import FLOATS, sample, uniform
from support.layouts import LAYOUTS, Placed, fetch, put

import numkern as nk

SHAPE = (5, 7, 33)
LOWEST = {"affine": -128, "symmetric": -127}

each_scheme = pytest.mark.parametrize("scheme", LOWEST)


def check_calibrated(device, values, scheme, axis=None, layout="contiguous"):
    placed = Placed(values, device, layout)
    q = nk.quantize(placed.array, scheme=scheme, axis=axis)
    for part, dtype in [(q.values, "int8"), (q.scale, "float32"), (q.zero_point, "int32")]:
        assert_home(part, device, "quantize")
        assert part.dtype == dtype
    assert q.axis == (None if axis is None else axis % values.ndim)

    x = placed.values.astype(np.float64)
    others = tuple(other for other in range(x.ndim) if other != q.axis)
    low, high = x.min(others, initial=0), x.max(others, initial=0)
    step = (high - low) / 255 if scheme == "affine" else np.maximum(high, -low) / 127
    assert_close(q.scale, np.where(step == 0, 1, step), rtol=5e-7)
    scale, zero_point = (np.expand_dims(fetch(part), others) for part in (q.scale, q.zero_point))
    # Half a level, and the error of a division in float32.
    rounding = 0.5 + 1e-4
    if scheme == "affine":
        assert_close(np.float64(fetch(q.zero_point)), -128 - low / fetch(q.scale), atol=rounding)
    else:
        assert not zero_point.any()
    levels = fetch(q.values).astype(np.float64)
    assert_close(levels, np.clip(x / scale + zero_point, LOWEST[scheme], 127), atol=rounding)
    assert_same(nk.dequantize(q), np.float32((levels - zero_point) * scale))
    placed.assert_unchanged("quantize")
    return q


@each_scheme
@pytest.mark.parametrize("dtype", FLOATS)
def test_per_tensor(device, scheme, dtype):
    for home in (device, None) if device == "cpu" else (device,):
        check_calibrated(home, sample(SHAPE, dtype), scheme)


@each_scheme
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_per_axis(device, scheme, axis):
    x = sample(SHAPE) * np.float32(10.0 ** np.arange(-3, 4))[:, None]
    x[2] = x[:, 2] = x[..., 2] = 0
    check_calibrated(device, x, scheme, axis)


@each_scheme
@pytest.mark.parametrize("length", [1, 2, 52, 1027, 8192, 70001])
def test_rows_of_each_length(device, scheme, length):
    x = sample((11, length)) * np.float32(10.0 ** np.arange(-5, 6))[:, None]
    x[2], x[3], x[4] = 0, abs(x[3]), -abs(x[4])
    check_calibrated(device, x, scheme, 0)


@each_scheme
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_one_value_that_is_not_finite_is_refused(device, scheme, value):
    x = sample((11, 1027))
    x[7, 1000] = value
    for axis in (None, 0, 1):
        with pytest.raises(ValueError, match="needs finite data"):
            nk.quantize(put(x, device), scheme=scheme, axis=axis)


@each_scheme
def test_rows_are_one_kernel_on_a_gpu(gpu, scheme):
    x = put(sample((11, 52)), gpu)
    with nk.profile() as profile:
        nk.quantize(x, scheme=scheme, axis=0)
    on_gpu = [row for row in profile.rows if row.device != "cpu" and row.kernel != "download"]
    assert [row.calls for row in on_gpu] == [1]


def test_a_number_as_the_scale_needs_no_wait(gpu):
    x = put(sample(SHAPE), gpu)
    with nk.profile() as profile:
        nk.quantize(x, scale=0.5)
    assert "download" not in [row.kernel for row in profile.rows]


@pytest.mark.parametrize("layout", LAYOUTS[1:])
def test_strided_input(device, layout):
    check_calibrated(device, sample(SHAPE), "affine", 1, layout)


@each_scheme
@pytest.mark.parametrize("bounds", [(1, 2), (-2, -1), (-1e-30, 1e-30), (-3e38, 3e38)], ids=str)
def test_range(device, scheme, bounds):
    check_calibrated(device, uniform(*bounds, SHAPE), scheme)


@each_scheme
@pytest.mark.parametrize("shape", [(), (0,), (3, 0)], ids=str)
def test_one_value_or_none(device, scheme, shape):
    check_calibrated(device, sample(shape), scheme, 0 if len(shape) == 2 else None)


@each_scheme
@pytest.mark.parametrize("value", [0, 5, -5])
def test_constant_comes_back(device, scheme, value):
    x = np.full(SHAPE, value, np.float32)
    assert_close(nk.dequantize(check_calibrated(device, x, scheme)), x, rtol=5e-7)


@each_scheme
def test_halves_go_to_even_and_the_ends_clip(device, scheme):
    x = np.float32([0.5, 1.5, 2.5, -0.5, -1.5, 126.5, 128, -128, 1e30, np.inf, -np.inf]) / 4
    q = nk.quantize(put(x, device), scheme=scheme, scale=0.25)
    lowest = LOWEST[scheme]
    assert_same(q.values, np.int8([0, 2, 2, 0, -2, 126, 127, lowest, 127, 127, lowest]))


def test_zero_point_is_added_after_rounding(device):
    q = nk.quantize(put(np.float32([0.5, 1.5, 200, -200]), device), scale=1, zero_point=-3)
    assert_same(q.values, np.int8([-3, -1, 127, -128]))
    assert_same(nk.dequantize(q), np.float32([0, 2, 130, -125]))


def test_nan_becomes_level_zero(device):
    q = nk.quantize(put(np.float32([np.nan, 1]), device), scale=1, zero_point=-3)
    assert_same(q.values, np.int8([0, -2]))


def test_given_parameters_for_each_index(device):
    x, scale, zero_point = 30 * sample((3, 67)), np.float32([0.5, 1, 4]), np.int8([-128, 0, 9])
    given = put(scale, device)
    q = nk.quantize(put(x, device), axis=0, scale=given, zero_point=put(zero_point, device))
    given[...] = 7
    expected = np.clip(np.round(x / scale[:, None]) + zero_point[:, None], -128, 127)
    assert_same(q.values, expected.astype(np.int8))
    assert_same(q.scale, scale)
    assert_same(q.zero_point, np.int32(zero_point))
    assert_same(nk.quantize(put(x, device), axis=0, scale=2).scale, np.float32([2, 2, 2]))


@pytest.mark.parametrize("dtype", FLOATS)
def test_dequantize_stored_parts(device, dtype):
    parts = sample((3, 67), "int8"), np.float32([0.5, 1, 4]), np.int32([-128, 0, 127])
    q = nk.Quantized(*(put(part, device) for part in parts), axis=0)
    expected = ((parts[0] - parts[2][:, None]) * parts[1][:, None]).astype(dtype)
    assert_same(nk.dequantize(q, dtype=dtype), expected)
    out = Placed(np.ones_like(expected), device, "sliced")
    assert nk.dequantize(q, dtype=dtype, out=out.array) is out.array
    assert_same(out.read(), expected)
    out.assert_guard_intact("dequantize")


def round_trip(x, **options):
    return nk.dequantize(nk.quantize(x, **options), dtype=x.dtype)


@each_scheme
@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_largest_values_come_back_finite(device, scheme, dtype):
    top = float(np.finfo(dtype).max)
    for function in (round_trip, nk.compile(round_trip)):
        for length in (2, 7, 17, 255, 1025):
            for ends in ([-top, top / 655.04], [top, -top / 655.04], [-top, top], [top, 0]):
                x = np.resize(np.array(ends, dtype), length)
                step = np.ptp([0, *ends]) / 255 if scheme == "affine" else top / 127
                # Half a step, and the rounding of the result.
                allowed = 0.501 * step + top * np.finfo(dtype).eps.item() / 4
                got = fetch(function(put(x, device), scheme=scheme))
                assert np.abs(np.float64(got) - x).max() <= allowed, f"{ends}, length {length}"


def test_level_that_no_finite_value_rounds_to_is_infinite(device):
    parts = np.int8([65, 66, 67, -66, -67]), np.float32(1000), np.int32(0)
    q = nk.Quantized(*(put(part, device) for part in parts), axis=None)
    expected = np.float16([65000, 65504, np.inf, -65504, -np.inf])
    assert_same(nk.dequantize(q, dtype=np.float16), expected)
