"""Gradients of products, factorisations and Fourier transforms."""

import numpy as np
import pytest
from support.gradients import as_loss, check_gradients, normal
from support.layouts import fetch, put

import numkern as nk

la = np.linalg


@pytest.mark.parametrize(
    "shapes",
    [
        *[((3,), (3,)), ((2, 3), (3,)), ((3,), (3, 4)), ((2, 2, 3), (3,)), ((3,), (2, 3, 4))],
        *[((2, 2, 3), (3, 4)), ((2, 3), (5, 3, 4)), ((2, 1, 2, 3), (5, 3, 4)), ((2, 1), (1, 4))],
        *[((1, 3), (3, 1)), ((2, 0), (0, 4))],
    ],
    ids=str,
)
@pytest.mark.parametrize("order", "CF")
def test_matmul(shapes, order):
    a, b = (np.array(normal(shape, seed), order=order) for seed, shape in enumerate(shapes))
    check_gradients(lambda a, b: (a @ b, (a * 1j) @ (b + 1j)), a, b, second=True)


@pytest.mark.parametrize(
    "subscripts", ["ij,jk->ik", "ii,ij->j", "ij,ij->", "ij,kl->jl", "ij,ik,il->jkl", "ij,jk,ki"]
)
def test_einsum(subscripts):
    operands = [normal((3, 3), seed) for seed in range(subscripts.count(",") + 1)]
    check_gradients(lambda *x: np.einsum(subscripts, *x), *operands, second=True)


def positive(a):
    """Only one triangle of it is right, so a gradient must go to that one alone."""
    return a + 9 * np.eye(a.shape[-1])


def projectors(vectors):
    """These do not depend on the vectors' signs or phases."""
    return vectors[..., None, :] * vectors.conj()[..., None, :, :]


SQUARE = {
    "solve": lambda a: (la.solve(a, a[0].T @ a[1]), la.solve(a, a[0, 0])),
    "inv": la.inv,
    "det": la.det,
    "slogdet": la.slogdet,
    "cholesky": lambda a: (la.cholesky(positive(a)), la.cholesky(positive(a), upper=True)),
    "eigvalsh": lambda a: (la.eigvalsh(a), la.eigvalsh(a, "U")),
    "eigh": lambda a: (la.eigh(a, "U")[0], projectors(la.eigh(a)[1])),
    "eigvals": lambda a: np.exp(la.eigvals(a)).sum(-1),
    "eig": lambda a: (projectors(la.eig(a)[1]) * la.eig(a)[0][:, None, None]).sum(-1),
    "matrix_power": lambda a: la.matrix_power(a, -2),
}


def polar(a):
    u, s, vh = la.svd(a, full_matrices=False)
    return u @ vh, s, projectors(u), projectors(vh.mT)


RECTANGULAR = {
    "svd": polar,
    "svdvals": lambda a: (la.svdvals(a), la.svd(a).S),
    "qr": lambda a: (*la.qr(a), la.qr(a, "r")),
    "pinv": la.pinv,
    "lstsq": lambda a: la.lstsq(a[0], a[1])[:2],
}


def check_factorization(function, shape, is_complex):
    if is_complex:
        check_gradients(lambda a, b: function(a + 1j * b), normal(shape), normal(shape, 1))
    else:
        check_gradients(function, normal(shape), second=True)


@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize("name", SQUARE)
def test_of_square_matrices(name, is_complex):
    check_factorization(SQUARE[name], (2, 3, 3), is_complex)


@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize("shape", [(2, 3, 3), (2, 5, 3), (2, 2, 4)], ids=str)
@pytest.mark.parametrize("name", RECTANGULAR)
def test_of_any_matrices(name, shape, is_complex):
    check_factorization(RECTANGULAR[name], shape, is_complex)


@pytest.mark.parametrize(
    ("matrix", "cofactors"),
    [
        ([[1, 2], [2, 4]], [[4, -2], [-2, 1]]),
        ([[0, 1], [0, 0]], [[0, 0], [-1, 0]]),
        ([[0, 0], [0, 0]], [[0, 0], [0, 0]]),
        ([[0]], [[1]]),
    ],
)
def test_determinant_of_a_singular_matrix(matrix, cofactors):
    np.testing.assert_allclose(nk.grad(la.det)(np.array(matrix, float)), cofactors, atol=1e-12)


def cofactors_of(a):
    minors = [[np.delete(np.delete(a, i, 0), j, 1) for j in range(len(a))] for i in range(len(a))]
    return la.det(np.array(minors, float)) * (-1) ** np.add.outer(*[np.arange(len(a))] * 2)


