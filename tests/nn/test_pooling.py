"""Max and average pooling, and their gradients."""

import itertools

import numpy as np
import pytest
from support.compare import assert_same
from support.data import FLOATS, sample, uniform, whole_numbers
from support.geometry import chooser, random_pooling
from support.layers import ORDERS, assert_near, check_layer, is_channels_last, reference
from support.layouts import LAYOUTS, WRITABLE_LAYOUTS, put

import numkern as nk

SHAPE = (2, 5, 9, 11)
OVERLAPPING = {"stride": 2, "padding": 1}
# The input's shape, the kernel size and the options.
CASES = {
    "resnet": ((2, 64, 56, 56), 3, OVERLAPPING),
    "halving": ((3, 35, 33, 70), 2, {}),
    "same_size": ((2, 19, 20, 37), 3, {"stride": 1, "padding": 1}),
    "global": ((3, 130, 7, 7), 7, {}),
    "large_window": ((1, 3, 70, 66), (70, 66), {}),
    "gaps": ((2, 3, 13, 14), 2, {"stride": 5}),
    "window_past_the_padding": ((2, 3, 6, 8), 3, OVERLAPPING | {"ceil_mode": True}),
    "no_window_starts_in_the_padding": ((2, 3, 5, 5), 2, OVERLAPPING | {"ceil_mode": True}),
    "kernel_past_the_image": ((2, 3, 2, 2), 3, {"ceil_mode": True}),
    "batch_past_a_grid_limit": ((70000, 1, 2, 3), 2, {"stride": 1}),
    "empty_batch": ((0, 3, 4, 4), 2, {}),
}

each_mode = pytest.mark.parametrize("mode", ["max", "avg"])
each_order = pytest.mark.parametrize("order", ORDERS)


def check_pooling(mode, device, x, kernel, options, out_layout=None, **placing):
    """Checks both directions, and returns their results."""
    __tracebackhide__ = True
    name = f"{mode}_pool2d"
    (expected,) = reference(name, x, kernel, **options)

    def run(name, shape, *arguments):
        out = {"out": np.full(shape, 7, x.dtype), "out_layout": out_layout} if out_layout else {}
        return check_layer(name, device, *arguments, kernel, **options, **placing, **out)

    y = run(name, expected.shape, x)
    if mode == "max" and "broadcast" not in placing.get("layout", ""):
        assert_same(y, expected.astype(x.dtype))
    dy = sample(expected.shape, x.dtype, 1)
    return y, run(f"{name}_backward", x.shape, dy, x if mode == "max" else x.shape)


@each_mode
@pytest.mark.parametrize("first_seed", range(0, 300, 25))
def test_seeded_geometries(device, mode, first_seed):
    for seed in range(first_seed, first_seed + (25 if device == "cpu" else 1)):
        pick = chooser([seed, 1])
        shape, kernel, options = random_pooling(seed)
        if mode == "avg":
            options["count_include_pad"] = pick(False, True)
        # Whole numbers tie often.
        x = pick(sample, whole_numbers)(shape, pick("float32", *FLOATS))
        check_pooling(mode, device, x, kernel, options, layout=[pick(*ORDERS), pick(*ORDERS)])


@each_mode
@each_order
@pytest.mark.parametrize("case", CASES)
def test_geometry(device, mode, case, order):
    shape, kernel, options = CASES[case]
    check_pooling(mode, device, sample(shape), kernel, options, layout=order)


@each_order
def test_average_without_the_padding(device, order):
    options = OVERLAPPING | {"ceil_mode": True, "count_include_pad": False}
    check_pooling("avg", device, sample((2, 19, 8, 38)), 3, options, layout=order)


@each_mode
@pytest.mark.parametrize("layout", [x for x in LAYOUTS if x not in ORDERS])
def test_strided_inputs(device, mode, layout):
    check_pooling(mode, device, sample(SHAPE), 3, OVERLAPPING, layout=layout)


