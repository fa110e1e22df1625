"""Times small CPU calls at several thread counts, around the sizes where threads are brought in.

Each row gives one thread's time, then the speed-up over that at each further count.
A star marks a count that is slower than a smaller one, by more than the timings' noise.
"""

import argparse
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from math import inf
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

import numkern as nk

Call = Callable[[], object]

TURNS = 3
# A star must survive this many, since a shared host disturbs any few of them.
MOST_TURNS = 15
TURN_SECONDS = 0.002
MIN_SAMPLES = 5
NOISE = 1.1


@dataclass(frozen=True)
class Family:
    # With {} for the size.
    name: str
    sizes: tuple[int, ...]
    bind: Callable[[int], Call]


def values(*shape: int) -> NDArray[np.float32]:
    return np.random.default_rng(0).random(shape, np.float32)


def on_rows(function: Callable[..., Any], **options: object) -> Callable[[int], Call]:
    return lambda rows: partial(function, values(rows, 256), **options)


def on_images(
    function: Callable[..., Any], *more: object, **options: object
) -> Callable[[int], Call]:
    return lambda side: partial(function, values(1, 32, side, side), *more, **options)


def families() -> Iterator[Family]:
    rows = tuple(2**power for power in range(5, 13))
    yield Family("add {}x256", rows, lambda n: partial(nk.add, values(n, 256), values(n, 256)))
    yield Family("exp {}x256", rows, on_rows(nk.exp))
    yield Family("transpose {}x256", rows, on_rows(lambda x: nk.copy(x.T, order="C")))
    yield Family("sum {}x256", rows, on_rows(nk.sum))
    yield Family("sum axis 0 {}x256", rows, on_rows(nk.sum, axis=0))
    yield Family("var axis 1 {}x256", rows, on_rows(nk.var, axis=1))
    yield Family("softmax {}x256", rows, on_rows(nk.softmax, axis=1))
    yield Family("cumulative_sum {}x256", rows, on_rows(nk.cumulative_sum, axis=1))
    yield Family(
        "take {}x256", rows, lambda n: partial(nk.take, values(n, 256), np.arange(n)[::-1], axis=0)
    )
    rng = nk.random.default_rng(0)
    yield Family("random {}x256", rows, lambda n: partial(rng.random, (n, 256), dtype=nk.float32))
    yield Family(
        "gemm {0}x{0}x{0}",
        (48, 64, 80, 96, 128, 160, 192, 256),
        lambda n: partial(nk.matmul, values(n, n), values(n, n)),
    )
    yield Family(
        "gemm 1x{0}x{0}",
        (192, 256, 384, 512, 768, 1024),
        lambda n: partial(nk.matmul, values(1, n), values(n, n)),
    )
    sides = (6, 8, 12, 16, 24, 32, 48, 64)
    image = "1x32x{0}x{0}"
    yield Family(f"conv {image}", sides, on_images(nk.nn.conv2d, values(32, 32, 3, 3), padding=1))
    yield Family(
        f"depthwise {image}",
        sides[2:],
        on_images(nk.nn.conv2d, values(32, 1, 3, 3), padding=1, groups=32),
    )
    yield Family(f"max pool {image}", (*sides[3:], 96, 128), on_images(nk.nn.max_pool2d, 2))


def take_turn(call: Call, threads: int, pause: float) -> float:
    nk.set_num_threads(threads)
    samples: list[float] = []
    # The first call plans the kernel, and may start threads.
    call()
    deadline = perf_counter() + TURN_SECONDS
    while len(samples) < MIN_SAMPLES or perf_counter() < deadline:
        # Busy, as a caller would be: a core that has slept is slow for a while.
        resume = perf_counter() + pause
        while (start := perf_counter()) < resume:
            pass
        call()
        samples.append(perf_counter() - start)
    return median(samples)


def stars(seconds: list[float]) -> list[bool]:
    return [time > NOISE * min(seconds[: i + 1]) for i, time in enumerate(seconds)]


def measure(call: Call, counts: list[int], pause: float) -> list[float]:
    """For each count, the median of its best turn."""
    seconds = [inf] * len(counts)
    for turn in range(MOST_TURNS):
        if turn >= TURNS and not any(stars(seconds)):
            break
        seconds = [
            min(best, take_turn(call, n, pause)) for best, n in zip(seconds, counts, strict=True)
        ]
    return seconds


def thread_counts(most: int) -> list[int]:
    return sorted({most, *(2**power for power in range(most.bit_length()))})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--filter", default="", help="run the rows that this pattern is found in")
    parser.add_argument(
        "--pause",
        type=float,
        default=0,
        metavar="MICROSECONDS",
        help="wait between calls: after 300, the threads have gone to sleep",
    )
    arguments = parser.parse_args()
    try:
        pattern = re.compile(arguments.filter)
    except re.error as error:
        parser.error(f"--filter: {error}")
    rows = [
        (name, partial(family.bind, size))
        for family in families()
        for size in family.sizes
        if pattern.search(name := family.name.format(size))
    ]
    if not rows:
        parser.error(f"no row's name holds {arguments.filter!r}")

    counts = thread_counts(nk.get_num_threads())
    print(f"{'threads':26}{1:>11}" + "".join(f"{count:>7} " for count in counts[1:]))
    starred = 0
    for name, bind in rows:
        seconds = measure(bind(), counts, arguments.pause / 1e6)
        line = f"{name:26}{seconds[0] * 1e6:8.1f} us"
        for time, has_star in zip(seconds[1:], stars(seconds)[1:], strict=True):
            line += f"{seconds[0] / time:7.2f}{'*' if has_star else ' '}"
        starred += "*" in line
        print(line, flush=True)
    print(f"{starred} of {len(rows)} rows have a star.")


if __name__ == "__main__":
    main()
