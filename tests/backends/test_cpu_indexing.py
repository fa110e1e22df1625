"""The CPU's scatters, gathers, masks, searches and scans, on both sides of their thresholds."""

import contextlib
import math
import threading

import numpy as np
import pytest
from support.compare import assert_same

import numkern as nk
from numkern._core import indexing

UFUNCS = {"add": np.add, "multiply": np.multiply, "max": np.maximum, "min": np.minimum}
ITEM_SIZES = [np.uint8, np.int16, np.float32, np.int64]
COMPUTE_DTYPES = [np.float32, np.float64, np.int32, np.int64, np.uint32, np.uint64]

# The target's shape, its indexed axis and the number of positions.
SCATTERS = {
    "one position": ((9,), 0, 1),
    "short sum": ((5,), 0, 64),
    "bins": ((5,), 0, 65),
    "too few for bins": ((200,), 0, 399),
    "exact bins": ((100,), 0, 4099),
    "parts with copies": ((256,), 0, 150_001),
    "parts without copies": ((5000,), 0, 150_001),
    "large target": ((100_000,), 0, 20_001),
    "shared short rows": ((300_000, 2), 0, 60_001),
    "short rows": ((700, 3), 0, 300),
    "binned rows": ((7, 33), 0, 9000),
    "shared rows": ((2000, 130), 0, 2500),
    "several tiles": ((3, 4100), 0, 70),
    "few columns": ((300, 5), 1, 31),
    "many columns": ((9, 50), 1, 300),
    "middle axis": ((3, 40, 7), 1, 300),
}


@pytest.fixture(autouse=True)
def _three_threads():
    count = nk.get_num_threads()
    nk.set_num_threads(3)
    yield
    nk.set_num_threads(count)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def at_each_thread_count(compute):
    """The result, once it is seen to have the same bits at each."""
    results = []
    for count in (1, 2, 5):
        nk.set_num_threads(count)
        results.append(np.asarray(compute()))
    assert len({result.tobytes() for result in results}) == 1
    return results[0]


def combined(target, key, values, how):
    x = nk.asarray(target.copy())
    if how == "assign":
        x[key] = values
    else:
        indexing.combine_at(x, key, values, how)
    return np.asarray(x)


def scatter_case(rng, shape, axis, count):
    """A key in which a third of the positions crowd into three places, and its values' shape."""
    positions = rng.integers(-shape[axis], shape[axis], count)
    positions[::3] = rng.choice(positions[:3], len(positions[::3]))
    return (*[slice(None)] * axis, positions), (*shape[:axis], count, *shape[axis + 1 :])


@pytest.mark.parametrize("count", [7, 5001])
@pytest.mark.parametrize("how", ["assign", "add"])
@pytest.mark.parametrize("index_dtype", [np.int32, np.int64])
def test_scatter_of_strided_positions_and_values(cpu, rng, index_dtype, how, count):
    positions = rng.integers(-9, 9, 2 * count).astype(index_dtype)
    values = rng.integers(0, 99, 2 * count).astype(np.float32)
    for key in (positions[:count], positions[::-2]):
        for given in (values[:count], values[::-2]):
            expected = np.zeros(9, np.float32)
            result = combined(expected, key, given, how)
            np.add.at(expected, key, given) if how == "add" else expected.put(key, given)
            assert_same(result, expected)


@pytest.mark.parametrize("how", ["assign", *UFUNCS])
@pytest.mark.parametrize("case", SCATTERS.values(), ids=SCATTERS)
def test_scatter(cpu, rng, case, how):
    key, shape = scatter_case(rng, *case)
    for dtype in ITEM_SIZES if how == "assign" else COMPUTE_DTYPES:
        target = rng.integers(-9, 9, case[0]).astype(dtype)
        whole = rng.choice([-1, 1], shape) if how == "multiply" else rng.integers(-99, 99, shape)
        whole = whole.astype(dtype)
        for values in (whole, whole.flat[0]):
            expected = target.copy()
            if how == "assign":
                expected[key] = values
            else:
                UFUNCS[how].at(expected, key, values)
            assert_same(combined(target, key, values, how), expected)


