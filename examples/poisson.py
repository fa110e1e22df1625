"""Solve Poisson's equation in plain NumPy until it converges, as it is and under nk.compile."""

import argparse
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import numkern as nk

TOLERANCE = 1e-3

# NumPy's arrays or numkern's.
Array = Any


def solve(charge: Array, tolerance: float) -> tuple[Array, int]:
    """The potential in a grounded box, by Jacobi's method, and the steps that it took."""
    u = np.zeros(charge.shape, dtype=charge.dtype)
    change, steps = np.inf, 0
    while change > tolerance:
        new = (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] + charge[1:-1, 1:-1]) / 4
        change = np.abs(new - u[1:-1, 1:-1]).max()
        u[1:-1, 1:-1] = new
        steps += 1
    return u, steps


def timed(solver: Callable[..., tuple[Array, int]], charge: Array) -> tuple[Array, int, float]:
    # A few steps first, so that the kernels are compiled.
    solver(charge, 50 * TOLERANCE)
    start = time.perf_counter()
    potential, steps = solver(charge, TOLERANCE)
    return potential, steps, time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="cpu, cuda, wgpu, gpu, cuda:1, ...")
    parser.add_argument("--side", type=int, default=1024, help="cells along each edge")
    arguments = parser.parse_args()
    try:
        device = nk.Device(arguments.device)
    except (nk.DeviceError, ValueError) as error:
        parser.error(str(error))
    if arguments.side < 3:
        parser.error("--side must be at least 3")

    # Two opposite point charges.
    side = arguments.side
    charge = np.zeros((side, side), np.float32)
    charge[side // 3, side // 3], charge[2 * side // 3, 2 * side // 3] = 2, -2

    compiled = nk.compile(solve, device=device)
    result, steps, ours = timed(compiled, charge)
    expected, _, theirs = timed(solve, charge)
    difference = np.abs(result - expected).max()
    # Rounding may end one of them a step sooner.
    if not difference < 2 * TOLERANCE:
        sys.exit(f"the potential differs from NumPy's by {difference:.1e}")
    print(f"{steps} steps on {side}x{side} cells; within {difference:.0e} of NumPy's potential")
    print(f"{1000 * theirs:9.2f} ms  NumPy")
    print(f"{1000 * ours:9.2f} ms  nk.compile on {device} ({device.name}), {theirs / ours:.1f}x")
    print(compiled.explain())


if __name__ == "__main__":
    main()
