"""3x3 convolutions of stride 1, around the sizes where Winograd's transforms take over."""

import dataclasses

import numpy as np
import pytest
from support.data import sample, uniform
from support.geometry import PASSES, Conv
from support.layers import ORDERS, assert_near, check_layer, reference
from support.layouts import put

import numkern as nk

each_pass = pytest.mark.parametrize("name", PASSES)
each_order = pytest.mark.parametrize("order", ORDERS)
on_cuda = pytest.mark.parametrize("gpu", ["cuda"], indirect=True)

# Its rows, columns, channels and filters all end in a partial tile.
ODD = Conv((5, 67, 19, 23), 69, 3, padding=1)
SHAPES = {
    "fewest_channels": Conv((5, 32, 44, 44), 32, 3, padding=1),
    "too_few_channels": Conv((5, 31, 44, 44), 33, 3, padding=1),
    "too_few_products": Conv((4, 32, 48, 48), 32, 3, padding=1),
    "fewest_tiles": Conv((8, 136, 8, 8), 144, 3, padding=1),
    "too_few_tiles": Conv((31, 136, 4, 4), 144, 3, padding=1),
    "fewest_pixels": Conv((150, 64, 2, 3), 64, 3, padding=1),
    "too_few_pixels": Conv((150, 64, 2, 2), 64, 3, padding=1),
    "columns_in_pairs": Conv((9, 72, 14, 14), 64, 3, padding=1),
    "no_padding": Conv((7, 64, 18, 20), 72, 3),
    "padding_past_the_taps": Conv((11, 64, 15, 12), 72, 3, padding=(3, 4)),
    "padding_of_two": Conv((7, 64, 17, 16), 72, 3, padding=(0, 2)),
    "one_row_of_tiles": Conv((1, 64, 3, 601), 64, 3, padding=1),
    "longest_sum": Conv((2, 512, 16, 16), 40, 3, padding=1),
    "channels_summed_in_parts": Conv((2, 513, 16, 16), 40, 3, padding=1),
}


@each_pass
@pytest.mark.parametrize("case", SHAPES)
def test_shape(device, name, case):
    order = ORDERS[list(SHAPES).index(case) % 3 == 2]
    SHAPES[case].check(name, device, bias=True, layout=order)


@each_pass
@pytest.mark.parametrize(
    ("layouts", "out_layout"),
    [
        (("offset", "rotated"), "reversed"),
        (("reversed", "padded"), "rotated"),
        (("rotated", "transposed"), "sliced"),
        (("sliced", "broadcast"), "transposed"),
        (("broadcast_last", "reversed"), "offset"),
    ],
)
def test_layouts(device, name, layouts, out_layout):
    conv = Conv((5, 67, 19, 24), 69, 3, padding=1)
    out = np.full(conv.result_shape(name), np.nan, np.float32)
    conv.check(name, device, bias=True, layout=layouts, out=out, out_layout=out_layout)


@pytest.mark.parametrize("activation", ["relu", "sigmoid"])
def test_activation(device, activation):
    ODD.check("conv2d", device, bias=activation == "relu", activation=activation)


@each_order
def test_filter_gradient_blends_into_out(device, order):
    name, old = "conv2d_backward_filter", sample(ODD.filter, seed=5)
    ODD.check(name, device, alpha=0.03, beta=-2.5, out=old, out_layout=order)
    ODD.check(name, device, alpha=3, out=np.full_like(old, np.nan), out_layout=order)


KINDS_OF_DATA = {
    "uniform": lambda shape: uniform(0, 1, shape),
    "rectified": lambda shape: np.maximum(sample(shape), 0),
    "far_from_zero": lambda shape: sample(shape) + 20,
    "constant": lambda shape: np.full(shape, 0.1, np.float32),
}


@pytest.mark.parametrize("kind", KINDS_OF_DATA)
def test_data_with_a_large_mean(device, kind):
    make = KINDS_OF_DATA[kind]
    deep, wide = Conv((2, 600, 16, 16), 32, 3, padding=1), Conv((3, 32, 64, 64), 32, 3, padding=1)
    for other in (make, lambda shape: sample(shape, seed=1)):
        check_layer("conv2d", device, make(deep.input), other(deep.filter), padding=1)
        x, dy = make(wide.input), other(wide.output)
        check_layer("conv2d_backward_filter", device, dy, x, wide.filter, padding=1)


@pytest.mark.parametrize("name", PASSES[:2])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_non_finite_value_stays_in_the_tiles_that_read_it(device, name, value):
    images, w, *rest = ODD.arguments(name)
    near = np.zeros(ODD.result_shape(name), bool)
    # Inside an image, and in the last place before the next.
    for image, row, column in [(1, 7, 8), (3, 18, 22)]:
        images[image, 5, row, column] = value
        near[image, :, row - 4 : row + 5, column - 4 : column + 5] = True
    (expected,) = reference(name, images, w, *rest, padding=1)
    got = getattr(nk.nn, name)(put(images, device), put(w, device), *rest, padding=1).numpy()
    assert not np.isfinite(got[~np.isfinite(expected)]).any()
    assert_near(got[~near], expected[~near])


def test_nan_reaches_only_its_own_channel_and_filter_of_the_gradient(device):
    name = "conv2d_backward_filter"
    dy, x, shape = ODD.arguments(name)
    x[1, 66, 7, 8] = dy[4, 68, 9, 9] = np.nan
    check_layer(name, device, dy, x, shape, padding=1)


@on_cuda
@each_pass
def test_slabs_bound_the_scratch(gpu, name):
    # Copies of one image, so that the reference is cheap. Its tiles do not divide a slab's.
    one, copies = Conv((1, 64, 50, 54), 64, 3, padding=1), 400
    conv = dataclasses.replace(one, input=(copies, *one.input[1:]))
    first, second, *rest = one.arguments(name)
    (expected,) = reference(name, first, second, *rest, padding=1)

    def repeated(image):
        return nk.broadcast_to(put(image, gpu), (copies, *image.shape[1:]))

    old = sample(conv.filter, seed=5)
    if name == "conv2d_backward_filter":
        out, second, blend = put(old, gpu), repeated(second), {"alpha": 1 / copies, "beta": 50}
        expected = expected + 50 * old.astype(np.float64)
    else:
        out = nk.full(conv.result_shape(name), np.nan, dtype=nk.float32, device=gpu)
        second, blend = put(second, gpu), {}
    first, rest = repeated(first), [conv.result_shape(name)] if rest else []
    nk.memory.empty_cache(gpu)
    getattr(nk.nn, name)(first, second, *rest, padding=1, out=out, **blend)
    assert nk.memory.stats(gpu).cached < 320 << 20
    for result in [out] if blend else [nk.min(out, 0), nk.max(out, 0)]:
        assert_near(result.reshape(expected.shape), expected)


@on_cuda
def test_results_repeat_bit_for_bit(gpu):
    dy, x, shape = SHAPES["fewest_channels"].arguments("conv2d_backward_filter")
    dy, x = put(dy, gpu), put(x, gpu)
    results = [nk.nn.conv2d_backward_filter(dy, x, shape, padding=1).numpy() for _ in range(5)]
    assert len({result.tobytes() for result in results}) == 1
