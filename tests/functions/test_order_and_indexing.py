"""Hard inputs, bad inputs and replays of the functions that index, accumulate and sort."""

import functools

import numpy as np
import pytest
from support.compare import assert_same
from support.graphs import call_on
from support.indexing_lines import INDEXING, READING_VALUES
from support.layouts import Placed, fetch, put
from support.numpy_lines import OPERANDS, assert_alike, evaluate

import numkern as nk

NAN, INF = np.nan, np.inf
# On both sides of the widths of vectors and workgroups.
REPEATS = (1, 17, 300)


@pytest.fixture(params=["eager", "compiled"])
def run(request, device):
    return functools.partial(call_on, device, request.param)


@pytest.mark.parametrize("n", REPEATS)
def test_nan_goes_last_and_zeros_tie(run, n):
    got = run(lambda x: np.sort(x), np.tile(np.float32([2, -NAN, -INF, NAN, INF]), n))
    assert_same(got, np.repeat(np.float32([-INF, 2, INF, NAN, NAN]), n))
    zeros = np.tile(np.float32([0, -0.0, -1, 0]), n)
    expected = np.r_[2 : 4 * n : 4, np.flatnonzero(zeros == 0)]
    assert_same(run(lambda x: nk.argsort(x), zeros), expected)
    assert_same(run(lambda x: nk.argsort(x, descending=True), zeros), np.roll(expected, -n))


@pytest.mark.parametrize("n", REPEATS)
def test_top_k_does_not_negate(run, n):
    x = np.int8([4, -128, 127, 0] + [5] * (n - 1))
    values, indices = run(lambda x: nk.top_k(x, 2, largest=False), x)
    assert_same(values, np.int8([-128, 0]))
    assert_same(indices, [1, 3])


def test_top_k_takes_nan_and_the_first_of_ties(run):
    x = np.float32([[1, 7], [NAN, 7], [3, 0], [3, 7]])
    values, indices = run(lambda x: nk.top_k(x, 2, axis=0), x)
    assert_same(values, np.float32([[NAN, 7], [3, 7]]))
    assert_same(indices, [[1, 0], [2, 1]])
    values, indices = run(lambda x: nk.top_k(x, 1, axis=0), x)
    assert_same(values, np.float32([[NAN, 7]]))
    assert_same(indices, [[1, 0]])
    assert [y.shape for y in run(lambda x: nk.top_k(x, 0), x)] == [(4, 0)] * 2


@pytest.mark.parametrize("n", REPEATS)
def test_unique_of_nans_and_zeros(run, n):
    x = np.tile(np.float32([3, NAN, -0.0, 0, NAN]), n)
    assert_same(run(lambda x: np.unique(x), x), np.float32([0, 3, NAN]))
    every_nan = np.float32([0, 3] + [NAN] * 2 * n)
    assert_same(run(lambda x: np.unique_values(x), x), every_nan)
    found = run(lambda x: np.unique_counts(x), x)
    assert_same(found.values, every_nan)
    assert_same(found.counts, [2 * n, n] + [1] * 2 * n)


def changed_by(write):
    def function(x, *others):
        write(x, *others)
        return x

    return function


@pytest.mark.parametrize("n", REPEATS)
def test_the_last_duplicate_wins_and_sources_are_read_first(run, n):
    put_into = changed_by(lambda x, i, v: np.put(x, i, v))
    got = run(put_into, np.zeros(3, "f4"), np.tile([2, 0, -1, 0], n), np.float32([1, 2, 3, 4]))
    assert_same(got, np.float32([4, 0, 3]))
    order, x = np.random.default_rng(0).permutation(n + 3), np.arange(n + 3, dtype="f4")
    for write in (lambda x, i: x.put(i, x), lambda x, i: np.put_along_axis(x, i, x, 0)):
        assert_same(run(changed_by(write), x, order), np.argsort(order).astype("f4"))


def test_at_counts_each_duplicate_and_wraps(run):
    add_one = changed_by(lambda x, i: np.add.at(x, i, 1))
    assert_same(run(add_one, np.zeros(3, "f4"), [1, 1, 1]), np.float32([0, 3, 0]))
    assert_same(run(add_one, np.uint8([255, 0, 7, 9]), [1] * 300), np.uint8([255, 44, 7, 9]))


