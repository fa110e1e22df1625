"""Complex numbers as operands, as values that are stored, and as arguments; casts to real."""

import pickle
import warnings

import numpy as np
import pytest
from support.compare import assert_same
from support.graphs import counted
from support.layouts import fetch, put

import numkern as nk

X = np.float32([1, -2, 3, 0.5])
Z = np.complex64([1 + 2j, -2j, 3, 0.5 - 4j])
ComplexWarning = np.exceptions.ComplexWarning


@pytest.mark.parametrize("scalar", [2 - 1j, np.complex64(2 - 1j), np.complex128(2 - 1j)], ids=repr)
@pytest.mark.parametrize("dtype", ["?", "i1", "i8", "f2", "f4", "f8", "c8", "c16"])
def test_promotion_is_numpys(scalar, dtype, device):
    x = X.astype(dtype)
    ours = put(x, device)
    assert_same(ours * scalar, x * scalar)
    assert_same(scalar - ours, scalar - x)
    assert_same(ours == scalar, x == scalar)


def test_real_scalars_beside_complex_arrays(device):
    for scalar in (True, 2, 0.5, np.int16(2), np.int32(2), np.float64(0.5)):
        assert_same(put(Z, device) * scalar, Z * scalar)


def test_result_type_takes_them_as_weak(device):
    def widened(x, factor):
        return x.astype(np.result_type(x, 1j)), x.astype(np.result_type(x, factor))

    for factor in (2j, np.complex128(2j)):
        for function in (widened, nk.compile(widened)):
            got = function(put(X, device), factor)
            assert [z.dtype for z in got] == [z.dtype for z in widened(X, factor)]


def test_a_power_of_floats_turns_complex_as_pythons_does(device):
    def scaled(x, base, exponent):
        return x * base**0.5, x * base**exponent

    compiled = nk.compile(scaled, device=device, strict=True)
    for base, exponent in ((4.0, 1.5), (0.0, 2.0), (np.inf, -1.0), (9.0, 0.5)):
        compiled(X, base, exponent)
    assert "1 trace," in compiled.explain()
    for base in (np.nan, -4.0, 4.0):
        for got, expected in zip(compiled(X, base, 1.5), scaled(X, base, 1.5), strict=True):
            assert_same(got, expected)


def test_a_replay_warns_in_code_that_has_no_module():
    compiled = nk.compile(eval("lambda z: z.astype('f4')", {}), strict=True)
    for _ in range(2):
        with pytest.warns(ComplexWarning):
            compiled(Z)


def test_stored_values(device):
    assert_same(nk.full(2, 1 - 2j, device=device), np.full(2, 1 - 2j))
    assert_same(nk.full(2, 1j, dtype=bool, device=device), np.full(2, True))
    ours, theirs = put(Z, device), Z.copy()
    for z in (ours, theirs):
        z[0] = 5j
        z[z == 3] = np.complex128(7 - 1j)
        z *= 1j
        z.real += 1
        z.imag = z.real * 2
        z[1:].real = 9
    assert_same(ours, theirs)


def test_a_real_array_refuses_them(device):
    x = put(X, device)
    with pytest.raises(TypeError, match=r"complex number \(0\+1j\) cannot become float32"):
        x[0] = 1j
    with pytest.raises(TypeError, match="same_kind"):
        x *= 1j
    with pytest.raises(TypeError, match="no imaginary part"):
        x.imag = 1
    with pytest.raises(TypeError, match="real number"):
        nk.relu(x, negative_slope=1j)
    assert_same(x, X)


def test_conversions(device):
    z = put(Z, device)
    assert (complex(z[0]), z[0].item(), complex(z.real[1])) == (1 + 2j, 1 + 2j, 0j)
    assert type(z[0].item()) is complex
    assert repr(z[:1]).startswith("Array([1.+2.j], dtype=complex64")
    assert f"{z[0]:.1f}" == "1.0+2.0j"
    with pytest.raises(TypeError, match="complex"):
        float(z[0])


def assigned(z):
    x = np.zeros_like(z, dtype=np.float32)
    x[...] = z
    return x


@pytest.mark.parametrize(
    "cast",
    [
        lambda z: z.astype(np.float32),
        lambda z: nk.astype(z, np.float32, copy=False),
        lambda z: nk.asarray(z, dtype=np.float32),
        assigned,
    ],
)
def test_a_cast_to_real_warns_and_copies(cast, device):
    z = put(Z, device)
    compiled = nk.compile(cast)
    for function in (cast, compiled, compiled):
        with pytest.warns(ComplexWarning, match="discards the imaginary part") as caught:
            x = function(z)
        assert [warning.filename for warning in caught] == [__file__]
        assert_same(x, Z.real)
        x[...] = 0
    assert_same(z, Z)


def test_other_casts(device):
    z = put(Z, device)
    with pytest.warns(ComplexWarning):
        assert_same(z.astype(np.int8), np.int8([1, 0, 3, 0]))
    with pytest.warns(ComplexWarning):
        assert_same(nk.full(1, 2 + 1j, dtype=np.float32, device=device), np.float32([2]))
    x = put(X, device)
    with warnings.catch_warnings(action="error"):
        assert_same(z.astype(bool), Z.astype(bool))
        with pytest.raises(ComplexWarning):
            x[...] = z
    assert_same(x, X)


def assert_near(got, expected):
    assert got.dtype == expected.dtype
    np.testing.assert_allclose(fetch(got), expected, rtol=2e-6)


@pytest.mark.parametrize("kind", [complex, np.complex64, np.complex128])
@pytest.mark.parametrize(
    "formula",
    [
        lambda x, c: x * c + c,
        lambda x, c: x * (2 * c - 1j) / (c**2 + 1 / c),
        lambda x, c: x * c.real + c.imag - (-c).conjugate(),
        lambda x, c: np.exp(-1j * c.real * x),
        lambda x, c: np.full(4, c) + (x + 1j) ** c,
    ],
)
def test_a_new_argument_needs_no_new_trace(formula, kind, device):
    compiled, traces = counted(formula)
    for value in (1 + 0.5j, 1 - 0.5j, 0.25 - 0.5j):
        assert_near(compiled(put(X, device), kind(value)), formula(X, kind(value)))
    assert len(traces) == 1


@pytest.mark.parametrize(
    "formula",
    [
        lambda x, c: x * abs(c),
        lambda x, c: x + (1 if c.imag > 0 else 2),
        lambda x, c: x * complex(c),
        lambda x, c: x * np.exp(c),
        lambda x, c: x * c if x.sum() > 0 else x,
    ],
)
def test_an_argument_that_is_looked_at_is_never_stale(formula, device):
    compiled = nk.compile(formula)
    for value in (1 + 0.5j, 1 + 0.5j, 1 - 0.75j, 2 - 0.75j, 1 + 0.5j):
        assert_near(compiled(put(X, device), value), formula(X, value))


def test_a_closed_over_number_is_seen_to_change(device):
    compiled = nk.compile(lambda x: x * number)
    for number in (0j, 5 + 0j, 5 + 1j):
        assert_near(compiled(put(X, device)), X * number)


def test_a_saved_graph_takes_complex_arguments(device):
    def formula(z, c, t):
        return z * (c + 1j * t), 2 - 1j

    graph = pickle.loads(pickle.dumps(nk.trace(formula, put(Z, device), 1j, 1.0)))
    result, constant = graph(put(Z, device), 2 + 3j, 0.5)
    assert_same(result, formula(Z, 2 + 3j, 0.5)[0])
    assert constant == 2 - 1j