@pytest.mark.parametrize("case", SCATTERS.values(), ids=SCATTERS)
def test_sums_by_index_have_the_same_bits_at_every_thread_count(cpu, rng, case):
    key, shape = scatter_case(rng, *case)
    for dtype in (np.float32, np.float64):
        target, values = rng.random(case[0], dtype), rng.random(shape, dtype)
        at_each_thread_count(lambda t=target, v=values: combined(t, key, v, "add"))


@pytest.mark.parametrize("how", ["assign", "add", "max"])
@pytest.mark.parametrize("case", SCATTERS.values(), ids=SCATTERS)
def test_a_bad_last_position_writes_nothing(cpu, rng, case, how):
    key, _ = scatter_case(rng, *case)
    extent = case[0][case[1]]
    for bad in (extent, -extent - 1, -(2**63), 2**63 - 1):
        key[-1][-1] = bad
        x = nk.zeros(case[0], dtype=np.float32)
        with pytest.raises(IndexError, match=str(bad)):
            x.__setitem__(key, 1) if how == "assign" else indexing.combine_at(x, key, 1, how)
        assert not np.asarray(x).any()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(1,), (9000,), (400_000,), (2, 3), (60_000, 3)])
def test_long_sums_by_index_are_accurate(cpu, shape, dtype):
    count = 100_000
    result = combined(np.zeros(shape, dtype), np.zeros(count, np.int32), dtype(0.1), "add")
    exact = math.fsum([float(dtype(0.1))] * count)
    np.testing.assert_allclose(result[0], exact, rtol=np.finfo(dtype).eps)
    assert not result[1:].any()


def test_float32_counts_pass_its_precision(cpu):
    positions = np.broadcast_to(np.int32(1), 2**25)
    assert combined(np.zeros(2, np.float32), positions, 1, "add").tolist() == [0, 2**25]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("period", [1, 2, 8, 24, 64])
