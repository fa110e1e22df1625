"""Statistics and model fitting."""

from typing import NamedTuple

import numpy as np
from scipy import special

from corpus.program import Array, Generator, Program


class Mixture(NamedTuple):
    weights: Array
    means: Array
    variances: Array


def gaussian_mixture(X: Array, start: Mixture, iterations: int) -> tuple[Mixture, Array]:
    weights, means, variances = start
    for _ in range(iterations):
        log_p = np.log(weights) - 0.5 * np.sum(
            (X[:, None] - means) ** 2 / variances + np.log(2 * np.pi * variances), axis=2
        )
        total = special.logsumexp(log_p, axis=1, keepdims=True)
        share = np.exp(log_p - total)
        counts = share.sum(axis=0)
        weights = counts / len(X)
        means = share.T @ X / counts[:, None]
        variances = share.T @ X**2 / counts[:, None] - means**2 + 1e-3
    return Mixture(weights, means, variances), total.mean()


def kernel_density(samples: Array, points: int) -> tuple[Array, Array]:
    bandwidth = 1.06 * samples.std() * len(samples) ** -0.2
    grid = np.linspace(samples.min(), samples.max(), points)
    z = (grid[:, None] - samples) / bandwidth
    return grid, np.exp(-0.5 * z**2).mean(axis=1) / (bandwidth * np.sqrt(2 * np.pi))


def welch_tests(a: Array, b: Array) -> tuple[Array, Array]:
    """For each column, with missing values, and p-values adjusted for false discoveries."""
    na, nb = np.isfinite(a).sum(axis=0), np.isfinite(b).sum(axis=0)
    va, vb = np.nanvar(a, axis=0, ddof=1) / na, np.nanvar(b, axis=0, ddof=1) / nb
    t = (np.nanmean(a, axis=0) - np.nanmean(b, axis=0)) / np.sqrt(va + vb)
    freedom = (va + vb) ** 2 / (va**2 / (na - 1) + vb**2 / (nb - 1))
    p = 2 * special.stdtr(freedom, -np.abs(t))
    order = np.argsort(p)
    scaled = p[order] * len(p) / np.arange(1, len(p) + 1)
    adjusted = np.empty_like(p)
    adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return t, adjusted


def poisson_regression(X: Array, counts: Array) -> tuple[Array, Array]:
    beta = np.zeros(X.shape[1])
    for _ in range(25):
        mu = np.exp(X @ beta)
        information = X.T @ (mu[:, None] * X)
        step = np.linalg.solve(information, X.T @ (counts - mu))
        beta += step
        if np.max(np.abs(step)) < 1e-8:
            break
    return beta, np.sqrt(np.diag(np.linalg.inv(information)))


def backtest(prices: Array, window: int) -> dict[str, Array]:
    """Holds each asset while it is above its moving average."""
    sums = np.cumsum(np.vstack([np.zeros(prices.shape[1]), prices]), axis=0)
    average = (sums[window:] - sums[:-window]) / window
    prices = prices[window - 1 :]
    returns = (prices > average)[:-1] * (prices[1:] / prices[:-1] - 1)
    wealth = np.cumprod(1 + returns, axis=0)
    return {
        "sharpe": np.sqrt(252) * returns.mean(axis=0) / (returns.std(axis=0) + 1e-12),
        "drawdown": (1 - wealth / np.maximum.accumulate(wealth, axis=0)).max(axis=0),
    }


def _mixture(r: Generator, k: int) -> Mixture:
    return Mixture(np.full(k, 1 / k), r.normal(size=(k, 6)), np.ones((k, 6)))


def _with_missing(r: Generator, *shape: int) -> Array:
    return np.where(r.random(shape) < 0.05, np.nan, r.normal(size=shape))


PROGRAMS = [
    Program(
        gaussian_mixture,
        lambda r, n, k, iterations: (r.normal(size=(n, 6)), _mixture(r, k), iterations),
        [(60, 2, 2), (20_000, 5, 8), (200_000, 8, 8)],
    ),
    Program(
        kernel_density,
        lambda r, n, points: (r.normal(size=n), points),
        [(40, 9), (10_000, 512), (50_000, 1024)],
    ),
    Program(
        welch_tests,
        lambda r, n, m: (_with_missing(r, n, m), _with_missing(r, n, m) + r.random(m)),
        [(14, 9), (100, 20_000), (400, 50_000)],
    ),
    Program(
        poisson_regression,
        lambda r, n, k: (0.3 * r.normal(size=(n, k)), r.poisson(1.5, n)),
        [(50, 3), (100_000, 20), (500_000, 40)],
    ),
    Program(
        backtest,
        lambda r, days, n: (100 * np.exp(np.cumsum(0.01 * r.normal(size=(days, n)), axis=0)), 20),
        [(45, 4), (2500, 800), (5000, 3000)],
    ),
]
