"""NumPy's functions on complex data give NumPy's result, or a TypeError that names the dtype."""

import ast
import warnings

import numpy as np
import pytest
import scipy.special
from support.complex_data import assert_parts, from_parts, gaussian_integers
from support.layouts import put
from support.numpy_lines import LINES, OPERANDS

import numkern as nk


def made_complex(x, seed):
    if x.dtype.kind != "f":
        return x
    return from_parts(x, gaussian_integers(x.shape, seed=seed).imag, np.result_type(x, 1j))


COMPLEX = {name: made_complex(x, seed) for seed, (name, x) in enumerate(OPERANDS.items())}
COMPLEX |= {"r": OPERANDS["a"], "h": from_parts([1, 2, np.nan, 2], [0, np.nan, 3, -1], "F")}

# None of these may be refused. `r` is real, and `h` has a NaN in each part.
ACCEPTED = """
np.nansum(h), np.nanprod(h), np.nanmean(h), np.nanvar(h), np.nanstd(g, 1), np.nancumsum(h)
np.nanmax(h), np.nanmin(g, 0), np.nanargmax(h), np.nanargmin(g, 1), np.nancumprod(g, 1)
np.median(a), np.median(h), np.nanmedian(h), np.ptp(a, 0), np.count_nonzero(a), np.all(a, 0)
np.sum(a, initial=1j, where=c), np.mean(a, 1, where=c), np.sum(r, dtype="F"), np.prod(r, 0, "D")
np.var(a, 1, where=c), np.std(a, 1, mean=b[:, :1]), np.var(a, dtype="D"), np.max(a, 0, initial=1j)
np.average(a, 1, u[0]), np.cov(a), np.cov(r, a, aweights=[1, 2, 3, 4]), np.corrcoef(a, b)
[np.linalg.norm(v, p) for p in (None, 0, 1, 3, np.inf)], np.linalg.norm(t, axis=1, keepdims=True)
np.vdot(a, b), np.vdot(r, a), np.vdot(a, r), np.vecdot(a, b, axis=0), np.vecdot(a, v), np.kron(v, k)
np.convolve(v, k), np.correlate(v, a.ravel(), "full"), np.correlate(a.ravel(), v, "same")
np.gradient(a, 0.5, axis=1), np.trapezoid(a), np.polyval(v, a), np.cross(t, t[0, 1])
np.interp(r, [-1, 0, 1, 3], v, right=2j), np.interp(0.5, [0, 1], v[:2])
np.add.at(v, k, 1j), np.subtract.at(a, (k, k), s), np.add.reduceat(a, [0, 2], 1), v, a
np.maximum.accumulate(a, 1), np.histogram(r, 3, (-2, 2), weights=b)
np.unique(h), np.unique(a, True, True, True), np.unique_all(h), np.isin(a, b), np.lexsort((a, r))
np.setxor1d(a, b), np.sort_complex(a), np.sort_complex(i), np.sort_complex(r)
np.iscomplex(a), np.isreal(h), np.iscomplex(r), np.isreal(i), np.iscomplex(s)
np.real_if_close(a), np.real_if_close(r + a * 1e-9), np.real_if_close(r + a * 1e-3, 0.1)
a.view("f4"), a.view("D"), r.view("F"), np.pad(a, 1, constant_values=2j), np.triu(a), np.diag(v)
""".strip().splitlines()


def assert_alike(got, expected, what):
    if isinstance(expected, tuple | list):
        for ours, theirs in zip(got, expected, strict=True):
            assert_alike(ours, theirs, what)
    elif isinstance(expected, np.ndarray | np.generic):
        assert_parts(got, expected, ulps=32, what=what)
    else:
        assert got == expected, what


def scope(place):
    return {"np": np, "scipy": scipy, **{name: place(x) for name, x in COMPLEX.items()}}


def outcome(expression, names):
    """The value or the error, and whether an imaginary part was dropped on the way."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = eval(expression, names)
        except Exception as error:
            result = error
    return result, any(w.category is np.exceptions.ComplexWarning for w in caught)


def audit(line, device):
    ours, theirs = scope(lambda x: put(x, device)), scope(np.copy)
    tree = ast.parse(line, mode="eval").body
    for expression in map(ast.unparse, tree.elts if isinstance(tree, ast.Tuple) else [tree]):
        got, has_warned = outcome(expression, ours)
        expected, drops = outcome(expression, theirs)
        if isinstance(expected, Exception):
            assert isinstance(got, TypeError | type(expected)), f"{expression} gave {got!r}"
        elif isinstance(got, Exception):
            assert isinstance(got, TypeError), f"{expression} raised {got!r}"
            assert "complex" in str(got), expression
            # NumPy may have written what we have not.
            ours.update((name, put(theirs[name], device)) for name in COMPLEX)
        else:
            is_silent = drops and not has_warned and not np.iscomplexobj(expected)
            assert not is_silent, f"{expression} dropped an imaginary part in silence"
            assert_alike(got, expected, expression)


@pytest.mark.parametrize("line", LINES)
def test_no_function_is_silently_wrong(cpu, line):
    audit(line, cpu)


@pytest.mark.parametrize("line", ACCEPTED)
def test_composites(device, line):
    assert_alike(eval(line, scope(lambda x: put(x, device))), eval(line, scope(np.copy)), line)


@pytest.mark.parametrize("line", ACCEPTED)
def test_compiled_composites(cpu, line):
    function = eval(f"lambda {', '.join(COMPLEX)}: ({line})", {"np": np})
    compiled, expected = nk.compile(function), eval(line, scope(np.copy))
    for _ in range(2):
        assert_alike(compiled(*(put(x, cpu) for x in COMPLEX.values())), expected, line)


REFUSED = """
nk.softmax(a)
nk.log_softmax(a)
nk.softmax_backward(a, r)
nk.logsumexp(a)
nk.quantize(a)
nk.quantize(r, scale=s)
nk.quantize(r, scale=1.0, zero_point=s)
nk.nn.linear(a, m)
nk.nn.dropout(a, 0.5, rng=rng)
nk.nn.cross_entropy(a, k % 3)
nk.arange(3j)
nk.blas.gemm(r, r.T, alpha=1j)
nk.softmax(r, alpha=1j)
nk.take(r, v)
np.quantile(a, 0.5)
np.quantile(r, s)
np.digitize(a, [0, 1])
np.interp(a, [0, 1], [2, 3])
np.interp(r, [0, 1], [2, 3], left=1j)
np.bincount(k % 3, v[:3])
np.cov(r, aweights=v)
np.repeat(r[0], v)
rng.normal(s)
rng.normal(1j)
rng.normal(0, s)
rng.uniform(0, 1j)
rng.bernoulli(s)
rng.exponential(s)
rng.choice(4, p=v)
rng.integers(2, dtype="complex64")
rng.random(2, dtype="complex64")
""".strip().splitlines()


@pytest.mark.parametrize("line", REFUSED)
def test_what_needs_real_numbers_says_so(device, line):
    rng, twin = (nk.random.default_rng(0, device=device) for _ in range(2))
    with pytest.raises(TypeError, match=r"complex|real number"):
        eval(line, {"nk": nk, "rng": rng, **scope(lambda x: put(x, device))})
    assert rng.random().item() == twin.random().item()


@pytest.mark.parametrize(
    "line",
    ["np.multiply.at(v, k, 2)", "np.add.at(r, k, s)", "np.histogram(a)", "np.var(a, 0, 'f')"],
)
def test_what_has_no_kernel_says_so(gpu, line):
    with pytest.raises(TypeError, match=r"complex.* has no kernel"):
        eval(line, scope(lambda x: put(x, gpu)))
