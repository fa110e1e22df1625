"""Recover a plate's conductivity from its temperatures, by nk.grad through a NumPy solver."""

import argparse
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import scipy.optimize
from matplotlib.figure import Figure

import numkern as nk

STEPS = 30
# In cells.
WAVELENGTH = 16
# Past a quarter, the solver would be unstable.
LIMITS = (0.01, 0.24)
BACKGROUND = 0.1
# The weight of a penalty on differences between neighbours, which the data hardly constrain.
SMOOTHING = 1e-4
ALLOWED_ERROR = 0.05

# NumPy's arrays or numkern's.
Array = Any


def solve(conductivity: Array, start: Array) -> Array:
    """Ordinary NumPy: the later temperatures of insulated plates, one for each experiment."""
    down = (conductivity[1:] + conductivity[:-1]) / 2
    across = (conductivity[:, 1:] + conductivity[:, :-1]) / 2
    u = start.copy()
    for _ in range(STEPS):
        rising, leftward = down * np.diff(u, axis=1), across * np.diff(u, axis=2)
        u[:, :-1] += rising
        u[:, 1:] -= rising
        u[:, :, :-1] += leftward
        u[:, :, 1:] -= leftward
    return u


def misfit(conductivity: Array, start: Array, measured: Array) -> Array:
    roughness = sum((np.diff(conductivity, axis=axis) ** 2).sum() for axis in (0, 1))
    return ((solve(conductivity, start) - measured) ** 2).sum() + SMOOTHING * roughness


def hidden_conductivity(side: int) -> Array:
    """A patch that conducts well, and a ring that insulates."""
    y, x = np.mgrid[0 : 1 : side * 1j, 0 : 1 : side * 1j]
    patch = np.exp(-(((x - 0.72) ** 2 + (y - 0.28) ** 2) ** 2) / 0.15**4)
    ring = np.exp(-((np.hypot(x - 0.36, y - 0.62) - 0.2) ** 2) / 0.06**2)
    return (BACKGROUND + 0.1 * patch - 0.06 * ring).astype(np.float32)


def starting_temperatures(side: int) -> Array:
    """Stripes in two directions and two phases, so that heat flows through every cell."""
    angles = 2 * np.pi / WAVELENGTH * np.indices((side, side))
    return np.concatenate([np.sin(angles), np.cos(angles)]).astype(np.float32)


def save_picture(truth: Array, found: Array, misfits: list[float], path: Path) -> None:
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    *plates, history = figure.subplots(1, 3)
    for axes, values, title in zip(plates, (truth, found), ("True", "Recovered"), strict=True):
        image = axes.imshow(values, vmin=truth.min(), vmax=truth.max())
        axes.set(title=f"{title} conductivity", xticks=[], yticks=[])
    figure.colorbar(image, ax=plates)
    history.plot(misfits)
    history.set(xlabel="evaluation", ylabel="misfit", yscale="log")
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="cpu, cuda, wgpu, gpu, cuda:1, ...")
    parser.add_argument("--side", type=int, default=128, help="cells along each edge")
    parser.add_argument("--iterations", type=int, default=60, help="the most that L-BFGS may take")
    parser.add_argument(
        "--plot", type=Path, default="conductivity.png", help="by default, conductivity.png"
    )
    arguments = parser.parse_args()
    try:
        device = nk.Device(arguments.device)
    except (nk.DeviceError, ValueError) as error:
        parser.error(str(error))
    if arguments.side < WAVELENGTH or arguments.iterations < 1:
        parser.error(f"--side must be at least {WAVELENGTH}, and --iterations at least 1")

    truth, start = hidden_conductivity(arguments.side), starting_temperatures(arguments.side)
    data = [nk.asarray(x, device=device) for x in (start, solve(truth, start))]
    # The solver and its backward pass are one graph on the device.
    misfit_and_slope = nk.compile(nk.value_and_grad(misfit), device=device, strict=True)
    misfits: list[float] = []

    def objective(guess: Array) -> tuple[float, Array]:
        value, slope = misfit_and_slope(guess.reshape(truth.shape).astype(np.float32), *data)
        misfits.append(float(value))
        return misfits[-1], slope.numpy().ravel().astype(float)

    began = time.perf_counter()
    fit = scipy.optimize.minimize(
        objective,
        np.full(truth.size, BACKGROUND),
        jac=True,
        method="L-BFGS-B",
        bounds=scipy.optimize.Bounds(*LIMITS),
        options={"maxiter": arguments.iterations},
    )
    seconds, found = time.perf_counter() - began, fit.x.reshape(truth.shape)
    before, after = (np.linalg.norm(x - truth) / np.linalg.norm(truth) for x in (BACKGROUND, found))
    print(f"{truth.size} unknowns, {len(misfits)} gradients in {seconds:.2f} s on {device}")
    print(f"The conductivity's error fell from {before:.1%} to {after:.1%}")
    try:
        save_picture(truth, found, misfits, arguments.plot)
    except (OSError, ValueError) as error:
        sys.exit(f"cannot save the picture to {arguments.plot}: {error}")
    print(f"Both are pictured in {arguments.plot}")
    if not after < ALLOWED_ERROR:
        sys.exit(f"the error is above {ALLOWED_ERROR:.0%}; try more --iterations")


if __name__ == "__main__":
    main()
