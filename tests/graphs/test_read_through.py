"""Maps read the sources of rolled, padded and joined arrays, where that spares the copies."""

import numpy as np
import pytest
from support.data import whole_numbers
from support.graphs import assert_all_match, check_compiled, on

import numkern as nk

A, B = whole_numbers((301, 403)), whole_numbers((301, 403), seed=1)


def neighbours(z):
    return np.roll(z, 1, 0) + np.roll(z, -1, 0) + np.roll(z, 1, 1) + np.roll(z, -1, 1)


def padded(a, mode="constant"):
    p = np.pad(a, 1, mode)
    return p[2:, 1:-1] + p[:-2, 1:-1] - p[1:-1, 2:] * p[1:-1, :-2]


def patched(a, b):
    t = a.copy()
    t[100:200, 50:] = b[:100, :-50]
    t[150:250] = 7
    return t * b


def large_copies(function, *arguments):
    """How many copies of 100 kB or more a compiled call makes."""
    compiled = nk.compile(function)
    compiled(*on(None, arguments))
    with nk.profile() as profile:
        compiled(*on(None, arguments))
    return sum(r.calls for r in profile.rows if r.kernel == "copy" and r.bytes >= r.calls * 2e5)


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
    "two readers": lambda a, b: ((r := np.roll(a, 1, 0)) + b, r[1:] * r[:-1]),
    "patched": patched,
}


@pytest.mark.parametrize("function", SPARED.values(), ids=SPARED)
def test_copies_are_spared(device, function):
    check_compiled(function, device, A, B)
    assert device != "cpu" or large_copies(function, A, B) == 0


def source_changes(a, b):
    rolled = np.roll(a, 1, 0)
    a[5] = b.max(axis=0)
    return rolled + b


def copy_changes(a, b):
    rolled = np.roll(a, 1, 1)
    rolled[3:9] *= b[:6]
    return rolled + b


def in_place(a, b):
    for _ in range(3):
        both = a - b
        a += neighbours(a) - 4 * a - both
        b -= neighbours(b) - 2 * b + both


OTHERS = {
    "source changes": source_changes,
    "copy changes": copy_changes,
    "in place": in_place,
    "also returned": lambda a, b: ((r := np.roll(a, 1, 0)), r + b),
    "also reduced": lambda a, b: (r := np.roll(a, 1, 0)) + r.max(axis=0),
    "flat": lambda a, b: np.roll(a, 5) + b,
    "reshaped": lambda a, b: np.roll(a, 1, 1).reshape(403, 301) + 1,
    "reversed": lambda a, b: np.roll(a, 1, 0)[::-1] + b,
    "stepped": lambda a, b: np.roll(a, 1, 1)[::2, ::3] * 2,
    "edges": lambda a, b: padded(a, "edge") + padded(b, "wrap"),
    "cast": lambda a, b: np.concatenate([a.astype(np.int8), b]) + 1,
    "many shifts": lambda a, b: sum(np.roll(a, (i, i), (0, 1)) for i in range(9)),
    "interleaved": lambda a, b: np.stack([a, b], axis=-1) * 2,
}


@pytest.mark.parametrize("function", OTHERS.values(), ids=OTHERS)
def test_values_where_copies_may_have_to_stay(device, function):
    check_compiled(function, device, A, B)


def test_an_update_in_place_makes_one_copy(cpu):
    def step(a):
        a += neighbours(a)

    assert large_copies(step, A) == 1


def test_small_arrays_are_not_cut(cpu):
    check_compiled(neighbours, "cpu", A[:20, :30], kernels=9)


@pytest.mark.parametrize("seed", range(40))
def test_random_assemblies(cpu, seed):
    def function(a, b):
        rng = np.random.default_rng(seed)
        arrays = [a, b]
        for _ in range(7):
            x, y = (arrays[i] for i in rng.integers(len(arrays), size=2))
            axis, shift = int(rng.integers(2)), int(rng.integers(1, 90))
            match int(rng.integers(6)):
                case 0 | 1:
                    arrays.append(np.roll(x, shift - 45, axis))
                case 2:
                    arrays.append(np.pad(x, 2, constant_values=3)[1:-3, 4:])
                case 3:
                    arrays.append(np.concatenate([x[shift:], y[:shift]]))
                case 4:
                    x -= np.roll(x, 1, axis) + np.roll(y, -1, axis) + np.roll(x, shift, 0)
                case _:
                    arrays.append(x + y)
        return arrays[-1] - arrays[-2]

    dtype = [np.uint8, np.int32, np.float64][seed % 3]
    x = abs(whole_numbers((2, 260, 700))).astype(dtype)
    check_compiled(function, "cpu", x[0], x[1])


def test_a_live_plan_serves_operands_at_other_distances(cpu):
    def function(x, first, second):
        n = 50_000
        for i, j in zip(first, second, strict=True):
            if x[0] < 1e30:
                a, b = x[i : i + n], x[j : j + n]
                x[-n:] = np.roll(a, -3) + np.roll(b, 1) - b
            if x[0] < 1e30:
                a -= np.roll(a, 1) + np.roll(b, 2) + np.roll(b, -5)
        return x

    x = whole_numbers(160_000).astype(np.float64)
    # The second operand starts where a part of the first does, and then elsewhere.
    starts = [10, 10, 10, 20, 7], [13, 13, 14, 900, 49_000]
    compiled = nk.compile(function)
    for _ in range(2):
        assert_all_match(compiled(x.copy(), *starts), function(x.copy(), *starts), "result")
    assert "live" in compiled.explain()
