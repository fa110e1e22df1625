"""Assigning and combining at positions, in every form that their kernels take."""

import numpy as np
import pytest
from support.compare import assert_close, assert_same
from support.data import ONE_OF_EACH_SIZE, lengths_around, sample, uniform, whole_numbers
from support.layouts import LAYOUTS, WRITABLE_LAYOUTS, Placed, fetch, put

import numkern as nk
from numkern._core import indexing

UFUNCS = {"add": np.add, "multiply": np.multiply, "max": np.maximum, "min": np.minimum}
# A GPU assigns to so many places by sorting, if the positions are few.
MANY_PLACES = 70001


def random_positions(count, places, dtype="int64"):
    """Half are spread evenly, and half crowd into three places. Half count from the end."""
    rng = np.random.default_rng(2)
    spread = rng.integers(-places, places, count)
    return np.where(rng.random(count) < 0.5, spread, rng.choice(spread[:3], count)).astype(dtype)


def scatter(x, key, values, how):
    if how == "assign":
        x[key] = values
    elif isinstance(x, nk.Array):
        indexing.combine_at(x, key, values, how)
    else:
        with np.errstate(invalid="ignore"):
            UFUNCS[how].at(x, key, values)


def check_scatter(device, how, target, key, values, layout="contiguous", given="contiguous"):
    """`given` is the layout of the values and of the positions."""
    x, v = Placed(target, device, layout), Placed(values, device, given)
    key = [k if isinstance(k, slice) else Placed(k, device, given) for k in key]
    expected = x.values.copy()
    # NumPy promises that the last value wins only if it walks them forwards.
    host_key = tuple(k if isinstance(k, slice) else k.values.copy() for k in key)
    scatter(expected, host_key, v.values.copy(), how)
    scatter(x.array, tuple(getattr(k, "array", k) for k in key), v.array, how)
    what = f"{how} {values.dtype} {values.shape} {given} into {target.shape} {layout}"
    assert_same(x.read(), expected, what)
    x.assert_guard_intact(what)


def exact_values(how, shape, dtype):
    """Values whose result does not depend on the order, and shows one that is lost."""
    if "int" in dtype:
        return sample(shape, dtype, seed=1) | (how == "multiply")
    if how == "multiply":
        return np.sign(whole_numbers(shape, dtype, seed=1))
    return whole_numbers(shape, dtype, seed=1) if how == "add" else sample(shape, dtype, seed=1)


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
@pytest.mark.parametrize("places", [7, 3001, MANY_PLACES])
def test_the_last_assignment_wins(device, dtype, places):
    key = [random_positions(2500, places)]
    check_scatter(device, "assign", sample(places, dtype), key, sample(2500, dtype, seed=1))


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
def test_one_value_is_assigned_at_repeated_positions(device, dtype):
    key = [random_positions(5000, 3001, "int32")]
    check_scatter(device, "assign", sample(3001, dtype), key, np.array(93, dtype), "offset")


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
@pytest.mark.parametrize("width", [3, 6, 64])
def test_rows_are_assigned(device, dtype, width):
    for count in (1, 90):
        values = sample((count, width), dtype, seed=1)
        key = [random_positions(count, 50)]
        check_scatter(device, "assign", sample((50, width), dtype), key, values)


@pytest.mark.parametrize(
    ("how", "dtype"),
    [
        *(("add", dtype) for dtype in ["int32", "uint64", "float32", "float64"]),
        *(("multiply", dtype) for dtype in ["int64", "float32"]),
        *(("max", dtype) for dtype in ["int32", "uint32", "int64", "float32"]),
        *(("min", dtype) for dtype in ["int32", "uint32", "uint64", "float32"]),
    ],
)
def test_every_combination(device, how, dtype):
    for count, places in [(1, 5), (3000, 200), (3000, 5000)]:
        key, values = [random_positions(count, places)], exact_values(how, count, dtype)
        check_scatter(device, how, whole_numbers(places, dtype), key, values)


