"""Checks and times one row of the sweep."""

import ast
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from math import ceil, inf
from typing import Any

import numpy as np
from comparison import libraries
from comparison.libraries import Library
from comparison.timing import seconds_per_call, take_gpu_turn
from numpy.typing import NDArray

from survey.operands import LAID_OUT, LAYOUTS, operand
from survey.rows import Row

NUMPY = libraries.numpy()
# A result is compared at about this many places, spread evenly over it.
CHECKED_VALUES = 2**14
# Of the largest value, by the size of a float.
TOLERANCES = {2: 2e-3, 4: 1e-4, 8: 1e-11}
TURNS = 3
CPU_SAMPLE_SECONDS = 2e-4


@dataclass
class Outcome:
    name: str
    # By library. One whose result was wrong, or that refused the call, is not timed.
    seconds: dict[str, float] = field(default_factory=dict)
    wrong: str = ""
    refused: str = ""
    # Whether the result is right only for a device that flushes subnormals to zero, as wgpu may.
    flushed: bool = False

    @property
    def peer_seconds(self) -> float:
        return min((time for name, time in self.seconds.items() if name != "numkern"), default=inf)

    @property
    def ratio(self) -> float | None:
        """The fastest peer's time over ours."""
        is_timed = "numkern" in self.seconds and len(self.seconds) > 1
        return self.peer_seconds / self.seconds["numkern"] if is_timed else None

    def keep_best(self, again: "Outcome") -> None:
        self.wrong = self.wrong or again.wrong
        for name, seconds in again.seconds.items():
            self.seconds[name] = min(seconds, self.seconds.get(name, inf))


@cache
def _function(code: str, library: Library) -> tuple[Callable[..., Any], list[str]]:
    """A row's code as a function, and the operands that it takes."""
    tree = ast.parse(code)
    modules = {"np": np, "xp": library.module}
    if library.dialect == "torch":
        # Its conj only sets a flag, and leaves the work to whatever reads the result.
        code = code.replace("xp.conj(", "xp.conj_physical(")
    names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    parameters = sorted(names - {*modules, "abs"})
    body = code if "out" in parameters else f"return {code}"
    scope: dict[str, Any] = dict(modules)
    exec(f"def line({', '.join(parameters)}): {body}", scope)
    return scope["line"], parameters


def _bind(
    row: Row, count: int, library: Library, wrap: Callable[[Any], Any] = lambda function: function
) -> Callable[[], Any]:
    function, names = _function(row.code, library)
    layout = LAYOUTS[row.layout]
    arrays = [library.upload(operand(name, row.dtype, layout, row.values, count)) for name in names]
    views = [
        layout.view(x) if name in LAID_OUT else x for name, x in zip(names, arrays, strict=True)
    ]
    call = partial(wrap(function), *views)
    return (lambda: (call(), views[names.index("out")])[1]) if "out" in names else call


def _in_double(function: Callable[..., Any]) -> Callable[..., Any]:
    def widened(x: NDArray[Any]) -> NDArray[Any]:
        return x.astype(np.promote_types(x.dtype, np.float64)) if x.dtype.kind in "fc" else x

    return lambda *arrays: function(*map(widened, arrays))


def _flushing(function: Callable[..., Any]) -> Callable[..., Any]:
    def flushed(x: NDArray[Any]) -> NDArray[Any]:
        return x * (abs(x) >= np.finfo(x.dtype).tiny) if x.dtype.kind == "f" else x

    return lambda *arrays: function(*map(flushed, arrays))


def _on_host(library: Library, result: Any) -> list[NDArray[Any]]:
    parts = result if isinstance(result, tuple) else (result,)
    return [
        np.asarray(x if isinstance(x, int | np.generic) else library.download(x)) for x in parts
    ]


def agrees(actual: NDArray[Any], expected: NDArray[Any]) -> bool:
    if actual.shape != expected.shape:
        return False
    step = actual.size // CHECKED_VALUES | 1
    got, want = actual.reshape(-1)[::step], expected.reshape(-1)[::step]
    if got.dtype.kind not in "fc":
        return np.array_equal(got, want)
    largest = np.abs(want[np.isfinite(want)]).max(initial=0)
    error = TOLERANCES[got.real.itemsize] * float(largest)
    return np.allclose(got.astype(complex), want, rtol=0, atol=error, equal_nan=True)


def _best_seconds(functions: dict[Library, Callable[[], Any]]) -> dict[str, float]:
    if any(library.gpu is not None for library in functions):
        return {library.name: take_gpu_turn(library, call) for library, call in functions.items()}
    best = dict.fromkeys(functions, inf)
    for _ in range(TURNS):
        for library, function in functions.items():
            calls = max(1, ceil(CPU_SAMPLE_SECONDS / best[library]))
            best[library] = min(best[library], seconds_per_call(library, function, calls))
    return {library.name: seconds for library, seconds in best.items()}


def run_row(row: Row, power: int, everyone: list[Library], wrap: Callable[[Any], Any]) -> Outcome:
    """`wrap` is applied to numkern's function."""
    outcome, count = Outcome(f"{row.name}, 2^{power}"), 2**power
    expected = _on_host(NUMPY, _bind(row, count, NUMPY)())

    def is_right(actual: list[NDArray[Any]]) -> bool:
        if [x.dtype for x in actual] != [x.dtype for x in expected]:
            return False
        # NumPy's own long sums in single precision can be the ones that are off.
        return all(map(agrees, actual, expected)) or all(
            map(agrees, actual, _on_host(NUMPY, _bind(row, count, NUMPY, _in_double)()))
        )

    def is_flushed(result: Any, actual: list[NDArray[Any]]) -> bool:
        may_flush = row.values == "subnormal" and result.device.kind == "wgpu"
        return may_flush and all(
            map(agrees, actual, _on_host(NUMPY, _bind(row, count, NUMPY, _flushing)()))
        )

    functions = {}
    for library in everyone:
        is_ours = library.dialect == "numkern"
        try:
            function = _bind(row, count, library, wrap) if is_ours else _bind(row, count, library)
            if library == NUMPY or is_right(actual := _on_host(library, result := function())):
                functions[library] = function
            elif is_ours and is_flushed(result, actual):
                functions[library] = function
                outcome.flushed = True
            elif is_ours:
                outcome.wrong = "its result is not NumPy's"
        except Exception as error:
            # The lines are NumPy's, and PyTorch lacks many of them.
            if is_ours and isinstance(error, NotImplementedError):
                outcome.refused = str(error)
            elif is_ours:
                outcome.wrong = f"{type(error).__name__}: {error}"
    outcome.seconds = _best_seconds(functions)
    return outcome
