"""NumPy's spellings on nk.Array. Each line runs on NumPy arrays too, and that is the oracle."""

import numpy as np
import pytest
import scipy.special
from support.compare import assert_close, assert_form, assert_same
from support.data import edge_values, uniform, whole_numbers
from support.layouts import fetch, put

import numkern as nk
from numkern._dispatch import formulas, ufuncs
from numkern._dispatch.registry import COUNTERPARTS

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
    "o": np.full((3, 4), 7, np.float32),
    "w": np.full(4, 7, np.float64),
}

UFUNC_CALLS = """
np.absolute(a), np.true_divide(a, 2), np.mod(a, b), np.power(a, 2), np.invert(i)
np.add(a, [1, 2, 3, 4]), np.add(i, 2), np.add(i, np.int16(2))
np.float32(2) * a, np.float64(2) - a, np.float32(1) < a, np.int8(1) == i
np.add(a, b, o) is o, o
np.add(v, 1, out=o), np.negative(2.0, out=w)
np.multiply(a[:, :1], v, out=(o,))
np.add(i, i, dtype=np.int32), np.sqrt(np.abs(i), dtype="float32"), np.add(a, 1, dtype=float)
np.multiply(i, 0.5, out=i, casting="unsafe")
np.less(a, b, dtype=bool), np.add(a, b, order="K", subok=True, where=True)
np.divide(a, b, out=o, where=c), np.add(v, 1, out=w, where=[True, False, True, False])
np.divmod(a, b), np.rint(i), np.fabs(i), np.positive(i), np.float_power(i, 1).dtype
np.add.outer(v, a), np.less.outer(v, [0, 1]), np.multiply.outer(2, v)
np.add.reduce(t), np.add.reduce(i, None), np.multiply.reduce(a, 1, keepdims=True)
np.maximum.reduce(t, (0, 2)), np.minimum.reduce(a, out=w), np.maximum.reduce(a, dtype=None)
np.logical_and.reduce(c), np.logical_or.reduce(c, axis=1), np.logaddexp.reduce(a)
np.matmul(a, m), np.matmul(a, m, out=o), np.matmul(i, m.astype("int8"), dtype="int32")
np.vecdot(a, b), np.vecdot(a, b, axis=0), np.linalg.vecdot(a, v)
"""

ELEMENTWISE = """
np.where(c, a, 0), np.where(c, 1, 2.5), np.where([True], a, b)
np.clip(a, -1, 2), np.clip(a, None, b), np.clip(a, max=1), np.clip(a, a_min=0, a_max=1, out=o)
np.round(u), np.around(u, 1), np.round(i, 2), np.round(i, -1), np.round(u * 100, decimals=-2)
np.fix(-u), np.real(a), np.isposinf(n), np.isneginf(n)
np.nan_to_num(n), np.nan_to_num(n, nan=1, posinf=2, neginf=3), np.nan_to_num(i)
np.nan_to_num(n, copy=False) is n, n
np.isclose(n, n), np.isclose(n, n, equal_nan=True), np.isclose(a, 2.1, 0.1), np.isclose(i, i[0])
np.allclose(a, a + 1e-7), np.allclose(a, b), np.allclose(a, b, atol=6)
np.array_equal(a, a), np.array_equal(a, b), np.array_equal(a, v), np.array_equal(n, n, True)
np.diff(a), np.diff(t, 2, axis=1), np.diff(c), np.diff(v, 0), np.diff(v, 9)
np.diff(a, prepend=0), np.diff(a, axis=0, prepend=b, append=[[1, 2, 3, 4]])
"""

REDUCTIONS = """
np.sum(a), np.sum(t, (0, 2), keepdims=True), np.sum(i, 0, np.int8), np.sum(c), np.prod(a, 1)
np.sum(a / 3 + 2**22, 0, out=w)
np.sum(a, 1, initial=5), np.sum(a, where=c), np.prod(a, 0, initial=2, where=c[0])
np.max(a), np.amax(a, 1), np.min(t, -1, None, True), np.amin(i), np.ptp(a, 0)
np.max(a, 1, initial=2), np.min(e, 1, initial=9), np.max(a, 0, where=c, initial=-9)
np.argmax(a), np.argmin(a, 1, keepdims=True), np.any(c, 0), np.all(a), np.all(c, where=c)
np.mean(a), np.mean(i, 0), np.mean(a, 1, np.float64, None, True), np.mean(a, 0, out=w)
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
np.trace(t), np.trace(t, 1, 2, 1, np.float64)
"""

