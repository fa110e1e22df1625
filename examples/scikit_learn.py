"""Fit scikit-learn's PCA, Ridge and LogisticRegression on a device, and on NumPy's arrays."""

import argparse
import os
import sys
import timeit
from collections.abc import Callable
from typing import Any

# SciPy reads this when it is imported.
os.environ["SCIPY_ARRAY_API"] = "1"

import numpy as np
import sklearn
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression, Ridge

import numkern as nk

FEATURES = 100
# NumPy's arrays, numkern's or PyTorch's.
Array = Any


def make_data(rows: int, dtype: str) -> tuple[Array, Array, Array]:
    """Features of unequal spread, a noisy linear target, and its sign as a class."""
    rng = nk.random.default_rng(0)
    x = rng.standard_normal((rows, FEATURES), dtype=dtype)
    x *= np.geomspace(2, 0.5, FEATURES, dtype=dtype)
    y = x @ rng.standard_normal(FEATURES, dtype=dtype) + 4 * rng.standard_normal(rows, dtype=dtype)
    return np.asarray(x), np.asarray(y), np.asarray(y > 0, np.int64)


# Each gives what it has learned.
FITS: dict[str, Callable[[Array, Array, Array], Array]] = {
    "PCA": lambda x, y, labels: PCA(10).fit(x).explained_variance_,
    # scikit-learn keeps its default solver, Cholesky's, for NumPy's arrays alone.
    "Ridge": lambda x, y, labels: (
        Ridge(solver="auto" if type(x) is np.ndarray else "svd").fit(x, y).coef_
    ),
    "Ridge, both by SVD": lambda x, y, labels: Ridge(solver="svd").fit(x, y).coef_,
    "LogisticRegression": lambda x, y, labels: LogisticRegression().fit(x, labels).coef_,
}


def measure(name: str, data: list[Array], repeats: int) -> tuple[Array, float]:
    """The fit's result, whose download waits for the device, and its least time."""
    results = []

    def fit() -> None:
        results.append(np.from_dlpack(FITS[name](*data), device="cpu"))

    with sklearn.config_context(array_api_dispatch=type(data[0]) is not np.ndarray):
        seconds = min(timeit.repeat(fit, number=1, repeat=repeats))
    return results[-1], seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="cpu, cuda, wgpu, gpu, cuda:1, ...")
    parser.add_argument("--rows", type=int, default=1_000_000, help=f"of {FEATURES} features")
    parser.add_argument("--dtype", default="float32", choices=["float32", "float64"])
    parser.add_argument("--repeats", type=int, default=3, help="the best of so many is shown")
    parser.add_argument("--torch", action="store_true", help="also time PyTorch's tensors")
    arguments = parser.parse_args()
    try:
        device = nk.Device(arguments.device)
    except (nk.DeviceError, ValueError) as error:
        parser.error(str(error))
    if arguments.rows < 10 * FEATURES or arguments.repeats < 1:
        parser.error(f"--rows must be at least {10 * FEATURES}, and --repeats at least 1")

    data = list(make_data(arguments.rows, arguments.dtype))
    columns = {"NumPy": data, "numkern": [nk.asarray(x, device=device) for x in data]}
    if arguments.torch:
        import torch

        place = "cpu" if device.kind == "cpu" else "cuda"
        columns["PyTorch"] = [torch.asarray(x, device=place) for x in data]

    print(f"{arguments.rows} x {FEATURES} {arguments.dtype}, on {device} ({device.name})")
    print(f"{'ms':20}", *(f"{library:>10}" for library in columns), f"{'difference':>12}")
    for name in FITS:
        results, times = zip(
            *(measure(name, arrays, arguments.repeats) for arrays in columns.values()), strict=True
        )
        difference = np.linalg.norm(results[1] - results[0]) / np.linalg.norm(results[0])
        print(f"{name:20}", *(f"{1000 * t:10.1f}" for t in times), f"{difference:12.0e}")
        if not difference < 1e-2:
            sys.exit(f"{name} differs from NumPy's")


if __name__ == "__main__":
    main()
