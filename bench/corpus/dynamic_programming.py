"""Dynamic programming over tables, graphs and sequences."""

import numpy as np

from corpus.program import Array, Generator, Program


def floyd_warshall(distance: Array) -> None:
    for k in range(len(distance)):
        np.minimum(distance, distance[:, k, None] + distance[k], out=distance)


def knapsack(weights: Array, values: Array, capacity: int) -> Array:
    best = np.zeros(capacity + 1, dtype=np.int64)
    for weight, value in zip(weights, values, strict=True):
        best[weight:] = np.maximum(best[weight:], best[:-weight] + value)
    return best


def edit_distance(a: Array, b: Array) -> int:
    table = np.zeros((len(a) + 1, len(b) + 1), dtype=np.int32)
    table[:, 0] = np.arange(len(a) + 1)
    table[0, :] = np.arange(len(b) + 1)
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            cost = 0 if a[i - 1] == b[j - 1] else 1
            table[i, j] = min(table[i - 1, j] + 1, table[i, j - 1] + 1, table[i - 1, j - 1] + cost)
    return int(table[-1, -1])


def viterbi(transition: Array, emission: Array, observed: Array) -> tuple[Array, Array]:
    log_a, log_b = np.log(transition), np.log(emission)
    steps = len(observed)
    back = np.zeros((steps, len(transition)), dtype=int)
    score = log_b[:, observed[0]]
    for t in range(1, steps):
        candidates = score[:, None] + log_a
        back[t] = candidates.argmax(axis=0)
        score = candidates.max(axis=0) + log_b[:, observed[t]]
    path = np.empty(steps, dtype=int)
    path[-1] = score.argmax()
    for t in range(steps - 1, 0, -1):
        path[t - 1] = back[t, path[t]]
    return path, score.max()


def value_iteration(P: Array, reward: Array, discount: float, tol: float) -> dict[str, Array]:
    value = np.zeros(P.shape[1])
    while True:
        q = reward + discount * P @ value
        new = q.max(axis=0)
        if np.abs(new - value).max() < tol:
            return {"value": new, "policy": q.argmax(axis=0)}
        value = new


def american_puts(spot: Array, strike: float, rate: float, sigma: float, steps: int) -> Array:
    """A binomial tree for each spot price."""
    dt = 1 / steps
    up = np.exp(sigma * np.sqrt(dt))
    p = (np.exp(rate * dt) - 1 / up) / (up - 1 / up)
    prices = spot[:, None] * up ** np.arange(-steps, steps + 1, 2)
    value = np.maximum(strike - prices, 0)
    for _ in range(steps):
        prices = prices[:, :-1] * up
        held = np.exp(-rate * dt) * (p * value[:, 1:] + (1 - p) * value[:, :-1])
        value = np.maximum(held, strike - prices)
    return value[:, 0]


def _probabilities(r: Generator, *shape: int) -> Array:
    p = r.uniform(0.01, 1, shape)
    return p / p.sum(axis=-1, keepdims=True)


PROGRAMS = [
    Program(
        floyd_warshall,
        lambda r, n: (r.integers(1, 1000, (n, n), dtype=np.int32),),
        [(7,), (500,), (1200,)],
    ),
    Program(
        knapsack,
        lambda r, n, room: (r.integers(1, room // 4, n), r.integers(1, 1000, n), room),
        [(6, 30), (400, 100_000), (1000, 500_000)],
    ),
    Program(
        edit_distance,
        lambda r, n: (r.integers(0, 4, n, dtype=np.uint8), r.integers(0, 4, n + 1, dtype=np.uint8)),
        [(5,), (250,), (800,)],
        loops_over_elements=True,
    ),
    # A symbol seen twice lets two paths add the same terms in another order, and tie.
    Program(
        viterbi,
        lambda r, n, steps: (
            _probabilities(r, n, n),
            _probabilities(r, n, steps),
            r.permutation(steps),
        ),
        [(5, 6), (256, 500), (512, 2000)],
    ),
    Program(
        value_iteration,
        lambda r, n, digits: (_probabilities(r, 4, n, n), r.random((4, n)), 0.7, 10.0**-digits),
        [(9, 1), (500, 6), (1500, 6)],
    ),
    Program(
        american_puts,
        lambda r, n, steps: (r.uniform(80, 120, n), 100.0, 0.03, 0.2, steps),
        [(5, 4), (500, 250), (1000, 800)],
    ),
]
