"""NumPy's spellings on nk.Array. Each line runs on NumPy arrays too, and that is the oracle."""

import numpy as np
import pytest
import scipy.special
from support.compare import assert_close, assert_same
from support.data import edge_values, uniform
from support.layouts import fetch, put
from support.numpy_lines import LINES, ONLY_AS_NUMPY_SPELLS_THEM, OPERANDS, assert_alike, evaluate

from numkern._dispatch import registry, ufuncs


@pytest.mark.parametrize("line", LINES + ONLY_AS_NUMPY_SPELLS_THEM)
def test_as_numpy(device, line):
    assert_alike(
        evaluate(line, lambda x: put(x, device)), evaluate(line, np.copy), device, "result"
    )


@pytest.mark.parametrize("ufunc", ufuncs.DIRECT, ids=lambda f: f.__name__)
def test_ufunc_reaches_its_namesake(cpu, ufunc):
    takes_floats = any(loop.startswith("f" * ufunc.nin) for loop in ufunc.types)
    for dtype in ("float32", "uint8") if takes_floats else ("int16",):
        x = [uniform(0.1, 3, 9, dtype, seed) + (dtype != "float32") for seed in range(ufunc.nin)]
        with np.errstate(all="ignore"):
            assert_alike(ufunc(*(put(y, cpu) for y in x)), ufunc(*x), cpu, ufunc.__name__)


FORMULAS = [*registry.FORMULAS, *(getattr(scipy.special, name) for name in registry.SCIPY_FORMULAS)]


@pytest.mark.parametrize("ufunc", FORMULAS, ids=lambda f: f.__name__)
def test_formula_at_the_edges(device, ufunc):
    for dtype in ("float32", "float16", "float64", "int8") if device == "cpu" else ("float32",):
        values = edge_values(dtype)
        if device == "wgpu":
            # Subnormals may flush to zero.
            values = values[(values == 0) | ~(np.abs(values) < 1e-30)]
        if ufunc is scipy.special.gammaln:
            # SciPy overflows on the way at a subnormal. test_special.py asks mpmath there.
            values = values[np.abs(values) != np.finfo(float).smallest_subnormal]
        x = np.meshgrid(*[values] * ufunc.nin)
        got = ufunc(*(put(y, device) for y in x))
        with np.errstate(all="ignore"):
            expected = ufunc(*x)
        info = np.finfo(expected.dtype if expected.dtype.kind == "f" else float)
        assert got.dtype == expected.dtype
        assert_close(got, expected, rtol=16 * info.eps, atol=info.tiny, what=f"{ufunc} of {dtype}")


WITHOUT_A_KERNEL = [
    ("scipy.special.j0(a)", "scipy.special.j0"),
    ("np.power.at(a, [0], 2)", "numpy.power.at"),
    ("np.add.at(i, [0], 1.5)", "float64 values into int8"),
    ("np.maximum.at(i, [0], np.int64(300))", "int64 values into int8"),
    ("np.divide.at(w, [0], 3)", "numpy.divide.at"),
    ("np.searchsorted(v, 2**70)", "not a number"),
    ("np.isin(k, {2})", "not a number"),
    ("np.subtract.reduce(a)", "numpy.subtract.reduce"),
    ("np.maximum.reduce(a, dtype=int)", "dtype="),
    ("np.add(a, b, where=c)", "where="),
    ("np.add(a, b, order='F')", "order='F'"),
    ("np.add(a, b, signature='ff->f')", "signature="),
    ("np.matmul(m, m, axes=[(1, 0)] * 3)", "axes="),
    ("np.histogram(a, 'auto')", "bins='auto'"),
    ("np.quantile(v, 0.5, method='inverted_cdf', weights=v * v)", "weights="),
    ("np.pad(a, 1, 'mean')", "mode='mean'"),
    ("np.pad(a, 1, 'reflect', reflect_type='odd')", "reflect_type='odd'"),
    ("np.subtract.accumulate(a)", "numpy.subtract.accumulate"),
    ("np.split(a, k)", "numpy.split"),
    ("np.reshape(a, 12, order='A')", "order='A'"),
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
