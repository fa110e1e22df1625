"""solve, inv, det, slogdet and cholesky: our kernels up to 16x16, and the libraries past that."""

import contextlib

import numpy as np
import pytest
from numpy.linalg import LinAlgError
from support.compare import assert_close, assert_same
from support.layouts import LAYOUTS, Placed, fetch, put
from support.matrices import ALLOWS_HOST, INEXACT, assert_near, definite, general, regular

import numkern as nk

pytestmark = ALLOWS_HOST

# A GPU compiles a kernel for each small order and dtype, so it takes a sample of them.
SMALL = [(1, "float64"), (3, "float32"), (4, "complex64"), (7, "complex128"), (16, "float32")]
LARGE = [(17, dtype) for dtype in INEXACT] + [(130, "float64")]
BOTH_WAYS = pytest.mark.parametrize("order", [3, 20])


def check_all(device, shape, dtype):
    a, positive = regular(shape, dtype), definite(shape, dtype)
    b = general((*shape[:-1], 2), dtype, 1)
    x = put(a, device)
    assert_near(np.linalg.solve(x, put(b, device)), np.linalg.solve(a, b), what="solve")
    assert_near(np.linalg.inv(x), np.linalg.inv(a), what="inv")
    assert_near(np.linalg.det(x), np.linalg.det(a), ulps=50 + 4 * shape[-1], what="det")
    got, expected = np.linalg.slogdet(x), np.linalg.slogdet(a)
    assert type(got) is type(expected)
    assert_near(got.sign, expected.sign, what="sign")
    assert got.logabsdet.dtype == expected.logabsdet.dtype
    assert_close(got.logabsdet, expected.logabsdet, atol=8 * shape[-1] * np.finfo(dtype).eps)
    # The other triangle is not read.
    junk = np.triu(np.full(shape[-2:], np.nan, dtype), 1)
    for upper in (False, True):
        spoiled = np.where(np.isnan(junk.T if upper else junk), np.nan, positive).astype(dtype)
        factor = fetch(np.linalg.cholesky(put(spoiled, device), upper=upper))
        assert_near(factor, np.linalg.cholesky(positive, upper=upper), what="cholesky")
        assert not np.triu(factor.mT if upper else factor, 1).any()


@pytest.mark.parametrize(("order", "dtype"), SMALL + LARGE)
def test_batches_and_single_matrices(device, order, dtype):
    for batch in [(), (2,), (3, 47) if order < 100 else (5,)]:
        check_all(device, (*batch, order, order), dtype)


@pytest.mark.parametrize("dtype", INEXACT)
def test_every_small_order(cpu, dtype):
    for order in range(1, 17):
        check_all(cpu, (11, order, order), dtype)


@BOTH_WAYS
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(device, order, layout):
    a = Placed(regular((5, order, order), "float32"), device, layout.removesuffix("_last"))
    b = Placed(general((5, order, 4), "float32"), device, layout)
    assert_near(np.linalg.solve(a.array, b.array), np.linalg.solve(a.values, b.values))
    assert_near(np.linalg.inv(a.array), np.linalg.inv(a.values))
    a.assert_unchanged("a")
    b.assert_unchanged("b")


@BOTH_WAYS
def test_solve_broadcasts_and_takes_any_number_of_columns(device, order):
    for left, right in [
        ((), (order,)),
        ((order,), (order,)),
        ((), (order, 1001)),
        ((2,), (2, order, 77)),
        ((), (9, order, 2)),
        ((1,), (4, 9, order, 1)),
        ((9, 1), (2, order, 5)),
    ]:
        a, b = regular((*left, order, order), "float32"), general(right, "float32")
        assert_near(np.linalg.solve(put(a, device), put(b, device)), np.linalg.solve(a, b))


def test_pivoting_keeps_a_tiny_corner_harmless(device):
    a = np.float32([[1e-20, 1, 0], [1, 1, 0], [0, 0, 1]])
    assert_same(np.linalg.solve(put(a, device), [1, 2, 3]), [1.0, 1.0, 3.0])
    for order in ([0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]):
        swaps = np.eye(3, dtype=np.float32)[order]
        assert_same(np.linalg.inv(put(swaps, device)), swaps.T)
        assert_same(np.linalg.det(put(swaps, device)), np.linalg.det(swaps))


@BOTH_WAYS
def test_a_determinant_does_not_overflow_on_the_way(device, order):
    def padded(*values):
        return put(np.diag(np.float32([*values] + [1] * (order - 3))), device)

    assert_close(np.linalg.det(padded(1e30, -1e30, 1e-30)), -1e30, rtol=1e-6)
    assert_close(np.linalg.det(padded(1e-30, 1e-30, 1e30)), 1e-30, rtol=1e-6)
    assert_same(np.linalg.det(padded(1e30, 1e30, 1e30)), np.float32(np.inf))
    assert_close(np.linalg.slogdet(padded(1e30, 1e30, 1e30))[1], 90 * np.log(10), rtol=1e-6)


