"""What one row of the comparison is made of."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from comparison.libraries import Library

# Called with the library's module, then the inputs. Gives an array or a tuple of arrays.
Spelling = Callable[..., Any]

# Floats are drawn on several threads, this many from each stream.
DRAWN_TOGETHER = 2**21


@dataclass(frozen=True)
class Input:
    """Uniform random values in [low, high). Equal descriptions give equal values."""

    shape: tuple[int, ...]
    dtype: str = "float32"
    low: float = -1
    high: float = 1
    seed: int = 0
    # Applied once, on the device and outside the timing.
    view: Callable[[Any], Any] | None = None

    @property
    def nbytes(self) -> int:
        return prod(self.shape) * np.dtype(self.dtype).itemsize

    def generate(self) -> NDArray[Any]:
        rng = np.random.default_rng(self.seed)
        if self.dtype == "bool":
            return rng.integers(0, 2, self.shape, dtype=np.bool)
        if np.issubdtype(self.dtype, np.integer):
            return rng.integers(int(self.low), int(self.high), self.shape).astype(self.dtype)
        values = np.empty(self.shape, self.dtype)
        reals = values.reshape(-1).view(values.real.dtype)
        parts = np.split(reals, range(DRAWN_TOGETHER, reals.size, DRAWN_TOGETHER))
        with ThreadPoolExecutor() as threads:
            list(threads.map(self._draw, parts, rng.spawn(len(parts))))
        return values

    def _draw(self, part: NDArray[Any], rng: np.random.Generator) -> None:
        values = rng.random(part.size, np.float32).astype(
            np.promote_types(part.dtype, np.float32), copy=False
        )
        values *= self.high - self.low
        np.add(values, self.low, out=part)


@dataclass(frozen=True)
class Case:
    name: str
    inputs: tuple[Input, ...]
    # `numkern` serves for a peer that has no spelling of its own.
    numkern: Spelling
    numpy: Spelling | None = None
    torch: Spelling | None = None
    # The work that cannot be avoided: one of these, or neither for a row about latency.
    bytes_moved: int = 0
    flops: int = 0
    # Its rate is then set beside that of a plain read, not a copy.
    only_reads: bool = False
    # Relative error by norm, against the same call in float64.
    tolerance: float = 1e-5
    # NumPy and CuPy have no such kernel, so PyTorch is the only peer and checks the result.
    needs_torch: bool = False
    # Each spelling does its preparation, which is not timed, and gives the call to time.
    staged: bool = False
    # The libraries draw different numbers, so only their moments are compared.
    random: bool = False
    # Further peers, by the names that libraries.compiler knows. One that is not installed, or
    # does not run on the device, is left out.
    compilers: Mapping[str, Spelling] = field(default_factory=dict)

    def runs_on(self, library: Library) -> bool:
        return not (self.needs_torch and library.dialect == "numpy")

    def spelling(self, library: Library) -> Spelling:
        own: Spelling | None = self.compilers.get(library.name, getattr(self, library.dialect))
        return own or self.numkern
