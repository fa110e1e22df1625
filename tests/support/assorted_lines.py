"""The lines of numpy_lines.py for einsum, polynomials, bits, grids and the editing of arrays."""

ASSORTED = """
np.einsum("ij,kj,k", a, m, v), np.einsum(t, [..., 0], k, [0]), np.einsum("ii->i", m)
np.einsum_path("ij,jk,k", a, m, v), np.common_type(a, i) is np.float64, np.min_scalar_type(i).name
np.polyadd(v, k), np.polysub(k, v), np.polyadd(s, [1, 2]), np.polysub(a, b)
np.polyder(v), np.polyder(k, 2), np.polyder(v, 0), np.polyder(v, 5), np.poly(v), np.poly(k)
np.polyint(v), np.polyint(k, 2, [1, 2]), np.polyint(v, 3, s), np.polyint(v, 0), np.poly(e[0])
np.vander(v), np.vander(k, 5, True), np.vander(i[0], 1), np.vander(v, 0), np.vander(e[0], 2)
np.block([[a, i], [m, m]]), np.block([v, 1, k]), np.block([[s]]), np.block(a), np.block([t, t])
np.block([[[v]], [[v]]]), np.block([[a[:, :1], b], [v, 9]]), np.block([e, c])
np.diagflat(a[:2, :2]), np.diagflat(k, -1), [np.rollaxis(t, 1, n) for n in range(-3, 4)]
np.resize(a, (5, 5)), np.resize(a.T, 3), np.resize(e, (2, 1)), np.resize(s, 2), np.resize(v, ())
np.resize(v, 4).fill(0), np.resize(s, 1).fill(0), np.resize(v, 9).fill(0), np.resize(v, 0), v, s
np.ediff1d(a), np.ediff1d(i, 9, [[1], [2]]), np.ediff1d(e, to_begin=s), np.ediff1d(s, v)
np.unwrap(a, period=4), np.unwrap(i, 0, 0, period=75), np.unwrap(k, period=4), np.unwrap(e)
np.unwrap(a, 5, period=2.0), np.unwrap(i[0]).round(), np.unwrap(g)
np.array_equiv(a, a), np.array_equiv(a, k), np.array_equiv(o, [7]), np.array_equiv(a, v)
np.packbits(c), np.packbits(i, 0), np.packbits(c, -1, "little"), np.packbits(c[0, 0])
np.packbits(np.tile(c, 6), 1), np.packbits(c[:0], 0), np.packbits(c[:, :0])
[np.unpackbits(i.view("u1"), 0, n) for n in (None, 0, 5, -3, 30)]
np.unpackbits(i.view("u1").T, bitorder="little"), np.unpackbits(i.view("u1")[0, 0], 0)
np.ix_(k, [1, 0]), np.ix_([], k[:2], range(2)), a[np.ix_(k, k)], np.diag_indices_from(m)
[(np.tril_indices_from(a, n), np.triu_indices_from(a.T, n)) for n in (-9, -2, 0, 1, 3, 9)]
np.tril_indices_from(e), np.triu_indices_from(e.T)
np.logspace(s, 5, 4), np.logspace(0, v.astype("f8"), 2, False, 2, "f8", 1)
np.logspace(1, s, 2, base=[2, 3])
np.apply_over_axes(np.sum, t, [0, -1]), np.apply_over_axes(np.flip, a, 1)
np.piecewise(a, [c, a > 1], [1, s, 3]), np.piecewise(v, c[0], [9]), np.piecewise(s, True, [5, 6])
i.astype("i4").byteswap(), i.byteswap(), k[0].byteswap(), k[::2].byteswap(True), k
k.getfield("i4"), a.T.getfield("u1", 3), k.getfield("i8").fill(1), a.setfield(0, "u1", 3), k, a
np.take(v, c), np.take(a, [True, False], 1), np.take(v, True), c.choose(a, b), c.choose(1, 2.5)
""".strip()

# These read values, so no trace holds them.
ASSORTED_READING_VALUES = """
np.abs(np.linalg.eig(np.diag(u[0]))[0]).max(), np.abs(np.linalg.eigvals(np.diag(u[0]))).min()
np.polymul(v, k), np.polymul(k[1:], [0, 0, 3]), np.polymul(k[1:2], v), np.min_scalar_type(k[2])
np.polydiv(v, [2, 1]), np.polydiv(k, v[:1] * 0 + 4), np.polydiv(k[:1], v), np.polydiv(k * 0, 1)
np.trim_zeros(np.pad(v, (1, 2))), np.trim_zeros(k[1:], "B"), np.trim_zeros(k * 0, "f")
np.ix_(c[0], k), np.ix_([True, False], k), np.trim_zeros(e[0]), np.trim_zeros(k[1:], "f")
np.geomspace(s, 16, 4), np.geomspace(v, v * 9, 3, False, "f4", 1), np.geomspace(-s, -8, 0)
np.piecewise(a, [a < 0, a > 9], [lambda x, y: x * y, None.__eq__, lambda x, y: -x], y=2)
np.apply_along_axis(lambda x, y: np.outer(x, x[:y]), 1, t, 2), np.apply_along_axis(np.sum, -1, v)
np.apply_along_axis(lambda x: [x[0], 1], 0, a), np.apply_along_axis(len, axis=0, arr=t)
np.array2string(a, precision=1), np.array_repr(i), np.array_str(s), a.T.tobytes("A"), i.tobytes()
""".strip().splitlines()
