"""The CPU's ways to convolve, at sizes on both sides of the thresholds that choose among them."""

import numpy as np
import pytest
from support.data import uniform
from support.geometry import PASSES, Conv, chooser
from support.layers import ORDERS, check_layer

each_pass = pytest.mark.parametrize("name", PASSES)
each_order = pytest.mark.parametrize("order", ORDERS)


def depthwise(shape, kernel, **options):
    return Conv(shape, shape[1], kernel, groups=shape[1], **options)


DEPTHWISE = {
    "row_of_one_piece": depthwise((1, 17, 3, 512), 3, padding=1),
    "row_of_three_pieces": depthwise((2, 17, 3, 1031), 3, padding=1),
    "strided_row_of_two_pieces": depthwise((1, 16, 3, 1027), 3, stride=2, padding=1),
    "most_taps": depthwise((1, 16, 18, 35), (16, 32)),
    "too_many_taps": depthwise((1, 16, 20, 29), (19, 27)),
    "windows_wholly_in_the_padding": depthwise((2, 19, 2, 3), 2, padding=5),
    "taps_that_straddle_the_image": depthwise((2, 19, 2, 2), 2, padding=4, dilation=5),
    "stride_past_the_kernel": depthwise((2, 19, 12, 13), 2, stride=(3, 5)),
    "many_segments": depthwise((9, 33, 41, 43), 3, padding=1),
}
STRIDED = {
    "several_boxes_of_depth": Conv((2, 32, 15, 18), 300, 3, stride=2, padding=1),
    "several_boxes_of_rows": Conv((3, 48, 46, 52), 20, 3, stride=2, padding=1),
    "segments": Conv((1, 16, 6, 6), 900, 3, stride=2, padding=1),
    "most_taps": Conv((1, 16, 19, 21), 40, 8, stride=(4, 8), padding=3),
    "too_many_taps": Conv((1, 16, 19, 21), 40, (5, 13), stride=(4, 8), padding=3),
    "kernel_as_large_as_the_stride": Conv((2, 32, 13, 12), 9, (3, 2), stride=(3, 2)),
    "kernel_smaller_than_the_stride": Conv((2, 32, 13, 12), 9, 2, stride=(3, 2)),
    "image_smaller_than_the_stride": Conv((2, 16, 1, 2), 9, 5, stride=4, padding=2),
    "phases_that_suit_winograd": Conv((2, 32, 40, 40), 32, 6, stride=2, padding=2),
    "groups": Conv((2, 48, 14, 14), 30, 4, stride=2, padding=1, groups=3),
}


@each_pass
@each_order
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_depthwise_channels_around_whole_vectors(cpu, name, order, dtype):
    for seed, channels in enumerate((2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 50)):
        pick = chooser(seed)
        conv = depthwise(
            (2, channels, pick(5, 8), pick(5, 6, 7, 8, 9, 15)),
            pick(3, (2, 3), (3, 1)),
            stride=pick(1, 2, (1, 3)),
            padding=pick(0, 1, 2),
            dilation=pick(1, 1, 2),
        )
        conv.check(name, cpu, dtype, bias=True, activation=pick(None, "relu"), layout=order)


@each_pass
@each_order
@pytest.mark.parametrize("case", DEPTHWISE)
def test_depthwise(cpu, name, order, case):
    DEPTHWISE[case].check(name, cpu, bias=True, layout=order)


@each_order
def test_long_depthwise_sum_of_one_sign_keeps_its_accuracy(cpu, order):
    x = np.full((8, 16, 200, 200), 0.1, np.float32)
    dy = uniform(1, 1.001, x.shape)
    check_layer("conv2d_backward_filter", cpu, dy, x, (16, 1, 1, 1), groups=16, layout=order)


@each_order
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("case", STRIDED)
def test_strided_data_gradient(cpu, order, dtype, case):
    STRIDED[case].check("conv2d_backward_data", cpu, dtype, layout=order)


@each_pass
@each_order
@pytest.mark.parametrize("channels", [15, 16, 80, 600])
def test_sums_that_may_be_made_in_the_output(cpu, name, order, channels):
    for kernel, stride in [(1, 1), (1, 2), (2, 1), (2, 2)]:
        conv = Conv((2, channels, 10, 7 + stride), channels, kernel, stride=stride)
        out = np.full(conv.result_shape(name), np.nan, np.float32)
        conv.check(name, cpu, layout=order, out=out, out_layout=order)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_every_other_column_of_rows_around_whole_vectors(cpu, dtype):
    for columns in (1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 33):
        Conv((1, 5, 3, 2 * columns - 1), 16, 1, stride=2).check("conv2d", cpu, dtype)
