"""Times compiled formulas and stencils on one thread, beside the same loops in C++.

The loops are built with `$CXX -O3 -march=native`, by default g++. A ratio is the loop's time over
numkern's, so above 1 numkern is faster.
"""

import ctypes
import os
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import numkern as nk

TURNS = 9
# Values in each array: all of a row's arrays fit the L2 cache, or none fits any cache.
SIZES = (2**15, 2**24)


class Row(NamedTuple):
    """`function(out, a, b, c)` has a twin of its name in loops.cpp."""

    function: Callable[[Any, Any, Any, Any], None]
    rank: int


def triad(out: Any, a: Any, b: Any, c: Any) -> None:
    out[:] = a * b + c * 0.5


def polynomial(out: Any, a: Any, b: Any, c: Any) -> None:
    out[:] = ((((a * 0.1 + 0.2) * a + 0.3) * a + 0.4) * a + 0.5) * b + (c * c - a) * (b + 2)


def huber(out: Any, a: Any, b: Any, c: Any) -> None:
    error = np.abs(a - b)
    out[:] = np.where(error < 0.25, 0.5 * error * error, 0.25 * (error - 0.125)) * c


def diffusion_2d(out: Any, a: Any, b: Any, c: Any) -> None:
    centre = a[1:-1, 1:-1]
    around = a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:]
    out[1:-1, 1:-1] = centre + 0.1 * (around - 4 * centre)


def wave_3d(out: Any, a: Any, b: Any, c: Any) -> None:
    inner = np.s_[1:-1, 1:-1, 1:-1]
    around = a[:-2, 1:-1, 1:-1] + a[2:, 1:-1, 1:-1] + a[1:-1, :-2, 1:-1] + a[1:-1, 2:, 1:-1]
    around = around + a[1:-1, 1:-1, :-2] + a[1:-1, 1:-1, 2:]
    out[inner] = 2 * a[inner] - b[inner] + c[inner] * (around - 6 * a[inner])


ROWS = (Row(triad, 1), Row(polynomial, 1), Row(huber, 1), Row(diffusion_2d, 2), Row(wave_3d, 3))


def build_loops(folder: Path) -> ctypes.CDLL:
    library = folder / "loops.so"
    source = Path(__file__).with_suffix(".cpp")
    flags = ["-O3", "-march=native", "-shared", "-fPIC"]
    subprocess.run([os.environ.get("CXX", "g++"), *flags, source, "-o", library], check=True)
    return ctypes.CDLL(str(library))


def measure(row: Row, size: int, loops: ctypes.CDLL) -> list[float]:
    """The best seconds per call of numkern and of the loop."""
    side = round(size ** (1 / row.rank))
    rng = np.random.default_rng(0)
    out, *inputs = (rng.random((side,) * row.rank, np.float32) for _ in range(4))
    expected = out.copy()
    row.function(expected, *inputs)
    pointers = [ctypes.c_void_p(x.ctypes.data) for x in (out, *inputs)]
    calls = [
        partial(nk.compile(row.function, strict=True), out, *inputs),
        partial(loops[row.function.__name__], *pointers, ctypes.c_long(side)),
    ]
    start = out.copy()
    for call in calls:
        out[...] = start
        call()
        if not np.allclose(out, expected, atol=1e-5):
            sys.exit(f"loops.py: a result of {row.function.__name__} is WRONG")
    number = max(2**22 // size, 1)
    turns = [[timeit.timeit(call, number=number) / number for call in calls] for _ in range(TURNS)]
    return [min(times) for times in zip(*turns, strict=True)]


def main() -> None:
    nk.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        loops = build_loops(Path(folder))
    print(f"{'float32':14}{'values':>10}{'numkern':>14}{'C++':>14}{'ratio':>8}")
    for row in ROWS:
        for size in SIZES:
            ours, theirs = measure(row, size, loops)
            times = f"{ours * 1e6:11.1f} us{theirs * 1e6:11.1f} us"
            print(f"{row.function.__name__:14}{size:10}{times}{theirs / ours:7.2f}x", flush=True)


if __name__ == "__main__":
    main()
