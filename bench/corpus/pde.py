"""Solvers of partial differential equations, and stencils."""

from dataclasses import dataclass

import numpy as np

from corpus.program import Array, Generator, Program


def heat_3d(u: Array, alpha: float, steps: int) -> Array:
    new = u.copy()
    for _ in range(steps):
        new[1:-1, 1:-1, 1:-1] = u[1:-1, 1:-1, 1:-1] + alpha * (
            u[2:, 1:-1, 1:-1]
            + u[:-2, 1:-1, 1:-1]
            + u[1:-1, 2:, 1:-1]
            + u[1:-1, :-2, 1:-1]
            + u[1:-1, 1:-1, 2:]
            + u[1:-1, 1:-1, :-2]
            - 6 * u[1:-1, 1:-1, 1:-1]
        )
        u, new = new, u
    return u


def jacobi_until_converged(f: Array, tol: float) -> tuple[Array, int]:
    """The screened Poisson equation, u - laplacian(u) = f."""
    u = np.zeros_like(f)
    change, iterations = np.inf, 0
    while change > tol:
        old = u.copy()
        u[1:-1, 1:-1] = (
            old[2:, 1:-1] + old[:-2, 1:-1] + old[1:-1, 2:] + old[1:-1, :-2] + f[1:-1, 1:-1]
        ) / 5
        change = np.max(np.abs(u - old))
        iterations += 1
    return u, iterations


def red_black_sor(u: Array, omega: float, sweeps: int) -> None:
    i, j = np.indices((u.shape[0] - 2, u.shape[1] - 2))
    red = (i + j) % 2 == 0
    inside = u[1:-1, 1:-1]
    for _ in range(sweeps):
        for colour in (red, ~red):
            mean = 0.25 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])
            inside[colour] += omega * (mean - inside)[colour]


def gauss_seidel(grid: Array, sweeps: int) -> None:
    """A nine-point average. Only the neighbour on the left needs a loop."""
    n = len(grid)
    for _ in range(sweeps):
        for i in range(1, n - 1):
            above, a, below = grid[i - 1], grid[i], grid[i + 1]
            outer = above + below
            a[1:-1] += outer[:-2] + outer[1:-1] + outer[2:] + a[2:]
            for j in range(1, n - 1):
                a[j] += a[j - 1]
                a[j] /= 9


