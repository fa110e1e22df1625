"""Depthwise convolutions that a GPU takes in strips of rows. wgpu does so only for large ones."""

import numpy as np
import pytest
from support.data import sample
from support.geometry import PASSES, Conv
from support.layers import assert_near, reference
from support.layouts import put

import numkern as nk


def depthwise(shape, kernel, **options):
    return Conv(shape, shape[1], kernel, groups=shape[1], **options)


# Each has a layout and a dtype of its own, since every kernel takes a while to compile.
CASES = {
    "last_strip_of_one_row": (depthwise((3, 37, 25, 23), 3, padding=1), "rotated", "float16"),
    "stride_3": (depthwise((4, 35, 50, 47), (4, 2), stride=(3, 1)), "rotated", "float64"),
    "stride_and_dilation_share_a_factor": (
        depthwise((5, 19, 67, 70), 3, stride=(2, 4), padding=(3, 0), dilation=(2, 6)),
        "reversed",
        "float32",
    ),
    "windows_wholly_in_the_padding": (
        depthwise((8, 70, 20, 13), 2, padding=5),
        "sliced",
        "float32",
    ),
    "most_taps": (depthwise((2, 3, 45, 41), 7, padding=3), "contiguous", "float32"),
    "one_row": (depthwise((4, 40, 1, 900), (1, 4), padding=(0, 3)), "contiguous", "float32"),
    "one_pixel": (depthwise((2, 30000, 3, 3), 3), "rotated", "float32"),
}
PLAIN = depthwise((3, 37, 25, 23), 3, padding=1)


@pytest.mark.parametrize("name", PASSES)
@pytest.mark.parametrize("case", CASES)
def test_geometry(gpu, name, case):
    conv, layout, dtype = CASES[case]
    conv.check(name, gpu, dtype, bias=True, layout=layout)


def test_activation(gpu):
    PLAIN.check("conv2d", gpu, bias=True, activation="relu")


def test_filter_gradient_blends_into_a_strided_out(gpu):
    old = sample(PLAIN.filter, seed=5)
    PLAIN.check("conv2d_backward_filter", gpu, alpha=0.03, beta=-2.5, out=old, out_layout="sliced")


def test_infinity_in_the_last_row_reaches_only_its_own_taps(gpu):
    dy, x, shape = PLAIN.arguments("conv2d_backward_filter")
    x[1, 4, -1, 5] = np.inf
    (expected,) = reference("conv2d_backward_filter", dy, x, shape, **PLAIN.options)
    got = nk.nn.conv2d_backward_filter(put(dy, gpu), put(x, gpu), shape, **PLAIN.options).numpy()
    finite = np.isfinite(expected)
    assert finite[4, 0, 0].all()
    assert np.array_equal(np.isfinite(got), finite)
    assert_near(got[finite], expected[finite])
