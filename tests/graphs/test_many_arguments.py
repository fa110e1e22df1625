"""Functions of many arguments or results, of which some are never used."""

import numpy as np
import pytest
from support.compare import assert_same
from support.data import whole_numbers
from support.graphs import assert_all_match, on
from support.layouts import put

import numkern as nk


def test_thousands_of_arguments_that_are_written(device):
    def function(arrays):
        for x in arrays:
            x += 1

    values = [np.full(3, i, np.float32) for i in range(2000)]
    arrays = on(device, values)
    nk.compile(function)(arrays)
    assert_all_match(arrays, [x + 1 for x in values], "argument")


def test_thousands_of_results(device):
    def function(x):
        return [x + i for i in range(2000)]

    x = whole_numbers(3)
    assert_all_match(nk.compile(function)(put(x, device)), function(x), "result")


@pytest.mark.parametrize("order", ["C", "F"])
def test_an_argument_that_nothing_reads_is_neither_uploaded_nor_copied(device, order):
    def function(x, unused, dead):
        dead.sum()
        return x + 1

    x, large = whole_numbers(5), np.ones((512, 512), np.float32)
    graph = nk.trace(nk.compile(function, device=device), x, large, large.copy())
    with nk.profile() as profile:
        result = graph(x, large.copy(order), large.copy(order))
    assert_same(result, x + 1)
    assert sum(row.bytes for row in profile.rows) < 1000


def test_arguments_may_overlap_where_neither_is_written(device):
    def function(out, a, b, unused):
        out[...] = a - b[::-1]

    x = whole_numbers(9)
    graph = nk.trace(function, *(put(x[:8], device) for _ in range(4)))
    out, shared = put(x[:8], device), put(x, device)
    graph(out, shared[1:], shared[:-1], out)
    assert_same(out, x[1:] - x[:-1][::-1])


@pytest.mark.parametrize("position", range(1, 6))
@pytest.mark.parametrize("is_below", [True, False])
def test_a_written_argument_may_overlap_no_other(device, position, is_below):
    def function(*arrays):
        arrays[0][...] = sum(arrays[2:])
        arrays[1][...] = 7

    x = whole_numbers(5)
    arrays = [put(x[:4], device) for _ in range(6)]
    graph = nk.trace(function, *arrays)
    shared = put(x, device)
    arrays[0], arrays[position] = (shared[:-1], shared[1:])[:: 1 if is_below else -1]
    with pytest.raises(ValueError, match="overlap and one is written"):
        graph(*arrays)
    assert_same(shared, x)
