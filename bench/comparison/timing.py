"""Times several libraries in turn, so that none pays for another's threads."""

from collections.abc import Callable, Mapping
from math import ceil, inf
from statistics import median
from time import perf_counter, process_time, sleep

from comparison.libraries import Library

TURNS = 2
TURN_SECONDS = 0.04
SAMPLE_SECONDS = 0.004
MIN_SAMPLES = 3
# A GPU's times vary far less, but starting and draining its queue can take half a millisecond. So
# its turn is one long sample.
GPU_SAMPLE_SECONDS = 0.025
# A peer with calls this long, and this many times another peer's, gets no further turn. It cannot
# decide the ratio, and such peers would take much of a run.
SLOW_CALL_SECONDS = 0.05
SLOW_FACTOR = 3


def wait_for_idle_threads() -> None:
    """A thread pool spins for a while after its last call, on cores that the next one needs."""
    interval = 0.005
    for _ in range(100):
        start = process_time()
        sleep(interval)
        if process_time() - start < interval / 4:
            return


def seconds_per_call(library: Library, function: Callable[[], object], calls: int) -> float:
    start = perf_counter()
    for _ in range(calls - 1):
        function()
    library.synchronize(function())
    return (perf_counter() - start) / calls


def take_gpu_turn(library: Library, function: Callable[[], object]) -> float:
    calls = 1
    while (seconds := seconds_per_call(library, function, calls)) * calls < SAMPLE_SECONDS / 2:
        calls *= 2
    return seconds_per_call(library, function, ceil(GPU_SAMPLE_SECONDS / seconds))


def _take_turn(library: Library, function: Callable[[], object]) -> float:
    if library.gpu is not None:
        return take_gpu_turn(library, function)
    wait_for_idle_threads()
    calls = 1
    while seconds_per_call(library, function, calls) * calls < SAMPLE_SECONDS:
        calls *= 2
    deadline = perf_counter() + TURN_SECONDS
    samples: list[float] = []
    while len(samples) < MIN_SAMPLES or perf_counter() < deadline:
        samples.append(seconds_per_call(library, function, calls))
    return median(samples)


def time_in_turn(
    functions: Mapping[Library, Callable[[], object]], turns: int = TURNS
) -> dict[str, float]:
    """Seconds per call, by library: that of its best turn."""
    best = {library.name: inf for library in functions}
    remaining = dict(functions)
    for _ in range(turns):
        for library, function in remaining.items():
            best[library.name] = min(best[library.name], _take_turn(library, function))
        peers = [library for library in remaining if library.dialect != "numkern"]
        fastest = min((best[peer.name] for peer in peers if peer.name != "read"), default=inf)
        for peer in peers:
            if best[peer.name] > max(SLOW_CALL_SECONDS, SLOW_FACTOR * fastest):
                del remaining[peer]
    return best