def test_at_rounds_wider_values_after_adding_them(run):
    add = changed_by(lambda x, v: np.add.at(x, [0], v))
    assert_same(run(add, np.ones(2, "f4"), [2.0**-40 - 1]), np.float32([2**-40, 1]))
    divide = changed_by(lambda x, v: np.divide.at(x, [0, 0, 1], v))
    got = run(divide, np.float32([2**120, 15]), np.float32([2**100, 2**100, 3]))
    assert_same(got, np.float32([2**-80, 5]))


def test_isin_is_exact_between_signed_and_unsigned(run):
    signed = np.int64([-1, 2**62, 2**62 + 1, *range(9)])
    unsigned = np.uint64([2**64 - 1, 2**62 + 1, 2**62 + 2, *range(9)])
    for count in (3, 12):
        a, b = signed[:count], unsigned[:count]
        assert_same(run(lambda x, y: np.isin(x, y), a, b)[:3], [False, False, True])
        assert_same(run(lambda x, y: np.isin(x, y), b, a)[:3], [False, True, False])


def function_of(line):
    return eval(f"lambda {', '.join(OPERANDS)}: ({line})", {"__name__": "program", "np": np})


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("line", INDEXING.splitlines() + READING_VALUES)
def test_compiled_on_the_device_and_replayed_unless_the_shape_needs_values(device, line):
    compiled = nk.compile(function_of(line), strict=line not in READING_VALUES)
    got = compiled(*(put(x, device) for x in OPERANDS.values()))
    assert_alike(got, evaluate(line, np.copy), device, "result")


@pytest.mark.parametrize("mode", ["wrap", "clip"])
@pytest.mark.parametrize("odd", [0, 99, 100, -1, -101, -(2**63)])
def test_one_odd_index_among_many(cpu, mode, odd):
    x, indices = np.arange(100.0), np.arange(5000) % 100
    indices[4321] = odd
    expected = x[indices % 100 if mode == "wrap" else indices.clip(0, 99)]
    np.testing.assert_equal(np.take(nk.asarray(x), indices, mode=mode).numpy(), expected)


@pytest.mark.parametrize(
    ("length", "strict", "is_replayed"),
    [(99, False, True), (2**14, True, True), (2**14, False, False)],
)
def test_a_long_reduceat_is_replayed_only_if_it_must_be(cpu, length, strict, is_replayed):
    compiled = nk.compile(lambda x, i: np.add.reduceat(x * 2, i) + 1, strict=strict)
    x, starts = np.arange(float(length)), np.arange(0, length, 7)
    np.testing.assert_equal(compiled(x, starts), np.add.reduceat(x * 2, starts) + 1)
    assert (": replayed" in compiled.explain()) == is_replayed


def test_a_replay_sees_new_indices(device):
    def function(x, i):
        y = np.insert(np.delete(x, i[0]), i, 9)
        np.add.at(y, i, x[:3])
        return y, np.add.reduceat(x, i), np.choose(i, x), np.unravel_index(i, (3, 2))

    compiled, x = nk.compile(function, device=device, strict=True), np.float32([1, 2, 4, 8, 16])
    for i in np.int64([[0, 2, 4], [3, 3, 1]]):
        np.testing.assert_equal(compiled(x, i), function(x, i))
    with pytest.raises(ValueError, match=r"5 .*5"):
        nk.compile(lambda x, i: np.choose(i, x), device=device, strict=True)(x, np.int64([0, 5]))


