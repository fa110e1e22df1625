"""Attention that is written in NumPy becomes one kernel, which keeps the formula's results."""

import math

import numpy as np
import pytest
import scipy.special
from support.data import sample
from support.graphs import assert_all_match, on

import numkern as nk

Q, K, V = (sample((2, 3, n, 8), seed=seed) / 2 for seed, n in enumerate([64, 80, 80]))
KEEP = np.tri(64, 80, 10, bool)
BIAS = np.where(KEEP, sample(KEEP.shape), -np.inf).astype(np.float32)


def softmax(x, axis=-1):
    powers = np.exp(x - x.max(axis=axis, keepdims=True))
    return powers / powers.sum(axis=axis, keepdims=True)


def in_place(q, k, v):
    scores = q @ k.mT
    scores /= np.sqrt(8)
    scores += BIAS
    scores -= scores.max(axis=-1)[..., None]
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=-1)[..., None]
    return scores @ v


def with_einsum(q, k, v):
    q, k, v = (x.transpose(0, 2, 1, 3) for x in (q, k, v))
    return np.einsum("bhqk,bkhd->bqhd", softmax(np.einsum("bqhd,bkhd->bhqk", q, k) * 0.3), v)


def head_by_head(q, k, v):
    mask = (1 - np.tri(64, 80, dtype=q.dtype)) * -1e10
    return np.hstack(
        [softmax(q[0, i] @ k[0, i].T / math.sqrt(8) + mask) @ v[0, i] for i in range(3)]
    )


def in_float16(q, k, v):
    q, k, v = (x.astype(np.float16) for x in (q, k, v))
    return softmax((q @ k.mT * 0.3).astype(np.float32)).astype(np.float16) @ v


FUSED = {
    "plain": lambda q, k, v: softmax(q @ k.mT) @ v,
    "added": lambda q, k, v: softmax(q @ k.mT * 8**-0.5 + BIAS) @ v,
    "nk": lambda q, k, v: nk.softmax(BIAS + 0.3 * (q @ k.mT) / 2) @ v,
    "scipy": lambda q, k, v: scipy.special.softmax(q @ k.mT + BIAS, axis=-1) @ v,
    "where": lambda q, k, v: softmax(np.where(KEEP, q @ k.mT / 3, -np.inf)) @ v,
    "where_not": lambda q, k, v: softmax(np.where(KEEP == 0, -2, q @ k.mT)) @ v,
    "where_floats": lambda q, k, v: softmax(np.where(np.tri(64, 80), q @ k.mT, -1e9)) @ v,
    "both_masks": lambda q, k, v: softmax(np.where(KEEP, q @ k.mT - k[:, :, None, :, 0], -1e9)) @ v,
    "two_added": lambda q, k, v: softmax(q @ k.mT + BIAS - k[:, :1, None, :, 0]) @ v,
    "two_wheres": lambda q, k, v: (
        softmax(np.where(k[:, :1, None, :, 0] > 0, -3, np.where(KEEP, q @ k.mT, -3))) @ v
    ),
    "promoted": lambda q, k, v: softmax(q @ k.mT / np.sqrt(8) + BIAS) @ v,
    "per_head_scale": lambda q, k, v: softmax(q @ k.mT * v[:, :, :1, :1]) @ v,
    "shared_keys": lambda q, k, v: softmax(q @ k[:, :1].mT + BIAS) @ v[:, :1],
    "transposed": lambda q, k, v: v.mT @ softmax(k @ q.mT, axis=-2),
    "in_place": in_place,
    "einsum": with_einsum,
    "head_by_head": head_by_head,
    "float16": in_float16,
}


def returns_weights(q, k, v):
    weights = softmax(q @ k.mT)
    return weights @ v, weights


def reads_scores(q, k, v):
    scores = q @ k.mT
    return softmax(scores) @ v, scores.mean()


def changes_q(q, k, v):
    scores = q @ k.mT
    q += 1
    return softmax(scores) @ v


def changes_a_score(q, k, v):
    scores = q @ k.mT
    scores[..., 0] = 5
    return softmax(scores) @ v


def sums_other_powers(q, k, v):
    scores = q @ k.mT
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    total = powers.sum(axis=-1, keepdims=True)
    powers *= 2
    return powers / total @ v


def sums_along_rows_by_mistake(q, k, v):
    scores = q[0, 0] @ k[0, 0, :64].T
    powers = np.exp(scores - scores.max(axis=-1))
    return powers / powers.sum(axis=-1) @ v[0, 0, :64]


def squares_weights(q, k, v):
    weights = softmax(q @ q.mT)
    return weights @ weights


