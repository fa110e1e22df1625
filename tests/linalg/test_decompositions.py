"""qr, eigh, eig and svd, whose vectors are checked by what they multiply out to."""

import numpy as np
import pytest
from numpy.linalg import LinAlgError
from support.compare import assert_form
from support.layouts import Placed, fetch, put
from support.matrices import (
    ALLOWS_HOST,
    INEXACT,
    adjoint,
    assert_near,
    assert_orthonormal,
    general,
    widened,
)

import numkern as nk

pytestmark = ALLOWS_HOST

# On cuda, single large matrices and batches of smaller ones go to different routines.
SQUARES = [(1, 1), (5, 5), (2, 3, 3, 3), (9, 20, 20), (3, 37, 37), (2, 130, 130)]
RECTANGLES = [(7, 1), (2, 9), (50, 8, 3), (3, 33, 50), (190, 90), (60, 150)]
EACH_DTYPE = pytest.mark.parametrize("dtype", INEXACT)


def assert_forms(got, expected, what):
    assert type(got) is type(expected), what
    for ours, theirs in zip(got, expected, strict=True):
        assert_form(fetch(ours), theirs.shape, theirs.dtype, what)


def check_qr(a, x):
    for mode in ("reduced", "complete"):
        what = f"{mode} qr of {a.shape}"
        q, r = got = np.linalg.qr(x, mode)
        assert_forms(got, np.linalg.qr(a, mode), what)
        assert_orthonormal(q, a.dtype, what)
        assert_near(widened(q) @ widened(r), a, a.dtype, what=what)
        assert not np.tril(fetch(r), -1).any()
    assert_near(np.linalg.qr(x, "r"), fetch(r)[..., : min(a.shape[-2:]), :])


def check_svd(a, x):
    k = min(a.shape[-2:])
    for full in (False, True):
        what = f"svd of {a.shape}, full_matrices={full}"
        u, s, vh = got = np.linalg.svd(x, full)
        assert_forms(got, expected := np.linalg.svd(a, full), what)
        assert_near(s, expected.S, what=what)
        assert_orthonormal(u, a.dtype, what)
        assert_orthonormal(adjoint(fetch(vh)), a.dtype, what)
        product = widened(u)[..., :k] * widened(s)[..., None, :] @ widened(vh)[..., :k, :]
        assert_near(product, a, a.dtype, ulps=200, what=what)
    assert_near(np.linalg.svdvals(x), expected.S, what=what)


def check_eigh(a, x):
    for triangle, part in (("L", np.tril(a, -1)), ("U", np.triu(a, 1))):
        what = f"eigh of {a.shape}, {triangle}"
        w, v = got = np.linalg.eigh(x, triangle)
        assert_forms(got, expected := np.linalg.eigh(a, triangle), what)
        assert_near(w, expected.eigenvalues, what=what)
        assert_near(np.linalg.eigvalsh(x, triangle), expected.eigenvalues, what=what)
        assert_orthonormal(v, a.dtype, what)
        whole = widened(part) + adjoint(part) + a.real * np.eye(a.shape[-1])
        assert_near(whole @ widened(v), widened(v) * widened(w)[..., None, :], a.dtype, 200, what)


@EACH_DTYPE
@pytest.mark.parametrize("check", [check_qr, check_svd, check_eigh])
def test_shapes(device, check, dtype):
    for shape in SQUARES if check is check_eigh else SQUARES + RECTANGLES:
        a = general(shape, dtype)
        check(a, put(a, device))


@pytest.mark.parametrize("check", [check_qr, check_svd, check_eigh])
@pytest.mark.parametrize("shape", [(80, 80), (12, 6, 6), (3, 40, 40)], ids=str)
def test_low_rank_and_extreme_scales(device, check, shape):
    a = general(shape, "float32")
    identity = np.broadcast_to(np.eye(shape[-1], dtype=np.float32), shape)
    for hard in (0 * a, np.ones_like(a), identity, a[..., :2] @ a[..., :2, :], 1e30 * a, 1e-30 * a):
        check(hard, put(hard, device))