BAD = """
np.take_along_axis(a, k, 0); np.take_along_axis(v, v, 0); np.take_along_axis(v, k * 3, 0)
np.take_along_axis(t, k[:, None, None], 1); np.take(e, k, 1, mode="wrap"); np.take(a, k, mode="x")
np.compress([1] * 5, v); np.compress(c, a); np.nonzero(s); np.select([a], [a]); np.select([c], [])
np.choose(k, [1, 2, 3]); np.choose(k % 3, [1, 2]); np.choose(a, [1, 2]); np.choose(c, [v[:3], 1])
np.delete(v, 4); np.delete(v, [0, 4]); np.delete(v, k * 3); np.delete(v, [True]); np.delete(v, 0, 1)
np.delete(v, k[0] * 3); np.insert(v, 5, 0); np.insert(v, k * 3, 0); np.insert(v, [[1]], 0)
np.insert(v, k, [1, 2]); np.repeat(v, k); np.repeat(a, k, 0); np.repeat(v, v)
np.ravel_multi_index((k, 0), (3, 3)); np.ravel_multi_index((k,), (3, 3)); np.unravel_index(k, (3,))
np.unravel_index(k % 9, (2, 4)); np.unravel_index(v, (9,)); np.diagonal(v); np.diagonal(a, 0, 1, 1)
np.lib.stride_tricks.sliding_window_view(v, 5); np.lib.stride_tricks.sliding_window_view(a, 2)
np.diagonal(a).fill(0); a.T.view("i1"); a.flat[12]; a.T.flat[k * 6]; a.flat[0, 0]
np.put(a, k * 6, 1); np.put(a.T, k * 6, 1); np.put(e, 0, 1); np.put_along_axis(v, k, [1, 2], 0)
np.putmask(a, c[0], 1); np.putmask(i, c, a); np.place(a, c, []); np.fill_diagonal(t, 0)
np.add.at(v, k * 3, 1); np.add.at(v, k, [1, 2]); np.subtract.at(c, 0, True); np.add.reduceat(v, k)
np.add.reduceat(v, [4]); np.maximum.accumulate(s); np.bincount(k); np.bincount(v); np.bincount(i)
np.bincount(k % 3, v); np.bincount(k % 3, minlength=-1); np.sort(s); np.sort(a, 2); a.sort(None)
np.sort(a, kind="x"); np.partition(v, 4); np.partition(v, 1.5); np.lexsort((a, v))
np.searchsorted(a, 1); np.searchsorted(v, 1, "x"); np.searchsorted(v, 1, sorter=k)
np.unique(a, axis=2); np.isin(a, v, kind="table"); np.broadcast_to(v, (2, 4)).sort()
"""


@pytest.mark.parametrize("line", BAD.strip().replace("\n", "; ").split("; "))
def test_bad_input_raises_as_numpy_does(device, line):
    with pytest.raises((TypeError, ValueError, IndexError)) as numpys:
        evaluate(line, np.copy)
    used = set(compile(line, "line", "eval").co_names) & set(OPERANDS)
    placed = {name: Placed(OPERANDS[name], device) for name in used}
    names = {"np": np, "nk": nk, "device": device} | {name: x.array for name, x in placed.items()}
    with pytest.raises(numpys.type):
        eval(f"({line}), nk.synchronize(device)", names)
    for x in placed.values():
        x.assert_unchanged(line) if device == "cpu" else x.assert_guard_intact(line)


@pytest.mark.parametrize("layout", ["contiguous", "transposed"])
def test_assigning_through_flat(device, layout):
    expected = OPERANDS["t"].copy()
    placed = Placed(expected, device, layout)
    mask = expected.ravel() > 0
    for key, values in [
        *((-1, 9), (np.s_[1::5], [1, 2]), (..., [3, 4, 5, 6, 7]), ([[3], [-2]], [8, 9, 1])),
        *((mask, 0), (mask, [5, 6]), (np.s_[3:3], 1), (np.s_[:4], [])),
    ]:
        expected.flat[key] = placed.array.flat[key] = values
        assert_same(placed.read(), expected, str(key))
    expected.flat = placed.array.flat = [1, 2, 3, 4, 5]
    assert_same(placed.read(), expected)
    placed.assert_guard_intact("flat")


def test_numpys_arrays_may_be_the_indices(device):
    x, k = put(OPERANDS["v"], device), OPERANDS["k"]
    np.put(x, k, [7, 8, 9])
    np.add.at(x, k, 1)
    assert_same(np.take_along_axis(x, k, 0), np.float32([8, 9, 10]))
    assert_same(np.repeat(np.delete(x, np.array([1, 3])), np.array([1, 2])), np.float32([9, 8, 8]))


def test_a_numpy_array_is_written_in_place(cpu):
    for dtype in ("<f4", ">f4"):
        x = np.zeros(3, dtype)
        np.add.at(x, put([1, 1], cpu), 2)
        nk.put(x, [0], 7)
        assert fetch(x).tolist() == [7, 4, 0]
