"""Complex products. The shapes and layouts reach each way of making one from real kernels."""

import itertools

import numpy as np
import pytest
from support.complex_data import COMPLEX_DTYPES, assert_parts, gaussian_integers
from support.layouts import LAYOUTS, WRITABLE_LAYOUTS, Placed, put

import numkern as nk

SHAPES = [
    ((70, 33), (33, 50)),
    ((3, 200), (200, 70)),
    ((70, 200), (200, 3)),
    ((70, 130), (130,)),
    ((130,), (130, 70)),
    ((5000,), (5000,)),
    ((4, 1, 5, 6), (3, 6, 2)),
    ((6,), (3, 6, 2)),
    ((3, 1), (1, 4)),
    ((3, 0), (0, 4)),
    ((0, 3), (3, 4)),
]


def operands(shapes, dtypes):
    drawn = (gaussian_integers(shape, seed=seed) for seed, shape in enumerate(shapes))
    return [
        (z if np.dtype(dtype).kind == "c" else z.real).astype(dtype)
        for z, dtype in zip(drawn, dtypes, strict=True)
    ]


@pytest.mark.parametrize(
    ("shapes", "dtypes"),
    [*zip(SHAPES, itertools.repeat("FF")), *zip(SHAPES, itertools.cycle(["DD", "fF", "Db"]))],
    ids=str,
)
def test_shapes_and_dtypes(device, shapes, dtypes):
    a, b = operands(shapes, dtypes)
    assert_parts(put(a, device) @ put(b, device), a @ b)


@pytest.mark.parametrize("shapes", SHAPES[:8], ids=str)
@pytest.mark.parametrize("dtypes", ["FF", "fF", "Fd", "DD"])
def test_layouts(cpu, shapes, dtypes):
    first, second = operands(shapes, dtypes)
    outputs = itertools.cycle(WRITABLE_LAYOUTS)
    for left, right in itertools.product(LAYOUTS, repeat=2):
        a, b = Placed(first, cpu, left), Placed(second, cpu, right)
        expected = np.asarray(a.values @ b.values)
        out = Placed(np.zeros_like(expected), cpu, next(outputs))
        nk.matmul(a.array, b.array, out=out.array)
        assert_parts(out.read(), expected, what=f"{left} @ {right}")
        out.assert_guard_intact("matmul")


@pytest.mark.parametrize("dtype", COMPLEX_DTYPES)
def test_transposed_operands_eager_and_replayed(device, dtype):
    def products(a, b):
        return a.T @ a, a @ a.T, b @ a.T, a.T @ a[:, 0], a[0] @ a.T, np.vecdot(a, a[::-1])

    a, b = gaussian_integers((90, 40), dtype), gaussian_integers((2, 40), dtype, 1)
    for function in (products, nk.compile(products, strict=True)):
        got = function(put(a, device), put(b, device))
        for ours, theirs in zip(got, products(a, b), strict=True):
            assert_parts(ours, theirs)


def test_out_may_be_an_operand(device):
    z = gaussian_integers((20, 20))
    x = put(z, device)
    x @= x
    assert_parts(x, z @ z)


def test_lengths_must_match(device):
    x = put(gaussian_integers(3), device)
    with pytest.raises(ValueError, match=r"vdot: shapes \(3,\) and \(1,\)"):
        np.vdot(x, x[:1])


@pytest.mark.parametrize("dtype", COMPLEX_DTYPES)
def test_blas(device, dtype):
    a, b, c = (gaussian_integers((6, 6), dtype, seed) for seed in range(3))
    x, y, out = (put(z, device) for z in (a, b, c))
    assert_parts(nk.blas.gemm(x, y, alpha=2j, beta=1 + 1j, out=out), 2j * a @ b + (1 + 1j) * c)
    assert_parts(nk.blas.gemm(x, y, alpha=1 + 1j, beta=1j, out=y), (1 + 1j) * a @ b + 1j * b)
    y = put(b, device)
    assert_parts(nk.blas.gemv(x, y[0], alpha=2, trans=True), 2 * a.T @ b[0])
    assert_parts(nk.blas.dot(x, y), (a * b).sum())
    assert_parts(nk.blas.asum(x), np.abs(a).sum(), ulps=16)
    assert_parts(nk.blas.nrm2(x * 1e30), np.linalg.norm(a) * 1e30, ulps=16)
    assert nk.blas.max_idx(x).item() == a.argmax()
    assert np.abs(a).flat[nk.blas.iamax(x).item()] == np.abs(a).max()
    assert_parts(nk.blas.axpy(1j, x, y), 1j * a + b)
    assert_parts(nk.blas.scal(2 - 1j, x), (2 - 1j) * a)
