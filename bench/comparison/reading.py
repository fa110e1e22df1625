"""A loop that only reads, as the ceiling of reductions on the CPU. It runs none of numkern."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

WORDS_PER_CACHE_LINE = 8


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads)


def read_loop(array: NDArray[Any], threads: int) -> Callable[[], object]:
    """Reads one word of each cache line, which brings in the whole line. NumPy drops the GIL."""
    words = array.reshape(-1).view(np.uint64)[::WORDS_PER_CACHE_LINE]
    parts = np.array_split(words, threads)
    return lambda: list(_pool(threads).map(np.bitwise_or.reduce, parts))
