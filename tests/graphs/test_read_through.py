"""Kernels read the sources of rolled, padded, joined and copied arrays, to spare the copies."""

import numpy as np
import pytest
from support.data import whole_numbers
from support.graphs import assert_all_match, binds_few_arrays, check_compiled, on

import numkern as nk

A, B = whole_numbers((201, 404)), whole_numbers((201, 404), seed=1)
COMPLEX = A + 1j * B


def neighbours(z):
    return np.roll(z, 1, 0) + np.roll(z, -1, 0) + np.roll(z, 1, 1) + np.roll(z, -1, 1)


def padded(a, mode="constant"):
    p = np.pad(a, 1, mode)
    return p[2:, 1:-1] + p[:-2, 1:-1] - p[1:-1, 2:] * p[1:-1, :-2]


def patched(a, b):
    t = a.copy()
    t[20:150, 50:] = b[:130, :-50]
    t[120:] = 7
    return t * b


def life(a):
    n = sum(np.roll(np.roll(a, i, 0), j, 1) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j)
    return ((n == 3) | ((a == 1) & (n == 2))).astype(np.uint8)


SPARED = {
    "rolls": lambda a, b: neighbours(a) - b,
    "roll of a roll": lambda a, b: np.roll(np.roll(a, 2, 0), -3, 1) + b,
    "two axes at once": lambda a, b: np.roll(a, (5, -7), (0, 1)) * b,
    "pad": lambda a, b: padded(a) + b,
    "joined rows": lambda a, b: np.concatenate([a[9:], b[:9]]) * 2,
    "joined columns": lambda a, b: np.concatenate([a, b[:, ::-1]], axis=1) * 2,
    "stack": lambda a, b: np.stack([a, b]) + a,
    "transposed": lambda a, b: np.roll(a, 1, 1).T + b.T,
    "sliced": lambda a, b: np.roll(a, 4, 0)[2:-1, 3:] + b[3:, :-3],
    "broadcast": lambda a, b: np.roll(a, 1, 0) + b[:2, :1, None],
    "reversed": lambda a, b: np.roll(a, 1, 0)[::-1] + b,
    "no shift": lambda a, b: np.roll(a, (201, 0), (0, 1)) - np.roll(b, -405, 1),
    "empty part": lambda a, b: np.concatenate([a[:0], a[:5], b[5:]]) * a,
    "edge": lambda a, b: padded(a, "edge") + b,
    "wrap": lambda a, b: padded(a, "wrap") + b,
    "reflect": lambda a, b: np.pad(a, 3, "reflect")[:-6, 5:-1] + b,
    "channels": lambda a, b: np.roll(a.reshape(201, 101, 4), (1, -1), (0, 1)) * 2,
    "complex": lambda a, b: np.roll(COMPLEX, 1, 1) * a,
    "differences": lambda a, b: np.diff(a * b, 2, axis=1)[1:],
    "slice of a map": lambda a, b: (a + b)[1:, ::-1][:, 2:] * b[1:, 2:],
}


@pytest.mark.parametrize("function", SPARED.values(), ids=SPARED)
def test_copies_are_spared(device, function):
    check_compiled(function, device, A, B, kernels=1)


def test_a_step_of_the_game_of_life(device):
    cells, kernels = np.tile(A > 1, 2).astype(np.uint8), 4 if binds_few_arrays(device) else 2
    check_compiled(lambda a: life(life(a)), device, cells, kernels=kernels)


def reaction(u, v):
    for _ in range(4):
        both = np.minimum(u, v)
        u += neighbours(u) - 4 * u - both
        v -= neighbours(v) - 2 * v + both


def relaxation(u, v):
    for _ in range(4):
        u[1:-1, 1:-1] = u[2:, 1:-1] + u[:-2, 1:-1] - u[1:-1, 2:] - u[1:-1, :-2] + v[1:-1, 1:-1]


@pytest.mark.parametrize(("function", "kernels"), [(reaction, 4), (relaxation, 5)])
def test_updates_in_place_take_turns_with_a_temporary(device, function, kernels):
    if function is reaction and binds_few_arrays(device):
        kernels *= 2
    check_compiled(function, device, A, B, kernels=kernels)


