"""Price four million European options with plain NumPy code, as it is and under nk.compile."""

import argparse
import sys
import timeit
from typing import Any

import numpy as np
from scipy.special import erf

import numkern as nk

# NumPy's arrays or numkern's.
Array = Any


def normal_cdf(x: Array) -> Array:
    return 0.5 + 0.5 * erf(x * 0.5**0.5)


def black_scholes(
    spot: Array, strike: Array, years: Array, rate: float, volatility: float
) -> tuple[Array, Array]:
    """The prices of the calls and of the puts."""
    spread = volatility * np.sqrt(years)
    d = (np.log(spot / strike) + (rate + volatility**2 / 2) * years) / spread
    discounted = strike * np.exp(-rate * years)
    call = spot * normal_cdf(d) - discounted * normal_cdf(d - spread)
    return call, call - spot + discounted


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="cpu, cuda, wgpu, gpu, cuda:1, ...")
    parser.add_argument("--options", type=int, default=1 << 22, help="how many to price")
    arguments = parser.parse_args()
    try:
        device = nk.Device(arguments.device)
    except (nk.DeviceError, ValueError) as error:
        parser.error(str(error))
    if arguments.options < 1:
        parser.error("--options must be at least 1")

    rng = np.random.default_rng(0)
    spot, strike, years = (
        rng.uniform(low, high, arguments.options).astype(np.float32)
        for low, high in [(10, 50), (10, 50), (0.25, 5)]
    )
    # The floats are inputs of the kernel, so other values would not trace it again.
    plain: list[Any] = [spot, strike, years, 0.02, 0.3]
    placed: list[Any] = [nk.asarray(x, device=device) for x in plain[:3]] + plain[3:]
    compiled = nk.compile(black_scholes)

    pairs = zip(compiled(*placed), black_scholes(*plain), strict=True)
    difference = np.max([np.abs(ours.numpy() - theirs).max() for ours, theirs in pairs])
    if not difference < 1e-3:
        sys.exit(f"the prices differ from NumPy's by {difference:.1e}")
    print(f"{arguments.options} options; the prices are within {difference:.0e} of NumPy's")

    def price_and_wait() -> None:
        compiled(*placed)
        nk.synchronize(device)

    ours = min(timeit.repeat(price_and_wait, number=1))
    theirs = min(timeit.repeat(lambda: black_scholes(*plain), number=1, repeat=3))
    print(f"{1000 * theirs:9.2f} ms  NumPy")
    print(f"{1000 * ours:9.2f} ms  nk.compile on {device} ({device.name}), {theirs / ours:.1f}x")


if __name__ == "__main__":
    main()