def test_a_crowd_in_a_regular_pattern_is_summed_accurately(cpu, period, dtype):
    for phase in {0, period // 2, period - 1}:
        positions = np.arange(2**17) + 9
        positions[phase::period] = 5
        target = nk.zeros(2**19, dtype=dtype)
        np.add.at(target, positions, dtype(0.1))
        expected = np.bincount(positions, minlength=target.size) * float(dtype(0.1))
        np.testing.assert_allclose(target, expected, rtol=2 * np.finfo(dtype).eps)


def test_crowds_in_a_narrow_range_and_a_few_places_outside(cpu, rng):
    extent = 50_000
    positions = rng.integers(30_000, 30_020, 9000)
    positions[::3] -= extent
    positions[[1, 700, 701, 8999]] = 0, 29_990, -1, 30_100
    values, expected = rng.integers(1, 9, 9000).astype(float), np.arange(float(extent))
    target = nk.asarray(expected.copy())
    np.add.at(target, positions, values)
    np.add.at(expected, positions, values)
    assert_same(target, expected)


def test_many_crowded_places_in_a_large_target(cpu, rng):
    positions = rng.permutation(np.repeat(rng.choice(300_000, 1500), 70))
    expected = np.bincount(positions, minlength=300_000).astype(np.float64)
    assert_same(combined(np.zeros(300_000), positions, 1, "add"), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("extent", [6, 9000])
@pytest.mark.parametrize("how", ["add", "max", "min"])
def test_scatter_of_special_values(cpu, how, extent, dtype):
    positions = np.arange(5000) % 5
    values = np.full(5000, -0.0, dtype)
    values[[100, 101, 102, 107]] = np.nan, np.inf, np.inf, -np.inf
    target = np.full(extent, -0.0, dtype)
    target[3] = np.nan
    expected = target.copy()
    with np.errstate(invalid="ignore"):
        UFUNCS[how].at(expected, positions, values)
    result = combined(target, positions, values, how)
    assert_same(result, expected)
    assert np.signbit(result[4:]).all()


@pytest.mark.parametrize("count", [10, 300, 5000])
def test_scatter_into_axes_that_do_not_merge(cpu, rng, count):
    base = np.zeros((12, 9), np.float32)
    key = rng.integers(0, 6, count), rng.integers(0, 7, count)
    x = nk.asarray(base.copy())
    indexing.combine_at(x[::-2, 1:8], key, 1, "add")
    np.add.at(base[::-2, 1:8], key, 1)
    assert_same(np.asarray(x), base)


@pytest.mark.parametrize("shape", [(300_000,), (3000, 200)])
def test_distinct_positions_are_shared_out(cpu, rng, shape):
    mask = rng.random(shape[0]) < 0.9
    expected = np.zeros(shape, np.float32)
    values = rng.random(expected[mask].shape, np.float32)
    result = combined(expected, mask, values, "assign")
    expected[mask] = values
    assert_same(result, expected)


@pytest.mark.parametrize("dtype", ITEM_SIZES)
@pytest.mark.parametrize("width", [1, 2, 3, 5, 9, 15, 16, 17, 33, 65, 4100])
def test_gather_with_a_last_axis_of(cpu, rng, width, dtype):
    a = rng.integers(0, 256, (20_000 // width, width)).astype(dtype)
    rows = rng.integers(-len(a), len(a), 600 if width < 100 else 5)
    columns = rng.integers(-width, width, width).astype(np.int32)
    for view in (a, a[::-1, ::-1], np.asfortranarray(a)):
        x = nk.asarray(view)
        assert_same(x[rows], view[rows])
        assert_same(x[rows[::2]], view[rows[::2]])
        assert_same(x[:, columns], view[:, columns])
    with pytest.raises(IndexError, match=str(width)):
        x[:, [0, width]]


@pytest.mark.parametrize("dtype", ITEM_SIZES)
@pytest.mark.parametrize("extent", [1, 2, 3, 4, 5, 16, 17])
def test_gather_of_the_same_columns_from_short_rows(cpu, rng, extent, dtype):
    for rows in (63, 64, 71, 4200):
        a = rng.integers(0, 256, (rows, extent)).astype(dtype)
        for count in (2, 3, 4, 7, 15):
            columns = rng.integers(-extent, extent, count)
            assert_same(nk.asarray(a)[:, columns], a[:, columns])


@pytest.mark.parametrize("length", [1, 64, 4081, 8200, 2_200_001])
def test_sum_of_a_mask(cpu, rng, length):
    for low in (0, 1):
        bytes_ = rng.integers(low, 4, length, np.uint8)
        for dtype in (np.int32, np.int64, np.float64):
            assert nk.sum(bytes_.view(bool), dtype=dtype) == np.count_nonzero(bytes_)
        assert nk.sum(bytes_.view(bool)[::2]) == np.count_nonzero(bytes_[::2])


@pytest.mark.parametrize("share", [0, 0.02, 0.5, 0.999, 1])
@pytest.mark.parametrize("length", [1, 63, 64, 200, 8193, 1_100_003])
def test_mask(cpu, rng, length, share):
    # Any byte but 0 is true.
    mask = ((rng.random(length) < share) * rng.integers(1, 256, length, np.uint8)).view(bool)
    positions = np.flatnonzero(mask.view(np.uint8))
    assert_same(indexing.nonzero(mask, flat=True), positions)
    for dtype in ITEM_SIZES:
        a = np.arange(length).astype(dtype)
        assert_same(nk.asarray(a)[mask], a[positions])


@pytest.mark.parametrize("shape", [(7, 5), (90_000, 4), (40, 9000), (30, 100, 110)])
def test_mask_of_any_layout(cpu, rng, shape):
    a = rng.random(shape, np.float32)
    mask = a < 0.5
    for view in (np.transpose, lambda v: v[..., 1:], lambda v: v[::-1, ::2]):
        for chosen in (view(mask), view(mask).copy(), view(np.broadcast_to(mask[0], shape))):
            assert_same(nk.asarray(view(a))[chosen], view(a)[chosen])
            assert_same(np.stack(indexing.nonzero(chosen)), np.stack(np.nonzero(chosen)))


@contextlib.contextmanager
def meanwhile(change):
    done = threading.Event()

    def repeat():
        while not done.is_set():
            change()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_a_mask_that_another_thread_changes(cpu):
    mask = np.zeros(1_100_000, bool)
    x = nk.full(len(mask), 7, dtype=np.int32)
    with meanwhile(lambda: np.logical_not(mask, out=mask)):
        for _ in range(10):
            kept = np.asarray(x[mask])
            assert ((kept == 7) | (kept == 0)).all()


@pytest.mark.parametrize("extent", [10, 400_000])
def test_positions_that_another_thread_changes(cpu, extent):
    positions = np.zeros(200_000, np.int64)
    x = nk.zeros(extent + 1, dtype=np.float32)
    with meanwhile(lambda: np.subtract(extent, positions, out=positions)):
        for _ in range(20):
            with contextlib.suppress(IndexError):
                indexing.combine_at(x[:extent], positions, 1, "add")
    assert not np.asarray(x)[1:].any()


@pytest.mark.parametrize("dtype", COMPUTE_DTYPES)
@pytest.mark.parametrize("length", [1, 2, 3, 15, 16, 17, 1000])
def test_search(cpu, rng, length, dtype):
    pool = rng.integers(-40, 40, 60).astype(dtype)
    if pool.dtype.kind == "f":
        pool[:9] = np.nan, np.nan, -np.nan, np.inf, np.inf, -np.inf, 0.0, -0.0, -0.0
    table = np.sort(rng.choice(pool, length))
    tables = table, table[::-1].copy()[::-1], table[::2], np.broadcast_to(table[-1], 5)
    for shape in [(1,), (64,), (65,), (20_000,), (700, 3)]:
        values = rng.choice(pool, shape)[..., ::-1]
        for entries in tables:
            for side in ("left", "right"):
                result = indexing.search(entries, values, right=side == "right")
                assert_same(result, np.searchsorted(entries, values, side))
    places = np.asarray(indexing.search(rng.permutation(table), pool))
    assert ((places >= 0) & (places <= length)).all()


@pytest.mark.parametrize("how", ["multiply", "max", "min"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, np.int64])
@pytest.mark.parametrize("shape", [(5,), (140_001,), (20_000, 7), (20_000, 8), (30, 1100)])
def test_accumulate(cpu, rng, shape, dtype, how):
    if how != "multiply":
        a = rng.normal(0, 1000, shape).astype(dtype)
    elif np.issubdtype(dtype, np.integer):
        a = (2 * rng.integers(-9, 9, shape) + 1).astype(dtype)
    else:
        a = rng.normal(1, 0.01, shape).astype(dtype)
    if a.dtype.kind == "f":
        a.flat[a.size * 3 // 4] = np.nan
    for axis in range(a.ndim):
        result = at_each_thread_count(
            lambda axis=axis: indexing.accumulate(how, a, how, axis=axis, dtype=dtype)
        )
        assert_same(result, UFUNCS[how].accumulate(a, axis, dtype))


def test_running_product_does_not_overflow_early(cpu):
    a = np.ones(200_000, np.float32)
    a[[0, 150_000, 150_001]] = 1e-30, 1e30, 1e30
    assert_same(indexing.accumulate("cumprod", a, "multiply"), np.cumprod(a))


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("step", [1, -1], ids=["table forward", "table reversed in memory"])
def test_search_for_values_that_mostly_rise(cpu, side, step):
    rng = np.random.default_rng(0)
    table = np.sort(np.r_[rng.integers(0, 900, 3000), np.nan, np.inf])[::step].copy()[::step]
    values = np.sort(rng.integers(-50, 1000, 5000)).astype(float)
    values[[700, 1279, 2048, 4999]] = 3, np.nan, 950, np.inf
    for sought in (values, values[::37], np.repeat(values[::99], 70)):
        got = nk.searchsorted(table, sought, side=side)
        assert got.tolist() == np.searchsorted(table, sought, side=side).tolist()