def test_any_kernel_reads_the_source_of_a_copy(device):
    check_compiled(lambda a, b: a.copy() @ b.copy().T, device, A[:9], B[:7], kernels=1)


def test_a_fill_that_is_overwritten_is_dropped(device):
    def function(a, b):
        both = np.zeros((2, *a.shape), np.float32)
        both[0] = a * 2
        both[1] = b[::-1] - 1
        return np.sort(both, axis=0)

    assert "= 0.0" not in str(check_compiled(function, device, A[:5, :8], B[:5, :8]))


def test_a_gpu_assembles_an_array_in_one_kernel(gpu):
    check_compiled(lambda a, b: np.cumsum(np.pad(a, 2), axis=1), gpu, A[:9], B[:9], kernels=2)


def source_changes(a, b):
    rolled = np.roll(a, 1, 0)
    a[5] = b.max(axis=0)
    return rolled + b


def copy_changes(a, b):
    rolled = np.roll(a, 1, 1)
    rolled[3:9] *= b[:6]
    return rolled + b


def input_of_a_slice_changes(a, b):
    doubled = a * 2
    a[3] = b.max(axis=0)
    a[1:] = doubled[1:] - doubled[:-1]


OTHERS = {
    "source changes": source_changes,
    "copy changes": copy_changes,
    "input of a slice changes": input_of_a_slice_changes,
    "also returned": lambda a, b: ((r := np.roll(a, 1, 0)), r + b),
    "also reduced": lambda a, b: (r := np.roll(a, 1, 0)) + r.max(axis=0),
    "flat": lambda a, b: np.roll(a, 5) + b,
    "reshaped": lambda a, b: np.roll(a, 1, 1).reshape(404, 201) + 1,
    "two readers": lambda a, b: ((r := np.roll(a, 1, 0)) + b, r[1:] * r[:-1]),
    "patched": patched,
    "stepped": lambda a, b: np.roll(a, 1, 1)[::2, ::3] * 2,
    "cast": lambda a, b: np.concatenate([a.astype(np.int8), b]) + 1,
    "many shifts": lambda a, b: sum(np.roll(a, (i, i), (0, 1)) for i in range(9)),
    "interleaved": lambda a, b: np.stack([a, b], axis=-1) * 2,
}


@pytest.mark.parametrize("function", OTHERS.values(), ids=OTHERS)
def test_values_where_copies_may_have_to_stay(device, function):
    check_compiled(function, device, A, B)


def test_small_arrays_are_not_cut(cpu):
    check_compiled(neighbours, "cpu", A[:20, :30], kernels=9)


def test_three_axes(device):
    def function(a):
        return sum(np.roll(a, shift, axis) for shift in (1, -1) for axis in range(3))

    check_compiled(function, device, whole_numbers((4, 90, 200), "int16"), kernels=1)


def test_a_write_before_a_bad_index_stays(cpu):
    def function(a, b, i):
        a[...] = b
        found = b[i]
        a[...] = 0
        return found

    a = A.copy()
    with pytest.raises(IndexError):
        nk.compile(function)(a, B, np.array([999]))
    assert_all_match(a, B, "argument")


def test_a_live_plan_serves_operands_at_other_distances(device):
    def function(x, first, second):
        n = 50_000
        for i, j in zip(first, second, strict=True):
            if x[0] < 1000:
                a, b = x[i : i + n], x[j : j + n]
                x[-n:] = np.roll(a, -3) + np.roll(b, 1) - b
            if x[0] < 1000:
                a -= np.roll(a, 1) + np.roll(b, 2) + np.roll(b, -5)
        return x

    x = whole_numbers(160_000, "int32")
    # The second operand starts where a part of the first does, and then elsewhere.
    starts = [10, 10, 10, 20, 7], [13, 13, 14, 900, 49_000]
    compiled = nk.compile(function)
    for _ in range(2):
        assert_all_match(compiled(on(device, x), *starts), function(x.copy(), *starts), "result")
    assert "live" in compiled.explain()
