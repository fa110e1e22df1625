"""Everyday programs from many fields."""

import numpy as np

from corpus.program import Array, Generator, Program


def kmeans(X: Array, k: int, iters: int) -> tuple[Array, Array]:
    centers = X[:k].copy()
    for _ in range(iters):
        d = ((X[:, None, :] - centers[None, :, :]) ** 2).sum(axis=2)
        labels = d.argmin(axis=1)
        new = np.array([X[labels == j].mean(axis=0) for j in range(k)])
        if np.allclose(new, centers):
            break
        centers = new
    return centers, labels


def nbody(pos: Array, vel: Array, mass: Array, dt: float, steps: int) -> Array:
    energies = []
    for _ in range(steps):
        diff = pos[None, :, :] - pos[:, None, :]
        dist = np.sqrt((diff**2).sum(-1) + 1e-2)
        np.fill_diagonal(dist, np.inf)
        acc = np.einsum("ijk,ij,j->ik", diff, dist**-3, mass)
        vel += dt * acc
        pos += dt * vel
        kinetic = 0.5 * np.sum(mass * np.sum(vel**2, axis=1))
        potential = -0.5 * np.sum(np.outer(mass, mass) / dist)
        energies.append(kinetic + potential)
    return np.array(energies)


def monte_carlo(strikes: Array, s0: float, sigma: float, paths: int, rng: Generator) -> Array:
    """The generator is an argument, as NumPy's guide advises."""
    z = rng.standard_normal((paths, 50))
    s = s0 * np.exp(np.cumsum((0.03 - 0.5 * sigma**2) / 50 + sigma * np.sqrt(1 / 50) * z, axis=1))
    payoff = np.maximum(s.mean(axis=1)[:, None] - strikes, 0)
    return np.exp(-0.03) * payoff.mean(axis=0)


def conjugate_gradient(A: Array, b: Array, tol: float) -> tuple[Array, int]:
    x = np.zeros_like(b)
    r = b - A @ x
    p = r.copy()
    rs = r @ r
    for i in range(len(b)):  # noqa: B007
        Ap = A @ p
        alpha = rs / (p @ Ap)
        x += alpha * p
        r -= alpha * Ap
        rs_new = r @ r
        if np.sqrt(rs_new) < tol:
            break
        p = r + (rs_new / rs) * p
        rs = rs_new
    return x, i


def poisson_fft(f: Array, h: float) -> Array:
    n = f.shape[0]
    k = 2 * np.pi * np.fft.fftfreq(n, h)
    k2 = k[:, None] ** 2 + k[None, :] ** 2
    k2[0, 0] = 1
    u_hat = -np.fft.fft2(f) / k2
    u_hat[0, 0] = 0
    return np.fft.ifft2(u_hat).real


def spectrogram(x: Array, size: int, hop: int) -> Array:
    frames = np.lib.stride_tricks.sliding_window_view(x, size)[::hop]
    return 10 * np.log10(np.abs(np.fft.rfft(frames * np.hanning(size), axis=1)) ** 2 + 1e-12)


def group_by(keys: Array, values: Array) -> tuple[Array, ...]:
    groups, inverse = np.unique(keys, return_inverse=True)
    means = np.bincount(inverse, weights=values) / np.bincount(inverse)
    largest = np.full(len(groups), -np.inf)
    np.maximum.at(largest, inverse, values)
    return groups, means, largest, np.histogram(values, bins=50)[0]


def sigma_clip(x: Array) -> tuple[float, float, int]:
    x = x[~np.isnan(x)]
    for _ in range(3):
        x = x[np.abs(x - x.mean()) < 3 * x.std()]
    return x.mean(), x.std(), len(x)


def knn(train: Array, labels: Array, test: Array, k: int) -> Array:
    d = (test**2).sum(1)[:, None] - 2 * test @ train.T + (train**2).sum(1)
    nearest = np.argsort(d, axis=1)[:, :k]
    votes = (labels[nearest][:, :, None] == np.arange(10)).sum(axis=1)
    return votes.argmax(axis=1)


