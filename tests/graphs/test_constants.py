"""Frozen arrays are kept once for all signatures, and constants are computed when first needed."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.compare import assert_close, assert_same
from support.data import sample, uniform, whole_numbers
from support.layouts import fetch, put

import numkern as nk
from numkern import nn

W = whole_numbers((256, 256))


def in_use(device):
    gc.collect()
    return nk.memory.stats(device).in_use


@pytest.mark.parametrize("on_host", [False, True])
def test_weights_are_kept_once_and_as_first_seen(device, on_host):
    w = W.copy() if on_host else put(W, device)
    before, host_before = in_use(device), in_use("cpu")
    frozen = nk.compile(lambda x: x @ w, device=device, freeze=True)
    for rows in range(1, 9):
        x = whole_numbers((rows, 256), seed=rows)
        assert_same(frozen(x), x @ W)
        w += 1
    assert W.nbytes <= in_use(device) - before < 1.2 * W.nbytes
    assert device == "cpu" or in_use("cpu") == host_before
    frozen.clear_cache()
    assert in_use(device) == before
    assert_same(frozen(x), x @ (W + 8))


def test_what_is_derived_from_them_is_kept_once(device):
    w = put(W, device)
    before = in_use(device)
    frozen = nk.compile(lambda x: x @ ((w * 2).T + 1) + len(x), freeze=True)
    for rows in range(1, 9):
        x = whole_numbers((rows, 256), seed=rows)
        assert_same(frozen(put(x, device)), x @ ((W * 2).T + 1) + rows)
    assert in_use(device) - before < 2.2 * W.nbytes


def test_constants_that_differ_by_signature_stay_apart(device):
    w, v = put(W, device), put(W + 1, device)
    frozen = nk.compile(lambda x: x @ (w * len(x)) - x @ (v * len(x)).T, freeze=True)
    for rows in (1, 2, 3, 1):
        x = whole_numbers((rows, 256), seed=rows)
        assert_same(frozen(put(x, device)), x @ (W * rows) - x @ ((W + 1) * rows).T)


def test_folded_and_packed_filters_are_kept_once(device):
    w = sample((192, 200, 3, 3)) / 32
    norm = [uniform(0.5, 2, 192, seed=seed) for seed in range(4)]

    def layer(x, _):
        return nn.batch_norm_inference(nn.conv2d(x, w, padding=1), *norm)

    x = sample((1, 200, 7, 7))
    expected = layer(x, 0)
    frozen = nk.compile(layer, device=device, freeze=True)
    frozen(x, 0)
    before = in_use(device)
    for signature in range(1, 4):
        assert_close(frozen(x, signature), expected, atol=1e-4)
    assert in_use(device) - before < w.nbytes / 2


@pytest.mark.parametrize("on_host", [False, True])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        (np.s_[:200], np.s_[3:9]),
        (np.s_[3:9], np.s_[:200]),
        (np.s_[:100], np.s_[50:150]),
        (np.s_[:, 7], np.s_[5:, 7]),
        (np.s_[:, 7], np.s_[:, 6:9]),
        (np.s_[:, 7], np.s_[9]),
        (np.s_[9], np.s_[:, 7]),
    ],
    ids=str,
)
def test_a_later_signature_sees_what_the_first_froze(device, first, second, on_host):
    w = W.copy() if on_host else put(W, device)
    parts = [first, second]
    frozen = nk.compile(lambda x, part: x + w[parts[part]], device=device, freeze=True)
    zero = np.zeros(1, np.float32)
    assert_same(frozen(zero, 0), W[first])
    w[first] += 100
    assert_same(frozen(zero, 1), W[second])


def test_growing_parts_of_one_table_keep_little_more_than_the_table(device):
    table = put(W, device)
    before = in_use(device)
    frozen = nk.compile(lambda x: x + table[: len(x)], freeze=True)
    for rows in range(16, 257, 16):
        assert_same(frozen(put(W[:rows], device)), 2 * W[:rows])
    assert in_use(device) - before < 1.6 * W.nbytes


def test_threads_that_trace_at_once_share_one_copy(device):
    w = put(W, device)
    before = in_use(device)
    frozen = nk.compile(lambda x: x @ (w * 2), freeze=True)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda rows: fetch(frozen(put(W[:rows], device))), range(1, 9)))
    for rows, result in enumerate(results, 1):
        assert_same(result, W[:rows] @ (W * 2))
    del results, result
    assert in_use(device) - before < 2.2 * W.nbytes


def outer_product_graph(device):
    """A small file whose one constant takes 4 MB."""
    column = put(np.ones((1024, 1), np.float32), device)
    x = put(np.ones(1024, np.float32), device)
    return nk.trace(nk.compile(lambda x: (column @ column.T) @ x, freeze=True), x).to_json(), x


def test_loading_computes_nothing_and_a_lack_of_memory_is_not_final(device):
    text, x = outer_product_graph(device)
    before = in_use(device)
    try:
        nk.memory.set_limit(before + (1 << 20), device)
        graph = nk.Graph.from_json(text)
        with pytest.raises(MemoryError):
            graph(x)
    finally:
        nk.memory.set_limit(None, device)
    assert_same(graph(x), np.full(1024, 1024, np.float32))


def test_threads_may_make_the_first_call_together(device):
    text, x = outer_product_graph(device)
    graph = nk.Graph.from_json(text)
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(lambda _: graph(x), range(8)):
            assert_same(result, np.full(1024, 1024, np.float32))