@pytest.mark.parametrize("n", [3, 4, 5])
@pytest.mark.parametrize(
    "block",
    [np.diag([1e4, 1, 0]), np.diag([1e9, 1e-9, 0]), [[1e6, 0, 0], [0, 1, 2], [0, 2, 4]]],
    ids=["a row of zeros", "far apart", "a small singular block"],
)
def test_determinant_of_a_singular_matrix_whose_rows_differ_in_scale(device, block, n):
    a = np.eye(n, dtype=np.float32)
    a[:3, :3] = block
    for matrix in (a, a[::-1].copy()):
        expected = cofactors_of(matrix)
        got = fetch(nk.grad(la.det)(put(matrix, device)))
        np.testing.assert_allclose(got, expected, rtol=0, atol=1e-5 * abs(expected).max())


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_second_derivative_of_a_determinant():
    second = nk.grad(lambda a: nk.grad(la.det)(a)[0, 0])
    np.testing.assert_array_equal(second(np.array([[1.0, 2], [2, 4]])), [[0, 0], [0, 1]])
    assert not np.isfinite(second(np.diag([1.0, 2, 3, 0]))).all()
    a = normal((4, 4))
    np.testing.assert_allclose(second(a)[1:, 1:], cofactors_of(a[1:, 1:]), atol=1e-12)


def from_svd(a):
    u, s, vh = la.svd(a)
    return (u * s) @ vh


def from_eigh(function, a):
    values, vectors = la.eigh(a)
    return (vectors * function(values)) @ vectors.T


@pytest.mark.parametrize(
    ("function", "matrix"),
    [
        (lambda a: from_svd(a)[0, 1], np.eye(2)),
        (lambda a: from_svd(a)[0, 1], np.array([[0.6, -0.8], [0.8, 0.6]])),
        (lambda a: from_eigh(np.exp, a)[1, 0], np.eye(2)),
        (lambda a: (from_eigh(np.log, a) * normal((2, 2))).sum(), np.eye(2)),
        (lambda a: la.eig(a)[1].real.sum(), np.eye(2)),
    ],
)
def test_vectors_of_equal_values_give_nan(function, matrix):
    assert np.isnan(nk.grad(function)(matrix)).any()


def test_equal_values_do_not_matter_to_the_other_vectors():
    def top(a):
        values, vectors = la.eigh(a)
        return vectors[0, 2] * vectors[2, 2] + values.sum()

    expected = np.eye(3)
    expected[2, 0] = 1 / 4
    np.testing.assert_allclose(nk.grad(top)(np.diag([1.0, 1, 5])), expected)


def test_equal_eigenvalues_do_not_matter_to_the_values():
    np.testing.assert_allclose(nk.grad(lambda a: la.eigh(a)[0].sum())(np.eye(3)), np.eye(3))


def test_tall_svd():
    a = normal((1 << 14, 16))
    u, _, vh = la.svd(a, full_matrices=False)
    np.testing.assert_allclose(nk.grad(lambda a: la.norm(a, "nuc"))(a), u @ vh, atol=1e-12)


@pytest.mark.parametrize("function", [lambda a: la.svd(a).U, lambda a: la.qr(a, "complete").Q])
def test_vectors_that_the_matrix_does_not_determine_are_refused(function):
    with pytest.raises(ValueError, match="only the first 2 vectors"):
        nk.grad(as_loss(function))(normal((4, 2)))
    check_gradients(lambda a: function(a)[:, :2] ** 2, normal((4, 2)))


@pytest.mark.parametrize("norm", ["backward", "ortho", "forward"])
@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
def test_fourier(name, norm):
    def transforms(a, b):
        x = a * b if name in ("rfft", "ihfft") else a + 1j * b
        return [getattr(np.fft, name)(x, n, 0, norm) for n in (1, 2, 4, 5, 12)]

    check_gradients(transforms, normal((5, 2)), normal((5, 2), 1), second=norm == "ortho")


@pytest.mark.parametrize("name", ["fftn", "rfftn", "irfftn"])
def test_fourier_along_several_axes(name):
    transform = getattr(np.fft, name)
    check_gradients(lambda a: (transform(a), transform(a, (5, 4), (2, 0))), normal((3, 2, 6)))


@pytest.mark.filterwarnings("ignore::numkern.FallbackWarning")
@pytest.mark.parametrize("name", ["solve", "cholesky", "eigh", "fft"])
def test_on_a_gpu(gpu, name):
    function = SQUARE.get(name) or (lambda a: np.abs(np.fft.irfft(np.fft.rfft(a) ** 2, 4)))
    check_gradients(function, normal((2, 3, 3)), device=gpu)