def test_runs_of_every_length(device):
    for count in lengths_around(16, 256):
        values = whole_numbers(count, seed=1)
        for positions in (np.full(count, 2), np.arange(count) // 16, np.arange(count)):
            check_scatter(device, "add", whole_numbers(count), [positions], values)


@pytest.mark.parametrize("places", [1, *lengths_around(1024, 2048), 65535, 65536])
def test_the_last_place_is_reached(device, places):
    key = [np.append(random_positions(500, places), [places - 1, -1, -places])]
    for dtype in ("int32", "float32"):
        check_scatter(device, "add", whole_numbers(places, dtype), key, whole_numbers(503, dtype))


@pytest.mark.parametrize(("how", "places"), [("add", 256), ("assign", 2**17)])
def test_values_that_are_sorted_with_their_positions(device, how, places):
    key, values = [random_positions(9001, places)], whole_numbers(9001, seed=1)
    check_scatter(device, how, whole_numbers(places), key, values, given="offset")


WAYS = [("assign", "int16"), ("add", "int64"), ("add", "float32"), ("max", "float32")]


@pytest.mark.parametrize(("how", "dtype"), WAYS)
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_slices(device, how, dtype, axis):
    for shape in [(4, 5, 6), (12, 30, 20)]:
        key = [*[slice(None)] * axis, random_positions(40, shape[axis])]
        values = exact_values(how, (*shape[:axis], 40, *shape[axis + 1 :]), dtype)
        check_scatter(device, how, whole_numbers(shape, dtype), key, values)


@pytest.mark.parametrize(("how", "dtype"), WAYS)
def test_layouts(device, how, dtype):
    target, values = whole_numbers((9, 7, 8), dtype), exact_values(how, (70, 8), dtype)
    key = [random_positions(70, 9), random_positions(70, 7, "int32")]
    for layout in WRITABLE_LAYOUTS:
        check_scatter(device, how, target, key, values, layout)
    for given in LAYOUTS:
        check_scatter(device, how, target[:, 0], key[:1], values, given=given)


def test_many_positions_are_counted(device):
    positions = random_positions(2**21 + 77, 256, "int32") % 256
    counts = nk.zeros(256, dtype=np.int64, device=device)
    indexing.combine_at(counts, put(positions, device), 1, "add")
    assert_same(counts, np.bincount(positions))


@pytest.mark.parametrize("how", ["add", "max", "min"])
def test_nan_and_infinity_stay_in_their_places(device, how):
    values = whole_numbers(999)
    values[[5, 500, 501]] = np.nan, np.inf, -np.inf
    check_scatter(device, how, whole_numbers(50), [np.arange(999) % 50], values)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("how", ["max", "min"])
def test_extremes_of_every_pair_of_awkward_floats(device, how, dtype):
    info = np.finfo(dtype)
    sizes = np.array([info.tiny, 1, 1 + info.eps, info.max, np.inf, np.nan], dtype)
    old, new = np.meshgrid(*[np.append(sizes, -sizes)] * 2)
    # The second half is at no position.
    target = np.append(old, old)
    check_scatter(device, how, target, [np.arange(old.size)], new.ravel(), "reversed")


def test_a_long_sum_is_accurate_and_repeatable(device):
    positions, values = random_positions(60000, 300), uniform(0, 1, 60000)
    sums = [nk.zeros(300, dtype=np.float32, device=device) for _ in range(2)]
    for x in sums:
        indexing.combine_at(x, put(positions, device), put(values, device), "add")
    assert_same(sums[0], fetch(sums[1]))
    assert_close(sums[0], np.bincount(positions % 300, values, 300), rtol=1e-5)


@pytest.mark.parametrize(("how", "dtype"), WAYS)
@pytest.mark.parametrize("places", [10, MANY_PLACES])
def test_a_bad_position_is_reported_and_passed_over(device, how, dtype, places):
    values = exact_values(how, 100, dtype)
    for bad in (places, -places - 1, 2**32 + 1, -(2**63)):
        x = Placed(whole_numbers(places, dtype), device)
        positions = random_positions(100, places)
        expected = x.values.copy()
        if device != "cpu":
            scatter(expected, positions[:60], values[:60], how)
        positions[60:] = bad
        with pytest.raises(IndexError, match=f"index {bad} "):  # noqa: PT012
            scatter(x.array, put(positions, device), put(values, device), how)
            x.read()
        assert_same(x.read(), expected)
        x.assert_guard_intact(how)


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "uint64"])
@pytest.mark.parametrize("count", [5, 4099])
def test_what_lies_past_the_indices_is_no_fault(device, dtype, count):
    table = sample((9, 7))
    rows, columns = (Placed((np.arange(count) % n).astype(dtype), device) for n in table.shape)
    x = put(table, device)
    assert_same(x[rows.array, columns.array], table[rows.values, columns.values])


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
def test_a_short_last_axis_is_gathered(device, dtype):
    for order in ([1, 0], [2, 1, 0]):
        values = sample((2051, len(order)), dtype)
        assert_same(put(values, device)[..., order], values[..., order])
