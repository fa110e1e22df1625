"""nk.nn.attention and its backward kernel, against PyTorch in float64."""

import numpy as np
import pytest
from support.attention import Heads, assert_near, both_passes, check, expected
from support.data import sample
from support.graphs import on
from support.layouts import LAYOUTS, WRITABLE_LAYOUTS, Placed, fetch, put

import numkern as nk

SHAPES = {
    "tiles": Heads(70, 133, batch=(2,)),
    "more_queries": Heads(300, 45, heads=1),
    "grouped": Heads(25, 40, heads=6, key_heads=2),
    "odd_widths": Heads(13, 67, dim=7, value_dim=37),
    "one_query": Heads(1, 1100, heads=3),
    "few_grouped_queries": Heads(2, 100, heads=4, key_heads=2),
    "split_keys": Heads(9, 2100, heads=1),
    "wide": Heads(6, 70, dim=260, value_dim=3, heads=1),
}


@pytest.mark.parametrize("causal", [False, "top_left", "bottom_right"])
@pytest.mark.parametrize("heads", SHAPES.values(), ids=SHAPES)
def test_shapes(device, heads, causal):
    check(device, heads.arrays(), causal=causal)


@pytest.mark.parametrize("keys", [64, 600])
def test_a_cache_that_holds_its_keys_transposed(cpu, keys):
    q, k, v, dy = Heads(1, keys).arrays()
    y = nk.nn.attention(q, np.ascontiguousarray(k.mT).mT, v)
    assert_near(y, expected(q, k, v, dy)[0], "float32", "y")


def test_random_shapes(cpu):
    rng = np.random.default_rng(0)
    for _ in range(60):
        queries, keys = (int(rng.choice([1, 2, 5, 12, 13, 97, 265, 520])) for _ in range(2))
        dim, value_dim = (int(rng.choice([1, 3, 16, 17, 64, 80])) for _ in range(2))
        heads = Heads(queries, keys, dim, value_dim, heads=2, key_heads=int(rng.choice([1, 2])))
        keep = np.arange(keys) < rng.integers(0, keys + 1, (2, queries, 1))
        mask = [None, keep, np.where(keep, sample(keep.shape), -np.inf)][rng.integers(3)]
        causal = [False, "top_left", "bottom_right"][rng.integers(3)]
        arrays = heads.arrays(rng.choice(["float16", "float32", "float64"]))
        check(cpu, arrays, mask, rng.choice(WRITABLE_LAYOUTS), causal=causal)


@pytest.mark.parametrize(("dtype", "queries"), [("float16", 1), ("bfloat16", 20), ("float64", 20)])
def test_dtypes(device, dtype, queries):
    arrays = [*Heads(queries, 300).arrays("float64"), sample((queries, 300))]
    *arrays, mask = (x.astype(getattr(nk, dtype)) for x in arrays)
    check(device, arrays, mask, causal="bottom_right", scale=-0.3)


@pytest.mark.parametrize("queries", [2, 9])
def test_layouts(device, queries):
    heads = Heads(queries, 21, heads=4, key_heads=2, batch=(2,))
    for layout in LAYOUTS if device == "cpu" else ("offset", "transposed"):
        check(device, heads.arrays(), sample((2, 4, queries, 21), "bool"), layout)


def padding(lengths, keys):
    return np.arange(keys) < np.array(lengths).reshape(-1, 1, 1, 1)


MASKS = {
    "padding": lambda queries: padding([600, 3], 600),
    "whole_rows": lambda queries: sample((queries, 1), "bool", seed=3),
    "left_padding": lambda queries: ~padding([0, 530], 600),
    "bias": lambda queries: sample((2, queries, 600)),
    "float64_bias": lambda queries: np.where(padding([0, 300], 600), 1.5, -np.inf),
    "far_below": lambda queries: np.float32(-1e9) * ~np.tri(queries, 600, 250, bool),
}


@pytest.mark.parametrize("queries", [1, 30])
@pytest.mark.parametrize("mask", MASKS.values(), ids=MASKS)
def test_masks(device, mask, queries):
    check(device, Heads(queries, 600, batch=(2,)).arrays(), mask(queries))


def test_scores_that_need_several_blocks(device):
    check(device, Heads(700, 4100, dim=2, heads=6, key_heads=2).arrays())


@pytest.mark.parametrize(
    ("options", "right"),
    [
        ({"causal": "top_left"}, [3, 4.5]),
        ({"causal": "bottom_right"}, [4.5, 7]),
        ({"mask": np.array([[False], [True]])}, [0, 7]),
        ({"mask": np.array([[-np.inf], [0]], np.float32)}, [0, 7]),
        # Each score vanishes beside these, so that the weights are equal.
        ({"mask": np.array([[-1e9], [np.finfo(np.float32).min]], np.float32)}, [7, 7]),
    ],
    ids=str,
)
def test_equal_scores(device, options, right):
    v = np.array([[3], [6], [12]], np.float32)
    arrays = on(device, [np.zeros((2, 4), np.float32), np.zeros((3, 4), np.float32), v, v[:2] / 3])
    options = {key: on(device, value) for key, value in options.items()}
    for function in (both_passes, nk.compile(both_passes)):
        y, dq, dk, dv = map(fetch, function(*arrays, **options))
        np.testing.assert_allclose(y[:, 0], right, rtol=1e-6)
        assert not dq.any()
        assert not dk.any()
        # A row's weights add up to 1, unless it keeps nothing.
        assert dv.sum() == pytest.approx(3 if right[0] else 2)


