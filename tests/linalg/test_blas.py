"""nk.blas, beyond its rows in the table."""

import itertools

import numpy as np
import pytest
from support.cases import factors
from support.check import check
from support.compare import assert_close, assert_same
from support.data import FLOATS, sample, whole_numbers
from support.layouts import Placed, put

import numkern as nk

BLENDS = [(2.5, 0), (1, 1), (-0.5, -0.25), (0, 2)]
LAYOUTS = ["contiguous", "sliced", "reversed"]


def old_out(shape, dtype, beta):
    return sample(shape, dtype, seed=2) if beta else np.full(shape, np.nan, dtype)


@pytest.mark.parametrize(("trans_a", "trans_b"), list(itertools.product([False, True], repeat=2)))
def test_gemm_transposes(device, trans_a, trans_b):
    a, b = factors((21, 9) if trans_a else (9, 21), (19, 21) if trans_b else (21, 19))("float32")
    check("blas.gemm", device, a, b, trans_a=trans_a, trans_b=trans_b, layout="padded")


@pytest.mark.parametrize(("alpha", "beta"), BLENDS)
@pytest.mark.parametrize("size", [(9, 21, 19), (131, 600, 70), (3, 20011, 5), (4, 0, 5)], ids=str)
def test_gemm_alpha_and_beta(device, size, alpha, beta):
    m, k, n = size
    a, b = factors((m, k), (k, n))("float32")
    for layout in ("contiguous", "transposed"):
        out = old_out((m, n), "float32", beta)
        check("blas.gemm", device, a, b, alpha=alpha, beta=beta, out=out, out_layout=layout)


@pytest.mark.parametrize("dtype", ["float16", "float64"])
def test_gemm_alpha_and_beta_in_other_floats(device, dtype):
    a, b = factors((9, 21), (21, 19))(dtype)
    out = old_out((9, 19), dtype, 1)
    check("blas.gemm", device, a, b, alpha=0.1, beta=0.3, out=out, out_layout="sliced")
    check("blas.gemm", device, a, b, alpha=0.1)


@pytest.mark.parametrize("dtype", ["int8", "uint32", "int64"])
def test_gemm_alpha_and_beta_wrap_in_integers(device, dtype):
    a, old = sample((9, 9), dtype), sample((9, 9), dtype, seed=1)
    result = nk.blas.gemm(put(a, device), put(a, device), alpha=3, beta=5, out=put(old, device))
    assert_same(result, 3 * (a @ a) + 5 * old)


@pytest.mark.parametrize(("alpha", "beta"), BLENDS)
@pytest.mark.parametrize("trans", [False, True])
def test_gemv(device, trans, alpha, beta):
    a, x = factors((301, 67) if trans else (67, 301), 301)("float32")
    options = {"trans": trans, "alpha": alpha, "beta": beta, "out": old_out(67, "float32", beta)}
    check("blas.gemv", device, a, x, **options)
    check("blas.gemv", device, a, x, layout=("padded", "reversed"), out_layout="sliced", **options)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", ["dot", "asum", "nrm2", "max_idx", "iamax"])
def test_reduction_of_a_vector(device, name, layout):
    for length in (1, 40001):
        vectors = [whole_numbers(length, seed=seed) for seed in range(2 if name == "dot" else 1)]
        check(f"blas.{name}", device, *vectors, layout=layout)


def test_empty_vectors(device):
    x = sample(0)
    check("blas.dot", device, x, x)
    check("blas.asum", device, x)
    check("blas.nrm2", device, x)
    with pytest.raises(ValueError, match="iamax"):
        nk.blas.iamax(put(x, device))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_nrm2_neither_overflows_nor_underflows(device, dtype):
    info = np.finfo(dtype)
    for exponent in range(info.minexp + 12, info.maxexp - 10, info.maxexp // 64):
        size = np.ldexp(info.dtype.type(0.99), exponent)
        alike = nk.broadcast_to(put(size, device), (512**2,))
        assert_close(nk.blas.nrm2(alike), 512 * size, rtol=1e-5, what=f"many of {size}")
        check("blas.nrm2", device, np.concatenate([[size], np.full(1000, size / 512)]))


def test_nrm2_of_special_values(device):
    for values in ([0, 0], [1, -np.inf], [np.inf, np.nan]):
        check("blas.nrm2", device, np.float32(values))


def test_signed_and_absolute_maximum_differ(device):
    x = put(np.float32([1, 4, -7, 4, 7, -7]), device)
    assert (nk.blas.max_idx(x).item(), nk.blas.iamax(x).item()) == (4, 2)
    assert nk.blas.iamax(put(np.int32([2**31 - 1, -(2**31)]), device)).item() == 1


@pytest.mark.parametrize(("dtype", "layout"), list(zip(FLOATS, LAYOUTS, strict=True)))
@pytest.mark.parametrize(
    ("call", "reference"),
    [
        pytest.param(lambda x, y: nk.blas.axpy(-1.5, x, y), lambda x, y: y - 1.5 * x, id="axpy"),
        pytest.param(lambda x, y: nk.blas.scal(-1.5, y), lambda x, y: -1.5 * y, id="scal"),
        pytest.param(nk.blas.copy, lambda x, y: x, id="copy"),
    ],
)
def test_writes_to_the_last_argument(device, call, reference, dtype, layout):
    for home in (device, None):
        x, y = (Placed(whole_numbers(301, dtype, seed), home, layout) for seed in range(2))
        assert call(x.array, y.array) is y.array
        assert_same(y.read(), reference(x.values, y.values))
        x.assert_unchanged("x")
        y.assert_guard_intact("y")


def test_axpy_with_overlap_and_a_factor_on_the_device(device):
    values = whole_numbers(1001)
    x = put(values, device)
    nk.blas.axpy(x[0, ...], x[::-1], x)
    assert_same(x, values + values[0] * values[::-1])