def wave_2d(speed: Array, dt: float, steps: int) -> tuple[Array, Array]:
    """A point source, and what a line of receivers records."""
    n = speed.shape[0]
    previous, current = np.zeros((2, n, n), dtype=np.float32)
    record = np.empty((steps, n), dtype=np.float32)
    c2 = (speed[1:-1, 1:-1] * dt) ** 2
    for t in range(steps):
        lap = (
            current[2:, 1:-1]
            + current[:-2, 1:-1]
            + current[1:-1, 2:]
            + current[1:-1, :-2]
            - 4 * current[1:-1, 1:-1]
        )
        following = 2 * current - previous
        following[1:-1, 1:-1] += c2 * lap
        following[n // 2, n // 2] += np.exp(-(((t - 8) / 4) ** 2))
        previous, current = current, following
        record[t] = current[n // 2 - 2]
    return current, record


def burgers(u: Array, dx: float, end: float) -> tuple[Array, int]:
    """Rusanov's flux, with the time step that the fastest wave allows."""
    t, steps = 0.0, 0
    while t < end:
        dt = 0.4 * dx / float(np.abs(u).max())
        right = np.roll(u, -1)
        speed = np.maximum(np.abs(u), np.abs(right))
        flux = 0.25 * (u**2 + right**2) - 0.5 * speed * (right - u)
        u = u - dt / dx * (flux - np.roll(flux, 1))
        t += dt
        steps += 1
    return u, steps


@dataclass
class Fields:
    ez: Array
    hx: Array
    hy: Array
    time: float = 0.0


def maxwell(fields: Fields, permittivity: Array, dt: float, steps: int) -> Array:
    for _ in range(steps):
        fields.hx -= dt * np.diff(fields.ez, axis=1)
        fields.hy += dt * np.diff(fields.ez, axis=0)
        curl = np.diff(fields.hy, axis=0)[:, 1:-1] - np.diff(fields.hx, axis=1)[1:-1]
        fields.ez[1:-1, 1:-1] += dt * curl / permittivity[1:-1, 1:-1]
        fields.time += dt
        fields.ez[3, 3] = np.sin(0.3 * fields.time)
    return 0.5 * np.sum(permittivity * fields.ez**2)


def multigrid(u: Array, f: Array, h: float) -> Array:
    """One V-cycle for Poisson's equation, on 2**k + 1 points a side."""

    def neighbours(v: Array) -> Array:
        return v[2:, 1:-1] + v[:-2, 1:-1] + v[1:-1, 2:] + v[1:-1, :-2]

    def smooth() -> None:
        for _ in range(2):
            u[1:-1, 1:-1] = 0.2 * u[1:-1, 1:-1] + 0.2 * (neighbours(u) + h * h * f[1:-1, 1:-1])

    smooth()
    if len(u) > 3:
        residual = np.zeros_like(u)
        residual[1:-1, 1:-1] = f[1:-1, 1:-1] + (neighbours(u) - 4 * u[1:-1, 1:-1]) / h**2
        coarse = residual[::2, ::2]
        error = multigrid(np.zeros(coarse.shape), coarse, 2 * h)
        fine = np.zeros_like(u)
        fine[::2, ::2] = error
        fine[1::2, ::2] = 0.5 * (error[:-1] + error[1:])
        fine[:, 1::2] = 0.5 * (fine[:, :-1:2] + fine[:, 2::2])
        u += fine
        smooth()
    return u


VELOCITIES = np.array(
    [(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)]
)
WEIGHTS = np.array([4 / 9] + [1 / 9] * 4 + [1 / 36] * 4)
OPPOSITE = [0, 3, 4, 1, 2, 7, 8, 5, 6]


def lattice_boltzmann(f: Array, solid: Array, tau: float, steps: int) -> Array:
    for _ in range(steps):
        rho = f.sum(axis=0)
        u = np.tensordot(VELOCITIES.T, f, axes=1) / rho
        u2 = u[0] ** 2 + u[1] ** 2
        bounced = f[:, solid][OPPOSITE]
        for i, (cx, cy) in enumerate(VELOCITIES):
            cu = cx * u[0] + cy * u[1]
            f[i] += (WEIGHTS[i] * rho * (1 + 3 * cu + 4.5 * cu**2 - 1.5 * u2) - f[i]) / tau
        f[:, solid] = bounced
        for i, (cx, cy) in enumerate(VELOCITIES):
            f[i] = np.roll(f[i], (cx, cy), axis=(0, 1))
    return np.sqrt(u2)


def schrodinger(psi: Array, potential: Array, dt: float, steps: int) -> tuple[Array, Array]:
    """The split-step Fourier method."""
    k = 2 * np.pi * np.fft.fftfreq(len(psi))
    kx, ky = np.meshgrid(k, k, indexing="ij")
    drift = np.exp(-0.5j * dt * (kx**2 + ky**2))
    kick = np.exp(-0.5j * dt * potential)
    for _ in range(steps):
        psi = kick * np.fft.ifft2(drift * np.fft.fft2(kick * psi))
    return psi, np.vdot(psi, potential * psi).real


def _fields(r: Generator, n: int) -> Fields:
    return Fields(r.normal(size=(n, n)), np.zeros((n, n - 1)), np.zeros((n - 1, n)))


PROGRAMS = [
    Program(
        heat_3d,
        lambda r, n, steps: (r.random((n, n, n)), 0.1, steps),
        [(7, 3), (96, 10), (192, 20)],
    ),
    Program(
        jacobi_until_converged,
        lambda r, n, digits: (r.random((n, n)), 10.0**-digits),
        [(12, 2), (512, 6), (2048, 6)],
    ),
    Program(
        red_black_sor,
        lambda r, n, sweeps: (r.random((n, n)), 1.5, sweeps),
        [(11, 2), (512, 10), (1024, 20)],
    ),
    Program(
        gauss_seidel,
        lambda r, n, sweeps: (r.random((n, n)), sweeps),
        [(6, 2), (200, 5), (400, 10)],
        loops_over_elements=True,
    ),
    Program(
        wave_2d,
        lambda r, n, steps: (1 + r.random((n, n), np.float32), 0.3, steps),
        [(12, 5), (512, 100), (1024, 300)],
    ),
    Program(
        burgers,
        lambda r, n, cells: (
            np.sin(np.arange(n) * 2 * np.pi / n + r.random()),
            1 / n,
            (cells + 0.1) / n,
        ),
        [(50, 2), (100_000, 60), (1_000_000, 60)],
    ),
    Program(
        maxwell,
        lambda r, n, steps: (_fields(r, n), 1 + r.random((n, n)), 0.5, steps),
        [(10, 3), (512, 40), (1024, 100)],
    ),
    Program(
        multigrid,
        lambda r, n: (np.zeros((n + 1, n + 1)), r.random((n + 1, n + 1)), 1 / n),
        [(8,), (1024,), (4096,)],
    ),
    Program(
        lattice_boltzmann,
        lambda r, n, steps: (
            WEIGHTS[:, None, None] * r.uniform(0.9, 1.1, (9, 2 * n, n)),
            r.random((2 * n, n)) < 0.05,
            0.8,
            steps,
        ),
        [(8, 2), (200, 15), (500, 20)],
    ),
    Program(
        schrodinger,
        lambda r, n, steps: (np.exp(2j * np.pi * r.random((n, n))), r.random((n, n)), 0.1, steps),
        [(12, 2), (512, 8), (1024, 20)],
    ),
]