@each_mode
@pytest.mark.parametrize("layout", WRITABLE_LAYOUTS)
def test_strided_out(device, mode, layout):
    # Odd widths of float16 make neighbours share a word.
    x = sample(SHAPE, "float16" if layout in ("offset", "sliced") else "float32")
    for order in ORDERS if device == "cpu" else ORDERS[:1]:
        check_pooling(mode, device, x, 2, {"stride": 3}, layout, layout=order)


@each_mode
@each_order
def test_numpy_arrays_and_the_memory_order_of_the_result(device, mode, order):
    for home in (device, None) if device == "cpu" else (device,):
        for result in check_pooling(mode, home, sample(SHAPE), 3, OVERLAPPING, layout=order):
            assert is_channels_last(result) == (order == "rotated")


@each_mode
@each_order
@pytest.mark.parametrize("dtype", FLOATS)
def test_nan_infinities_and_ties(device, mode, dtype, order):
    values = np.array([np.nan, np.inf, -np.inf, -1, 0, 1], dtype)
    odds = [0.06, 0.04, 0.5, 0.2, 0.1, 0.1]
    x = np.random.default_rng(0).choice(values, (2, 19, 9, 37), p=odds)
    x[1, 3] = -np.inf
    check_pooling(mode, device, x, 3, OVERLAPPING, layout=order)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("width", [27, 28, 29, 30, 31, 32, 33, 34, 2100])
def test_max_gradient_along_the_rows_of_a_plane(cpu, dtype, width):
    values = np.array([np.nan, np.inf, -np.inf, -1, 0, 1], dtype)
    odds = [0.04, 0.04, 0.62, 0.1, 0.1, 0.1]
    x = np.random.default_rng(width).choice(values, (1, 2, 23, width), p=odds)
    for across, padding, ceil_mode in itertools.product((2, 3), (0, 1), (False, True)):
        for down, step in [(3, 2), (2, 2), (3, 1), (1, 3)]:
            paddings = (min(padding, down // 2), padding)
            options = {"stride": (step, 2), "padding": paddings, "ceil_mode": ceil_mode}
            check_pooling("max", cpu, x, (down, across), options)


@each_order
def test_max_is_never_the_padding(device, order):
    y, _ = check_pooling("max", device, uniform(-9, -1, SHAPE), 3, OVERLAPPING, layout=order)
    assert (y.numpy() < 0).all()
    x = np.full(SHAPE, -np.inf, np.float32)
    y, _ = check_pooling("max", device, x, 3, OVERLAPPING, layout=order)
    assert (y.numpy() == -np.inf).all()


def test_max_of_nan_on_either_side(device):
    x = put(np.float32([0, np.nan, np.nan, 0]).reshape(1, 1, 1, 4), device)
    assert_same(nk.nn.max_pool2d(x, (1, 2)), np.full((1, 1, 1, 2), np.nan, np.float32))


@each_order
def test_infinite_gradient_reaches_only_the_maximum(device, order):
    dy = sample((2, 5, 5, 6), seed=1)
    dy[0, 0, 2, 2], dy[1, 4, 0, 0] = np.inf, np.nan
    check_layer("max_pool2d_backward", device, dy, sample(SHAPE), 3, **OVERLAPPING, layout=order)


def test_float16_average_accumulates_in_float32(device):
    x = put(np.full((1, 2, 60, 60), 1000, np.float16), device)
    assert_same(nk.nn.avg_pool2d(x, 60), np.full((1, 2, 1, 1), 1000, np.float16))


@each_mode
def test_out_may_be_the_input(device, mode):
    name, values, options = f"{mode}_pool2d", sample(SHAPE), {"stride": 1, "padding": 1}
    x = put(values, device)
    getattr(nk.nn, name)(x, 3, **options, out=x)
    assert_near(x, *reference(name, values, 3, **options))


@each_mode
@each_order
def test_window_of_a_whole_large_image(device, mode, order):
    # More steps than a software adapter lets one thread's loop take.
    x = uniform(1, 2, (1, 2, 300, 310))
    check_pooling(mode, device, x, (300, 310), {}, layout=order)
