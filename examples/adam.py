"""Train a small network, a plain NumPy class, with Adam, as it is and under nk.compile."""

import argparse
import sys
import time
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

import numkern as nk

STEPS = 100
RATE = 0.01
WIDTHS = (2, 64, 64, 1)

# NumPy's arrays or numkern's.
Array = Any


class Adam:
    def __init__(self, parameters: list[Array]) -> None:
        self.parameters = parameters
        self.m = [np.zeros_like(p) for p in parameters]
        self.v = [np.zeros_like(p) for p in parameters]
        self.t = 0

    def update(self, gradients: list[Array]) -> None:
        self.t += 1
        for p, g, m, v in zip(self.parameters, gradients, self.m, self.v, strict=True):
            m += 0.1 * (g - m)
            v += 0.001 * (g * g - v)
            p -= RATE * (m / (1 - 0.9**self.t)) / (np.sqrt(v / (1 - 0.999**self.t)) + 1e-8)


class Network:
    def __init__(self) -> None:
        rng = np.random.default_rng(0)
        self.weights = [
            rng.standard_normal((a, b), np.float32) / a**0.5 for a, b in pairwise(WIDTHS)
        ]
        self.biases = [np.zeros(width, np.float32) for width in WIDTHS[1:]]
        self.optimizer = Adam(self.weights + self.biases)

    def step(self, x: Array, y: Array) -> Array:
        """Learns from a batch, and returns its mean squared error."""
        outputs = [x]
        for w, b in zip(self.weights, self.biases, strict=True):
            outputs.append(np.tanh(outputs[-1] @ w + b))
        error = outputs[-1] - y

        gradient = 2 * error / len(x)
        of_weights: list[Array] = []
        of_biases: list[Array] = []
        for i in reversed(range(len(self.weights))):
            gradient = gradient * (1 - outputs[i + 1] ** 2)
            of_weights.insert(0, outputs[i].T @ gradient)
            of_biases.insert(0, gradient.sum(axis=0))
            gradient = gradient @ self.weights[i].T
        self.optimizer.update(of_weights + of_biases)
        return np.mean(error**2)


def train(step: Callable[[Array, Array], Array], x: Array, y: Array) -> tuple[Array, float]:
    """The loss at each step, and the seconds that all but the first took, which compiles."""
    losses = [step(x, y)]
    start = time.perf_counter()
    losses += [step(x, y) for _ in range(STEPS - 1)]
    return np.array(losses), time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="cpu, cuda, wgpu, gpu, cuda:1, ...")
    parser.add_argument("--points", type=int, default=8192, help="to learn from")
    arguments = parser.parse_args()
    try:
        device = nk.Device(arguments.device)
    except (nk.DeviceError, ValueError) as error:
        parser.error(str(error))
    if arguments.points < 16:
        parser.error("--points must be at least 16")

    # The heights of a wavy surface.
    x = np.random.default_rng(1).uniform(-2, 2, (arguments.points, 2)).astype(np.float32)
    y = 0.8 * np.sin(2 * x[:, :1]) * np.cos(x[:, 1:])

    compiled = nk.compile(Network().step, device=device)
    losses, ours = train(compiled, x, y)
    expected, theirs = train(Network().step, x, y)
    difference = np.abs(losses - expected).max()
    if not difference < 1e-3:
        sys.exit(f"the losses differ from NumPy's by {difference:.1e}")
    print(
        f"{STEPS} steps take the loss from {losses[0]:.3f} to {losses[-1]:.3f}; "
        f"within {difference:.0e} of NumPy's"
    )
    print(f"{1000 * theirs:9.2f} ms  NumPy")
    print(f"{1000 * ours:9.2f} ms  nk.compile on {device} ({device.name}), {theirs / ours:.1f}x")
    print(compiled.explain())


if __name__ == "__main__":
    main()