def sobel(image: Array) -> Array:
    gray = image[..., :3].astype(np.float32) @ np.array([0.299, 0.587, 0.114], np.float32)
    padded = np.pad(gray, 1, mode="edge")
    kernel = np.array([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]], np.float32)
    gx, gy = np.zeros_like(gray), np.zeros_like(gray)
    h, w = gray.shape
    for i in range(3):
        for j in range(3):
            gx += kernel[i, j] * padded[i : i + h, j : j + w]
            gy += kernel[j, i] * padded[i : i + h, j : j + w]
    magnitude = np.hypot(gx, gy)
    return magnitude / magnitude.max()


def logistic_regression(X: Array, y: Array, rate: float, epochs: int) -> tuple[Array, float, float]:
    w = np.zeros(X.shape[1])
    b = 0.0
    for _ in range(epochs):
        p = 1 / (1 + np.exp(-(X @ w + b)))
        w -= rate * (X.T @ (p - y)) / len(y)
        b -= rate * np.mean(p - y)
    loss = -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p))
    return w, b, loss


def life(board: Array, steps: int) -> Array:
    for _ in range(steps):
        n = sum(
            np.roll(np.roll(board, i, 0), j, 1) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j
        )
        board = ((n == 3) | ((board == 1) & (n == 2))).astype(np.uint8)
    return board


def pca_regression(X: Array, y: Array, k: int) -> tuple[Array, Array]:
    Xc = X - X.mean(axis=0)
    values, vectors = np.linalg.eigh(np.cov(Xc, rowvar=False))
    scores = Xc @ vectors[:, ::-1][:, :k]
    design = np.column_stack([np.ones(len(X)), scores])
    coefficients = np.linalg.lstsq(design, y, rcond=None)[0]
    return values[::-1][:k] / values.sum(), design @ coefficients


def rk4_lorenz(state: Array, dt: float, steps: int) -> Array:
    def rhs(s: Array) -> Array:
        d = np.zeros(s.shape)
        d[0] = 10 * (s[1] - s[0])
        d[1] = s[0] * (28 - s[2]) - s[1]
        d[2] = s[0] * s[1] - 8 / 3 * s[2]
        return d

    path = np.zeros((steps + 1, *state.shape))
    path[0] = state
    for n in range(steps):
        k1 = rhs(path[n])
        k2 = rhs(path[n] + 0.5 * dt * k1)
        k3 = rhs(path[n] + 0.5 * dt * k2)
        k4 = rhs(path[n] + dt * k3)
        path[n + 1] = path[n] + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    return path


def robust_scale(X: Array) -> Array:
    q1, q3 = np.percentile(X, [25, 75], axis=0)
    return np.clip((X - np.median(X, axis=0)) / (q3 - q1), -3, 3)


def softmax_classifier(X: Array, y: Array, W: Array, rate: float, epochs: int) -> Array:
    n = len(y)
    for _ in range(epochs):
        scores = X @ W
        p = np.exp(scores - scores.max(axis=1, keepdims=True))
        p /= p.sum(axis=1, keepdims=True)
        loss = -np.log(p[np.arange(n), y]).mean()
        p[np.arange(n), y] -= 1
        W -= rate * X.T @ p / n
    return loss


def resample_signal(t: Array, y: Array, n: int) -> tuple[Array, Array]:
    grid = np.linspace(t[0], t[-1], n)
    smooth = np.convolve(np.interp(grid, t, y), np.ones(9) / 9, mode="same")
    return np.gradient(smooth, grid), np.trapezoid(smooth, grid)


def gray_scott(U: Array, V: Array, steps: int) -> tuple[Array, Array]:
    def laplacian(Z: Array) -> Array:
        return np.roll(Z, 1, 0) + np.roll(Z, -1, 0) + np.roll(Z, 1, 1) + np.roll(Z, -1, 1) - 4 * Z

    for _ in range(steps):
        uvv = U * V * V
        U += 0.16 * laplacian(U) - uvv + 0.035 * (1 - U)
        V += 0.08 * laplacian(V) + uvv - (0.035 + 0.065) * V
    return U, V


