"""Generated calls of the richer functions that index, accumulate and sort, against NumPy."""

import numpy as np
from hypothesis import given, settings, strategies as st
from support.compare import assert_same
from support.data import DTYPES
from support.layouts import LAYOUTS, Placed, fetch, put
from support.numpy_lines import assert_alike

import numkern as nk

SHAPES = st.lists(st.integers(0, 5), min_size=1, max_size=3).map(tuple)


def on_each_device(test):
    """A GPU compiles kernels for each dtype and layout, so it is given fewer examples."""

    def run(device):
        @settings(max_examples=80 if device == "cpu" else 3)
        @given(st.data())
        def example(data):
            test(device, data.draw)

        example()

    return run


def values_of(draw, shape, dtypes=DTYPES):
    """With many ties, and the values at the edges of the dtype."""
    dtype = np.dtype(draw(st.sampled_from(dtypes)))
    pool = [0, 1, 2, 3, 4]
    if dtype.kind == "f":
        pool += [-0.0, -1.5, np.nan, np.inf]
    elif dtype.kind != "b" and draw(st.booleans()):
        pool += [np.iinfo(dtype).min, np.iinfo(dtype).max]
    return np.random.default_rng(draw(st.integers(0, 999))).choice(np.array(pool, dtype), shape)


def operand(draw, device, shape, dtypes=DTYPES):
    placed = Placed(values_of(draw, shape, dtypes), device, draw(st.sampled_from(LAYOUTS)))
    return placed.array, placed.values


def axis_of(draw, shape):
    return draw(st.integers(-len(shape), len(shape) - 1))


def indices_in(draw, low, high):
    found = draw(st.lists(st.integers(low, high), max_size=6)) if low <= high else []
    return np.array(found, np.int64)


@on_each_device
def test_sort_and_partition(device, draw):
    x, values = operand(draw, device, shape := draw(SHAPES))
    axis = axis_of(draw, shape)
    ordered = np.sort(values, axis)
    assert_same(np.sort(x, axis), ordered)
    assert_same(np.argsort(x, axis), np.argsort(values, axis, stable=True))
    assert_same(nk.sort(x, axis, descending=True), np.flip(ordered, axis))
    kth = indices_in(draw, -shape[axis], shape[axis] - 1)
    by_indices = np.take_along_axis(x, np.argpartition(x, kth, axis), axis)
    for got in map(fetch, (np.partition(x, kth, axis), by_indices)):
        assert_same(np.take(got, kth, axis), np.take(ordered, kth, axis))
        assert_same(np.sort(got, axis), ordered)


@on_each_device
def test_lexsort(device, draw):
    keys = values_of(draw, (draw(st.sampled_from([1, 3, 17, 70])), *draw(SHAPES)))
    # Equal last keys leave the order to the earlier ones.
    keys[draw(st.integers(1, len(keys))) :] = 1
    axis = axis_of(draw, keys.shape[1:])
    assert_same(np.lexsort(put(keys, device), axis), np.lexsort(keys, axis))


@on_each_device
def test_unique(device, draw):
    x, values = operand(draw, device, shape := draw(SHAPES))
    axis = axis_of(draw, shape) if len(shape) > 1 and draw(st.booleans()) else None
    # Not every NumPy sorts the values alone.
    options = (*draw(st.tuples(st.booleans(), st.booleans())), True, axis)
    equal_nan = draw(st.booleans())
    # NumPy compares slices of float16 by their bits.
    wide = values.astype("f4") if values.dtype == np.float16 else values
    distinct, *others = np.unique(wide, *options, equal_nan=equal_nan)
    expected = (distinct.astype(values.dtype), *others)
    assert_alike(np.unique(x, *options, equal_nan=equal_nan), expected, device, "unique")
    assert_same(np.unique(x, axis=axis, equal_nan=equal_nan), expected[0])


@on_each_device
def test_sets_and_search(device, draw):
    a, first = operand(draw, device, draw(SHAPES))
    b, second = operand(draw, device, draw(st.integers(0, 20).map(lambda n: (n,))))
    for function in (np.isin, np.intersect1d, np.union1d, np.setdiff1d, np.setxor1d):
        assert_same(function(a, b), function(first, second), function.__name__)
    side, sorter = draw(st.sampled_from(["left", "right"])), np.argsort(second)
    assert_same(np.searchsorted(b, a, side, sorter), np.searchsorted(second, first, side, sorter))


@on_each_device
def test_insert_delete_and_repeat(device, draw):
    x, values = operand(draw, device, shape := draw(SHAPES))
    axis = axis_of(draw, shape)
    n = shape[axis]
    place = draw(st.sampled_from([np.copy, lambda x: put(x, device)]))
    i = indices_in(draw, -n, n - 1)
    assert_same(np.delete(x, place(i), axis), np.delete(values, i, axis))
    part = draw(st.slices(n))
    assert_same(np.delete(x, part, axis), np.delete(values, part, axis))
    i, block = indices_in(draw, -n, n), list(shape)
    block[axis] = i.size
    new = values_of(draw, block, [values.dtype])
    assert_same(np.insert(x, place(i), put(new, device), axis), np.insert(values, i, new, axis))
    counts = np.array(draw(st.lists(st.integers(0, 3), min_size=n, max_size=n)), np.int64)
    assert_same(np.repeat(x, place(counts), axis), np.repeat(values, counts, axis))


REDUCING = [np.add, np.multiply, np.maximum, np.minimum, np.logical_or, np.logical_and]
# float16 is accumulated in float32, unlike NumPy's.
EXACT = [dtype for dtype in DTYPES if dtype != "float16"]


@on_each_device
@np.errstate(all="ignore")
def test_accumulate_and_reduceat(device, draw):
    ufunc, length = draw(st.sampled_from(REDUCING)), draw(st.integers(1, 12))
    x, values = operand(draw, device, (2, length), EXACT)
    assert_same(ufunc.accumulate(x, 1), ufunc.accumulate(values, 1))
    i = indices_in(draw, 0, length - 1)
    expected = ufunc.reduceat(values, i, 1)
    assert_same(ufunc.reduceat(x, i, 1), expected)
    # Without the indices' values, and on the CPU without NumPy's loop.
    arguments = put(values, device), put(i, device)
    assert_same(nk.trace(lambda x, i: ufunc.reduceat(x, i, 1), *arguments)(*arguments), expected)


@on_each_device
@np.errstate(all="ignore")
def test_at(device, draw):
    ufunc = draw(st.sampled_from([*REDUCING, np.subtract]))
    dtypes = [d for d in EXACT if d != "bool"] if ufunc is np.subtract else EXACT
    expected = values_of(draw, (3, 4), ["bool"] if "logical" in ufunc.__name__ else dtypes)
    placed = Placed(expected, device, draw(st.sampled_from(["contiguous", "transposed", "sliced"])))
    i = indices_in(draw, -3, 2)
    key = draw(st.sampled_from([i, (i, i), (..., i), (1, i), (i[:, None], i)]))
    values = values_of(draw, expected[key].shape[draw(st.integers(0, 1)) :], [expected.dtype])
    ufunc.at(placed.array, key, put(values, device))
    # NumPy's own broadcasting in `at` is faulty in some releases.
    ufunc.at(expected, key, np.broadcast_to(values, expected[key].shape).copy())
    assert_same(placed.read(), expected)
    placed.assert_guard_intact("at")
