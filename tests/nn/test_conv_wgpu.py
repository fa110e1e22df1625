"""wgpu's ways to convolve, at sizes on both sides of the thresholds that choose among them."""

import gc
import itertools

import numpy as np
import pytest
from support.data import sample, uniform
from support.geometry import PASSES, Conv
from support.layers import ORDERS, assert_near, check_layer, reference
from support.layouts import put

import numkern as nk

DATA_GRADIENT = "conv2d_backward_data"

SQUARE = Conv((2, 32, 16, 16), 32, 3, padding=1)
ODD = Conv((3, 21, 19, 17), 27, 3, padding=(0, 2))
WINOGRAD = {
    "whole_tiles": SQUARE,
    "odd": ODD,
    "padding_past_the_filter": Conv((2, 24, 14, 11), 32, 3, padding=(3, 5)),
    "one_tile_in_each_image": Conv((31, 32, 4, 4), 32, 3, padding=1),
}
JUST_NOT_WINOGRAD = {
    "little_work": Conv((1, 32, 16, 28), 32, 3, padding=1),
    "few_channels": Conv((1, 4, 48, 48), 64, 3, padding=1),
    "few_tiles": Conv((1, 256, 8, 4), 256, 3, padding=1),
}
STEM = Conv((2, 3, 47, 50), 32, 7, stride=2, padding=3)
STRIDED = Conv((3, 19, 13, 10), 257, 3, stride=2, padding=1)
COLUMNS = {
    "stem": STEM,
    "small_images": STRIDED,
    "pointwise": Conv((3, 24, 16, 15), 256, 1, stride=2),
    "one_channel": Conv((7, 1, 40, 41), 20, 5, padding=1),
    "places_that_no_tap_reaches": Conv((4, 8, 80, 83), 48, (2, 3), stride=(3, 5), padding=(0, 4)),
    "many_taps": Conv((2, 2, 30, 31), 17, (9, 11), padding=(4, 5)),
    "one_column": Conv((2, 16, 1201, 1), 48, (5, 1), stride=2),
    "one_pixel": Conv((35, 32, 4, 4), 256, 4, stride=4),
}
JUST_NOT_COLUMNS = {
    "few_filters": Conv((2, 3, 70, 70), 15, 7, stride=2, padding=3),
    "little_work": Conv((1, 3, 47, 50), 32, 7, stride=2, padding=3),
}

each_pass = pytest.mark.parametrize("name", PASSES)
each_order = pytest.mark.parametrize("order", ORDERS)


def in_turn(cases, choices):
    """Each kernel takes a while to compile, so the cases share the choices out."""
    return list(zip(cases, itertools.cycle(choices)))


def spoilt_pixels(conv, device, value):
    """Which outputs of the first image are not finite, when one input is `value`."""
    x, w = conv.arguments("conv2d")
    x[0, 2, 2, 2] = value
    y = nk.nn.conv2d(put(x, device), put(w, device), **conv.options).numpy()
    (expected,) = reference("conv2d", x, w, **conv.options)
    finite = np.isfinite(y)
    assert finite[1:].all()
    assert not finite[~np.isfinite(expected)].any()
    assert_near(y[finite], expected[finite])
    return ~finite[0].all(axis=0)


@each_pass
@pytest.mark.parametrize(("case", "order"), in_turn(WINOGRAD, ORDERS))
def test_winograd(wgpu, name, order, case):
    WINOGRAD[case].check(name, wgpu, bias=True, layout=order)


