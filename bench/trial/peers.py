"""Times an unchanged program under other compilers, or on a GPU with its data already there."""

import sys
import warnings
from collections.abc import Callable, Mapping
from copy import copy, deepcopy
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from inspect import isfunction
from statistics import geometric_mean
from time import perf_counter
from typing import Any

import numpy as np
from comparison import libraries
from comparison.libraries import Library
from comparison.timing import wait_for_idle_threads
from corpus import PROGRAMS

import numkern as nk
from trial.check import compare
from trial.measure import Settings
from trial.process import run_apart
from trial.report import NAME_WIDTH

Function = Callable[..., Any]
# By contestant: its seconds, or why it has none.
Times = dict[str, float | str]

OURS = "numkern"
LEGEND = """\
Each peer runs the program's own text, with `np` standing for jax.numpy or CuPy, or under njit
(parallel where that is faster). A dash means that it failed, was wrong or ran out of time.
The ratio is the peer's warm time over numkern's. On a GPU the data is there beforehand."""


def peers_on(device: str) -> list[str]:
    """Those that are installed."""
    packages = {"Numba": "numba", "jax.jit": "jax"} if device == "cpu" else {"CuPy": "cupy"}
    return [name for name, package in packages.items() if find_spec(package)]


def _map_leaves(convert: Function, value: Any, *others: Any) -> Any:
    """A copy of nested containers and objects. `others` have the same structure."""
    if isinstance(value, dict):
        return {k: _map_leaves(convert, v, *(o[k] for o in others)) for k, v in value.items()}
    if isinstance(value, list | tuple):
        items = [_map_leaves(convert, *parts) for parts in zip(value, *others, strict=True)]
        return getattr(value, "_make", type(value))(items)
    if hasattr(value, "__dict__"):
        value = copy(value)
        vars(value).update(_map_leaves(convert, vars(value), *map(vars, others)))
        return value
    return convert(value, *others)


def _uploaded(library: Library, arguments: Any) -> Any:
    """A copy in which what was shared still is, such as weights that an optimiser also holds."""
    copies: dict[int, Any] = {}

    def upload(value: Any) -> None:
        if isinstance(value, np.ndarray):
            copies[id(value)] = library.upload(deepcopy(value))

    _map_leaves(upload, arguments)
    return deepcopy(arguments, copies)


def _as_expected(library: Library, expected: Any, actual: Any) -> Any:
    """Peers are held to NumPy's values, but not to its types."""
    if not isinstance(expected, np.ndarray | np.generic | int | float | complex):
        return actual
    if hasattr(actual, "__dlpack__") and not isinstance(actual, np.ndarray):
        actual = library.download(actual)
    values = np.asarray(actual).astype(np.asarray(expected).dtype)
    return values if isinstance(expected, np.ndarray) else type(expected)(values[()])


def _with_jax(function: Function) -> tuple[Function, Library]:
    jax = import_module("jax")
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_enable_x64", True)
    function.__globals__["np"] = jax.numpy
    compiled = {}

    def call(*arguments: Any) -> Any:
        # Counts, such as those of loops, must be known while tracing.
        static = tuple(i for i, x in enumerate(arguments) if isinstance(x, int | str))
        if static not in compiled:
            compiled[static] = jax.jit(function, static_argnums=static)
        return compiled[static](*arguments)

    return call, Library(
        "jax.jit", "numpy", jax, jax.numpy.array, np.asarray, jax.block_until_ready
    )


def _with_numba(function: Function, parallel: bool) -> tuple[Function, Library]:
    njit = import_module("numba").njit(parallel=parallel)
    names = vars(sys.modules[function.__module__])
    for name, value in list(names.items()):
        if isfunction(value) and value.__module__ == function.__module__:
            names[name] = njit(value)
    return njit(function), libraries.numpy()


def _prepare(contestant: str, function: Function, device: str) -> tuple[Function, Library]:
    """May change the program's module, so the process can run nothing else from it."""
    if contestant == OURS:
        compiled = nk.compile(function, device=None if device == "cpu" else device)
        return compiled, libraries.numkern_on(device)
    if contestant == "jax.jit":
        return _with_jax(function)
    if contestant == "CuPy":
        if (library := libraries.cupy_on(nk.Device(device).index)) is None:
            raise RuntimeError("CuPy finds no GPU")
        function.__globals__["np"] = library.module
        return function, library
    return _with_numba(function, parallel=contestant == "Numba parallel")


def _warm_seconds(contestant: str, name: str, settings: Settings) -> float:
    warnings.simplefilter("ignore")
    program = PROGRAMS[name]
    pristine = program.arguments(settings.size)
    changed = deepcopy(pristine)
    expected = {"result": program.function(*changed), "arguments": changed}
    function, library = _prepare(contestant, program.function, settings.device)
    seconds = []
    # numkern may take its first three calls to settle.
    for _ in range(3 + settings.turns):
        arguments = _uploaded(library, pristine)
        library.synchronize(arguments)
        wait_for_idle_threads()
        start = perf_counter()
        result = function(*arguments)
        library.synchronize(result)
        seconds.append(perf_counter() - start)
        actual = {"result": result, "arguments": arguments}
        compare(_map_leaves(partial(_as_expected, library), expected, actual), expected, "warm")
    return min(seconds[-settings.turns :])


def run(name: str, settings: Settings) -> Times:
    def time(contestant: str) -> float | str:
        return run_apart(partial(_warm_seconds, contestant, name, settings), settings.timeout)

    times = {contestant: time(contestant) for contestant in [OURS, *peers_on(settings.device)]}
    if isinstance(serial := times.get("Numba"), float):
        parallel = time("Numba parallel")
        times["Numba"] = min(serial, parallel) if isinstance(parallel, float) else serial
    return times


def _ratio(times: Times, peer: str) -> float | None:
    ours, theirs = times[OURS], times[peer]
    return theirs / ours if isinstance(ours, float) and isinstance(theirs, float) else None


def header(device: str) -> str:
    peers = "".join(f"{peer + ' ms':>12}{'ratio':>9}" for peer in peers_on(device))
    return f"{'program':<{NAME_WIDTH}}{OURS + ' ms':>12}{peers}"


def line(name: str, times: Times) -> str:
    if isinstance(ours := times[OURS], str):
        return f"{name:<{NAME_WIDTH}}{ours}"
    text = f"{name:<{NAME_WIDTH}}{1e3 * ours:>12.2f}"
    for peer in list(times)[1:]:
        ratio = _ratio(times, peer)
        text += (
            f"{'-':>12}{'-':>9}" if ratio is None else f"{1e3 * ours * ratio:>12.2f}{ratio:>8.2f}x"
        )
    return text


def summary(outcomes: Mapping[str, Times], device: str) -> str:
    lines = []
    for peer in peers_on(device):
        ratios = [ratio for times in outcomes.values() if (ratio := _ratio(times, peer))]
        text = f"{peer} runs {len(ratios)} of {len(outcomes)} programs."
        if ratios:
            text += f" Geometric mean {geometric_mean(ratios):.2f}x; lowest {min(ratios):.2f}x."
        lines.append(text)
    return "\n".join(lines)
