"""Lines of NumPy code that use every function. NumPy's own answer to each is the oracle."""

import numpy as np
import scipy.special

import numkern as nk

from .assorted_lines import ASSORTED, ASSORTED_READING_VALUES
from .compare import assert_close, assert_form, assert_same
from .data import uniform, whole_numbers
from .indexing_lines import INDEXING, READING_VALUES

OPERANDS = {
    "a": whole_numbers((3, 4)),
    "b": whole_numbers((3, 4), seed=1),
    "m": whole_numbers((4, 4), seed=2),
    "t": whole_numbers((2, 4, 3), seed=3),
    "v": whole_numbers(4, seed=4),
    "s": np.array(2, np.float32),
    "e": np.zeros((3, 0), np.float32),
    "i": 37 * whole_numbers((3, 4), "int8"),
    "k": np.array([2, 0, -1]),
    "c": whole_numbers((3, 4), seed=5) > 0,
    "u": uniform(0.1, 9, (3, 4)),
    "n": np.array([np.nan, np.inf, -np.inf, 2], np.float32),
    "g": np.array([[1, np.nan, 3, -2], [np.nan, 5, 2, 2], [4, 0, np.nan, 1]], np.float32),
    "o": np.full((3, 4), 7, np.float32),
    "w": np.full(4, 7, np.float64),
}

UFUNC_CALLS = """
np.absolute(a), np.true_divide(a, 2), np.mod(a, b), np.power(a, 2), np.invert(i)
np.add(a, [1, 2, 3, 4]), np.add(i, 2), np.add(i, np.int16(2))
np.float32(2) * a, np.float64(2) - a, np.float32(1) < a, np.int8(1) == i
np.add(a, b, o) is o, o
np.multiply(a[:, :1], v, out=(o,))
np.add(i, i, dtype=np.int32), np.sqrt(np.abs(i), dtype="float32"), np.add(a, 1, dtype=float)
np.multiply(i, 0.5, out=i, casting="unsafe")
np.less(a, b, dtype=bool), np.add(a, b, order="K", subok=True, where=True)
np.divide(a, b, out=o, where=c), np.add(v, 1, out=w, where=[True, False, True, False])
np.divmod(a, b), np.rint(i), np.fabs(i), np.positive(i), np.float_power(i, 1).dtype
np.modf(u), np.frexp(u), np.frexp(s), np.divmod(i, 7), np.i0(a), np.i0(i // 37), np.sinc(u / 10)
np.divmod(a, b, out=(o, a)), np.modf(u, out=(None, m[:3])), np.frexp(v, out=(w, None)), m, w
np.modf(u, out=(a, b), where=c), np.divmod(i, 5, dtype=np.int32), np.frexp(b, out=(o, i))
np.left_shift(i, 2), np.right_shift(i, c), i << 1, 1 << k, c >> c, np.ldexp(a, c, out=o, where=c)
np.add.outer(v, a), np.less.outer(v, [0, 1]), np.multiply.outer(2, v)
np.add.reduce(t), np.add.reduce(i, None), np.multiply.reduce(a, 1, keepdims=True)
np.maximum.reduce(t, (0, 2)), np.minimum.reduce(a, out=w), np.maximum.reduce(a, dtype=None)
np.logical_and.reduce(c), np.logical_or.reduce(c, axis=1), np.logaddexp.reduce(a)
np.matmul(a, m), np.matmul(a, m, out=o), np.matmul(i, m.astype("int8"), dtype="int32")
np.conjugate(a), np.exp2(a), np.deg2rad(a), np.radians(i), np.rad2deg(a), np.degrees(a)
np.fmax(n, v), np.fmin(n, 1), np.heaviside(a, 0.5), np.logaddexp(u, 1)
np.fmax(a, b, out=o, where=c), np.add(v, 1, out=o, dtype=np.float32)
np.log(u, dtype=np.float64), np.log(u, out=o, where=c), np.exp(i // 37, dtype=np.float32)
np.vecdot(a, b), np.vecdot(a, b, axis=0), np.linalg.vecdot(a, v)
"""

