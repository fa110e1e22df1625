"""Subscripts that hold integer arrays and masks, against NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from hypothesis.extra import numpy as hnp
from support.compare import assert_same
from support.data import sample, whole_numbers
from support.layouts import Placed, put
from support.strategies import draw_view

import numkern as nk

DTYPES = st.sampled_from(["bool", "int8", "float16", "float32", "int64"])
INDEX_DTYPES = st.sampled_from(["int8", "int32", "int64"])


def draw_key(data, shape):
    """Any mix of items, whose arrays broadcast together and name each axis at most once."""
    rng = np.random.default_rng(data.draw(st.integers(0, 99), label="seed"))
    common = data.draw(hnp.array_shapes(max_dims=2, min_side=0, max_side=4), label="index shape")
    key, axis = [], 0
    while axis < len(shape):
        extent = shape[axis]
        kinds = ["slice", "mask", "new", "flag", "skip"] + ["array", "array", "int"] * (extent > 0)
        kind = data.draw(st.sampled_from(kinds))
        if kind == "slice":
            key.append(data.draw(st.slices(extent)))
        elif kind == "int":
            key.append(data.draw(st.integers(-extent, extent - 1)))
        elif kind == "array":
            own = [n if rng.random() < 0.7 else 1 for n in common[rng.integers(len(common)) :]]
            key.append(rng.integers(-extent, extent, own).astype(data.draw(INDEX_DTYPES)))
        elif kind == "mask":
            rank = data.draw(st.integers(1, len(shape) - axis))
            mask = np.zeros(shape[axis : axis + rank], bool)
            mask.flat[rng.permutation(mask.size)[: common[-1]]] = True
            key.append(mask)
            axis += rank - 1
        elif kind == "skip":
            if not any(item is ... for item in key):
                key.append(...)
                axis += data.draw(st.integers(0, len(shape) - axis))
            continue
        else:
            if len(key) < 6:
                key.append(None if kind == "new" else bool(rng.random() < 0.8))
            continue
        axis += 1
    return tuple(key)


def placed_key(data, key, device):
    """Arrays are on the device, or NumPy's, or lists."""

    def place(item):
        if not isinstance(item, np.ndarray):
            return item
        forms = ["device", "numpy"] + ["list"] * (item.size > 0)
        form = data.draw(st.sampled_from(forms))
        return put(item, device) if form == "device" else item.tolist() if form == "list" else item

    return tuple(map(place, key))


def draw_case(data, device):
    shape = data.draw(hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=5))
    x, expected, base, host = draw_view(data, device, shape, data.draw(DTYPES))
    key = draw_key(data, shape)
    return x, placed_key(data, key, device), expected, key, base, host


def read(data, device):
    x, ours, expected, key, *_ = draw_case(data, device)
    try:
        selected = expected[key]
    except IndexError:
        with pytest.raises(IndexError):
            x[ours]
    else:
        assert_same(x[ours], np.asarray(selected))


def assign(data, device):
    x, ours, expected, key, base, host = draw_case(data, device)
    try:
        shape = expected[key].shape
    except IndexError:
        with pytest.raises(IndexError):
            x[ours] = 1
        base.assert_unchanged("a refused assignment")
        return
    shape = data.draw(hnp.broadcastable_shapes(shape, max_dims=len(shape), min_side=0))
    fits = np.broadcast_shapes(shape, expected[key].shape) == expected[key].shape
    # NumPy does not say in which order it visits several axes of indices, so places that are named
    # twice get equal values.
    places = np.arange(expected.size).reshape(expected.shape)[key]
    if fits and np.unique(places).size == np.size(places):
        value = sample(shape, "int8")
    else:
        value = np.array(7, np.int8)
    expected[key], x[ours] = value, put(value, device)
    assert_same(base.read(), host)
    base.assert_guard_intact("assignment")


def add_in_place(data, device):
    shape = data.draw(hnp.array_shapes(max_dims=3, max_side=5))
    x, expected, base, host = draw_view(data, device, shape)
    key = draw_key(data, shape)
    try:
        expected[key] += 3
    except IndexError:
        return
    x[placed_key(data, key, device)] += 3
    assert_same(base.read(), host)


@pytest.mark.parametrize("check", [read, assign, add_in_place])
def test_any_subscript(device, check):
    examples = 400 if device == "cpu" else 40
    settings(max_examples=examples)(given(st.data())(lambda data: check(data, device)))()


def test_the_last_of_duplicates_wins(device):
    a = nk.zeros(3, device=device)
    a[[2, 0, -1, 0]] = [1, 2, 3, 4]
    assert a.tolist() == [4, 0, 3]
    b = nk.zeros((2, 2), device=device)
    b[[[0, 1], [1, 0]], 1] = [[1, 2], [3, 4]]
    assert b.tolist() == [[0, 4], [0, 3]]


def test_overlapping_operands_are_read_first(device):
    order = np.random.default_rng(0).permutation(3000)
    a, expected = put(order, device), order.copy()
    a[order[::-1]], expected[order[::-1]] = a, expected.copy()
    assert_same(a, expected)
    a[a], expected[expected.copy()] = put(order, device), order
    assert_same(a, expected)
    mask, expected = put(order % 3 == 0, device), order % 3 == 0
    mask[mask[::-1]], expected[expected[::-1].copy()] = False, False
    assert_same(mask, expected)


def test_many_index_arrays(device):
    values = whole_numbers((2, 3) * 4)
    key = tuple(sample(9, "uint16", seed=axis) % n for axis, n in enumerate(values.shape))
    x = put(values, device)
    assert_same(x[key], values[key])
    x[key] = values[key] = 9
    assert_same(x, values)


@pytest.mark.parametrize("bad", [5, -6, 2**40, np.uint64(2**64 - 1)], ids=str)
@pytest.mark.parametrize("rows", [slice(None), [1, 2, 0]], ids=["one array", "two"])
def test_index_out_of_range(device, rows, bad):
    x = Placed(whole_numbers((4, 5)), device)
    key = rows, np.array([1, bad, 2], getattr(bad, "dtype", np.int64))
    words = f"index {min(int(bad), 2**63 - 1)} is out of range for an axis of length 5"
    with pytest.raises(IndexError, match=words):
        x.array[key].numpy()

    def assign():
        x.array[key] = 9
        nk.synchronize(device)

    with pytest.raises(IndexError, match=words):
        assign()
    expected = x.values.copy()
    if device != "cpu":
        # A GPU finds out only while it writes the others.
        expected[rows if rows == slice(None) else [1, 0], [1, 2]] = 9
    assert_same(x.read(), expected)
    x.assert_guard_intact("assignment")


def test_a_read_only_array_is_refused(device):
    x = nk.broadcast_to(nk.ones(3, device=device), (2, 3))
    for key in ([0], ([0], [1]), [True, False]):
        with pytest.raises(ValueError, match="read-only"):
            x[key] = 2
