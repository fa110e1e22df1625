"""Checks and times one program beside NumPy, in a process of its own."""

import warnings
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import Any

from comparison.timing import wait_for_idle_threads
from corpus import PROGRAMS

import numkern as nk
from trial import memory
from trial.check import check, compare
from trial.process import run_apart
from trial.ways import ways


@dataclass(frozen=True)
class Settings:
    device: str
    size: str
    turns: int
    timeout: float


@dataclass(frozen=True)
class Figures:
    """Times are in seconds, and memory in bytes."""

    way: str
    fallbacks: int
    numpy_time: float
    first_time: float
    warm_time: float
    numpy_memory: int | None
    memory: int | None


class Meter:
    """Wraps a function, and keeps the time and the memory of each call."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.seconds: list[float] = []
        self.peaks: list[int | None] = []

    def __call__(self, *arguments: Any) -> Any:
        wait_for_idle_threads()
        resident = memory.reset_peak()
        start = perf_counter()
        result = self.function(*arguments)
        self.seconds.append(perf_counter() - start)
        self.peaks.append(memory.peak_above(resident))
        return result


def _measure(name: str, settings: Settings) -> Figures:
    program = PROGRAMS[name]
    # Opening a device is no part of a first call.
    on_cpu = nk.zeros(1, device=settings.device).device.kind == "cpu"
    compiled = nk.compile(program.function, device=None if on_cpu else settings.device)
    ours, numpy = Meter(compiled), Meter(program.function)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default", nk.FallbackWarning)
        check(program, settings.size, ours, numpy)
        pristine = program.arguments(settings.size)
        for _ in range(settings.turns):
            a, b = deepcopy(pristine), deepcopy(pristine)
            expected = {"result": numpy(*a), "arguments": a}
            compare({"result": ours(*b), "arguments": b}, expected, "at a timed call")
    fallbacks = {
        (str(warning.message), warning.filename, warning.lineno)
        for warning in caught
        if issubclass(warning.category, nk.FallbackWarning)
    }
    return Figures(
        way=ways(compiled),
        fallbacks=len(fallbacks),
        numpy_time=min(numpy.seconds[-settings.turns :]),
        first_time=ours.seconds[0],
        warm_time=min(ours.seconds[-settings.turns :]),
        numpy_memory=numpy.peaks[0],
        memory=ours.peaks[0],
    )


def run(name: str, settings: Settings) -> Figures | str:
    """The figures, or why there are none."""
    return run_apart(partial(_measure, name, settings), settings.timeout)