def _positive_definite(r: Generator, n: int) -> Array:
    a = r.normal(size=(n, n))
    return (a + a.T) / np.sqrt(8 * n) + 1.1 * np.eye(n)


def _with_gaps(x: Array) -> Array:
    x[::97] = np.nan
    return x


PROGRAMS = [
    Program(
        kmeans, lambda r, n, k: (r.normal(size=(n, 8)), k, 5), [(90, 3), (20_000, 8), (320_000, 8)]
    ),
    Program(
        nbody,
        lambda r, n: (r.normal(size=(n, 3)), r.normal(size=(n, 3)), r.random(n), 1e-3, 5),
        [(12,), (500,), (1000,)],
    ),
    Program(
        monte_carlo,
        lambda r, n: (np.linspace(80, 120, 16), 100.0, 0.2, n, r),
        [(40,), (40_000,), (320_000,)],
    ),
    Program(
        conjugate_gradient,
        lambda r, n: (_positive_definite(r, n), r.normal(size=n), 1e-8),
        [(60,), (1500,), (4000,)],
    ),
    Program(poisson_fft, lambda r, n: (r.normal(size=(n, n)), 0.01), [(16,), (1024,), (2048,)]),
    Program(
        spectrogram,
        lambda r, n, size: (r.normal(size=n), size, size // 4),
        [(300, 32), (2_000_000, 512), (8_000_000, 512)],
    ),
    Program(
        group_by,
        lambda r, n, k: (r.integers(0, k, n), r.normal(size=n)),
        [(200, 7), (800_000, 1000), (3_200_000, 1000)],
    ),
    Program(
        sigma_clip,
        lambda r, n: (_with_gaps(r.standard_t(3, n)),),
        [(300,), (2_000_000,), (16_000_000,)],
    ),
    Program(
        knn,
        lambda r, n, m: (r.normal(size=(n, 32)), r.integers(0, 10, n), r.normal(size=(m, 32)), 5),
        [(50, 9), (6000, 450), (16_000, 1200)],
    ),
    Program(
        sobel,
        lambda r, h, w: (r.integers(0, 256, (h, w, 3), dtype=np.uint8),),
        [(12, 17), (1536, 2048), (3072, 4096)],
    ),
    Program(
        logistic_regression,
        lambda r, n, epochs: (
            r.normal(size=(n, 32)),
            (r.random(n) < 0.5).astype(float),
            0.1,
            epochs,
        ),
        [(70, 4), (40_000, 50), (320_000, 50)],
    ),
    Program(
        life,
        lambda r, n, steps: ((r.random((n, n)) < 0.3).astype(np.uint8), steps),
        [(14, 3), (1024, 30), (2048, 30)],
    ),
    Program(
        pca_regression,
        lambda r, n: (r.normal(size=(n, 50)) * np.arange(1, 51), r.normal(size=n), 5),
        [(120,), (80_000,), (320_000,)],
    ),
    Program(
        rk4_lorenz,
        lambda r, n, steps: (r.normal(size=(3, n)), 0.005, steps),
        [(10, 3), (8000, 100), (32_000, 100)],
    ),
    Program(robust_scale, lambda r, n: (r.normal(size=(n, 32)),), [(41,), (80_000,), (320_000,)]),
    Program(
        softmax_classifier,
        lambda r, n, epochs: (
            r.normal(size=(n, 32)),
            r.integers(0, 10, n),
            np.zeros((32, 10)),
            0.1,
            epochs,
        ),
        [(50, 3), (40_000, 10), (320_000, 10)],
    ),
    Program(
        resample_signal,
        lambda r, n: (np.cumsum(1 + r.random(n)), r.normal(size=n), 2 * n),
        [(60,), (800_000,), (3_200_000,)],
    ),
    Program(
        gray_scott,
        lambda r, n, steps: (r.random((n, n)), 0.25 * r.random((n, n)), steps),
        [(12, 3), (512, 30), (1024, 30)],
    ),
]
