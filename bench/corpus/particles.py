"""Bodies and particles that act on one another."""

import numpy as np

from corpus.program import Array, Generator, Program


def _gravity(pos: Array, mass: Array, softening: float) -> Array:
    x, y, z = pos.T
    dx, dy, dz = x - x[:, None], y - y[:, None], z - z[:, None]
    inverse_cube = (dx**2 + dy**2 + dz**2 + softening**2) ** -1.5
    return np.stack([(d * inverse_cube) @ mass for d in (dx, dy, dz)], axis=1)


def leapfrog(pos: Array, vel: Array, mass: Array, dt: float, steps: int) -> None:
    acc = _gravity(pos, mass, 0.1)
    for _ in range(steps):
        vel += acc * dt / 2
        pos += vel * dt
        acc = _gravity(pos, mass, 0.1)
        vel += acc * dt / 2


def lennard_jones(pos: Array, box: float, cutoff: float) -> tuple[Array, Array]:
    """Forces and energy in a periodic box, from the pairs within the cutoff."""
    i, j = np.triu_indices(len(pos), k=1)
    d = pos[i] - pos[j]
    d -= box * np.round(d / box)
    r2 = np.sum(d * d, axis=1)
    near = r2 < cutoff**2
    i, j, d, r2 = i[near], j[near], d[near], r2[near]
    s6 = 1 / r2**3
    pair_force = (24 * s6 * (2 * s6 - 1) / r2)[:, None] * d
    force = np.zeros_like(pos)
    np.add.at(force, i, pair_force)
    np.subtract.at(force, j, pair_force)
    return force, np.sum(4 * s6 * (s6 - 1))


def coulomb_by_rows(pos: Array, charge: Array) -> float:
    energy = 0.0
    for i in range(len(pos) - 1):
        distance = np.linalg.norm(pos[i + 1 :] - pos[i], axis=1)
        energy += charge[i] * np.sum(charge[i + 1 :] / distance)
    return energy


def particle_in_cell(x: Array, v: Array, cells: int, dt: float, steps: int) -> Array:
    """A plasma in one periodic dimension, with cells of unit width."""
    for _ in range(steps):
        left = np.floor(x).astype(int)
        right = (left + 1) % cells
        w = x - left
        density = np.bincount(left, 1 - w, cells) + np.bincount(right, w, cells)
        field = np.cumsum(1 - density / density.mean())
        field -= field.mean()
        v -= dt * ((1 - w) * field[left] + w * field[right])
        x += dt * v
        x %= cells
    return field


def _lattice(r: Generator, side: int) -> Array:
    sites = np.indices((side, side, side)).reshape(3, -1).T
    return 1.1 * sites + r.uniform(-0.05, 0.05, sites.shape)


PROGRAMS = [
    Program(
        leapfrog,
        lambda r, n, steps: (
            *r.standard_normal((2, n, 3), np.float32),
            r.random(n, np.float32) / n,
            0.01,
            steps,
        ),
        [(11, 2), (1000, 8), (3000, 10)],
    ),
    Program(
        lennard_jones, lambda r, side: (_lattice(r, side), 1.1 * side, 2.5), [(3,), (11,), (16,)]
    ),
    Program(
        coulomb_by_rows, lambda r, n: (r.random((n, 3)), r.random(n)), [(7,), (2000,), (8000,)]
    ),
    Program(
        particle_in_cell,
        lambda r, n, cells, steps: (cells * r.random(n), r.normal(size=n), cells, 0.1, steps),
        [(90, 8, 2), (200_000, 256, 15), (2_000_000, 1024, 15)],
    ),
]