@pytest.mark.parametrize("case", WINOGRAD)
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_winograd_keeps_a_non_finite_input_within_its_tiles(wgpu, case, value):
    conv = WINOGRAD[case]
    spoilt = spoilt_pixels(conv, wgpu, value)
    # More than a window, which shows that these cases do take this way.
    assert spoilt.sum() > 9
    # The outputs of the tiles whose 6x6 places hold the input.
    reached = [
        np.isin(2 + padding - np.arange(side) // 4 * 4, range(6))
        for side, padding in zip(spoilt.shape, np.broadcast_to(conv.padding, 2), strict=True)
    ]
    assert not spoilt[~np.outer(*reached)].any()


@pytest.mark.parametrize("case", JUST_NOT_WINOGRAD)
def test_winograd_is_left_out_where_it_would_not_pay(wgpu, case):
    assert spoilt_pixels(JUST_NOT_WINOGRAD[case], wgpu, np.nan).sum() <= 9


@pytest.mark.parametrize(
    ("name", "dtype", "layout", "out_layout"),
    [
        ("conv2d", "float16", "contiguous", "offset"),
        ("conv2d", "float32", "broadcast", "padded"),
        (DATA_GRADIENT, "float16", "rotated", "contiguous"),
        (DATA_GRADIENT, "float32", "reversed", "rotated"),
        ("conv2d_backward_filter", "float16", "contiguous", "sliced"),
    ],
)
def test_winograd_layouts(wgpu, name, dtype, layout, out_layout):
    out = np.full(SQUARE.result_shape(name), np.nan, dtype)
    SQUARE.check(name, wgpu, dtype, layout=layout, out=out, out_layout=out_layout)


def test_winograd_finishes_its_sums(wgpu):
    ODD.check("conv2d", wgpu, bias=True, activation="relu")
    ODD.check("conv2d_backward_filter", wgpu, alpha=0.03, beta=-2.5, out=sample(ODD.filter))


@pytest.mark.parametrize("low", [0, 0.999])
def test_winograd_on_data_of_one_sign(wgpu, low):
    x, w = uniform(low, 1, (2, 520, 16, 16)), uniform(low, 1, (40, 520, 3, 3), seed=1)
    check_layer("conv2d", wgpu, x, w, padding=1)
    x, dy = uniform(low, 1, (8, 32, 48, 48)), uniform(low, 1, (8, 32, 48, 48), seed=1)
    check_layer("conv2d_backward_filter", wgpu, dy, x, (32, 32, 3, 3), padding=1)


@pytest.mark.parametrize(("case", "order"), in_turn(COLUMNS, ORDERS))
def test_data_gradient_by_columns(wgpu, order, case):
    conv = COLUMNS[case]
    out = np.full(conv.input, np.nan, np.float32)
    conv.check(DATA_GRADIENT, wgpu, layout=order, out=out, out_layout=order)


@pytest.mark.parametrize("case", JUST_NOT_COLUMNS)
def test_data_gradient_where_columns_would_not_pay(wgpu, case):
    JUST_NOT_COLUMNS[case].check(DATA_GRADIENT, wgpu)


@pytest.mark.parametrize(
    ("conv", "dtype", "layout", "out_layout"),
    [
        (STEM, "float16", "contiguous", "offset"),
        (STEM, "float32", "rotated", "rotated"),
        (STEM, "float32", "padded", "reversed"),
        (STRIDED, "float64", "contiguous", "contiguous"),
        (STRIDED, "float32", "broadcast", "rotated"),
        (STRIDED, "float32", "reversed", "sliced"),
    ],
)
def test_columns_layouts(wgpu, conv, dtype, layout, out_layout):
    out = np.full(conv.input, np.nan, dtype)
    conv.check(DATA_GRADIENT, wgpu, dtype, layout=layout, out=out, out_layout=out_layout)


def scaled_batch(device, on_lavapipe):
    """A card has 32 times the working memory for a run."""
    is_software = "llvmpipe" in nk.empty(0, device=device).device.name
    return on_lavapipe if is_software else 32 * on_lavapipe


@each_pass
def test_winograd_in_several_runs(wgpu, name):
    conv = Conv((scaled_batch(wgpu, 5), 96, 31, 31), 24, 3, padding=1)
    conv.check(name, wgpu, bias=True)


@each_order
def test_columns_in_several_runs(wgpu, order):
    conv = Conv((scaled_batch(wgpu, 7), 3, 65, 65), 17, 7, stride=2, padding=3)
    conv.check(DATA_GRADIENT, wgpu, layout=order)


def test_working_memory_does_not_grow_with_the_runs(wgpu):
    def working_memory(runs):
        x = nk.zeros((scaled_batch(wgpu, 400 * runs), 16, 8, 8), dtype=nk.float32, device=wgpu)
        gc.collect()
        nk.memory.empty_cache(wgpu)
        nk.nn.conv2d_backward_filter(x, x, (16, 16, 3, 3), padding=1)
        return nk.memory.stats(wgpu).cached

    assert working_memory(3) == working_memory(1)