ELEMENTWISE = """
np.where(c, a, 0), np.where(c, 1, 2.5), np.where([True], a, b)
np.clip(a, -1, 2), np.clip(a, None, b), np.clip(a, max=1), np.clip(a, a_min=0, a_max=1, out=o)
np.round(u), np.around(u, 1), np.round(i, 2), np.round(i, -1), np.round(u * 100, decimals=-2)
np.fix(-u), np.real(a), np.imag(a), np.angle(a), np.isposinf(n), np.isneginf(n)
np.nan_to_num(n), np.nan_to_num(n, nan=1, posinf=2, neginf=3), np.nan_to_num(i)
np.nan_to_num(n, copy=False) is n, n
np.iscomplex(a), np.isreal(a), np.real_if_close(a), np.sort_complex(a).real
np.isclose(n, n), np.isclose(n, n, equal_nan=True), np.isclose(a, 2.1, 0.1), np.isclose(i, i[0])
np.allclose(a, a + 1e-7), np.allclose(a, b), np.allclose(a, b, atol=6)
np.array_equal(a, a), np.array_equal(a, b), np.array_equal(a, v), np.array_equal(n, n, True)
np.diff(a), np.diff(t, 2, axis=1), np.diff(c), np.diff(v, 0), np.diff(v, 9)
np.diff(a, prepend=0), np.diff(a, axis=0, prepend=b, append=[[1, 2, 3, 4]])
"""

REDUCTIONS = """
np.sum(a), np.sum(t, (0, 2), keepdims=True), np.sum(i, 0, np.int8), np.sum(c), np.prod(a, 1)
np.sum(a, 1, initial=5), np.sum(a, where=c), np.prod(a, 0, initial=2, where=c[0])
np.max(a), np.amax(a, 1), np.min(t, -1, None, True), np.amin(i), np.ptp(a, 0)
np.max(a, 1, initial=2), np.min(e, 1, initial=9), np.max(a, 0, where=c, initial=-9)
np.argmax(a), np.argmin(a, 1, keepdims=True), np.any(c, 0), np.all(a), np.all(c, where=c)
np.mean(a), np.mean(i, 0), np.mean(a, 1, np.float64, None, True)
np.var(a), np.std(a, 1, ddof=1), np.var(t, (0, 1), keepdims=True, correction=1)
np.var(a, dtype=np.float64), np.std(i, 0, np.float32), np.nansum(n[::3])
np.cumsum(a), np.cumsum(i, 1), np.cumsum(c, 0, np.int8), np.cumsum(v / 3 + 2**22, out=w)
np.cumulative_sum(a, axis=1, include_initial=True), np.add.accumulate(t), np.add.accumulate(a, 1)
np.count_nonzero(c), np.count_nonzero(a + 1, 1, keepdims=True)
np.linalg.norm(t), np.linalg.norm(i), np.linalg.norm(a, axis=1, keepdims=True)
[np.linalg.norm(v, p) for p in (0, 1, 2, 3, -1, np.inf, -np.inf)]
[np.linalg.norm(a, p) for p in ("fro", 1, -1, np.inf, -np.inf)]
np.linalg.norm(t, 1, (2, 0), True), np.linalg.norm(t, keepdims=True)
np.linalg.vector_norm(t, axis=(0, 2), ord=1), np.linalg.matrix_norm(t)
"""

STATISTICS = """
np.mean(a, 1, where=c), np.mean(i, where=c[0]), np.var(a, where=c, ddof=1), np.std(i, 1, where=c)
np.var(a, 1, mean=a[:, :1]), np.logaddexp.reduce(a, 1, initial=1, where=c)
np.logical_or.reduce(c, initial=True), np.logical_and.reduce(c, 1, initial=1, where=c)
np.nanmax(g, 1), np.nanmin(g), np.nanmin(g, 0, initial=1, where=c), np.nanmax(i), np.fmax.reduce(g)
np.nanargmax(g, 1), np.nanargmin(g, keepdims=True), np.nanprod(g, 0), np.fmin.reduce(g, 1)
np.nanmean(g, 1), np.nanvar(g, ddof=1), np.nanstd(g, 1), np.nancumsum(g), np.nancumprod(g, 1)
np.median(a), np.median(g, 0), np.nanmedian(g, 1, keepdims=True), np.median(i, 0, w)
np.quantile(t, 0.25, (0, 2)), np.percentile(a, [25, 50], 1), np.quantile(a, v * v / 16, 0)
np.nanquantile(g, 0.75, 1), np.nanpercentile(g, [0, 60], method="nearest", keepdims=True)
np.average(a, 0), np.average(a, 1, [1, 2, 3, 2], True), np.cov(a), np.corrcoef(u, u**2)
np.histogram(a, 3, (-2, 2)), np.histogram(a, [-3, 0, 1], weights=b), np.digitize(a, [2, 0.5, 0])
np.histogram2d(a[0], b[0], 2, [(-3, 3), (-4, 4)]), np.histogram_bin_edges(a, 4, (0, 1))
np.histogramdd(a.T, 2, [(-4, 4)] * 3, density=True)
np.gradient(a), np.gradient(i, [0, 1, 3, 4], axis=1, edge_order=2), np.trapezoid(a, v)
np.interp(u, [1, 3, 7], v[:3]), np.polyval(v, a), np.convolve(v, k), np.correlate(k, v, "same")
np.kron(a, v), np.cross(t, t[0, 1]), np.linalg.cross(a, b, axis=0)
"""

