"""Integer arrays and masks in compiled functions, whose passes must respect partial writes."""

import numpy as np
from support.data import whole_numbers
from support.layouts import put
from support.twins import as_plain, calls, summaries

import numkern as nk

X = whole_numbers((40, 70))
ROWS, COLUMNS = np.array([3, -1, 3, 0, 17]), np.array([5, 69, 6, -70, 1])


def pairs(x, rows, columns):
    p = x * 2
    before = p + 1
    p[rows, columns] -= 1
    after = p + 1
    x[rows] = after[rows + 1]
    return before, after, x[:, columns][rows[:, None], [0, 4]]


def into_fresh_arrays(x, rows):
    a, b = np.zeros_like(x), np.zeros_like(x)
    a[rows] = x[0]
    b[rows] = x[1]
    b[rows[:2], 3:9] = 5
    return a + b, a.sum(0)


def same_value_through_masks(x):
    x[x > 1] = 0
    x[:, x[0] < 0] = 4
    x[x[:, 0] > 0] = x[5] * 2
    return x * 2


def constant_mask(x):
    kept = np.arange(70) % 3 == 0
    x[0, kept] = x[1, kept] + 1
    return x[:, kept]


def scalar_indices(x):
    row, column = np.argmax(x[:, 0]), np.argmin(x[0])
    x[row, column] = x[row - 1, column] + 5
    x[row] = x[row - 1] * 2
    return x.sum(1)


def masks(x):
    x[x > 0] *= 2
    x[x[:, 0] < 0, 2:5] += 1
    return x[x < 0], x[x[:, 1] > 0].sum(0)


test_pairs = as_plain("replayed")(calls(pairs, X, ROWS, COLUMNS))
test_into_fresh_arrays = as_plain("replayed")(calls(into_fresh_arrays, X, ROWS))
test_same_value_through_masks = as_plain("replayed")(calls(same_value_through_masks, X))
test_constant_mask = as_plain("replayed")(calls(constant_mask, X))
test_scalar_indices = as_plain("replayed")(calls(scalar_indices, X))
test_masks = as_plain("live")(calls(masks, X))


def test_a_cache_row_is_written_from_one_trace(device):
    @nk.compile(strict=True)
    def store(cache, position, k):
        cache[position] = k

    expected = np.zeros((4096, 8, 16), np.float32)
    cache = put(expected, device)
    for position in (5, 0, -1, 4000):
        expected[position] = k = whole_numbers((8, 16), seed=position + 1)
        with nk.profile() as profile:
            store(cache, put(np.array(position), device), put(k, device))
    assert cache.tolist() == expected.tolist()
    assert summaries(store) == [("replayed", 1, 1)]
    assert sum(row.bytes for row in profile.rows) < 4 * k.nbytes
