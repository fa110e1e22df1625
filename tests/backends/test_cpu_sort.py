"""The CPU's ways to sort, on both sides of the lengths that choose them."""

import numpy as np
import pytest

import numkern as nk
from numkern._core import indexing

DTYPES = ["?", "u1", "i1", "u2", "i2", "f2", "u4", "i4", "f4", "u8", "i8", "f8"]
# Long enough for three threads to share.
LONG = 60_000


@pytest.fixture(autouse=True)
def _restore_settings():
    count = nk.get_num_threads()
    yield
    nk.set_num_threads(count)
    indexing.use_numpy_sort(True)


def bits(x):
    x = np.asarray(x)
    return x.view(f"u{x.itemsize}")


def any_bits(shape, dtype):
    """Random bit patterns, among which are many of those that tie though they differ."""
    rng = np.random.default_rng(0)
    dtype = np.dtype(dtype)
    x = rng.integers(0, 256, (*shape, dtype.itemsize), np.uint8).view(dtype)[..., 0]
    chosen = rng.random(shape) < 0.2
    special = [0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf] if dtype.kind == "f" else [0, 1]
    x[chosen] = rng.choice(np.array(special, dtype), chosen.sum())
    return x


def ordinary(shape, dtype):
    """No two elements tie unless their bits are the same."""
    x = any_bits(shape, dtype)
    if x.dtype.kind == "f":
        x[np.isnan(x) | (x == 0)] = 0
    return bits(x) > 127 if x.dtype == bool else x


def levels(x):
    """Integers that order and tie as the elements do."""
    if x.dtype.kind != "f" and x.itemsize < 8:
        return (bits(x) != 0 if x.dtype == bool else x).astype(np.int64)
    return np.unique(x, return_inverse=True)[1].reshape(x.shape)


def check_sort(x, axis=-1, windows=((0, None),), directions=(False, True)):
    level = levels(x)
    for descending in directions:
        order = np.argsort(-level if descending else level, axis, kind="stable")
        for first, count in windows:
            ranks = np.arange(x.shape[axis])[first:][:count]
            indices = order.take(ranks, axis)
            values = np.take_along_axis(bits(x), indices, axis)
            how = {"descending": descending, "first": first, "count": count}
            assert np.array_equal(bits(indexing.sort("sort", x, axis, **how)), values), how
            found = indexing.sort("sort", x, axis, gives="indices", **how)
            assert np.array_equal(found, indices), how
            found = indexing.sort("sort", x, axis, gives="both", **how)
            assert np.array_equal(bits(found[0]), values), how
            assert np.array_equal(found[1], indices), how


def check_partition(x, pivots):
    values = np.asarray(indexing.sort("partition", x, -1, pivots=pivots))
    indices = np.asarray(indexing.sort("partition", x, -1, gives="indices", pivots=pivots))
    assert np.array_equal(np.sort(bits(values)), np.sort(bits(x)))
    assert (np.sort(indices) == np.arange(x.shape[-1])).all()
    for result in (values, np.take_along_axis(x, indices, -1)):
        level = levels(result)
        largest_so_far = np.maximum.accumulate(level, -1)
        smallest_to_come = np.minimum.accumulate(level[..., ::-1], -1)[..., ::-1]
        assert np.array_equal(largest_so_far[..., pivots], smallest_to_come[..., pivots])
    return bits(values), indices


