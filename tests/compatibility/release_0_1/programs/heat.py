"""Spread heat across a plate with a plain NumPy stencil, as it is and under nk.compile."""

import argparse
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import numkern as nk

STEPS = 200
DIFFUSION = 0.2

# NumPy's arrays or numkern's.
Array = Any


def step(plate: Array, diffusion: float) -> None:
    """Updates the inside in place. The edges keep their temperatures."""
    inside = plate[1:-1, 1:-1]
    neighbours = plate[:-2, 1:-1] + plate[2:, 1:-1] + plate[1:-1, :-2] + plate[1:-1, 2:]
    inside += diffusion * (neighbours - 4 * inside)


def simulate(advance: Callable[[Array, float], None], plate: Array) -> tuple[Array, float]:
    """The last temperatures and the seconds that they took."""
    # A first step, which traces, on a copy.
    advance(plate.copy(), DIFFUSION)
    start = time.perf_counter()
    for _ in range(STEPS):
        advance(plate, DIFFUSION)
    return nk.asarray(plate).numpy(), time.perf_counter() - start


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

    # One hot edge, and hot spots scattered over the rest.
    side = arguments.side
    plate = np.float32(100) * (np.random.default_rng(0).random((side, side)) < 0.05)
    plate[0] = 100

    result, ours = simulate(nk.compile(step), nk.asarray(plate.copy(), device=device))
    expected, theirs = simulate(step, plate)
    difference = np.abs(result - expected).max()
    if not difference < 1e-2:
        sys.exit(f"the temperatures differ from NumPy's by {difference:.1e}")
    print(f"{STEPS} steps on {side}x{side} cells; within {difference:.0e} degrees of NumPy's")
    print(f"{1000 * theirs:9.2f} ms  NumPy")
    print(f"{1000 * ours:9.2f} ms  nk.compile on {device} ({device.name}), {theirs / ours:.1f}x")


if __name__ == "__main__":
    main()
