"""The lines of numpy_lines.py that index, accumulate and sort."""

SELECTING = """
np.take_along_axis(t, np.argsort(t, 1, stable=True), 1), np.take_along_axis(a, k, None)
np.take_along_axis(a, k[None], -1), np.take_along_axis(a[:1], k[:, None], 1)
np.take(a, k * 9, mode="wrap"), np.take(v, i, mode="clip"), np.take(a, [5, -9], 0, None, "clip")
np.compress([0, 1, 1], a, 0), np.compress([True], a), np.extract([[1, 0], [0, 1]], a)
np.choose(c, [a, b]), np.choose(k % 2, [1, 2.5]), np.choose(k, [a.T, 7, k], mode="wrap")
np.choose(k[:, None], a, mode="clip"), np.choose(c, [i, 3]), np.choose(c.sum() % 2, v)
np.select([c, a > 0], [a, v]), np.select([c], [i], -1), np.select([c, ~c], [1, 2.5], s)
np.delete(a, 1), np.delete(a, [0, -1, 0], 1), np.delete(t, np.s_[1:3], 1), np.delete(v, [])
np.delete(v, np.s_[::2]), np.delete(v, [True, False, False, True]), np.delete(a, k[2], 1)
np.insert(a, 1, 9), np.insert(a, -1, [7, 8, 9], 1), np.insert(a, [1], [[7], [8], [9]], 1)
np.insert(v, k, [7, 8, 9]), np.insert(a, [3, 0, 3], v, 0), np.insert(v, np.s_[::2], 0.5)
np.insert(a, k[0], b[:2], 0), np.insert(e, [0, 0], 1, 1), np.insert(v, [], 1)
np.repeat(v, [1, 0, 3, 2]), np.repeat(a, [2], 0), np.repeat(t, [0, 0], 0), np.repeat(e, [], 1)
np.ravel_multi_index((k % 3, 1), (3, 4))
np.ravel_multi_index([k, k], (2, 2), ("wrap", "clip"), "F")
np.unravel_index(k % 24, (2, 3, 4)), np.unravel_index(np.argmax(a), a.shape, order="F")
np.diagonal(a), np.diagonal(t, 1, 2, 0), np.diagonal(a, -7), np.linalg.diagonal(t, offset=-1)
np.lib.stride_tricks.sliding_window_view(a, (2, 3))
np.lib.stride_tricks.sliding_window_view(t, 2, 1)
a.view("int32"), i.view(np.uint8), a.view(np.int16), s.view("u4"), a.view().fill(1), a
a.flat[5], a.T.flat[-2], a.flat[1::3], t.T.flat[k], t.T.flat[[[1], [-1]]], t.T.flat[4:6]
len(t.flat), list(a.T.flat), a.T.flat.copy(), a.flat > 0, a.flat[...].fill(0), a
a.compress([1, 0, 1], axis=1), a.diagonal(offset=1), a.put(indices=k, values=9), a
"""

ASSIGNING = """
np.put(a, k, [7, 8]), np.put(t.T, k * 9, v, "wrap"), np.put(v, 9, 1.5, mode="clip"), a, t, v
np.put_along_axis(t, np.argmax(t, 1, keepdims=True), 9, 1), t
np.put_along_axis(b, k[None], s, 1), b
np.putmask(a, c, [7, 8, 9, 6, 5]), np.putmask(b.T, c, 0), np.putmask(o, c, i), a, b, o
np.fill_diagonal(a, [7, 8]), np.fill_diagonal(t.reshape(8, 3), v, True), a, t
np.fill_diagonal(t[:, :2, :2], 9), np.fill_diagonal(m, m[0]), t, m
np.place(a, c, [7, 8, 9]), np.place(b.T, c, 1), np.place(o, c, b), a, b, o
"""

ACCUMULATING = """
np.cumprod(a), np.cumprod(i, 1), np.cumulative_prod(v, include_initial=True), np.cumprod(v, out=w)
np.multiply.accumulate(a, 1), np.maximum.accumulate(i), np.minimum.accumulate(n[::-1], out=w)
np.logical_or.accumulate(c, 1), np.logical_and.accumulate(a)
np.add.at(v, k, 1), np.subtract.at(a, (k, k), s), np.multiply.at(t, np.s_[:, k], 2), v, a, t
np.maximum.at(a, [0, 0], b[:2]), np.minimum.at(i, ..., 3), np.divide.at(o, k, 2), a, i, o
np.logical_or.at(c, k, v), np.logical_and.at(c, (0, [1, 1]), [1, 0]), np.add.at(b, 1, w), c, b
np.add.reduceat(a, [0, 2, 1, 1], 1), np.maximum.reduceat(i, k % 3), np.add.reduceat(c, [0, 1])
np.multiply.reduceat(v, [1], dtype="f8"), np.logical_or.reduceat(a, [0, 2], axis=-1)
"""

SORTING = """
np.sort(a), np.sort(t, 0), np.sort(i, None), np.sort(n, kind="stable"), np.sort(c), np.sort(e)
np.argsort(a, stable=True), np.argsort(t, None, "stable"), np.argsort(s), a.T.sort(), a
np.partition(a, 1)[:, 1], np.partition(t, [0, -1], 1)[:, ::3], np.partition(i, k, None)[2]
np.take(v, np.argpartition(v, 2)[2]), m.partition(0, axis=0), m[0]
np.lexsort((a, c)), np.lexsort(t, 0), np.lexsort((i[0], v)), np.lexsort(v)
np.searchsorted(np.sort(v), a), np.searchsorted(n, 2, "right", np.argsort(n))
np.isin(a, v), np.isin(a, b[:, 1:] * 2, invert=True), np.isin(i, range(-40, 40)), np.isin(s, [])
"""

# The shapes of these results depend on the values, so no trace holds them.
READING_VALUES = """
np.nonzero(a), np.flatnonzero(c.T), np.argwhere(t > 1), np.argwhere(s), np.where(c), np.nonzero(e)
np.compress(c[0], a, 1), np.compress(v > 0, n), np.extract(c, a.T), a.T.flat[c.ravel()]
np.delete(v, k), np.delete(a, c[0], 1), np.insert(v, c[0], 9), np.repeat(a, k % 3, 0)
v.repeat(k[0]), v.repeat(k[[0] * 4] * 9)
np.bincount(k % 3), np.bincount(c[0], v, 4), np.bincount(k[:0], minlength=2)
np.unique(a), np.unique(i, True, True, True), np.unique(c, True, True, True, 1), np.unique(e)
np.sort(np.unique_values(a)), np.unique_counts(a), np.unique_inverse(t), np.unique_all(c)
np.intersect1d(a, v), np.intersect1d(a, b, return_indices=True), np.union1d(i, v)
np.setdiff1d(a, v), np.setdiff1d(n, [2], True), np.setxor1d(a, u), np.setxor1d(e, e)
np.may_share_memory(a[:, 0], a[:, 1]), np.shares_memory(a[:, 0], a[:, 1]), np.shares_memory(a, a.T)
""".strip().splitlines()

INDEXING = "\n".join(group.strip() for group in (SELECTING, ASSIGNING, ACCUMULATING, SORTING))
