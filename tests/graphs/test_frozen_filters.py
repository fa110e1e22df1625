"""On the CPU, frozen filters are also kept in the form that the products read."""

import gc

import pytest
from support.compare import assert_same
from support.data import sample
from support.geometry import Conv
from support.graphs import threads
from support.layers import ORDERS
from support.layouts import Placed

import numkern as nk

DIRECT = Conv((1, 200, 7, 7), 192, 3, padding=1)
WINOGRAD = Conv((1, 128, 16, 16), 192, 3, padding=1)
CONVS = {
    "direct": DIRECT,
    "winograd": WINOGRAD,
    "ragged_direct": Conv((2, 131, 9, 11), 150, (3, 2), stride=2, dilation=(1, 2)),
    "ragged_winograd": Conv((3, 70, 13, 18), 141, 3, padding=1),
    "several_boxes_of_rows": Conv((2, 96, 36, 36), 64, 3, padding=1),
    "segments": Conv((1, 4000, 3, 3), 64, 1),
    "groups": Conv((2, 192, 10, 10), 210, 3, groups=3),
    "depthwise": Conv((2, 128, 12, 12), 128, 5, padding=2, groups=128),
    "few_filters": Conv((1, 64, 20, 40), 3, 3),
    "short": Conv((1, 64, 6, 6), 64, 2),
}


def layer(conv, w):
    return lambda x: nk.nn.conv2d(x, w, activation="relu", **conv.options)


def in_use():
    gc.collect()
    return nk.memory.stats().in_use


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("conv", CONVS.values(), ids=CONVS)
def test_results_are_those_of_an_eager_call(cpu, conv, dtype, order):
    function = layer(conv, Placed(sample(conv.filter, dtype) / 8, cpu, order).array)
    frozen = nk.compile(function, freeze=True)
    for seed, count in enumerate((1, 3, 3, 16)):
        with threads(count):
            x = Placed(sample(conv.input, dtype, seed), cpu, order).array
            assert_same(frozen(x), function(x), f"with {count} threads")


def test_sums_so_long_that_they_move_to_doubles(cpu):
    conv = Conv((1, 2100, 12, 12), 1024, 3, padding=1)
    function, x = layer(conv, sample(conv.filter)), sample(conv.input)
    assert_same(nk.compile(function, freeze=True)(x), function(x))


@pytest.mark.parametrize("freeze", [True, False])
def test_only_frozen_filters_are_kept(cpu, freeze):
    x, w = sample(DIRECT.input), sample(DIRECT.filter)
    compiled = nk.compile(layer(DIRECT, w), freeze=freeze)
    first = compiled(x)
    w *= 2
    assert_same(compiled(x), first if freeze else 2 * first)


@pytest.mark.parametrize(("conv", "copies"), [(DIRECT, 2), (WINOGRAD, 5)])
def test_memory_is_counted_and_given_back(cpu, conv, copies):
    x, w = sample(conv.input), sample(conv.filter)
    before = in_use()
    frozen = nk.compile(layer(conv, w), freeze=True)
    frozen(x)
    assert copies * w.nbytes <= in_use() - before < 1.5 * copies * w.nbytes
    frozen.clear_cache()
    assert in_use() == before


def test_a_call_with_no_room_to_keep_them_still_works(cpu):
    conv = Conv((1, 512, 16, 16), 512, 3, padding=1)
    x, w = sample(conv.input), sample(conv.filter)
    frozen = nk.compile(layer(conv, w), freeze=True)
    expected = layer(conv, w)(x)
    before = in_use()
    try:
        # The scratch grows with the threads.
        with threads(2):
            nk.memory.set_limit(before + 4 * w.nbytes)
            assert_same(frozen(x), expected)
    finally:
        nk.memory.set_limit(None)
    assert in_use() - before < 2 * w.nbytes