METHODS = """
a.dot(m), a.cumsum(), a.cumsum(1)
a.clip(0), a.clip(max=1), u.round(1), a.take(k, axis=1), a.repeat(2, 0)
t.flatten(), t.flatten("F"), t.ravel("F"), t[:1].squeeze(0), t.swapaxes(0, 1)
v.flatten().fill(0), a.fill(3), v, a
a.var(ddof=1), a.std(0, ddof=1, keepdims=True), i.itemsize, a.tolist()
"""

LINES = [
    line
    for group in (UFUNC_CALLS, ELEMENTWISE, REDUCTIONS, PRODUCTS, SHAPES, REARRANGING, METHODS)
    for line in group.strip().splitlines()
]


def evaluate(line, place):
    names = {name: place(x) for name, x in OPERANDS.items()}
    return eval(line, {"np": np, "scipy": scipy, **names})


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


@pytest.mark.parametrize("line", LINES)
def test_as_numpy(device, line):
    assert_alike(
        evaluate(line, lambda x: put(x, device)), evaluate(line, np.copy), device, "result"
    )


def test_every_function_has_a_line():
    untested = {f.__name__ for f in COUNTERPARTS if f".{f.__name__}(" not in "".join(LINES)}
    assert not untested


@pytest.mark.parametrize("ufunc", ufuncs.DIRECT, ids=lambda f: f.__name__)
def test_ufunc_reaches_its_namesake(cpu, ufunc):
    for dtype in ("int16",) if "f" not in "".join(ufunc.types) else ("float32", "uint8"):
        x = [uniform(0.1, 3, 9, dtype, seed) + (dtype != "float32") for seed in range(ufunc.nin)]
        with np.errstate(all="ignore"):
            assert_alike(ufunc(*(put(y, cpu) for y in x)), ufunc(*x), cpu, ufunc.__name__)


FORMULAS = [*formulas.NUMPY, *(getattr(scipy.special, name) for name in formulas.SCIPY)]


@pytest.mark.parametrize("ufunc", FORMULAS, ids=lambda f: f.__name__)
def test_formula_at_the_edges(device, ufunc):
    for dtype in ("float32", "float16", "float64", "int8") if device == "cpu" else ("float32",):
        values = edge_values(dtype)
        if device == "wgpu":
            # Subnormals may flush to zero.
            values = values[(values == 0) | ~(np.abs(values) < 1e-30)]
        x = np.meshgrid(*[values] * ufunc.nin)
        got = ufunc(*(put(y, device) for y in x))
        with np.errstate(all="ignore"):
            expected = ufunc(*x)
        info = np.finfo(expected.dtype if expected.dtype.kind == "f" else float)
        assert got.dtype == expected.dtype
        # logaddexp cancels near 0, in NumPy too.
        atol = 4 * info.eps if ufunc is np.logaddexp else info.tiny
        assert_close(got, expected, rtol=16 * info.eps, atol=atol, what=f"{ufunc} of {dtype}")