PRODUCTS = """
np.dot(a, m), np.dot(v, v), np.dot(a, v), np.dot(v, t), np.dot(a, t), np.dot(t, a)
np.dot(a, 2.0), np.dot(s, a), np.dot(a, [1, 2, 3, 4]), np.dot(a, m, out=o)
np.vdot(a, b), np.inner(a, m), np.inner(v, s), np.outer(a, v), np.linalg.outer(v, v)
np.tensordot(t, a.T), np.tensordot(t, a, ([2, 1], [0, 1])), np.tensordot(v, v, 0)
np.tensordot(e, e, (1, 1)), np.linalg.tensordot(a, m, axes=1), np.linalg.matmul(a, m)
"""

SHAPES = """
np.shape(t), np.ndim(t), np.size(t), np.size(t, -2), np.iscomplexobj(a), np.isrealobj(a)
np.result_type(i, a), np.result_type(i, 1), np.result_type(a, 1.0, "int32")
np.can_cast(i, np.int16), np.can_cast(a, np.int64, casting="same_kind"), np.result_type(i, float)
np.reshape(t, (6, -1)), np.reshape(t, (6, 4), order="F"), np.ravel(t), np.ravel(t, "F")
np.ravel(v[::2]).fill(0), np.ravel(a).fill(0), v, a
np.transpose(t), np.transpose(t, (1, 0, 2)), np.matrix_transpose(t), np.linalg.matrix_transpose(t)
np.swapaxes(t, 0, -1), np.moveaxis(t, 0, -1), np.moveaxis(t, (0, 1), (2, 0))
np.flip(t), np.flip(t, 1), np.flipud(a), np.fliplr(a), [np.rot90(a, k) for k in range(-1, 3)]
np.expand_dims(a, (0, 2)), np.squeeze(t[:1]), np.broadcast_to(v, (2, 4)), np.unstack(t, axis=1)
np.broadcast_arrays(a, v, 1), np.atleast_1d(s), np.atleast_2d(v, s), np.atleast_3d(s, v, a)
np.concatenate([a, b]), np.concatenate((a, i), 1), np.concatenate([a, v], None), np.concatenate(t)
np.concatenate([a[:1], b[1:]], out=o), np.concatenate([a, b], dtype="int8", casting="unsafe")
np.stack([a, b], -1), np.vstack([a, v]), np.hstack([a, b]), np.hstack([v, 1.0, [2, 3]])
np.dstack([a, b]), np.column_stack([v, m]), np.append(a, 1), np.append(a, b, 0)
np.take(a, k), np.take(a, [[1], [0]], axis=1), np.take(v, 2), np.take(b, k, 0, o)
np.repeat(a, 2), np.repeat(t, 3, axis=1), np.tile(v, 2), np.tile(a, (2, 1, 2)), np.tile(t, 0)
np.meshgrid(v, k), np.meshgrid(v, k, [1, 2], indexing="ij"), np.meshgrid(v, k, sparse=True)
np.linspace(s, 5, 4), np.linspace(v, a, 3, False, True, axis=1), np.linspace(k, 9, 1, dtype=int)
np.zeros_like(a), np.ones_like(a, np.int8), np.full_like(i, 2.5), np.full_like(a, v)
np.zeros_like(a, shape=5), np.ones_like(a, order="F").strides, np.empty_like(a.T).strides
np.copy(a.T).strides, np.copy(a.T, "C").strides, np.astype(a, np.int16), np.astype(a, "f4") is a
np.copyto(o, v), np.copyto(a, 0, where=c), np.copyto(i, b, "unsafe"), o, a, i
"""

REARRANGING = """
np.pad(a, 1), np.pad(a, (1, 2), "wrap"), np.pad(v, 2, constant_values=(8, 9))
np.roll(a, 1), np.roll(t, (1, -1), axis=(0, 2)), np.tril(a), np.triu(a, 1)
np.split(a, 2, 1), np.array_split(v, 3), np.array_split(v, 6), np.array_split(a, [1], axis=-1)
np.hsplit(a, 2), np.hsplit(v, [3]), np.vsplit(a, 3), np.dsplit(t, [1, 2])
[(np.diag(a, k), np.diag(a.T, k), np.diag(v, k), np.trace(i, k)) for k in (-5, -1, 0, 2, 4)]
np.trace(t), np.trace(t, 1, 2, 1, np.float64), np.linalg.trace(t), np.linalg.trace(i, offset=1)
"""