@EACH_DTYPE
def test_svd_of_large_matrices_of_which_some_are_singular(device, dtype):
    a = general((2, 130, 130), dtype)
    a[1, :, ::3] = 0
    check_svd(a, put(a, device))


@pytest.mark.parametrize("order", [40, 80])
def test_eigenvectors_of_constant_matrices_are_orthonormal(device, order):
    a = np.ones((order, order)) * np.array([1, 0.3, 7])[:, None, None]
    check_eigh(a, put(a, device))


@pytest.mark.parametrize("check", [check_qr, check_svd, check_eigh])
@pytest.mark.parametrize("layout", ["offset", "reversed", "transposed", "rotated", "broadcast"])
def test_layouts(device, check, layout):
    a = Placed(general((3, 6, 6), "float32"), device, layout)
    check(a.values, a.array)
    a.assert_unchanged(layout)


@EACH_DTYPE
def test_raw_qr_holds_lapacks_reflectors(device, dtype):
    for shape in [(9, 4), (20, 9, 4)]:
        a = general(shape, dtype)
        for got, expected in zip(
            np.linalg.qr(put(a, device), "raw"), np.linalg.qr(a, "raw"), strict=True
        ):
            assert_near(got, expected)


@EACH_DTYPE
def test_eig(device, dtype):
    for shape in [(1, 1), (2, 2), (30, 30), (2, 3, 5, 5)]:
        a = general(shape, dtype)
        w, v = nk.linalg.eig(put(a, device))
        assert w.dtype == v.dtype == np.promote_types(dtype, np.complex64)
        assert_near(widened(a) @ widened(v), widened(v) * widened(w)[..., None, :], dtype, 200)
        assert_near(np.linalg.norm(widened(v), axis=-2), np.ones(shape[:-1]), dtype)
        expected = np.linalg.eigvals(a)[..., None]
        for values in (w, nk.linalg.eigvals(put(a, device))):
            distances = np.abs(fetch(values)[..., None, :] - expected).min(axis=-1)
            assert distances.max() <= 1000 * np.finfo(dtype).eps


def test_numpys_eig_is_real_where_numpys_own_is(device):
    for a in (np.float32([[2, 1], [1, 3]]), np.float32([[0, -1], [1, 0]])):
        assert_forms(np.linalg.eig(put(a, device)), np.linalg.eig(a), "eig")
        got = fetch(np.linalg.eigvals(put(a, device)))
        assert_near(np.sort(got), np.sort(np.linalg.eigvals(a)))


@pytest.mark.parametrize("dtype", ["float64", "complex64"])
def test_hermitian_svd(device, dtype):
    a = general((3, 6, 6), dtype)
    a += adjoint(a)
    u, s, vh = np.linalg.svd(put(a, device), hermitian=True)
    assert_near(s, np.linalg.svdvals(a))
    assert_near(np.linalg.svd(put(a, device), compute_uv=False, hermitian=True), fetch(s))
    assert_near(fetch(u) * fetch(s)[:, None] @ fetch(vh), a)


@pytest.mark.parametrize("name", ["svd", "svdvals", "eigh", "eigvalsh", "eig", "eigvals", "pinv"])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_value_that_is_not_finite_is_an_error(device, name, bad):
    for shape in [(3, 3), (70, 70), (5, 4, 4)]:
        a = general(shape, "float32")
        a[..., 2, 1] = bad
        with pytest.raises(LinAlgError, match="infs or NaNs"):
            getattr(nk.linalg, name)(put(a, device)), nk.synchronize(device)


def test_eigh_ignores_the_other_triangle(device):
    a = np.float32([[2, np.nan], [1, 2]])
    assert_near(np.linalg.eigvalsh(put(a, device)), np.float32([1, 3]))
    assert_near(np.linalg.eigvalsh(put(a.T, device), "U"), np.float32([1, 3]))
