"""Decaying two-dimensional turbulence by a spectral method, in NumPy and under nk.compile."""

import argparse
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import numkern as nk

# NumPy's arrays or numkern's.
Array = Any

# The flow is chaotic, so rounding errors grow, and only its first steps can be compared.
COMPARED_STEPS = 20


class Flow:
    """The vorticity equation on a periodic square of width 2 pi. Its state is a half spectrum."""

    def __init__(self, side: int) -> None:
        self.shape = (side, side)
        self.dt = 1.5 / side
        ky = np.fft.fftfreq(side, 1 / side).astype(np.float32)[:, None]
        kx = np.fft.rfftfreq(side, 1 / side).astype(np.float32)
        self.k = np.hypot(kx, ky)
        self.d_dx, self.d_dy = 1j * kx, 1j * ky
        self.inverse_k2 = 1 / np.maximum(self.k**2, 1)
        # Products of the modes below two thirds of the highest do not alias onto them.
        self.kept = (self.k < side / 3).astype(np.float32)
        # Viscosity, of a high order that only the smallest eddies feel, is integrated exactly.
        self.half_step_decay = np.exp(-0.2 * (self.k / (side / 3)) ** 8)

    def random_start(self) -> Array:
        """Eddies a dozen or so to the side, or fewer on a coarse grid, with speeds near 0.3."""
        peak = min(12, self.shape[0] / 8)
        noise = np.fft.rfft2(np.random.default_rng(0).standard_normal(self.shape, np.float32))
        spectrum = noise * self.kept * self.k**2 * np.exp(-((self.k / peak) ** 2))
        return spectrum * (0.3 * peak / np.fft.irfft2(spectrum, self.shape).std())

    def advection(self, vorticity: Array) -> Array:
        stream = vorticity * self.inverse_k2
        u = np.fft.irfft2(self.d_dy * stream, self.shape)
        v = np.fft.irfft2(-self.d_dx * stream, self.shape)
        along_x = np.fft.irfft2(self.d_dx * vorticity, self.shape)
        along_y = np.fft.irfft2(self.d_dy * vorticity, self.shape)
        return -self.kept * np.fft.rfft2(u * along_x + v * along_y)

    def step(self, w: Array) -> Array:
        """The classical Runge-Kutta method, with an integrating factor."""
        dt, decay = self.dt, self.half_step_decay
        a = self.advection(w)
        b = self.advection(decay * (w + dt / 2 * a))
        c = self.advection(decay * w + dt / 2 * b)
        d = self.advection(decay * (decay * w + dt * c))
        return decay * (decay * (w + dt / 6 * a) + dt / 3 * (b + c)) + dt / 6 * d


def simulate(step: Callable[[Array], Array], state: Array, steps: int) -> tuple[Array, float]:
    """The last state, on the host, and the seconds that a step took."""
    # The first calls trace, plan and capture.
    nk.asarray(step(step(step(state)))).numpy()
    start = time.perf_counter()
    for _ in range(steps):
        state = step(state)
    return nk.asarray(state).numpy(), (time.perf_counter() - start) / steps


def draw(vorticity: Array, path: str) -> None:
    from matplotlib import image

    limit = 4 * vorticity.std()
    image.imsave(path, vorticity, cmap="RdBu_r", vmin=-limit, vmax=limit, origin="lower")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="cpu, cuda, wgpu, gpu, cuda:1, ...")
    parser.add_argument("--side", type=int, default=384, help="cells along each edge")
    parser.add_argument("--steps", type=int, default=3000, help="of 1.5 / side time units each")
    parser.add_argument("--picture", default="turbulence.png", help="where the vorticity is drawn")
    arguments = parser.parse_args()
    try:
        device = nk.Device(arguments.device)
    except (nk.DeviceError, ValueError) as error:
        parser.error(str(error))
    side, steps = arguments.side, arguments.steps
    if side < 16 or steps < 1:
        parser.error("--side must be at least 16, and --steps at least 1")

    flow = Flow(side)
    start = flow.random_start()
    compiled = nk.compile(flow.step, strict=True, freeze=True)
    on_device = nk.asarray(start, device=device)

    expected, theirs = simulate(flow.step, start, min(steps, COMPARED_STEPS))
    result, _ = simulate(compiled, on_device, min(steps, COMPARED_STEPS))
    difference = np.abs(result - expected).max() / np.abs(expected).max()
    if not difference < 1e-4:
        sys.exit(f"the spectrum differs from NumPy's by {difference:.1e}")
    result, ours = simulate(compiled, on_device, steps)
    draw(np.fft.irfft2(result, flow.shape), arguments.picture)

    print(f"{steps} steps on {side}x{side} cells, drawn in {arguments.picture}")
    print(f"the first ones are within {difference:.0e} of NumPy's")
    print(f"{1000 * theirs:9.3f} ms/step  NumPy")
    gain = theirs / ours
    print(f"{1000 * ours:9.3f} ms/step  nk.compile on {device} ({device.name}), {gain:.1f}x")


if __name__ == "__main__":
    main()