WITHOUT_A_KERNEL = [
    ("np.sort(a)", "numpy.sort"),
    ("np.linalg.inv(m)", "numpy.linalg.inv"),
    ("np.cbrt(a)", "numpy.cbrt"),
    ("scipy.special.erfc(a)", "scipy.special.erfc"),
    ("np.add.at(a, [0], 1)", "numpy.add.at"),
    ("np.subtract.reduce(a)", "numpy.subtract.reduce"),
    ("np.maximum.reduce(a, dtype=int)", "dtype="),
    ("np.where(c)", "numpy.where"),
    ("np.add(a, b, where=c)", "where="),
    ("np.add(a, b, order='F')", "order='F'"),
    ("np.add(a, b, signature='ff->f')", "signature="),
    ("np.divmod(a, b, out=(o, a))", "out="),
    ("np.matmul(m, m, axes=[(1, 0)] * 3)", "axes="),
    ("np.mean(a, where=c)", "where="),
    ("np.var(a, mean=s)", "mean="),
    ("np.take(a, k, mode='wrap')", "mode='wrap'"),
    ("np.pad(a, 1, 'mean')", "mode='mean'"),
    ("np.pad(a, 1, 'reflect', reflect_type='odd')", "reflect_type='odd'"),
    ("np.multiply.accumulate(a)", "numpy.multiply.accumulate"),
    ("np.split(a, k)", "numpy.split"),
    ("np.reshape(a, 12, order='A')", "order='A'"),
    ("np.repeat(v, [1, 2, 1, 2])", "numpy.repeat"),
    ("np.linalg.norm(m, 2)", "ord=2"),
]
WRONG_IN_NUMPY_TOO = [
    ("np.add(a, b, out=o, where=a)", "where="),
    ("np.add(a, b, dtype=int)", "int64"),
    ("np.add(a, i, casting='no')", "'no'"),
    ("np.copyto(i, a)", "same_kind"),
    ("np.copyto(i, 0.5)", "same_kind"),
    ("np.concatenate([a, b], dtype=int)", "same_kind"),
]


@pytest.mark.parametrize(("line", "named"), WITHOUT_A_KERNEL + WRONG_IN_NUMPY_TOO)
def test_the_rest_is_refused_by_name(gpu, line, named):
    with pytest.raises(TypeError, match=named):
        evaluate(line, lambda x: put(x, gpu))


@pytest.mark.parametrize(("line", "named"), WRONG_IN_NUMPY_TOO)
def test_what_numpy_refuses_is_refused_on_the_cpu(cpu, line, named):
    with pytest.raises(TypeError):
        evaluate(line, np.copy)
    with pytest.raises(TypeError, match=named):
        evaluate(line, lambda x: put(x, cpu))


@pytest.mark.filterwarnings("ignore:'where' used without 'out'")
@pytest.mark.parametrize("line", [line for line, _ in WITHOUT_A_KERNEL])
def test_the_rest_runs_in_numpy_on_the_cpu(cpu, line):
    # Without out=, the elements that where= leaves out are undefined.
    line = f"np.where(c, {line}, 0)" if line == "np.add(a, b, where=c)" else line
    with_operands = f"{line}, a, o"
    got = evaluate(with_operands, lambda x: put(x, cpu))
    assert_alike(got, evaluate(with_operands, np.copy), cpu, "result")


@pytest.mark.parametrize(
    "line",
    [
        "np.add(a[None], 1, out=o)",
        "np.add(a, 1, out=w)",
        "np.clip(a, 0, 1, max=2)",
        "np.max(a, where=c)",
        "np.sum(v, where=c)",
        "np.var(a, ddof=1, correction=1)",
        "np.tensordot(a, t, ([0, 1], [1, 2]))",
        "np.linalg.norm(t, 1)",
        "np.linalg.norm(v, 'fro')",
        "np.moveaxis(t, (0, 1), 0)",
        "np.diff(a, -1)",
        "np.diff(s)",
        "a.fill(v)",
    ],
)
def test_bad_arguments_are_value_errors_as_in_numpy(cpu, line):
    for place in (np.copy, lambda x: put(x, cpu)):
        with pytest.raises(ValueError):  # noqa: PT011
            evaluate(line, place)


def test_numpy_array_on_the_left(cpu):
    a, m, v = (OPERANDS[name] for name in "amv")
    assert_alike(a + put(v, cpu), a + v, cpu, "sum")
    for start in (a, v):
        target = same = start.copy()
        target += put(v, cpu)
        target @= put(m, cpu)
        assert target is same
        assert_same(target, (start + v) @ m)
    np.copyto(target, put(v, cpu), where=v > 0)
    assert_same(target, np.where(v > 0, v, (v + v) @ m))


def test_numpy_array_beside_a_gpu_array_is_refused(gpu):
    x, target = put(np.ones(3, np.float32), gpu), np.zeros(3, np.float32)
    for mix in (np.add, np.dot, np.copyto, lambda a, b: np.hstack([a, b]), np.ndarray.__iadd__):
        with pytest.raises(ValueError, match="cpu"):
            mix(target, x)
    assert not fetch(target).any()