def some_windows(length):
    return [(0, None), (0, 50), (length // 2 - 1, 2), (length - 1, 1), (length // 9, length // 3)]


def test_numpy_lends_its_sort():
    assert indexing.use_numpy_sort(True)
    assert not indexing.use_numpy_sort(False)


@pytest.mark.parametrize("dtype", ["f4", "i8"])
def test_network_of_every_length(dtype):
    for length in range(1, 35):
        check_sort(ordinary((70, length), dtype), directions=[False])


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("make", [any_bits, ordinary])
def test_short_rows(make, dtype):
    for shape in [(1, 5), (1100, 2), (17, 3), (33, 16), (33, 17), (33, 32), (33, 33)]:
        check_sort(make(shape, dtype), windows=[(0, None), (1, shape[1] // 2)])


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("length", [256, 257, 2047, 2048])
@pytest.mark.parametrize("numpy_sort", [True, False])
def test_rows_for_one_thread(numpy_sort, length, dtype):
    indexing.use_numpy_sort(numpy_sort)
    x = np.concatenate([any_bits((2, length), dtype), ordinary((1, length), dtype)])
    check_sort(x, windows=[*some_windows(length), (7, length - 20)])
    for pivots in ([0], [length // 2, length - 1], list(range(0, 240, 20))):
        check_partition(x, pivots)


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_row_that_threads_share(dtype):
    nk.set_num_threads(3)
    check_sort(any_bits((LONG,), dtype), windows=some_windows(LONG))


# Indices stop fitting beside the keys in 32 bits, and then counting takes over.
@pytest.mark.parametrize(
    ("dtype", "length"), [("i2", 2**16), ("i2", 2**16 + 1), ("u2", 2**19 - 1), ("f2", 2**19)]
)
def test_long_rows_of_16_bits(dtype, length):
    check_sort(any_bits((length,), dtype), directions=[True])


def test_threads_count_16_bit_keys_together():
    nk.set_num_threads(2)
    x = any_bits((2**20 + 5,), "i2")
    check_sort(x, windows=[(1000, 2**20 - 3000)], directions=[False])


PATTERNS = {
    "sorted": lambda i: i,
    "reversed": lambda i: -i,
    "constant": lambda i: i * 0,
    "two values": lambda i: i * i % 7 // 4,
    "nearly constant": lambda i: np.where(i % 1000 == 1, i - LONG // 2, 0),
    "organ pipe": lambda i: np.minimum(i, LONG - i),
    "sawtooth": lambda i: i % 256,
}


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize(("dtype", "threads"), [("f4", 3), ("f8", 1)])
def test_patterns(dtype, threads, pattern):
    nk.set_num_threads(threads)
    x = PATTERNS[pattern](np.arange(LONG)).astype(dtype)
    check_sort(x, windows=some_windows(LONG), directions=[False])
    check_partition(x, [LONG // 3])


@pytest.mark.parametrize("dtype", ["i8", "f8"])
@pytest.mark.parametrize("clusters", [1, 5, 20_000])
@pytest.mark.parametrize("threads", [1, 3])
def test_wide_keys_that_differ_only_where_the_index_goes(threads, clusters, dtype):
    nk.set_num_threads(threads)
    rng = np.random.default_rng(1)
    x = rng.choice(rng.integers(1, 2**42, clusters) << 20, LONG) + rng.integers(0, 2000, LONG)
    x[LONG // 2] = -(2**62)
    check_sort(x.view(dtype), windows=some_windows(LONG), directions=[threads > 1])
    check_partition(x.view(dtype), [5, LONG // 2])


@pytest.mark.parametrize("dtype", ["i1", "f2", "f4", "f8"])
@pytest.mark.parametrize("shape", [(2 * LONG,), (5, LONG // 4)])
def test_partitions_do_not_depend_on_the_threads_or_the_sort(shape, dtype):
    x = any_bits(shape, dtype)
    for pivots in ([shape[-1] // 2], [9, 7000, 7001, shape[-1] - 1], list(range(0, 9000, 800))):
        nk.set_num_threads(1)
        indexing.use_numpy_sort(False)
        values, indices = check_partition(x, pivots)
        indexing.use_numpy_sort(True)
        for threads in (2, 3, 8):
            nk.set_num_threads(threads)
            assert np.array_equal(bits(indexing.sort("partition", x, -1, pivots=pivots)), values)
            found = indexing.sort("partition", x, -1, gives="indices", pivots=pivots)
            assert np.array_equal(found, indices)


LAYOUTS = {
    "columns": lambda x: (x.reshape(-1, 40), 0),
    "long columns": lambda x: (x.reshape(-1, 2), 0),
    "short columns": lambda x: (x.reshape(6, -1), 0),
    "few columns of many matrices": lambda x: (x.reshape(-1, 100, 3), 1),
    "few short columns of many matrices": lambda x: (x.reshape(-1, 5, 3), 1),
    "backwards": lambda x: (x[::-1], 0),
    "gaps": lambda x: (x.reshape(10, 24, -1)[::2, ::-3, ::2], 2),
    "one row many times": lambda x: (np.broadcast_to(x[:300], (20, 300)), 1),
    "one element many times": lambda x: (np.broadcast_to(x[:20], (300, 20)), 0),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("dtype", "threads"), [("u1", 1), ("f4", 5), ("i8", 2)])
def test_strides(dtype, threads, layout):
    nk.set_num_threads(threads)
    x, axis = LAYOUTS[layout](any_bits((2 * LONG,), dtype))
    check_sort(x, axis, windows=[(0, None), (2, 1), (1, 3)], directions=[False])