LEFT_ALONE = {
    "other_axis": lambda q, k, v: softmax(q @ q.mT, axis=-2) @ q,
    "other_axis_nk": lambda q, k, v: nk.softmax(q @ q.mT, axis=-2) @ q,
    "some_keys": lambda q, k, v: nk.softmax(q @ k.mT)[..., :64] @ q,
    "two_fills": lambda q, k, v: softmax(np.where(KEEP[0], np.where(KEEP[9], q @ k.mT, 1), 2)) @ v,
    "logarithm": lambda q, k, v: nk.log_softmax(q @ k.mT) @ v,
    "per_key_scale": lambda q, k, v: softmax(q @ k.mT * k[:, :, None, :, 0]) @ v,
    "rounded": lambda q, k, v: softmax(np.floor(q) @ np.floor(k).mT).astype(np.float16) @ v,
    **{
        f.__name__: f
        for f in (returns_weights, reads_scores, changes_q, changes_a_score, sums_other_powers)
    },
    **{f.__name__: f for f in (sums_along_rows_by_mistake, squares_weights)},
}


def run(function, device, *arguments, tolerance=1e-5, **options):
    """Compares the compiled function with the plain one, and gives the kernels that it ran."""
    __tracebackhide__ = True
    with np.errstate(all="ignore"):
        right = function(*on(None, arguments))
    compiled = nk.compile(function, **options)
    with nk.profile() as profile:
        got = compiled(*on(device, arguments))
    assert_all_match(got, right, "result", tolerance)
    return {row.kernel for row in profile.rows}


@pytest.mark.parametrize("name", FUSED)
def test_fused(cpu, name):
    tolerance = 4e-3 if name == "float16" else 1e-5
    kernels = run(FUSED[name], cpu, Q, K, V, tolerance=tolerance, strict=True)
    assert "attention" in kernels
    assert "gemm" not in kernels


def test_both_masks_on_a_gpu(gpu):
    assert "attention" in run(FUSED["both_masks"], gpu, Q, K, V)


def test_one_query_on_a_gpu(gpu):
    assert "attention" in run(lambda q, k, v: softmax(k @ q) @ v, gpu, Q[0, 0, 0], K[0, 0], V[0, 0])


@pytest.mark.parametrize("name", LEFT_ALONE)
def test_left_alone(cpu, name):
    assert "attention" not in run(LEFT_ALONE[name], cpu, Q, K, V, strict=True)


def test_numbers_that_change_between_calls(cpu):
    def function(q, k, v, factor, divisor, fill):
        return softmax(np.where(KEEP, q @ k.mT * factor / divisor, fill)) @ v

    graph = nk.trace(function, Q, K, V, 0.5, 3.0, -1.0)
    assert "attention" in str(graph)
    assert_all_match(graph(Q, K, V, 2.0, 7.0, 1.5), function(Q, K, V, 2.0, 7.0, 1.5), "y", 1e-5)


def test_in_a_live_call(cpu):
    def function(q, k, v):
        for step in range(1, 4):
            q = softmax(np.where(KEEP, q @ k.mT / step, -step)) @ v
            q = q * (1 if q.sum() > 0 else -1)
        return q

    assert "attention" in run(function, cpu, Q, K, V)


MASKED = {
    "added": lambda q, k, v, keep: softmax(q @ k.mT + np.where(keep, 0 * q[0, 0, 0], -np.inf)) @ v,
    "where": lambda q, k, v, keep: softmax(np.where(keep, q @ k.mT, -np.inf)) @ v,
    "far_below": lambda q, k, v, keep: softmax(np.where(keep, q @ k.mT, -1e9)) @ v,
}


@pytest.mark.parametrize("queries", [2, 40])
@pytest.mark.parametrize("name", MASKED)
def test_nan_is_where_the_formula_has_it(device, name, queries):
    """The last keys are hidden from all, so a kernel would like to skip them."""
    q, k, v = (sample((5, n, 8), seed=seed) / 2 for seed, n in enumerate([queries, 600, 600]))
    keep = np.tri(queries, 600, 100, bool)
    keep[-1] = name == "far_below" and keep[-1]
    k[1, 599, 0] = np.nan
    v[2, 599, 0] = np.inf
    k[3, 5] = np.inf
    q[4, 0], k[4, 599] = 1e30, 1e30
    kernels = run(MASKED[name], device, q, k, v, keep, strict=True)
    assert ("attention" in kernels) == (device != "cpu" or queries > 2)


@pytest.mark.parametrize("size", [100, 1e5])
def test_a_large_score_outweighs_a_finite_mask(device, size):
    q, k, v = (sample((n, 8), seed=seed) / 2 for seed, n in enumerate([40, 600, 600]))
    q[3], k[599] = size, size
    mask = np.float32(-size * size) * ~np.tri(40, 600, dtype=bool)
    assert "attention" in run(lambda q, k, v: softmax(q @ k.T + mask) @ v, device, q, k, v)


def test_a_row_that_a_finite_mask_hides_whole_weighs_every_key(device):
    q, k, v = (sample((n, 8), seed=seed) / 2 for seed, n in enumerate([40, 600, 600]))
    keep = np.tri(40, 600, -1, bool)
    assert "attention" in run(MASKED["far_below"], device, q, k, v, keep)
