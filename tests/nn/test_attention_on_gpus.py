"""The GPUs' own forms of attention: tensor cores, cuDNN, and tiles that the masks decide."""

import numpy as np
import pytest
from support.attention import Heads, assert_near, both_passes, check, expected
from support.data import sample
from support.graphs import on
from support.layouts import fetch

import numkern as nk

on_cuda = pytest.mark.parametrize("gpu", ["cuda"], indirect=True)

# The long ones are cuDNN's in both passes.
NARROW = {
    "short": (Heads(128, 128, dim=64, batch=(2,)), False),
    "short_and_uneven": (Heads(70, 133, dim=24, value_dim=40), "bottom_right"),
    "long": (Heads(1100, 1100, dim=64, batch=(2,)), True),
    "grouped": (Heads(1030, 1201, dim=32, heads=6, key_heads=2, batch=(2,)), "bottom_right"),
    "unseen_keys": (Heads(1030, 1500, dim=128, value_dim=64), "top_left"),
    "more_queries": (Heads(1500, 1030, dim=40), "top_left"),
    "queries_with_no_key": (Heads(1500, 1030), "bottom_right"),
    "wide": (Heads(100, 200, dim=256), False),
    "odd_width": (Heads(70, 133, dim=12), False),
    "split_keys": (Heads(9, 2100, heads=1), False),
}


def narrow(arrays, dtype):
    return [x.astype(getattr(nk, dtype)) for x in arrays]


@on_cuda
@pytest.mark.parametrize("name", NARROW)
def test_16_bit_floats(gpu, name):
    heads, causal = NARROW[name]
    dtype = ["float16", "bfloat16"][list(NARROW).index(name) % 2]
    check(gpu, narrow(heads.arrays(), dtype), causal=causal)


@on_cuda
@pytest.mark.parametrize("layout", ["offset", "transposed"])
def test_layouts_that_cudnn_does_not_take(gpu, layout):
    check(gpu, narrow(NARROW["long"][0].arrays(), "float16"), layout=layout, causal=True)


@on_cuda
@pytest.mark.parametrize("length", [100, 1100])
def test_replays_with_any_scale_on_heads_that_were_split_off(gpu, length):
    q, k, v, dy = narrow(Heads(length, length, dim=64, batch=(2,)).arrays(), "float16")
    packed = np.stack([q, k, v]).transpose(1, 3, 0, 2, 4).copy()

    def passes(packed, dy, scale):
        return both_passes(*packed.transpose(2, 0, 3, 1, 4), dy, causal=True, scale=scale)

    arrays = on(gpu, [packed, dy])
    graph = nk.trace(passes, *arrays, 0.5)
    for scale in (0.125, 0.25, -0.5, 0.0):
        right = expected(q, k, v, dy, causal=True, scale=scale)
        for _ in range(4):
            got = graph(*arrays, scale)
        for ours, theirs in zip(got, right, strict=True):
            assert_near(ours, theirs, "float16", f"scale {scale}")


@on_cuda
@pytest.mark.parametrize("length", [100, 1100])
def test_16_bit_scores_that_are_huge_or_not_finite(gpu, length):
    q, k, v, _ = narrow(Heads(length, length, dim=64, heads=4).arrays(), "float16")
    q[0], k[0, 77] = 60000, 50000
    k[1, 5, 3] = np.nan
    q[2, 9, 0], k[2, :, 0] = -np.inf, 1
    arrays = on(gpu, [q, k, v])
    y = fetch(nk.nn.attention(*arrays))
    np.testing.assert_array_equal(y[0], np.broadcast_to(v[0, 77], y[0].shape))
    assert np.isnan(y[1]).all()
    assert not y[2, 9].any()
    assert np.isfinite(y[2:]).all()

    formula = nk.trace(lambda q, k, v: nk.softmax(q @ k.mT / 8) @ v, *arrays)
    assert "attention" in str(formula)
    y[2, 9] = np.nan
    np.testing.assert_allclose(fetch(formula(*arrays)), y, atol=1e-3)


@on_cuda
@pytest.mark.parametrize(
    ("heads", "causal", "dtype"),
    [
        (Heads(150, 300, dim=64, heads=4, key_heads=2), "top_left", "bfloat16"),
        (Heads(300, 150, dim=24, value_dim=72), "bottom_right", "float16"),
        (Heads(77, 131, dim=128), False, "float16"),
    ],
    ids=["grouped", "uneven", "wide"],
)
def test_16_bit_floats_with_a_mask(gpu, heads, causal, dtype):
    bias = sample((heads.queries, heads.keys))
    bias[7], bias[:, 5] = -np.inf, -1e9
    check(gpu, narrow(heads.arrays(), dtype), bias, causal=causal, scale=-0.1)


WINDOW = np.tri(200, 640, 400, bool) & ~np.tri(200, 640, 70, bool)
TILED_MASKS = {
    "bools": WINDOW,
    "floats": np.where(WINDOW, 0, -1e9).astype(np.float32),
    "padding": np.arange(640) < np.array([130, 0]).reshape(2, 1, 1),
}


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("name", TILED_MASKS)
def test_masks_that_keep_or_hide_whole_tiles(gpu, name, dtype):
    check(gpu, Heads(200, 640).arrays(dtype), TILED_MASKS[name])


@on_cuda
@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_enough_heads_for_the_largest_tiles(gpu, dtype):
    arrays = Heads(200, 640, dim=40, heads=4, key_heads=2, batch=(70,)).arrays(dtype)
    check(gpu, arrays, WINDOW, causal="bottom_right")


@pytest.mark.parametrize("dim", [32, 64, 100])
def test_gradients_repeat_bit_for_bit(gpu, dim):
    arrays = Heads(150, 290, dim=dim, heads=4, key_heads=2).arrays()
    check(gpu, arrays, causal="bottom_right")
    first, second = (both_passes(*on(gpu, arrays), causal="bottom_right") for _ in range(2))
    for a, b in zip(first, second, strict=True):
        np.testing.assert_array_equal(fetch(a), fetch(b))