@pytest.mark.parametrize("order", [2, 20])
@pytest.mark.parametrize("count", [1, 3, 5000])
def test_one_bad_matrix_in_a_batch(device, order, count):
    values = np.tile(np.eye(order, dtype=np.float32), (count, 1, 1))
    values[count // 2, :2, :2] = [[1, 2], [2, 4]]
    x = put(values, device)
    place = f"index {count // 2} of a batch of {count}" if count > 1 else "the matrix;"
    with pytest.raises(LinAlgError, match=f"Singular matrix.*{place}"):
        np.linalg.inv(x).numpy()
    with pytest.raises(LinAlgError, match="Singular matrix"):
        np.linalg.solve(x, x[0, 0]).numpy()
    with pytest.raises(LinAlgError, match=f"not positive definite.*{place}"):
        np.linalg.cholesky(x).numpy()
    assert_same(np.linalg.det(x), np.linalg.det(values))
    for got, expected in zip(np.linalg.slogdet(x), np.linalg.slogdet(values), strict=True):
        assert_same(got, expected)


def test_a_repeated_row_is_singular_whatever_its_scale(device):
    scales = np.arange(1, 200, dtype=np.float32)[:, None, None]
    x = put(scales * np.float32([[1, 3, 7], [0, 1, 5], [1, 3, 7]]), device)
    assert_same(np.linalg.det(x), np.zeros(199, np.float32))


@BOTH_WAYS
@pytest.mark.parametrize("count", [1, 4])
def test_nan_spreads_within_its_own_matrix(device, order, count):
    a = regular((count, order, order), "float32")
    a[0, 1, 0] = np.nan
    got = fetch(np.linalg.inv(put(a, device)))
    assert np.isnan(got[0]).any()
    assert_near(got[1:], np.linalg.inv(a[1:]))
    assert np.isnan(fetch(np.linalg.det(put(a, device)))).tolist() == [True] + [False] * (count - 1)


@BOTH_WAYS
@pytest.mark.parametrize("count", [1, 4])
def test_cholesky_never_hides_a_nan(device, order, count):
    a = definite((count, order, order), "float32")
    a[0, 1, 0] = np.nan
    with contextlib.suppress(LinAlgError):
        assert np.isnan(fetch(np.linalg.cholesky(put(a, device)))[0, -1, -1])


def test_dtypes_follow_numpy(device):
    a = np.array([[2, 1], [1, 1]])
    for left, right in [("int8", "float32"), ("float32", "complex64"), ("uint8", "bool")]:
        arguments = a.astype(left), a.astype(right)
        got = np.linalg.solve(*(put(x, device) for x in arguments))
        assert_near(got, np.linalg.solve(*arguments))
    with pytest.raises(TypeError, match="float16"):
        np.linalg.inv(put(a.astype(np.float16), device))


def test_bad_shapes(device):
    x = nk.ones((2, 3), dtype=nk.float32, device=device)
    for name in ("inv", "det", "slogdet", "cholesky", "eigh", "eig", "eigvals", "eigvalsh"):
        for bad in (x, x[0]):
            with pytest.raises(LinAlgError, match=rf"{name}.*3"):
                getattr(nk.linalg, name)(bad)
    for b in (x[0], x.T, x[0, 0]):
        with pytest.raises(ValueError, match="needs 2 rows"):
            nk.linalg.solve(x[:, :2], b)
    with pytest.raises(ValueError, match=r"solve.*\(2,\).*\(3,\)"):
        nk.linalg.solve(nk.broadcast_to(x[:, :2], (2, 2, 2)), nk.broadcast_to(x, (3, 2, 3)))


def test_a_failure_on_the_cpu_leaves_out_as_it_was():
    out = np.full((2, 2), 7.0)
    with pytest.raises(LinAlgError):
        nk.linalg.inv(np.ones((2, 2)), out=out)
    assert (out == 7).all()
    assert nk.linalg.inv(2 * np.eye(2), out=out) is out
    assert_same(out, np.eye(2) / 2)


def test_results_do_not_depend_on_the_threads(cpu):
    a, before, results = general((5003, 5, 5), "float64"), nk.get_num_threads(), []
    try:
        for count in (1, 3):
            nk.set_num_threads(count)
            results.append(nk.linalg.inv(a))
    finally:
        nk.set_num_threads(before)
    assert_same(*results)
