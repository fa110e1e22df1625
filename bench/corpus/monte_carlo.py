"""Simulations that draw random numbers."""

import numpy as np

from corpus.program import Array, Generator, Program


def estimate_pi(samples: int, seed: int) -> float:
    rng = np.random.default_rng(seed)
    x, y = rng.random(samples), rng.random(samples)
    return float(4 * np.count_nonzero(x**2 + y**2 <= 1) / samples)


def ising(spins: Array, beta: float, sweeps: int, rng: Generator) -> list[float]:
    n = len(spins)
    parity = np.add.outer(np.arange(n), np.arange(n)) % 2
    magnetisation = []
    for _ in range(sweeps):
        for colour in (0, 1):
            field = sum(np.roll(spins, shift, axis) for shift in (1, -1) for axis in (0, 1))
            accept = rng.random((n, n)) < np.exp(-2 * beta * spins * field)
            spins[accept & (parity == colour)] *= -1
        magnetisation.append(spins.mean())
    return magnetisation


def heston(paths: int, steps: int, model: dict[str, float], rng: Generator) -> tuple[Array, Array]:
    """A call option's price and its standard error."""
    dt = 1 / steps
    log_s, v = np.full(paths, np.log(100.0)), np.full(paths, model["theta"])
    for _ in range(steps):
        z1, z2 = rng.standard_normal((2, paths))
        z2 = model["rho"] * z1 + np.sqrt(1 - model["rho"] ** 2) * z2
        positive = np.maximum(v, 0)
        log_s += -0.5 * positive * dt + np.sqrt(positive * dt) * z1
        v += (
            model["kappa"] * (model["theta"] - positive) * dt
            + model["xi"] * np.sqrt(positive * dt) * z2
        )
    payoff = np.clip(np.exp(log_s) - 100, 0, None)
    return payoff.mean(), payoff.std(ddof=1) / np.sqrt(paths)


def metropolis(chains: Array, steps: int, rng: Generator) -> float:
    """Walks many chains over a banana-shaped density, and gives the rate of acceptance."""

    def log_density(p: Array) -> Array:
        return -0.5 * p[:, 0] ** 2 - 2 * (p[:, 1] - p[:, 0] ** 2) ** 2

    current = log_density(chains)
    accepted = 0
    for _ in range(steps):
        proposal = chains + rng.normal(scale=0.5, size=chains.shape)
        proposed = log_density(proposal)
        move = np.log(rng.uniform(size=len(chains))) < proposed - current
        chains[move] = proposal[move]
        current = np.where(move, proposed, current)
        accepted += move.sum()
    return accepted / (steps * len(chains))


def bootstrap(x: Array, y: Array, resamples: int, rng: Generator) -> Array:
    """A confidence interval for the correlation."""
    rows = rng.integers(len(x), size=(resamples, len(x)))
    a, b = x[rows], y[rows]
    a -= a.mean(axis=1, keepdims=True)
    b -= b.mean(axis=1, keepdims=True)
    correlation = (a * b).sum(axis=1) / np.sqrt((a * a).sum(axis=1) * (b * b).sum(axis=1))
    return np.quantile(correlation, [0.025, 0.975])


PROGRAMS = [
    Program(
        estimate_pi, lambda r, n: (n, int(r.integers(1000))), [(200,), (3_000_000,), (30_000_000,)]
    ),
    Program(
        ising,
        lambda r, n, sweeps: (r.choice(np.array([-1, 1], np.int8), (n, n)), 0.4, sweeps, r),
        [(10, 2), (512, 10), (1024, 20)],
    ),
    Program(
        heston,
        lambda r, n, steps: (n, steps, {"kappa": 2.0, "theta": 0.04, "xi": 0.2, "rho": -0.7}, r),
        [(50, 3), (50_000, 50), (200_000, 100)],
    ),
    Program(
        metropolis,
        lambda r, n, steps: (r.normal(size=(n, 2)), steps, r),
        [(30, 3), (20_000, 60), (100_000, 100)],
    ),
    Program(
        bootstrap,
        lambda r, n, m: (r.normal(size=n), r.normal(size=n), m, r),
        [(20, 15), (2000, 1500), (5000, 5000)],
    ),
]
