"""The sort primitive against NumPy's stable sort, bit for bit, on each of a device's paths."""

import numpy as np
import pytest
from support.data import DTYPES, ONE_OF_EACH_SIZE, edge_values, sample
from support.layouts import LAYOUTS, Placed, fetch, put

import numkern as nk
from numkern._core.indexing import sort

# Too long for a GPU's shared memory, and no multiple of a tile.
LONG = 9001


def bits(values):
    return values.view(f"u{values.itemsize}")


def awkward(shape, dtype):
    """Ordinary values mixed with many ties: the ends of the range, both zeros and unlike NaNs."""
    rng = np.random.default_rng(1)
    edges = edge_values(dtype)
    if edges.dtype.kind == "f":
        infinities = bits(np.array([np.inf, -np.inf], dtype))
        edges = np.concatenate([edges, *((infinities + step).view(dtype) for step in (1, 300))])
    return np.where(rng.random(shape) < 0.3, rng.choice(edges, shape), sample(shape, dtype))


def stable_order(values, axis, descending):
    if not descending:
        return np.argsort(values, axis, kind="stable")
    backwards = np.argsort(np.flip(values, axis), axis, kind="stable")
    return values.shape[axis] - 1 - np.flip(backwards, axis)


def check(x, values, axis=-1, gives="both", descending=False, first=0, count=None):
    options = {"gives": gives, "descending": descending, "first": first, "count": count}
    ranks = range(first, values.shape[axis] if count is None else first + count)
    order = stable_order(values, axis, descending).take(np.array(ranks, int), axis)
    expected = {"values": np.take_along_axis(values, order, axis), "indices": order}
    results = sort("sort", x, axis, **options)
    named = zip(expected, results, strict=True) if gives == "both" else [(gives, results)]
    for name, result in named:
        what = f"{name} of {values.dtype}{values.shape} along {axis} with {options}"
        got = fetch(result)
        assert got.dtype == expected[name].dtype, what
        np.testing.assert_array_equal(bits(got), bits(expected[name]), what, strict=True)


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_is_sorted_stably_and_keeps_its_bits(device, dtype, descending):
    values = awkward((2, LONG), dtype)
    x = put(values, device)
    check(x[:, :300], values[:, :300], descending=descending)
    check(x[:, :3000], values[:, :3000], gives="values", descending=descending)
    check(x, values, gives="values", descending=descending)
    check(x, values, descending=descending, first=LONG // 3, count=20)


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
def test_lengths_on_both_sides_of_each_padding(device, dtype):
    for length in [1, 2, 3, 5, 16, 17, 33, 128, 255, 257, 1024, 1025, 2048, 2049, 4096, 4097, 8192]:
        values = awkward((4500 // length + 1, length), dtype)
        check(put(values, device), values)


@pytest.mark.parametrize("gives", ["values", "indices"])
def test_values_or_indices_alone(device, gives):
    for length in [100, LONG]:
        values = awkward((2, length), "float32")
        x = put(values, device)
        for first, count in [(0, None), (length // 2, 2), (length // 9, length // 2)]:
            check(x, values, gives=gives, first=first, count=count)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(device, layout):
    for shape, axis in [((5, 6, 37), 0), ((5, 6, 37), 1), ((5, 6, 37), 2), ((2, 4200), 1)]:
        placed = Placed(awkward(shape, "float32"), device, layout)
        check(placed.array, placed.values, axis)
        check(placed.array, placed.values, axis, descending=True, count=3)
        placed.assert_unchanged("sort")


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_a_long_axis_in_the_middle(device, dtype):
    values = awkward((2, 4200, 2), dtype)
    x = put(values, device)
    check(x, values, 1)
    check(x, values, 1, first=2100, count=2)


@pytest.mark.parametrize("pattern", ["random", "rising", "falling", "constant", "two_values"])
def test_one_row_of_many_tiles(device, pattern):
    length = 140_001
    values = {
        "random": sample(length),
        "rising": np.arange(length),
        "falling": -np.arange(length),
        "constant": np.ones(length),
        "two_values": np.arange(length) % 2,
    }[pattern].astype("float32")
    x = put(values, device)
    check(x, values)
    check(x, values, first=length // 2, count=2)


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
def test_few_ranks_take_the_first_of_ties(device, dtype):
    # Each row's ranks are told apart by a different byte, of the values or of their positions.
    rows = [sample(LONG, dtype), np.full(LONG, 7), np.arange(LONG) % 3, np.arange(LONG) // 40]
    values = np.stack([row.astype(dtype) for row in rows])
    x = put(values, device)
    for first, count in [(0, 1), (LONG - 1, 1), (2990, 512), (255, 1536), (100, 3584), (9, 3585)]:
        check(x, values, first=first, count=count)
    check(x, values, descending=True, count=50)


@pytest.mark.parametrize("length", [50, LONG])
def test_a_partition_puts_each_pivot_in_its_place(device, length):
    values = sample((2, length))
    x, pivots, ordered = put(values, device), [3, length // 2], np.sort(values)
    indices = fetch(sort("argpartition", x, -1, gives="indices", pivots=pivots))
    for got in (
        fetch(sort("partition", x, -1, pivots=pivots)),
        np.take_along_axis(values, indices, 1),
    ):
        pieces = np.split(got, [pivots[0], pivots[0] + 1, pivots[1], pivots[1] + 1], axis=1)
        np.testing.assert_array_equal(np.hstack([np.sort(piece) for piece in pieces]), ordered)


def test_nothing_to_sort(device):
    for shape, count in [((0, 5), None), ((3, 0), None), ((3, 5), 0)]:
        values = sample(shape)
        check(put(values, device), values, count=count)


def test_an_axis_past_32_bit_counts_is_refused(gpu):
    x = nk.broadcast_to(nk.zeros(1, device=gpu), (1 << 31,))
    with pytest.raises(nk.UnsupportedError, match="an axis of 2147483648 elements"):
        sort("top_k", x, 0, count=1)
