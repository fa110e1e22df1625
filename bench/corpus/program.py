"""A program of the corpus, and its arguments in each size."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

# Tiny, for tests; the benchmark's default, which takes NumPy 20 to 300 ms; and large.
SIZES = ("S", "M", "L")

# NumPy's arrays, or whatever stands in for them.
Array = Any
Generator = np.random.Generator


@dataclass(frozen=True)
class Program:
    """`make` takes a generator and one size's `dimensions`, and gives the function's arguments.

    The function must be well conditioned, also when called twice on the same arguments.
    """

    function: Callable[..., Any]
    make: Callable[..., tuple[Any, ...]]
    dimensions: Sequence[tuple[int, ...]]
    loops_over_elements: bool = False

    @property
    def name(self) -> str:
        """Such as `pde.heat_2d`, so that a pattern can select a field."""
        return f"{self.function.__module__.rpartition('.')[2]}.{self.function.__name__}"

    def arguments(self, size: str, seed: int = 0) -> tuple[Any, ...]:
        return self.make(np.random.default_rng(seed), *self.dimensions[SIZES.index(size)])
