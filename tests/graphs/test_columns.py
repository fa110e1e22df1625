"""Loops over a matrix's columns, and updates that broadcast a row or a column of their target."""

import numpy as np
import pytest
from support.data import whole_numbers
from support.graphs import assert_all_match, check_compiled, on

import numkern as nk

TALL = whole_numbers((2100, 9))


def eliminate(q):
    for k in range(q.shape[1]):
        for j in range(k + 1, q.shape[1]):
            q[:, j] = (q[:, j] - q[:, k] @ q[:, j] % 3 * q[:, k]) % 5
    return q


def test_a_result_is_worked_on_in_column_order_and_returned_in_row_order(device):
    graph = check_compiled(lambda a: eliminate(a.copy()), device, TALL)
    assert graph(*on(device, [TALL])).numpy().flags.c_contiguous
    # In row order, the second column would start at the second element.
    assert f"@{len(TALL)}" in str(graph)


def test_an_argument_is_copied_only_if_it_is_not_written(device):
    def gram(a):
        return [a[:, i] @ a[:, j] for i in range(9) for j in range(i)]

    assert f"@{len(TALL)}" in str(check_compiled(gram, device, TALL))
    assert f"@{len(TALL)}" not in str(check_compiled(eliminate, device, TALL))


@pytest.mark.parametrize(
    "use",
    [
        lambda q: q[::-1, ::-2] + 1,
        lambda q: q[5:900:3, 2:].sum(axis=0),
        lambda q: q.T @ q,
        lambda q: q.reshape(-1)[4:4000] * 2,
        lambda q: q.reshape(-1, 3, 3)[:, 1] - 1,
        lambda q: q.reshape(-1, 18)[:, 7:12] - 1,
        lambda q: np.diagonal(q) + np.diagonal(q[:, ::-1]),
        lambda q: q.view(np.int32)[:, 1] + 1,
        lambda q: q[np.array([5, 1]), 2],
        lambda q: np.cumsum(q, axis=1),
    ],
)
def test_other_uses_of_the_matrix_see_the_same_elements(cpu, use):
    def function(a):
        q = np.zeros(a.shape, a.dtype)
        q[:, 1:] = a[:, 1:]
        return use(eliminate(q))

    check_compiled(function, cpu, TALL)


def test_products_take_slices_of_a_matrix_in_column_order(device):
    def function(a):
        q = eliminate(a.copy())
        np.matmul(q[1:40:2, :4], q[100:108:2, ::3], out=q[200:240:2, ::4])
        return q, q[::2].T @ q[1::2, ::2]

    assert f"@{len(TALL)}" in str(check_compiled(function, device, TALL))


def shortest_paths(d):
    for k in range(3):
        np.minimum(d, d[:, k, None] + d[k], out=d)


def rank_one_updates(a):
    for k in range(3):
        a[k + 1 :, k + 1 :] -= 2 * np.outer(a[k + 1 :, k], a[k, k + 1 :]) % 3


@pytest.mark.parametrize("function", [shortest_paths, rank_one_updates])
def test_an_update_by_its_own_row_and_column_needs_no_temporary(device, function):
    square = whole_numbers((730, 730))
    graph = check_compiled(function, device, square)
    temporaries = [line for line in str(graph).splitlines() if line.startswith("  t")]
    assert all("[1, " in line or ", 1]" in line for line in temporaries), graph

    def live(a):
        if a[0, 0] < np.inf:
            function(a)

    expected, placed = square.copy(), on(device, square)
    function(expected)
    nk.compile(live)(placed)
    assert_all_match(placed, expected, "the live call's argument")