# Of lengths whose roots of unity are exact.
FOURIER = """
np.fft.fft(a), np.fft.ifft(a, 2, 0), np.fft.rfft(i, norm="ortho"), np.fft.irfft(a, 4, out=o)
np.fft.hfft(a, axis=0), np.fft.ihfft(v), np.fft.fft2(m), np.fft.ifft2(t, axes=(0, 1))
np.fft.rfft2(m), np.fft.irfft2(t), np.fft.fftn(m, norm="forward"), np.fft.ifftn(t, (2, 4), (2, 1))
np.fft.rfftn(m), np.fft.irfftn(t), np.fft.fftshift(t), np.fft.ifftshift(t, -1), np.fft.fftshift(e)
"""

# tests/linalg has the harder matrices, whose results agree only by norm.
FACTORIZATIONS = """
np.linalg.solve(np.diag(u[0]), v), np.linalg.inv(np.diag(u[0])), np.linalg.cholesky(np.diag(u[0]))
np.linalg.det(np.diag(u[0])), np.linalg.slogdet(np.diag(u[0])), np.linalg.matrix_power(m, 3)
np.abs(np.linalg.qr(np.diag(u[0])).R), np.linalg.svd(np.diag(u[0])).S, np.linalg.svdvals(u[:1])
np.linalg.eigh(np.diag(u[0])).eigenvalues, np.linalg.eigvalsh(np.diag(u[0]), "U")
np.linalg.pinv(u[:1]), np.linalg.matrix_rank(u), np.linalg.cond(np.diag(u[0]))
np.linalg.tensorsolve(np.diag(u[0]), v), np.linalg.tensorinv(np.diag(u[0]), 1)
np.linalg.multi_dot([a, m, v]), np.linalg.lstsq(u[:1], u[1, :1])
"""

METHODS = """
a.item(5), a.T.item(-2), a.item(1, 2), i.item((2, 0)), s.item(), s.item(0), v.tolist()
a.dot(m), a.cumsum(), a.cumsum(1)
a.clip(0), a.clip(max=1), u.round(1), a.take(k, axis=1), a.repeat(2, 0)
t.flatten(), t.flatten("F"), t.ravel("F"), t[:1].squeeze(0), t.swapaxes(0, 1)
v.flatten().fill(0), a.fill(3), v, a
a.max(initial=9), e.min(1, None, True, 0), a.sum(where=c), a.sum(0, np.float64, w, False, 1, c)
t.reshape(-1, order="F"), t.reshape(4, 6, order="F"), t.reshape((6, 4), copy=True), t.trace(1)
a.T.copy("C").strides, a.astype(int, "F").strides, a.T.astype(int, order="C", copy=False).strides
i.astype(np.int16, "K", "safe", True, False), a.take(indices=k), a.dot(b=m)
a.var(ddof=1), a.std(0, ddof=1, keepdims=True), i.itemsize, a.tolist()
"""
if hasattr(np, "matvec"):
    PRODUCTS += "np.matvec(a, v), np.vecmat(v, t), np.matvec(m, v, out=w)"

LINES = [
    line
    for group in (UFUNC_CALLS, ELEMENTWISE, REDUCTIONS, PRODUCTS, SHAPES, REARRANGING, METHODS)
    for line in group.strip().splitlines()
]
LINES += FOURIER.strip().splitlines()
LINES += FACTORIZATIONS.strip().splitlines()
LINES += STATISTICS.strip().splitlines()
LINES += INDEXING.splitlines() + READING_VALUES
LINES += ASSORTED.splitlines() + ASSORTED_READING_VALUES


# With `out` as their only option, the `nk` names and the methods keep the rules of release 0.1:
# `out` has the result's shape, and does not widen the arithmetic.
ONLY_AS_NUMPY_SPELLS_THEM = [
    "np.add(v, 1, out=o), np.negative(2.0, out=w)",
    "np.sum(a / 3 + 2**22, 0, out=w)",
    "np.mean(a, 0, out=w)",
]


def evaluate(line, place, namespace=np):
    names = {name: place(x) for name, x in OPERANDS.items()}
    return eval(line, {"np": namespace, "scipy": scipy, **names})


def assert_alike(got, expected, device, what):
    if isinstance(expected, tuple | list):
        assert type(got) is type(expected), what
        for position, pair in enumerate(zip(got, expected, strict=True)):
            assert_alike(*pair, device, f"{what}[{position}]")
    elif isinstance(got, nk.Array):
        assert got.device.kind == device, what
        expected = np.asarray(expected)
        assert_form(got, expected.shape, expected.dtype, what)
        if expected.dtype.kind == "f":
            assert_close(got, expected, rtol=16 * np.finfo(expected.dtype).eps, what=what)
        else:
            assert_same(got, expected, what)
    else:
        assert not isinstance(expected, np.ndarray | np.generic), f"{what} left the device"
        assert got == expected, what