@pytest.mark.parametrize("queries", [1, 20])
def test_huge_scores_and_nan(device, queries):
    q, k, v, _ = Heads(queries, 300).arrays()
    q[0], k[0, 77] = 100, 1e4
    k[1, 5, 3] = np.nan
    y = fetch(nk.nn.attention(*on(device, [q, k, v])))
    np.testing.assert_allclose(y[0], np.broadcast_to(v[0, 77], y[0].shape), rtol=1e-6)
    assert np.isnan(y[1]).all()
    hidden = nk.nn.attention(*on(device, [q, k, v]), mask=put(np.arange(300) != 5, device))
    assert np.isfinite(fetch(hidden)).all()


def test_float16_scores_do_not_overflow(device):
    q, k, v, dy = Heads(20, 40).arrays("float16")
    check(device, [np.full_like(q, 200), np.full_like(k, 200), v, 0 * dy], scale=1)


@pytest.mark.parametrize(
    "shapes", [((0, 4), (3, 4), (3, 2)), ((2, 4), (0, 4), (0, 2)), ((2, 0), (3, 0), (3, 2)),
               ((2, 4), (3, 4), (3, 0)), ((0, 2, 4), (0, 3, 4), (0, 3, 2))], ids=str
)  # fmt: skip
def test_empty(device, shapes):
    q, k, v = (np.ones(shape, np.float32) for shape in shapes)
    dy = np.ones((*q.shape[:-1], v.shape[-1]), np.float32)
    y, dq, dk, dv = map(fetch, both_passes(*on(device, [q, k, v, dy])))
    np.testing.assert_allclose(y, dy * (k.shape[-2] > 0), rtol=1e-6)
    assert (dq.shape, dk.shape, dv.shape) == shapes
    np.testing.assert_allclose(dq, 0, atol=1e-6)
    np.testing.assert_allclose(dv, q.shape[-2] / 3, rtol=1e-6)


def test_broadcasting(cpu):
    q, k, v = sample((3, 1, 5, 8)), sample((4, 6, 8), seed=1), sample((6, 2), seed=2)
    whole = [np.broadcast_to(x, (3, 4, *x.shape[-2:])) for x in (q, k, v)]
    assert_near(nk.nn.attention(q, k, v), expected(*whole, sample((3, 4, 5, 2)))[0], "float32", "y")


def test_out_may_be_an_input_and_have_any_strides(device):
    q, k, v, dy = Heads(20, 20).arrays()
    right = expected(q, k, v, dy, causal=True)[0]
    q, k, v = on(device, [q, k, v])
    out = Placed(dy, device, "transposed")
    assert nk.nn.attention(q, k, v, causal=True, out=out.array) is out.array
    assert_near(out.read(), right, "float32", "out")
    out.assert_guard_intact("out")
    assert_near(nk.nn.attention(q, k, v, causal=True, out=v), right, "float32", "v")


def test_heads_that_were_split_off_join_without_a_copy():
    x = sample((2, 10, 3, 8)).transpose(0, 2, 1, 3)
    assert nk.nn.attention(x, x, x).transpose(0, 2, 1, 3).flags.c_contiguous


def test_a_new_scale_needs_no_new_trace(device):
    *arrays, dy = Heads(20, 20).arrays()
    graph = nk.trace(lambda *x, s: nk.nn.attention(*x, scale=s), *on(device, arrays), s=0.5)
    right = expected(*arrays, dy, scale=0.125)[0]
    assert_near(graph(*on(device, arrays), s=0.125), right, "float32", "y")


def test_memory_is_linear_in_the_length(cpu):
    arrays = on(cpu, Heads(4096, 4096, dim=4, heads=1).arrays())
    threads = nk.get_num_threads()
    try:
        nk.set_num_threads(2)
        # An eighth of what the scores would take.
        nk.memory.set_limit(nk.memory.stats().in_use + 4096 * 4096 * 4 // 8)
        y, *_ = both_passes(*arrays, causal=True)
    finally:
        nk.memory.set_limit(None)
        nk.set_num_threads(threads)
    np.testing.assert_array_equal(fetch(y)[0, 0], fetch(arrays[2])[0, 0])


Q, K = sample((2, 4, 5, 8)), sample((2, 2, 6, 8))


@pytest.mark.parametrize(
    ("arrays", "options", "error", "message"),
    [
        ((Q[0, 0, 0], K, K), {}, ValueError, r"at least \(length, dim\)"),
        ((Q, K[..., :4], K), {}, ValueError, "one dim for q and k"),
        ((Q, K, K[:, :, :3]), {}, ValueError, "one length for k and v"),
        ((Q[:, :3], K, K), {}, ValueError, "3 heads a multiple of the 2"),
        ((Q, Q, K[:, :, :5]), {}, ValueError, "as many heads"),
        ((Q, K[[0, 0, 0]], K), {}, ValueError, "cannot be broadcast"),
        ((Q, K, K.astype(float)), {}, TypeError, "one dtype"),
        ((Q.astype(int), K, K), {}, TypeError, "not int64"),
        ((Q, K, K), {"causal": True}, ValueError, "not 5 and 6; pass causal='bottom_right'"),
        ((Q, K, K), {"causal": "lower"}, ValueError, "'top_left', 'bottom_right'"),
        ((Q, K, K), {"mask": np.ones((5, 6), int)}, TypeError, "pass mask != 0"),
        ((Q, K, K), {"mask": np.ones((2, 6), bool)}, ValueError, r"scores \(2, 4, 5, 6\)"),
        ((Q, K, K), {"scale": 1j}, TypeError, "a real number"),
    ],
)
def test_refusals(arrays, options, error, message):
    with pytest.raises(error, match=f"attention: .*{message}"):
        nk.nn.attention(*arrays, **options)
