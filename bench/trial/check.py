"""Holds a compiled program to what the plain one returns and does to its arguments."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from corpus.program import Program

# By bits of precision, and relative to the largest finite magnitude in the expected array.
TOLERANCES = {32: 1e-3, 64: 1e-7}


class Mismatch(AssertionError):
    """The first difference that was found, and where."""


def _parts(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    """The value, and then everything in it."""
    yield path, value
    if isinstance(value, np.random.Generator):
        yield from _parts(value.bit_generator.state, f"{path}.state")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _parts(item, f"{path}[{key!r}]")
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from _parts(item, f"{path}[{index}]")
    elif hasattr(value, "__dict__"):
        for name, item in vars(value).items():
            yield from _parts(item, f"{path}.{name}")


def _bits(value: Any) -> int | None:
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "fc":
        return 8 * np.asarray(value).real.itemsize
    return None


def _why_values_differ(actual: Any, expected: Any, tolerance: float) -> str | None:
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"is {actual.dtype}{list(actual.shape)}, not {expected.dtype}{list(expected.shape)}"
    if np.array_equal(actual, expected):
        return None
    if expected.dtype.kind not in "fc":
        return f"differs in {np.count_nonzero(actual != expected)} of {expected.size} values"
    finite = np.isfinite(expected)
    if not finite.all():
        if not np.array_equal(actual[~finite], expected[~finite], equal_nan=True):
            return "differs where NaN or infinity is expected"
        actual, expected = actual[finite], expected[finite]
    error = np.abs(actual - expected).max(initial=0)
    allowed = tolerance * np.abs(expected).max(initial=0)
    return None if error <= allowed else f"is off by {error:.1e}, where {allowed:.1e} is allowed"


def compare(actual: dict[str, Any], expected: dict[str, Any], when: str) -> None:
    """Raises Mismatch unless the named values agree in structure, types and contents."""
    ours, theirs = (
        dict(part for name, value in side.items() for part in _parts(value, name))
        for side in (actual, expected)
    )
    # A Python float has no dtype, and may have come from the least precise array.
    fewest_bits = min(filter(None, map(_bits, theirs.values())), default=64)
    for path, wanted in theirs.items():
        found, why = ours.get(path), None
        if path not in ours:
            why = "is missing"
        elif type(found) is not type(wanted):
            why = f"is of {type(found)}, not {type(wanted)}"
        elif isinstance(wanted, np.ndarray | np.generic | float | complex):
            tolerance = TOLERANCES[_bits(wanted) or fewest_bits]
            why = _why_values_differ(np.asarray(found), np.asarray(wanted), tolerance)
        elif isinstance(wanted, int | str) and found != wanted:
            why = f"is {found!r}, not {wanted!r}"
        if why:
            raise Mismatch(f"{when}, {path} {why}")
    if extra := ours.keys() - theirs.keys():
        raise Mismatch(f"{when}, {min(extra)} should not be there")


def check(
    program: Program,
    size: str,
    compiled: Callable[..., Any],
    plain: Callable[..., Any] | None = None,
) -> None:
    """Calls both three times. `plain` is the program's function, or a wrapper that measures it.

    The second call goes on from the state that the first left. The third has other values in
    other objects, so whatever was kept from before is stale.
    """
    plain = plain or program.function
    calls = (("at the first call", 0), ("on the same arguments", None), ("on new arguments", 1))
    actual: dict[str, Any] = {}
    expected: dict[str, Any] = {}
    for when, seed in calls:
        for side, function in (actual, compiled), (expected, plain):
            if seed is not None:
                side["arguments"] = program.arguments(size, seed)
                # A result must survive a call on other arguments.
                side["previous result"] = side.get("result")
            side["result"] = function(*side["arguments"])
        compare(actual, expected, when)
