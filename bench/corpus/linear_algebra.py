"""Dense linear algebra written as loops, by rows and element by element."""

import math

import numpy as np

from corpus.program import Array, Generator, Program


def cholesky_by_elements(A: Array) -> None:
    """Overwrites the lower triangle."""
    for i in range(A.shape[0]):
        for j in range(i):
            A[i, j] = (A[i, j] - np.dot(A[i, :j], A[j, :j])) / A[j, j]
        A[i, i] = math.sqrt(A[i, i] - np.dot(A[i, :i], A[i, :i]))


def cholesky_by_columns(A: Array) -> Array:
    n = len(A)
    L = np.zeros((n, n))
    for j in range(n):
        L[j, j] = np.sqrt(A[j, j] - L[j, :j] @ L[j, :j])
        L[j + 1 :, j] = (A[j + 1 :, j] - L[j + 1 :, :j] @ L[j, :j]) / L[j, j]
    return L


def lu_by_elements(A: Array) -> tuple[Array, Array]:
    n = len(A)
    L, U = np.eye(n), np.zeros((n, n))
    for i in range(n):
        for j in range(i, n):
            U[i, j] = A[i, j] - L[i, :i] @ U[:i, j]
        for j in range(i + 1, n):
            L[j, i] = (A[j, i] - L[j, :i] @ U[:i, i]) / U[i, i]
    return L, U


def lu_with_pivoting(A: Array) -> tuple[Array, Array, Array]:
    A = A.copy()
    n = len(A)
    order = np.arange(n)
    for k in range(n - 1):
        p = k + np.argmax(np.abs(A[k:, k]))
        if p != k:
            A[[k, p]] = A[[p, k]]
            order[k], order[p] = order[p], order[k]
        A[k + 1 :, k] /= A[k, k]
        A[k + 1 :, k + 1 :] -= np.outer(A[k + 1 :, k], A[k, k + 1 :])
    return order, np.tril(A, -1) + np.eye(n), np.triu(A)


def gram_schmidt(A: Array) -> tuple[Array, Array]:
    Q = np.array(A, dtype=float)
    n = Q.shape[1]
    R = np.zeros((n, n))
    for k in range(n):
        R[k, k] = np.linalg.norm(Q[:, k])
        Q[:, k] /= R[k, k]
        for j in range(k + 1, n):
            R[k, j] = Q[:, k] @ Q[:, j]
            Q[:, j] -= R[k, j] * Q[:, k]
    return Q, R


def householder(A: Array) -> Array:
    R = A.copy()
    for k in range(R.shape[1]):
        v = R[k:, k].copy()
        v[0] += np.copysign(np.linalg.norm(v), v[0])
        v /= np.linalg.norm(v)
        R[k:, k:] -= 2 * np.outer(v, v @ R[k:, k:])
    return np.triu(R[: R.shape[1]])


def triangular_solves(L: Array, B: Array) -> Array:
    """Solves L @ L.T @ X = B."""
    n = len(L)
    X = np.empty_like(B)
    for i in range(n):
        X[i] = (B[i] - L[i, :i] @ X[:i]) / L[i, i]
    for i in reversed(range(n)):
        X[i] = (X[i] - L[i + 1 :, i] @ X[i + 1 :]) / L[i, i]
    return X


def tridiagonal(lower: Array, diagonal: Array, upper: Array, rhs: Array) -> Array:
    b, x = diagonal.copy(), rhs.copy()
    for i in range(1, len(x)):
        w = lower[i] / b[i - 1]
        b[i] -= w * upper[i - 1]
        x[i] -= w * x[i - 1]
    x[-1] /= b[-1]
    for i in range(len(x) - 2, -1, -1):
        x[i] = (x[i] - upper[i] * x[i + 1]) / b[i]
    return x


def power_iteration(A: Array, tol: float = 1e-6) -> tuple[float, Array]:
    v = np.ones(len(A)) / np.sqrt(len(A))
    for _ in range(1000):
        w = A @ v
        value = float(v @ w)
        if np.linalg.norm(w - value * v) < tol * abs(value):
            return value, v
        v = w / np.linalg.norm(w)
    raise RuntimeError("no convergence")


def _dominant(r: Generator, n: int) -> Array:
    a = r.random((n, n))
    return a + a.T + 2 * n * np.eye(n)


PROGRAMS = [
    Program(
        cholesky_by_elements,
        lambda r, n: (_dominant(r, n),),
        [(6,), (300,), (900,)],
        loops_over_elements=True,
    ),
    Program(cholesky_by_columns, lambda r, n: (_dominant(r, n),), [(7,), (1200,), (2500,)]),
    Program(
        lu_by_elements,
        lambda r, n: (_dominant(r, n),),
        [(5,), (200,), (600,)],
        loops_over_elements=True,
    ),
    Program(lu_with_pivoting, lambda r, n: (r.normal(size=(n, n)),), [(7,), (500,), (1200,)]),
    Program(
        gram_schmidt, lambda r, m, n: (r.normal(size=(m, n)),), [(12, 4), (4000, 80), (10_000, 150)]
    ),
    Program(
        householder, lambda r, m, n: (r.normal(size=(m, n)),), [(12, 4), (1200, 200), (3000, 400)]
    ),
    Program(
        triangular_solves,
        lambda r, n, m: (np.tril(_dominant(r, n)), r.normal(size=(n, m))),
        [(6, 3), (1000, 256), (2500, 512)],
    ),
    Program(
        tridiagonal,
        lambda r, n: (r.random(n), 3 + r.random(n), r.random(n), r.normal(size=n)),
        [(8,), (60_000,), (600_000,)],
        loops_over_elements=True,
    ),
    Program(
        power_iteration,
        lambda r, n: (r.random((n, n)) + np.diag(n * r.uniform(0.5, 0.9, n)),),
        [(10,), (2000,), (5000,)],
    ),
]
