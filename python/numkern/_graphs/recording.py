"""One trace of a Python function, and how to call it again."""

import enum
import functools
import operator
import pickle
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._core import Device, graphs
from . import trees
from .scalars import TracedScalar

# A result that is not an array is handed back again at every call, so it must not be mutable.
_IMMUTABLE = (type(None), int, float, complex, str, bytes, enum.Enum, np.generic, np.dtype, Device)

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


class Recording(NamedTuple):
    executable: graphs.Executable
    # Of (args, kwargs).
    arguments: trees.Structure
    results: trees.Structure
    # The items of list and dict arguments that the function replaces: the keys that lead to each
    # from (args, kwargs), and the structure of its new value. Their arrays follow the results'.
    edits: tuple[tuple[tuple[Any, ...], trees.Structure], ...]

    def deliver(self, outputs: list[Any], arguments: Any) -> Any:
        """What the function returns, from the executable's outputs. Also makes the edits."""
        if self.results is trees.ARRAY and not self.edits:
            return outputs[0]
        arrays = iter(outputs)
        results = trees.build(self.results, arrays, iter(()))
        targets = [functools.reduce(operator.getitem, p[:-1], arguments) for p, _ in self.edits]
        for target, (path, structure) in zip(targets, self.edits, strict=True):
            target[path[-1]] = trees.build(structure, arrays, iter(()))
        return results


def record(
    function: Callable[..., Any],
    arguments: Arguments,
    device: str | Device | None,
    freeze: bool,
    constants: graphs.Constants | None = None,
) -> Recording:
    arrays: list[Any] = []
    scalars: list[Any] = []
    structure = trees.flatten(arguments, arrays, scalars)
    returned: list[trees.Structure] = []
    edits: list[tuple[tuple[Any, ...], trees.Structure]] = []
    generator_state = _global_generator_state()

    def body(stand_ins: list[Any]) -> list[Any]:
        symbols = (TracedScalar(value, position) for position, value in enumerate(scalars))
        args, kwargs = traced = trees.build(structure, iter(stand_ins), symbols)
        before = [(path, c, trees.entries(c)) for path, c in trees.containers(traced)]
        try:
            results = function(*args, **kwargs)
        except ValueError as error:
            # Assigning to one element, NumPy hides our refusal behind a complaint about sequences.
            if isinstance(error.__cause__, TypeError) and "traced array" in str(error.__cause__):
                raise error.__cause__.with_traceback(error.__traceback__) from None
            raise
        if generator_state not in (None, _global_generator_state()):
            raise TypeError(
                "compile: the function draws from np.random's global generator, which would give "
                "the same numbers at every call; close over nk.random.default_rng() instead"
            )

        outputs: list[Any] = []
        returned.append(_flatten_result(results, outputs))
        for path, container, old in before:
            new = trees.entries(container)
            if new.keys() != old.keys():
                raise TypeError(
                    f"compile: the function adds or removes items of a {type(container).__name__} "
                    "argument, which a graph cannot repeat; return a new one instead"
                )
            changed = (key for key in new if new[key] is not old[key])
            edits.extend(((*path, key), _flatten_result(new[key], outputs)) for key in changed)
        return outputs

    executable = graphs.trace(body, arrays, device, freeze, constants)
    if generator_state is None and _global_generator_state() is not None:
        # The function imported np.random, so only a second trace can tell whether it draws.
        return record(function, arguments, device, freeze, constants)
    return Recording(executable, structure, returned[0], tuple(edits))


def _flatten_result(tree: Any, outputs: list[Any]) -> trees.Structure:
    structure = trees.flatten(tree, outputs, None)
    for value in trees.values_in(structure):
        if not isinstance(value, _IMMUTABLE):
            raise TypeError(
                f"compile: the function gives back a {type(value).__name__}; results must be "
                "arrays, numbers or strings, in tuples, lists and dicts"
            )
    return structure


def _global_generator_state() -> bytes | None:
    # Importing np.random would take many times as long as a trace.
    if "numpy.random" not in sys.modules:
        return None
    return pickle.dumps(np.random.get_state(legacy=False))  # noqa: NPY002
